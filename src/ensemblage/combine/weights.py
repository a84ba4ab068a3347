"""Weights for an average, learned from predictions. Give them out-of-fold ones: others reward whoever overfits."""

import math
from collections.abc import Iterator
from itertools import islice
from numbers import Integral, Real
from typing import Any

import numpy as np
from scipy.optimize import minimize, nnls

from ensemblage.combine.inputs import read_predictions, read_shares, read_target
from ensemblage.combine.objectives import OBJECTIVES, Objective, SquaredError

ROUNDS = 50
_CAUTION = 4  # On few rows, a weak member's errors often cancel the others' by luck alone.
_ROUNDING = 1e-10  # Losses that differ by less than this share are equal, and the earlier member or round is taken.


def _objective(predictions: Any, y: Any, loss: str | None, sample_weight: Any, classes: Any) -> Objective:
    predictions = read_predictions(predictions)
    loss = ("log_loss" if predictions.ndim == 3 else "squared_error") if loss is None else loss
    if not isinstance(loss, str) or loss not in OBJECTIVES:
        raise ValueError(f"loss must be one of {', '.join(map(repr, OBJECTIVES))}. Got {loss!r} instead.")
    target = read_target(y, predictions, classes)
    shares = read_shares(sample_weight, len(target), "sample_weight", "rows")
    if not (kept := shares > 0).all():
        predictions, target, shares = predictions[:, kept], target[kept], shares[kept]
    return OBJECTIVES[loss](predictions, target, shares)


def _best_step(
    objective: Objective, mean: np.ndarray, step: float, allowed: np.ndarray, penalties: np.ndarray
) -> tuple[int, float]:
    """The member that gives the least loss when the mean moves this share of the way to it, and that loss.

    A convex loss lies above its tangent. So members are tried by their tangents, until none that is left can win.
    """
    slope = objective.slope(mean)
    bounds = objective.loss(mean) + step * (objective.points @ slope - mean @ slope) + penalties
    tried: dict[int, float] = {}
    least = math.inf
    for member in allowed[np.argsort(bounds[allowed], kind="stable")].tolist():
        if bounds[member] > least + abs(least) * _ROUNDING:
            break
        tried[member] = objective.loss((1 - step) * mean + step * objective.points[member]) + penalties[member]
        least = min(least, tried[member])
    return min(member for member, loss in tried.items() if loss <= least + abs(least) * _ROUNDING), least


def _selections(
    objective: Objective, max_members: float, costs: np.ndarray, budget: float, shrinkage: float
) -> Iterator[tuple[float, np.ndarray]]:
    """After each round: the loss, and how often each member was picked."""
    counts, mean = np.zeros(len(costs)), objective.points.mean(axis=0)
    alone = np.array([objective.loss(point) if shrinkage else 0 for point in objective.points])
    price, handicaps = shrinkage * alone.min(), min(_CAUTION * shrinkage, 1) * (alone - alone.min())
    while True:
        picked, step = counts > 0, 1 / (counts.sum() + 1)
        fits = (costs <= budget - costs @ picked) & (picked.sum() < max_members)
        squares = (counts @ counts + 2 * counts + 1) * step**2  # Of the weights, once each member is added.
        penalties = price * squares + (counts @ handicaps + handicaps) * step
        member, loss = _best_step(objective, mean, step, np.flatnonzero(picked | fits), penalties)
        counts[member] += 1
        mean = (1 - step) * mean + step * objective.points[member]
        yield loss, counts.copy()


def select(
    objective: Objective, rounds: int, max_members: int | None, costs: np.ndarray, budget: float, shrinkage: float
) -> np.ndarray:
    """`greedy_weights`, once its arguments are checked."""
    steps = list(islice(_selections(objective, max_members or math.inf, costs, budget, shrinkage), rounds))
    least = min(loss for loss, _ in steps)
    counts = next(counts for loss, counts in steps if loss <= least + abs(least) * _ROUNDING)
    return counts / counts.sum()


def greedy_weights(
    predictions: Any,
    y: Any,
    *,
    loss: str | None = None,
    sample_weight: Any = None,
    classes: Any = None,
    rounds: int = ROUNDS,
    max_members: int | None = None,
    costs: Any = None,
    budget: float = math.inf,
    shrinkage: float = 0.0,
) -> np.ndarray:
    """Weights by greedy selection (Caruana et al. 2004). Few members get any, and they sum to 1.

    Each of the `rounds` adds the member, new or not, that most lowers the loss of the mean. The best round is kept.

    loss : "log_loss", the default for probabilities; "squared_error", the default for numbers, and the Brier score
        for probabilities; or "absolute_error".
    classes : the label of each column of the probabilities. By default, the sorted labels of `y`.
    max_members : the most members that may get a weight.
    costs, budget : a number for each member, such as its size, and the most that those with a weight may add up to.
    shrinkage : spreads the weights among the members that are good on their own, which pays on few rows; try 100 over
        their number. It adds this share of the best member's loss times the sum of the squared weights, and four
        times this share, up to all, of the weighted members' own losses beyond the best.
    """
    for name, count in {"rounds": rounds, "max_members": 1 if max_members is None else max_members}.items():
        if not isinstance(count, Integral) or count < 1:
            raise ValueError(f"{name} must be an integer of at least 1. Got {count!r} instead.")
    if not isinstance(shrinkage, Real) or not 0 <= shrinkage < math.inf:
        raise ValueError(f"shrinkage must be a number of at least 0. Got {shrinkage!r} instead.")
    objective = _objective(predictions, y, loss, sample_weight, classes)
    n_members = len(objective.points)
    if costs is None and budget != math.inf:
        raise ValueError("budget needs costs, one for each member.")
    costs = np.zeros(n_members) if costs is None else np.asarray(costs, np.float64)
    if costs.shape != (n_members,) or not np.isfinite(costs).all() or costs.min() < 0:
        raise ValueError(f"costs must be {n_members} finite numbers, none of them negative.")
    if not costs.min() <= budget:
        raise ValueError(f"No member fits in the budget of {budget:g}; the cheapest costs {costs.min():g}.")
    return select(objective, rounds, max_members, costs, budget, shrinkage)


def optimal_weights(
    predictions: Any, y: Any, *, loss: str | None = None, sample_weight: Any = None, classes: Any = None
) -> np.ndarray:
    """The weights, not negative and summing to 1, whose average has the least loss. Options are `greedy_weights`'s."""
    return optimise(_objective(predictions, y, loss, sample_weight, classes))


def optimise(objective: Objective) -> np.ndarray:
    points, losses = objective.points, np.array(list(map(objective.loss, objective.points)))
    if (unit := losses.min()) <= 0:
        return (np.arange(len(points)) == losses.argmin()).astype(np.float64)
    if isinstance(objective, SquaredError):
        # Least squares with one more equation, that the weights sum to 1, finds the right ones but for their scale.
        equations = np.vstack([points.T / math.sqrt(unit), np.ones(len(points))])
        weights = nnls(equations, np.append(np.zeros(points.shape[1]), 1), maxiter=50 * len(points))[0]
        return weights / weights.sum()

    def loss_and_gradient(weights: np.ndarray) -> tuple[float, np.ndarray]:
        if not (total := weights.sum()):
            return losses.max() / unit + 1, -np.ones(len(weights))
        mean = weights @ points / total
        slope = objective.slope(mean) / unit
        drift = total - 1  # The scale of the weights is free; a penalty holds it near 1.
        return objective.loss(mean) / unit + drift**2, (points @ slope - mean @ slope) / total + 2 * drift

    start, options = np.full(len(points), 1 / len(points)), {"ftol": 1e-14, "gtol": 1e-9, "maxcor": 30}
    weights = minimize(loss_and_gradient, start, jac=True, bounds=[(0, None)] * len(points), options=options).x
    return weights / weights.sum()
