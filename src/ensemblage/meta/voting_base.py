"""What votes on classes and on numbers share: fitting the members, and their weights."""

from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import is_classifier

from ensemblage.base import parameters as may_be
from ensemblage.base.classes import Classes
from ensemblage.base.foreign import Layout, kind_of_estimator
from ensemblage.combine import greedy_weights, optimal_weights
from ensemblage.combine.inputs import read_shares
from ensemblage.meta import answers
from ensemblage.meta.folds import CV, Fold, make_folds, times_tested
from ensemblage.meta.out_of_fold import Entry, Outcome
from ensemblage.meta.panel import Answer, Panel, is_dropped
from ensemblage.meta.prefit import admit
from ensemblage.meta.problem import Problem

_LEARNERS: dict[str, Any] = {"greedy": greedy_weights, "optimal": optimal_weights}
_NUMBERS = may_be.Allowed("a number for each member", lambda it: np.ndim(it) == 1)


def _shares(weights: Any, members: list[Any]) -> np.ndarray:
    """From a weight for each of `members` to shares of 1 among those that are not dropped."""
    kept = [not is_dropped(member) for member in members]
    return read_shares(read_shares(weights, len(kept), owner="estimators")[kept], sum(kept))


class Voting(Panel):
    """The parameters of both votes.

    estimators : (name, estimator) pairs. A member may be any library's, a pipeline, a `FrozenEstimator`, or "drop".
    weights : a number for each member; or "greedy" or "optimal", to learn them from out-of-fold predictions.
    cv : the folds for those predictions: their number, a splitter, or a list of splits. None is 5.
    n_jobs : joblib's workers, for fitting the members.
    verbose : print a line as each member is finished.

    After `fit`, `estimators_` has the members that are not dropped, and `weights_` their shares of the vote. If `cv`
    is set, `oof_by_member_` has their out-of-fold predictions, as `combine` takes them, for the rows `oof_rows_` of X.
    """

    weights: Any
    cv: Any
    verbose: Any
    _allowed: ClassVar = Panel._allowed | {"weights": may_be.one_of(*_LEARNERS) | _NUMBERS | may_be.NONE, "cv": CV}

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, **fit_params: Any) -> Self:
        """Fit the members on all rows, and on folds too if `cv` is set or weights are learned."""
        self._check_parameters([kind_of_estimator(self)])
        routed = self._route_fit(sample_weight, fit_params)
        problem = Problem.read(X, y, sample_weight, groups, classify=is_classifier(self), several=is_classifier(self))
        if problem.y.ndim > 1:
            raise NotImplementedError(
                "y has several columns, but a vote is on one. Use MultiOutputClassifier around it."
            )
        layout = Layout.learn(problem.X)
        members, problem = admit(self._active(), problem, layout)
        learns, weights = isinstance(self.weights, str), None
        if not learns:
            _shares(self.weights, [member for _, member in self.estimators])  # Bad ones are refused before the work.
        folds = make_folds(self.cv, problem) if learns or self.cv is not None else []
        entries = {name: Entry(member, self._answer(), routed.get(name)) for name, member in members.items()}
        outcomes = self._fit_members(entries, problem, folds)
        if folds:
            tested = problem.part(np.flatnonzero(times_tested(folds, len(problem.y))))
            unseen = np.stack([outcome.answers if problem.classes else outcome.answers[:, 0] for outcome in outcomes])
        if learns:
            options = {"loss": self._loss(), "sample_weight": tested.weights, "classes": problem.labels}
            weights = self._in_place(_LEARNERS[self.weights](unseen, tested.y, **options), 0.0)
        self._adopt(self._in_place([outcome.whole for outcome in outcomes]), layout, problem.classes, weights)
        if folds:
            self._study(unseen, tested.weights)
        if self.cv is not None:
            self.oof_by_member_, self.oof_rows_ = unseen, tested.given_rows
        return self

    def _fit_members(self, entries: dict[str, Entry], problem: Problem, folds: list[Fold]) -> list[Outcome]:
        outcomes = []
        for name, outcome in zip(entries, self._cross_fit(entries, problem, folds), strict=True):
            outcomes.append(outcome)
            if self.verbose:
                print(f"[Voting] ({len(outcomes)} of {len(entries)}) Processing {name}, total={outcome.seconds:.1f}s")
        return outcomes

    def _answer(self) -> Answer:
        return answers.numbers

    def _loss(self) -> str:
        return "squared_error"

    def _study(self, unseen: np.ndarray, row_weights: np.ndarray | None) -> None:
        """Learn what else there is to learn from the members' out-of-fold answers."""

    def _adopt(
        self, members: list[Any], layout: Layout, classes: Classes | None, weights: Any = None, names: Any = None
    ) -> Self:
        """Become fitted with these. There is a member, or "drop", and a weight for each of `estimators`."""
        weights = self.weights if weights is None and not isinstance(self.weights, str) else weights
        shares = _shares(weights, members)
        self._seat(members, layout, classes, names)
        self._shares, self._shares_for = shares, self._plain_weights()
        return self

    def _plain_weights(self) -> Any:
        return self.weights if self.weights is None or isinstance(self.weights, str) else list(self.weights)

    @property
    def weights_(self) -> np.ndarray:
        """For each of `estimators_`, summing to 1. Numbers that are given to `weights` after `fit` take effect."""
        self._fitted()
        if self._plain_weights() == self._shares_for:
            return self._shares
        if isinstance(self.weights, str):
            raise ValueError(f"weights={self.weights!r} was set after fit. Fit again to learn them.")
        return _shares(self.weights, [*dict.values(self.named_estimators_)])

    def _mean(self, answer: Answer, table: Any) -> np.ndarray:
        """Members of weight zero are not asked."""
        total: Any = 0.0
        for index, share in enumerate(self.weights_.tolist()):
            if share:
                total += np.multiply(self._ask(index, answer, table), share, dtype=np.float64)
        return total

    def _each(self, answer: Answer, X: Any) -> list[np.ndarray]:
        table = self._read(X)
        return [self._ask(index, answer, table) for index in range(len(self.estimators_))]
