"""Grow many blind trees, in batches that threads share out."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ensemblage.engine.blind.grow import grow_trees
from ensemblage.engine.blind.levels import MOST_LISTED
from ensemblage.engine.blind.samples import Samples
from ensemblage.engine.blind.state import MOST_GUARDS, Data, Picks, Rules, Work
from ensemblage.engine.native.lanes import LANES
from ensemblage.engine.native.memory import frozen
from ensemblage.engine.native.threads import count_tasks, stream
from ensemblage.engine.sorting import DIGITS
from ensemblage.engine.table import NodeTable, blank_table
from ensemblage.engine.values import values_of

_FEWEST_ROWS, _MOST_ROWS = 2**13, 2**20  # Per batch.
_CACHED_ROWS = 2**12  # A sample of so few stays in the cache, however the table is laid out.
_FIRST_WORDS = 2**12


def usual_lengths(most_rows: int) -> np.ndarray:
    """For n from 0, c(n) = 2 H(n - 1) - 2 (n - 1) / n = 2 (1/2 + ... + 1/n): the mean depth of n isolated rows."""
    return np.append([0.0, 0.0], np.cumsum(2 / np.arange(2, most_rows + 1)))


def _picks(by_tree: np.ndarray) -> Picks:
    n_trees, size = by_tree.shape
    return Picks(size, size * (n_trees > 1), frozen(by_tree))


def _new_work(n_rows: int, n_nodes: int, n_levels: int) -> Work:
    n_met = min(n_rows, n_levels) + 2
    n_keys = n_met + MOST_LISTED // 32
    rows, right_rows = np.zeros((2, n_rows + 2 * LANES), np.int32)
    starts, sizes, depths, parents, columns = np.empty((5, n_nodes), np.int32)
    slots = np.zeros(n_levels + 1, np.int32), np.empty(n_levels + 1), np.empty(n_met, np.int32)
    keys, spare = np.empty((2, n_keys + DIGITS), np.int64)
    return Work(
        rows, right_rows, np.empty(n_rows + LANES), starts, sizes, depths, parents, columns, *slots, keys, spare
    )


def grow_forest(
    matrix: Any, level_counts: np.ndarray, rules: Rules, samples: Samples, seeds: np.ndarray, threads: int
) -> Iterator[NodeTable]:
    """Yield the trees of `seeds`, a few at a time and in order."""
    if not len(seeds):
        return
    size, n_levels = samples.rows_each, int(level_counts.max())
    if isinstance(matrix, np.ndarray) and size > _CACHED_ROWS and size * len(seeds) > matrix.size:
        matrix = np.asfortranarray(matrix)
    weights = None if rules.isolates else samples.weights  # A sample that was drawn by weight has had its due.
    arrays = frozen(np.empty(0) if weights is None else weights), frozen(usual_lengths(size))
    data = Data(values_of(matrix, n_levels > 0), frozen(level_counts), weights is not None, *arrays)
    most_leaves = min(size, 2 ** min(rules.max_depth, 31), rules.max_leaves) + MOST_GUARDS * (n_levels > 0)
    stop = np.zeros(1, np.uint8)

    def grow_batch(seeds: np.ndarray) -> NodeTable:
        rows, columns = _picks(samples.rows(seeds)), _picks(samples.columns(seeds))
        work, n_leaves = _new_work(size, 2 * most_leaves, n_levels), most_leaves * len(seeds)
        n_words = _FIRST_WORDS + n_levels // 32
        while not stop[0]:
            table = blank_table(1, len(seeds), (2 * n_leaves, n_leaves, n_words, 0), np.empty)
            flat = table._replace(starts=table.starts.reshape(-1), nodes=table.nodes.reshape(-1))
            if grow_trees(data, rules, frozen(seeds), rows, columns, flat, work, stop):
                return table.trees(0, len(seeds))
            n_words *= 8
        raise KeyboardInterrupt

    n_batches = min(count_tasks(size * len(seeds), _FEWEST_ROWS, _MOST_ROWS, threads), len(seeds))
    batches, is_small = np.array_split(seeds, n_batches), size * len(seeds) < 2 * _FEWEST_ROWS
    try:
        yield from map(grow_batch, batches) if is_small else stream(grow_batch, batches, threads)
    finally:
        stop[0] = 1
