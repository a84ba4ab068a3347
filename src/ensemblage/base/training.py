"""The arguments of `fit`, checked and turned into numbers."""

import zlib
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from ensemblage.base.classes import Classes
from ensemblage.base.weights import class_weights, read_numbers, read_weights
from ensemblage.columns import Matrix, Schema, count_rows, factorize, learn_schema, read_labels
from ensemblage.columns.limits import check_shape
from ensemblage.engine.codes import check_row_count


@dataclass(frozen=True)
class Training:
    """Only the rows that weigh something: the others leave no trace, not even a level or a class."""

    n_given: int
    rows: np.ndarray | None  # Which of the given rows these are, if not all.
    schema: Schema
    matrix: Matrix
    classes: Classes | None
    y: np.ndarray  # By row and output: numbers, or the places of classes.
    weights: np.ndarray | None
    groups: np.ndarray | None  # Numbered from 0.

    def given_rows(self, rows: np.ndarray) -> np.ndarray:
        """Where some of these rows are in the user's table."""
        return rows if self.rows is None else self.rows[rows]

    def fingerprint(self) -> int:
        """Tells a later fit whether it has the same rows in the same order. Of X it reads only a spread."""
        spread = self.matrix[:: 1 + self.matrix.size // 2**13]
        cells = spread.data if sparse.issparse(spread) else spread
        checksum = 0
        for part in (np.nan_to_num(np.asarray(cells[cells != 0], np.float64)), self.y, self.rows, self.groups):
            checksum = zlib.crc32(b"-" if part is None else np.ascontiguousarray(part).data, checksum)
        return checksum


def _check_length(array: np.ndarray, name: str, n_rows: int) -> np.ndarray:
    if len(array) != n_rows:
        raise ValueError(f"Found inconsistent numbers of samples: X has {n_rows} rows and {name} has {len(array)}.")
    return array


def _take(array: np.ndarray, rows: np.ndarray | None) -> np.ndarray:
    return array if rows is None else array[rows]


def check_fit_shape(X: Any) -> Any:
    """`X`, unless it is too large for a fit. None of it is read."""
    if (shape := getattr(X, "shape", None)) and isinstance(shape[0], int):
        check_row_count(shape[0])
    check_shape(X)
    return X


def read_training(
    X: Any,
    y: Any,
    sample_weight: Any,
    groups: Any = None,
    *,
    classify: bool,
    class_weight: Any = None,
    earlier: Any = None,
    categories: Any = None,
) -> Training:
    """`earlier` is a fitted model that is to grow, whose levels and classes keep their numbers."""
    n_rows = count_rows(check_fit_shape(X))
    y = _check_length(read_labels(y) if classify else read_numbers(y, "y"), "y", n_rows)
    if not n_rows:
        learn_schema(X)  # Raises scikit-learn's error for a table without rows.
    y = y.reshape(n_rows, -1)
    if not y.size or (earlier is not None and y.shape[1] != earlier.n_outputs_):
        raise ValueError(f"y has {y.shape[1]} outputs, but needs {'one' if earlier is None else earlier.n_outputs_}.")

    weights, rows, classes = read_weights(sample_weight, n_rows), None, None
    if weights is not None and not weights.all():
        rows = np.flatnonzero(weights)
        y, weights = y[rows], weights[rows]
    if classify:
        classes, y = Classes.learn(y, weights) if earlier is None else (earlier._classes, earlier._classes.encode(y))
    if classes is not None and class_weight is not None:
        weights = class_weights(class_weight, classes, y, weights) * (1 if weights is None else weights)
        if not weights.all():
            kept = np.flatnonzero(weights)
            rows, y, weights = kept if rows is None else rows[kept], y[kept], weights[kept]

    if groups is not None:
        groups = _check_length(read_labels(groups, "groups"), "groups", n_rows)
        if groups.size != n_rows:
            raise ValueError(f"groups must have one value per row, but has shape {groups.shape}.")
        groups = factorize(_take(groups.ravel(), rows))[0]
    schema, matrix = learn_schema(
        X, rows, extending=None if earlier is None else earlier.schema_, categories=categories
    )
    return Training(n_rows, rows, schema, matrix, classes, y, weights, groups)
