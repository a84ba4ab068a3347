"""The forests, which differ only in their defaults and in how a tree picks thresholds."""

from dataclasses import dataclass
from typing import Any

from ensemblage.base import parameters as may_be
from ensemblage.base.tree_model import TreeClassifier
from ensemblage.forests.forest import Forest
from ensemblage.forests.growth import CLASS_WEIGHT
from ensemblage.forests.intervals import Intervals


@dataclass(eq=False, repr=False, kw_only=True)
class ForestClassifier(Forest, TreeClassifier):
    criterion: str = "gini"
    max_features: int | float | str | None = "sqrt"
    class_weight: Any = None

    def _allowed_parameters(self) -> dict[str, may_be.Allowed]:
        presets = may_be.one_of("balanced", "balanced_subsample")
        return {**super()._allowed_parameters(), "class_weight": presets | CLASS_WEIGHT}


@dataclass(eq=False, repr=False, kw_only=True)
class ForestRegressor(Forest, Intervals):
    criterion: str = "squared_error"
    max_features: int | float | str | None = 1.0


class RandomForestClassifier(ForestClassifier):
    """Bagged trees that take the best split among a fresh draw of columns (Breiman 2001).

    It has scikit-learn's interface, and reads text, categories, dates and missing values as they are. See `Forest`
    and `DeepTrees` for the parameters.

    class_weight : "balanced", "balanced_subsample" (within each tree's sample), a dict of weights by label, or a
        list of dicts for several outputs.
    """

    _splitter = "best"


class RandomForestRegressor(ForestRegressor):
    """`RandomForestClassifier` for numbers. By default each split may use any column."""

    _splitter = "best"


@dataclass(eq=False, repr=False, kw_only=True)
class ExtraTreesClassifier(ForestClassifier):
    """Trees on all rows that draw one random threshold for each drawn column (Geurts et al. 2006).

    It is otherwise like `RandomForestClassifier`.
    """

    bootstrap: bool = False
    _splitter = "random"


@dataclass(eq=False, repr=False, kw_only=True)
class ExtraTreesRegressor(ForestRegressor):
    """`ExtraTreesClassifier` for numbers. By default each split may use any column."""

    bootstrap: bool = False
    _splitter = "random"
