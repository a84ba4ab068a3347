"""Sum up a node, and turn its rows' weights and targets into the integers that the search adds."""

import math

import numpy as np

from ensemblage.engine.deep.absolute import deviation_from_medians
from ensemblage.engine.deep.members import load_weights, weight_at
from ensemblage.engine.deep.state import ABSOLUTE, DEVIANCE, SQUARED, Members, Node, Rare, Targets, Work
from ensemblage.engine.native.jit import helper, inlined
from ensemblage.engine.native.lanes import (
    LANES,
    Lanes,
    astype,
    bits_of,
    full,
    gather_at,
    lane_numbers,
    load,
    load_each,
    maximum,
    minimum,
    store,
    store_pairs,
    total,
    view,
    where,
)
from ensemblage.engine.native.machine import as_int, trailing_zeros
from ensemblage.engine.random import below, draw

# Targets are rounded to about a millionth of the node's spread, which hides the rounding of a change of units.
_GRID = 2.0**20


@inlined
def _weight_unit(weight: float) -> float:
    """The power of two that brings a node's weight into [2**29, 2**30). Whole weights stay exact."""
    return view((2 * 1023 + 29 - (view(weight, np.int64) >> 52)) << 52, np.float64)


@inlined
def _units(members: Members, place: int, count: int, unit: float) -> Lanes:
    """Eight rows' weights as integers: at least 1, but 0 after the first `count`."""
    weights = load_weights(members, place, count)
    return astype(where(weights > 0.0, maximum(weights * unit, 1.0), 0.0), np.int32)


@inlined
def _weigh(members: Members, start: int, size: int) -> float:
    """Roughly, to choose a unit."""
    weight = 0.0
    for block in range(0, size, 2**12):  # A long float32 sum would stall.
        weights = full(0.0, np.float32)
        for i in range(block, minimum(block + 2**12, size), LANES):
            weights += load_weights(members, start + i, size - i)
        weight += total(weights)
    return weight


@inlined
def tally_signs(members: Members, start: int, size: int, seed: int, work: Work) -> Node:
    """The node, with `n_scored` 0 if it is pure. A row's target is 1 if its weight is negative, and otherwise 0."""
    unit = _weight_unit(_weigh(members, start, size))
    unit_sums = amount_sums = full(0, np.int32)
    for i in range(0, size, LANES):
        units = _units(members, start + i, size - i, unit)
        amounts = units & (view(load(members.weights, start + i), np.int32) >> 31)
        store_pairs(work.pair_halves, 2 * i, units, amounts)
        unit_sums += units
        amount_sums += amounts
    weight, amount = total(unit_sums), total(amount_sums)
    work.totals[0], work.totals[1] = weight, amount
    if work.n_terms:
        _count_rows(work, 1, size)
    variance = amount * (weight - amount) / (weight * weight)
    return Node(
        start, size, seed, as_int(variance > 0), work.n_terms + 2, 0, variance, unit, 0.0, 1.0, as_int(amount), variance
    )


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
def _count_rows(work: Work, n_scored: int, size: int) -> None:
    first = (work.n_terms - 1) * work.term_step
    for i in range(first, first + size, LANES):
        store(work.term_channels, i, n_scored + 1)
        store(work.term_amounts, i, 1)
    work.totals[n_scored + 1] = size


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
        return Node(start, size, seed, 0, 0, 0, 0.0, 0.0, 0.0, 0.0, 0, 0.0)

    unit, spread = _weight_unit(weight), math.sqrt(spread)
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
                units = _units(members, start + i, size - i, unit)
                unit_sums += units
                store_pairs(work.pair_halves, 2 * i, units, amounts)
            else:
                store(work.term_channels, term + i, channel)
                store(work.term_amounts, term + i, amounts)
        work.totals[channel] = total(amount_sums)
        if channel == 1:
            work.totals[0] = total(unit_sums)
    if work.n_terms == n_outputs:
        _count_rows(work, n_outputs, size)
    impurity, centre, pair_variance = impurity / n_outputs, work.centres[first], pair_variance / spread**2
    return Node(
        start,
        size,
        seed,
        n_outputs,
        work.n_terms + 2,
        0,
        impurity,
        unit,
        centre,
        spread,
        as_int(work.totals[1]),
        pair_variance,
    )


@inlined
def _nearest(value: float) -> float:
    return (value + 1.5 * 2.0**52) - 1.5 * 2.0**52


@inlined
def _sum_by_class(term: int, size: int, n_classes: int, work: Work) -> None:
    if n_classes > 2 * LANES:
        for i in range(term, term + size):
            work.class_sums[work.term_channels[i]] += work.term_amounts[i]
        return
    for first in range(0, n_classes, LANES):  # A few sums stay in registers, as in memory they wait on each other.
        sums = load(work.class_sums, first)
        for i in range(term, term + size):
            sums += where(
                load_each(work.term_channels, i) == lane_numbers() + first, load_each(work.term_amounts, i), 0
            )
        store(work.class_sums, first, sums)


@helper
def tally_classes(
    targets: Targets, n_rows: int, members: Members, start: int, size: int, seed: int, work: Work
) -> Node:
    """The node, with `n_scored` 0 if it is pure. Each output is a term, and only classes present get a channel.

    Ordering categories needs one number per row, so then the pairs set a random class against the rest.
    """
    unit = _weight_unit(_weigh(members, start, size))
    for output in range(targets.n_outputs):
        term = output * work.term_step
        for i in range(0, size, LANES):
            store(work.term_amounts, term + i, _units(members, start + i, size - i, unit))
            store(work.term_channels, term + i, gather_at(targets.labels, output * n_rows, 1, members.rows, start + i))
        _sum_by_class(term, size, targets.n_classes, work)
    n_scored = n_first = weight = 0
    for first in range(0, targets.n_classes, 64):
        present = 0
        for label in range(first, minimum(first + 64, targets.n_classes), LANES):
            present |= bits_of(load(work.class_sums, label) != 0) << (label - first)
        while present:
            label, n_scored = first + trailing_zeros(present), n_scored + 1
            work.class_channels[label], work.totals[n_scored] = n_scored, work.class_sums[label]
            n_first += label < targets.n_first_classes
            weight += where(label < targets.n_first_classes, work.class_sums[label], 0)
            work.class_sums[label] = 0
            present &= present - 1
    if n_scored == targets.n_outputs:
        return Node(start, size, seed, 0, 0, 0, 0.0, 0.0, 0.0, 0.0, 0, 0.0)

    work.totals[0] = weight
    for term in range(0, targets.n_outputs * work.term_step, work.term_step):
        for i in range(term, term + size, LANES):
            store(work.term_channels, i, gather_at(work.class_channels, 0, 1, work.term_channels, i))
    counted, pair_total = work.n_terms > targets.n_outputs, 0
    if counted:
        _count_rows(work, n_scored, size)
    if work.has_categories:
        term = below(draw(seed, -1), targets.n_outputs) * work.term_step
        chosen = work.term_channels[term + below(draw(seed, -2), size)]
        pair_total = work.totals[chosen]
        for i in range(0, size, LANES):
            units = load(work.term_amounts, term + i)
            store_pairs(work.pair_halves, 2 * i, units, where(load(work.term_channels, term + i) == chosen, units, 0))
    pair_variance = pair_total * (weight - pair_total) / (weight * weight)
    impurity = _class_impurity(targets.loss, work.totals, n_scored) / targets.n_outputs
    return Node(
        start,
        size,
        seed,
        n_scored,
        n_scored + 1 + counted,
        n_first,
        impurity,
        unit,
        0.0,
        1.0,
        pair_total,
        pair_variance,
    )


@inlined
def _class_impurity(loss: int, totals: np.ndarray, n_classes: int) -> float:
    weight, impurity = np.float64(totals[0]), 0.0
    if loss == DEVIANCE:
        for channel in range(1, n_classes + 1):
            impurity += totals[channel] * math.log(weight / totals[channel])
        return impurity / weight
    for channel in range(1, n_classes + 1):
        impurity += totals[channel] * (weight - totals[channel])
    return impurity / (weight * weight)
