"""AdaBoost: members fitted one after another, each with more weight on the rows that the last got wrong."""

from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.metrics import accuracy_score, r2_score

from ensemblage.base import parameters as may_be
from ensemblage.base.fitted import start_afresh
from ensemblage.base.foreign import ESTIMATOR, Layout, take_rows, with_rows
from ensemblage.base.kernels import learning_from
from ensemblage.base.outputs import check_outputs
from ensemblage.base.seeds import draw_seeds
from ensemblage.base.training import Training, check_fit_shape, read_training
from ensemblage.base.wrapper import Wrapper
from ensemblage.boosting.adaboost_members import AnyMembers, Members, any_learner
from ensemblage.boosting.adaboost_rounds import History, Learn
from ensemblage.boosting.adaboost_trees import TreeMembers, tree_learner
from ensemblage.engine.deep.series import stack
from ensemblage.forests.forest import MAX_TREES


@dataclass(eq=False, repr=False)
class AdaBoost(Wrapper):
    """The parameters and attributes that both kinds share.

    estimator : the member, which may be any estimator or pipeline. Our own decision trees are by far the quickest.
    n_estimators : the most members.
    learning_rate : multiplies each member's weight, and with it the change in the rows' weights.
    random_state : the seed of the samples, and of every `random_state` in each member.

    After `fit`, `estimator_weights_` and `estimator_errors_` have an item for each round, and `stop_reason_` is
    "n_estimators", "perfect_fit" or "no_better_than_chance".
    """

    estimator: Any = None
    _: KW_ONLY
    n_estimators: int = 50
    learning_rate: float = 1.0
    random_state: Any = None

    estimator_params: ClassVar[tuple[str, ...]] = ()

    def _allowed_parameters(self) -> dict[str, may_be.Allowed]:
        return {
            "estimator": ESTIMATOR | may_be.NONE,
            "n_estimators": may_be.integer(1, MAX_TREES),
            "learning_rate": may_be.number(1e-100, 1e100),  # Members' weights and their sum stay positive and finite.
            "random_state": may_be.RANDOM_STATE,
        }

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the members. Rows of weight zero are left out altogether."""
        may_be.check_parameters(self, self._allowed_parameters())
        member = clone(self._member(), safe=False)
        seeds = draw_seeds(self.random_state, self.n_estimators)
        is_tree = type(member) is type(self._tree)
        X = X if is_tree else with_rows(check_fit_shape(X))
        # What a cell may hold is for other members to say, so a blank column stands in for their table.
        table = X if is_tree else np.zeros((X.shape[0], 1))
        training = read_training(table, y, sample_weight, classify=is_classifier(self))
        check_outputs(y, training, several=False)
        members: Members
        if is_tree:
            trees, history = self._boost(tree_learner(member, training), training, seeds)
            table, used = stack(trees), seeds[: len(trees)]
            members = TreeMembers(history.weights, training.classes, table, training.schema, member, used)
        else:
            layout, table = Layout.learn(X), X if training.rows is None else take_rows(X, training.rows)
            pattern = member if training.rows is None else learning_from(member, training.rows, training.n_given)
            fitted, history = self._boost(any_learner(pattern, table, training), training, seeds)
            members = AnyMembers(history.weights, training.classes, fitted, layout)
        unused = len(seeds) - len(history.errors)
        self._adopt(member, members, np.append(history.errors, np.ones(unused)), history.stop_reason)
        return self

    def _boost(self, learn: Learn, training: Training, seeds: np.ndarray) -> tuple[list[Any], History]:
        raise NotImplementedError

    def _adopt(self, member: Any, members: Members, errors: np.ndarray, stop_reason: str) -> None:
        """Become fitted with these, forgetting any earlier fit."""
        start_afresh(self, members.columns, members.classes)
        self.estimator_, self._members, self.n_outputs_ = member, members, 1
        self.estimator_errors_, self.stop_reason_ = errors, stop_reason
        self.estimator_weights_ = np.append(members.weights, np.zeros(len(errors) - len(members.weights)))
        if isinstance(members, TreeMembers):
            self.schema_ = members.schema

    def staged_predict(self, X: Any) -> Iterator[np.ndarray]:
        raise NotImplementedError

    def staged_score(self, X: Any, y: Any, sample_weight: Any = None) -> Iterator[float]:
        """`score` after each member."""
        metric = accuracy_score if is_classifier(self) else r2_score
        return (metric(y, predicted, sample_weight=sample_weight) for predicted in self.staged_predict(X))

    @property
    def feature_importances_(self) -> np.ndarray:
        """The weighted mean of the members' importances, if they have any."""
        importances = [member.feature_importances_ for member in self.estimators_]
        return np.average(importances, axis=0, weights=self._members.weights)

    def __len__(self) -> int:
        return len(self._fitted().weights)
