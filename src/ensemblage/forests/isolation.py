"""The isolation forest: rows that few random cuts set apart are anomalous."""

import warnings
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import OutlierMixin

from ensemblage.base import parameters as may_be
from ensemblage.base.constraints import UNLIMITED, columns_meant
from ensemblage.base.training import Training
from ensemblage.columns import Matrix
from ensemblage.engine.blind.samples import Samples
from ensemblage.engine.blind.state import Rules
from ensemblage.engine.native.threads import stream
from ensemblage.engine.predict import Predictor
from ensemblage.engine.table import NODES
from ensemblage.forests.blind import BlindForest
from ensemblage.forests.isolation_scores import automatic_threshold, savings_by_node, scores_of

_USUAL_SAMPLE = 256
_THRESHOLD_ROWS = 1024
_LEAVES_AT_ONCE = 2**18


def _depth_limit(sample_size: int) -> int:
    """ceil(log2(size)). Rows that are not alone by then are ordinary, and how ordinary does not matter."""
    return max((sample_size - 1).bit_length(), 1)


@dataclass(eq=False, repr=False, kw_only=True)
class IsolationForest(OutlierMixin, BlindForest):
    """Scores each row by how few random cuts set it apart from a sample of the others (Liu, Ting and Zhou 2008).

    It has scikit-learn's interface, and reads text, categories, dates and missing values as they are. See
    `BlindForest` for the shared parameters.

    max_samples : the rows that each tree draws, with chances in proportion to their weights: a count, a share, or
        "auto" for up to 256.
    contamination : the share of the training rows to flag, or "auto" to flag those whose scores stand out.
    max_features : the columns that each tree draws: a count or a share.
    bootstrap : whether rows are drawn with replacement.
    """

    max_samples: int | float | str = "auto"
    contamination: float | str = "auto"
    max_features: int | float = 1.0
    bootstrap: bool = False
    offset_: float = field(init=False)

    def _allowed_parameters(self) -> dict[str, may_be.Allowed]:
        return {
            **super()._allowed_parameters(),
            "max_samples": may_be.one_of("auto") | may_be.integer(1) | may_be.SHARE,
            "contamination": may_be.one_of("auto") | may_be.above_zero(0.5),
            "max_features": may_be.integer(1) | may_be.SHARE,
            "bootstrap": may_be.BOOLEAN,
        }

    def _design(self, n_rows: int, n_columns: int) -> tuple[Rules, Samples]:
        wanted = min(_USUAL_SAMPLE, n_rows) if isinstance(self.max_samples, str) else self.max_samples
        size = int(wanted) if isinstance(wanted, Integral) else max(int(wanted * n_rows), 1)
        if size > n_rows:
            too_many = f"max_samples ({size}) is more than the {n_rows} rows of X"
            warnings.warn(f"{too_many}, so max_samples will be set to n_samples for estimation.", stacklevel=3)
            size = n_rows
        if self.max_features > n_columns:
            raise ValueError(f"max_features={self.max_features} is more than the {n_columns} columns of X.")
        samples = Samples(n_rows, n_columns, size, columns_meant(self.max_features, n_columns), bool(self.bootstrap))
        return Rules(isolates=True, max_depth=_depth_limit(size), max_leaves=UNLIMITED), samples

    def _tree_parameters(self, samples: Samples) -> dict[str, Any]:
        return {"max_depth": _depth_limit(samples.rows_each)}

    def _calibrate(self, predictor: Predictor, training: Training) -> dict[str, float]:
        matrix, n_rows = training.matrix, len(training.y)
        if not isinstance(self.contamination, str):
            return {"offset_": float(np.quantile(-self._scores(predictor, matrix), self.contamination))}
        if n_rows > _THRESHOLD_ROWS:
            matrix = matrix[Samples(n_rows, 1, _THRESHOLD_ROWS, 1).rows(np.zeros(1, np.int64))[0]]
        return {"offset_": -automatic_threshold(self._scores(predictor, matrix))}

    def _scores(self, predictor: Predictor, matrix: Matrix) -> np.ndarray:
        return scores_of(predictor.sums(matrix, self._threads(matrix))[:, 0], predictor.table)

    def anomaly_score(self, X: Any) -> np.ndarray:
        """The paper's score, from 0 to 1. Ordinary rows get about 0.5 or less, and anomalies more."""
        return self._scores(self._fitted(), self.schema_.convert(X, type(self).__name__))

    def score_samples(self, X: Any) -> np.ndarray:
        """Minus `anomaly_score`, so lower is more anomalous."""
        return -self.anomaly_score(X)

    def decision_function(self, X: Any) -> np.ndarray:
        """`score_samples` less `offset_`: negative for the rows that are flagged."""
        return self.score_samples(X) - self.offset_

    def predict(self, X: Any) -> np.ndarray:
        """-1 for an anomaly and 1 for any other row."""
        return np.where(self.decision_function(X) < 0, -1, 1)

    def anomaly_score_one(self, record: Any) -> float:
        """`anomaly_score` for one dict or 1-D array."""
        return float(scores_of(self._sums_of_one(record), self._predictor.table)[0])

    def predict_one(self, record: Any) -> int:
        """`predict` for one dict or 1-D array."""
        return -1 if -self.anomaly_score_one(record) < self.offset_ else 1

    def explain(self, X: Any) -> Any:
        """By row and column, how much the column's cuts raised the score. Sparse if X is.

        A row's `anomaly_score` is 2 ** (its sum - 1), so a negative part is one that made the row look ordinary.
        """
        predictor = self._fitted()
        matrix, table = self.schema_.convert(X, type(self).__name__), predictor.table
        savings, step = savings_by_node(table, self.n_features_in_), 1 + _LEAVES_AT_ONCE // table.n_trees

        def explain_rows(first: int) -> Any:
            nodes = predictor.leaves(matrix[first : first + step], 1) + table.starts[:-1, NODES]
            row_starts, shape = np.arange(0, nodes.size + 1, table.n_trees), (len(nodes), len(table.nodes))
            parts = sparse.csr_array((np.ones(nodes.size), nodes.ravel(), row_starts), shape) @ savings
            return parts if sparse.issparse(matrix) else parts.toarray()

        parts = list(stream(explain_rows, range(0, matrix.shape[0], step), self._threads(matrix)))
        return sparse.vstack(parts, "csr") if sparse.issparse(matrix) else np.concatenate(parts)

    @property
    def max_samples_(self) -> int:
        """The rows that each tree of the last fit drew."""
        self._fitted()
        return self._plantings[-1].samples.rows_each

    @property
    def estimators_features_(self) -> list[np.ndarray]:
        """For each tree, the columns that it may cut."""
        self._fitted()
        return [own for each in self._plantings for own in each.by_tree(each.samples.columns(each.seeds))]
