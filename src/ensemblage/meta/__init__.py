"""Ensembles around any estimator."""

from ensemblage.meta.bagging import BaggingClassifier, BaggingRegressor
from ensemblage.meta.codes import OutputCodeClassifier
from ensemblage.meta.least_squares import MultiResponseLinearRegression
from ensemblage.meta.stacking import StackingClassifier, StackingRegressor
from ensemblage.meta.voting import VotingClassifier, VotingRegressor

__all__ = [
    "BaggingClassifier",
    "BaggingRegressor",
    "MultiResponseLinearRegression",
    "OutputCodeClassifier",
    "StackingClassifier",
    "StackingRegressor",
    "VotingClassifier",
    "VotingRegressor",
]
