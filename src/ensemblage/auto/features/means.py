"""The target's mean for a category, or for a combination of values that recurs."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np

from ensemblage.auto.features.cells import Totals, shrunk_means
from ensemblage.auto.features.choosing import beside, leading, most_useful, relevance
from ensemblage.auto.lesson import Lesson
from ensemblage.base.ties import scramble
from ensemblage.columns import Matrix, dense_columns

_COLUMNS, _COLUMNS_IN_THREES, _KEPT, _SAMPLE = 8, 6, 10, 30_000
_LEVEL_PRIOR, _CROSS_PRIOR = 10, 5
_ROWS_PER_VALUE = 3


@dataclass(frozen=True, eq=False)
class Ordering:
    """Categories give way to their means, so that a tree can part their levels only in that order."""

    columns: np.ndarray
    starts: np.ndarray  # By column, the row of `means` for a missing value. Those of its levels follow.
    means: np.ndarray

    def __call__(self, matrix: Matrix) -> Matrix:
        rows = np.fmax(dense_columns(matrix, self.columns) + 1, 0).astype(np.intp) + self.starts
        return beside(np.delete(matrix, self.columns, axis=1), self.means[rows].reshape(len(rows), -1))


def learn_ordering(lesson: Lesson) -> tuple[Lesson, Ordering | None]:
    if not (columns := np.flatnonzero(lesson.levels)).size:
        return lesson, None
    sizes, cells = lesson.levels[columns] + 1, np.fmax(dense_columns(lesson.matrix, columns) + 1, 0).astype(np.intp)
    totals = np.vstack([Totals.of(lesson, own, size).whole for own, size in zip(cells.T, sizes, strict=True)])
    ordering = Ordering(columns, sizes.cumsum() - sizes, shrunk_means(totals, _LEVEL_PRIOR).astype(np.float32))
    return lesson.with_matrix(ordering(lesson.matrix), np.delete(lesson.levels, columns)), ordering


def _hashes(values: np.ndarray) -> np.ndarray:
    bits = np.where(np.isnan(values), np.nan, values + 0.0).view(np.uint64)  # One NaN, and one zero.
    return scramble(~bits)  # A hash of 0 would give the same key in every cross.


def _factors(crosses: np.ndarray) -> np.ndarray:
    """By column and cross. A row's key in a cross is the product of its hashes with these."""
    return (scramble(np.arange(1, crosses.size + 1, dtype=np.uint64)) | 1).reshape(crosses.shape).T * crosses.T


@dataclass(frozen=True, eq=False)
class Crosses:
    columns: np.ndarray
    crosses: np.ndarray  # By cross and column, whether it takes part.
    keys: np.ndarray  # Of the cells of all crosses, sorted.
    means: np.ndarray  # By key.

    @cached_property
    def _factors(self) -> np.ndarray:
        return _factors(self.crosses)

    def __call__(self, matrix: Matrix) -> Matrix:
        keys = _hashes(dense_columns(matrix, self.columns)) @ self._factors
        rows = self.keys[:-1].searchsorted(keys)
        return beside(matrix, (self.means[rows] * (self.keys[rows] == keys)[..., None]).reshape(len(keys), -1))


def _tabulate(lesson: Lesson, columns: np.ndarray, crosses: np.ndarray) -> list[tuple[np.ndarray, ...]]:
    """For each cross: its keys, their means, and each row's mean from outside its inner fold."""
    tables: list[tuple[np.ndarray, ...]] = []
    for own in (_hashes(dense_columns(lesson.matrix, columns)) @ _factors(crosses)).T:
        keys, cells = np.unique(own, return_inverse=True)
        totals = Totals.of(lesson, cells, len(keys))
        whole = totals.whole
        unseen = whole[cells] - totals.by_fold[cells, lesson.inner_folds]
        tables.append((keys, *(shrunk_means(each, _CROSS_PRIOR).astype(np.float32) for each in (whole, unseen))))
    return tables


def learn_crosses(lesson: Lesson) -> tuple[Lesson, Crosses | None]:
    sample = lesson.sample(_SAMPLE)
    columns = leading(relevance(sample), 2 * _COLUMNS)
    recurs = [len(np.unique(own)) * _ROWS_PER_VALUE <= len(sample) for own in dense_columns(sample.matrix, columns).T]
    if not (columns := columns[np.array(recurs, bool)][:_COLUMNS]).size:
        return lesson, None
    positions = range(len(columns))
    sets = [*combinations(positions, 1), *combinations(positions, 2), *combinations(positions[:_COLUMNS_IN_THREES], 3)]
    crosses = np.array([[position in own for position in positions] for own in sets])
    if not (kept := most_useful(sample, [own[-1] for own in _tabulate(sample, columns, crosses)], _KEPT)).size:
        return lesson, None
    keys, means, unseen = zip(*_tabulate(lesson, columns, crosses[kept]), strict=True)
    order = np.concatenate(keys).argsort()
    feature = Crosses(columns, crosses[kept], np.concatenate(keys)[order], np.concatenate(means)[order])
    return lesson.with_matrix(beside(lesson.matrix, np.hstack(unseen))), feature
