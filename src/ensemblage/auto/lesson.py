"""What one member learns from, and what it is allowed while it does."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self, TypeVar

import numpy as np

from ensemblage.base.rows import keep_rows
from ensemblage.columns import Encoded, Matrix
from ensemblage.pool.metrics import find_metric

INNER_FOLDS = 10
MOST_RESPONSES = 8

Candidate = TypeVar("Candidate")


def plain(values: np.ndarray) -> np.ndarray:
    """Standardised values less their last bits, which are all that a change of units leaves in them."""
    return values.astype(np.float32).astype(np.float64)


def centre_and_unit(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """By column, ignoring gaps: the mean, and the mean distance from it. Nothing is squared, so nothing overflows."""
    counts = np.maximum(np.count_nonzero(~np.isnan(values), axis=0), 1)
    centre = np.nansum(values / counts, axis=0)
    is_constant = ~(np.fmax.reduce(values) > np.fmin.reduce(values))
    return centre, np.where(is_constant, 1, np.nansum(abs(values - centre) / counts, axis=0))


@dataclass(frozen=True, eq=False)
class Lesson:
    matrix: Matrix
    levels: np.ndarray  # How many each column has; 0 for numbers.
    y: np.ndarray  # Numbers, or the places of classes.
    n_classes: int  # 0 for numbers.
    weights: np.ndarray | None  # About 1.
    groups: np.ndarray | None
    seed: int

    def __len__(self) -> int:
        return len(self.y)

    @property
    def table(self) -> Encoded:
        return Encoded.of_numbers(self.matrix, self.levels)

    @property
    def row_weights(self) -> np.ndarray:
        return np.ones(len(self)) if self.weights is None else self.weights

    def rng(self) -> np.random.Generator:
        return np.random.default_rng(self.seed)

    def of_rows(self, rows: np.ndarray) -> Self:
        return keep_rows(self, rows, ("matrix", "y", "weights", "groups"))

    def sample(self, most_rows: int) -> Self:
        return self if len(self) <= most_rows else self.of_rows(np.sort(self.rng().choice(len(self), most_rows, False)))

    def with_matrix(self, matrix: Matrix, levels: np.ndarray | None = None) -> Self:
        """Columns beyond those of `levels`, which are by default the present ones, are numbers."""
        levels = self.levels if levels is None else levels
        return replace(self, matrix=matrix, levels=np.pad(levels, (0, matrix.shape[1] - len(levels))))

    @cached_property
    def scale(self) -> tuple[float, float]:
        """The centre and the unit of `targets`."""
        centre, unit = (0.0, 1.0) if self.n_classes else centre_and_unit(self.y)
        return float(centre), float(unit)

    @property
    def targets(self) -> np.ndarray:
        """By row: an indicator for each class, or one standardised number."""
        if self.n_classes:
            return np.equal.outer(self.y, np.arange(self.n_classes)).astype(np.float64)
        return plain((self.y[:, None] - self.scale[0]) / self.scale[1])

    @cached_property
    def responses(self) -> np.ndarray:
        """The targets less their means, for the heaviest classes only. One column says all about two classes."""
        if self.n_classes:
            own = np.equal.outer(self.y, np.arange(1 if self.n_classes <= 2 else min(self.n_classes, MOST_RESPONSES)))
        else:
            own = self.targets
        return own - np.average(own, axis=0, weights=self.weights)

    @cached_property
    def inner_folds(self) -> np.ndarray:
        """A feature that is made from the target never uses, for a row, the rows of its own inner fold."""
        if self.groups is None:
            return self.rng().integers(INNER_FOLDS, size=len(self))
        return self.rng().integers(INNER_FOLDS, size=self.groups.max() + 1)[self.groups]


class AbandonedError(Exception):
    """The search no longer wants this member."""


class Effort(NamedTuple):
    threads: int = 1
    is_halted: Callable[[], bool] = lambda: False
    seconds_left: Callable[[], float] = lambda: math.inf  # For tuning.
    growth: float = 1.0  # The last fit has this many times the rows of the one that is tuned.

    def go_on(self) -> None:
        if self.is_halted():
            raise AbandonedError


def loss_on(lesson: Lesson, answers: np.ndarray) -> float:
    metric, weights = find_metric(None, bool(lesson.n_classes)), lesson.row_weights
    return metric.measure(answers if lesson.n_classes else answers[:, 0], lesson.y, weights / weights.sum()).value


def best_of(candidates: Iterable[tuple[float, Candidate]], effort: Effort) -> Candidate:
    """The one with the least loss. The next is made only if there is time for one more like the last."""
    best, before = None, effort.seconds_left()
    for loss, candidate in candidates:
        if best is None or loss < best[0]:
            best = loss, candidate
        effort.go_on()
        if (left := effort.seconds_left()) < before - left:
            break
        before = left
    assert best
    return best[1]
