"""From isolation trees to scores, to each column's part in them, and to a threshold.

A node's impurity is c(n) for its n rows: the usual length of the rest of a path.
"""

import math

import numpy as np
from scipy import sparse

from ensemblage.engine.summary import child_offsets, split_columns
from ensemblage.engine.table import NODES, NodeTable

_ORDINARY, _SUSPECT, _PLAIN = 0.501, 0.6, 0.62  # Scores. Rows that cannot be told apart get 0.5, give or take rounding.
_FEW = 0.03


def usual_total(table: NodeTable) -> float:
    return float(table.impurity[table.starts[:-1, NODES]].sum())


def scores_of(total_lengths: np.ndarray, table: NodeTable) -> np.ndarray:
    """From each row's path lengths, summed over the trees. Trees of one row can tell nothing, and give 0.5."""
    usual = usual_total(table)
    return np.exp2(total_lengths / -usual) if usual else np.full(len(total_lengths), 0.5)


def savings_by_node(table: NodeTable, n_columns: int) -> sparse.csr_array:
    """By node and column: by how much the cuts above the node shorten the expected path, as a share of the usual.

    A step leaves c(child) to go instead of c(parent), and costs 1 unless it passes a guard, which parts no rows.
    """
    offsets = child_offsets(table)
    parents, n_nodes = np.flatnonzero(offsets).repeat(2), len(offsets)
    children = parents + offsets[parents] + np.arange(len(parents)) % 2
    fall = table.impurity[parents] - table.impurity[children]
    by_step = (fall - (fall > 0)) / (usual_total(table) or 1)
    savings = sparse.csr_array((by_step, (children, split_columns(table)[parents])), (n_nodes, n_columns))
    ancestors = sparse.csr_array((np.ones(len(parents)), (children, parents)), (n_nodes, n_nodes))
    while ancestors.nnz:  # Each round doubles the steps that are summed.
        savings, ancestors = savings + ancestors @ savings, ancestors @ ancestors
    return savings


def automatic_threshold(scores: np.ndarray) -> float:
    """The score above which a row stands out from these.

    No constant will do. The edge of a clean table scores 0.65 in one column, where a far outlier in fifty may score
    less, and small tables are noisy. So the threshold lies beyond the scores' own spread, and leaves only a few rows
    above it, unless more are plainly apart. The constants were chosen on uniform and normal tables of 10 to 5,000 rows
    and 1 to 100 columns.
    """
    scores, noise = np.sort(scores), 1 / math.sqrt(len(scores))
    quartile, median = scores[len(scores) // 4], scores[len(scores) // 2]
    deviation = (median - quartile) / 0.6745  # From the lower half, which anomalies do not widen.
    fence = min(max(median + 3 * deviation, _ORDINARY), _SUSPECT)
    all_but_a_few = scores[math.ceil((len(scores) - 1) * (1 - _FEW))]
    lower, upper = scores[len(scores) // 2 : -1], scores[len(scores) // 2 + 1 :]
    gaps = ((lower + upper) / 2)[(upper - lower > 0.03 + noise / 5) & (upper > _SUSPECT)]
    return float(max(fence, min(all_but_a_few, _PLAIN + noise / 3, *gaps)))
