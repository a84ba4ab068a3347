"""AdaBoost for classes and for numbers, which differ in a row's loss and in how the members' answers are combined."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy.special import expit, softmax
from sklearn.base import ClassifierMixin, RegressorMixin

from ensemblage.base import parameters as may_be
from ensemblage.base.classes import Classes
from ensemblage.base.training import Training
from ensemblage.boosting.adaboost_base import AdaBoost
from ensemblage.boosting.adaboost_members import Members
from ensemblage.boosting.adaboost_rounds import (
    CHANCE,
    PERFECT,
    REGRESSION_LOSSES,
    History,
    Learn,
    boost,
    regression_losses,
)
from ensemblage.forests.tree import DecisionTreeClassifier, DecisionTreeRegressor

LEAST_PROBABILITY = 2.0**-52  # Keeps logarithms finite.


def vote_scales(weights: np.ndarray, errors: np.ndarray, n_classes: int) -> np.ndarray:
    """After each member, what turns shares of the vote into log odds.

    In theory it is the sum of the weights, which suits weak members. But that is timid after a perfect fit, and
    grows without limit where members are strong. So a unanimous vote gets at least 99%, and a lead that is usual for
    these members at most twice the log odds of that.
    """
    rivals, totals = max(n_classes - 1, 1), weights.cumsum()
    sure = math.log(99 * rivals)
    leads = (weights * (1 - errors * (rivals + 1) / rivals)).cumsum() / totals  # From 0 at chance to 1 if perfect.
    return np.maximum(np.minimum(totals, 2 * sure / leads), sure)


class AdaBoostClassifier(ClassifierMixin, AdaBoost):
    """A weighted vote of boosted members (SAMME), by default of stumps. See `AdaBoost` for the parameters.

    A member is fitted with the rows' weights if it takes any, and otherwise on a sample drawn by them.
    """

    _tree = DecisionTreeClassifier(max_depth=1)
    _classes: Classes

    def _boost(self, learn: Learn, training: Training, seeds: np.ndarray) -> tuple[list[Any], History]:
        y = training.y[:, 0].astype(np.float64)
        n_classes = int(y.max()) + 1
        members, history = boost(learn, partial(np.not_equal, y), n_classes, training, seeds, self.learning_rate)
        if history.stop_reason == CHANCE and len(history.errors) == 1:
            found = f"Its error is {history.errors[0]:.3g} among {n_classes} classes"
            raise ValueError(f"The first estimator is no better than chance, so there is nothing to boost. {found}.")
        return members, history

    def _adopt(self, member: Any, members: Members, errors: np.ndarray, stop_reason: str) -> None:
        super()._adopt(member, members, errors, stop_reason)
        self._totals = members.weights.cumsum()  # In the order that votes are added, so that a share can be just 1.
        self._scales = vote_scales(members.weights, errors[: len(members.weights)], self.n_classes_)

    def _votes(self, X: Any) -> np.ndarray:
        return self._fitted().votes(self._read(X), self._classes.width)

    def _votes_of_one(self, record: Any) -> np.ndarray:
        return self._fitted().votes(self._members.read_one(record), self._classes.width)

    def _staged(self, X: Any, convert: Callable[[np.ndarray, int], np.ndarray]) -> Iterator[np.ndarray]:
        return map(convert, self._fitted().staged_votes(self._read(X), self._classes.width), range(len(self)))

    def _labels(self, votes: np.ndarray, stage: int = -1) -> np.ndarray:
        return self._classes.predictions(votes, self._totals[stage])

    def _decisions(self, votes: np.ndarray, stage: int = -1) -> np.ndarray:
        (shares,), n_classes = self._classes.shares(votes, self._totals[stage]), self.n_classes_
        if n_classes == 2:
            return 2 * (shares[:, 1] - shares[:, 0])
        return (n_classes * shares - 1) / max(n_classes - 1, 1)

    def _probabilities(self, votes: np.ndarray, stage: int = -1) -> np.ndarray:
        if self.n_classes_ == 1:
            return np.ones_like(votes)
        shares, scale = votes / self._totals[stage], self._scales[stage]
        soft = expit(scale * (2 * shares - 1)) if self.n_classes_ == 2 else softmax(scale * shares, axis=1)
        return self._classes.probabilities(soft.clip(LEAST_PROBABILITY, 1 - LEAST_PROBABILITY), 1)[0]

    def predict(self, X: Any) -> np.ndarray:
        """The class with the most votes. A tie goes to the class that weighed more in training."""
        return self._labels(self._votes(X))

    def predict_proba(self, X: Any) -> np.ndarray:
        """By row and class, in the order of `classes_`: a softmax of the classes' shares of the vote."""
        return self._probabilities(self._votes(X))

    def predict_log_proba(self, X: Any) -> np.ndarray:
        return np.log(self.predict_proba(X))

    def decision_function(self, X: Any) -> np.ndarray:
        """By row and class: 1 for the whole vote, and 0 for an even share. Of two classes, the second's lead."""
        return self._decisions(self._votes(X))

    def predict_one(self, record: Any) -> Any:
        """`predict` for one dict or 1-D array."""
        return self._labels(self._votes_of_one(record))[0]

    def predict_proba_one(self, record: Any) -> np.ndarray:
        """`predict_proba` for one dict or 1-D array."""
        return self._probabilities(self._votes_of_one(record))[0]

    def staged_predict(self, X: Any) -> Iterator[np.ndarray]:
        return self._staged(X, self._labels)

    def staged_predict_proba(self, X: Any) -> Iterator[np.ndarray]:
        return self._staged(X, self._probabilities)

    def staged_decision_function(self, X: Any) -> Iterator[np.ndarray]:
        return self._staged(X, self._decisions)


@dataclass(eq=False, repr=False, kw_only=True)
class AdaBoostRegressor(RegressorMixin, AdaBoost):
    """The weighted median of boosted members (AdaBoost.R2), by default of trees of depth 3.

    Each member is fitted on a sample drawn by the rows' weights. See `AdaBoost` for the other parameters.

    loss : how a row's error, as a share of the worst, becomes its loss: "linear", "square" or "exponential".
    """

    loss: str = "linear"

    _tree = DecisionTreeRegressor(max_depth=3)

    def _allowed_parameters(self) -> dict[str, may_be.Allowed]:
        return {**super()._allowed_parameters(), "loss": may_be.one_of(*REGRESSION_LOSSES)}

    def _boost(self, learn: Learn, training: Training, seeds: np.ndarray) -> tuple[list[Any], History]:
        losses_of = partial(regression_losses, half_y=training.y[:, 0] / 2, loss=self.loss)
        members, history = boost(learn, losses_of, 2, training, seeds, self.learning_rate)
        if history.stop_reason == PERFECT:  # Numbers that can be met exactly have no noise, so that member decides.
            history.weights[-1] = history.weights.sum()
        return members, history

    def predict(self, X: Any) -> np.ndarray:
        return self._fitted().medians(self._read(X))

    def predict_one(self, record: Any) -> Any:
        """`predict` for one dict or 1-D array."""
        return self._fitted().medians(self._members.read_one(record))[0]

    def staged_predict(self, X: Any) -> Iterator[np.ndarray]:
        return self._fitted().staged_medians(self._read(X))
