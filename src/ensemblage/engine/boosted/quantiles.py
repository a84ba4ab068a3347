"""Leaf values for the losses whose best constant is a quantile of the residuals, or lies near their median."""

import numpy as np

from ensemblage.engine.boosted.gradients import span_at
from ensemblage.engine.boosted.leaves import LEAF
from ensemblage.engine.boosted.losses import PINBALL
from ensemblage.engine.boosted.state import Problem, Work
from ensemblage.engine.native.jit import helper, kernel
from ensemblage.engine.native.lanes import maximum, minimum, where
from ensemblage.engine.native.machine import LOW, bare
from ensemblage.engine.random import below, draw


@helper
def _select(values: np.ndarray, weights: np.ndarray, count: int, level: float) -> float:
    """The weighted quantile, or the middle of a gap that has just `level` of the weight below it. Spoils its input."""
    whole = 0.0
    for i in range(count):
        whole += weights[i]
    wanted, slack, ceiling = whole * level, whole * 1e-12, np.inf
    while True:
        pivot = values[below(draw(count, 0), count)]
        lower, equal, following = 0.0, 0.0, ceiling
        for i in range(count):
            lower, equal = lower + weights[i] * (values[i] < pivot), equal + weights[i] * (values[i] == pivot)
            following = minimum(where(values[i] > pivot, values[i], np.inf), following)
        if lower > 0 and wanted <= lower + slack:
            sign, ceiling = -1.0, pivot
        elif wanted < lower + equal - slack or following == np.inf:
            return pivot
        elif wanted <= lower + equal + slack or following == ceiling:
            return pivot / 2 + following / 2
        else:
            sign, wanted = 1.0, wanted - lower - equal
        kept = 0
        for i in range(count):
            value = values[i]
            values[kept], weights[kept] = value, weights[i]
            kept += value * sign > pivot * sign
        count = kept


@kernel
def _find_quantile(values: np.ndarray, weights: np.ndarray, level: float) -> float:
    return _select(bare(values), bare(weights), len(values), level)


def weighted_quantile(values: np.ndarray, weights: np.ndarray | None, level: float) -> float:
    return _find_quantile(values.copy(), np.ones(len(values)) if weights is None else weights.copy(), float(level))


@helper
def _list_residuals(problem: Problem, work: Work, index: int, residuals: np.ndarray, weights: np.ndarray) -> int:
    count = 0
    for shard in range(work.n_shards):
        span = work.spans[span_at(work, shard, 0, index)]
        for i in range(span & LOW, span >> 32):
            row = work.members[i]
            residuals[count] = (problem.y[row] - problem.scores[row]) / problem.loss.unit
            weights[count] = problem.weights[row] if problem.is_weighted else 1.0
            count += 1
    return count


@kernel
def fit_leaves(problem: Problem, work: Work, first: int, step: int, residuals: np.ndarray, weights: np.ndarray) -> None:
    """Of every `step`-th node. Huber's loss takes one step from the median (Friedman 2001)."""
    problem, work, residuals, weights = bare((problem, work, residuals, weights))
    loss = problem.loss
    for index in range(first, work.orders[0].n_nodes, step):
        node = work.nodes[index]
        if node.left != LEAF:
            continue
        count = _list_residuals(problem, work, index, residuals, weights)
        node.value = centre = _select(residuals, weights, count, loss.below / (loss.above + loss.below))
        for i in range(0 if loss.kind == PINBALL else _list_residuals(problem, work, index, residuals, weights)):
            node.value += minimum(maximum(residuals[i] - centre, -loss.delta), loss.delta) * weights[i] / node.weight
