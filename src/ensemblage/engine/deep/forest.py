"""Grow many deep trees on one encoded table, in batches that threads share out."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ensemblage.engine.codes import encode
from ensemblage.engine.deep.finish import finish
from ensemblage.engine.deep.grow import DONE, STOPPED, grow_trees
from ensemblage.engine.deep.members import list_members
from ensemblage.engine.deep.prune import prune
from ensemblage.engine.deep.state import Rules, Targets, new_draft, new_rare, new_work
from ensemblage.engine.native.threads import stream
from ensemblage.engine.table import INLINE_LEVELS, NodeTable
from ensemblage.engine.values import values_of

_ROWS_PER_BATCH = 2**16  # Enough work to dwarf the calls from Python.
_ROWS_FOR_THREADS = 2**12
_WIDEST_BY_ROW = 128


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
    n_rows, n_columns = matrix.shape
    by_column = n_columns > _WIDEST_BY_ROW and rules.max_features < n_columns
    codes = encode(matrix, level_counts, spaced=rules.random, by_column=by_column, threads=threads)
    values = values_of(matrix)
    rules = rules._replace(min_gain=rules.min_gain and rules.min_gain / max(targets.impurity_unit, 5e-324))
    most_levels = int(level_counts.max())
    stop = np.zeros(1, np.uint8)

    def grow_batch(seeds: np.ndarray) -> NodeTable:
        weights = weigh(seeds)
        n_words = weights.size * (most_levels >= INLINE_LEVELS) + most_levels + 1
        while True:
            draft = new_draft(list_members(weights, targets), rules, n_words)
            work = new_work(codes, targets, rules, int(np.diff(draft.members.starts).max()))
            outcome = grow_trees(codes, targets, rules, seeds, draft, work, new_rare(codes, targets, rules, work), stop)
            del work
            if outcome == DONE:
                break
            if outcome == STOPPED:
                raise KeyboardInterrupt
            n_words *= 4
        if ccp_alpha:
            prune(draft, weights, ccp_alpha / max(targets.impurity_unit, 5e-324))
        return finish(draft, values, codes.level_counts, targets, rules, seeds, weights)

    if n_rows * len(seeds) * rules.max_features < _ROWS_FOR_THREADS:
        yield grow_batch(np.array(seeds))
        return
    most = max(1, _ROWS_PER_BATCH // n_rows)
    n_batches = min(-(-len(seeds) // (most * threads)) * threads, len(seeds))
    try:
        yield from stream(grow_batch, np.array_split(np.array(seeds), n_batches), threads)
    finally:
        stop[0] = 1
