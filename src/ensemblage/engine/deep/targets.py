"""Targets as the grower reads them."""

import math

import numpy as np

from ensemblage.engine.deep.state import ABSOLUTE, DEVIANCE, SQUARED, Targets

_NO_VALUES, _NO_LABELS = np.empty(0), np.empty(0, np.int32)


def number_targets(y: np.ndarray, loss: int) -> Targets:
    """`y` is by row and output."""
    n_outputs = y.shape[1]
    unit = 2.0 ** min(max(math.frexp(max(y.max(), -y.min()))[1], -1000), 1000)
    values = np.divide(y.T, unit, order="C").ravel()
    ranks = np.unique_inverse(values).inverse_indices.astype(np.int32) if loss == ABSOLUTE else _NO_LABELS
    return Targets(
        loss, n_outputs, 0, 0, n_outputs, False, False, values, ranks, unit, unit * unit if loss == SQUARED else unit
    )


def class_targets(labels: np.ndarray, n_classes: int, loss: int) -> Targets:
    """`labels` is by row and output, and numbers the classes of all outputs from 0 to `n_classes`."""
    n_outputs = labels.shape[1]
    flat = np.ascontiguousarray(labels.T, np.int32).ravel()
    in_bits = 1 / math.log(2) if loss == DEVIANCE else 1.0
    if n_outputs > 1 or n_classes > 2:
        return Targets(
            loss,
            n_outputs,
            n_classes,
            int(flat[: len(labels)].max()) + 1,
            n_classes,
            True,
            False,
            _NO_VALUES,
            flat,
            1.0,
            in_bits,
        )
    # A leaf holds the share of class 1, and the Gini impurity of two classes is twice the variance of their labels.
    if loss == SQUARED:
        return Targets(loss, 1, 0, 0, 1, False, True, _NO_VALUES, flat, 1.0, 2.0)
    return Targets(loss, 1, 2, 2, 1, False, False, _NO_VALUES, flat, 1.0, in_bits)
