"""Ensembles around any estimator."""

from ensemblage.meta.bagging import BaggingClassifier, BaggingRegressor
from ensemblage.meta.codes import OutputCodeClassifier

__all__ = ["BaggingClassifier", "BaggingRegressor", "OutputCodeClassifier"]
