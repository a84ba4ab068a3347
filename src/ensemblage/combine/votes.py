"""Votes on labels of any type."""

from numbers import Real
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from ensemblage.columns import factorize, read_labels
from ensemblage.combine.inputs import read_shares
from ensemblage.engine.votes import ROUNDING, Election, elect

_BLOCK = 1 << 18  # Labels that are renumbered at a time, and the widest range of integers that need not be.
_LONG_BLOCK = 1 << 23  # Those that the kernel reads in place between two chances for Ctrl-C.


def _read_ballots(labels: Any) -> np.ndarray:
    if isinstance(labels, list | tuple):
        each = [read_labels(own, "labels") if np.ndim(own) else np.asarray(own) for own in labels]
        if len({own.shape for own in each}) > 1:
            raise ValueError("labels must have the same number of rows for every member.")
        is_mixed = len({own.dtype.kind in "US" for own in each}) > 1  # NumPy would spell the numbers.
        labels = np.array(each, object if is_mixed else None)
    if (labels := np.asarray(labels)).ndim != 2 or not len(labels):
        raise ValueError(f"labels must have the shape (n_members, n_rows). Got {labels.shape} instead.")
    return labels


def _elect_block(block: np.ndarray, shares: np.ndarray, keys: np.ndarray) -> Election:
    if np.can_cast(block.dtype, np.int64) and len(span := _span(block)) <= _BLOCK:
        codes, names = np.ascontiguousarray(block, np.int64), None
    else:
        codes, names = factorize(block.ravel())
        codes, span = codes.astype(np.int64, copy=False).reshape(block.shape), range(len(names))
        try:
            read_labels(names)
        except ValueError:
            raise ValueError("labels must not hold missing, infinite or nested values.") from None
    result = elect(codes, shares, keys, range(len(keys)), span)
    assert result
    return result if names is None else result._replace(winners=names[result.winners])


def _span(block: np.ndarray) -> range:
    least = int(block.min())
    return range(least, min(int(block.max()), least + _BLOCK) + 1)


def hold_election(labels: np.ndarray, shares: np.ndarray, keys: np.ndarray) -> Election:
    """`keys` has an int64 for each row, from which its tie is drawn."""
    n_members, n_rows = labels.shape
    result = Election(np.empty(n_rows, labels.dtype), np.empty(n_rows), np.empty(n_rows, bool))
    first, in_place = 0, labels.dtype == np.int64 and labels.flags.c_contiguous
    while first < n_rows:
        part, rows = None, range(first, min(first + 1 + _LONG_BLOCK // n_members, n_rows))
        # Finding the integers' range would take as long as the vote, so it is guessed from a few rows.
        if in_place and len(span := _span(labels[:, first : first + 256])) <= _BLOCK:
            part = elect(labels, shares, keys[first : rows.stop], rows, span)
        if part is None:
            rows = rows[: 1 + _BLOCK // n_members]
            part = _elect_block(labels[:, first : rows.stop], shares, keys[first : rows.stop])
        for whole, own in zip(result, part, strict=True):
            whole[first : rows.stop] = own
        first = rows.stop
    return result


def _vote(labels: Any, weights: Any, random_state: Any) -> Election:
    labels = _read_ballots(labels)
    seed = check_random_state(0 if random_state is None else random_state).randint(2**62, dtype=np.int64)
    return hold_election(labels, read_shares(weights, len(labels)), np.arange(seed, seed + labels.shape[1]))


def plurality_vote(labels: Any, weights: Any = None, random_state: Any = None) -> np.ndarray:
    """By row, the label with the most weight.

    A tie is drawn evenly among the tied labels, from the seed and the row's position, whatever their names are.
    `random_state=None` is the seed 0, so the same call always gives the same answer.
    """
    return _vote(labels, weights, random_state).winners


def majority_vote(labels: Any, weights: Any = None, threshold: float = 0.5) -> tuple[np.ndarray, np.ndarray]:
    """By row, the leading label, and whether it is accepted: whether its share of the weight is above `threshold`."""
    if not isinstance(threshold, Real) or not 0 <= float(threshold) < 1:
        raise ValueError(f"threshold must be at least 0 and below 1. Got {threshold!r} instead.")
    winners, support, is_tied = _vote(labels, weights, None)
    return winners, (support > threshold + ROUNDING) & ~is_tied
