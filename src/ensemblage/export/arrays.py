"""Node tables and rows as the plain arrays that other tools take."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from ensemblage.columns import Schema
from ensemblage.engine import summary
from ensemblage.engine.table import LEAVES, LINK, MISSING_RIGHT, TEST, NodeTable, thresholds_of


class Nodes(NamedTuple):
    """By node. Only the first two mean anything in a leaf."""

    is_leaf: np.ndarray
    on_categories: np.ndarray
    left: np.ndarray  # The right child is the next node.
    columns: np.ndarray
    thresholds: np.ndarray  # Greater values go right.
    missing_right: np.ndarray
    apart: sparse.csr_array  # By node and level: set if the level does not go with the missing values.


def each_tree(table: NodeTable) -> Iterator[NodeTable]:
    return (table.trees(tree, tree + 1) for tree in range(table.n_trees))


def nodes_of(table: NodeTable, level_counts: np.ndarray) -> Nodes:
    offsets, columns = summary.child_offsets(table), summary.split_columns(table)
    on_categories = (offsets > 0) & (level_counts[columns] > 0)
    nodes, levels, root = [np.empty(0, np.int64)], [np.empty(0, np.int64)], 0
    for tree in each_tree(table) if on_categories.any() else ():
        splits = np.flatnonzero(on_categories[root : root + len(tree.nodes)])
        owners, own = summary.levels_apart(tree, splits, level_counts)
        nodes.append(root + splits[owners])
        levels.append(own)
        root += len(tree.nodes)
    cells = np.concatenate(nodes), np.concatenate(levels)
    apart = sparse.csr_array((np.ones(len(cells[0]), bool), cells), (len(offsets), max(level_counts.max(), 1)))
    thresholds = np.where(on_categories | (offsets == 0), 0, thresholds_of(table.nodes[:, TEST]))
    left, missing_right = np.arange(len(offsets)) + offsets, table.nodes[:, LINK] & MISSING_RIGHT != 0
    return Nodes(offsets == 0, on_categories, left, columns, thresholds, missing_right, apart)


def one_value_each(values: np.ndarray, places: np.ndarray, width: int) -> sparse.csr_array:
    """By leaf and sum, for leaves that add to just one."""
    return sparse.csr_array((values, places, np.arange(len(values) + 1)), (len(values), width))


def leaves_of(table: NodeTable) -> sparse.csr_array:
    """By leaf and value. Every leaf has an entry, if only a zero."""
    by_tree = []
    for tree in each_tree(table):
        leaves, places, values = summary.leaf_entries(tree)
        by_tree.append((np.bincount(leaves), places, values))
    counts, places, values = map(np.concatenate, zip(*by_tree, strict=True))
    return sparse.csr_array(
        (values, places, np.cumulative_sum(counts, include_initial=True)), (len(counts), table.width)
    )


def trees_of_leaves(table: NodeTable) -> np.ndarray:
    """By leaf, the number of its tree."""
    return np.repeat(np.arange(table.n_trees), np.diff(table.starts[:, LEAVES]))


def dense_matrix(schema: Schema, X: Any, owner: str) -> np.ndarray:
    """`X` as the trees read it, in a new float64 array."""
    matrix = schema.convert(X, owner)
    return np.array(matrix, np.float64, order="C") if isinstance(matrix, np.ndarray) else matrix.toarray()
