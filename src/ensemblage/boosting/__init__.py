"""Ensembles in which each member corrects those before it."""

from ensemblage.boosting.adaboost import AdaBoostClassifier, AdaBoostRegressor
from ensemblage.boosting.classic import GradientBoostingClassifier, GradientBoostingRegressor
from ensemblage.boosting.histogram import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from ensemblage.boosting.warm import warm_up

__all__ = [
    "AdaBoostClassifier",
    "AdaBoostRegressor",
    "GradientBoostingClassifier",
    "GradientBoostingRegressor",
    "HistGradientBoostingClassifier",
    "HistGradientBoostingRegressor",
    "warm_up",
]
