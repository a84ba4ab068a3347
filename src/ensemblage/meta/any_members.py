"""Members of any kind, which get the user's own table and labels, and are fitted and asked through joblib."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain, pairwise
from typing import Any, NamedTuple, Self

import numpy as np
from joblib import effective_n_jobs
from sklearn.dummy import DummyClassifier
from sklearn.pipeline import Pipeline
from sklearn.utils.parallel import Parallel, delayed

from ensemblage.base.classes import Classes
from ensemblage.base.foreign import (
    Layout,
    count_columns,
    is_pairwise,
    requested_weight_keyword,
    seeded,
    take_columns,
    take_rows,
    with_rows,
)
from ensemblage.base.ties import break_ties
from ensemblage.columns import Schema
from ensemblage.meta import answers
from ensemblage.meta.members import Identity, Members, Plan, row_weights
from ensemblage.perturb import Bag

# Answers are added up in this many runs of members, whatever the number of jobs, so that rounding never differs.
_RUNS = 16


class EveryClass(Classes):
    """Keeps a sum for the first of two classes too. As 1 less the second's, a tiny probability would be lost."""

    @property
    def width(self) -> int:
        return max(self.count, 2)


def _parts(items: Sequence[Any], most: int) -> list[Sequence[Any]]:
    n_parts = min(most, len(items))
    return [items[first:end] for first, end in pairwise(len(items) * part // n_parts for part in range(n_parts + 1))]


def _apply(task: Callable[..., Any], items: Sequence[Any], shared: tuple[Any, ...]) -> list[Any]:
    return [task(item, *shared) for item in items]


def _in_jobs(
    task: Callable[..., Any], items: Sequence[Any], shared: tuple[Any, ...], n_jobs: int | None, verbose: int = 0
) -> Iterable[Any]:
    """`task(item, *shared)` for each item. A worker gets a single call, so what is shared travels to it once."""
    parts = _parts(items, effective_n_jobs(n_jobs))
    if len(parts) == 1 and not verbose:
        return (task(item, *shared) for item in items)
    return chain.from_iterable(Parallel(n_jobs, verbose=verbose)(delayed(_apply)(task, part, shared) for part in parts))


def _rows_and_weights(member: Any, bag: Bag) -> tuple[np.ndarray, dict[str, Any]]:
    """A repeated row is given once, with a weight, unless a pipeline's early steps would then miss the repeats."""
    keyword = requested_weight_keyword(member)
    if keyword and not isinstance(member, Pipeline):
        rows = np.flatnonzero(bag.counts)
        weights = row_weights(bag)[rows]
        return rows, {} if (weights == 1).all() else {keyword: weights}
    rows = np.repeat(np.arange(len(bag.counts)), bag.counts.astype(np.intp))
    return rows, {keyword: bag.weights[rows]} if keyword and bag.weights is not None else {}


def _own_part(metadata: Any, rows: np.ndarray, n_rows: int) -> Any:
    """Just these rows, if it has an item for each row."""
    if isinstance(metadata, list | tuple):
        return [metadata[row] for row in rows] if len(metadata) == n_rows else metadata
    return take_rows(with_rows(metadata), rows) if getattr(metadata, "shape", ())[:1] == (n_rows,) else metadata


def _fit_member(index: int, plan: Plan, is_kernel: bool) -> tuple[Any, Identity, Any]:
    X, training, (bag, note) = plan.X, plan.training, plan.draw(index)
    identity = Identity.of(plan.seeds[index], bag, count_columns(X))
    member = seeded(plan.estimator, identity.seed, identity.parameters)
    rows, keywords = _rows_and_weights(member, bag)
    y, given_rows, classes = bag.y[rows], training.given_rows(rows), training.classes
    for name, value in (plan.fit_params or {}).items():
        keywords[name] = _own_part(value, given_rows, training.n_given)
    if is_kernel:
        identity = identity._replace(columns=given_rows)
    if classes and classes.count > 1 and (y == y[0]).all():  # Many classifiers refuse a single class.
        member, keywords = DummyClassifier(), {}
    table = take_columns(take_rows(X, given_rows), identity.columns)
    member.fit(table, classes.decode(y) if classes else y, **keywords)
    return member, identity, note


class _Asked(NamedTuple):
    member: Any
    columns: np.ndarray | None
    skip: np.ndarray | None  # A bit for each row that it must not answer.


def _combine_run(run: Sequence[_Asked], table: Any, answer: Callable[..., Any], add: Any, *arguments: Any) -> Any:
    """None if every row is skipped."""
    total, n_rows = None, table.shape[0]
    for member, columns, skip in run:
        if skip is None:
            own = answer(member, take_columns(table, columns), *arguments)
            total = np.array(own, np.float64) if total is None else add(total, own, out=total)
        elif (rows := np.flatnonzero(np.unpackbits(~skip, count=n_rows, bitorder="little"))).size:
            own = answer(member, take_columns(take_rows(table, rows), columns), *arguments)
            total = np.zeros((n_rows, own.shape[1])) if total is None else total
            total[rows] += own
    return total


@dataclass(eq=False)
class AnyMembers(Members):
    layout: Layout
    fitted: list[Any]

    def __post_init__(self) -> None:
        self.classes = self.classes and EveryClass(self.classes.labels, self.classes.places)

    @classmethod
    def fit(cls, plan: Plan, earlier: Self | None = None) -> tuple[Self, list[Any]]:
        training, indices = plan.training, range(len(plan.seeds))
        start = earlier or cls(plan.estimator, training.classes, training.y.shape[1], [], Layout.learn(plan.X), [])
        results = _in_jobs(_fit_member, indices, (plan, is_pairwise(plan.estimator)), plan.n_jobs, plan.verbose)
        fitted, identities, notes = zip(*results, strict=True)
        members = replace(start, identities=[*start.identities, *identities], fitted=[*start.fitted, *fitted])
        members.estimator = plan.estimator
        return members, list(notes)

    @property
    def columns(self) -> Schema | None:
        return self.layout.schema

    def estimators(self) -> list[Any]:
        return self.fitted

    def read(self, X: Any, owner: str) -> Any:
        return self.layout.match(X, owner)

    def read_one(self, record: Any) -> Any:
        return self.layout.table_of(record)

    def _each_run(
        self, answer: Any, add: Any, n_runs: int, table: Any, n_jobs: int | None, params: Any, skip: Any = None
    ) -> Iterable[np.ndarray]:
        skips = [None] * len(self.fitted) if skip is None else skip
        asked = list(map(_Asked, self.fitted, (each.columns for each in self.identities), skips))
        shared = table, answer, add, self.classes and self.classes.labels[0], params
        for total in _in_jobs(_combine_run, _parts(asked, n_runs), shared, 1 if table.shape[0] == 1 else n_jobs):
            if total is None:
                continue
            if np.isnan(total).any():
                raise ValueError(f"The estimator {type(self.estimator).__name__} predicted NaN.")
            yield total

    def combine(self, answer: Any, add: Any, table: Any, n_jobs: int | None, params: Any, skip: Any = None) -> Any:
        """One of the functions in `answers`, over all members, reduced by the ufunc `add`."""
        total = None
        for own in self._each_run(answer, add, _RUNS, table, n_jobs, params, skip):
            total = own if total is None else add(total, own, out=total)
        return total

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
        return np.array(list(self._each_run(answers.log_odds, None, len(self.fitted), table, n_jobs, None)))
