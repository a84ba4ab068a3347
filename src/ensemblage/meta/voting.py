"""Votes among members of different kinds, on classes and on numbers."""

import warnings
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.preprocessing import LabelEncoder
from sklearn.utils.metaestimators import available_if

from ensemblage.base import parameters as may_be
from ensemblage.base.foreign import take_rows
from ensemblage.base.seeds import draw_seeds
from ensemblage.base.ties import break_ties, row_keys
from ensemblage.combine import median
from ensemblage.combine.votes import hold_election
from ensemblage.engine.votes import ROUNDING
from ensemblage.meta import answers
from ensemblage.meta.panel import Answer
from ensemblage.meta.voting_base import Voting

COVERAGES = np.linspace(0, 1, 1001)


def _is_soft(model: "VotingClassifier") -> bool:
    if model.voting != "soft":
        raise AttributeError(f"predict_proba is not available when voting={model.voting!r}")
    return True


@dataclass(eq=False, repr=False)
class VotingClassifier(ClassifierMixin, Voting):
    """A weighted vote among classifiers. See `Voting` for the parameters that are not listed here.

    voting : "hard" counts predicted labels, and "soft" averages probabilities. "majority" is "hard", but `predict`
        does not pass over a row in which no label has more than half of the votes.
    reject_label : what "majority" predicts for such a row. With None, it predicts the leading label and warns.
    flatten_transform : whether a soft vote's `transform` puts the members' probabilities side by side.
    random_state : the seed from which, with the row's content, a tie is drawn.
    """

    estimators: Any
    _: KW_ONLY
    voting: str = "hard"
    weights: Any = None
    cv: Any = None
    reject_label: Any = None
    n_jobs: int | None = None
    flatten_transform: bool = True
    random_state: Any = 0
    verbose: Any = False

    _allowed: ClassVar = Voting._allowed | {
        "voting": may_be.one_of("hard", "soft", "majority"),
        "reject_label": may_be.Allowed("a label", np.isscalar) | may_be.NONE,
        "flatten_transform": may_be.BOOLEAN,
        "random_state": may_be.RANDOM_STATE,
    }

    def _check_parameters(self, kinds: Any) -> None:
        super()._check_parameters(kinds)
        if self.reject_label is not None and self.voting != "majority":
            raise ValueError("reject_label needs voting='majority'.")

    def _answer(self) -> Answer:
        return answers.probabilities if self.voting == "soft" else answers.ballots

    def _loss(self) -> str:
        return "log_loss" if self.voting == "soft" else "squared_error"

    def _adopt(self, *arguments: Any, **keywords: Any) -> Self:
        self._seed = int(draw_seeds(self.random_state, 1)[0])
        self._bars: np.ndarray | None = None
        return super()._adopt(*arguments, **keywords)

    def _setting(self) -> list[Any]:
        return [self.voting == "soft", *self.weights_.tolist()]

    def _study(self, unseen: np.ndarray, row_weights: np.ndarray | None) -> None:
        """Find the confidence that each share of the rows reaches. It is fixed now, so no later batch can move it."""
        confidence = np.tensordot(self.weights_, unseen, 1).max(axis=1)
        bars = -np.quantile(-confidence, COVERAGES, weights=row_weights, method="inverted_cdf")
        self._bars, self._bars_for = np.append(bars[:-1], 0.0), self._setting()

    def _present_bars(self) -> np.ndarray | None:
        """They no longer hold if the weights or the kind of vote were changed after `fit`."""
        return None if self._bars is None or self._bars_for != self._setting() else self._bars

    def _bar(self, coverage: Any) -> float:
        if not may_be.above_zero(1).test(coverage):
            raise ValueError(f"coverage must be above 0 and at most 1. Got {coverage!r} instead.")
        if (bars := self._present_bars()) is None:
            raise ValueError("coverage needs out-of-fold votes with the present weights. Set cv=5 and fit again.")
        return bars[COVERAGES.searchsorted(coverage - ROUNDING)]

    @property
    def le_(self) -> LabelEncoder:
        """Turns the numbers that a hard vote's `transform` gives into labels."""
        self._fitted()
        return LabelEncoder().fit(self.classes_)

    def _votes(self, table: Any) -> np.ndarray:
        """The soft vote, by row and class, with one clear leader."""
        votes = self._mean(answers.probabilities, table)
        if np.count_nonzero(votes == votes.max(axis=1, keepdims=True)) > len(votes):
            places = self._classes.places[0]  # Lots go by place, so that renaming a class does not change its luck.
            by_place = votes[:, places.argsort()]
            break_ties(by_place, answers.as_table(table), self._seed)
            return by_place[:, places]
        return votes

    def _elect(self, table: Any) -> tuple[np.ndarray, np.ndarray]:
        """By row: the leading label, and its share of the vote."""
        if self.voting == "soft":
            votes = self._votes(table)
            return self.classes_[votes.argmax(axis=1)], votes.max(axis=1)
        voters = (shares := self.weights_).nonzero()[0]
        choices = np.empty((len(voters), table.shape[0]), np.min_scalar_type(len(self.classes_)))
        for own, index in zip(choices, voters.tolist(), strict=True):
            own[:] = self._ask(index, answers.choices, table)[:, 0]
        winners, support, is_tied = hold_election(choices, shares[voters], np.zeros(table.shape[0], np.int64))
        if (rows := is_tied.nonzero()[0]).size:  # Only these are worth reading for their content.
            keys = row_keys(take_rows(answers.as_table(table), rows)).view(np.int64) + self._seed
            winners[rows] = hold_election(choices[:, rows], shares[voters], keys).winners
        return self.classes_[winners], support

    def _predict(self, table: Any) -> np.ndarray:
        labels, support = self._elect(table)
        if self.voting != "majority":
            return labels
        rejected = support <= 0.5 + ROUNDING
        if self.reject_label is not None:
            alike = isinstance(self.reject_label, str) == isinstance(self.classes_[0], str)
            return np.where(rejected, np.array(self.reject_label, None if alike else object), labels)
        if rejected.any():
            found = (
                f"No label has a majority in {rejected.sum():,} of {len(labels):,} rows, so the leading one is given"
            )
            warnings.warn(f"{found}. Set reject_label, or call predict_or_reject.", stacklevel=3)
        return labels

    def predict(self, X: Any) -> np.ndarray:
        """The leading label of each row. A tie is drawn from the seed and the row's content."""
        return self._predict(self._read(X))

    def predict_one(self, record: Any) -> Any:
        """`predict` for one dict or 1-D array."""
        return self._predict(self._read_one(record))[0]

    @available_if(_is_soft)
    def predict_proba(self, X: Any) -> np.ndarray:
        """The weighted mean of the members' probabilities, by row and class, in the order of `classes_`."""
        return self._votes(self._read(X))

    @available_if(_is_soft)
    def predict_proba_one(self, record: Any) -> np.ndarray:
        """`predict_proba` for one dict or 1-D array."""
        return self._votes(self._read_one(record))[0]

    def predict_or_reject(self, X: Any, coverage: float | None = None) -> tuple[np.ndarray, np.ndarray]:
        """The leading label of each row, and whether it is accepted: whether it has more than half of the vote.

        With a `coverage` such as 0.8, it is accepted if it has as much of the vote as the surest 80% of the training
        rows had out of fold. That needs a fit with `cv`, or with learned weights.
        """
        table = self._read(X)
        bar = 0.5 + ROUNDING if coverage is None else self._bar(coverage) - ROUNDING
        labels, support = self._elect(table)
        return labels, support > bar

    def transform(self, X: Any) -> np.ndarray:
        """Each member's probabilities in a soft vote. Otherwise by row and member, its label's index in `classes_`."""
        if self.voting != "soft":
            return np.hstack(self._each(answers.choices, X))
        each = self._each(answers.probabilities, X)
        return np.hstack(each, dtype=np.float64) if self.flatten_transform else np.stack(each, dtype=np.float64)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        self._input_names(input_features)
        if self.voting == "soft" and not self.flatten_transform:
            raise ValueError("With flatten_transform=False, transform gives three axes, so it has no column names.")
        width = len(self.classes_) if self.voting == "soft" else 1
        return np.array(self._output_names([width] * len(self.estimators_)), object)


@dataclass(eq=False, repr=False)
class VotingRegressor(RegressorMixin, Voting):
    """The weighted mean of regressors, or with `voting="median"` their median. See `Voting` for the rest."""

    estimators: Any
    _: KW_ONLY
    voting: str = "soft"
    weights: Any = None
    cv: Any = None
    n_jobs: int | None = None
    verbose: Any = False

    _allowed: ClassVar = Voting._allowed | {"voting": may_be.one_of("soft", "median")}

    def _check_parameters(self, kinds: Any) -> None:
        super()._check_parameters(kinds)
        if self.voting == "median" and isinstance(self.weights, str):
            raise ValueError(f"weights={self.weights!r} learns the weights of a mean, so it needs voting='soft'.")

    def _predict(self, table: Any) -> np.ndarray:
        if self.voting == "soft":
            return self._mean(answers.numbers, table)[:, 0]
        voters = (shares := self.weights_).nonzero()[0]
        return median([self._ask(index, answers.numbers, table)[:, 0] for index in voters.tolist()], shares[voters])

    def predict(self, X: Any) -> np.ndarray:
        return self._predict(self._read(X))

    def predict_one(self, record: Any) -> float:
        """`predict` for one dict or 1-D array."""
        return self._predict(self._read_one(record))[0]

    def transform(self, X: Any) -> np.ndarray:
        """The predictions, by row and member."""
        return np.hstack(self._each(answers.numbers, X))

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        self._input_names(input_features)
        return np.array(self._output_names([1] * len(self.estimators_)), object)
