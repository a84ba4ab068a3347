"""The best split of each strip in a group, eight strips at once.

With sums G and H, and a = H_left + l2, b = H_right + l2, a split's gain is

    G_left^2 / a + G_right^2 / b - G^2 / (H + l2)  =  merit / (a + b) + a constant of the node,
    merit = (G_left * b - G_right * a)^2 / (a * b).

The second form takes one division, does not subtract nearly equal squares, so float32 is enough, and has the same bits
when a column puts the same rows on opposite sides.
"""

from typing import Any

import numpy as np

from ensemblage.engine.boosted.bins import BIN_STEP, GRADIENT, HESSIAN, NUMBERS, ROWS, Bins
from ensemblage.engine.boosted.categories import order_levels
from ensemblage.engine.boosted.histogram import slot_start
from ensemblage.engine.boosted.state import Own, Rules, Work
from ensemblage.engine.native.jit import helper, inlined
from ensemblage.engine.native.lanes import (
    LANES,
    Lanes,
    astype,
    bits_of,
    full,
    load,
    maximum,
    minimum,
    store,
    view,
    where,
)
from ensemblage.engine.native.machine import as_int

MISSING_RIGHT_CUT = 256
CLEAR_LEAD = 1 + 1e-5  # A later split must win by more than rounding, so that ties fall the same way in any units.

_INT32_LEAST = -(2**31)

# A finding begins with the sums on the left, as a bin does. A cut is the last bin there.
MERIT, CUT, FINDING_STEP = range(BIN_STEP, BIN_STEP + 3 * LANES, LANES)


@inlined
def finding_at(number: int, results: int) -> int:
    """Of a strip, for the filled node (0) or the derived one (1)."""
    return (number // LANES * 2 + results) * FINDING_STEP + number % LANES


@inlined
def merit_at(findings: np.ndarray, at: int) -> float:
    return np.float64(view(findings[at + MERIT], np.float32))


@inlined
def _held_back(gradient: Lanes, hessian: Lanes, low: float, high: float) -> tuple[Lanes, Lanes]:
    """A side's step within its bounds, and the gain that the bounds cost."""
    free = (0.0 - gradient) / hessian
    step = minimum(maximum(free, low), high)
    return step, hessian * (step - free) * (step - free)


@inlined
def _scan(
    histogram: np.ndarray,
    start: int,
    end: int,
    cut: int,
    node: Any,
    work: Work,
    min_leaf: int,
    directions: Any,
    best: Any,
) -> Any:
    """Try a cut after each bin from cell `start`, numbering them from `cut`. `best` is the finding so far."""
    orders, (best_gradients, best_hessians, best_rows, highest, cuts) = work.orders[0], best
    gradient, hessian, l2, min_hessian = node.gradient, node.hessian, orders.l2, as_int(orders.min_hessian)
    per_step, numbers = orders.gradient_scale / orders.hessian_scale, full(cut, np.int32)
    gradients = hessians = full(0, np.int32)
    # Counting from here wraps too few rows round to too many, so that one comparison checks both sides.
    no_rows, most_rows = full(_INT32_LEAST - min_leaf, np.int32), _INT32_LEAST + node.rows - 2 * min_leaf
    rows, best_rows = no_rows, best_rows + no_rows
    for cell in range(start, end, BIN_STEP):
        gradients, hessians = gradients + load(histogram, cell + GRADIENT), hessians + load(histogram, cell + HESSIAN)
        rows += load(histogram, cell + ROWS)
        left, right = astype(hessians, np.float32) + l2, astype(hessian - hessians, np.float32) + l2
        left_sum, right_sum = astype(gradients, np.float32), astype(gradient - gradients, np.float32)
        excess = left_sum * right - right_sum * left
        merits = excess / (left * right) * excess
        if directions is not None:
            low, high = node.low * per_step, node.high * per_step
            left_step, left_cost = _held_back(left_sum, left, low, high)
            right_step, right_cost = _held_back(right_sum, right, low, high)
            merits -= (left_cost + right_cost - _held_back(gradient, hessian + l2, low, high)[1]) * (left + right)
            merits = where(((right_step - left_step) * directions >= 0.0) & (left_step != right_step), merits, 0.0)
        merits = where((rows <= most_rows) & (minimum(hessians, hessian - hessians) >= min_hessian), merits, 0.0)
        wins, highest = merits > highest * CLEAR_LEAD, maximum(merits, highest)
        best_gradients, best_hessians = where(wins, gradients, best_gradients), where(wins, hessians, best_hessians)
        best_rows, cuts, numbers = where(wins, rows, best_rows), where(wins, numbers, cuts), numbers + 1
    return best_gradients, best_hessians, best_rows - no_rows, highest, cuts


@inlined
def _note(findings: np.ndarray, at: int, found: Lanes, trusts: Lanes) -> None:
    store(findings, at, where(trusts > 0.0, found, load(findings, at)))


@helper
def _find_cuts(
    histogram: np.ndarray,
    start: int,
    end: int,
    has_missing: bool,
    node: Any,
    rules: Rules,
    work: Work,
    group: int,
    at: int,
    trusts: Lanes,
) -> None:
    """Write the finding at `at`, in the lanes that have any trust."""
    zeros = full(0, np.int32)
    best = zeros, zeros, zeros, full(0.0, np.float32), zeros
    for skipped in range(1 + has_missing):  # Skipping bin 0 leaves the missing values on the right.
        first, cut = start + skipped * BIN_STEP, skipped * (MISSING_RIGHT_CUT + 1)
        if rules.is_monotonic:
            best = _scan(
                histogram, first, end, cut, node, work, rules.min_leaf, load(rules.directions, group * LANES), best
            )
        else:
            best = _scan(histogram, first, end, cut, node, work, rules.min_leaf, None, best)
    _note(work.findings, at + GRADIENT, best[0], trusts)
    _note(work.findings, at + HESSIAN, best[1], trusts)
    _note(work.findings, at + ROWS, best[2], trusts)
    _note(work.findings, at + MERIT, view(best[3] * trusts, np.int32), trusts)
    _note(work.findings, at + CUT, best[4], trusts)


@helper
def search_group(bins: Bins, rules: Rules, work: Work, own: Own, group: int, index: int, results: int) -> None:
    """Write the group's findings for node `index`."""
    orders, node, histogram = work.orders[0], work.nodes[index], work.histograms
    slot, at = slot_start(bins, node.slot), finding_at(group * LANES, results)
    start, n_bins, n_levels = slot + bins.group_cells[group], 0, 0
    for number in range(group * LANES, (group + 1) * LANES):
        strip = bins.strips[number]
        n_bins = maximum(n_bins, where(strip.first_level == NUMBERS, strip.n_bins, 0))
        n_levels = maximum(n_levels, where(strip.first_level == NUMBERS, 0, strip.n_bins))
    has_missing = bits_of(load(histogram, start + ROWS) > 0) != 0
    _find_cuts(
        histogram, start, start + n_bins * BIN_STEP, has_missing, node, rules, work, group, at, full(1.0, np.float32)
    )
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
        _find_cuts(own.tile, 0, longest * BIN_STEP, False, node, rules, work, group, at, load(own.trusts, 0))
