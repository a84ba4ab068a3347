"""For each row, the rows that share the most leaves with it.

A row counts its meetings with the residents of its own leaves, and keeps only the best, so no matrix of pairs exists.
Rows that reach the same leaf in every tree are of one kind, and count as one: where leaves are huge, kinds are few.
"""

from typing import Any, NamedTuple

import numpy as np

from ensemblage.engine.native.jit import inlined, kernel
from ensemblage.engine.native.machine import LOW, bare, pack, prefetch
from ensemblage.engine.native.threads import count_tasks, share
from ensemblage.engine.predict import Predictor
from ensemblage.engine.residents import Residents, leaves_by_tree, list_residents
from ensemblage.engine.sorting import pop, push
from ensemblage.engine.table import NODES

_FEWEST_MEETINGS, _MOST_MEETINGS = 2**16, 2**26  # Per task.


class Kinds(NamedTuple):
    of_row: np.ndarray
    starts: np.ndarray  # A kind's rows are `rows[starts[kind] : starts[kind + 1]]`, in order.
    rows: np.ndarray


def _sort_into_kinds(predictor: Predictor, matrix: Any, threads: int) -> tuple[Kinds, np.ndarray]:
    """The kinds, and their leaves by tree and kind. Rows are told apart by a 64-bit hash of their leaves."""
    leaves, hashes = leaves_by_tree(predictor, matrix, threads), np.zeros(matrix.shape[0], np.int64)
    for reached, factor in zip(leaves, np.random.default_rng(0).integers(2**63, size=len(leaves)), strict=True):
        hashes += reached * factor
    # Kinds with a leaf in common get neighbouring numbers, so that a row's counts lie close together.
    rows = np.lexsort((hashes, leaves[0]))
    is_first = np.append(True, np.diff(hashes[rows]) != 0)
    of_row = np.empty_like(rows)
    of_row[rows] = np.cumsum(is_first) - 1
    starts = np.append(np.flatnonzero(is_first), len(rows))
    return Kinds(of_row, starts, rows), leaves.take(rows[is_first], axis=1)


@inlined
def _count_meetings(leaves: np.ndarray, n_trees: int, residents: Residents, counts: np.ndarray, met: np.ndarray) -> int:
    """Returns how many kinds it has listed in `met`."""
    n_met = 0
    for tree in range(n_trees):
        prefetch(residents.rows, residents.starts[leaves[tree]])
    for tree in range(n_trees):
        for i in range(residents.starts[leaves[tree]], residents.starts[leaves[tree] + 1]):
            kind = met[n_met] = residents.rows[i]
            n_met += counts[kind] == 0
            counts[kind] += 1
    return n_met


@kernel
def _find_nearest(
    leaves: np.ndarray, residents: Residents, kinds: Kinds, counts: np.ndarray, met: np.ndarray, nearest: np.ndarray
) -> None:
    """`leaves` is by row and tree. Each row of `nearest` gets `pack(-meetings, row)`, in order."""
    n_trees, n_wanted = leaves.shape[1], nearest.shape[1]
    residents, kinds, counts, met = bare((residents, kinds, counts, met))
    for query in range(len(leaves)):
        heap, size = bare(nearest[query]), 0
        n_met = _count_meetings(bare(leaves[query]), n_trees, residents, counts, met)
        for i in range(n_met):
            count = counts[met[i]]
            if size == n_wanted and pack(-count, 0) > heap[0]:
                continue
            for place in range(kinds.starts[met[i]], kinds.starts[met[i] + 1]):
                key = pack(-count, kinds.rows[place])
                if size == n_wanted:
                    if key > heap[0]:
                        break
                    size -= 1
                    pop(heap, size)
                push(heap, size, key)
                size += 1
        stranger = 0
        while size < n_wanted:
            if not counts[kinds.of_row[stranger]]:
                push(heap, size, stranger)
                size += 1
            stranger += 1
        for place in range(n_wanted - 1, -1, -1):
            heap[place] = pop(heap, place)
        for i in range(n_met):
            counts[met[i]] = 0


def nearest_rows(
    predictor: Predictor, matrix: Any, among: Any, n_wanted: int, threads: int
) -> tuple[np.ndarray, np.ndarray]:
    """By row and rank: the share of trees in which the two meet, and the row of `among`. Ties go to the earlier.

    If `among` is None, they are the other rows of `matrix`. There must be `n_wanted` to choose from.
    """
    table, asking = predictor.table, _sort_into_kinds(predictor, matrix, threads)
    (queries, query_leaves), (kinds, leaves) = (
        asking,
        asking if among is None else _sort_into_kinds(predictor, among, threads),
    )
    residents, n_kinds, n_queries = list_residents(table, leaves, threads), leaves.shape[1], query_leaves.shape[1]
    nearest = np.empty((n_queries, n_wanted + (among is None)), np.int64)
    most_meetings = int(np.maximum.reduceat(np.diff(residents.starts), table.starts[:-1, NODES]).sum())
    n_tasks = count_tasks(n_queries * (most_meetings + n_wanted), _FEWEST_MEETINGS, _MOST_MEETINGS, threads)
    step = -(-n_queries // n_tasks)

    def search(first: int) -> None:
        block, (counts, met) = slice(first, first + step), np.zeros((2, n_kinds + 1), np.int32)
        _find_nearest(query_leaves[:, block].T.copy(), residents, kinds, counts, met, nearest[block])

    share(search, range(0, n_queries, step), threads)
    nearest = nearest[queries.of_row]
    if among is None:
        # A row is missing from its own list only if enough earlier ones are just like it. Then the last has to go.
        is_spare = (nearest & LOW) == np.arange(len(nearest))[:, None]
        is_spare[:, -1] |= ~is_spare.any(axis=1)
        nearest = nearest[~is_spare].reshape(-1, n_wanted)
    return -(nearest >> 32) / table.n_trees, nearest & LOW
