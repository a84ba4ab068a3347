"""Grow many deep trees on one encoded table, in batches that threads share out."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from ensemblage.engine.codes import Codes, encode
from ensemblage.engine.deep.allocate import draft_for, new_draft, new_rare, new_work
from ensemblage.engine.deep.finish import finish
from ensemblage.engine.deep.grow import DONE, STOPPED, grow_trees
from ensemblage.engine.deep.members import list_members
from ensemblage.engine.deep.prune import prune
from ensemblage.engine.deep.state import Draft, Rules, Targets, Work
from ensemblage.engine.native.threads import count_tasks, stream
from ensemblage.engine.table import INLINE_LEVELS, NodeTable
from ensemblage.engine.values import values_of

Weigh = Callable[[np.ndarray], np.ndarray]

_FEWEST_ROWS, _MOST_ROWS = 2**12, 2**15  # Per batch: enough to dwarf the calls from Python, and to stay in the cache.
_CELLS_FOR_THREADS = 2**12


class Problem(NamedTuple):
    """What trees are to learn, and by which rules."""

    matrix: Any
    level_counts: np.ndarray
    targets: Targets
    rules: Rules
    ccp_alpha: float


class Grower:
    """Encodes a table, and grows up to `n_batches` batches of trees on it, `at_once` of them at a time.

    Fresh memory is slow at first touch, so a batch passes its scratch on to a later one. The peak of memory comes as
    the last trees are written, so by then the scratch and the codes have been let go.
    """

    def __init__(self, problem: Problem, n_batches: int, most_trees: int, at_once: int, threads: int) -> None:
        matrix, self.level_counts, self.targets, rules, ccp_alpha = problem
        unit = max(self.targets.impurity_unit, 5e-324)
        self.rules, self.ccp_alpha = rules._replace(min_gain=rules.min_gain / unit), ccp_alpha / unit
        self.values, self.most_trees = values_of(matrix, bool(self.level_counts.any())), most_trees
        codes = encode(matrix, self.level_counts, spaced=rules.random, threads=threads)
        self.turns = [(codes, later >= at_once) for later in range(n_batches)]
        self.idle: list[tuple[Draft, Work]] = []
        self.stop = np.zeros(1, np.uint8)

    def _scratch(self, codes: Codes) -> tuple[Draft, Work]:
        try:
            return self.idle.pop()
        except IndexError:
            n_levels = int(codes.level_counts.max())
            n_words = codes.n_rows * (n_levels >= INLINE_LEVELS) + n_levels + 1
            room = new_draft(self.most_trees, codes.n_rows, self.rules, n_words)
            return room, new_work(codes, self.targets, self.rules)

    @contextmanager
    def grown(self, seeds: np.ndarray, weigh: Weigh) -> Iterator[tuple[NodeTable, Draft]]:
        """One batch, and its draft, which is only lent. `weigh(seeds)` gives weights by tree and row."""
        codes, has_heir = self.turns.pop()
        room, work = self._scratch(codes)
        while True:
            draft = draft_for(list_members(weigh(seeds), self.targets, room.members), room)
            rare = new_rare(codes, self.targets, self.rules, work)
            outcome = grow_trees(codes, self.targets, self.rules, seeds, draft, work, rare, self.stop)
            if outcome == DONE:
                break
            if outcome == STOPPED:
                raise KeyboardInterrupt
            room = room._replace(words=np.empty(8 * len(room.words), np.int64))
        bequest = [(room, work)] if has_heir else []
        del codes, work, rare
        if self.ccp_alpha:
            prune(draft, self.ccp_alpha)
        yield finish(draft, self.values, self.level_counts, self.targets, self.rules, seeds), draft
        self.idle.extend(bequest)


def grow_forest(problem: Problem, seeds: np.ndarray, weigh: Weigh, threads: int) -> Iterator[NodeTable]:
    """Yield the trees of `seeds`, a few at a time and in order."""
    if not len(seeds):
        return
    n_rows = problem.matrix.shape[0] * len(seeds)
    is_small = n_rows * problem.rules.max_features < _CELLS_FOR_THREADS
    n_batches = min(count_tasks(n_rows, _FEWEST_ROWS, _MOST_ROWS, threads), len(seeds))
    batches = np.array_split(np.array(seeds), n_batches)
    grower = Grower(problem, n_batches, len(batches[0]), threads, threads)

    def grow_batch(seeds: np.ndarray) -> NodeTable:
        with grower.grown(seeds, weigh) as (table, _):
            return table

    try:
        yield from map(grow_batch, batches) if is_small else stream(grow_batch, batches, threads)
    finally:
        grower.stop[0] = 1
