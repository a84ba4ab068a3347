"""Splits that gain nothing by themselves, but may let their children gain: a balanced XOR has no other way in."""

from typing import Any

import numpy as np

from ensemblage.engine.boosted.bins import BIN_STEP, GRADIENT, HESSIAN, NUMBERS, ROWS, Bins
from ensemblage.engine.boosted.categories import order_levels
from ensemblage.engine.boosted.gradients import span_at
from ensemblage.engine.boosted.histogram import slot_start, unpack
from ensemblage.engine.boosted.state import NONE, Own, Rules, Work
from ensemblage.engine.native.jit import helper, inlined
from ensemblage.engine.native.lanes import LANES, minimum
from ensemblage.engine.native.machine import LOW, as_int
from ensemblage.engine.random import below

_SINGLE_ROUNDING = 1e-5  # Gradients pass through float32.


@inlined
def _rows_disagree(work: Work, index: int) -> bool:
    """Whether any row's gradient is further from the node's mean than rounding to integers would put it."""
    node = work.nodes[index]
    mean, rows_per_hessian = node.gradient / node.hessian, node.rows / node.hessian
    for shard in range(work.n_shards):
        span = work.spans[span_at(work, shard, 0, index)]
        for i in range(span & LOW, span >> 32):
            gradient, hessian, _ = unpack(work.words[work.members[i]])
            rounding = (1 + abs(mean)) * (1 + hessian * rows_per_hessian) + abs(gradient) * _SINGLE_ROUNDING
            if abs(gradient - mean * hessian) > rounding:
                return True
    return False


@helper
def _middle_cut(histogram: np.ndarray, at: int, n_bins: int, node: Any, min_leaf: int, min_hessian: float) -> int:
    """The allowed cut that shares the rows most evenly, or NONE. Its left side is recorded in the node."""
    best, most_rows, gradient, hessian, rows = NONE, min_leaf - 1, 0, 0, 0
    for cut in range(n_bins):
        cell = at + cut * BIN_STEP
        gradient, hessian = gradient + histogram[cell + GRADIENT], hessian + histogram[cell + HESSIAN]
        rows += histogram[cell + ROWS]
        fewer = minimum(rows, node.rows - rows)
        if fewer > most_rows and minimum(hessian, node.hessian - hessian) >= as_int(min_hessian):
            best, most_rows = cut, fewer
            node.left_gradient, node.left_hessian, node.left_rows = gradient, hessian, rows
    return best


@helper
def idle_cut(bins: Bins, rules: Rules, work: Work, own: Own, index: int, seed: int) -> int:
    """A cut for a node that no split improves, or NONE. Its strip is drawn, so that each round tries another."""
    orders, node = work.orders[0], work.nodes[index]
    has_room = node.depth + 1 < rules.max_depth and node.rows >= rules.min_split + rules.min_leaf
    if not (rules.splits_idly and has_room and _rows_disagree(work, index)):
        return NONE
    first = below(seed, bins.n_strips)
    for turn in range(bins.n_strips):
        node.strip = bins.by_column[(first + turn) % bins.n_strips]
        strip = bins.strips[node.strip]
        at = slot_start(bins, node.slot) + strip.first_cell
        if strip.first_level == NUMBERS:
            cut = _middle_cut(work.histograms, at, strip.n_bins, node, rules.min_leaf, orders.min_hessian)
        else:
            count, _ = order_levels(work.histograms, at, strip.n_bins, node, rules.min_level, orders.noise, own)
            cut = _middle_cut(own.tile, at % LANES, count, node, rules.min_leaf, orders.min_hessian)
        if cut != NONE:
            return cut
    return NONE
