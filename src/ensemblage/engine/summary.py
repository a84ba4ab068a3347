"""What follows from a node table: totals and depths of nodes, paths to leaves, and impurity importance."""

import numpy as np

from ensemblage.engine.native.jit import kernel
from ensemblage.engine.native.machine import LOW
from ensemblage.engine.native.memory import frozen
from ensemblage.engine.table import COLUMN_SHIFT, LINK, OFFSET, TEST, NodeTable


def child_offsets(table: NodeTable) -> np.ndarray:
    """By node, how far ahead its left child lies; 0 for a leaf."""
    return table.nodes[:, LINK] & OFFSET


def split_columns(table: NodeTable) -> np.ndarray:
    """By node; -1 for a leaf."""
    return (table.nodes[:, LINK] >> COLUMN_SHIFT) - 1


@kernel
def _add_up(offsets: np.ndarray, totals: np.ndarray) -> None:
    for node in range(len(offsets) - 1, -1, -1):
        for k in range(totals.shape[1] if offsets[node] else 0):
            totals[node, k] = totals[node + offsets[node], k] + totals[node + offsets[node] + 1, k]


def node_totals(table: NodeTable, by_leaf: np.ndarray) -> np.ndarray:
    """For each node, the sum over its leaves."""
    offsets = child_offsets(table)
    totals = np.empty((len(offsets), *by_leaf.shape[1:]))
    totals[offsets == 0] = by_leaf
    _add_up(frozen(offsets), totals.reshape(len(offsets), -1))
    return totals


def leaf_values(tree: NodeTable) -> np.ndarray:
    """Of a table with one tree, by leaf and value."""
    tests = tree.nodes[child_offsets(tree) == 0, TEST]
    if tree.width == 1:
        return tests.view(np.float64)[:, None]
    counts, values = tests >> 32, np.zeros((len(tests), tree.width))
    values[counts == 0, tests[counts == 0] & LOW] = 1
    values[np.repeat(np.arange(len(tests)), counts), tree.entry_places] = tree.entry_values
    return values


def level_starts(tree: NodeTable) -> np.ndarray:
    """Of a table with one tree: the first node of each level, then the number of nodes."""
    splits_before, starts = np.cumulative_sum(child_offsets(tree) > 0, include_initial=True), [0]
    while starts[-1] < len(tree.nodes):
        starts.append(2 * int(splits_before[starts[-1]]) + 1)
    return np.array(starts)


@kernel
def _trace_paths(splits: np.ndarray, leaves: np.ndarray, ends: np.ndarray, first_node: int, nodes: np.ndarray) -> None:
    for row in range(len(leaves)):
        node, at = leaves[row], ends[row] - 1
        nodes[at] = first_node + node
        while node:
            node, at = splits[(node - 1) >> 1], at - 1
            nodes[at] = first_node + node


def paths(table: NodeTable, leaves: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The nodes on the way to `leaves`, which is by row and tree, as the indices and row starts of a CSR matrix."""
    trees = [table.trees(tree, tree + 1) for tree in range(table.n_trees)]
    lengths = [
        np.searchsorted(level_starts(tree), reached, "right") for tree, reached in zip(trees, leaves.T, strict=True)
    ]
    ends = np.cumsum(np.column_stack(lengths)).reshape(leaves.shape)
    nodes = np.empty(ends[-1, -1], np.int32)
    for index, tree in enumerate(trees):
        splits = np.flatnonzero(child_offsets(tree))
        _trace_paths(splits, leaves[:, index].copy(), ends[:, index].copy(), int(table.starts[index, 0]), nodes)
    return nodes, np.append(0, ends[:, -1])


def impurity_decreases(tree: NodeTable, n_columns: int) -> np.ndarray:
    """Of a table with one tree: by column, the fall in impurity at its splits, weighted by their share of the rows."""
    offsets, weights = child_offsets(tree), node_totals(tree, tree.leaf_weights)
    risks, splits = tree.impurity * (weights / weights[0]), np.flatnonzero(offsets)
    decreases = np.maximum(risks[splits] - risks[1::2] - risks[2::2], 0)
    return np.bincount(split_columns(tree)[splits], decreases, n_columns).astype(np.float64)
