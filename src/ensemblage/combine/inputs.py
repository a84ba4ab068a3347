"""The arguments of the functions that combine or compare members, checked and turned into arrays."""

from typing import Any

import numpy as np

from ensemblage.columns import factorize, read_labels


def read_predictions(predictions: Any) -> np.ndarray:
    """Finite floats, by member and row, and by class if they are probabilities."""
    try:
        array = np.asarray(predictions)
        array = array if array.dtype.kind == "f" else array.astype(np.float64, casting="same_kind")
    except (TypeError, ValueError):
        raise ValueError("predictions must be numbers, with the same shape for every member.") from None
    if array.ndim not in (2, 3) or not array.size:
        wanted = "(n_members, n_rows) or (n_members, n_rows, n_classes)"
        raise ValueError(f"predictions must have the shape {wanted}. Got {array.shape} instead.")
    for member, own in enumerate(array):
        if not (finite := np.isfinite(own)).all():
            raise ValueError(f"The prediction of member {member} for row {np.nonzero(~finite)[0][0]} is not finite.")
    return array


def read_shares(weights: Any, count: int, name: str = "weights", owner: str = "members") -> np.ndarray:
    """`count` weights, scaled to sum to 1. None is equal ones."""
    try:
        shares = np.ones(count) if weights is None else np.asarray(weights, np.float64)
    except (TypeError, ValueError):
        raise ValueError(f"{name} must be numbers. Got {weights!r} instead.") from None
    if shares.shape != (count,):
        raise ValueError(f"{name} has the shape {shares.shape}, but there are {count} {owner}.")
    if not np.isfinite(shares).all() or shares.min() < 0 or not shares.any():
        raise ValueError(f"{name} must be finite and not negative, and at least one must be above zero.")
    shares = shares / shares.max()  # Their sum might overflow.
    return shares / shares.sum()


def read_target(y: Any, predictions: np.ndarray, classes: Any = None) -> np.ndarray:
    """By row: a number or, beside probabilities, the column of its class. A Series is read by position.

    `classes` names the columns. By default they are the sorted labels of `y`, or else `y` holds column numbers.
    """
    y = read_labels(y)
    if y.size != len(y) or len(y) != predictions.shape[1]:
        raise ValueError(f"y has the shape {y.shape}, but the predictions are for {predictions.shape[1]} rows.")
    if predictions.ndim == 2:
        if y.dtype.kind not in "fiub":
            raise ValueError("y must hold numbers. For classes, give probabilities: (n_members, n_rows, n_classes).")
        return y.ravel().astype(np.float64)
    (codes, labels), width = factorize(y.ravel()), predictions.shape[2]
    if classes is None:
        classes = np.sort(labels) if len(labels) == width else np.arange(width)
    column_of = {label: column for column, label in enumerate(np.asarray(classes).tolist())}
    if len(column_of) != width or not column_of.keys() >= set(labels.tolist()):
        found = f"The predictions have {width} classes, which do not match the {len(labels)} labels in y"
        raise ValueError(f"{found}. Name the class of each column in classes=.")
    return np.array([column_of[label] for label in labels.tolist()])[codes]
