"""Decision trees, random forests and extra trees."""

from ensemblage.forests.recipes import (
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from ensemblage.forests.tree import DecisionTreeClassifier, DecisionTreeRegressor
from ensemblage.forests.warm import warm_up

__all__ = [
    "DecisionTreeClassifier",
    "DecisionTreeRegressor",
    "ExtraTreesClassifier",
    "ExtraTreesRegressor",
    "RandomForestClassifier",
    "RandomForestRegressor",
    "warm_up",
]
