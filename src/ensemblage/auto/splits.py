"""Which rows tune the members, and which score them. No row does both.

Each row gets a position from 0 to 1, and every part is a stretch of those positions.
"""

from typing import Any, NamedTuple

import numpy as np

from ensemblage.meta.folds import Fold
from ensemblage.meta.problem import Problem

FEWEST_ROWS = 8
_PART_ROWS, _FEWEST_PART_ROWS = 10_000, 100
_SHARE, _SMALL_SHARE, _LEAST_SHARE = 0.2, 0.12, 0.07  # Of the rows in a part. With the least, there is no last fit.
_MOST_FOLDS = 4
_SCORED_ROWS_PER_SECOND = 200
_FEWEST_FITS = 1.5
_GOLDEN_RATIO = (1 + 5**0.5) / 2  # Its multiples fill the stretch from 0 to 1 most evenly.


class TooFewRowsError(ValueError):
    pass


class Splits(NamedTuple):
    tuning: Fold
    folds: list[Fold]
    scores_tuned: bool  # Whether the tuned fit is that of the only fold. Then it learns from neither part.
    refits: bool  # Whether a last fit is made on all rows.
    n_rows: int
    description: str

    @property
    def growth(self) -> float:
        """How many times the tuned fit's rows the last fit has."""
        return self.n_rows / len(self.tuning.train) if self.refits else 1.0

    @property
    def work(self) -> float:
        """Of all of a member's fits, as a multiple of the tuned one."""
        rows = (not self.scores_tuned) * sum(len(fold.train) for fold in self.folds) + self.refits * self.n_rows
        return 1 + rows / len(self.tuning.train)


def _shuffled(problem: Problem, rng: np.random.Generator) -> np.ndarray:
    """Every stretch gets its share of each class, or of the rare, huge targets that weigh most in a squared error.

    One row of each class lies before 0, and so is always learned from.
    """
    if problem.groups is not None:
        order = rng.permutation(problem.groups.max() + 1)[problem.groups]
        sizes = np.bincount(order)
        return ((sizes.cumsum() - sizes / 2) / len(order))[order]
    if not problem.classes:
        by_target = np.lexsort((rng.random(len(problem.y)), problem.y))
        return (by_target.argsort() * _GOLDEN_RATIO + rng.random()) % 1
    places = problem.classes.places[0][problem.target]
    sizes, order = np.bincount(places), rng.permutation(len(places))
    ranks = np.empty(len(places))
    ranks[order[places[order].argsort(kind="stable")]] = np.arange(len(places)) - (sizes.cumsum() - sizes).repeat(sizes)
    return (ranks - 1 + rng.random(len(sizes))[places]) / np.maximum(sizes - 1, 1)[places]


def _check(splits: list[Fold], cause: str) -> None:
    if not all(len(fold.train) and len(fold.test) for fold in splits):
        raise TooFewRowsError(f"{cause} to learn from some rows, tune on others and score on the rest.")


def _n_folds(share: float, n_rows: int, time_limit: float) -> int:
    return int(np.clip(round(time_limit * _SCORED_ROWS_PER_SECOND / (share * n_rows)), 1, _MOST_FOLDS))


def _parts(positions: np.ndarray, share: float, count: int) -> np.ndarray:
    """Each row's part, from 0 to `count` - 1, or -1. Parts are numbered anew if a large group leaves one empty."""
    parts = np.floor(positions / share).astype(np.intp)
    used = np.unique(parts[parts >= 0])[:count]
    return np.where(np.isin(parts, used), used.searchsorted(parts), -1)


def _in_time_order(problem: Problem, times: np.ndarray, time_limit: float) -> Splits:
    n_rows = len(times)
    share = min(_SMALL_SHARE, _PART_ROWS / n_rows)
    n_parts = 1 + max(_n_folds(share, n_rows, time_limit), 2)
    wanted = (n_rows * (1 - share * np.arange(n_parts, 0, -1))).astype(np.intp)
    starts = np.unique(times.searchsorted(times[wanted]))  # Rows of one time stay together.
    starts, splits = starts[starts > 0], []
    for first, end in zip(starts, [*starts[1:], n_rows], strict=False):
        test = np.arange(first, end)
        if problem.groups is not None:
            test = test[~np.isin(problem.groups[test], problem.groups[:first])]
        splits.append(Fold(np.arange(first), test))
    cause = "There are too few different times" if problem.groups is None else "Too few groups begin late enough"
    _check(splits if len(splits) > 2 else [Fold(np.empty(0), np.empty(0))], cause)
    description = f"The last {n_rows - starts[2]:,} rows in time were scored, each by models fitted on earlier rows."
    return Splits(splits[0], splits[1:], False, True, n_rows, description)


def make_splits(problem: Problem, times: Any, time_limit: float, fit_seconds: float, seed: int) -> Splits:
    """`times` are those of the rows, sorted, if they have any. `fit_seconds` is a guess from the table's shape.

    The more time there is for each row, the more folds. No clock is read, so that a fit can be repeated.
    """
    if (n_rows := len(problem.y)) < FEWEST_ROWS:
        raise TooFewRowsError(f"An automatic ensemble needs at least {FEWEST_ROWS} rows, and has {n_rows} sample(s).")
    if times is not None:
        return _in_time_order(problem, times, time_limit)
    share = min(_SHARE, _PART_ROWS / n_rows)
    is_starved = time_limit < _FEWEST_FITS * fit_seconds and n_rows * _LEAST_SHARE >= _FEWEST_PART_ROWS
    n_folds = 1 if is_starved or share <= _LEAST_SHARE else _n_folds(share, n_rows, time_limit)
    if is_single := n_folds == 1:
        share = min(share, _LEAST_SHARE if is_starved else max(_SMALL_SHARE, _FEWEST_PART_ROWS / n_rows))
    parts = _parts(_shuffled(problem, np.random.default_rng(seed)), share, 1 + n_folds)
    splits = [
        Fold(np.flatnonzero(parts < 0 if is_single else parts != part), np.flatnonzero(parts == part))
        for part in range(max(parts.max() + 1, 2))
    ]
    n_scored = np.count_nonzero(parts > 0) if problem.groups is None else len(np.unique(problem.groups[parts > 0]))
    cause = "The classes have too few rows" if problem.groups is None else "There are too few groups"
    _check(splits if n_scored > 1 else [Fold(np.empty(0), np.empty(0))], cause)
    unit, folds = "rows" if problem.groups is None else "groups", len(splits) - 1
    how = f"in {folds} folds" if folds > 1 else "held out"
    description = f"{n_scored:,} {unit} were scored, {how}, each by models that were neither fitted nor tuned on it."
    return Splits(splits[0], splits[1:], is_single, share > _LEAST_SHARE, n_rows, description)
