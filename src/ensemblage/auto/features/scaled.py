"""Any table as dense numbers of about unit size without gaps, for the members that are not trees.

A number becomes ramps, each of which climbs from 0 to 1 between two of its values. The forms differ in those:

range : one ramp over the whole range, which suits columns of one kind, such as pixels.
standard : one ramp, scaled by the column's spread.
rank : the sum of ramps between its quantiles, scaled by how much the column matters.
ramps : that sum unscaled, and each ramp by itself.
"""

from dataclasses import dataclass, replace

import numpy as np

from ensemblage.auto.features.choosing import leading, relevance
from ensemblage.auto.lesson import Lesson, centre_and_unit, plain
from ensemblage.columns import Matrix, dense_columns

GRID, LARGEST = 2.0**-14, 2.0**4  # On this grid, sums of products are exact in any order.
MOST_ROWS = 100_000
_MOST_COLUMNS, _MOST_RAMPED = 1_000, 100
_MOST_CELLS, _CENTRING_CELLS = 20_000_000, 500_000
_RAMPS, _LEVELS, _ALL_LEVELS = 12, 100, 500
_SPAN = 4.0  # About the standard deviations in a range.
_BLOCK = 4096


@dataclass(frozen=True, eq=False)
class Scaled:
    columns: np.ndarray
    fills: np.ndarray  # By column, for a missing value; -inf for a category.
    sources: np.ndarray  # By ramp: a position in `columns`,
    feet: np.ndarray  # where it starts,
    lengths: np.ndarray  # and how long it is.
    reach: float  # How far it goes on beyond 0 and 1.
    firsts: np.ndarray  # The first ramp of each column.
    keeps_ramps: bool
    flagged: np.ndarray  # By flag: a position in `columns`,
    flags: np.ndarray  # and the level that raises it, or -1 for a missing value.
    centres: np.ndarray  # By output.
    factors: np.ndarray

    def raw(self, matrix: Matrix) -> np.ndarray:
        values = dense_columns(matrix, self.columns)
        gaps = np.isnan(values)
        ramps = (np.where(gaps, self.fills, values)[:, self.sources] - self.feet) / self.lengths
        ramps = plain(np.minimum(np.maximum(ramps, -self.reach), 1 + self.reach))
        sums = ramps if len(self.firsts) == len(self.sources) else np.add.reduceat(ramps, self.firsts, axis=1)
        flags = np.where(gaps, -1, values * np.isinf(self.fills))[:, self.flagged] == self.flags
        return np.concatenate([sums, *[ramps] * self.keeps_ramps, flags], axis=1)

    def __call__(self, matrix: Matrix) -> np.ndarray:
        if matrix.shape[0] > _BLOCK:
            return np.vstack([self(matrix[first : first + _BLOCK]) for first in range(0, matrix.shape[0], _BLOCK)])
        outputs = np.minimum(np.maximum((self.raw(matrix) - self.centres) * self.factors, -LARGEST), LARGEST)
        return (np.rint(outputs / GRID) * GRID).astype(np.float32)


def _flags(values: np.ndarray, levels: np.ndarray) -> list[tuple[int, int]]:
    """Levels are numbered by falling frequency, so the first are those worth a flag."""
    most = min(max(_ALL_LEVELS // max(int(np.count_nonzero(levels)), 1), 1), _LEVELS)
    of_levels = [(position, level) for position, count in enumerate(levels) for level in range(min(count, most))]
    return of_levels + [(position, -1) for position in np.flatnonzero(np.isnan(values).any(axis=0)).tolist()]


def learn_scaled(lesson: Lesson, form: str) -> tuple[Lesson, Scaled]:
    is_ranked, n_columns = form in ("rank", "ramps"), len(lesson.levels)
    most = _MOST_RAMPED if is_ranked else _MOST_COLUMNS
    shares = relevance(lesson) if form == "rank" or n_columns > most else np.ones(n_columns)
    columns = np.arange(n_columns) if n_columns <= most else leading(shares + 1e-9, most)
    lesson = lesson.sample(min(MOST_ROWS, _MOST_CELLS // len(columns)))
    sample, levels = lesson.sample(_BLOCK * 4), lesson.levels[columns]
    values = dense_columns(sample.matrix, columns)

    fills, knots = np.full(len(columns), -np.inf), dict[int, np.ndarray]()
    for position in np.flatnonzero(levels == 0).tolist():
        present = np.sort(values[:, position])[: np.count_nonzero(~np.isnan(values[:, position]))]
        fills[position] = present[len(present) // 2] if len(present) else 0
        if len(present) and present[0] < present[-1]:
            knots[position] = np.unique(present[np.linspace(0, len(present) - 1, 2 + is_ranked * _RAMPS, dtype=int)])
    numbers, counts = np.array([*knots], np.intp), np.array([len(own) - 1 for own in knots.values()], np.intp)
    feet, tops = (np.concatenate([[], *(own[part] for own in knots.values())]) for part in (slice(-1), slice(1, None)))
    # If every column is constant, a flag that never rises gives the learner the one input that it needs.
    flagged, flags = np.array(_flags(values, levels) or [(0, -1)] * (not knots), np.intp).reshape(-1, 2).T
    sources, firsts, reach = numbers.repeat(counts), counts.cumsum() - counts, 0.0 if is_ranked else 0.5
    unscaled = np.empty(0), np.empty(0)
    scaled = Scaled(
        columns, fills, sources, feet, tops - feet, reach, firsts, form == "ramps", flagged, flags, *unscaled
    )

    centres, units = centre_and_unit(scaled.raw(sample.sample(_CENTRING_CELLS // len(columns)).matrix))
    factors = np.ones(len(centres))
    factors[: len(numbers)] = 0.8 / np.maximum(units[: len(numbers)], 0.01) if form == "standard" else _SPAN / counts
    if form == "rank":
        weights = (shares[columns] + 0.02 / len(columns)) ** 0.25
        factors *= (weights / np.sqrt(np.mean(weights**2)))[np.concatenate([numbers, flagged])]
    scaled = replace(scaled, centres=centres, factors=factors)
    return lesson.with_matrix(scaled(lesson.matrix), np.empty(0, np.int32)), scaled
