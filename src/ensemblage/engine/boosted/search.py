"""The best split of each strip in a group, eight strips at once.

With sums G and H, and a = H_left + l2, b = H_right + l2, a split's gain is

    G_left^2 / a + G_right^2 / b - G^2 / (H + l2)  =  (a + b) * merit + a constant of the node,
    merit = (G_left - a * G / (a + b))^2 / (a * b).

The second form takes one division, and does not subtract nearly equal squares, so float32 is enough.
"""

from typing import Any

import numpy as np

from ensemblage.engine.boosted.bins import BIN_STEP, GRADIENT, HESSIAN, NUMBERS, ROWS, Bins
from ensemblage.engine.boosted.categories import order_levels
from ensemblage.engine.boosted.histogram import slot_start
from ensemblage.engine.boosted.state import Own, Rules, Work
from ensemblage.engine.native.jit import helper, inlined
from ensemblage.engine.native.lanes import LANES, Lanes, astype, bits_of, full, load, maximum, minimum, store, where
from ensemblage.engine.native.machine import as_int

MISSING_RIGHT_CUT = 256
CLEAR_LEAD = 1 + 1e-5  # A later split must win by more than rounding, so that ties fall the same way in any units.

_INT32_LEAST = -(2**31)


@inlined
def _held_back(gradient: Lanes, hessian: Lanes, low: float, high: float) -> tuple[Lanes, Lanes]:
    """A side's step within its bounds, and the gain that the bounds cost."""
    free = (0.0 - gradient) / hessian
    step = minimum(maximum(free, low), high)
    return step, hessian * (step - free) * (step - free)


@inlined
def _scan(
    histogram: np.ndarray, start: int, end: int, cut: int, node: Any, orders: Any, rules: Rules, group: int, best: Any
) -> tuple[Lanes, Lanes]:
    """Try a cut after each bin from cell `start`, numbering them from `cut`. `best` is the merits and cuts to beat."""
    (bars, cuts), numbers = best, full(cut, np.int32)
    l2, min_hessian, hessian = orders.l2, as_int(orders.min_hessian), node.hessian
    mean, per_step = node.gradient / (hessian + 2 * l2), orders.gradient_scale / orders.hessian_scale
    gradients = hessians = full(0, np.int32)
    # Counting from here wraps too few rows round to too many, so that one comparison checks both sides.
    rows, most_rows = full(_INT32_LEAST - rules.min_leaf, np.int32), _INT32_LEAST + node.rows - 2 * rules.min_leaf
    for cell in range(start, end, BIN_STEP):
        gradients, hessians = gradients + load(histogram, cell + GRADIENT), hessians + load(histogram, cell + HESSIAN)
        rows += load(histogram, cell + ROWS)
        left, right = astype(hessians, np.float32) + l2, astype(hessian - hessians, np.float32) + l2
        excess = astype(gradients, np.float32) - left * mean
        merits = excess * excess / (left * right)
        if rules.is_monotonic:
            low, high = node.low * per_step, node.high * per_step
            left_step, left_cost = _held_back(astype(gradients, np.float32), left, low, high)
            right_step, right_cost = _held_back(astype(node.gradient - gradients, np.float32), right, low, high)
            merits -= (left_cost + right_cost - _held_back(node.gradient, hessian + l2, low, high)[1]) / (left + right)
            is_allowed = (right_step - left_step) * load(rules.directions, group * LANES) >= 0.0
            merits = where(is_allowed & (left_step != right_step), merits, 0.0)
        wins = (rows <= most_rows) & (minimum(hessians, hessian - hessians) >= min_hessian) & (merits > bars)
        bars, cuts = where(wins, merits * CLEAR_LEAD, bars), where(wins, numbers, cuts)
        numbers += 1
    return bars, cuts


@helper
def _best_cuts(
    histogram: np.ndarray, start: int, end: int, has_missing: bool, node: Any, orders: Any, rules: Rules, group: int
) -> tuple[Lanes, Lanes]:
    """Starting after bin 0 leaves the missing values on the right."""
    best = full(0.0, np.float32), full(0, np.int32)
    for skipped in range(1 + has_missing):
        cut = skipped * (MISSING_RIGHT_CUT + 1)
        best = _scan(histogram, start + skipped * BIN_STEP, end, cut, node, orders, rules, group, best)
    return best


@helper
def search_group(bins: Bins, rules: Rules, work: Work, own: Own, group: int, index: int, results: int) -> None:
    """Write the group's merits and cuts for node `index`, into the `results`-th row of each."""
    orders, node, histogram = work.orders[0], work.nodes[index], work.histograms
    slot, at = slot_start(bins, node.slot), (results * bins.n_groups + group) * LANES
    start, n_bins, n_levels = slot + bins.group_cells[group], 0, 0
    for number in range(group * LANES, (group + 1) * LANES):
        strip = bins.strips[number]
        n_bins = maximum(n_bins, where(strip.first_level == NUMBERS, strip.n_bins, 0))
        n_levels = maximum(n_levels, where(strip.first_level == NUMBERS, 0, strip.n_bins))
    has_missing = bits_of(load(histogram, start + ROWS) > 0) != 0
    merits, cuts = _best_cuts(histogram, start, start + n_bins * BIN_STEP, has_missing, node, orders, rules, group)
    if n_levels:
        for cell in range(0, n_levels * BIN_STEP, LANES):
            store(own.tile, cell, 0)
        store(own.trusts, 0, 0.0)
        longest = 0
        for lane in range(LANES):
            strip = bins.strips[group * LANES + lane]
            if strip.first_level != NUMBERS:
                length, trust = order_levels(
                    histogram, start + lane, strip.n_bins, node, rules.min_level, orders.noise, own
                )
                own.trusts[lane], longest = trust, maximum(longest, length)
        set_merits, set_cuts = _best_cuts(own.tile, 0, longest * BIN_STEP, False, node, orders, rules, group)
        trusts = load(own.trusts, 0)
        merits, cuts = where(trusts > 0.0, set_merits * trusts, merits), where(trusts > 0.0, set_cuts, cuts)
    store(work.merits, at, merits)
    store(work.cuts, at, cuts)
