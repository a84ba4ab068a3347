"""The predictor of every tree model: leaves, or sums of leaf values, for a batch or one row.

The walk serves any table and input. For dense batches and small trees of width 1 the sieve is many times as fast,
and for a few rows so is a walk of one row at a time. All three give the same bits.
"""

import math
from functools import partial
from typing import Any

import numpy as np

from ensemblage.engine.native.jit import Compiled, unchecked
from ensemblage.engine.native.lanes import LANES
from ensemblage.engine.native.memory import frozen
from ensemblage.engine.native.threads import count_tasks, share
from ensemblage.engine.rows import Rows
from ensemblage.engine.sieve import sets
from ensemblage.engine.sieve.plan import Plan, plan_of
from ensemblage.engine.sieve.sift import make_room, sift
from ensemblage.engine.singly import room_size, walk_singly
from ensemblage.engine.table import SIGN, NodeTable
from ensemblage.engine.values import SPARSE, Values, values_of
from ensemblage.engine.walk import BLOCK, Trees, Walkers, walk

_KEYS_AT_ONCE = 2**18
_LONG_ROW = 2**12
_FEWEST_WALKS = 2**13  # Per task.
_MOST_WALKS = 2**20  # A fraction of a second, so that Ctrl-C is seen.

_PLAN_WALKS, _PLAN_ROWS = 2**14, 300  # Making the sieve's plan takes as long as these walks, and these rows besides.
_FEWEST_SIFTED_ROWS = 16
_SPLITS_PER_WALK = 4  # The sieve splits this many sets while the walk takes one row down one tree.
_FEWEST_SPLITS = 2**15  # Per task.
_MOST_SPLITS = 2**21

_FLOAT = np.dtype(np.float64)
_NO_SKIP, _NO_SUMS, _NO_LEAVES = frozen(np.empty(0, np.uint8)), np.empty(0), np.empty(0, np.int64)


class Predictor:
    """Reads a table unchecked: it must come from a grower, or have passed `packing.unpack`.

    The trees of a table of width 1 take turns over `n_outputs` sums: tree t adds to sum t % n_outputs.
    """

    def __init__(self, table: NodeTable, level_counts: np.ndarray, n_outputs: int = 1) -> None:
        self.table, self.level_counts, self.n_outputs = table, level_counts, n_outputs
        self.n_trees = table.n_trees
        outputs = np.arange(table.n_trees) % n_outputs
        arrays = table.starts, table.nodes, table.words, table.entry_places, table.entry_values, level_counts, outputs
        traits = bool(level_counts.any()), bool(table.words.size), len(level_counts) > _LONG_ROW
        self._trees = Trees(table.n_trees, table.width, table.width * n_outputs, *traits, *map(frozen, arrays))
        self._row_shape, self._sums_shape = (len(level_counts),), (self._trees.n_sums,)
        self._idle_walkers: list[Compiled] = []
        self._plan: Plan | None = None
        self._rows_until_plan = _PLAN_ROWS + _PLAN_WALKS // table.n_trees

    def __reduce__(self) -> tuple[Any, ...]:
        return Predictor, (self.table, self.level_counts, self.n_outputs)

    def sums(
        self, matrix: Any, threads: int, skip: np.ndarray | None = None, start: np.ndarray | float | None = None
    ) -> np.ndarray:
        """By row and value: `start`, to which each tree is added in turn.

        `skip` has a bit by tree and row (little end first), set where the tree is left out.
        """
        n_rows, n_columns = matrix.shape
        self._check_width(n_columns)
        sums, is_dense = np.empty((n_rows, self._trees.n_sums)), isinstance(matrix, np.ndarray)
        sums[...] = 0.0 if start is None else start
        if is_dense and skip is None:
            if n_rows >= _FEWEST_SIFTED_ROWS and (plan := self._plan_for(n_rows)):
                _sift(plan, self._read(matrix), threads, sums.ravel())
                return sums
            if n_rows == 1 or n_rows * (self._trees.n_trees + n_columns) <= _FEWEST_WALKS:
                self._walk_singly(np.ascontiguousarray(matrix, _FLOAT).ravel(), sums.ravel())
                return sums
        self._walk(self._read(matrix), threads, _NO_SKIP if skip is None else frozen(skip), sums.ravel(), _NO_LEAVES)
        return sums

    def sums_of_row(self, row: np.ndarray, start: np.ndarray | None = None) -> np.ndarray | None:
        """`sums` with no axis for the rows, or None if the row holds an infinity."""
        sums = np.zeros(self._sums_shape) if start is None else start.astype(_FLOAT)
        if row.shape != self._row_shape or sums.shape != self._sums_shape:
            raise ValueError(f"A row of shape {row.shape} with a start of shape {sums.shape} does not fit the trees.")
        return sums if self._walk_singly(np.ascontiguousarray(row, _FLOAT), sums) else None

    def leaves(self, matrix: Any, threads: int) -> np.ndarray:
        """By row and tree."""
        self._check_width(matrix.shape[1])
        leaves = np.empty((matrix.shape[0], self._trees.n_trees), np.int64)
        self._walk(self._read(matrix), threads, _NO_SKIP, _NO_SUMS, leaves.reshape(-1))
        return leaves

    def _walk_singly(self, cells: np.ndarray, sums: np.ndarray) -> bool:
        """Takes flat float64 arrays. A walker and its room are one caller's until they are put back."""
        try:
            walker = self._idle_walkers.pop()
        except IndexError:
            room = np.empty(room_size(self._trees), np.int64)
            walker = partial(unchecked(walk_singly, self._trees, room, frozen(cells), sums), self._trees, room)
        is_bounded = walker(cells, sums)
        self._idle_walkers.append(walker)
        return is_bounded

    def _check_width(self, n_columns: int) -> None:
        if n_columns != len(self.level_counts):
            raise ValueError(f"X has {n_columns} columns, and the trees read {len(self.level_counts)}.")

    def _read(self, matrix: Any) -> Values:
        return values_of(matrix, self._trees.has_categories)

    def _plan_for(self, n_rows: int) -> Plan | None:
        """The sieve's plan, if that is the quicker way. It is made once walking has cost as much as making it.

        Threads that race here may make it twice, or walk once more, and get the same sums.
        """
        if (rows_left := self._rows_until_plan) > 0:
            if n_rows >= rows_left:
                self._plan = plan_of(self.table, self.level_counts, self.n_outputs)
            self._rows_until_plan = rows_left - n_rows
        plan = self._plan  # The sieve takes as long for a few rows as for a whole block.
        return plan if plan and plan.block_cost < _SPLITS_PER_WALK * n_rows * plan.n_trees else None

    def _walk(self, values: Values, threads: int, skip: np.ndarray, sums: np.ndarray, leaves: np.ndarray) -> None:
        trees = self._trees
        n_tasks = count_tasks(values.n_rows * trees.n_trees, _FEWEST_WALKS, _MOST_WALKS, threads)
        task_rows = math.ceil(values.n_rows / n_tasks)
        rows_at_once = min(task_rows, 1 + _KEYS_AT_ONCE // (values.n_columns + 1))
        n_keys = 2 * rows_at_once * (values.n_columns + 1)

        def walk_rows(first: int) -> None:
            keys = np.full(n_keys, SIGN) if values.storage == SPARSE else np.empty(n_keys, np.int64)
            rows = Rows(rows_at_once, keys, np.zeros(n_keys * trees.has_categories, np.int32))
            end = min(first + task_rows, values.n_rows)
            walkers = Walkers(*np.zeros((6, BLOCK + 2 * LANES), np.int32))
            walk(trees, values, first, end, skip, sums, leaves, rows, walkers)

        share(walk_rows, range(0, values.n_rows, task_rows), threads)


def _sift(plan: Plan, values: Values, threads: int, sums: np.ndarray) -> None:
    n_blocks = math.ceil(values.n_rows / sets.BLOCK)
    n_tasks = count_tasks(n_blocks * plan.block_cost, _FEWEST_SPLITS, _MOST_SPLITS, threads)
    task_rows = sets.BLOCK * math.ceil(n_blocks / n_tasks)

    def sift_rows(first: int) -> None:
        sift(plan, values, first, min(first + task_rows, values.n_rows), sums, make_room(plan))

    share(sift_rows, range(0, values.n_rows, task_rows), threads)
