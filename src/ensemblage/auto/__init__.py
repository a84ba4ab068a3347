"""The best ensemble that a time limit allows."""

from ensemblage.auto.estimator import AutoEnsembleClassifier, AutoEnsembleRegressor, Interrupted

__all__ = ["AutoEnsembleClassifier", "AutoEnsembleRegressor", "Interrupted"]
