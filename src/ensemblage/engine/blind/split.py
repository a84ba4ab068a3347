"""Cut a node at a random point of one column."""

from typing import NamedTuple

import numpy as np

from ensemblage.engine.blind.columns import partition, read_column
from ensemblage.engine.blind.levels import absent_point, place_levels, write_levels
from ensemblage.engine.blind.state import Data, Node, Rules, Work
from ensemblage.engine.native.jit import helper, inlined
from ensemblage.engine.native.lanes import maximum, minimum
from ensemblage.engine.native.machine import as_int
from ensemblage.engine.random import below, draw, fraction
from ensemblage.engine.table import COLUMN_SHIFT, MISSING_RIGHT, order_key
from ensemblage.engine.thresholds import threshold_between

# Gaps this rare always get a split of their own, and commoner ones less often, lest they use up the tree's depth.
_RARE_SHARE = 0.02


class Split(NamedTuple):
    link: int  # Less the offset; 0 if there is no split.
    test: int  # If the link is WIDE, the number of words.
    left_size: int


@helper
def weight_of(data: Data, start: int, size: int, work: Work) -> float:
    weight = 0.0 if data.has_weights else float(size)
    for i in range(size * data.has_weights):
        weight += data.weights[work.rows[start + i]]
    return weight


@inlined
def _some_value(node: Node, work: Work) -> float:
    i = below(draw(node.seed, -2), node.size)
    while work.cells[i] != work.cells[i]:
        i = i + 1 if i + 1 < node.size else 0
    return work.cells[i]


@inlined
def try_split(
    data: Data,
    rules: Rules,
    node: Node,
    column: int,
    may_guard: bool,
    min_weight: float,
    words: np.ndarray,
    n_words: int,
    work: Work,
) -> Split:
    """Fails if the column is constant here, or a side is too small."""
    low, high, n_present = read_column(data.values, node, column, work)
    n_levels, n_missing, n_met = as_int(data.level_counts[column]), node.size - n_present, 0
    parts_gaps = False
    if n_levels:
        low, high, n_met = place_levels(node, rules.isolates, work)
        if may_guard:
            low, high = minimum(absent_point(node), low), maximum(absent_point(node), high)
    elif n_missing and n_present:
        rarer_share = minimum(n_missing, n_present) / node.size
        parts_gaps = low == high or fraction(draw(node.seed, -3)) * rarer_share < _RARE_SHARE
    if not (low < high or parts_gaps):
        return Split(0, 0, 0)

    cut = np.inf if parts_gaps else threshold_between(low, high, fraction(draw(node.seed, -4)))
    missing_right = parts_gaps
    if n_missing and not parts_gaps:  # Among numbers, gaps follow a row, which makes them neither rare nor usual.
        missing_right = (work.slot_points[0] if n_levels else _some_value(node, work)) > cut
    left_size = partition(node, cut, missing_right, work)
    left = weight_of(data, node.start, left_size, work)
    right = weight_of(data, node.start + left_size, node.size - left_size, work)
    if minimum(left_size, node.size - left_size) < rules.min_leaf or minimum(left, right) < min_weight:
        return Split(0, 0, 0)

    absent_right = absent_point(node) > cut if n_levels and rules.isolates else (left < right) != rules.isolates
    missing_right = missing_right if n_missing else absent_right
    link = (column + 1) << COLUMN_SHIFT | missing_right * MISSING_RIGHT
    if not n_levels:
        return Split(link, order_key(cut), left_size)
    wide, test = write_levels(n_levels, n_met, cut, absent_right, missing_right, words, n_words, work)
    return Split(link | wide, test, left_size)
