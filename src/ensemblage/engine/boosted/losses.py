"""Each loss's derivatives and value, eight rows at a time, in the loss's unit."""

import numpy as np

from ensemblage.engine.boosted.state import HELD_OUT, IN_BAG, OUT_OF_BAG, Loss, Problem
from ensemblage.engine.native.jit import inlined, kernel
from ensemblage.engine.native.lanes import LANES, Lanes, astype, full, load, maximum, minimum, store, total, where
from ensemblage.engine.native.machine import bare
from ensemblage.engine.native.powers import exp, log

# Huber's loss is SQUARED with a finite delta, and absolute error is PINBALL with both slopes 1.
SQUARED, PINBALL, POISSON, GAMMA, LOGISTIC, EXPONENTIAL, SOFTMAX = range(7)


@inlined
def _exponent(loss: Loss, score: Lanes, y: Lanes) -> Lanes:
    if loss.kind == POISSON:
        return astype(score - loss.centre, np.float32)
    if loss.kind == GAMMA:
        return astype(loss.centre - score, np.float32)
    return astype(score, np.float32) * _sign(y)  # Positive where the wrong class leads.


@inlined
def _sign(y: Lanes) -> Lanes:
    return 1.0 - 2.0 * astype(y, np.float32)


@inlined
def held_error(loss: Loss, score: Lanes, y: Lanes) -> Lanes:
    """The gradient of a SQUARED loss, in float64."""
    return minimum(maximum((score - y) * (1 / loss.unit), -loss.delta), loss.delta)


@inlined
def derivatives(loss: Loss, output: int, score: Lanes, y: Lanes, normaliser: Lanes) -> tuple[Lanes, Lanes]:
    """The gradient and hessian in float32. Losses without curvature get 1, which makes a step the mean gradient."""
    one = full(1.0, np.float32)
    if loss.kind == SQUARED:
        return astype(held_error(loss, score, y), np.float32), one
    if loss.kind == PINBALL:
        return where(score > y, one * loss.above, where(score < y, one * -loss.below, 0.0)), one
    if loss.kind == SOFTMAX:
        chance = minimum(exp(astype(score - normaliser, np.float32)), 1.0)
        return where(astype(y, np.float32) == output, chance - 1.0, chance), chance * (1.0 - chance)
    power = exp(_exponent(loss, score, y))
    if loss.kind == LOGISTIC:
        right = 1.0 / (1.0 + power)
        return power * _sign(y) * right, power * right * right
    if loss.kind == EXPONENTIAL:
        return power * _sign(y), power
    target = astype(y * (1 / loss.unit), np.float32)
    if loss.kind == POISSON:
        return power - target, power
    return 1.0 - target * power, target * power


@inlined
def _values(problem: Problem, row: int) -> Lanes:
    loss, score, y = problem.loss, load(problem.scores, row), load(problem.y, row)
    if loss.kind == SOFTMAX:
        for output in range(1, problem.n_outputs):
            score = where(y == output, load(problem.scores, output * problem.n_rows + row), score)
        return load(problem.normalisers, row) - score
    error = (score - y) * (1 / loss.unit)
    if loss.kind == SQUARED:
        held = held_error(loss, score, y)
        return held * (error - held * 0.5)
    if loss.kind == PINBALL:
        return maximum(error * loss.above, error * -loss.below)
    exponent = _exponent(loss, score, y)
    if loss.kind == LOGISTIC:
        return astype(maximum(exponent, 0.0) + log(1.0 + exp(minimum(exponent, 0.0 - exponent))), np.float64)
    power = astype(exp(exponent), np.float64)
    y *= 1 / loss.unit
    if loss.kind == POISSON:
        return power - y * score
    return power if loss.kind == EXPONENTIAL else score + y * power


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
