"""The rows and columns of each blind tree. Without weights, drawing them costs nothing for the rows left out."""

from typing import NamedTuple

import numpy as np

from ensemblage.engine.native.jit import kernel
from ensemblage.engine.native.machine import bare
from ensemblage.engine.native.memory import frozen
from ensemblage.engine.random import below, draw

_ROWS, _COLUMNS = -2, -3  # Counters that no node of a tree has.


@kernel
def _draw(seeds: np.ndarray, stream: int, replace: bool, is_taken: np.ndarray, drawn: np.ndarray) -> None:
    """Without replacement this is Floyd's method: each draw has one more unit to choose from, which a repeat takes."""
    n_trees, n_units, size = len(seeds), len(is_taken), len(drawn) // len(seeds)
    seeds, is_taken, drawn = bare((seeds, is_taken, drawn))
    for tree in range(n_trees):
        seed = draw(seeds[tree], stream)
        for i in range(size):
            newest = n_units - 1 if replace else n_units - size + i
            unit = below(draw(seed, i), newest + 1)
            unit = drawn[tree * size + i] = newest if is_taken[unit] else unit
            is_taken[unit] = not replace
        for i in range(size):
            is_taken[drawn[tree * size + i]] = 0


def _uniform(seeds: np.ndarray, stream: int, n_units: int, size: int, replace: bool) -> np.ndarray:
    drawn = np.empty((len(seeds), size), np.int32)
    _draw(frozen(np.ascontiguousarray(seeds)), stream, replace, np.zeros(n_units, np.uint8), drawn.reshape(-1))
    return drawn


class Samples(NamedTuple):
    """How the trees of one fit draw from a table. Where all trees get the same, the methods give it just once."""

    n_rows: int
    n_columns: int
    rows_each: int
    columns_each: int
    replace: bool = False
    weights: np.ndarray | None = None

    def rows(self, seeds: np.ndarray) -> np.ndarray:
        """By seed and draw."""
        if self.rows_each == self.n_rows and not self.replace:
            return np.arange(self.n_rows, dtype=np.int32)[None]
        if self.weights is None:
            return _uniform(seeds, _ROWS, self.n_rows, self.rows_each, self.replace)
        chances = np.maximum(self.weights / self.weights.max(), 1e-200)
        chances /= chances.sum()
        # NumPy keeps RandomState's stream fixed, so a saved model's samples can be drawn again.
        streams = map(np.random.RandomState, seeds)
        return np.array([each.choice(self.n_rows, self.rows_each, self.replace, chances) for each in streams], np.int32)

    def columns(self, seeds: np.ndarray) -> np.ndarray:
        """By seed, in order."""
        if self.columns_each == self.n_columns:
            return np.arange(self.n_columns, dtype=np.int32)[None]
        return np.sort(_uniform(seeds, _COLUMNS, self.n_columns, self.columns_each, False))
