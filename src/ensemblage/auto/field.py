"""The pool of an automatic ensemble, whose members are tried on several threads and admitted one at a time."""

import time
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator

from ensemblage.auto.lesson import Effort
from ensemblage.auto.member import Member
from ensemblage.auto.splits import Splits
from ensemblage.base.foreign import Layout
from ensemblage.meta import answers
from ensemblage.meta.out_of_fold import Entry, Outcome, cross_fit
from ensemblage.meta.problem import Problem
from ensemblage.pool import Pool
from ensemblage.pool.combiners import Limits

_TIMED_ROWS = 256
_DOUBT = 100


class Tuned(NamedTuple):
    member: Member  # Unfitted, with all its settings.
    model: Member  # Fitted, on the rows that tuning learns from.
    answers: np.ndarray  # For the rows that it was tuned on.


class Field(Pool):
    def open(self, problem: Problem, splits: Splits, max_members: int, max_size: float) -> None:
        self._open(problem, splits.folds, Layout(None, None))
        self.problem, self.splits, self._most = problem, splits, (max_members, max_size)
        self._answer: Any = answers.probabilities if problem.classes else answers.numbers
        self._seconds: list[float] = []

    def tune(self, member: Member, effort: Effort) -> Tuned:
        problem, (train, test) = self.problem, self.splits.tuning
        learned, check = problem.part(train, problem.X[train]), problem.part(test, problem.X[test])
        model = clone(member).fit(
            learned.X, learned.y, learned.weights, learned.groups, (check.X, check.y, check.weights), effort
        )
        found = self._answer(model, check.X, problem.labels, None)
        settled = clone(member).set_params(settings=model.settings_)
        return Tuned(settled, model, found if problem.classes else found[:, 0])

    def score(self, member: Member, effort: Effort, tuned: Tuned | None = None) -> tuple[Outcome, float]:
        """Fit a settled member on each fold and on all rows. Also gives the seconds that it takes for 1,000 rows."""
        splits, params = self.splits, {"sample_weight": self.problem.weights, "effort": effort}
        in_folds: Any = FrozenEstimator((tuned or self.tune(member, effort)).model) if splits.scores_tuned else member
        entry = Entry(in_folds, self._answer, params)
        [outcome] = cross_fit([entry], self.problem, splits.folds, keep=True, refit=False, n_jobs=1)
        if outcome.error:
            raise outcome.error
        outcome = outcome._replace(
            whole=self.problem.fit(member, None, params) if splits.refits else in_folds.estimator
        )
        start, rows = time.perf_counter(), self.problem.X[:_TIMED_ROWS]
        outcome.whole.predict(rows)
        return outcome, (time.perf_counter() - start) * 1000 / rows.shape[0]

    def admit(self, name: str, member: Member, outcome: Outcome, seconds: float) -> None:
        self._seconds.append(seconds)
        self._admit(name, member, outcome._replace(models=outcome.models[-1:]))  # Only the last fold's is used again.

    @property
    def tried(self) -> dict[str, Member]:
        return {name: member.estimator for name, member in self._members.items()}

    def last_fold_model(self, index: int) -> Any:
        return self._members[self.names_[index]].fold_models[-1]

    def _predict_seconds(self) -> np.ndarray:
        return np.array(self._seconds[: len(self.names_)])

    @property
    def limits(self) -> Limits:
        """If no member is small enough, the smallest will have to do."""
        (max_members, max_size), sizes = self._most, self._sizes()
        return Limits(max_members, max(max_size, sizes.min()), sizes, _DOUBT)
