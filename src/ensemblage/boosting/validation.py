"""The rows that judge a booster while it grows: a share of those given to `fit`, or a table of their own."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from ensemblage.base.constraints import rows_meant
from ensemblage.base.training import Training
from ensemblage.base.weights import read_numbers, read_weights
from ensemblage.columns import Matrix, read_labels
from ensemblage.engine.sampling import choose


class Validation(NamedTuple):
    """A table of its own, less the rows of weight zero."""

    X: Any
    rows: np.ndarray
    matrix: Matrix
    y: np.ndarray
    weights: np.ndarray | None


def hold_out(training: Training, fraction: int | float, seed: int) -> np.ndarray:
    """By row, whether it is held out. Each class gives its share, but keeps at least one row to learn from."""
    n_rows = len(training.y)
    wanted = rows_meant(fraction, n_rows)
    strata = training.y[:, 0].astype(np.uint16) if training.classes else np.zeros(n_rows, np.uint16)
    sizes = np.bincount(strata)
    counts = np.diff(np.cumsum(sizes) * wanted // n_rows, prepend=0).clip(max=np.maximum(sizes - 1, 0))
    if wanted >= n_rows or not counts.any():
        found = f"validation_fraction={fraction} of {n_rows} samples"
        raise ValueError(f"{found} leaves no rows either to learn from or to stop early by.")
    held = np.empty(n_rows, bool)
    held[strata.argsort(kind="stable")] = np.concatenate(
        [
            choose(~(seed + (stratum << 32)), size, count)
            for stratum, (size, count) in enumerate(zip(sizes, counts, strict=True))
        ]
    )
    return held


def read_validation(X: Any, y: Any, sample_weight: Any, training: Training, owner: str) -> Validation | None:
    if X is None and y is None and sample_weight is None:
        return None
    if X is None or y is None:
        raise ValueError("X_val and y_val must be given together, and sample_weight_val needs both.")
    matrix = training.schema.convert(X, owner)
    y = read_labels(y, "y_val") if training.classes else read_numbers(y, "y_val")
    if y.size != len(y) or len(y) != matrix.shape[0]:
        raise ValueError(f"y_val has shape {y.shape}, but X_val has {matrix.shape[0]} rows.")
    y, weights, rows = y.reshape(-1, 1), read_weights(sample_weight, len(y), "sample_weight_val"), np.arange(len(y))
    if weights is not None and not weights.all():
        rows = np.flatnonzero(weights)
        matrix, y, weights = matrix[rows], y[rows], weights[rows]
    if isinstance(training.matrix, np.ndarray):
        matrix = matrix if isinstance(matrix, np.ndarray) else matrix.toarray()
    else:
        matrix = sparse.csr_array(matrix, dtype=np.float64)
    return Validation(X, rows, matrix, (training.classes.encode(y, "y_val") if training.classes else y)[:, 0], weights)
