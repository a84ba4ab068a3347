"""The mean and the median of members' numbers or probabilities."""

from typing import Any

import numpy as np

from ensemblage.combine.inputs import read_predictions, read_shares
from ensemblage.engine.votes import ROUNDING

_BLOCK = 1 << 18  # Predictions that are sorted at a time.


def average(predictions: Any, weights: Any = None) -> np.ndarray:
    """The simple or weighted mean. On probabilities, it is the soft vote."""
    predictions = read_predictions(predictions)
    total = np.zeros(predictions.shape[1:])
    # Member by member, since a matrix product would round a row according to its place in the batch.
    for own, share in zip(predictions, read_shares(weights, len(predictions)), strict=True):
        if share:
            total += own * share
    return total


def _medians(values: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """`values` is by row and member."""
    order = values.argsort(axis=1)
    below, rows = shares[order].cumsum(axis=1), np.arange(len(values))
    low, high = (values[rows, order[rows, (below > 0.5 + slack).argmax(axis=1)]] for slack in (-ROUNDING, ROUNDING))
    return np.where(low == high, low, low / 2 + high / 2)


def median(predictions: Any, weights: Any = None) -> np.ndarray:
    """The value with half of the weight on either side; midway between two, if they split the weight evenly.

    It is taken class by class on probabilities, which then need not add up to 1.
    """
    predictions = read_predictions(predictions)
    shares, flat = read_shares(weights, len(predictions)), predictions.reshape(len(predictions), -1)
    step = 1 + _BLOCK // len(flat)
    blocks = (np.array(flat[:, first : first + step].T, float, order="C") for first in range(0, flat.shape[1], step))
    return np.concatenate([_medians(block, shares) for block in blocks]).reshape(predictions.shape[1:])
