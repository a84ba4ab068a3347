"""Ensembles in which each member corrects those before it."""

from ensemblage.boosting.adaboost import AdaBoostClassifier, AdaBoostRegressor
from ensemblage.boosting.warm import warm_up

__all__ = ["AdaBoostClassifier", "AdaBoostRegressor", "warm_up"]
