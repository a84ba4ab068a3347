"""Add rounds of trees to the scores of one binned table."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ensemblage.engine.boosted.allocate import count_nodes, new_own, new_table, new_work
from ensemblage.engine.boosted.bins import Bins
from ensemblage.engine.boosted.grow import APPLY, SHAPE, grow_trees
from ensemblage.engine.boosted.losses import PINBALL, find_normalisers, sum_losses
from ensemblage.engine.boosted.quantiles import fit_leaves
from ensemblage.engine.boosted.state import Loss, Problem, Rules
from ensemblage.engine.native.team import DISMISSED
from ensemblage.engine.native.threads import lead, share
from ensemblage.engine.table import NodeTable

_ROWS_PER_TASK = 2**15
_ROWS_FOR_A_TEAM = 2**17  # Below this, threads do better with a class each than with a share of every tree.
_EFFORT_PER_HAND_OFF = 2**18  # To a thread through Python,
_EFFORT_PER_MEETING = 6000  # and for each thread of a team, at each node.
_EFFORT_PER_CALL = 2**28  # About a tenth of a second, so that Ctrl-C is seen.


def _effort(bins: Bins, most_nodes: int) -> int:
    """Roughly the processor cycles that one tree takes."""
    cells = 4 * len(bins.row_cells) if bins.is_sparse else bins.n_rows * bins.n_strips
    return (cells + 4 * bins.n_rows) * most_nodes.bit_length() // 2 + most_nodes * int(bins.group_cells[-1]) // 2 + 1


def _needs_quantiles(loss: Loss) -> bool:
    return loss.kind == PINBALL or loss.delta < np.inf


class _Team:
    """Threads that grow one tree at a time together, and their memory."""

    def __init__(self, bins: Bins, rules: Rules, has_passengers: bool, threads: int) -> None:
        self.bins, self.rules = bins, rules
        self.work = new_work(bins, rules, has_passengers, threads)
        self.owns = [new_own(bins, self.work, thread) for thread in range(threads)]
        self.effort = _effort(bins, self.work.most_nodes)

    def grow(self, problem: Problem, first: int, n_trees: int) -> NodeTable:
        table = new_table(self.bins, self.work, n_trees)
        flat = table._replace(starts=table.starts.reshape(-1), nodes=table.nodes.reshape(-1))
        if _needs_quantiles(problem.loss):
            self._run(problem, flat, first, SHAPE)
            step, n_rows = self.work.threads, problem.n_rows
            share(lambda node: fit_leaves(problem, self.work, node, step, *np.empty((2, n_rows))), range(step), step)
            self._run(problem, flat, first, APPLY)
        else:
            self._run(problem, flat, first, SHAPE | APPLY)
        return table.trees(0, n_trees)

    def _run(self, problem: Problem, table: NodeTable, first: int, stages: int) -> None:
        def take_part(thread: int) -> None:
            grow_trees(problem, self.bins, self.rules, self.work, self.owns[thread], table, first, stages)

        def dismiss() -> None:
            self.work.board[DISMISSED] = 1

        self.work.board[DISMISSED] = 0
        lead(take_part, dismiss, self.work.threads, is_long=self.effort > _EFFORT_PER_CALL)


class Booster:
    """Between rounds, the caller may read the scores, and change the roles and the loss's delta."""

    def __init__(self, problem: Problem, bins: Bins, rules: Rules, has_passengers: bool, threads: int) -> None:
        self.problem, self.threads, most_nodes = problem, threads, count_nodes(bins.n_rows, rules)
        effort = _effort(bins, most_nodes)
        team_size = min(threads, max(math.isqrt(effort // (most_nodes * _EFFORT_PER_MEETING)), 1))
        n_loners = min(threads, problem.n_outputs, max(effort * problem.n_outputs // _EFFORT_PER_HAND_OFF, 1))
        is_by_class = n_loners >= team_size and bins.n_rows < _ROWS_FOR_A_TEAM and effort < _EFFORT_PER_CALL
        sizes = [1] * n_loners if is_by_class else [team_size]
        self._teams = [_Team(bins, rules, has_passengers, size) for size in sizes]
        self._trees_at_once = max(_EFFORT_PER_CALL // effort, 1)
        self._normalise()

    @property
    def rounds_at_once(self) -> int:
        return 1 if self.problem.n_outputs > 1 or _needs_quantiles(self.problem.loss) else self._trees_at_once

    def grow(self, first_round: int, n_rounds: int) -> list[NodeTable]:
        """Up to `rounds_at_once` rounds, each a tree per output."""
        n_outputs, idle = self.problem.n_outputs, self._teams.copy()
        first, n_trees = first_round * n_outputs, n_rounds * n_outputs
        step = min(-(-n_trees // len(idle)), self._trees_at_once)
        tables: dict[int, NodeTable] = {}

        def grow_some(done: int) -> None:
            team = idle.pop()
            tables[done] = team.grow(self.problem, first + done, min(step, n_trees - done))
            idle.append(team)

        share(grow_some, range(0, n_trees, step), len(idle))
        self._normalise()
        return [tables[done] for done in sorted(tables)]

    def mean_losses(self) -> np.ndarray:
        """By role, in the loss's unit; NaN for a role that no row has."""
        sums = np.empty((-(-self.problem.n_rows // _ROWS_PER_TASK), 6))
        self._over_rows(lambda first, end: sum_losses(self.problem, first, end, sums[first // _ROWS_PER_TASK]))
        losses, weights = sums.sum(axis=0).reshape(2, 3)
        return losses / np.where(weights > 0, weights, np.nan)

    def _normalise(self) -> None:
        if self.problem.n_outputs > 1:
            self._over_rows(lambda first, end: find_normalisers(self.problem, first, end))

    def _over_rows(self, task: Callable[[int, int], Any]) -> None:
        n_rows = self.problem.n_rows
        firsts = range(0, n_rows, _ROWS_PER_TASK)
        share(lambda first: task(first, min(first + _ROWS_PER_TASK, n_rows)), firsts, self.threads)
