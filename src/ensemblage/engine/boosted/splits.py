"""From the merits of a node's strips to its split: the bins that go right, the sums on the left, and the gain."""

from typing import Any

import numpy as np

from ensemblage.engine.boosted.bins import BIN_STEP, GRADIENT, HESSIAN, NUMBERS, ROWS, Bins
from ensemblage.engine.boosted.categories import BINS, RANKS, order_levels
from ensemblage.engine.boosted.histogram import slot_start
from ensemblage.engine.boosted.idle import idle_cut
from ensemblage.engine.boosted.limits import best_strip
from ensemblage.engine.boosted.search import CUT, MISSING_RIGHT_CUT, finding_at, merit_at
from ensemblage.engine.boosted.state import NONE, Own, Rules, Work
from ensemblage.engine.native.jit import helper, inlined
from ensemblage.engine.native.lanes import LANES, full, lane_numbers, maximum, minimum, store, where

NO_SPLIT = -1.0

_SAME = 1e-7  # A split is idle if it adds this little to what its node gains anyway.


@inlined
def goes_right(sides: np.ndarray, index: int, number: int) -> bool:
    return (sides[index * LANES + (number >> 5)] >> (number & 31)) & 1 == 1


@inlined
def _send(sides: np.ndarray, index: int, number: int, right: bool) -> None:
    sides[index * LANES + (number >> 5)] ^= (goes_right(sides, index, number) != right) << (number & 31)


@inlined
def _right_is_heavier(node: Any, is_weighted: bool) -> bool:
    return 2 * node.left_hessian < node.hessian if is_weighted else 2 * node.left_rows < node.rows


@inlined
def _part_numbers(
    histogram: np.ndarray, at: int, n_bins: int, cut: int, is_weighted: bool, work: Work, index: int
) -> None:
    node, missing_right, cut = work.nodes[index], cut >= MISSING_RIGHT_CUT, cut % MISSING_RIGHT_CUT
    if not histogram[at + ROWS]:
        missing_right = _right_is_heavier(node, is_weighted)
    # The threshold goes in the middle of any empty bins, not next to the left side's rows.
    last = cut
    while cut and last + 1 < n_bins and not histogram[at + (last + 1) * BIN_STEP + ROWS]:
        last += 1
    node.cut = (cut + last) // 2 if last + 1 < n_bins else last
    n_left = node.cut + 1 - lane_numbers() * 32
    store(work.sides, index * LANES, where(n_left < 32, full(-1, np.int32) << minimum(maximum(n_left, 0), 31), 0))
    _send(work.sides, index, 0, missing_right)


@inlined
def _part_levels(own: Own, lane: int, count: int, cut: int, is_weighted: bool, work: Work, index: int) -> None:
    node, rest = work.nodes[index], own.levels[RANKS]
    rest_right = rest > cut if own.tile[rest * BIN_STEP + lane + ROWS] else _right_is_heavier(node, is_weighted)
    store(work.sides, index * LANES, -1 if rest_right else 0)
    for i in range(1, count):
        _send(work.sides, index, own.levels[BINS + i], own.levels[RANKS + i] > cut)


@helper
def _judge(rules: Rules, work: Work, index: int, merit: float) -> float:
    """Record the gain of the node's split. Returns it as far as `merit` trusts it, or NO_SPLIT if it is too little."""
    orders, node = work.orders[0], work.nodes[index]
    left, both = node.left_hessian + orders.l2, node.hessian + 2 * orders.l2
    excess, whole = node.left_gradient - left * node.gradient / both, float(node.gradient) * node.gradient
    penalty = whole * orders.l2 / (both * (both - orders.l2))
    gain = excess * excess * both / (left * (both - left)) - penalty
    node.gain = gain * orders.hessian_scale / orders.gradient_scale / orders.gradient_scale
    is_rounding = excess * excess <= minimum(node.left_rows, node.rows - node.left_rows) or gain * both <= whole * _SAME
    if is_rounding or node.gain * (1 + 1e-6) < rules.min_gain * work.nodes[0].hessian / orders.hessian_scale:
        return NO_SPLIT
    return maximum(merit / both - penalty, 0.0)


@helper
def settle_split(
    bins: Bins, rules: Rules, is_weighted: bool, work: Work, own: Own, index: int, seed: int, results: int
) -> float:
    """Record the node's best split. Returns its gain as far as it is trusted, in integer units, or NO_SPLIT."""
    orders, node, findings = work.orders[0], work.nodes[index], work.findings
    node.strip, gain, cut = best_strip(bins, rules, work, index, seed, results), NO_SPLIT, NONE
    if node.strip != NONE:
        at = finding_at(node.strip, results)
        node.left_gradient, node.left_hessian = findings[at + GRADIENT], findings[at + HESSIAN]
        node.left_rows, cut = findings[at + ROWS], findings[at + CUT]
        gain = _judge(rules, work, index, merit_at(findings, at))
    if gain == NO_SPLIT:
        cut = idle_cut(bins, rules, work, own, index, seed)
        if cut == NONE:
            return NO_SPLIT
        gain = maximum(_judge(rules, work, index, 0.0), 0.0)

    strip = bins.strips[node.strip]
    cell = slot_start(bins, node.slot) + strip.first_cell
    if strip.first_level == NUMBERS:
        _part_numbers(work.histograms, cell, strip.n_bins, cut, is_weighted, work, index)
    else:
        count, _ = order_levels(work.histograms, cell, strip.n_bins, node, rules.min_level, orders.noise, own)
        _part_levels(own, cell % LANES, count, cut, is_weighted, work, index)
    return gain
