"""Fit any members once, then study them and combine them."""

import warnings
from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.exceptions import FitFailedWarning

from ensemblage import meta
from ensemblage.base import parameters as may_be
from ensemblage.base.blas import one_blas_thread
from ensemblage.base.cluster import spreads
from ensemblage.base.fitted import require_fitted, start_afresh
from ensemblage.base.foreign import Layout, is_pairwise
from ensemblage.base.jobs import count_threads
from ensemblage.base.progress import progress_bar
from ensemblage.base.seeds import draw_seeds
from ensemblage.meta import answers
from ensemblage.meta.folds import CV, Fold, make_folds
from ensemblage.meta.out_of_fold import Entry, Outcome, cross_fit
from ensemblage.meta.prefit import admit
from ensemblage.meta.problem import Problem
from ensemblage.pool import outside
from ensemblage.pool.combiners import COMBINERS
from ensemblage.pool.evidence import Evidence, before_members
from ensemblage.pool.members import TIMED_ROWS, Member, are_classifiers, as_one, name_members, time_to_predict
from ensemblage.pool.metrics import find_metric
from ensemblage.pool.study import Study


@dataclass(eq=False, repr=False)
class Pool(Study, BaseEstimator):
    """Members of any kinds, each fitted once on each fold. See `Study` for the arguments of its questions.

    members : a dict of estimators by name, or a list of estimators or of (name, estimator) pairs.
    cv : the number of folds, a splitter, or a list of splits.
    metric : for classes "log_loss" (the default), "brier", "accuracy", "balanced_accuracy" or "roc_auc"; for numbers
        "rmse" (the default), "mae" or "r2".
    refit : whether each member is also fitted on all rows. If not, it is the average of its folds' fits. "auto" refits
        only where some rows are in no fold's training part, as the latest are in time order.
    n_jobs : how many fits run at once; None for the cores that are available. They run on threads, unless
        `joblib.parallel_config` names another backend.
    random_state : the seed that deals rows into a number of folds. Members keep their own seeds.
    verbose : whether to show a progress bar.

    After `fit`, `failures_` has the error of each member that failed, and `rows_` the rows that some fold tested.
    """

    members: Any
    cv: Any = 5
    _: KW_ONLY
    metric: str | None = None
    refit: bool | str = "auto"
    n_jobs: int | None = None
    random_state: Any = 0
    verbose: int = 0

    _allowed: ClassVar = {
        "cv": CV,
        "refit": may_be.BOOLEAN | may_be.one_of("auto"),
        "n_jobs": may_be.N_JOBS,
        "random_state": may_be.RANDOM_STATE,
        "verbose": may_be.integer(0) | may_be.BOOLEAN,
    }

    def fit(self, X: Any, y: Any, groups: Any = None, sample_weight: Any = None) -> Self:
        """A member that fails is reported and left out. After Ctrl-C, those that finished can still be used."""
        may_be.check_parameters(self, self._allowed)
        members = name_members(self.members)
        problem = Problem.read(X, y, sample_weight, groups, classify=are_classifiers(members))
        layout = Layout.learn(problem.X)
        members, problem = admit(members, problem, layout)
        self._open(problem, make_folds(self.cv, problem, int(draw_seeds(self.random_state, 1)[0])), layout)
        return self._add(members)

    def add(self, members: Any) -> Self:
        """Fit more members on the same folds."""
        self._require_models("add")
        members = name_members(members, self.names_)
        are_classifiers({name: own.estimator for name, own in self._members.items()} | members)
        return self._add(admit(members, self._problem, self._layout)[0])

    @classmethod
    def from_predictions(
        cls,
        predictions: Any,
        y: Any,
        groups: Any = None,
        sample_weight: Any = None,
        *,
        folds: Any = None,
        classes: Any = None,
        metric: str | None = None,
    ) -> Self:
        """A pool of out-of-fold predictions that were made elsewhere. It has no models, so it cannot `combine`.

        predictions : a dict by name, a data frame with a column for each member, or an array with members on its first
            axis. Each member gives numbers, labels, probabilities by class, or that of the second of two classes.
        folds : each row's fold, so that combiners are scored on the same splits.
        classes : the label of each column of probabilities. By default, the sorted labels of `y`.
        """
        pool = cls(None, metric=metric)
        evidence, rows, columns = outside.read_evidence(predictions, y, groups, sample_weight, folds, classes, metric)
        pool._start(evidence, rows, columns)
        pool.evidence_ = evidence
        return pool

    def _start(self, blank: Evidence, rows: np.ndarray, columns: np.ndarray | None) -> None:
        start_afresh(self, None, None)
        self._blank, self._columns, self._members = blank, columns, dict[str, Member]()
        self.rows_, self.failures_ = rows, dict[str, Exception]()
        if blank.labels is not None:
            self.classes_ = blank.labels

    def _open(self, problem: Problem, folds: list[Fold], layout: Layout) -> None:
        """Become a pool without members."""
        blank, tested = before_members(problem, folds, find_metric(self.metric, problem.classes is not None))
        self._start(blank, problem.given_rows[tested], problem.labels)
        self._problem, self._folds, self._layout = problem, folds, layout

    def _cross_fit(self, estimators: list[Any], n_jobs: int) -> Iterator[Outcome]:
        """It changes nothing in the pool, so several threads may call it."""
        problem, folds, refit = self._problem, self._folds, self.refit
        if isinstance(refit, str):
            refit = not np.bincount(np.concatenate([fold.train for fold in folds]), minlength=len(problem.y)).all()
        refit = refit or any(map(is_pairwise, estimators))  # Its folds' fits each read other columns.
        entries = [Entry(each, answers.probabilities if problem.classes else answers.numbers) for each in estimators]
        return cross_fit(entries, problem, folds, keep=not refit, refit=refit, n_jobs=n_jobs, prefer="threads")

    def _admit(self, name: str, estimator: Any, outcome: Outcome) -> None:
        if outcome.error:
            self.failures_[name] = outcome.error
            return
        model = as_one(estimator, outcome, self._layout, self._problem.classes)
        predictions = outcome.answers if self._problem.classes else outcome.answers[:, 0]
        self._members[name] = Member(estimator, model, predictions, outcome.models)
        self.failures_.pop(name, None)
        self.__dict__.pop("evidence_", None)

    def _add(self, members: dict[str, Any]) -> Self:
        n_jobs = -1 if spreads(self.n_jobs) else count_threads(self.n_jobs)
        with (
            one_blas_thread(),
            progress_bar("Fitting members", len(members), shown=bool(self.verbose)) as advance,
        ):
            for (name, member), outcome in zip(
                members.items(), self._cross_fit([*members.values()], n_jobs), strict=True
            ):
                self._admit(name, member, outcome)
                advance(1)
        failed = {name: error for name, error in self.failures_.items() if name in members}
        reasons = "; ".join(f"{name!r}: {type(error).__name__}: {error}" for name, error in failed.items())
        if not self._members:
            raise ValueError(f"Every member failed. {reasons}") from next(iter(failed.values()))
        if failed:
            warnings.warn(f"Members failed and are left out; see failures_. {reasons}", FitFailedWarning, stacklevel=3)
        return self

    @cached_property
    def evidence_(self) -> Evidence:  # type: ignore[override]
        """The predictions with all that is known of their rows."""
        require_fitted(self, "_members")
        if not self._members:
            raise ValueError("No member of the pool has finished.")
        predictions = np.stack([member.predictions for member in self._members.values()])
        for member, own in zip(self._members.values(), predictions, strict=True):
            member.predictions = own  # So that they are held once.
        return replace(self._blank, names=tuple(self._members), predictions=predictions)

    def _require_models(self, method: str) -> None:
        if self.names_ and not self._members:
            raise ValueError(f"{method} needs models, and this pool has only predictions. Use combine_predictions.")

    @property
    def estimators_(self) -> list[Any]:
        """One fitted estimator for each of `names_`."""
        require_fitted(self, "_members")
        return [member.model for member in self._members.values()]

    def _sizes(self) -> np.ndarray:
        return np.array([member.size for member in self._members.values()] or [np.nan] * len(self.names_))

    def _predict_seconds(self) -> np.ndarray:
        if not self._members:
            return np.full(len(self.names_), np.nan)
        problem = self._problem
        rows, labels = np.arange(min(len(problem.y), TIMED_ROWS)), problem.labels
        return np.array([time_to_predict(own, problem.table(own, rows, None), labels) for own in self.estimators_])

    def combine(self, method: str = "greedy", *, max_members: int | None = None, max_size: float | None = None) -> Any:
        """A fitted vote or stack of the members that the method needs. No member is fitted again."""
        self._require_models("combine")
        blend, classes = self._learn(method, max_members, max_size), self._problem.classes
        chosen = {self.names_[index]: self._members[self.names_[index]] for index in blend.members}
        estimators = [(name, clone(member.estimator, safe=False)) for name, member in chosen.items()]
        models, parameters = [member.model for member in chosen.values()], COMBINERS[method].parameters(self.evidence_)
        assert parameters is not None
        if blend.final is None:
            vote = meta.VotingClassifier if classes else meta.VotingRegressor
            return vote(estimators, weights=blend.weights.tolist(), **parameters)._adopt(models, self._layout, classes)
        stack = (meta.StackingClassifier if classes else meta.StackingRegressor)(estimators, **parameters)
        methods = [parameters.get("stack_method", "predict_proba" if classes else "predict")] * len(models)
        return stack._adopt(models, self._layout, classes, blend.final, methods)

    def __sklearn_is_fitted__(self) -> bool:
        return "_members" in vars(self)
