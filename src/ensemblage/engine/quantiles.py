"""Quantiles of the targets in the leaves that a row reaches, each tree counting the same (Meinshausen 2006).

Each leaf is a sorted run of targets. A quantile of their union is found by selection: cut every run at a pivot, and
keep the side that holds the answer. Runs are never copied or merged, so a huge leaf costs little more than a small one.
If the targets are few, it is quicker to compare them all with each other, which serves any number of levels at once.
"""

from collections.abc import Callable
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np

from ensemblage.engine.branches import Branches, climb, leaf_spreads, rows_wanted
from ensemblage.engine.native.jit import helper, inlined, kernel
from ensemblage.engine.native.lanes import LANES, full, greatest, load, maximum, minimum, store, total, where
from ensemblage.engine.native.machine import as_int, bare
from ensemblage.engine.native.memory import frozen
from ensemblage.engine.native.threads import count_tasks, share
from ensemblage.engine.predict import Predictor
from ensemblage.engine.residents import Residents, list_residents
from ensemblage.engine.table import NODES, TEST, NodeTable

_LEAVES_AT_ONCE = 2**21
_FEWEST_RUNS, _MOST_RUNS = 2**12, 2**17  # Per task.
_MOST_RANKED = 2**11
_PAIRS_PER_RUN = 300  # Ranking compares this many pairs while selection deals with one run for one level.
_NORMAL_POINTS = 256
_SLACK = 1e-9  # More than the rounding in a sum of shares.
_NOTHING = frozen(np.empty(0))


class LeafTargets(NamedTuple):
    targets: np.ndarray  # By row, rising.
    weights: np.ndarray  # By row; empty if they are equal.
    residents: Residents
    shares: np.ndarray  # Beside `residents.rows`, the share of the leaf's weight up to there; empty if they are equal.


class Runs(NamedTuple):
    """Scratch by run. Its values are `centre + spread * target`, for the residents from `first` up to `end`."""

    firsts: np.ndarray
    ends: np.ndarray
    centres: np.ndarray
    spreads: np.ndarray
    # The part that may still hold the answer, and where the pivot cuts it:
    lows: np.ndarray
    highs: np.ndarray
    cuts: np.ndarray
    unsettled: np.ndarray  # The runs in which that part is not empty.


class Ranking(NamedTuple):
    """Scratch by target, padded to whole lanes."""

    values: np.ndarray
    weights: np.ndarray
    weights_up_to: np.ndarray


@kernel
def _accumulate(residents: Residents, weights: np.ndarray, root: int, end: int, shares: np.ndarray) -> None:
    (starts, rows), weights, shares = bare((residents, weights, shares))
    for node in range(root, end):
        weight = 0.0
        for i in range(starts[node], starts[node + 1]):
            weight = shares[i] = weight + weights[rows[i]]
        for i in range(starts[node], starts[node + 1]):
            shares[i] /= weight


def leaf_targets(
    table: NodeTable, leaves: np.ndarray, targets: np.ndarray, weights: np.ndarray | None, threads: int
) -> LeafTargets:
    """From rows in the order of their `targets`, and their `leaves` as `leaves_by_tree` gives them."""
    residents = list_residents(table, leaves, threads)
    if weights is None or weights.min() == weights.max():
        return LeafTargets(targets, _NOTHING, residents, _NOTHING)
    shares, roots = np.empty(leaves.size), table.starts[:, NODES].tolist()
    for tree in range(table.n_trees):
        _accumulate(residents, frozen(weights), roots[tree], roots[tree + 1], shares)
    return LeafTargets(targets, weights, residents, shares)


def _normal_targets() -> LeafTargets:
    """One run that every leaf can scale to its own mean and variance."""
    points = np.array([NormalDist().inv_cdf((i + 0.5) / _NORMAL_POINTS) for i in range(_NORMAL_POINTS)])
    residents = Residents(np.empty(0, np.int64), np.arange(_NORMAL_POINTS, dtype=np.int32))
    return LeafTargets(points / points.std(), _NOTHING, residents, _NOTHING)


_NORMAL = _normal_targets()


@inlined
def _value(kept: LeafTargets, runs: Runs, run: int, place: int) -> float:
    return runs.centres[run] + runs.spreads[run] * kept.targets[kept.residents.rows[place]]


@inlined
def _share_before(kept: LeafTargets, is_weighted: bool, runs: Runs, run: int, place: int) -> float:
    first = runs.firsts[run]
    if is_weighted:
        return kept.shares[place - 1] if place > first else 0.0
    return (place - first) / (runs.ends[run] - first)


@inlined
def _cut(kept: LeafTargets, runs: Runs, run: int, pivot: float, takes_ties: bool) -> int:
    """Where the unsettled part of a run passes the pivot."""
    place = runs.lows[run]
    size = runs.highs[run] - place
    while size > 1:
        half = size >> 1
        value = _value(kept, runs, run, place + half - 1)
        place, size = where((value < pivot) | (takes_ties & (value == pivot)), place + half, place), size - half
    value = _value(kept, runs, run, place)
    return place + ((value < pivot) | (takes_ties & (value == pivot)))


@helper
def _select(kept: LeafTargets, is_weighted: bool, runs: Runs, n_runs: int, wanted: float) -> float:
    """The least value with the `wanted` weight at or below it, or else the greatest. Each run weighs 1."""
    for run in range(n_runs):
        runs.lows[run], runs.highs[run], runs.unsettled[run] = runs.firsts[run], runs.ends[run], run
    n_unsettled, settled_weight, answer, is_found = n_runs, 0.0, np.nan, False
    while n_unsettled:
        # Equal values count as ordered by run and place, so each round removes its pivot at least.
        chosen = runs.unsettled[n_unsettled >> 1]
        middle = (runs.lows[chosen] + runs.highs[chosen]) >> 1
        pivot, weight = _value(kept, runs, chosen, middle), settled_weight
        for i in range(n_unsettled):
            run = runs.unsettled[i]
            runs.cuts[run] = cut = where(run == chosen, middle + 1, _cut(kept, runs, run, pivot, run < chosen))
            weight += _share_before(kept, is_weighted, runs, run, cut)
        is_enough, n_left = weight >= wanted, 0
        answer, is_found = where(is_enough | (not is_found), pivot, answer), is_found | is_enough
        runs.cuts[chosen] -= is_enough
        moved = runs.highs if is_enough else runs.lows
        for i in range(n_unsettled):
            run = runs.unsettled[n_left] = runs.unsettled[i]
            moved[run] = runs.cuts[run]
            is_settled = runs.lows[run] == runs.highs[run]
            settled_weight += where(is_settled, _share_before(kept, is_weighted, runs, run, runs.lows[run]), 0.0)
            n_left += not is_settled
        n_unsettled = n_left
    return answer


@inlined
def _rank(kept: LeafTargets, is_weighted: bool, runs: Runs, n_runs: int, ranking: Ranking) -> float:
    """List the runs' values, each with the weight at or below it. Returns the weight of all."""
    count, whole = 0, 0.0
    for run in range(n_runs):
        before = 0.0
        for place in range(runs.firsts[run], runs.ends[run]):
            after = _share_before(kept, is_weighted, runs, run, place + 1)
            ranking.values[count], ranking.weights[count] = _value(kept, runs, run, place), after - before
            count, before = count + 1, after
    store(ranking.values, count, np.inf)
    store(ranking.weights, count, 0.0)
    for i in range(count):
        weight = full(0.0, np.float64)
        for j in range(0, count, LANES):
            weight += where(load(ranking.values, j) <= ranking.values[i], load(ranking.weights, j), 0.0)
        ranking.weights_up_to[i] = total(weight)
        whole = maximum(whole, ranking.weights_up_to[i])
    return whole


@inlined
def _look_up(ranking: Ranking, count: int, wanted: float) -> float:
    """The least value with the `wanted` weight at or below it."""
    least = full(np.inf, np.float64)
    for i in range(0, count, LANES):
        least = minimum(least, where(load(ranking.weights_up_to, i) >= wanted, load(ranking.values, i), np.inf))
    return 0.0 - greatest(0.0 - least)


@kernel
def _find_quantiles(
    leaves: np.ndarray,
    centres: np.ndarray,
    spreads: np.ndarray,
    kept: LeafTargets,
    levels: np.ndarray,
    runs: Runs,
    ranking: Ranking,
    quantiles: np.ndarray,
) -> None:
    """`leaves`, `centres` and `spreads` are by row and tree, and `quantiles` by row and level."""
    n_rows, n_trees, n_levels = len(leaves) // len(runs.firsts), len(runs.firsts), len(levels)
    has_residents, is_weighted = len(kept.residents.starts) > 0, len(kept.shares) > 0
    leaves, centres, spreads, kept = bare((leaves, centres, spreads, kept))
    levels, runs, ranking, quantiles = bare((levels, runs, ranking, quantiles))
    for row in range(n_rows):
        n_runs = as_int(0)
        for i in range(row * n_trees, (row + 1) * n_trees):
            leaf = leaves[i]
            if has_residents:
                runs.firsts[n_runs], runs.ends[n_runs] = kept.residents.starts[leaf], kept.residents.starts[leaf + 1]
                runs.centres[n_runs], runs.spreads[n_runs] = 0.0, 1.0
                n_runs += runs.firsts[n_runs] < runs.ends[n_runs]
            else:
                runs.firsts[n_runs], runs.ends[n_runs] = 0, where(spreads[i] > 0, _NORMAL_POINTS, 1)
                runs.centres[n_runs], runs.spreads[n_runs] = centres[i], spreads[i]
                n_runs += 1
        count = as_int(0)
        for run in range(n_runs):
            count += runs.ends[run] - runs.firsts[run]
        if 0 < count <= _MOST_RANKED and count * count <= _PAIRS_PER_RUN * n_runs * n_levels:
            whole = _rank(kept, is_weighted, runs, n_runs, ranking)
            for i in range(n_levels):
                quantiles[row * n_levels + i] = _look_up(ranking, count, minimum(levels[i] * n_runs, whole))
        else:
            for i in range(n_levels):
                quantiles[row * n_levels + i] = _select(kept, is_weighted, runs, n_runs, levels[i] * n_runs)


def predict_quantiles(
    predictor: Predictor,
    matrix: Any,
    levels: np.ndarray,
    kept: LeafTargets | None,
    has_variances: bool,
    branches: Callable[[], Branches],
    threads: int,
) -> np.ndarray:
    """By row and level, for a table of width 1; NaN for a row whose leaves have no targets.

    Without `kept` targets, a leaf stands for a normal distribution about its value. Its variance is the leaf's
    impurity if the table `has_variances`, and otherwise zero. So does a branch that a row stops at.
    """
    table, n_trees = predictor.table, predictor.table.n_trees
    is_exact, (targets, weights, residents, shares) = kept is not None, kept or _NORMAL
    kept = LeafTargets(frozen(targets), frozen(weights), Residents(*map(frozen, residents)), frozen(shares))
    # A level that falls just between two targets gets the outer one, so that both ends of an interval are alike.
    levels = levels + np.where(levels > 0.5, _SLACK, -_SLACK)

    def fill(leaves: np.ndarray, quantiles: np.ndarray) -> None:
        step = -(-len(leaves) // count_tasks(leaves.size * len(levels), _FEWEST_RUNS, _MOST_RUNS, threads))

        def fill_rows(first: int) -> None:
            places, rows = np.empty((6, n_trees), np.int64), slice(first, first + step)
            runs = Runs(*places[:2], *np.empty((2, n_trees)), *places[2:])
            reached = leaves[rows] + table.starts[:-1, NODES]
            ranking, found = Ranking(*np.zeros((3, _MOST_RANKED + LANES))), quantiles[rows].reshape(-1)
            if is_exact:
                _find_quantiles(reached.reshape(-1), _NOTHING, _NOTHING, kept, levels, runs, ranking, found)
                return
            centres = table.nodes[:, TEST].view(np.float64)[reached]
            spreads = leaf_spreads(table, reached, has_variances)
            wanted = rows_wanted(table, reached)
            if (lonely := np.flatnonzero(wanted > 1)).size:
                nodes = climb(branches(), reached[lonely], wanted[lonely])
                centres[lonely], spreads[lonely] = branches().means[nodes], branches().spreads[nodes]
                lonely = lonely[(nodes != reached[lonely]).any(axis=1)]
            _find_quantiles(reached.reshape(-1), frozen(centres), frozen(spreads), kept, levels, runs, ranking, found)
            if lonely.size:  # A normal distribution has tails that the targets may lack.
                quantiles[first + lonely] = quantiles[first + lonely].clip(branches().lowest, branches().highest)

        share(fill_rows, range(0, len(leaves), step), threads)

    quantiles, block = np.empty((matrix.shape[0], len(levels))), 1 + _LEAVES_AT_ONCE // n_trees
    for first in range(0, len(quantiles), block):
        fill(predictor.leaves(matrix[first : first + block], threads), quantiles[first : first + block])
    return quantiles
