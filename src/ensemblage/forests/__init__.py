"""Decision trees, random forests, extra trees, isolation forests and totally random trees."""

from ensemblage.forests.embedding import RandomTreesEmbedding
from ensemblage.forests.isolation import IsolationForest
from ensemblage.forests.merging import merge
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
    "IsolationForest",
    "RandomForestClassifier",
    "RandomForestRegressor",
    "RandomTreesEmbedding",
    "merge",
    "warm_up",
]
