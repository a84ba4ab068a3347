"""What a gradient booster does once it is fitted. A row's score is a baseline plus the values of its leaves."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin

from ensemblage.base.classes import Classes
from ensemblage.base.foreign import Layout
from ensemblage.base.tree_model import TreeModel
from ensemblage.base.tree_view import normalised
from ensemblage.boosting.objectives import to_predictions, to_scores
from ensemblage.columns import Schema
from ensemblage.engine import summary
from ensemblage.engine.predict import Predictor
from ensemblage.engine.table import NodeTable

HISTORY = ("train_score_", "validation_score_", "validation_loss_", "oob_scores_", "oob_improvement_")


class Origin(NamedTuple):
    """Where a booster's rounds started from. Scores, like trees, are in the order of the classes' places."""

    link: str
    baseline: np.ndarray
    seed: int
    split: int | None = None  # A checksum of the rows, and of those that every round held out.
    init: Any = None  # A fitted estimator whose predictions take the baseline's place,
    layout: Layout | None = None  # and the table that it was fitted on.


def starting_scores(origin: Origin, classes: Classes | None, X: Any) -> np.ndarray:
    """By row and output, or one row for all."""
    if origin.layout is None:
        return origin.baseline[None]
    X = origin.layout.match(X, "init")
    if classes is None:
        predictions = np.asarray(origin.init.predict(X), np.float64).reshape(-1, 1)
    else:
        known, chances = getattr(origin.init, "classes_", classes.labels[0]), origin.init.predict_proba(X)
        predictions = np.zeros((len(chances), classes.count))
        predictions[:, classes.encode(np.asarray(known)[:, None], "init")[:, 0]] = chances
        predictions = predictions[:, -classes.width :]
    if not np.isfinite(predictions).all():
        raise ValueError(f"init, {origin.init!r}, made a prediction that is not finite.")
    return to_scores(origin.link, predictions)


class BoostedModel(TreeModel):
    _known: tuple[Any, np.ndarray] | None = None  # During a fit, a table whose scores need no walk.

    def _adopt_rounds(
        self, schema: Schema, classes: Classes | None, table: NodeTable, origin: Origin, history: dict[str, np.ndarray]
    ) -> None:
        """`history` has the scores of each round, by the name of their attribute."""
        self._adopt(schema, classes, table, n_sums=len(origin.baseline))
        self._origin, self._history, self.n_trees_per_iteration_ = origin, history, len(origin.baseline)
        for name, scores in history.items():
            setattr(self, name, scores)

    def _keep_rounds(self, n_rounds: int) -> None:
        """Forget any later ones, and the history."""
        table = self._fitted().table.trees(0, n_rounds * self.n_trees_per_iteration_)
        history = {name: np.empty(0) for name in self._history}
        self._adopt_rounds(self.schema_, self._classes, table, self._origin, history)

    def _count_rounds(self) -> int:
        return self._fitted().table.n_trees // self.n_trees_per_iteration_

    def _scores(self, X: Any) -> np.ndarray:
        if self._known and X is self._known[0]:
            return self._known[1]
        predictor = self._fitted()
        matrix = self.schema_.convert(X, type(self).__name__)
        return predictor.sums(matrix, self._threads(matrix), start=starting_scores(self._origin, self._classes, X))

    def _scores_of_one(self, record: Any) -> np.ndarray:
        """With no axis for the rows."""
        predictor, row, origin = self._fitted(), self.schema_.records.read(record), self._origin
        start = origin.baseline
        if origin.layout is not None:
            self.schema_.convert_record(record)  # So that an infinity gets our error, and not that of `init`.
            start = starting_scores(origin, self._classes, origin.layout.table_of(record))[0]
        if (scores := predictor.sums_of_row(row, start)) is None:
            raise self.schema_.records.refusal(record)
        return scores

    def _staged_scores(self, X: Any) -> Iterator[np.ndarray]:
        whole, width = self._fitted(), self.n_trees_per_iteration_
        matrix, scores = self.schema_.convert(X, type(self).__name__), starting_scores(self._origin, self._classes, X)
        threads = self._threads(matrix)
        for first in range(0, whole.table.n_trees, width):
            stage = Predictor(whole.table.trees(first, first + width), whole.level_counts, width)
            scores = stage.sums(matrix, threads, start=scores)
            yield scores.copy()

    @property
    def feature_importances_(self) -> np.ndarray:
        """Each column's share of the splits' gains. It flatters columns with many values, even useless ones."""
        table = self._fitted().table
        trees = (table.trees(tree, tree + 1) for tree in range(table.n_trees))
        return normalised(sum((summary.impurity_decreases(tree, self.n_features_in_) for tree in trees), np.zeros(1)))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = False
        return tags


class BoostedClassifier(ClassifierMixin, BoostedModel):
    _classes: Classes

    def _labels(self, scores: np.ndarray) -> np.ndarray:
        return self._classes.predictions(scores, 0)  # With no trees to share out, a score's midpoint is zero.

    def _probabilities(self, scores: np.ndarray) -> np.ndarray:
        return self._classes.probabilities(to_predictions(self._origin.link, scores), 1)[0]

    def _decisions(self, scores: np.ndarray) -> np.ndarray:
        places = self._classes.places[0]
        return scores.take(places, axis=1) if len(places) > 2 else scores[:, 0] * (-1 if places[0] else 1)

    def predict(self, X: Any) -> np.ndarray:
        """The most likely class of each row. A tie goes to the class that weighed more in training."""
        return self._labels(self._scores(X))

    def predict_proba(self, X: Any) -> np.ndarray:
        """By row and class, in the order of `classes_`."""
        return self._probabilities(self._scores(X))

    def predict_log_proba(self, X: Any) -> np.ndarray:
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))

    def decision_function(self, X: Any) -> np.ndarray:
        """Scores by row and class; for two classes, by row, and positive where the second is the more likely."""
        return self._decisions(self._scores(X))

    def predict_one(self, record: Any) -> Any:
        """`predict` for one dict or 1-D array."""
        scores = self._scores_of_one(record)
        return self._classes.prediction(scores, 0)

    def predict_proba_one(self, record: Any) -> np.ndarray:
        """`predict_proba` for one dict or 1-D array."""
        return self._probabilities(self._scores_of_one(record)[None])[0]

    def staged_predict(self, X: Any) -> Iterator[np.ndarray]:
        """`predict` after each round."""
        yield from map(self._labels, self._staged_scores(X))

    def staged_predict_proba(self, X: Any) -> Iterator[np.ndarray]:
        """`predict_proba` after each round."""
        yield from map(self._probabilities, self._staged_scores(X))

    def staged_decision_function(self, X: Any) -> Iterator[np.ndarray]:
        """`decision_function` after each round."""
        yield from map(self._decisions, self._staged_scores(X))


class BoostedRegressor(RegressorMixin, BoostedModel):
    def _numbers(self, scores: np.ndarray) -> np.ndarray:
        return to_predictions(self._origin.link, scores)[:, 0]

    def predict(self, X: Any) -> np.ndarray:
        return self._numbers(self._scores(X))

    def predict_one(self, record: Any) -> float:
        """`predict` for one dict or 1-D array."""
        scores = self._scores_of_one(record)
        return to_predictions(self._origin.link, scores)[0]

    def staged_predict(self, X: Any) -> Iterator[np.ndarray]:
        """`predict` after each round."""
        yield from map(self._numbers, self._staged_scores(X))
