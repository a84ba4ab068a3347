"""The measures that predictions are judged by, each with the means to say how sure a score or a difference is."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from ensemblage.combine.objectives import LEAST_CHANCE

CONFIDENCE = 0.95


class Score(NamedTuple):
    """To first order, a score's error is the sum of its rows' `pulls`. Two scores on the same rows subtract."""

    value: float
    pulls: np.ndarray

    def minus(self, other: "Score", sign: int = 1) -> "Score":
        return Score(sign * (self.value - other.value), sign * (self.pulls - other.pulls))

    def interval(self, groups: np.ndarray | None) -> tuple[float, float]:
        """The rows of a group count as one draw."""
        pulls = self.pulls if groups is None else np.bincount(np.unique(groups, return_inverse=True)[1], self.pulls)
        if (count := len(pulls)) < 2:
            return -np.inf, np.inf
        margin = stdtrit(count - 1, (1 + CONFIDENCE) / 2) * np.hypot.reduce(pulls) * np.sqrt(count / (count - 1))
        return float(self.value - margin), float(self.value + margin)


def _mean(values: np.ndarray, shares: np.ndarray) -> Score:
    mean = values @ shares
    return Score(float(mean), (values - mean) * shares)


def _own(values: np.ndarray, target: np.ndarray) -> np.ndarray:
    return values[np.arange(len(target)), target]


def _log_loss(chances: np.ndarray, target: np.ndarray, shares: np.ndarray) -> Score:
    return _mean(-np.log(_own(chances, target).clip(LEAST_CHANCE, 1)), shares)


def _brier(chances: np.ndarray, target: np.ndarray, shares: np.ndarray) -> Score:
    """Halved for two classes, as in scikit-learn."""
    errors = np.einsum("ij,ij->i", chances, chances) - 2 * _own(chances, target) + 1
    return _mean(errors / 2 if chances.shape[1] == 2 else errors, shares)


def _hits(chances: np.ndarray, target: np.ndarray) -> np.ndarray:
    """A tie counts for the chance of winning the draw."""
    leads = chances == chances.max(axis=1, keepdims=True)
    return _own(leads, target) / leads.sum(axis=1)


def _accuracy(chances: np.ndarray, target: np.ndarray, shares: np.ndarray) -> Score:
    return _mean(_hits(chances, target), shares)


def _balanced_accuracy(chances: np.ndarray, target: np.ndarray, shares: np.ndarray) -> Score:
    hits, totals = _hits(chances, target), np.bincount(target, shares)
    within = shares / totals[target]
    recalls, n_classes = np.bincount(target, hits * within), np.count_nonzero(totals)
    return Score(float(recalls.sum() / n_classes), (hits - recalls[target]) * within / n_classes)


def _area(scores: np.ndarray, is_positive: np.ndarray, shares: np.ndarray) -> Score:
    """Each row is placed among the rows of the other side (DeLong et al. 1988)."""
    ranks = np.unique(scores, return_inverse=True)[1]
    positives, negatives = (shares * side / (shares @ side) for side in (is_positive, ~is_positive))

    def share_below(side: np.ndarray) -> np.ndarray:
        by_rank = np.bincount(ranks, side)
        return (by_rank.cumsum() - by_rank / 2)[ranks]

    area = _mean(share_below(negatives), positives)
    return Score(area.value, area.pulls - _mean(share_below(positives), negatives).pulls)


def _roc_auc(chances: np.ndarray, target: np.ndarray, shares: np.ndarray) -> Score:
    """For more than two classes, the mean over each against the rest."""
    if len(present := np.unique(target)) < 2:
        return Score(np.nan, np.full(len(target), np.nan))
    areas = [_area(chances[:, own], target == own, shares) for own in present[chances.shape[1] == 2 :]]
    return Score(float(np.mean([area.value for area in areas])), np.mean([area.pulls for area in areas], axis=0))


def _rmse(predictions: np.ndarray, target: np.ndarray, shares: np.ndarray) -> Score:
    if not (unit := np.abs(predictions - target).max()):  # Squares of the errors themselves might overflow.
        return Score(0.0, np.zeros(len(target)))
    square = _mean(((predictions - target) / unit) ** 2, shares)
    return Score(float(unit * square.value**0.5), square.pulls * (unit / 2 / square.value**0.5))


def _mae(predictions: np.ndarray, target: np.ndarray, shares: np.ndarray) -> Score:
    return _mean(np.abs(predictions - target), shares)


def _r2(predictions: np.ndarray, target: np.ndarray, shares: np.ndarray) -> Score:
    if not np.ptp(target):
        return Score(np.nan, np.full(len(target), np.nan))
    error, spread = _rmse(predictions, target, shares), _rmse(target @ shares, target, shares)
    ratio = error.value / spread.value
    return Score(1 - ratio * ratio, -2 * ratio * (error.pulls - ratio * spread.pulls) / spread.value)


class Metric(NamedTuple):
    name: str
    title: str
    measure: Callable[[np.ndarray, np.ndarray, np.ndarray], Score]  # Of predictions, target and the rows' shares.
    sign: int  # 1 if more is better.
    loss: str  # What weights are fitted to. A count of hits is too coarse for that: it would be overfitted.
    for_classes: bool


METRICS = {
    metric.name: metric
    for metric in (
        Metric("log_loss", "log loss", _log_loss, -1, "log_loss", True),
        Metric("brier", "Brier score", _brier, -1, "squared_error", True),
        Metric("accuracy", "accuracy", _accuracy, 1, "squared_error", True),
        Metric("balanced_accuracy", "balanced accuracy", _balanced_accuracy, 1, "squared_error", True),
        Metric("roc_auc", "ROC AUC", _roc_auc, 1, "squared_error", True),
        Metric("rmse", "RMSE", _rmse, -1, "squared_error", False),
        Metric("mae", "MAE", _mae, -1, "absolute_error", False),
        Metric("r2", "R2", _r2, 1, "squared_error", False),
    )
}


def find_metric(name: str | None, classify: bool) -> Metric:
    """None is the log loss for classes, and the RMSE for numbers."""
    names = [each.name for each in METRICS.values() if each.for_classes == classify]
    if name is not None and not (isinstance(name, str) and name in names):
        task = "classes" if classify else "numbers"
        raise ValueError(f"For {task}, metric must be one of {', '.join(map(repr, names))}. Got {name!r} instead.")
    return METRICS[name or names[0]]
