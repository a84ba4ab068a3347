"""Grow many deep trees on one encoded table, in batches that threads share out."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from ensemblage.engine.codes import Codes, encode
from ensemblage.engine.deep.allocate import draft_for, new_draft, new_rare, new_work
from ensemblage.engine.deep.finish import finish
from ensemblage.engine.deep.grow import grow_trees
from ensemblage.engine.deep.members import list_members
from ensemblage.engine.deep.prune import prune
from ensemblage.engine.deep.state import Draft, Problem, Rules, Targets, Work
from ensemblage.engine.native.threads import count_tasks, stream
from ensemblage.engine.table import NodeTable
from ensemblage.engine.values import values_of

Weigh = Callable[[np.ndarray], np.ndarray]

_FEWEST_ROWS, _MOST_ROWS = 2**12, 2**15  # Per batch: enough to dwarf the calls from Python, and to stay in the cache.
_CELLS_FOR_THREADS = 2**12


class _Grower:
    """Grows a fixed number of batches on any threads.

    Fresh memory is slow at first touch, so a batch passes its scratch on to a later one. The peak of memory comes as
    the last trees are written, so by then the scratch and the codes have been let go.
    """

    def __init__(self, codes: Codes, targets: Targets, rules: Rules, batches: list[np.ndarray], threads: int) -> None:
        self.targets, self.rules, self.most_trees = targets, rules, len(batches[0])
        self.turns = [(codes, later >= threads) for later in range(len(batches))]
        self.idle: list[tuple[Draft, Work]] = []
        self.stop = np.zeros(1, np.uint8)

    def _scratch(self, codes: Codes) -> tuple[Draft, Work]:
        try:
            return self.idle.pop()
        except IndexError:
            return new_draft(self.most_trees, codes, self.rules), new_work(codes, self.targets, self.rules)

    @contextmanager
    def draft(self, seeds: np.ndarray, weigh: Weigh) -> Iterator[Draft]:
        codes, has_heir = self.turns.pop()
        room, work = self._scratch(codes)
        draft, room = grow_draft(codes, self.targets, self.rules, seeds, weigh, room, work, self.stop)
        bequest = [(room, work)] if has_heir else []
        del codes, work
        yield draft
        self.idle.extend(bequest)


def grow_draft(
    codes: Codes, targets: Targets, rules: Rules, seeds: np.ndarray, weigh: Weigh, room: Draft, work: Work, stop: Any
) -> tuple[Draft, Draft]:
    """The trees of `seeds`, and the room that they turned out to need."""
    while True:
        draft = draft_for(list_members(weigh(seeds), targets, room.members), room)
        if grow_trees(codes, targets, rules, seeds, draft, work, new_rare(codes, targets, rules, work), stop):
            return draft, room
        room = with_more_words(room, stop)


def with_more_words(room: Draft, stop: np.ndarray) -> Draft:
    """Room to try again, after the grower gave up. Unless it was stopped, it ran out of words."""
    if stop[0]:
        raise KeyboardInterrupt
    return room._replace(words=np.empty(8 * len(room.words), np.int64))


def grow_forest(problem: Problem, seeds: np.ndarray, weigh: Weigh, threads: int) -> Iterator[NodeTable]:
    """Yield the trees of `seeds`, a few at a time and in order. `weigh(seeds)` gives weights by tree and row."""
    if not len(seeds):
        return
    matrix, level_counts, targets, rules, ccp_alpha = problem
    values, n_rows = values_of(matrix, bool(level_counts.any())), matrix.shape[0] * len(seeds)
    is_small = n_rows * rules.max_features < _CELLS_FOR_THREADS
    n_batches = min(count_tasks(n_rows, _FEWEST_ROWS, _MOST_ROWS, threads), len(seeds))
    batches = np.array_split(np.array(seeds), n_batches)
    grower = _Grower(
        encode(matrix, level_counts, spaced=rules.random, threads=threads), targets, rules, batches, threads
    )

    def grow_batch(seeds: np.ndarray) -> NodeTable:
        with grower.draft(seeds, weigh) as draft:
            if ccp_alpha:
                prune(draft, ccp_alpha)
            return finish(draft, values, level_counts, targets, rules, seeds)

    try:
        yield from map(grow_batch, batches) if is_small else stream(grow_batch, batches, threads)
    finally:
        grower.stop[0] = 1
