"""Members of any kind, which get the user's own table and labels, and are fitted and asked through joblib."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.dummy import DummyClassifier
from sklearn.pipeline import Pipeline

from ensemblage.base.classes import Classes
from ensemblage.base.foreign import (
    Layout,
    count_columns,
    is_pairwise,
    own_part,
    requested_weight_keyword,
    seeded,
    take_columns,
    take_rows,
)
from ensemblage.base.members import AnyEstimators
from ensemblage.base.ties import break_ties
from ensemblage.meta import answers
from ensemblage.meta.jobs import Task, each_in_jobs, total_in_jobs
from ensemblage.meta.members import Identity, Members, Plan, row_weights
from ensemblage.perturb import Bag


class EveryClass(Classes):
    """Keeps a sum for the first of two classes too. As 1 less the second's, a tiny probability would be lost."""

    @property
    def width(self) -> int:
        return max(self.count, 2)


def _rows_and_weights(member: Any, bag: Bag) -> tuple[np.ndarray, dict[str, Any]]:
    """A repeated row is given once, with a weight, unless a pipeline's early steps would then miss the repeats."""
    keyword = requested_weight_keyword(member)
    if keyword and not isinstance(member, Pipeline):
        rows = np.flatnonzero(bag.counts)
        weights = row_weights(bag)[rows]
        return rows, {} if (weights == 1).all() else {keyword: weights}
    rows = np.repeat(np.arange(len(bag.counts)), bag.counts.astype(np.intp))
    return rows, {keyword: bag.weights[rows]} if keyword and bag.weights is not None else {}


def _fit_member(plan: Plan, is_kernel: bool, index: int) -> tuple[Any, Identity, Any]:
    X, training, (bag, note) = plan.X, plan.training, plan.draw(index)
    identity = Identity.of(plan.seeds[index], bag, count_columns(X))
    member = seeded(plan.estimator, identity.seed, identity.parameters)
    rows, keywords = _rows_and_weights(member, bag)
    y, given_rows, classes = bag.y[rows], training.given_rows(rows), training.classes
    for name, value in (plan.fit_params or {}).items():
        keywords[name] = own_part(value, given_rows, training.n_given)
    if is_kernel:
        identity = identity._replace(columns=given_rows)
    if classes and classes.count > 1 and (y == y[0]).all():  # Many classifiers refuse a single class.
        member, keywords = DummyClassifier(), {}
    table = take_columns(take_rows(X, given_rows), identity.columns)
    member.fit(table, classes.decode(y) if classes else y, **keywords)
    return member, identity, note


def _answer(answer: Callable[..., np.ndarray], table: Any, arguments: tuple[Any, Any], asked: Any) -> Any:
    """A member's answers as a new array. It gives 0 for the rows that have a bit in `skip`, and None if all have."""
    member, columns, skip = asked
    if skip is None:
        return np.array(answer(member, take_columns(table, columns), *arguments), np.float64)
    if not (rows := np.flatnonzero(np.unpackbits(~skip, count=table.shape[0], bitorder="little"))).size:
        return None
    some = answer(member, take_columns(take_rows(table, rows), columns), *arguments)
    own = np.zeros((table.shape[0], some.shape[1]))
    own[rows] = some
    return own


def _jobs(table: Any, n_jobs: int | None) -> int | None:
    return 1 if table.shape[0] == 1 else n_jobs


@dataclass(eq=False)
class AnyMembers(AnyEstimators, Members):
    layout: Layout
    fitted: list[Any]

    def __post_init__(self) -> None:
        self.classes = self.classes and EveryClass(self.classes.labels, self.classes.places)

    @classmethod
    def fit(cls, plan: Plan, earlier: Self | None = None) -> tuple[Self, list[Any]]:
        training, indices = plan.training, range(len(plan.seeds))
        start = earlier or cls(plan.estimator, training.classes, training.y.shape[1], [], Layout.learn(plan.X), [])
        results = each_in_jobs(
            partial(_fit_member, plan, is_pairwise(plan.estimator)), indices, plan.n_jobs, plan.verbose
        )
        fitted, identities, notes = zip(*results, strict=True)
        members = replace(start, identities=[*start.identities, *identities], fitted=[*start.fitted, *fitted])
        members.estimator = plan.estimator
        return members, list(notes)

    def _tasks(self, answer: Any, table: Any, params: Any, skip: Any = None) -> tuple[Task, list[Any]]:
        skips = [None] * len(self.fitted) if skip is None else skip
        asked = list(zip(self.fitted, (each.columns for each in self.identities), skips, strict=True))
        return partial(_answer, answer, table, (self.classes and self.classes.labels[0], params)), asked

    def _without_nan(self, given: Any) -> Any:
        if given is not None and np.isnan(given).any():
            raise ValueError(f"The estimator {type(self.estimator).__name__} predicted NaN.")
        return given

    def combine(self, answer: Any, add: Any, table: Any, n_jobs: int | None, params: Any, skip: Any = None) -> Any:
        """One of the functions in `answers`, over all members, reduced by the ufunc `add`."""
        task, asked = self._tasks(answer, table, params, skip)
        return self._without_nan(total_in_jobs(task, add, asked, _jobs(table, n_jobs)))

    def sums(self, table: Any, n_jobs: int | None, skip: np.ndarray | None = None, params: Any = None) -> np.ndarray:
        classes = self.classes
        total = self.combine(answers.probabilities if classes else answers.numbers, np.add, table, n_jobs, params, skip)
        sums = np.zeros((table.shape[0], classes.width if classes else self.n_outputs))
        if total is not None:
            sums[:, classes.places[0] if classes else slice(None)] = total
        if classes and not hasattr(self.estimator, "predict_proba"):
            break_ties(sums, table, self.identities[0].seed)
        return sums

    def log_odds(self, table: Any, n_jobs: int | None) -> np.ndarray:
        odds = each_in_jobs(*self._tasks(answers.log_odds, table, None), _jobs(table, n_jobs))
        return self._without_nan(np.array(list(odds)))
