"""Tally a node whose targets are classes."""

import math

import numpy as np

from ensemblage.engine.deep.members import load_weights
from ensemblage.engine.deep.state import DEVIANCE, Members, Node, Targets, Work
from ensemblage.engine.deep.tally import count_rows, integer_weights, pure_node, weight_unit
from ensemblage.engine.native.jit import helper, inlined
from ensemblage.engine.native.lanes import (
    LANES,
    bits_of,
    full,
    gather_at,
    lane_numbers,
    load,
    load_each,
    minimum,
    store,
    store_pairs,
    total,
    view,
    where,
)
from ensemblage.engine.native.machine import as_int, trailing_zeros
from ensemblage.engine.random import below, draw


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
    unit = weight_unit(_weigh(members, start, size))
    unit_sums = amount_sums = full(0, np.int32)
    for i in range(0, size, LANES):
        units = integer_weights(members, start + i, size - i, unit)
        amounts = units & (view(load(members.weights, start + i), np.int32) >> 31)
        store_pairs(work.pair_halves, 2 * i, units, amounts)
        unit_sums += units
        amount_sums += amounts
    weight, amount = total(unit_sums), total(amount_sums)
    work.totals[0], work.totals[1] = weight, amount
    if work.n_terms:
        count_rows(work, 1, size)
    variance = amount * (weight - amount) / (weight * weight)
    return Node(
        start,
        size,
        seed,
        n_scored=as_int(variance > 0),
        n_channels=work.n_terms + 2,
        n_first=0,
        impurity=variance,
        weight_unit=unit,
        centre=0.0,
        spread=1.0,
        pair_total=as_int(amount),
        pair_variance=variance,
    )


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


@helper
def tally_classes(
    targets: Targets, n_rows: int, members: Members, start: int, size: int, seed: int, work: Work
) -> Node:
    """The node, with `n_scored` 0 if it is pure. Each output is a term, and only classes present get a channel.

    Ordering categories needs one number per row, so then the pairs set a random class against the rest.
    """
    unit = weight_unit(_weigh(members, start, size))
    for output in range(targets.n_outputs):
        term = output * work.term_step
        for i in range(0, size, LANES):
            store(work.term_amounts, term + i, integer_weights(members, start + i, size - i, unit))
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
        return pure_node(start, size, seed)

    work.totals[0] = weight
    for term in range(0, targets.n_outputs * work.term_step, work.term_step):
        for i in range(term, term + size, LANES):
            store(work.term_channels, i, gather_at(work.class_channels, 0, 1, work.term_channels, i))
    counted, pair_total = work.n_terms > targets.n_outputs, 0
    if counted:
        count_rows(work, n_scored, size)
    if work.has_categories:
        term = below(draw(seed, -1), targets.n_outputs) * work.term_step
        chosen = work.term_channels[term + below(draw(seed, -2), size)]
        pair_total = work.totals[chosen]
        for i in range(0, size, LANES):
            units = load(work.term_amounts, term + i)
            store_pairs(work.pair_halves, 2 * i, units, where(load(work.term_channels, term + i) == chosen, units, 0))
    return Node(
        start,
        size,
        seed,
        n_scored=n_scored,
        n_channels=n_scored + 1 + counted,
        n_first=n_first,
        impurity=_class_impurity(targets.loss, work.totals, n_scored) / targets.n_outputs,
        weight_unit=unit,
        centre=0.0,
        spread=1.0,
        pair_total=pair_total,
        pair_variance=pair_total * (weight - pair_total) / (weight * weight),
    )
