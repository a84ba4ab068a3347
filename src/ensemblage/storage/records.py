"""What a model file says about one of our estimators: its kind, parameters and classes, then what its family adds.

A family is a module with `describe(model)` and `rebuild(model, classes, record)`, which checks all that it reads.
If some parameters are not plain values, it also has `describe_parameters` and `rebuild_parameters`.
"""

from types import ModuleType
from typing import Any

from sklearn.base import is_classifier

import ensemblage.auto
import ensemblage.boosting
import ensemblage.forests
import ensemblage.meta
from ensemblage.auto.estimator import AutoEnsemble
from ensemblage.auto.member import MemberClassifier, MemberRegressor
from ensemblage.boosting.adaboost_base import AdaBoost
from ensemblage.boosting.gradient import GradientBooster
from ensemblage.engine.packing import require
from ensemblage.forests.blind import BlindForest
from ensemblage.forests.growth import DeepTrees
from ensemblage.meta.bagging_base import Bagging
from ensemblage.meta.codes import OutputCodeClassifier
from ensemblage.meta.least_squares import LeastSquares, NonNegativeRegression
from ensemblage.meta.stacking_base import Stacking
from ensemblage.meta.voting_base import Voting
from ensemblage.storage import adaboost, auto, bagging, blind, codes, forests, gradient, least_squares, stacking, voting
from ensemblage.storage.members import check_own_parameters
from ensemblage.storage.parts import Record, describe_classes, rebuild_classes

_BY_BASE = {DeepTrees: forests, BlindForest: blind, AdaBoost: adaboost, GradientBooster: gradient}
_BY_BASE |= {
    Bagging: bagging,
    OutputCodeClassifier: codes,
    Voting: voting,
    Stacking: stacking,
    LeastSquares: least_squares,
    AutoEnsemble: auto,
}

FAMILIES: dict[type, ModuleType] = {
    kind: family
    for layer in (ensemblage.forests, ensemblage.boosting, ensemblage.meta, ensemblage.auto)
    for kind in (getattr(layer, name) for name in layer.__all__)
    for base, family in _BY_BASE.items()
    if isinstance(kind, type) and issubclass(kind, base)
}
FAMILIES |= {NonNegativeRegression: least_squares, MemberClassifier: auto, MemberRegressor: auto}
_KINDS = {kind.__name__: kind for kind in FAMILIES}


def describe_unfitted(model: Any) -> Record:
    if type(model) not in FAMILIES:
        raise TypeError(f"save(model, path) takes one of {', '.join(_KINDS)}; got {type(model).__name__}.")
    as_plain = getattr(FAMILIES[type(model)], "describe_parameters", dict)
    return {"kind": type(model).__name__, "parameters": as_plain(model.get_params(deep=False))}


def describe(model: Any) -> Record:
    record = describe_unfitted(model)
    model._fitted()
    check_own_parameters(model)  # Or the file would not open.
    classes = describe_classes(model._classes if is_classifier(model) else None)
    return record | {"classes": classes} | FAMILIES[type(model)].describe(model)


def rebuild_unfitted(record: Record) -> Any:
    require(record["kind"] in _KINDS, f"its kind of model, {record['kind']!r}, is unknown to this release")
    kind = _KINDS[record["kind"]]
    return kind(**getattr(FAMILIES[kind], "rebuild_parameters", dict)(record["parameters"]))


def rebuild(record: Record) -> Any:
    check_own_parameters(model := rebuild_unfitted(record))
    classes = rebuild_classes(**record["classes"]) if is_classifier(model) else None
    FAMILIES[type(model)].rebuild(model, classes, record)
    return model
