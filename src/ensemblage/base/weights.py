"""Weights of rows and of classes."""

from typing import Any

import numpy as np

from ensemblage.base.classes import Classes
from ensemblage.columns import read_labels


def read_numbers(values: Any, name: str) -> np.ndarray:
    """A numeric target or weights, from any container, as finite float64."""
    array = read_labels(values, name)
    try:
        numbers = array.astype(np.float64, copy=False)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must hold numbers: {error}.") from None
    return numbers if array.dtype.kind in "fiub" else read_labels(numbers, name)  # Text can spell "nan".


def read_weights(given: Any, n_rows: int, name: str = "sample_weight") -> np.ndarray | None:
    if given is None:
        return None
    weights = read_numbers(np.full(n_rows, given) if np.isscalar(given) else given, name)
    if weights.shape != (n_rows,):
        raise ValueError(f"{name} has shape {weights.shape}, but X has {n_rows} rows.")
    if weights.min() < 0:
        raise ValueError(f"{name} must not be negative, but row {weights.argmin()} has {weights.min()}.")
    if not weights.any():
        raise ValueError(f"{name} is zero for every row; at least one weight must be non-zero.")
    with np.errstate(over="ignore"):
        if not np.isfinite(weights.sum() * n_rows):
            raise ValueError(f"{name} is too large to add up; divide it by a constant.")
    return weights.copy()  # The model keeps them.


def balancing_weights(labels: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    """By row, the factor that gives each class the same total. `labels` is by row and output."""
    factors = np.ones(len(labels))
    for column in labels.T:
        totals = np.bincount(column, weights).astype(np.float64)
        factors *= np.divide(totals.sum() / np.count_nonzero(totals), totals, where=totals > 0, out=totals)[column]
    return factors


def class_weights(class_weight: Any, classes: Classes, labels: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    """By row, from "balanced", a dict of weights by label, or a list of such dicts, one per output."""
    if isinstance(class_weight, str):
        return balancing_weights(labels, weights)
    dicts = [class_weight] if isinstance(class_weight, dict) else class_weight
    if len(dicts) != len(classes.labels) or not all(isinstance(each, dict) for each in dicts):
        raise ValueError(f"class_weight must have one dict per output, and y has {len(classes.labels)}.")
    by_place = np.empty(classes.count)
    for given, names, places in zip(dicts, classes.labels, classes.places, strict=True):
        # Folds may lack a class, so a spare key is a mistake only beside a class that has none.
        if (unknown := given.keys() - set(names.tolist())) and (unweighted := set(names.tolist()) - given.keys()):
            raise ValueError(f"class_weight has {unknown.pop()!r}, which is not in y, and lacks {unweighted.pop()!r}.")
        by_place[places] = read_numbers([given.get(name, 1.0) for name in names.tolist()], "class_weight")
    factors = by_place[labels].prod(axis=1)
    if by_place.min() < 0 or not factors.any():
        raise ValueError(f"class_weight must not be negative, nor zero for every row. Got {class_weight!r}.")
    return factors
