"""Tally a node whose targets are numbers."""

import math

import numpy as np

from ensemblage.engine.deep.absolute import deviation_from_medians
from ensemblage.engine.deep.members import load_weights, weight_at
from ensemblage.engine.deep.state import ABSOLUTE, DEVIANCE, SQUARED, Members, Node, Rare, Targets, Work
from ensemblage.engine.deep.tally import count_rows, integer_weights, pure_node, weight_unit
from ensemblage.engine.native.jit import helper, inlined
from ensemblage.engine.native.lanes import (
    LANES,
    Lanes,
    astype,
    full,
    gather_at,
    maximum,
    store,
    store_pairs,
    total,
    where,
)
from ensemblage.engine.native.machine import as_int
from ensemblage.engine.random import below, draw

# Targets are rounded to about a millionth of the node's spread, which hides the rounding of a change of units.
_GRID = 2.0**20


@inlined
def _nearest(value: Lanes) -> Lanes:
    """The nearest whole number: at this size, a float has no bits left for a fraction."""
    return (value + 1.5 * 2.0**52) - 1.5 * 2.0**52


@helper
def _moments(values: np.ndarray, base: int, members: Members, start: int, size: int) -> tuple[float, float, float]:
    """Weight, mean and variance. The variance is 0 only if the values are all equal."""
    origin = values[base + members.rows[start]]
    weights = sums = squares = full(0.0, np.float64)
    for i in range(0, size, LANES):
        weight = astype(load_weights(members, start + i, size - i), np.float64)
        distance = gather_at(values, base, 1, members.rows, start + i) - origin
        weights += weight
        sums += weight * distance
        squares += weight * distance * distance
    weight = total(weights)
    shift, square = total(sums) / weight, total(squares) / weight
    return weight, origin + shift, maximum(square - shift * shift, square * 1e-12)


@helper
def _deviance(values: np.ndarray, base: int, members: Members, start: int, size: int, mean: float) -> float:
    deviance = 0.0
    for i in range(start, start + size):
        value = values[base + members.rows[i]]
        if value > 0:
            deviance += weight_at(members, i) * value * math.log(value / mean)
    return maximum(deviance, 0.0)


@inlined
def tally_numbers(
    targets: Targets, n_rows: int, members: Members, start: int, size: int, seed: int, work: Work, rare: Rare | None
) -> Node:
    """The node, with `n_scored` 0 if it is pure. A random output goes in the pairs, and the others in terms."""
    n_outputs = targets.n_outputs
    first = below(draw(seed, -1), n_outputs)
    weight = impurity = spread = pair_variance = 0.0
    varies = False
    for output in range(n_outputs):
        weight, mean, variance = _moments(targets.values, output * n_rows, members, start, size)
        work.centres[output] = 0.0 if targets.loss == DEVIANCE else mean
        varies |= variance > 0
        pair_variance = where(output == first, variance, pair_variance)
        spread = maximum(spread, mean * mean if targets.loss == DEVIANCE else variance)
        if targets.loss == SQUARED:
            impurity += variance
        elif rare is not None and targets.loss == DEVIANCE:
            impurity += _deviance(targets.values, output * n_rows, members, start, size, mean) / weight
    if not varies:
        return pure_node(start, size, seed)

    unit, spread = weight_unit(weight), math.sqrt(spread)
    if rare is not None and targets.loss == ABSOLUTE:
        impurity = deviation_from_medians(targets, n_rows, members, start, size, weight, spread, work)
    to_grid = _GRID / spread
    for channel in range(1, n_outputs + 1):
        output = first + channel - 1
        output -= n_outputs * (output >= n_outputs)
        centre, term = work.centres[output], (channel - 2) * work.term_step
        unit_sums = amount_sums = full(0, np.int32)
        for i in range(0, size, LANES):
            weights = astype(load_weights(members, start + i, size - i), np.float64) * unit
            distance = gather_at(targets.values, output * n_rows, 1, members.rows, start + i) - centre
            amounts = _nearest(distance * to_grid) * (weights * (1 / _GRID))
            if rare is not None and targets.loss == DEVIANCE:  # A positive count must not round to zero.
                amounts = where(weights * distance > 0.0, maximum(amounts, 1.0), amounts)
            amounts = astype(amounts, np.int32)
            amount_sums += amounts
            if channel == 1:
                units = integer_weights(members, start + i, size - i, unit)
                unit_sums += units
                store_pairs(work.pair_halves, 2 * i, units, amounts)
            else:
                store(work.term_channels, term + i, channel)
                store(work.term_amounts, term + i, amounts)
        work.totals[channel] = total(amount_sums)
        if channel == 1:
            work.totals[0] = total(unit_sums)
    if work.n_terms == n_outputs:
        count_rows(work, n_outputs, size)
    return Node(
        start,
        size,
        seed,
        n_scored=n_outputs,
        n_channels=work.n_terms + 2,
        n_first=0,
        impurity=impurity / n_outputs,
        weight_unit=unit,
        centre=work.centres[first],
        spread=spread,
        pair_total=as_int(work.totals[1]),
        pair_variance=pair_variance / spread**2,
    )
