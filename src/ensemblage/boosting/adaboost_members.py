"""AdaBoost's members, of any kind: how they are fitted, and how their answers are combined."""

from abc import abstractmethod
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from ensemblage.base.classes import Classes
from ensemblage.base.foreign import Layout, fit_keyword, seeded, take_rows
from ensemblage.base.members import AnyEstimators, Fitted
from ensemblage.base.training import Training
from ensemblage.boosting.adaboost_rounds import Learn
from ensemblage.engine.median import weighted_medians
from ensemblage.engine.sampling import Sampler


@dataclass(eq=False)
class Members(Fitted):
    """Fitted members. An answer is a number or a class's place; votes are laid out as `Classes` reads leaf sums."""

    weights: np.ndarray
    classes: Classes | None

    @abstractmethod
    def each_answer(self, table: Any) -> Iterator[np.ndarray]:
        """For each member in turn, by row."""

    def staged_votes(self, table: Any, width: int) -> Iterator[np.ndarray]:
        """By row and class, the weight of the members so far that chose it. Each stage overwrites the last."""
        votes, rows = np.zeros((table.shape[0], width)), np.arange(table.shape[0])
        for weight, answers in zip(self.weights, self.each_answer(table), strict=True):
            if width == 1:
                votes[:, 0] += weight * answers
            else:
                votes[rows, answers.astype(np.intp)] += weight
            yield votes

    def votes(self, table: Any, width: int) -> np.ndarray:
        return deque(self.staged_votes(table, width), 1)[0]

    def staged_medians(self, table: Any) -> Iterator[np.ndarray]:
        answers = np.column_stack(list(self.each_answer(table)))
        for end in range(1, len(self.weights) + 1):
            yield weighted_medians(answers[:, :end], self.weights[:end])

    def medians(self, table: Any) -> np.ndarray:
        return weighted_medians(np.column_stack(list(self.each_answer(table))), self.weights)


@dataclass(eq=False)
class AnyMembers(AnyEstimators, Members):
    fitted: list[Any]
    layout: Layout

    def each_answer(self, table: Any) -> Iterator[np.ndarray]:
        return (_answers(member, table, self.classes) for member in self.fitted)


def _answers(member: Any, table: Any, classes: Classes | None) -> np.ndarray:
    predicted, name = np.asarray(member.predict(table)), type(member).__name__
    if predicted.size != table.shape[0]:
        raise ValueError(f"The estimator {name} gave predictions of shape {predicted.shape} for {table.shape[0]} rows.")
    if classes is None:
        if not np.isfinite(numbers := predicted.ravel().astype(np.float64)).all():
            raise ValueError(f"The estimator {name} predicted {numbers[~np.isfinite(numbers)][0]}.")
        return numbers
    try:
        return classes.encode(predicted.reshape(-1, 1))[:, 0]
    except ValueError:
        raise ValueError(f"The estimator {name} predicted a value that is not one of the classes of y.") from None


def draw_counts(seed: int, shares: np.ndarray) -> np.ndarray:
    """By row, how often it occurs in a sample as large as the table."""
    return Sampler(len(shares), len(shares), shares, None).counts(np.array([seed], np.int64))[0]


def any_learner(estimator: Any, X: Any, training: Training) -> Learn:
    """Fits copies of `estimator` on `X`, which has just the rows of `training`."""
    classes, y = training.classes, training.y[:, 0]
    labels = classes.decode(y) if classes else y
    keyword = fit_keyword(estimator, "sample_weight") if classes else None

    def learn(seed: int, shares: np.ndarray) -> tuple[Any, np.ndarray]:
        member = seeded(estimator, seed)
        if keyword:
            # Weights that average 1 leave a penalty, such as `C`, as strong as it is in a plain fit.
            member.fit(X, labels, **{keyword: shares / shares.mean()})
        else:
            rows = np.repeat(np.arange(len(y)), draw_counts(seed, shares).astype(np.intp))
            if classes and (y[rows] == y[rows[0]]).all():  # Many classifiers refuse a single class.
                rows[-1] = np.argmax(shares * (y != y[rows[0]]))
            member.fit(take_rows(X, rows), labels[rows])
        return member, _answers(member, X, classes)

    return learn
