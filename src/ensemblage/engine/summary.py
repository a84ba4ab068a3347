"""What follows from a node table: totals and depths of nodes, paths to leaves, and impurity importance."""

from typing import Literal

import numpy as np

from ensemblage.engine.native.jit import kernel
from ensemblage.engine.native.machine import LOW
from ensemblage.engine.native.memory import frozen
from ensemblage.engine.table import COLUMN_SHIFT, LINK, MISSING_RIGHT, OFFSET, TEST, WIDE, NodeTable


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


def leaf_entries(tree: NodeTable) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Of a table with one tree: the leaf, place and value of all that its leaves hold, in the order of the leaves."""
    tests = tree.nodes[child_offsets(tree) == 0, TEST]
    if tree.width == 1:
        return np.arange(len(tests)), np.zeros_like(tests), tests.view(np.float64)
    leaves = np.repeat(np.arange(len(tests)), np.maximum(tests >> 32, 1))
    places, values = tests[leaves], np.ones(len(leaves))
    is_listed = places > LOW
    places[is_listed], values[is_listed] = tree.entry_places, tree.entry_values
    return leaves, places, values


def leaf_values(tree: NodeTable) -> np.ndarray:
    """Of a table with one tree, by leaf and value."""
    leaves, places, entries = leaf_entries(tree)
    values = np.zeros((len(tree.leaf_rows), tree.width))
    values[leaves, places] = entries
    return values


def _set_bits(words: np.ndarray, dtype: str, order: Literal["big", "little"]) -> tuple[np.ndarray, np.ndarray]:
    """The word and the position of each bit that is set."""
    bits = np.unpackbits(words.astype(dtype).view(np.uint8), bitorder=order)
    return np.divmod(np.flatnonzero(bits.view(bool)), 8 * np.dtype(dtype).itemsize)


def levels_apart(tree: NodeTable, splits: np.ndarray, level_counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of one tree's `splits` on categories, the levels that do not go with the missing values.

    Returns each one's split, as an index into `splits`, and its number.
    """
    links, tests = tree.nodes[splits].T
    is_wide = links & WIDE != 0
    inline = np.where(is_wide, 0, np.where(links & MISSING_RIGHT, tests, ~tests))
    inline_owners, inline_levels = _set_bits(inline, ">u8", "big")
    counts = np.where(is_wide, tests >> 32, 0)
    words = tree.words[np.repeat((tests & LOW) - np.cumsum(counts) + counts, counts) + np.arange(counts.sum())]
    word, bit = _set_bits(words, "<u4", "little")
    owners = np.append(inline_owners, np.repeat(np.arange(len(splits)), counts)[word])
    levels = np.append(inline_levels, (words[word] >> 32) * 32 + bit)
    exists = (levels >= 0) & (levels < level_counts[(links >> COLUMN_SHIFT) - 1][owners])
    return owners[exists], levels[exists]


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
