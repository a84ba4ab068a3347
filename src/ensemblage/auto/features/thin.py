"""Many columns that are mostly zero, such as counts of words, for a linear member that reads them all."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ensemblage.auto.lesson import Lesson, plain
from ensemblage.columns import Matrix

_FEWEST_COLUMNS, _MOST_FILLED = 1_000, 0.1


def is_thin(lesson: Lesson) -> bool:
    matrix = lesson.matrix
    if matrix.shape[1] <= _FEWEST_COLUMNS or lesson.levels.any():
        return False
    filled = np.count_nonzero(matrix if isinstance(matrix, np.ndarray) else matrix.data)
    return filled < _MOST_FILLED * matrix.shape[0] * matrix.shape[1]


def _cells(matrix: Matrix) -> sparse.csr_array:
    """A copy, in which a missing value is 0."""
    cells = sparse.csr_array(matrix, dtype=np.float64, copy=True)
    cells.data[np.isnan(cells.data)] = 0
    cells.eliminate_zeros()
    return cells


@dataclass(frozen=True, eq=False)
class Thin:
    units: np.ndarray  # By column: the mean size of the values that are not 0.

    def __call__(self, matrix: Matrix) -> sparse.csr_array:
        cells = _cells(matrix)
        cells.data = plain(np.copysign(np.log1p(abs(cells.data) / self.units[cells.indices]), cells.data))
        return cells


def learn_thin(lesson: Lesson) -> tuple[Lesson, Thin]:
    cells, n_columns = _cells(lesson.matrix), lesson.matrix.shape[1]
    counts = np.bincount(cells.indices, minlength=n_columns)
    units = np.bincount(cells.indices, abs(cells.data) / counts[cells.indices], n_columns)
    thin = Thin(np.where(counts > 0, units, 1))
    return lesson.with_matrix(thin(lesson.matrix)), thin
