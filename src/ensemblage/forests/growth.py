"""The parameters that shape a deep tree, and what they mean to the engine."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.base import is_classifier

from ensemblage.base import parameters as may_be
from ensemblage.base.training import Training
from ensemblage.base.tree_model import TreeModel
from ensemblage.columns import Schema
from ensemblage.engine.deep.forest import Problem
from ensemblage.engine.deep.state import ABSOLUTE, DEVIANCE, SQUARED, Rules, Targets
from ensemblage.engine.deep.targets import class_targets, number_targets

CLASS_CRITERIA = {"gini": SQUARED, "entropy": DEVIANCE, "log_loss": DEVIANCE}
NUMBER_CRITERIA = {"squared_error": SQUARED, "absolute_error": ABSOLUTE, "poisson": DEVIANCE}
CLASS_WEIGHT = may_be.instance_of("a dict or a list of dicts", dict, list) | may_be.NONE

_UNLIMITED = 2**30

SHAPE_PARAMETERS = {
    "max_depth": may_be.integer(1) | may_be.NONE,
    "min_samples_split": may_be.integer(2) | may_be.SHARE,
    "min_samples_leaf": may_be.integer(1) | may_be.share("a float in (0, 1)", lambda it: 0 < it < 1),
    "min_weight_fraction_leaf": may_be.number(0, 0.5),
    "max_features": may_be.integer(1) | may_be.SHARE | may_be.one_of("sqrt", "log2") | may_be.NONE,
    "max_leaf_nodes": may_be.integer(2) | may_be.NONE,
    "min_impurity_decrease": may_be.number(0),
    "ccp_alpha": may_be.number(0),
    "monotonic_cst": may_be.Allowed("an array or a dict", lambda it: hasattr(it, "__len__")) | may_be.NONE,
    "random_state": may_be.RANDOM_STATE,
}


@dataclass(eq=False, repr=False, kw_only=True)
class DeepTrees(TreeModel):
    """The parameters that trees and forests share. They mean what they do in scikit-learn.

    criterion : what a split lowers. "gini", "entropy" or "log_loss" for classes; "squared_error",
        "absolute_error" or "poisson" for numbers.
    max_depth, max_leaf_nodes : limits on a tree's size. With limited leaves, the best splits are made first.
    min_samples_split, min_samples_leaf : the fewest distinct rows in a node that splits, and in a leaf; a float is
        a share of all rows.
    min_weight_fraction_leaf : the least share of the weight in a leaf.
    max_features : the columns drawn at each node: a count, a share, "sqrt", "log2", or None for all.
    min_impurity_decrease : the least fall in impurity, weighted by the node's share, that earns a split.
    ccp_alpha : the price of a leaf in cost-complexity pruning.
    monotonic_cst : 1, -1 or 0 per column, or a dict by name: the prediction (for two classes, the probability of
        the second) may only rise with the column, only fall, or do either.
    random_state : the seed, which fixes the result bit for bit.
    """

    criterion: str
    max_depth: int | None = None
    min_samples_split: int | float = 2
    min_samples_leaf: int | float = 1
    min_weight_fraction_leaf: float = 0.0
    max_features: int | float | str | None = None
    max_leaf_nodes: int | None = None
    min_impurity_decrease: float = 0.0
    ccp_alpha: float = 0.0
    monotonic_cst: Any = None
    random_state: Any = None

    def _allowed_parameters(self) -> dict[str, may_be.Allowed]:
        criteria = CLASS_CRITERIA if is_classifier(self) else NUMBER_CRITERIA
        return {"criterion": may_be.one_of(*criteria), **SHAPE_PARAMETERS}

    def _count_features(self, n_columns: int) -> int:
        wanted = self.max_features
        if isinstance(wanted, str):
            return max(1, int(math.sqrt(n_columns) if wanted == "sqrt" else math.log2(n_columns)))
        if wanted is None:
            return n_columns
        return min(n_columns, int(wanted) if isinstance(wanted, Integral) else max(1, int(wanted * n_columns)))

    def _problem(self, training: Training, *, random: bool, exact: bool) -> Problem:
        n_rows, n_columns = training.matrix.shape
        min_leaf, directions = _count_rows(self.min_samples_leaf, n_rows), _directions(self.monotonic_cst, training)
        rules = Rules(
            random=random,
            exact=exact and not random,
            max_features=self._count_features(n_columns),
            max_depth=int(min(self.max_depth or _UNLIMITED, _UNLIMITED)),
            min_split=max(_count_rows(self.min_samples_split, n_rows), 2 * min_leaf),
            min_leaf=min_leaf,
            min_weight_share=float(self.min_weight_fraction_leaf),
            min_gain=float(self.min_impurity_decrease),
            max_leaves=int(min(self.max_leaf_nodes or 0, _UNLIMITED)),
            is_monotonic=bool(directions.any()),
            directions=directions,
        )
        targets, level_counts = _targets(self.criterion, training), training.schema.level_counts
        return Problem(training.matrix, level_counts, targets, rules, float(self.ccp_alpha))


def _count_rows(wanted: int | float, n_rows: int) -> int:
    return min(int(wanted), _UNLIMITED) if isinstance(wanted, Integral) else math.ceil(wanted * n_rows)


def _targets(criterion: str, training: Training) -> Targets:
    if training.classes:
        return class_targets(training.y, training.classes.count, CLASS_CRITERIA[criterion])
    if criterion == "poisson" and (training.y.min() < 0 or not training.y.any()):
        raise ValueError(
            f"criterion='poisson' needs y >= 0 with a positive sum, but its least value is {training.y.min()}."
        )
    return number_targets(training.y, NUMBER_CRITERIA[criterion])


def _by_position(constraints: Mapping[Any, int], schema: Schema) -> list[int]:
    names = schema.names or range(schema.n_columns)
    if unknown := constraints.keys() - set(names):
        raise ValueError(f"monotonic_cst names {unknown.pop()!r}, which is not a column of X.")
    return [constraints.get(name, 0) for name in names]


def _directions(constraints: Any, training: Training) -> np.ndarray:
    schema, classes = training.schema, training.classes
    if constraints is None:
        return np.zeros(schema.n_columns, np.float32)
    given = np.asarray(_by_position(constraints, schema) if isinstance(constraints, Mapping) else constraints)
    if given.shape != (schema.n_columns,):
        raise ValueError(f"monotonic_cst has shape {given.shape} but X has {schema.n_columns} features.")
    if not np.isin(given, (-1, 0, 1)).all():
        raise ValueError(f"monotonic_cst must hold only -1, 0 and 1, but got {given}.")
    if training.y.shape[1] > 1 or (classes and classes.count > 2):
        raise ValueError("monotonic_cst is not supported with multiple outputs or multiclass classification.")
    if unordered := [index for index in schema.levels if given[index]]:
        raise ValueError(f"monotonic_cst constrains {schema.label(unordered[0])}, whose categories have no order.")
    leaves_hold_first_class = classes is not None and classes.places[0][0] == 1
    return given.astype(np.float32) * (-1 if leaves_hold_first_class else 1)
