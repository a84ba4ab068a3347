"""Judge a tile's candidate cuts from their sums, and keep the best of each lane.

A gain is the fall in weighted impurity, in the node's integer units. The formulas treat left and right alike, so
two columns that part the rows in the same way tie exactly.
"""

from typing import NamedTuple

import numpy as np

from ensemblage.engine.deep.limits import Limits, room_to_spare
from ensemblage.engine.deep.state import SQUARED, Node, Rare, Rules, Work
from ensemblage.engine.native.jit import helper, inlined
from ensemblage.engine.native.lanes import (
    LANES,
    Lanes,
    astype,
    full,
    gather,
    load,
    maximum,
    minimum,
    store,
    where,
)
from ensemblage.engine.native.powers import log

VETO = -1.0


class Best(NamedTuple):
    gain: Lanes
    cut: Lanes
    left_weight: Lanes


@inlined
def _sides(work: Work, at: int, channel: int) -> tuple[Lanes, Lanes]:
    left = load(work.sums, at + channel * LANES)
    return astype(left, np.float32), astype(work.totals[channel] - left, np.float32)


@inlined
def _squared_gain(node: Node, at: int, work: Work) -> Lanes:
    """Times the node's weight, over 2**60. NaN if a side is empty."""
    left_weight, right_weight = _sides(work, at, 0)
    left_share, right_share = left_weight * 2.0**-30, right_weight * 2.0**-30
    squares = full(0.0, np.float32)
    for channel in range(1, node.n_scored + 1):
        left, right = _sides(work, at, channel)
        difference = left * right_share - right * left_share
        squares += difference * difference
    return squares / (left_weight * right_weight)


@helper
def deviance_gains(node: Node, first: int, end: int, work: Work, gains: np.ndarray) -> None:
    for candidate in range(first, end):
        at, gain = candidate * node.n_channels * LANES, full(0.0, np.float32)
        left_weight, right_weight = _sides(work, at, 0)
        per_left, per_right = 1.0 / left_weight, 1.0 / right_weight
        for channel in range(1, node.n_scored + 1):
            if work.totals[channel]:
                left, right = _sides(work, at, channel)
                per_mean = work.totals[0] / work.totals[channel]
                gain += left * log(left * per_left * per_mean) + right * log(right * per_right * per_mean)
                if not node.n_first:  # A Poisson mean must stay positive.
                    gain = where(minimum(left, right) > 0.0, gain, -np.inf)
        store(gains, candidate * LANES, where(gain > -np.inf, maximum(gain, 0.0), VETO))


@inlined
def _if_monotonic(gain: Lanes, rules: Rules, limits: Limits, at: int, work: Work) -> Lanes:
    (left_weight, right_weight), (left, right) = _sides(work, at, 0), _sides(work, at, limits.value_channel)
    left, right = left / left_weight, right / right_weight
    direction = gather(rules.directions, 0, load(work.columns, 0), LANES)
    within = (minimum(left, right) >= limits.lowest_value) & (maximum(left, right) <= limits.highest_value)
    return where((direction == 0.0) | (within & ((right - left) * direction >= 0.0)), gain, VETO)


@inlined
def best_cuts(
    loss: int, rules: Rules, limits: Limits, node: Node, first: int, end: int, work: Work, rare: Rare | None
) -> Best:
    """Among equal gains, the lowest cut. For losses other than SQUARED, `rare.gains` is filled already."""
    best = Best(full(VETO, np.float32), full(-1, np.int32), full(0, np.int32))
    is_limited = loss != SQUARED or rules.min_leaf > 1 or limits.min_weight > 1
    for candidate in range(first, end):
        at, cut = candidate * node.n_channels * LANES, load(work.cuts, candidate * LANES)
        if rare is not None and loss != SQUARED:
            gain = load(rare.gains, candidate * LANES)
        else:
            gain = _squared_gain(node, at, work)
        if is_limited:
            gain = where(room_to_spare(rules, limits, node, at, work) < 0, VETO, gain)
        if rare is not None and rules.is_monotonic:
            gain = _if_monotonic(gain, rules, limits, at, work)
        wins = (gain > best.gain) | ((gain == best.gain) & (cut < best.cut))
        best = Best(
            maximum(gain, best.gain), where(wins, cut, best.cut), where(wins, load(work.sums, at), best.left_weight)
        )
    return best


@inlined
def real_gain(loss: int, node: Node, work: Work) -> float:
    """What a gain of 1 is in the units of the members' weights and the targets' values, summed over outputs."""
    return node.spread / node.weight_unit * (2.0**60 / work.totals[0] * node.spread if loss == SQUARED else 1.0)
