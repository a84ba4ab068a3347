"""What single columns mean to a model and to the target, judged on rows that were held out."""

from collections.abc import Callable, Iterable
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from scipy import sparse
from scipy.stats import rankdata

from ensemblage.base.foreign import Layout
from ensemblage.columns import Encoded, Schema, dense_columns
from ensemblage.columns.matrix import as_csr, replace_columns
from ensemblage.columns.opening import is_instance
from ensemblage.forests import DecisionTreeRegressor, RandomForestClassifier, RandomForestRegressor
from ensemblage.pool.findings import Giveaway, Importance
from ensemblage.pool.metrics import Metric

MOST_COLUMNS = 30  # That are probed one by one.
_GIVES_AWAY = 0.98
_LEAF_ROWS = 3
_FEWEST_ROWS = 20  # Fewer are easily matched by luck.


def column_name(schema: Schema, column: int) -> str:
    return f"column {column}" if schema.names is None else str(schema.names[column])


def leading_columns(table: Encoded, responses: np.ndarray, classify: bool) -> np.ndarray:
    """The columns worth probing: all of a narrow table, or those that a small forest needs to predict `responses`."""
    if table.shape[1] <= MOST_COLUMNS:
        return np.arange(table.shape[1])
    forest = (RandomForestClassifier if classify else RandomForestRegressor)(
        20, max_depth=8, max_features=0.3, min_samples_leaf=_LEAF_ROWS, random_state=0
    )
    return np.argsort(-forest.fit(table, responses).feature_importances_, kind="stable")[:MOST_COLUMNS]


def _shuffled(table: Any, column: int, order: np.ndarray) -> Any:
    """A copy in the same container, with the same types."""
    if type(table) is Encoded:
        return Encoded(table.schema, _shuffled(table.matrix, column, order))
    if sparse.issparse(table):
        matrix = as_csr(table)
        changed = replace_columns(matrix, {column: dense_columns(matrix, [column])[order, 0]})
        changed.indices, changed.indptr = sparse.safely_cast_index_arrays(changed)  # scikit-learn's trees need 32 bits.
        return type(table)(changed)
    if isinstance(table, np.ndarray):
        changed = table.copy()
        changed[:, column] = table[order, column]
        return changed
    if is_instance(table, "pandas", "DataFrame"):
        changed = table.copy()
        changed.isetitem(column, table.iloc[order, column].set_axis(table.index))
        return changed
    frame = nw.from_native(table)
    return frame.with_columns(frame[frame.columns[column]][order]).to_native()


def importances(
    predict: Callable[[Any], np.ndarray],
    table: Any,
    target: np.ndarray,
    weights: np.ndarray,
    groups: np.ndarray | None,
    metric: Metric,
    columns: Iterable[int],
) -> list[Importance]:
    """`predict` gives numbers or probabilities, and `target` has numbers or the columns of those.

    `table` is `Encoded`, or any that `with_rows` gave.
    """
    schema: Any = table.schema if type(table) is Encoded else Layout.learn(table).schema
    shares, order = weights / weights.sum(), np.random.default_rng(0).permutation(len(target))
    intact, found = metric.measure(predict(table), target, shares), []
    for column in columns:
        predictions = predict(_shuffled(table, column, order))
        loss = intact.minus(metric.measure(predictions, target, shares), metric.sign)
        found.append(Importance(column_name(schema, column), loss.value, *loss.interval(groups)))
    return sorted(found, key=lambda importance: -importance.loss)


def _explained(alone: Encoded, responses: np.ndarray, train: Any, test: Any) -> float:
    tree = DecisionTreeRegressor(min_samples_leaf=_LEAF_ROWS, random_state=0)
    tree.fit(alone[train], responses[train] if responses.shape[1] > 1 else responses[train, 0])
    error = np.square(responses[test] - tree.predict(alone[test]).reshape(len(test), -1)).sum()
    return float(1 - error / np.square(responses[test] - responses[test].mean(axis=0)).sum())


def giveaways(table: Encoded, responses: np.ndarray, train: Any, test: Any, columns: Iterable[int]) -> list[Giveaway]:
    """`responses` are by row: the target, or an indicator for each class, at a scale that can be squared."""
    if len(test) < _FEWEST_ROWS or not np.ptp(responses[test], axis=0).any():
        return []
    # A tree cannot reach a long tail of numbers that it has not seen, even from their copy. Their ranks have no tail.
    found, views = [], [responses, rankdata(responses, axis=0)] if responses.shape[1] == 1 else [responses]
    for column in columns:
        alone = Encoded.of_numbers(dense_columns(table.matrix, [column]), table.schema.level_counts[[column]])
        if (explained := max(_explained(alone, view, train, test) for view in views)) >= _GIVES_AWAY:
            found.append(Giveaway(column_name(table.schema, column), explained))
    return found
