"""How alike the errors of each two members are, for numbers and for class probabilities."""

from typing import Any

import numpy as np

from ensemblage.combine.inputs import read_predictions, read_target
from ensemblage.diversity.pairs import ratio


def read_outputs(predictions: Any, y: Any, classes: Any = None) -> tuple[np.ndarray, np.ndarray]:
    """Predictions by member, row and output, and the perfect prediction by row and output."""
    predictions = read_predictions(predictions)
    target = read_target(y, predictions, classes)
    if predictions.ndim == 2:
        return predictions[:, :, None], target[:, None]
    return predictions, (target[:, None] == np.arange(predictions.shape[2])).astype(np.float64)


def residual_correlation(predictions: Any, y: Any, *, classes: Any = None) -> np.ndarray:
    """Pearson's correlation of the residuals, by pair of members. Lower is more diverse.

    It is NaN for a member whose residual is constant. `y` is read by position. For class probabilities, a residual is
    the probability less 1 for the true class and less 0 for the others, and `classes` names the columns.
    """
    predictions, perfect = read_outputs(predictions, y, classes)
    residuals = np.array(predictions, np.float64, order="C")
    for own in residuals:
        own -= perfect
        own -= own[0].copy()  # A constant becomes exactly zero, which subtracting its rounded mean would not give.
        own -= own.mean(axis=0)
        own /= np.abs(own).max() or 1  # Squares neither overflow nor vanish, whatever the unit.
    flat = residuals.reshape(len(residuals), -1)
    products = flat @ flat.T
    return ratio(products, np.sqrt(np.outer(products.diagonal(), products.diagonal()))).clip(-1, 1)
