"""Branches that stand in for leaves, where a row's trees all find the same few targets.

With few columns to differ on, fully grown trees send a row to the same one or two neighbours, whose targets say
nothing of the spread. Such a row stops higher up in each tree, until its nodes hold enough targets between them.
"""

from typing import NamedTuple

import numpy as np

from ensemblage.engine import summary
from ensemblage.engine.table import TEST, NodeTable

_ENOUGH_TARGETS = 25  # More would widen the intervals of tables that need no help.


class Branches(NamedTuple):
    """By node. A root is its own parent."""

    parents: np.ndarray
    rows: np.ndarray
    means: np.ndarray
    spreads: np.ndarray
    lowest: float  # Of all leaves.
    highest: float


def leaf_spreads(table: NodeTable, leaves: np.ndarray, has_variances: bool) -> np.ndarray:
    """`has_variances` says that impurities are variances. Otherwise a leaf counts as one value."""
    impurities = table.impurity[leaves]
    return np.sqrt(np.fmax(impurities, 0)) if has_variances else np.zeros_like(impurities)


def branches_of(table: NodeTable, has_variances: bool) -> Branches:
    offsets, values = summary.child_offsets(table), summary.leaf_values(table)[:, 0]
    parents, splits = np.arange(len(offsets), dtype=np.int32), np.flatnonzero(offsets)
    parents[splits + offsets[splits]] = parents[splits + offsets[splits] + 1] = splits
    lowest, highest = float(values.min()), float(values.max())
    centre, unit = lowest / 2 + highest / 2, highest / 2 - lowest / 2 or 1.0  # So that squares stay finite.
    shifts, weights = (values - centre) / unit, table.leaf_weights / table.leaf_weights.max()
    spreads = leaf_spreads(table, offsets == 0, has_variances)
    squares = shifts**2 + (spreads / unit) ** 2
    by_leaf = np.column_stack([table.leaf_rows, weights, weights * shifts, weights * squares])
    rows, weights, shifts, squares = summary.node_totals(table, by_leaf).T
    shifts, squares = shifts / weights, squares / weights
    means, all_spreads = centre + shifts * unit, np.sqrt(np.maximum(squares - shifts**2, 0)) * unit
    means[offsets == 0], all_spreads[offsets == 0] = values, spreads
    return Branches(parents, rows.astype(np.int32), means, all_spreads, lowest, highest)


def rows_wanted(table: NodeTable, leaves: np.ndarray) -> np.ndarray:
    """For each row of `leaves`, which is by row and tree: the rows that each of its nodes should hold."""
    targets, n_trees = np.sort(table.nodes[leaves, TEST], axis=1), leaves.shape[1]
    places = np.arange(1, n_trees)
    repeats = places - np.maximum.accumulate(places * (targets[:, 1:] != targets[:, :-1]), axis=1)
    matches = n_trees + 2 * repeats.sum(axis=1)  # Ordered pairs of trees that give the same target.
    return _ENOUGH_TARGETS * matches // n_trees**2


def climb(branches: Branches, leaves: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Above each leaf, the first node that holds the rows that its row wants, or else the root."""
    nodes, wanted = leaves.flatten(), np.repeat(wanted, leaves.shape[1])
    moving = np.flatnonzero(branches.rows[nodes] < wanted)
    while moving.size:
        nodes[moving] = above = branches.parents[nodes[moving]]
        moving = moving[(branches.rows[above] < wanted[moving]) & (branches.parents[above] != above)]
    return nodes.reshape(leaves.shape)
