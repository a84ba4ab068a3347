"""What single columns mean to a model and to the target, judged on rows that were held out."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from scipy import sparse

from ensemblage.columns import Encoded, Matrix, Schema, dense_columns
from ensemblage.columns.matrix import replace_columns
from ensemblage.forests import DecisionTreeRegressor
from ensemblage.pool.findings import Giveaway, Importance
from ensemblage.pool.metrics import Metric

_GIVES_AWAY = 0.98
_LEAF_ROWS = 3
_FEWEST_ROWS = 20  # Fewer are easily matched by luck.


def column_name(schema: Schema, column: int) -> str:
    return f"column {column}" if schema.names is None else str(schema.names[column])


def _shuffled(matrix: Matrix, column: int, order: np.ndarray) -> Matrix:
    values = dense_columns(matrix, [column])[order, 0]
    if sparse.issparse(matrix):
        return replace_columns(matrix, {column: values})
    changed = np.array(matrix)
    changed[:, column] = values
    return changed


def importances(
    predict: Callable[[Encoded], np.ndarray],
    table: Encoded,
    target: np.ndarray,
    weights: np.ndarray,
    groups: np.ndarray | None,
    metric: Metric,
    columns: Iterable[int],
) -> list[Importance]:
    """`predict` gives numbers or probabilities, and `target` has numbers or the columns of those."""
    shares, order = weights / weights.sum(), np.random.default_rng(0).permutation(len(target))
    intact, found = metric.measure(predict(table), target, shares), []
    for column in columns:
        predictions = predict(Encoded(table.schema, _shuffled(table.matrix, column, order)))
        loss = intact.minus(metric.measure(predictions, target, shares), metric.sign)
        found.append(Importance(column_name(table.schema, column), loss.value, *loss.interval(groups)))
    return sorted(found, key=lambda importance: -importance.loss)


def giveaways(table: Encoded, responses: np.ndarray, train: Any, test: Any, columns: Iterable[int]) -> list[Giveaway]:
    """`responses` are by row: the target, or an indicator for each class, at a scale that can be squared."""
    found, spread = [], np.square(responses[test] - responses[test].mean(axis=0)).sum()
    for column in columns if spread and len(test) >= _FEWEST_ROWS else ():
        alone = Encoded.of_numbers(dense_columns(table.matrix, [column]), table.schema.level_counts[[column]])
        tree = DecisionTreeRegressor(min_samples_leaf=_LEAF_ROWS, random_state=0)
        tree.fit(alone[train], responses[train] if responses.shape[1] > 1 else responses[train, 0])
        error = np.square(responses[test] - tree.predict(alone[test]).reshape(len(test), -1)).sum()
        if (explained := float(1 - error / spread)) >= _GIVES_AWAY:
            found.append(Giveaway(column_name(table.schema, column), explained))
    return found
