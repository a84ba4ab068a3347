"""The automatic ensembles."""

import copy
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, clone, is_classifier

from ensemblage.auto.campaign import Campaign
from ensemblage.auto.choice import calibrated
from ensemblage.auto.clock import running_clock
from ensemblage.auto.member import Member, MemberClassifier, MemberRegressor
from ensemblage.auto.search import INTERRUPTED
from ensemblage.auto.training import read_material
from ensemblage.base import parameters as may_be
from ensemblage.base.blas import one_blas_thread
from ensemblage.base.classes import Classes
from ensemblage.base.fitted import require_fitted, start_afresh
from ensemblage.base.training import Training
from ensemblage.columns import Matrix, Schema
from ensemblage.pool.findings import Findings
from ensemblage.pool.metrics import find_metric

_MEMBERS = may_be.Allowed(
    "the members_ of a fitted automatic ensemble",
    lambda it: isinstance(it, dict) and bool(it) and all(isinstance(member, Member) for member in it.values()),
)


class Interrupted(KeyboardInterrupt):
    """Ctrl-C came after some members had finished. `best_so_far()` makes a fitted ensemble of those."""

    def __init__(self, best_so_far: Callable[[], Any]) -> None:
        super().__init__()
        self.best_so_far = best_so_far


@dataclass(eq=False, repr=False)
class AutoEnsemble(BaseEstimator):
    """The parameters of both automatic ensembles.

    time_limit : in seconds, not counting compiling. The fit ends sooner if more members no longer help.
    metric : what the ensemble is chosen and reported by. See `Pool`.
    max_members, max_size : the most members that get a weight, and the most bytes of memory that they take.
    members : the `members_` of an earlier fit. Just those are fitted, and no clock is read. See `recipe`.
    random_state : the seed of the splits and the members. It fixes the result unless time is short, or with `members`.
    n_jobs : threads; None for the cores that are available.
    verbose : whether to show the time left.

    After `fit`, `names_`, `estimators_` and `weights_` are of the members that got a weight, heaviest first.
    `findings_` has the verdict and all else that a report shows. `stop_reason_` is "time limit" or "no gain".
    """

    time_limit: float = 60
    _: KW_ONLY
    metric: str | None = None
    max_members: int = 8
    max_size: float = 50e6
    members: Any = None
    random_state: Any = None
    n_jobs: int | None = None
    verbose: int = 0

    _classes: ClassVar[Any]
    _member: ClassVar[type[Member]]
    _allowed: ClassVar = {
        "time_limit": may_be.above_zero(10**7),
        "max_members": may_be.integer(1),
        "max_size": may_be.above_zero(10**15),
        "members": _MEMBERS | may_be.NONE,
        "random_state": may_be.RANDOM_STATE,
        "n_jobs": may_be.N_JOBS,
        "verbose": may_be.integer(0) | may_be.BOOLEAN,
    }

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, time_order: Any = None) -> Self:
        """Rows of one of the `groups` are never on both sides of a split.

        With `time_order`, members are judged only on rows later than those that they learned from. It is each row's
        time, the name of a column that holds it, or True if the rows are in order.
        """
        return self._fit(X, y, sample_weight, groups, time_order, spent=0)

    def _fit(self, X: Any, y: Any, sample_weight: Any, groups: Any, time_order: Any, spent: float) -> Self:
        """Some seconds of the time limit may be `spent` already."""
        may_be.check_parameters(self, self._allowed)
        metric, classify = find_metric(self.metric, is_classifier(self)), is_classifier(self)
        if any(type(member) is not self._member for member in (self.members or {}).values()):
            raise ValueError(f"members must come from an {type(self).__name__}.")
        with running_clock(spent) as clock, one_blas_thread():
            balance = metric.name == "balanced_accuracy"
            material = read_material(X, y, sample_weight, groups, time_order, classify=classify, balance=balance)
            campaign = Campaign(self, material, clock)
            try:
                return self._conclude(campaign, material.training, campaign.search())
            except KeyboardInterrupt as interrupt:
                if not campaign.has_members:
                    raise
                raise Interrupted(
                    partial(clone(self)._conclude, campaign, material.training, INTERRUPTED)
                ) from interrupt

    def _conclude(self, campaign: Campaign, training: Training, reason: str) -> Self:
        chosen, weights, power, members, seed, findings, reason = campaign.conclude(reason)
        self._adopt(training.schema, training.classes, chosen, weights, power)
        return self._remember(members, seed, findings, reason)

    def _adopt(
        self, schema: Schema, classes: Classes | None, chosen: dict[str, Any], weights: np.ndarray, power: float | None
    ) -> None:
        start_afresh(self, schema, classes)
        self.schema_, self.n_outputs_, self.weights_, self.power_ = schema, 1, weights, power
        self.names_, self.estimators_ = list(chosen), list(chosen.values())
        # A member that was not fitted on all rows may lack a class, or have them in other places.
        self._columns = [
            classes.encode(member._classes.decode(np.arange(member.n_classes_))[:, None])[:, 0] if classes else [0]
            for member in self.estimators_
        ]

    def _remember(self, members: dict[str, Member], seed: int, findings: Findings, reason: str) -> Self:
        self.members_, self.seed_, self.findings_, self.stop_reason_ = members, seed, findings, reason
        return self

    def _fitted(self) -> Schema:
        require_fitted(self, "schema_")
        return self.schema_

    def recipe(self) -> Self:
        """An unfitted copy that fits the same members with no clock: on the same rows, to the same bits."""
        self._fitted()
        return clone(self).set_params(members=copy.deepcopy(self.members_), random_state=self.seed_)

    def _mean(self, matrix: Matrix) -> np.ndarray:
        """Probabilities by place, or numbers in one column."""
        total = np.zeros((matrix.shape[0], self._classes.count if self._classes else 1))
        for member, weight, columns in zip(self.estimators_, self.weights_.tolist(), self._columns, strict=True):
            total[:, columns] += weight * member.answers(matrix)
        return total

    def _read(self, X: Any) -> Matrix:
        return self._fitted().convert(X, type(self).__name__)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.input_tags.string = True
        tags.non_deterministic = self.members is None
        return tags


class AutoEnsembleClassifier(ClassifierMixin, AutoEnsemble):
    """The best ensemble of classifiers that a time limit allows. See `AutoEnsemble` for the parameters."""

    _member = MemberClassifier

    def _probabilities(self, matrix: Matrix) -> np.ndarray:
        assert self.power_
        chances = calibrated(self._mean(matrix), self.power_)
        return self._classes.probabilities(chances[:, -self._classes.width :], 1)[0]

    def predict_proba(self, X: Any) -> np.ndarray:
        """By row and class, in the order of `classes_`. None is ever 0."""
        return self._probabilities(self._read(X))

    def predict_log_proba(self, X: Any) -> np.ndarray:
        return np.log(self.predict_proba(X))

    def predict(self, X: Any) -> np.ndarray:
        winners = self.predict_proba(X).argmax(axis=1)
        return self.classes_[winners]

    def predict_proba_one(self, record: Any) -> np.ndarray:
        """`predict_proba` for one dict or 1-D array."""
        return self._probabilities(self._fitted().convert_record(record))[0]

    def predict_one(self, record: Any) -> Any:
        """`predict` for one dict or 1-D array."""
        winner = self.predict_proba_one(record).argmax()
        return self.classes_[winner]


class AutoEnsembleRegressor(RegressorMixin, AutoEnsemble):
    """The best ensemble of regressors that a time limit allows. See `AutoEnsemble` for the parameters."""

    _member = MemberRegressor

    def predict(self, X: Any) -> np.ndarray:
        return self._mean(self._read(X))[:, 0]

    def predict_one(self, record: Any) -> float:
        """`predict` for one dict or 1-D array."""
        return self._mean(self._fitted().convert_record(record))[0, 0]
