"""What a tree for a single output answers on its own: a leaf's value or, of classes, the heaviest one's place."""

import numpy as np

from ensemblage.engine.native.jit import inlined, kernel
from ensemblage.engine.native.lanes import maximum, view, where
from ensemblage.engine.native.machine import LOW, as_int, bare, pack, unsigned_less
from ensemblage.engine.native.memory import frozen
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
from ensemblage.engine.walk import is_listed


@kernel
def answer_nodes(
    width: int,
    classify: bool,
    starts: np.ndarray,
    nodes: np.ndarray,
    places: np.ndarray,
    shares: np.ndarray,
    by_node: np.ndarray,
) -> None:
    """Of classes that tie, the first place wins. A split gets 0."""
    n_trees = len(starts) // 4 - 1
    starts, nodes, places, shares, by_node = bare((starts, nodes, places, shares, by_node))
    for tree in range(n_trees):
        for node in range(starts[4 * tree + NODES], starts[4 * tree + 4 + NODES]):
            test = where(nodes[2 * node + LINK] == 0, nodes[2 * node + TEST], 0)
            if width == 1:
                by_node[node] = np.float64(view(test, np.float64) > 0.5) if classify else view(test, np.float64)
                continue
            first, winner, most = starts[4 * tree + ENTRIES] + (test & LOW), test, -np.inf
            for entry in range(first, first + (test >> 32)):
                if shares[entry] > most or (shares[entry] == most and places[entry] < winner):
                    winner, most = as_int(places[entry]), shares[entry]
            by_node[node] = winner


def node_arguments(table: NodeTable, classify: bool) -> tuple:
    """All but the last of `answer_nodes`."""
    return table.width, classify, *map(frozen, (table.starts, table.nodes, table.entry_places, table.entry_values))


def node_answers(table: NodeTable, classify: bool) -> np.ndarray:
    by_node = np.empty(len(table.nodes))
    answer_nodes(*node_arguments(table, classify), by_node)
    return by_node


@kernel
def answer_members(
    leaves: np.ndarray,
    sources: np.ndarray,
    start: np.ndarray,
    size: np.ndarray,
    rows: np.ndarray,
    by_node: np.ndarray,
    answers: np.ndarray,
) -> None:
    """The draft knows which leaf holds each row that the tree was grown on."""
    n_leaves = len(leaves)
    leaves, sources, start, size, rows, by_node, answers = bare((leaves, sources, start, size, rows, by_node, answers))
    for leaf in range(n_leaves):
        source, answer = sources[leaves[leaf]], by_node[leaves[leaf]]
        for i in range(start[source], start[source] + size[source]):
            answers[rows[i]] = answer


@inlined
def _goes_right(link: int, test: int, value: float, is_category: bool, words: np.ndarray) -> int:
    missing_right = (link >> 32) & 1
    if not is_category:
        return where(value == value, unsigned_less(test, order_key(value)), missing_right)
    level = as_int(maximum(value, -1.0))
    if link & WIDE:
        return is_listed(words, test & LOW, test >> 32, level) ^ missing_right
    return where(unsigned_less(level, INLINE_LEVELS), test << (level & 63) >= 0, missing_right)


@kernel
def answer_others(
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
    n_nodes, spans[0] = len(spans), pack(len(rows), 0)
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
        # A loop of its own: while a store's address depends on a fetch from the table, later loads wait.
        for i in range(start, end):
            spare[i] = _goes_right(link, test, value_at(values, rows[i], column), is_category, words)
        for i in range(start, end):
            row, is_right = rows[i], spare[i]
            rows[i - n_right] = spare[n_right] = row
            n_right += is_right
        middle, child = end - n_right, node + (link & OFFSET)
        for i in range(n_right):
            rows[middle + i] = spare[i]
        spans[child], spans[child + 1] = pack(middle, start), pack(end, middle)
