"""Break ties in a vote by a draw that the seed and the row's content fix: fair, repeatable, and alike in any batch."""

import math
import zlib
from typing import Any

import numpy as np
from scipy import sparse

from ensemblage.base.foreign import take_rows
from ensemblage.columns.opening import open_table
from ensemblage.columns.values import kind_of, read_value


def scramble(words: np.ndarray) -> np.ndarray:
    """The finaliser of SplitMix64, on arrays."""
    words = (words ^ words >> 30) * 0xBF58476D1CE4E5B9
    words = (words ^ words >> 27) * 0x94D049BB133111EB
    return words ^ words >> 31


def _as_number(cell: Any) -> float:
    try:
        if (kind := kind_of(cell)) != "category":
            return math.nan if kind == "empty" else read_value(kind, cell)
    except ValueError:
        pass  # What a cell may hold is for the members to say.
    return zlib.crc32(str(cell).encode(errors="replace"))


def _numbers(X: Any) -> Any:
    """`X` as floats that do not depend on its container or its types."""
    table = open_table(X if len(X.shape) == 2 else X.reshape(len(X), -1))
    if not table.non_numeric():
        return table.numbers()
    if isinstance(table.data, np.ndarray):  # Its cells need not be hashable.
        return np.array([list(map(_as_number, row)) for row in table.data])
    return np.column_stack([table.column(index).to_floats("number", _as_number) for index in range(table.shape[1])])


def row_keys(X: Any) -> np.ndarray:
    """A hash of each row. Zeros add nothing to it, so that a sparse row has the key of its dense twin."""
    cells = sparse.coo_array(_numbers(X), dtype=np.float64)
    cells.eliminate_zeros()
    bits = np.where(np.isnan(cells.data), np.nan, cells.data).view(np.uint64)
    keys = np.zeros(X.shape[0], np.uint64)
    np.add.at(keys, cells.row, scramble(scramble(bits) + cells.col.astype(np.uint64)))
    return keys


def break_ties(votes: np.ndarray, X: Any, seed: int) -> None:
    """In `votes`, by row of `X` and class, raise one of the leading classes by the last bit wherever several lead."""
    leads = (votes == votes.max(axis=1, keepdims=True)) & (votes > 0)
    if (rows := np.flatnonzero(leads.sum(axis=1) > 1)).size:
        tickets = scramble(np.arange(votes.shape[1], dtype=np.uint64) + (seed + 1 << 32))
        lots = scramble(row_keys(take_rows(X, rows))[:, None] + tickets) | 1
        winners = (lots * leads[rows]).argmax(axis=1)
        votes[rows, winners] = np.nextafter(votes[rows, winners], np.inf)
