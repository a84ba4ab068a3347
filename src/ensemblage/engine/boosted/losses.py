"""Each loss's derivatives and value, eight rows at a time, in the loss's unit."""

from typing import Any

import numpy as np

from ensemblage.engine.boosted.state import HELD_OUT, IN_BAG, OUT_OF_BAG, Loss, Problem
from ensemblage.engine.native.jit import inlined, kernel
from ensemblage.engine.native.lanes import (
    LANES,
    Lanes,
    astype,
    full,
    gather_at,
    load,
    maximum,
    minimum,
    store,
    total,
    where,
)
from ensemblage.engine.native.machine import bare
from ensemblage.engine.native.powers import exp, log

# Huber's loss is SQUARED with a finite delta, and absolute error is PINBALL with both slopes 1. The last three read
# labels, and the others read y.
SQUARED, PINBALL, POISSON, GAMMA, LOGISTIC, EXPONENTIAL, SOFTMAX = range(7)


@inlined
def _eight_of(array: np.ndarray, base: int, members: Any, first: int) -> Lanes:
    """From `array[base:]`: the rows from `first` if `members` is None, or else those listed from there."""
    if members is None:
        return load(array, base + first)
    return gather_at(array, base, 1, members, first)


@inlined
def _signs(labels: Lanes) -> Lanes:
    """Times a score, these are positive where the wrong class leads."""
    return 1.0 - 2.0 * astype(astype(labels, np.int32), np.float32)


@inlined
def held_error(loss: Loss, score: Lanes, y: Lanes) -> Lanes:
    """The gradient of a SQUARED loss, in float64."""
    return minimum(maximum((score - y) * (1 / loss.unit), -loss.delta), loss.delta)


@inlined
def _power(loss: Loss, score: Lanes) -> Lanes:
    """The prediction under a log link, or for GAMMA its reciprocal."""
    return exp(astype(score - loss.centre if loss.kind == POISSON else loss.centre - score, np.float32))


@inlined
def derivatives(problem: Problem, output: int, members: Any, first: int) -> tuple[Lanes, Lanes]:
    """The gradient and hessian in float32. Losses without curvature get 1, which makes a step the mean gradient."""
    loss, score = problem.loss, _eight_of(problem.scores, output * problem.n_rows, members, first)
    if loss.kind >= LOGISTIC:
        labels = _eight_of(problem.labels, 0, members, first)
        if loss.kind == SOFTMAX:
            chance = minimum(exp(astype(score - _eight_of(problem.normalisers, 0, members, first), np.float32)), 1.0)
            return where(labels == output, chance - 1.0, chance), chance * (1.0 - chance)
        signs = _signs(labels)
        odds = exp(astype(score, np.float32) * signs)
        right = 1.0 / (1.0 + odds) if loss.kind == LOGISTIC else full(1.0, np.float32)
        return odds * signs * right, odds * right * right
    y, one = _eight_of(problem.y, 0, members, first), full(1.0, np.float32)
    if loss.kind == SQUARED:
        return astype(held_error(loss, score, y), np.float32), one
    if loss.kind == PINBALL:
        return where(score > y, one * loss.above, where(score < y, one * -loss.below, 0.0)), one
    power, target = _power(loss, score), astype(y * (1 / loss.unit), np.float32)
    return (power - target, power) if loss.kind == POISSON else (1.0 - target * power, target * power)


@inlined
def _values(problem: Problem, row: int) -> Lanes:
    loss, score = problem.loss, load(problem.scores, row)
    if loss.kind == SOFTMAX:
        labels = load(problem.labels, row)
        for output in range(1, problem.n_outputs):
            score = where(labels == output, load(problem.scores, output * problem.n_rows + row), score)
        return load(problem.normalisers, row) - score
    if loss.kind >= LOGISTIC:
        lead = astype(score, np.float32) * _signs(load(problem.labels, row))
        if loss.kind == EXPONENTIAL:
            return astype(exp(lead), np.float64)
        return astype(maximum(lead, 0.0) + log(1.0 + exp(minimum(lead, 0.0 - lead))), np.float64)
    y = load(problem.y, row)
    error, target = (score - y) * (1 / loss.unit), y * (1 / loss.unit)
    if loss.kind == SQUARED:
        held = held_error(loss, score, y)
        return held * (error - held * 0.5)
    if loss.kind == PINBALL:
        return maximum(error * loss.above, error * -loss.below)
    power = astype(_power(loss, score), np.float64)
    return power - target * score if loss.kind == POISSON else score + target * power


@kernel
def sum_losses(problem: Problem, first: int, end: int, sums: np.ndarray) -> None:
    """`sums` gets the weighted loss of each role's rows, and then each role's weight."""
    problem = bare(problem)
    in_bag = out_of_bag = held_out = in_weight = out_weight = held_weight = full(0.0, np.float64)
    for row in range(first, end, LANES):
        roles = load(problem.roles, row)
        weights = load(problem.weights, row) if problem.is_weighted else full(1.0, np.float64)
        losses = _values(problem, row) * weights
        in_bag += where(roles == IN_BAG, losses, 0.0)
        in_weight += where(roles == IN_BAG, weights, 0.0)
        out_of_bag += where(roles == OUT_OF_BAG, losses, 0.0)
        out_weight += where(roles == OUT_OF_BAG, weights, 0.0)
        held_out += where(roles == HELD_OUT, losses, 0.0)
        held_weight += where(roles == HELD_OUT, weights, 0.0)
    sums[0], sums[1], sums[2] = total(in_bag), total(out_of_bag), total(held_out)
    sums[3], sums[4], sums[5] = total(in_weight), total(out_weight), total(held_weight)


@kernel
def find_normalisers(problem: Problem, first: int, end: int) -> None:
    problem = bare(problem)
    for row in range(first, end, LANES):
        highest, powers = load(problem.scores, row), full(0.0, np.float64)
        for output in range(1, problem.n_outputs):
            highest = maximum(load(problem.scores, output * problem.n_rows + row), highest)
        for output in range(problem.n_outputs):
            behind = load(problem.scores, output * problem.n_rows + row) - highest
            powers += astype(exp(astype(behind, np.float32)), np.float64)
        store(problem.normalisers, row, highest + astype(log(astype(powers, np.float32)), np.float64))
