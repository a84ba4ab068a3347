"""What every model made of a node table does once it is fitted."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, MultiOutputMixin, RegressorMixin

from ensemblage.base.classes import Classes
from ensemblage.base.fitted import MemberSequence, require_fitted, start_afresh
from ensemblage.base.jobs import threads_to_predict
from ensemblage.base.tree_view import normalised, path_matrix
from ensemblage.columns import Matrix, Schema
from ensemblage.engine import summary
from ensemblage.engine.predict import Predictor
from ensemblage.engine.table import NODES, NodeTable


class TreeModel(MultiOutputMixin, BaseEstimator):
    """Fitted state is a schema, the classes if any, and a node table. The prediction is the mean of the trees."""

    _classes: Classes | None

    def _adopt(self, schema: Schema, classes: Classes | None, table: NodeTable, n_sums: int = 1) -> None:
        """Become fitted with these, forgetting any earlier fit. The trees take turns over `n_sums` sums."""
        start_afresh(self, schema, classes)
        self.schema_, self._predictor = schema, Predictor(table, schema.level_counts, n_sums)
        self.n_outputs_ = len(classes.labels) if classes else table.width

    def _fitted(self) -> Predictor:
        if "schema_" not in self.__dict__:  # Spares a single row the call.
            require_fitted(self, "schema_")
        return self._predictor

    def _threads(self, matrix: Matrix) -> int:
        return threads_to_predict(matrix, getattr(self, "n_jobs", None))

    def _sums(self, X: Any) -> tuple[np.ndarray, int]:
        """Leaf values by row, summed over the trees; and the number of trees."""
        predictor = self._fitted()
        matrix = self.schema_.convert(X, type(self).__name__)
        return predictor.sums(matrix, self._threads(matrix)), predictor.n_trees

    def _sums_of_one(self, record: Any) -> np.ndarray:
        """The sums of `_sums`, with no axis for the rows."""
        sums = self._fitted().sums_of_row(self.schema_.records.read(record))
        if sums is None:
            raise self.schema_.records.refusal(record)
        return sums

    def _leaves(self, X: Any) -> np.ndarray:
        predictor = self._fitted()
        matrix = self.schema_.convert(X, type(self).__name__)
        return predictor.leaves(matrix, self._threads(matrix))

    def _paths(self, X: Any) -> Any:
        leaves = self._leaves(X)
        return path_matrix(self._fitted().table, leaves)

    @property
    def feature_importances_(self) -> np.ndarray:
        """Each column's share of the fall in impurity. It flatters columns with many values, even useless ones."""
        table, total = self._fitted().table, np.zeros(self.n_features_in_)
        for tree in range(table.n_trees):
            total += normalised(summary.impurity_decreases(table.trees(tree, tree + 1), self.n_features_in_))
        return normalised(total)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        inputs = tags.input_tags
        inputs.allow_nan = inputs.sparse = inputs.string = True
        return tags


class ManyTrees(MemberSequence, TreeModel):
    def apply(self, X: Any) -> np.ndarray:
        """The leaf that each row reaches in each tree."""
        return self._leaves(X)

    def decision_path(self, X: Any) -> tuple[Any, np.ndarray]:
        """A sparse matrix by row and node, with 1 where the row passes; and where each tree's nodes begin in it."""
        return self._paths(X), self._fitted().table.starts[:, NODES].copy()

    def __len__(self) -> int:
        return self._fitted().table.n_trees


def _one_or_all(by_output: list[np.ndarray]) -> Any:
    return by_output[0] if len(by_output) == 1 else by_output


class TreeClassifier(ClassifierMixin, TreeModel):
    _classes: Classes

    def predict(self, X: Any) -> np.ndarray:
        """The most likely class of each row. A tie goes to the class that weighed more in training."""
        sums = self._sums(X)
        return self._classes.predictions(*sums)

    def predict_proba(self, X: Any) -> Any:
        """By row and class, in the order of `classes_`; a list of such arrays for several outputs."""
        sums = self._sums(X)
        return _one_or_all(self._classes.probabilities(*sums))

    def predict_log_proba(self, X: Any) -> Any:
        sums = self._sums(X)
        with np.errstate(divide="ignore"):
            return _one_or_all([np.log(each) for each in self._classes.probabilities(*sums)])

    def predict_one(self, record: Any) -> Any:
        """`predict` for one dict or 1-D array."""
        sums, n_trees = self._sums_of_one(record), self._predictor.n_trees
        return self._classes.prediction(sums, n_trees)

    def predict_proba_one(self, record: Any) -> Any:
        """`predict_proba` for one dict or 1-D array."""
        sums, n_trees = self._sums_of_one(record), self._predictor.n_trees
        by_output = self._classes.probabilities(sums[None], n_trees)
        return by_output[0][0] if len(by_output) == 1 else [each[0] for each in by_output]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags


class TreeRegressor(RegressorMixin, TreeModel):
    def predict(self, X: Any) -> np.ndarray:
        """By row, and by output if there are several."""
        return without_lone_output(np.divide(*self._sums(X)))

    def predict_one(self, record: Any) -> Any:
        """`predict` for one dict or 1-D array."""
        sums, n_trees = self._sums_of_one(record), self._predictor.n_trees
        return sums[0] / n_trees if len(sums) == 1 else sums / n_trees


def without_lone_output(values: np.ndarray) -> np.ndarray:
    return values[..., 0] if values.shape[-1] == 1 else values
