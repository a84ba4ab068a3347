"""Weighted medians of many short rows."""

import numpy as np

from ensemblage.engine.native.jit import kernel
from ensemblage.engine.native.lanes import LANES, full, greatest, load, maximum, minimum, total, where
from ensemblage.engine.native.machine import bare


@kernel
def _narrow(values: np.ndarray, weights: np.ndarray, half: float, ranges: np.ndarray, unsettled: np.ndarray) -> None:
    """Halve each row's range, and draw its ends in to values of the row, until they meet.

    Rows take turns, so that no step waits for the one before.
    """
    n_unsettled, width = len(unsettled), len(weights)
    values, weights, ranges, unsettled = bare((values, weights, ranges, unsettled))
    while n_unsettled:
        kept = 0
        for turn in range(n_unsettled):
            row = unsettled[turn]
            low, high = ranges[2 * row], ranges[2 * row + 1]
            middle = low / 2 + high / 2
            middle = where((middle >= low) & (middle < high), middle, low)
            weight, below, above = full(0.0, np.float64), full(low, np.float64), full(high, np.float64)
            for i in range(0, width, LANES):
                eight = load(values, row * width + i)
                is_low = eight <= middle
                weight += where(is_low, load(weights, i), 0.0)
                below, above = maximum(where(is_low, eight, low), below), minimum(where(is_low, high, eight), above)
            is_enough = total(weight) >= half
            low, high = where(is_enough, low, -greatest(0.0 - above)), where(is_enough, greatest(below), high)
            ranges[2 * row], ranges[2 * row + 1], unsettled[kept] = low, high, row
            kept += low < high
        n_unsettled = kept


def weighted_medians(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Of each row of finite `values`, the least that has half the weight at or below it. `weights` is by column."""
    n_rows, n_columns = values.shape
    # Whole lanes, with weightless copies of the first column to fill the last.
    padded = np.empty((n_rows, -(-n_columns // LANES) * LANES))
    padded[:, :n_columns], padded[:, n_columns:] = values, values[:, :1]
    own_weights = np.zeros(padded.shape[1])
    own_weights[:n_columns] = weights
    ranges = np.empty((n_rows, 2))
    ranges[:] = values.min(), values.max()
    _narrow(padded.reshape(-1), own_weights, own_weights.sum() / 2, ranges.reshape(-1), np.arange(n_rows))
    return ranges[:, 1] + 0.0
