"""`predict`: a lazy collection of answers, partition by partition."""

import pickle
from typing import Any, NamedTuple

import dask
import dask.array as da
import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, is_outlier_detector
from sklearn.utils.validation import check_is_fitted

from ensemblage.base.cluster import Sealed
from ensemblage.base.foreign import kind_of_estimator
from ensemblage.columns.names import find_names
from ensemblage.dask.partitions import with_whole_rows

_BY_CLASS = ("predict_proba", "predict_log_proba")
_METHODS = ("predict", *_BY_CLASS, "decision_function", "score_samples", "anomaly_score")


class _Answers(NamedTuple):
    """What a method gives, which Dask must know before any row is read."""

    method: str
    columns: list[Any]
    is_flat: bool
    example: np.ndarray  # Of the type of its values.

    def array(self, X: Any, model: Any) -> np.ndarray:
        shape = X.shape[0], len(self.columns)
        answers = (
            np.asarray(getattr(model.value, self.method)(X)) if X.shape[0] else np.empty(shape, self.example.dtype)
        )
        if answers.size != shape[0] * shape[1]:
            raise ValueError(f"{self.method} gave the shape {answers.shape}, where {shape} was expected.")
        return answers.reshape(shape).astype(self.example.dtype, copy=False)

    def frame(self, X: pd.DataFrame, model: Any) -> Any:
        frame = pd.DataFrame(self.array(X, model), X.index, self.columns, pd.Series(self.example).dtype)
        return frame.iloc[:, 0] if self.is_flat else frame


def _answers_of(model: Any, method: str) -> _Answers:
    n_outputs, numbers = getattr(model, "n_outputs_", 1), np.zeros(1)
    classes = model.classes_ if kind_of_estimator(model) == "classifier" else None
    if method != "predict":
        if n_outputs > 1:
            raise ValueError(f"method={method!r} needs a model with one output, and this has {n_outputs}.")
        if classes is not None and (method in _BY_CLASS or (method == "decision_function" and len(classes) > 2)):
            return _Answers(method, list(classes), False, numbers)
        return _Answers(method, [method], True, numbers)
    example = numbers.astype(np.int64) if isinstance(model, BaseEstimator) and is_outlier_detector(model) else numbers
    if classes is not None:
        example = np.concatenate(classes)[:1] if n_outputs > 1 else np.asarray(classes)[:1]
    if n_outputs == 1:
        return _Answers(method, ["prediction"], True, example)
    return _Answers(method, [f"prediction_{output + 1}" for output in range(n_outputs)], False, example)


def predict(model: Any, X: Any, method: str = "predict") -> Any:
    """The model's answers as a lazy collection, cut as X is. The model travels to each worker once.

    A Dask array gives an array. A Dask DataFrame gives a Series with the same index, or a DataFrame if there is an
    answer for each class or output.

    method : "predict", "predict_proba", "predict_log_proba", "decision_function", "score_samples" or "anomaly_score".
    """
    X = with_whole_rows(X)
    if method not in _METHODS or not hasattr(model, method):
        able = [name for name in _METHODS if hasattr(model, name)]
        raise ValueError(f"method must be one of {able} for this {type(model).__name__}. Got {method!r} instead.")
    if isinstance(model, BaseEstimator):
        check_is_fitted(model)
    answers, shared = _answers_of(model, method), as_task(model)
    if isinstance(X, da.Array):
        meta = np.empty((0, 0), answers.example.dtype)
        lazy = X.map_blocks(answers.array, shared, chunks=(X.chunks[0], (len(answers.columns),)), meta=meta)
        return lazy[:, 0] if answers.is_flat else lazy
    if (names := getattr(model, "feature_names_in_", None)) is not None:
        X = X[list(X.columns[find_names(tuple(names), tuple(X.columns), "X")])]  # The others need not be read.
    return X.map_partitions(answers.frame, shared, meta=answers.frame(pd.DataFrame(index=X._meta.index), None))


def as_task(value: Any) -> Any:
    """`value`, sealed as it is now, in one task for many to share. Unlike scattered data, it outlives any worker."""
    return dask.delayed(pickle.loads)(pickle.dumps(Sealed(value)))
