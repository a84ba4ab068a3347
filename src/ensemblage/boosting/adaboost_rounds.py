"""The rounds of AdaBoost: fit a member, judge it, and move weight to the rows that it got wrong.

SAMME (Zhu et al. 2009) and AdaBoost.R2 (Drucker 1997) differ only in a row's loss, which lies between 0 and 1. R2
then proceeds as SAMME does for two classes.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ensemblage.base.training import Training

# From a seed and the rows' weights to a fitted member and its answer for each row: a number, or a class's place.
# The answers may be overwritten.
Learn = Callable[[int, np.ndarray], tuple[Any, np.ndarray]]

RAN_OUT, PERFECT, CHANCE = STOP_REASONS = "n_estimators", "perfect_fit", "no_better_than_chance"

# Of each row's error, as a share of the worst.
REGRESSION_LOSSES: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "linear": lambda errors: errors,
    "square": np.square,
    "exponential": lambda errors: -np.expm1(-errors),
}

_LEAST_SHARE = 2.0**-52  # No row is forgotten, so only a member without mistakes has an error of 0.
_ROUNDING = 1e-12  # A member that repeats the last one is exactly at chance, but for this.


class History(NamedTuple):
    weights: np.ndarray  # By member.
    errors: np.ndarray  # By round, which includes one that ended in a discarded member.
    stop_reason: str


def regression_losses(answers: np.ndarray, half_y: np.ndarray, loss: str) -> np.ndarray:
    errors = np.multiply(answers, 0.5, out=answers)  # The difference of halves cannot overflow.
    errors -= half_y
    np.abs(errors, out=errors)
    return REGRESSION_LOSSES[loss](np.divide(errors, errors.max() or 1, out=errors))


def _emphasise(shares: np.ndarray, burdens: np.ndarray, losses: np.ndarray, weight: float) -> None:
    """Multiply `shares` in proportion to `exp(weight * losses)`. The exponents are moved below 0, so none overflows."""
    if losses.dtype == bool:
        shares *= math.exp(-weight)
        np.maximum(shares, burdens, out=shares)
    else:
        losses -= losses.max()
        losses *= weight
        shares *= np.exp(losses, out=losses)


def boost(
    learn: Learn,
    losses_of: Callable[[np.ndarray], np.ndarray],
    n_classes: int,
    training: Training,
    seeds: np.ndarray,
    learning_rate: float,
) -> tuple[list[Any], History]:
    """Up to one member per seed. The first is kept however bad it is."""
    shares = np.ones(len(training.y)) if training.weights is None else training.weights / training.weights.max()
    members: list[Any] = []
    weights: list[float] = []
    errors, reason = [], RAN_OUT
    burdens = np.empty_like(shares)  # Fresh memory for each step would take longer than the arithmetic.
    for seed in seeds:
        shares *= 1 / shares.sum()
        np.maximum(shares, _LEAST_SHARE, out=shares)
        member, answers = learn(seed, shares)
        losses = losses_of(answers)
        errors.append(error := float(np.multiply(shares, losses, out=burdens).sum()))
        if error == 0 or error >= 1 - 1 / n_classes - _ROUNDING:
            reason = CHANCE if error else PERFECT
            if reason == PERFECT or not members:
                members.append(member)
                weights.append(1.0)  # The formula has no finite, positive answer.
            break
        members.append(member)
        weights.append(float(learning_rate) * math.log((n_classes - 1) * (1 - error) / error))
        _emphasise(shares, burdens, losses, weights[-1])
    return members, History(np.array(weights), np.array(errors), reason)
