"""Numbering distinct values by first appearance, so that their names play no part."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import count
from typing import Any

import numpy as np


def factorize(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return `(codes, uniques)` with `uniques[codes]` equal to the 1-D `values`, in order of appearance."""
    values = np.asarray(values)
    if values.ndim != 1:
        raise ValueError(f"Expected a 1-D array of values, got shape {values.shape}.")
    codes, n_codes = _any_codes(values)
    first_rows = np.full(n_codes, len(values))
    np.minimum.at(first_rows, codes, np.arange(len(values)))
    order = np.argsort(first_rows)[: np.count_nonzero(first_rows < len(values))]
    ranks = np.empty(n_codes, np.intp)
    ranks[order] = np.arange(len(order))
    return ranks[codes], values[first_rows[order]]


def factorize_objects(items: Sequence[Any]) -> tuple[np.ndarray, list[Any]]:
    """`factorize` for hashable Python objects, in one pass that never leaves C."""
    numbering: dict[Any, int] = defaultdict(count().__next__)
    codes = np.fromiter(map(numbering.__getitem__, items), np.intp, len(items))
    return codes, list(numbering)


def _any_codes(values: np.ndarray) -> tuple[np.ndarray, int]:
    """Codes in any order and possibly with gaps, by the cheapest means, and a bound on them."""
    if values.dtype.kind in "OUST":
        codes, distinct = factorize_objects(values.tolist())
        return codes, len(distinct)
    if len(values) and np.can_cast(values.dtype, np.intp):
        low, high = int(values.min()), int(values.max())
        if high - low <= 2 * len(values):
            return values.astype(np.intp, copy=False) - low, high - low + 1
    uniques, codes = np.unique(values, return_inverse=True)
    return codes, len(uniques)
