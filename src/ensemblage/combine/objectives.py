"""A loss as a convex function of the members' weights. Each keeps only as much of the predictions as it needs."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import Any, Self

import numpy as np

LEAST_CHANCE = float(np.finfo(np.float64).eps)  # As in scikit-learn's log loss.
_BLOCK = 1 << 20  # Predictions that are copied at a time.


class Objective(ABC):
    """`points` has a vector for each member, such that a weighted mean of members has that mean of the vectors."""

    points: np.ndarray

    @abstractmethod
    def loss(self, point: np.ndarray) -> float: ...

    @abstractmethod
    def slope(self, point: np.ndarray) -> np.ndarray:
        """The gradient of `loss`."""

    def of_members(self, members: Any) -> Self:
        fewer = copy.copy(self)
        fewer.points = self.points[members]
        return fewer


class LogLoss(Objective):
    """Only the probability of each row's own class matters."""

    def __init__(self, predictions: np.ndarray, target: np.ndarray, shares: np.ndarray) -> None:
        if predictions.ndim != 3 or predictions.min() < 0:
            raise ValueError("The log loss needs probabilities, of shape (n_members, n_rows, n_classes).")
        own = predictions[:, np.arange(len(target)), target]
        self.points, self.shares = np.maximum(own, LEAST_CHANCE, dtype=np.float64, order="C"), shares

    def loss(self, point: np.ndarray) -> float:
        return -np.log(point) @ self.shares

    def slope(self, point: np.ndarray) -> np.ndarray:
        return -self.shares / point


def _residuals(predictions: np.ndarray, target: np.ndarray, factors: np.ndarray) -> Iterator[np.ndarray]:
    """Blocks of rows, by member, in a unit that neither overflows nor underflows when it is squared."""
    unit = max(predictions.max(), target.max()) / 2 - min(predictions.min(), target.min()) / 2 or 1.0
    step = max(_BLOCK // predictions[:, 0].size, 1)
    for rows in (slice(first, first + step) for first in range(0, len(target), step)):
        if predictions.ndim == 2:
            yield (predictions[:, rows] - target[rows]) / unit * factors[rows]
        else:
            errors = predictions[:, rows] - np.equal.outer(target[rows], np.arange(predictions.shape[2])).astype(float)
            yield (errors * factors[rows, None]).reshape(len(errors), -1)


class SquaredError(Objective):
    """Only the products of the members' residuals matter, so a point has one value per member, not per row."""

    def __init__(self, predictions: np.ndarray, target: np.ndarray, shares: np.ndarray) -> None:
        products = np.zeros((len(predictions),) * 2)
        for block in _residuals(predictions, target, np.sqrt(shares)):
            products += block @ block.T
        sizes = np.sqrt(products.diagonal())  # So that one wild member does not drown the others in rounding.
        divisors = np.where(sizes > 0, sizes, 1)
        variances, axes = np.linalg.eigh(products / divisors / divisors[:, None])
        self.points = sizes[:, None] * axes * np.sqrt(variances.clip(0))

    def loss(self, point: np.ndarray) -> float:
        return point @ point

    def slope(self, point: np.ndarray) -> np.ndarray:
        return 2 * point


class AbsoluteError(Objective):
    def __init__(self, predictions: np.ndarray, target: np.ndarray, shares: np.ndarray) -> None:
        self.points = np.hstack(list(_residuals(predictions, target, shares)))

    def loss(self, point: np.ndarray) -> float:
        return np.abs(point).sum()

    def slope(self, point: np.ndarray) -> np.ndarray:
        return np.sign(point)


OBJECTIVES: dict[str, Callable[..., Objective]] = {
    "log_loss": LogLoss,
    "squared_error": SquaredError,
    "absolute_error": AbsoluteError,
}
