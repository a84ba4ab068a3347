"""Checks on `y`, for `fit` to call."""

import warnings
from typing import Any

import numpy as np
from sklearn.exceptions import DataConversionWarning

from ensemblage.base.training import Training


def check_outputs(y: Any, training: Training, *, several: bool) -> None:
    """Refuse several outputs unless they are allowed, and warn of a single one that came as a column."""
    n_outputs = training.y.shape[1]
    if n_outputs > 1 and not several:
        raise ValueError(f"y should be a 1d array, but has {n_outputs} columns; fit a model to each.")
    is_nested = isinstance(y, list | tuple) and np.ndim(y[0]) > 0
    if n_outputs == 1 and (is_nested or len(getattr(y, "shape", ())) == 2):
        message = "A column-vector y was passed when a 1d array was expected. Use y.ravel()."
        warnings.warn(message, DataConversionWarning, stacklevel=3)


def check_summable(training: Training, n_members: int) -> None:
    """A mean of members' answers is their sum divided, and that sum must be finite."""
    if not np.isfinite((largest := float(max(training.y.max(), -training.y.min()))) * int(n_members)):
        raise ValueError(f"y is too large to add up, with values as far out as {largest}; divide it by a constant.")
