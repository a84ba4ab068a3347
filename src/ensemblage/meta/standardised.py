"""Lets a linear second learner read the user's columns as they are: text, dates, gaps and any units."""

from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, MetaEstimatorMixin, clone
from sklearn.utils import get_tags

from ensemblage.columns import Schema, learn_schema
from ensemblage.meta.relabelled import Forwarding

MOST_LEVELS = 32  # Of a category, the commonest get a column each.
_FARTHEST = 1e100  # In units of scale, so that the learner's sums stay finite.


def count_expanded(schema: Schema) -> int:
    return schema.n_columns + sum(min(len(levels), MOST_LEVELS) - 1 for levels in schema.levels.values())


def _expanded(matrix: Any, schema: Schema) -> Any:
    """A copy with indicators, at the end, in place of the categories."""
    if sparse.issparse(matrix) and not schema.levels:
        return sparse.csr_array(matrix, dtype=np.float64, copy=True)
    matrix = matrix.toarray() if sparse.issparse(matrix) else matrix
    marks = [matrix[:, [index]] == np.arange(min(len(own), MOST_LEVELS)) for index, own in schema.levels.items()]
    return np.hstack([np.delete(matrix, list(schema.levels), axis=1), *marks], dtype=np.float64)


def _measure(matrix: Any) -> tuple[np.ndarray, np.ndarray]:
    """Each column's centre and scale. A sparse one must keep its zeros, and its rare values must not be blown up."""
    if sparse.issparse(matrix):
        scales = np.zeros(matrix.shape[1])
        np.fmax.at(scales, matrix.indices, abs(matrix.data))
        return np.zeros(len(scales)), np.where(scales > 0, scales, 1)
    matrix[:, np.isnan(matrix).all(axis=0)] = 0
    least, spans = np.nanmin(matrix, axis=0), np.nanmax(matrix, axis=0) - np.nanmin(matrix, axis=0)
    shares = (matrix - least) / np.where(spans > 0, spans, 1)  # Their squares cannot overflow.
    return least + np.nanmean(shares, axis=0) * spans, np.where(spans > 0, np.nanstd(shares, axis=0) * spans, np.inf)


class Standardised(Forwarding, MetaEstimatorMixin, BaseEstimator):
    """Fits `estimator_` on columns of one scale, with indicators for categories. A gap adds nothing to its sum."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        schema, matrix = learn_schema(X)
        self._adopt(clone(self.estimator), schema, *_measure(_expanded(matrix, schema)))
        weights = None if sample_weight is None else np.divide(sample_weight, np.mean(sample_weight))
        self.estimator_.fit(self._scaled(matrix), y, sample_weight=weights)
        return self

    def _adopt(self, member: Any, schema: Schema, centres: np.ndarray, scales: np.ndarray) -> Self:
        self.estimator_, self.n_features_in_ = member, schema.n_columns
        self._schema, self._centres, self._scales = schema, centres, scales
        return self

    def _scaled(self, matrix: Any) -> Any:
        matrix = _expanded(matrix, self._schema)
        if sparse.issparse(matrix) and not self._centres.any():
            matrix.data = np.nan_to_num(matrix.data) / self._scales[matrix.indices]
            return matrix
        return np.nan_to_num((matrix - self._centres) / self._scales).clip(-_FARTHEST, _FARTHEST)

    def _table(self, X: Any) -> Any:
        return self._scaled(self._schema.convert(X, type(self).__name__))

    def predict(self, X: Any) -> np.ndarray:
        return self.estimator_.predict(self._table(X))

    def __sklearn_tags__(self) -> Any:
        return get_tags(self.estimator)
