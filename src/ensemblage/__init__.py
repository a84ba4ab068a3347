"""Ensemble learning for tables."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ensemblage.auto import AutoEnsembleClassifier, AutoEnsembleRegressor
    from ensemblage.boosting import (
        AdaBoostClassifier,
        AdaBoostRegressor,
        GradientBoostingClassifier,
        GradientBoostingRegressor,
        HistGradientBoostingClassifier,
        HistGradientBoostingRegressor,
    )
    from ensemblage.forests import (
        DecisionTreeClassifier,
        DecisionTreeRegressor,
        ExtraTreesClassifier,
        ExtraTreesRegressor,
        IsolationForest,
        RandomForestClassifier,
        RandomForestRegressor,
        RandomTreesEmbedding,
        merge,
    )
    from ensemblage.meta import (
        BaggingClassifier,
        BaggingRegressor,
        MultiResponseLinearRegression,
        OutputCodeClassifier,
        StackingClassifier,
        StackingRegressor,
        VotingClassifier,
        VotingRegressor,
    )
    from ensemblage.pool import Pool
    from ensemblage.storage import ModelFileError, load, save

__version__ = "0.1.0"

__all__ = [
    "AdaBoostClassifier",
    "AdaBoostRegressor",
    "AutoEnsembleClassifier",
    "AutoEnsembleRegressor",
    "BaggingClassifier",
    "BaggingRegressor",
    "DecisionTreeClassifier",
    "DecisionTreeRegressor",
    "ExtraTreesClassifier",
    "ExtraTreesRegressor",
    "GradientBoostingClassifier",
    "GradientBoostingRegressor",
    "HistGradientBoostingClassifier",
    "HistGradientBoostingRegressor",
    "IsolationForest",
    "ModelFileError",
    "MultiResponseLinearRegression",
    "OutputCodeClassifier",
    "Pool",
    "RandomForestClassifier",
    "RandomForestRegressor",
    "RandomTreesEmbedding",
    "StackingClassifier",
    "StackingRegressor",
    "VotingClassifier",
    "VotingRegressor",
    "load",
    "merge",
    "save",
]

_MODULES = ("combine", "dask", "diversity", "export", "perturb", "plot", "report")
_HOMES = ("forests", "boosting", "meta", "pool", "auto", "storage")


def __getattr__(name: str) -> Any:
    """Import on first use, so that `ensemblage --help` does not wait for Numba and scikit-learn."""
    if name in _MODULES:
        return import_module(f"{__name__}.{name}")
    for home in _HOMES if name in __all__ else ():
        if name in (module := import_module(f"{__name__}.{home}")).__all__:
            return globals().setdefault(name, getattr(module, name))
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
