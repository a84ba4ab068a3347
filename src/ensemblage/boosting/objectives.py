"""What each loss means: the targets that it takes, where its scores start, and how a score becomes a prediction."""

import math
from typing import NamedTuple

import numpy as np
from scipy import special

from ensemblage.engine.boosted import losses
from ensemblage.engine.boosted.quantiles import weighted_quantile
from ensemblage.engine.boosted.state import Loss
from ensemblage.engine.shares import softmax

# By loss: the link from a prediction to a score.
REGRESSION_LINKS = {
    **dict.fromkeys(("squared_error", "absolute_error", "huber", "quantile"), "identity"),
    **dict.fromkeys(("poisson", "gamma"), "log"),
}
CLASS_LINKS = {"log_loss": "logit", "exponential": "half_logit"}
LINKS = REGRESSION_LINKS | CLASS_LINKS

_LEAST_CHANCE = np.finfo(np.float64).eps
_LEAST_UNIT, _GREATEST_UNIT = 1e-300, 1e300


class Objective(NamedTuple):
    """The engine works in units that suit the target. The last four fields turn its figures into the user's."""

    loss: Loss
    baseline: np.ndarray  # The best constant score, by output.
    huber_level: float | None = None  # The share of the residuals that count as squared.
    step_unit: float = 1.0
    gradient_unit: float = 1.0
    hessian_unit: float = 1.0
    loss_unit: float = 1.0


def squared(unit: float) -> float:
    return min(max(unit * unit, 1e-250), 1e250)  # Leaves room for what it multiplies.


def to_predictions(link: str, scores: np.ndarray) -> np.ndarray:
    """By row and output. For two classes the one output is the chance of the second."""
    if link == "identity":
        return scores
    if link == "log":
        return np.exp(scores)
    if scores.shape[1] > 1:
        chances = np.array(scores, np.float64, order="C")
        softmax(chances)
        return chances
    return special.expit(scores if link == "logit" else 2 * scores)


def to_scores(link: str, predictions: np.ndarray) -> np.ndarray:
    """The inverse of `to_predictions`."""
    if link == "identity":
        return predictions
    if link == "log":
        return np.log(np.maximum(predictions, _LEAST_UNIT))
    chances = np.clip(predictions, _LEAST_CHANCE, 1 - _LEAST_CHANCE)
    if chances.shape[1] > 1:
        return np.log(chances) - np.log(chances).mean(axis=1, keepdims=True)
    return special.logit(chances) / (1 if link == "logit" else 2)


def check_targets(name: str, y: np.ndarray, label: str) -> None:
    if name == "poisson" and (y.min() < 0 or not y.any()):
        raise ValueError(f"loss='poisson' needs {label} >= 0 with a positive sum, but its least value is {y.min()}.")
    if name == "gamma" and y.min() <= 0:
        raise ValueError(f"loss='gamma' needs {label} > 0, but its least value is {y.min()}.")


def class_objective(name: str, y: np.ndarray, weights: np.ndarray | None, n_classes: int) -> Objective:
    if name == "exponential" and n_classes > 2:
        raise ValueError(f"loss='exponential' is for two classes, and y has {n_classes}. Use loss='log_loss'.")
    totals = np.bincount(y, weights, max(n_classes, 2))
    baseline = to_scores(CLASS_LINKS[name], totals[None, n_classes <= 2 :] / totals.sum())[0]
    if n_classes > 2:  # The classes' steps are taken together, and would overshoot at full length (Friedman 2001).
        return Objective(Loss(losses.SOFTMAX), baseline, step_unit=1 - 1 / n_classes)
    return Objective(Loss(losses.LOGISTIC if name == "log_loss" else losses.EXPONENTIAL), baseline)


def number_objective(name: str, y: np.ndarray, weights: np.ndarray | None, level: float) -> Objective:
    """`level` is the quantile for the losses that have one."""
    check_targets(name, y, "y")
    with np.errstate(over="ignore", invalid="ignore"):
        centre = float(np.average(y, weights=weights))
        if name in ("absolute_error", "huber", "quantile"):
            centre = weighted_quantile(y, weights, level if name == "quantile" else 0.5)
        unit = (
            centre
            if REGRESSION_LINKS[name] == "log"
            else float(np.average(abs(y - centre), weights=weights)) or abs(centre) or 1.0
        )
    if not unit < _GREATEST_UNIT:
        raise ValueError(
            f"y is too large to add up, with values as far out as {abs(y).max()}; divide it by a constant."
        )
    unit = max(unit, _LEAST_UNIT)
    if name in ("poisson", "gamma"):
        loss = Loss(losses.POISSON if name == "poisson" else losses.GAMMA, unit, math.log(unit))
        size = unit if name == "poisson" else 1.0
        return Objective(loss, np.array([loss.centre]), gradient_unit=size, hessian_unit=size, loss_unit=size)
    if name in ("squared_error", "huber"):
        huber_level = level if name == "huber" else None
        return Objective(Loss(losses.SQUARED, unit), np.array([centre]), huber_level, unit, unit, 1.0, squared(unit))
    above, below = (1 - level, level) if name == "quantile" else (1.0, 1.0)
    loss = Loss(losses.PINBALL, unit, above=above, below=below)
    return Objective(loss, np.array([centre]), step_unit=unit, loss_unit=unit)
