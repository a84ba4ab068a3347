"""Grow many deep trees on one encoded table, in batches that threads share out."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ensemblage.engine.codes import encode
from ensemblage.engine.deep.finish import finish
from ensemblage.engine.deep.grow import DONE, STOPPED, grow_trees
from ensemblage.engine.deep.members import list_members
from ensemblage.engine.deep.prune import prune
from ensemblage.engine.deep.state import (
    Draft,
    Rules,
    Targets,
    Work,
    first_trees,
    new_draft,
    new_rare,
    new_work,
)
from ensemblage.engine.native.threads import stream
from ensemblage.engine.table import INLINE_LEVELS, NodeTable
from ensemblage.engine.values import values_of

_ROWS_PER_BATCH = 2**16  # Enough work to dwarf the calls from Python.
_CELLS_FOR_THREADS = 2**12



def grow_forest(
    matrix: Any,
    level_counts: np.ndarray,
    targets: Targets,
    rules: Rules,
    ccp_alpha: float,
    seeds: np.ndarray,
    weigh: Callable[[np.ndarray], np.ndarray],
    threads: int,
) -> Iterator[NodeTable]:
    """Yield the trees of `seeds`, a few at a time and in order. `weigh(seeds)` gives weights by tree and row."""
    if not len(seeds):
        return
    n_rows = matrix.shape[0]
    codes = encode(matrix, level_counts, spaced=rules.random, threads=threads)
    values = values_of(matrix)
    unit = max(targets.impurity_unit, 5e-324)
    rules = rules._replace(min_gain=rules.min_gain / unit)
    most_levels, stop = int(level_counts.max()), np.zeros(1, np.uint8)
    is_small = n_rows * len(seeds) * rules.max_features < _CELLS_FOR_THREADS
    n_batches = 1 if is_small else min(math.ceil(len(seeds) * n_rows / _ROWS_PER_BATCH / threads) * threads, len(seeds))
    batches = np.array_split(np.array(seeds), n_batches)
    idle: list[tuple[Draft, Work]] = []  # Fresh memory is slow at first touch, so threads pass theirs on.

    def grow_batch(seeds: np.ndarray) -> NodeTable:
        try:
            room, work = idle.pop()
        except IndexError:
            n_words = n_rows * (most_levels >= INLINE_LEVELS) + most_levels + 1
            room, work = new_draft(len(batches[0]), n_rows, rules, n_words), new_work(codes, targets, rules)
        weights, rare = weigh(seeds), new_rare(codes, targets, rules, work)
        while True:
            draft = first_trees(room, len(seeds))
            list_members(weights, targets, draft.members)
            outcome = grow_trees(codes, targets, rules, seeds, draft, work, rare, stop)
            if outcome == DONE:
                break
            if outcome == STOPPED:
                raise KeyboardInterrupt
            room = room._replace(words=np.empty(8 * len(room.words), np.int64))
        if ccp_alpha:
            prune(draft, weights, ccp_alpha / unit)
        table = finish(draft, values, codes.level_counts, targets, rules, seeds, weights)
        idle.append((room, work))
        return table

    try:
        yield from map(grow_batch, batches) if is_small else stream(grow_batch, batches, threads)
    finally:
        stop[0] = 1
