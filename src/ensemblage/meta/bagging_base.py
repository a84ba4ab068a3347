"""Bagging: copies of one estimator, each fitted on its own perturbation of the data, and averaged."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, replace
from numbers import Integral
from types import SimpleNamespace
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import is_classifier

from ensemblage.base import parameters as may_be
from ensemblage.base.fitted import check_warm_start
from ensemblage.base.foreign import ESTIMATOR, is_pairwise, take_rows
from ensemblage.base.outputs import check_outputs, check_summable
from ensemblage.base.seeds import draw_seeds
from ensemblage.forests.bags import Bags, out_of_bag
from ensemblage.forests.forest import MAX_TREES
from ensemblage.meta.drawing import Drawer, Note, Replay, unpack_rows
from ensemblage.meta.ensemble import Ensemble
from ensemblage.meta.members import Members, Plan
from ensemblage.meta.tree_members import TreeMembers
from ensemblage.perturb import Features, Perturbation, Rows

_PERTURBATIONS = may_be.Allowed(
    "a list of objects with a perturb method",
    lambda it: isinstance(it, list | tuple) and all(hasattr(i, "perturb") and not isinstance(i, type) for i in it),
)


def _is_all(size: int | float | None) -> bool:
    return size is None or (size == 1 and not isinstance(size, Integral))


@dataclass(eq=False, repr=False)
class Bagging(Ensemble):
    """The parameters and attributes that both kinds share.

    estimator : the member, which may be any estimator or pipeline. Our own decision trees are by far the quickest.
    n_estimators : the number of members.
    max_samples, bootstrap : the rows that a member draws, as a count or a share, and whether with replacement.
    max_features, bootstrap_features : the same for columns.
    perturbations : items from `ensemblage.perturb`, or your own, which are applied in order after those draws.
        `Rows` takes the place of the draw of rows, and `Features` of the draw of columns.
    oob_score : True or a `metric(y, predicted)`, to judge each row by the members that never saw it. That gives
        `oob_score_`, `oob_coverage_`, and `oob_decision_function_` or `oob_prediction_`.
    warm_start : whether `fit` keeps the members that it has, and adds more.
    n_jobs : for our trees, threads, and None is the available cores. For other members, joblib's workers.
    random_state : the seed of the perturbations, and of every `random_state` in each member.
    verbose : whether to show progress.
    """

    estimator: Any = None
    n_estimators: int = 10
    _: KW_ONLY
    max_samples: int | float | None = None
    max_features: int | float = 1.0
    bootstrap: bool = True
    bootstrap_features: bool = False
    perturbations: list[Perturbation] | None = None
    oob_score: bool | Callable[..., float] = False
    warm_start: bool = False
    n_jobs: int | None = None
    random_state: Any = None
    verbose: int = 0

    estimator_params: ClassVar[tuple[str, ...]] = ()
    __metadata_request__fit: ClassVar = {"groups": False}  # They change the bags, so they must be asked for.

    _allowed: ClassVar = {
        "estimator": ESTIMATOR | may_be.NONE,
        "n_estimators": may_be.integer(1, MAX_TREES),
        "max_samples": may_be.integer(1) | may_be.SHARE | may_be.NONE,
        "max_features": may_be.integer(1) | may_be.SHARE,
        "bootstrap": may_be.BOOLEAN,
        "bootstrap_features": may_be.BOOLEAN,
        "perturbations": _PERTURBATIONS | may_be.NONE,
        "oob_score": may_be.BOOLEAN | may_be.CALLABLE,
        "warm_start": may_be.BOOLEAN,
        "n_jobs": may_be.N_JOBS,
        "random_state": may_be.RANDOM_STATE,
        "verbose": may_be.integer(0) | may_be.BOOLEAN,
    }

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, **fit_params: Any) -> Self:
        """Fit the members. Rows of weight zero are left out altogether.

        With `groups` (a label per row, such as a subject), each member draws whole groups, so that out-of-bag
        estimates never come from a member that saw the row's group. `fit_params` need metadata routing.
        """
        may_be.check_parameters(self, self._allowed)
        routed, perturbations, earlier = self._route("fit", fit_params), self._perturbations(groups), self._earlier()
        n_fitted = len(earlier.identities) if earlier else 0
        check_warm_start(self.n_estimators, n_fitted, "members")
        if self.n_estimators == n_fitted:
            return self
        member, kind = self._fresh_member(), self._kind()
        X, training = self._read_training(X, y, sample_weight, groups, earlier)
        check_outputs(y, training, several=not is_classifier(self))
        check_summable(training, self.n_estimators)
        if kind is not TreeMembers and any(isinstance(each, Features) for each in perturbations):
            _check_has_columns(X, member)

        seeds = draw_seeds(self.random_state, self.n_estimators)[n_fitted:]
        whole, takes_weights = self._whole_bag(X, training), self._member_takes_weights()
        draw = Drawer(whole, training.rows, seeds, perturbations, takes_weights, bool(self.oob_score))
        rows_only = all(type(each) is Rows for each in perturbations)
        plan = Plan(member, X, training, seeds, draw, rows_only, routed and routed["fit"], self.n_jobs, self.verbose)
        members, notes = kind.fit(plan, earlier)
        estimates = out_of_bag(*self._as_forest(members, plan, notes)) if self.oob_score else {}
        samples = [*(self._samples if earlier else ()), *(note.sample for note in notes)]
        self._adopt(members, members.classes)
        self._remember(samples, estimates)
        return self

    def _perturbations(self, groups: Any) -> list[Perturbation]:
        """Those that scikit-learn's parameters spell, and then the given ones."""
        given = list(self.perturbations or ())
        implied: list[Perturbation] = []
        if any(isinstance(each, Rows) for each in given):
            if not _is_all(self.max_samples):
                raise ValueError("Rows takes the place of max_samples; give the size to just one of them.")
        elif self.bootstrap or not _is_all(self.max_samples):
            implied.append(Rows(self.max_samples or 1.0, replace=self.bootstrap))
        elif not given and (self.oob_score or groups is not None):
            name = "oob_score" if self.oob_score else "groups"
            raise ValueError(f"{name} is only available if members leave rows out: set bootstrap or max_samples.")
        if self.bootstrap_features or not _is_all(self.max_features):
            if any(isinstance(each, Features) for each in given):
                raise ValueError("Features takes the place of max_features and bootstrap_features; use just one.")
            implied.append(Features(self.max_features, replace=self.bootstrap_features))
        return implied + given

    def _earlier(self) -> Members | None:
        """The members that a warm start keeps."""
        if self.warm_start and self.oob_score:
            raise ValueError("oob_score needs warm_start=False, so that all members are fitted on the same rows.")
        if not self.warm_start or "_members" not in vars(self):
            return None
        if not isinstance(self._members, self._kind()):
            raise ValueError("A warm start cannot mix our own decision trees with another kind of estimator.")
        return self._members

    def _as_forest(self, members: Members, plan: Plan, notes: list[Note]) -> tuple[Any, ...]:
        """The arguments of `out_of_bag`, with the members in the place of a forest's predictor."""
        training, table = replace(plan.training, classes=members.classes), plan.training.matrix
        if not isinstance(members, TreeMembers):
            table = plan.X if training.rows is None else take_rows(plan.X, training.rows)
        predictor = SimpleNamespace(sums=lambda _, __, skip: members.sums(table, self.n_jobs, skip))
        bags = Bags(np.arange(len(notes)), Replay(len(training.y), notes), training.rows, 0)
        return predictor, [bags], training, self.oob_score if callable(self.oob_score) else None, 1

    def _remember(self, samples: list[np.ndarray], estimates: dict[str, Any]) -> None:
        self._samples = samples
        for name, estimate in estimates.items():
            setattr(self, name, estimate)

    def _sums(self, X: Any, method: str, params: dict[str, Any]) -> tuple[np.ndarray, int]:
        """Answers by row, summed over the members; and the number of members."""
        routed = self._route(method, params)
        return self._fitted().sums(self._read(X), self.n_jobs, params=routed), len(self)

    def _sums_of_one(self, record: Any) -> tuple[np.ndarray, int]:
        return self._fitted().sums(self._members.read_one(record), 1), len(self)

    @property
    def estimators_samples_(self) -> list[np.ndarray]:
        """For each member, the rows that it drew, in order and with repeats."""
        self._fitted()
        return list(map(unpack_rows, self._samples))

    @property
    def estimators_features_(self) -> list[np.ndarray]:
        """For each member, the positions of the columns that it reads."""
        identities, everything = self._fitted().identities, np.arange(getattr(self, "n_features_in_", 1))
        return [(everything if columns is None else columns).copy() for _, columns, _ in identities]


def _check_has_columns(X: Any, member: Any) -> None:
    if len(X.shape) != 2 or is_pairwise(member):
        raise ValueError("max_features and Features need a 2-D table of features, which X is not.")
