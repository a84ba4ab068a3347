"""Parameters that limit a tree, turned into counts and into arrays by column."""

import math
from collections.abc import Iterable, Mapping
from numbers import Integral
from typing import Any

import numpy as np

from ensemblage.base import parameters as may_be
from ensemblage.base.training import Training
from ensemblage.columns import Schema, column_mask

UNLIMITED = 2**30

# What forests and boosters both take, with the same meaning.
TREE_LIMITS = {
    "max_depth": may_be.integer(1) | may_be.NONE,
    "min_samples_split": may_be.integer(2) | may_be.SHARE,
    "min_samples_leaf": may_be.integer(1) | may_be.PROPER_SHARE,
    "min_weight_fraction_leaf": may_be.number(0, 0.5),
    "max_features": may_be.integer(1) | may_be.SHARE | may_be.one_of("sqrt", "log2") | may_be.NONE,
    "max_leaf_nodes": may_be.integer(2) | may_be.NONE,
    "min_impurity_decrease": may_be.number(0),
    "ccp_alpha": may_be.number(0),
}
MONOTONIC = may_be.Allowed("an array or a dict", lambda it: hasattr(it, "__len__")) | may_be.NONE


def rows_meant(wanted: int | float, n_rows: int) -> int:
    """A count, or a share of the rows."""
    return min(int(wanted), UNLIMITED) if isinstance(wanted, Integral) else math.ceil(wanted * n_rows)


def columns_meant(max_features: int | float | str | None, n_columns: int) -> int:
    if isinstance(max_features, str):
        return max(1, int(math.sqrt(n_columns) if max_features == "sqrt" else math.log2(n_columns)))
    if max_features is None:
        return n_columns
    wanted = max_features if isinstance(max_features, Integral) else max_features * n_columns
    return min(n_columns, max(1, int(wanted)))


def _by_position(constraints: Mapping[Any, int], schema: Schema) -> list[int]:
    names = schema.names or range(schema.n_columns)
    if unknown := constraints.keys() - set(names):
        raise ValueError(f"monotonic_cst names {unknown.pop()!r}, which is not a column of X.")
    return [constraints.get(name, 0) for name in names]


def monotonic_directions(constraints: Any, training: Training) -> np.ndarray:
    """By column: 1 if a leaf's value must rise with it, -1 if it must fall, or 0."""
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


def interaction_sets(constraints: Iterable[Any], schema: Schema) -> np.ndarray:
    """By set and column, whether it belongs. The columns that no set names make one more."""
    sets = []
    for columns in constraints:
        if not isinstance(columns, list | tuple | set | frozenset | range | np.ndarray):
            raise ValueError(f"interaction_cst must hold lists, tuples or sets of columns, but has {columns!r}.")
        sets.append(column_mask(columns, schema.names, schema.n_columns, "interaction_cst"))
    named = np.array(sets, bool).reshape(-1, schema.n_columns)
    return np.vstack([named, ~named.any(axis=0)])
