"""Kernel ridge regression, on the target or on indicators of the classes.

On a short table every row is a centre. On a longer one, a sample of the rows are.
"""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Self

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from ensemblage.auto.learners.layers import BITS, coarse, to_answers
from ensemblage.auto.lesson import Effort, Lesson, best_of, loss_on
from ensemblage.columns import Matrix
from ensemblage.combine.calibration import best_power

EVERY_ROW = 6_500
_CENTRES = (3_000, 2_000, 1_400, 1_000, 700, 500)
_ROWS_PER_CENTRE, _TRIAL_ROWS, _CHECKED_ROWS = 10, 800, 2_000
_RIDGES, _SHARPNESS = (0.05, 0.003, 0.7), (1.0, 40.0)
_JITTER = 1e-4
_FLOPS_PER_BUMP = 400  # What its root and exponential cost, in the operations of a matrix product.
_BLOCK = 256


@dataclass(frozen=True, eq=False)
class Bumps:
    """A sum of bumps, one around each centre. See `layers` for the rounding."""

    centres: np.ndarray
    steepness: float
    is_pointed: bool  # Laplace's kernel, and otherwise Gauss's.
    heights: np.ndarray  # By centre and output.
    offsets: np.ndarray
    scale: tuple[float, float] | None

    @cached_property
    def _centres(self) -> tuple[np.ndarray, np.ndarray]:
        centres = self.centres.astype(np.float64)
        return -2 * centres.T, np.einsum("ij,ij->i", centres, centres)

    def reach(self, matrix: Matrix) -> Iterator[np.ndarray]:
        """In blocks of rows, by centre: each bump's value, from 0 to 1."""
        doubled, squares = self._centres
        for first in range(0, matrix.shape[0], _BLOCK):
            rows = matrix[first : first + _BLOCK].astype(np.float64)
            distances = rows @ doubled
            distances += squares
            distances += np.einsum("ij,ij->i", rows, rows)[:, None]
            distances *= self.steepness
            if self.is_pointed:
                np.sqrt(distances, out=distances)
            yield np.exp(np.negative(distances, out=distances), out=distances)

    def scores(self, matrix: Matrix) -> np.ndarray:
        blocks = [np.rint(bumps * 2.0**BITS) @ self.heights for bumps in self.reach(matrix)]
        return np.concatenate(blocks) / 2.0**BITS + self.offsets

    def __call__(self, matrix: Matrix) -> np.ndarray:
        return to_answers(self.scores(matrix), self.scale)


@cache
def _flops_per_second() -> float:
    square, start = np.ones((400, 400)), time.perf_counter()
    for _ in range(4):
        square @ square
    return 8 * len(square) ** 3 / (time.perf_counter() - start)


def _affordable_centres(lesson: Lesson, effort: Effort) -> int:
    (n_rows, width), flops = lesson.matrix.shape, effort.seconds_left() * _flops_per_second()
    per_bump = 2 * width + _FLOPS_PER_BUMP
    if n_rows * effort.growth <= EVERY_ROW and n_rows**2 * (per_bump + n_rows / 2) * effort.growth < flops:
        return EVERY_ROW
    costs = {count: min(n_rows, _ROWS_PER_CENTRE * count) * count * (per_bump + count) + count**3 for count in _CENTRES}
    return next((count for count, cost in costs.items() if cost < flops), _CENTRES[-1])


@dataclass(frozen=True)
class Kernel:
    is_pointed: bool = False
    centres: int | None = None
    steepness: float | None = None  # At the typical distance between two rows.
    ridge: float | None = None
    sharpness: float | None = None  # Turns the classes' scores into log-probabilities.

    def _solve(self, lesson: Lesson, ridges: Sequence[float]) -> Iterator[tuple[Self, Bumps]]:
        assert self.centres and self.steepness
        lesson = lesson.sample(_ROWS_PER_CENTRE * self.centres)
        centres, targets, weights = lesson.sample(self.centres).matrix, lesson.targets, lesson.row_weights
        offsets = np.average(targets, axis=0, weights=weights)
        typical = 2 * float(np.square(centres, dtype=np.float64).sum(axis=1).mean()) or 1.0
        scale = None if lesson.n_classes else lesson.scale
        shape = Bumps(centres, self.steepness / typical, self.is_pointed, np.empty(0), offsets, scale)
        between, wanted = np.vstack(list(shape.reach(centres))), targets - offsets
        if is_exact := len(centres) == len(lesson):
            fit = between
        else:
            reach = np.vstack(list(shape.reach(lesson.matrix)))
            reach *= (roots := np.sqrt(weights)[:, None])
            fit, wanted = reach.T @ reach, reach.T @ (wanted * roots)
        for ridge in ridges:
            system = fit.copy() if is_exact else fit + ridge * between
            system[np.diag_indices(len(system))] += ridge * (1 / weights if is_exact else _JITTER)
            heights = cho_solve(cho_factor(system.T, overwrite_a=True, check_finite=False), wanted, check_finite=False)
            yield replace(self, ridge=ridge), replace(shape, heights=coarse(heights, 0))

    def _sharpened(self, bumps: Bumps) -> Bumps:
        factor = self.sharpness or 1.0
        return replace(bumps, heights=coarse(bumps.heights * factor, 0), offsets=bumps.offsets * factor)

    def _judged(
        self, lesson: Lesson, check: Lesson, steepnesses: Sequence[float], ridges: Sequence[float]
    ) -> Iterator[tuple[float, tuple[Self, Bumps]]]:
        for steepness in steepnesses:
            for kernel, bumps in replace(self, steepness=steepness)._solve(lesson, ridges):
                scores = bumps.scores(check.matrix)
                if check.n_classes:
                    sharpness = round(best_power(scores, check.y, check.weights, _SHARPNESS), 2)
                    kernel, scores = replace(kernel, sharpness=sharpness), scores * sharpness
                yield loss_on(check, to_answers(scores, bumps.scale)), (kernel, kernel._sharpened(bumps))

    def fit(self, lesson: Lesson, check: Lesson | None, effort: Effort) -> tuple[Self, Bumps]:
        if self.ridge or check is None:
            assert self.ridge
            [(_, bumps)] = self._solve(lesson, [self.ridge])
            return self, self._sharpened(bumps)
        # The shape of a bump is found on a few rows, and then only the nearest settings are tried on all.
        steepnesses = (0.1, 4.0) if self.is_pointed else (2.0, 0.5, 8.0)
        trials = replace(self, centres=_TRIAL_ROWS)._judged(
            lesson.sample(_TRIAL_ROWS), check.sample(_TRIAL_ROWS // 2), steepnesses, _RIDGES
        )
        rough = best_of(trials, effort)[0]
        assert rough.steepness and rough.ridge
        ridges = [ridge for ridge in (rough.ridge, rough.ridge / 4, rough.ridge * 4) if ridge > _RIDGES[1] / 2]
        steepnesses = rough.steepness, rough.steepness * 3
        kernel = replace(self, centres=_affordable_centres(lesson, effort))
        return best_of(kernel._judged(lesson, check.sample(_CHECKED_ROWS), steepnesses, ridges), effort)
