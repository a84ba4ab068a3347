"""Grow deep trees on one encoded table, where each has its own columns, targets and rules."""

from collections.abc import Iterable, Iterator
from threading import get_ident
from typing import Any, NamedTuple

import numpy as np

from ensemblage.engine.codes import Codes, encode
from ensemblage.engine.deep.allocate import new_draft, new_work
from ensemblage.engine.deep.finish import finish
from ensemblage.engine.deep.forest import grow_draft
from ensemblage.engine.deep.prune import prune
from ensemblage.engine.deep.state import Draft, Problem, Work
from ensemblage.engine.native.lanes import LANES
from ensemblage.engine.native.threads import stream
from ensemblage.engine.table import COLUMN_SHIFT, NodeTable
from ensemblage.engine.values import Values, values_of

_CELLS_FOR_THREADS = 2**14  # A smaller tree is grown in less time than threads lose in passing Python between them.


class Variant(NamedTuple):
    """One tree's task. Its rules are about its own `columns`; its matrix is the whole one that all variants share."""

    seed: int
    problem: Problem
    weights: np.ndarray
    columns: np.ndarray | None


def renumber_columns(links: np.ndarray, is_split: np.ndarray, numbers: np.ndarray) -> None:
    """Make the splits on each column c read column `numbers[c]`."""
    columns = (links[is_split] >> COLUMN_SHIFT) - 1
    links[is_split] += numbers[columns] - columns << COLUMN_SHIFT


def _narrowed(codes: Codes, columns: np.ndarray) -> Codes:
    """A copy of some columns. It costs less than one level of a tree, and the search then reads adjacent cells."""
    n_rows, n_columns = codes.n_rows, len(columns)
    narrow = codes._replace(n_columns=n_columns, level_counts=codes.level_counts[columns])
    if not codes.is_sparse:
        cells = np.empty(n_rows * n_columns + LANES, np.int32)
        codes.cells[:-LANES].reshape(n_rows, -1).take(columns, 1, cells[:-LANES].reshape(n_rows, -1), "clip")
        return narrow._replace(cells=cells)
    sizes = np.diff(codes.column_starts)[columns]
    starts = np.cumulative_sum(sizes, include_initial=True)
    kept = np.repeat(codes.column_starts[columns] - starts[:-1], sizes) + np.arange(starts[-1])
    rows = codes.cell_rows[kept]
    return narrow._replace(
        cells=codes.cells[kept],
        column_starts=starts,
        cell_rows=rows,
        zero_codes=codes.zero_codes[columns],
        row_starts=np.cumulative_sum(np.bincount(rows, minlength=n_rows), include_initial=True),
        row_columns=np.repeat(np.arange(n_columns, dtype=np.int32), sizes)[rows.argsort(kind="stable")],
    )


class _Grower:
    """Grows single trees on any threads. Scratch is sized for the whole table, so that it serves any of its columns."""

    def __init__(self, threads: int) -> None:
        self.threads, self.stop = threads, np.zeros(1, np.uint8)
        self.encodings: dict[bool, tuple[Codes, Values]] = {}  # Random splits and best ones need different codes.
        self.idle: dict[int, tuple[Any, Draft, Work]] = {}  # By thread: what its last tree was like, and the scratch.

    def prepare(self, variant: Variant) -> Variant:
        matrix, level_counts, _, rules, _ = variant.problem
        if rules.random not in self.encodings:
            codes = encode(matrix, level_counts, spaced=rules.random, threads=self.threads)
            self.encodings[rules.random] = codes, values_of(matrix, bool(level_counts.any()))
        return variant

    def grow(self, variant: Variant) -> NodeTable:
        seed, (_, level_counts, targets, rules, ccp_alpha), weights, columns = variant
        (codes, values), seeds = self.encodings[rules.random], np.array([seed], np.int64)
        kind = [targets.loss, *(rule for rule in rules if not isinstance(rule, np.ndarray))]
        if (last := self.idle.get(get_ident())) is None or last[0] != kind:
            last = kind, new_draft(1, codes, rules), new_work(codes, targets, rules)
        _, room, work = last
        own = codes if columns is None else _narrowed(codes, columns)
        draft, room = grow_draft(own, targets, rules, seeds, lambda _: weights[None], room, work, self.stop)
        if ccp_alpha:
            prune(draft, ccp_alpha)
        if columns is not None:
            nodes = slice(draft.node_starts[-1])
            renumber_columns(draft.link[nodes], draft.left[nodes] != 0, columns)
        self.idle[get_ident()] = kind, room, work
        return finish(draft, values, level_counts, targets, rules, seeds)


def grow_varied(variants: Iterable[Variant], n_cells: int, threads: int) -> Iterator[NodeTable]:
    """Yield a tree for each variant, in order. Its splits name the columns of the whole table, which has `n_cells`."""
    grower = _Grower(threads)
    tasks: Any = map(grower.prepare, variants)  # One by one on this thread, since encoding waits for the pool.
    try:
        yield from map(grower.grow, tasks) if n_cells < _CELLS_FOR_THREADS else stream(grower.grow, tasks, threads)
    finally:
        grower.stop[0] = 1
