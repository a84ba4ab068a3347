"""From `cv` to the rows that each fold learns from and is tested on."""

from collections.abc import Iterable
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from sklearn.model_selection import GroupKFold, KFold, PredefinedSplit, StratifiedKFold

from ensemblage.base import parameters as may_be
from ensemblage.meta.problem import Problem

USUAL_FOLDS = 5
CV = (
    may_be.integer(2)
    | may_be.Allowed("a splitter", lambda it: hasattr(it, "get_n_splits"))
    | may_be.Allowed("a list of splits", lambda it: isinstance(it, Iterable) and not isinstance(it, str))
    | may_be.NONE
)


class Fold(NamedTuple):
    """Rows of a `Problem`."""

    train: np.ndarray
    test: np.ndarray


def _usual_splits(n_folds: int, problem: Problem, seed: int | None) -> Iterable[Any]:
    target, order = problem.target, {"shuffle": seed is not None, "random_state": seed}
    if problem.groups is not None:
        if (n_groups := int(problem.groups.max()) + 1) < 2:
            raise ValueError("groups has a single group, so no fold could be tested on another.")
        return GroupKFold(min(n_folds, n_groups), **order).split(target, groups=problem.groups)
    if not problem.classes or target.ndim > 1:
        return KFold(n_folds, **order).split(target)
    # Classes with fewer rows than there are folds are dealt out as one, which the splitter would warn of or refuse.
    sizes = np.bincount(target)
    is_rare = sizes[target] < n_folds
    strata = np.where(is_rare, -1 if is_rare.sum() >= n_folds else target[sizes[target].argmax()], target)
    return StratifiedKFold(n_folds, **order).split(target, strata)


def _listed_splits(splits: Iterable[Any], problem: Problem) -> Iterable[Any]:
    """These count the user's rows, of which some may have no weight."""
    place = np.full(problem.n_given, -1)
    place[problem.given_rows] = np.arange(len(problem.given_rows))
    for split in splits:
        try:
            train, test = (place[np.asarray(rows)] for rows in split)
        except (IndexError, TypeError, ValueError):
            raise ValueError(f"Each item of cv must be two lists of rows, out of {problem.n_given}.") from None
        yield train[train >= 0], test[test >= 0]


def _check(fold: Fold, groups: np.ndarray | None) -> Fold:
    if not len(fold.train):
        raise ValueError("cv has a fold with no rows to learn from.")
    if np.isin(fold.test, fold.train).any():
        raise ValueError("cv has a fold that is tested on rows that it learns from.")
    if groups is not None and np.isin(groups[fold.test], groups[fold.train]).any():
        raise ValueError("cv puts rows of one group on both sides of a split. Use a number, or a splitter by group.")
    return fold


def make_folds(cv: Any, problem: Problem, seed: int | None = None, params: Any = None) -> list[Fold]:
    """A number of folds keeps groups whole, or else the shares of the classes. With a `seed` it shuffles.

    `params` are routed keywords for a splitter, for the problem's rows.
    """
    if cv is None or isinstance(cv, Integral):
        splits = _usual_splits(int(cv or USUAL_FOLDS), problem, seed)
    elif isinstance(cv, PredefinedSplit) or not hasattr(cv, "split"):
        splits = _listed_splits(cv.split() if hasattr(cv, "split") else cv, problem)
    else:
        groups = {} if problem.groups is None else {"groups": problem.groups}
        splits = cv.split(problem.X, problem.y, **(groups | dict(params or {})))
    folds = [_check(Fold(np.asarray(train), np.asarray(test)), problem.groups) for train, test in splits if len(test)]
    if not folds:
        raise ValueError("cv gave no rows to test on.")
    return folds


def times_tested(folds: list[Fold], n_rows: int) -> np.ndarray:
    """By row. The first rows of a time-ordered split never are, and those of a repeated one are several times."""
    return np.bincount(np.concatenate([fold.test for fold in folds]), minlength=n_rows)
