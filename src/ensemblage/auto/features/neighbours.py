"""The target's mean among a row's nearest neighbours in a few columns, such as a latitude and a longitude."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np
from scipy.spatial import cKDTree

from ensemblage.auto.features.cells import Totals, shrunk_means
from ensemblage.auto.features.choosing import beside, leading, most_useful, relevance
from ensemblage.auto.lesson import INNER_FOLDS, Lesson, centre_and_unit
from ensemblage.columns import Matrix, dense_columns

_COLUMNS, _KEPT, _SAMPLE = 6, 2, 2_500
_COUNTS = np.array([3, 9, 27])  # Of the rows in a neighbourhood.
_PRIOR = 0.01
_FARTHEST = 2.0**20
_BLOCK = 4096


def _places(matrix: Matrix, columns: np.ndarray, centres: np.ndarray, units: np.ndarray) -> np.ndarray:
    """A missing value lies at the centre."""
    values = (dense_columns(matrix, columns) - centres) / units
    return np.where(np.isnan(values), 0, np.minimum(np.maximum(values, -_FARTHEST), _FARTHEST)).astype(np.float32)


def _nearest(tree: Any, places: np.ndarray, counts: np.ndarray) -> np.ndarray:
    return tree.query(places, min(int(counts[-1]), tree.n))[1].reshape(len(places), -1)


def _means(totals: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """From totals by row and point, nearest first. A neighbourhood grows by whole points until it has enough rows."""
    running = totals.cumsum(axis=1)
    ends = (running[:, None, :-1, 0] < counts[:, None]).sum(axis=2)
    return shrunk_means(running[np.arange(len(ends))[:, None], ends], _PRIOR).reshape(len(ends), -1)


@dataclass(frozen=True, eq=False)
class Neighbours:
    """Rows in one place share a point, which keeps the search quick where values recur."""

    columns: np.ndarray
    centres: np.ndarray
    units: np.ndarray
    spaces: list[np.ndarray]  # Positions in `columns`.
    points: list[np.ndarray]  # By space.
    totals: list[np.ndarray]

    @cached_property
    def _trees(self) -> list[Any]:
        return list(map(cKDTree, self.points))

    def __call__(self, matrix: Matrix) -> Matrix:
        places = _places(matrix, self.columns, self.centres, self.units)
        spaces = zip(self.spaces, self._trees, self.totals, strict=True)
        means = [
            _means(totals.take(_nearest(tree, places[:, space], _COUNTS), 0), _COUNTS) for space, tree, totals in spaces
        ]
        return beside(matrix, np.concatenate(means, axis=1))


def _tabulate(lesson: Lesson, places: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The points, their totals, and each row's means from outside its inner fold."""
    packed = np.ascontiguousarray(places + 0).view(f"V{places[0].nbytes}")[:, 0]
    _, firsts, cells = np.unique(packed, return_index=True, return_inverse=True)
    points, totals = places[firsts], Totals.of(lesson, cells, len(firsts))
    nearest = _nearest(cKDTree(points), points, counts) * INNER_FOLDS
    unseen = totals.without_fold.astype(np.float32).reshape(len(points) * INNER_FOLDS, -1)
    blocks = (slice(first, first + _BLOCK) for first in range(0, len(cells), _BLOCK))
    means = [_means(unseen.take(nearest[cells[rows]] + lesson.inner_folds[rows, None], 0), counts) for rows in blocks]
    return points, totals.whole.astype(np.float32), np.vstack(means)


def learn_neighbours(lesson: Lesson) -> tuple[Lesson, Neighbours | None]:
    if len(columns := leading(relevance(lesson) * (lesson.levels == 0), _COLUMNS)) < 2:
        return lesson, None
    frame, sample = (columns, *centre_and_unit(dense_columns(lesson.matrix, columns))), lesson.sample(_SAMPLE)
    positions, places = range(len(columns)), _places(sample.matrix, *frame)
    spaces = [*map(np.array, combinations(positions, 2)), *map(np.arange, range(3, len(columns) + 1))]
    candidates = [_tabulate(sample, places[:, own], _COUNTS[:2])[-1] for own in spaces]
    if not (kept := most_useful(sample, candidates, _KEPT)).size:
        return lesson, None
    spaces, places = [spaces[index] for index in kept], _places(lesson.matrix, *frame)
    points, totals, unseen = map(
        list, zip(*(_tabulate(lesson, places[:, own], _COUNTS) for own in spaces), strict=True)
    )
    return lesson.with_matrix(beside(lesson.matrix, np.hstack(unseen))), Neighbours(*frame, spaces, points, totals)
