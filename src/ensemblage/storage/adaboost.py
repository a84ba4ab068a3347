"""The record of a fitted AdaBoost."""

from typing import Any

import numpy as np

from ensemblage.base.classes import Classes
from ensemblage.base.foreign import ESTIMATOR
from ensemblage.boosting.adaboost_members import AnyMembers, Members
from ensemblage.boosting.adaboost_rounds import STOP_REASONS
from ensemblage.boosting.adaboost_trees import TreeMembers
from ensemblage.engine.packing import require
from ensemblage.storage.members import check_members, check_own_parameters
from ensemblage.storage.parts import Record, describe_layout, describe_trees, rebuild_layout, rebuild_trees


def describe(model: Any) -> Record:
    members = model._fitted()
    record = {
        "estimator": model.estimator_,
        "weights": members.weights,
        "errors": model.estimator_errors_,
        "stop_reason": model.stop_reason_,
    }
    if isinstance(members, TreeMembers):
        return record | describe_trees(members.schema, members.table) | {"seeds": members.seeds}
    return record | {"members": members.fitted} | describe_layout(members.layout)


def _rebuild_members(model: Any, classes: Classes | None, record: Record) -> Members:
    weights = record["weights"]
    if "trees" in record:
        (schema, table), tree, seeds = rebuild_trees(record, classes), record["estimator"], record["seeds"]
        require(type(tree) is type(model._tree) and (classes or table.width == 1), "the trees are of the wrong kind")
        require(seeds.dtype == np.int64 and seeds.shape == weights.shape == (table.n_trees,), "trees are missing")
        check_own_parameters(tree)
        return TreeMembers(weights, classes, table, schema, tree, seeds)
    fitted = list(record["members"])
    require(len(fitted) == len(weights) and all(map(ESTIMATOR.test, fitted)), "members are missing")
    check_members(fitted, classes)
    return AnyMembers(weights, classes, fitted, rebuild_layout(record))


def rebuild(model: Any, classes: Classes | None, record: Record) -> None:
    weights, errors = record["weights"], record["errors"]
    require(weights.dtype == errors.dtype == float and weights.ndim == errors.ndim == 1, "the rounds are no lists")
    require(0 < len(weights) <= len(errors) and 0 < weights.min() <= weights.max() < 1e200, "a weight is impossible")
    require(0 <= errors.min() <= errors.max() < np.inf, "an error is impossible")
    require(record["stop_reason"] in STOP_REASONS, "the reason for stopping is unknown")
    require(classes is None or len(classes.labels) == 1, "there are several outputs")
    model._adopt(record["estimator"], _rebuild_members(model, classes, record), errors, record["stop_reason"])
