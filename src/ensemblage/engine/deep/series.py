"""Grow trees one after another on one encoded table, where each tree's weights depend on how the last one answered."""

import numpy as np

from ensemblage.engine.deep.forest import Grower, Problem
from ensemblage.engine.native.jit import inlined, kernel
from ensemblage.engine.native.lanes import maximum, where
from ensemblage.engine.native.machine import LOW, as_int, bare, pack, unsigned_less
from ensemblage.engine.native.memory import frozen
from ensemblage.engine.native.threads import stream
from ensemblage.engine.table import (
    COLUMN_SHIFT,
    ENTRIES,
    INLINE_LEVELS,
    LINK,
    NODES,
    OFFSET,
    TEST,
    WIDE,
    NodeTable,
    order_key,
)
from ensemblage.engine.values import Values, value_at
from ensemblage.engine.walk import _is_listed

_BRIEF_CELLS = 2**20  # Even a full tree on so few is grown in a fraction of a second.


@kernel
def _choose_classes(
    starts: np.ndarray, nodes: np.ndarray, places: np.ndarray, shares: np.ndarray, winners: np.ndarray
) -> None:
    n_trees = len(starts) // 4 - 1
    starts, nodes, places, shares, winners = bare((starts, nodes, places, shares, winners))
    for tree in range(n_trees):
        for node in range(starts[4 * tree + NODES], starts[4 * tree + 4 + NODES]):
            span = where(nodes[2 * node + LINK] == 0, nodes[2 * node + TEST], 0)
            first, winner, most = starts[4 * tree + ENTRIES] + (span & LOW), span, -np.inf
            for entry in range(first, first + (span >> 32)):
                if shares[entry] > most or (shares[entry] == most and places[entry] < winner):
                    winner, most = as_int(places[entry]), shares[entry]
            winners[node] = winner


def leaf_answers(table: NodeTable, classify: bool) -> np.ndarray:
    """By node, as floats: a leaf's value, or the first place among its heaviest classes. A split's means nothing."""
    if table.width == 1:
        values = table.nodes[:, TEST].view(np.float64)
        return (values > 0.5 if classify else values).astype(np.float64)
    winners = np.empty(len(table.nodes))
    _choose_classes(*map(frozen, (table.starts, table.nodes, table.entry_places, table.entry_values)), winners)
    return winners


@inlined
def _goes_right(link: int, test: int, value: float, is_category: bool, words: np.ndarray) -> int:
    missing_right = (link >> 32) & 1
    if not is_category:
        return where(value == value, unsigned_less(test, order_key(value)), missing_right)
    level = as_int(maximum(value, -1.0))
    if link & WIDE:
        return _is_listed(words, test & LOW, test >> 32, level) ^ missing_right
    return where(unsigned_less(level, INLINE_LEVELS), test << (level & 63) >= 0, missing_right)


@kernel
def _answer_members(
    left: np.ndarray,
    start: np.ndarray,
    size: np.ndarray,
    rows: np.ndarray,
    by_node: np.ndarray,
    sources: np.ndarray,
    answers: np.ndarray,
) -> None:
    """The draft knows which leaf holds each row that the tree was grown on."""
    n_nodes, end = len(by_node), 1
    left, start, size, rows, by_node, sources, answers = bare((left, start, size, rows, by_node, sources, answers))
    sources[0] = 0
    for node in range(n_nodes):
        source, answer = sources[node], by_node[node]
        if left[source]:
            sources[end], sources[end + 1] = left[source], left[source] + 1
            end += 2
        else:
            for i in range(start[source], start[source] + size[source]):
                answers[rows[i]] = answer


@kernel
def _answer_others(
    nodes: np.ndarray,
    words: np.ndarray,
    by_node: np.ndarray,
    values: Values,
    level_counts: np.ndarray,
    rows: np.ndarray,
    spare: np.ndarray,
    spans: np.ndarray,
    answers: np.ndarray,
) -> None:
    """Part `rows` split by split. The predictor would lay out all their cells first, which pays only for many trees."""
    n_nodes, spans[0] = len(by_node), pack(len(rows), 0)
    nodes, words, by_node, values, level_counts, rows, spare, spans, answers = bare(
        (nodes, words, by_node, values, level_counts, rows, spare, spans, answers)
    )
    for node in range(n_nodes):
        link, test, start, end = nodes[2 * node + LINK], nodes[2 * node + TEST], spans[node] & LOW, spans[node] >> 32
        if not link:
            for i in range(start, end):
                answers[rows[i]] = by_node[node]
            continue
        column, n_right = (link >> COLUMN_SHIFT) - 1, 0
        is_category = level_counts[column] > 0
        for i in range(start, end):
            rows[i - n_right] = spare[n_right] = row = rows[i]
            n_right += _goes_right(link, test, value_at(values, row, column), is_category, words)
        middle, child = end - n_right, node + (link & OFFSET)
        for i in range(n_right):
            rows[middle + i] = spare[i]
        spans[child], spans[child + 1] = pack(middle, start), pack(end, middle)


class Series:
    """Up to `n_trees` trees for a single output."""

    def __init__(self, problem: Problem, n_trees: int, threads: int) -> None:
        self._grower = Grower(problem._replace(rules=problem.rules._replace(fine=True)), n_trees, 1, 1, threads)
        self._threads = threads
        self._classify = bool(problem.targets.signed or problem.targets.n_classes)
        self._is_brief = problem.matrix.shape[0] * problem.matrix.shape[1] <= _BRIEF_CELLS

    def grow(self, seed: int, weights: np.ndarray) -> tuple[NodeTable, np.ndarray]:
        """The next tree, and its `leaf_answers` for every row, also those of weight zero."""
        if self._is_brief:
            return self._grow(seed, weights)
        try:
            (grown,) = stream(lambda own: self._grow(own, weights), [seed], self._threads)
        except KeyboardInterrupt:
            self._grower.stop[0] = 1
            raise
        return grown

    def _grow(self, seed: int, weights: np.ndarray) -> tuple[NodeTable, np.ndarray]:
        grower, answers = self._grower, np.empty(len(weights))
        with grower.grown(np.array([seed], np.int64), lambda _: weights[None]) as (tree, draft):
            by_node, scratch = leaf_answers(tree, self._classify), np.empty(len(tree.nodes), np.int64)
            _answer_members(draft.left, draft.start, draft.size, draft.members.rows, by_node, scratch, answers)
            if draft.size[0] < len(weights):
                (rows,) = (weights == 0).nonzero()
                table = tree.nodes.reshape(-1), tree.words, by_node
                _answer_others(*table, grower.values, grower.level_counts, rows, np.empty_like(rows), scratch, answers)
        return tree, answers
