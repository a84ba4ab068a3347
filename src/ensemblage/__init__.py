"""Ensemble learning for tables."""

from ensemblage.forests import (
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from ensemblage.storage import ModelFileError, load, save

__version__ = "0.1.0"

__all__ = [
    "DecisionTreeClassifier",
    "DecisionTreeRegressor",
    "ExtraTreesClassifier",
    "ExtraTreesRegressor",
    "ModelFileError",
    "RandomForestClassifier",
    "RandomForestRegressor",
    "load",
    "save",
]
