"""The arguments of an automatic ensemble's `fit`, read once for all its members."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ensemblage.auto.lesson import plain
from ensemblage.base.outputs import check_outputs
from ensemblage.base.rows import keep_rows
from ensemblage.base.training import Training, read_training
from ensemblage.base.weights import balancing_weights
from ensemblage.columns import Encoded, column_mask, dense_columns, learn_schema, read_labels
from ensemblage.columns.digest import digest
from ensemblage.meta.problem import Problem


class Material(NamedTuple):
    training: Training  # The rows as numbers,
    problem: Problem  # and as members take them.
    times: np.ndarray | None  # If the rows have any, they are sorted by those.
    digest: int  # Of the table as it was given.


def _read_times(time_order: Any, training: Training) -> np.ndarray:
    if time_order is True:
        return np.arange(len(training.y))
    if isinstance(time_order, str):
        schema, matrix = training.schema, training.matrix
        column = int(column_mask([time_order], schema.names, schema.n_columns, "time_order").argmax())
    else:
        if (given := read_labels(time_order, "time_order")).shape != (training.n_given,):
            raise ValueError(f"time_order has shape {given.shape}, but X has {training.n_given} rows.")
        (schema, matrix), column = learn_schema(given[:, None], training.rows), 0
    if schema.kinds[column] == "category":
        raise ValueError("time_order must be dates or numbers, but holds text. Convert it to dates.")
    if (gaps := np.isnan(times := dense_columns(matrix, [column])[:, 0])).any():
        raise ValueError(f"time_order has a missing value, first in row {training.given_rows(gaps.argmax())}.")
    return times


def read_material(
    X: Any, y: Any, sample_weight: Any, groups: Any, time_order: Any, *, classify: bool, balance: bool
) -> Material:
    training = read_training(X, y, sample_weight, groups, classify=classify)
    check_outputs(y, training, several=False)
    if training.classes and training.classes.count < 2:
        raise ValueError(f"y has one class, {training.classes.labels[0][0]!r}, so there is nothing to learn.")
    weights, times, as_given = training.weights, None, digest(training.matrix)
    if balance:
        weights = balancing_weights(training.y, weights) * (1 if weights is None else weights)
    if weights is not None:  # Penalties are set for rows of weight 1.
        weights = plain(np.maximum(weights / weights.mean(), 1e-30)) if np.ptp(weights) else None
    training = replace(training, weights=weights)
    if time_order is not None and time_order is not False:
        order = (times := _read_times(time_order, training)).argsort(kind="stable")
        training, times = keep_rows(training, order, ("matrix", "y", "weights", "groups")), times[order]
    labels = training.classes.decode(training.y[:, 0]) if training.classes else training.y[:, 0]
    table = Encoded(training.schema, training.matrix)
    problem = Problem.read(table, labels, training.weights, training.groups, classify=classify)
    return Material(training, problem, times, as_given)
