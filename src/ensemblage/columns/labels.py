"""Targets and groups, from any container to an array."""

from collections.abc import Callable
from decimal import Decimal
from numbers import Number
from typing import Any

import numpy as np
from scipy import sparse

from ensemblage.columns.opening import is_instance, unmasked
from ensemblage.columns.values import is_missing

_NESTED = (list, tuple, dict, set, np.ndarray)


class SparseLabelsError(ValueError, TypeError):
    """scikit-learn's forests raise the first, and its other estimators the second."""


def read_labels(y: Any, name: str = "y") -> np.ndarray:
    """A target or groups as a 1-D or 2-D array of its natural dtype, with nothing missing or infinite."""
    if y is None:
        raise ValueError(f"This estimator requires {name} to be passed, but the target {name} is None.")
    if sparse.issparse(y):
        raise SparseLabelsError(f"{name} is sparse, which is not supported; pass {name}.toarray().")
    labels = _as_array(y)
    if labels.ndim not in (1, 2):
        found = f"shape {labels.shape}" if labels.ndim else type(y).__name__
        raise ValueError(f"{name} should be a 1d array, or 2d for several outputs; got {found}.")
    if labels.dtype.kind in "OT":
        labels = _narrowed(labels.astype(object, copy=False), name, to_text=isinstance(y, list | tuple))
    if labels.dtype.kind == "c":
        raise ValueError(f"Complex data not supported: {name} holds complex numbers.")
    if labels.dtype.kind in "fMm":
        _refuse(np.isnan(labels), name, "a missing value (NaN)")
        _refuse(np.isinf(labels), name, "infinity")
    return labels


def _as_array(y: Any) -> np.ndarray:
    if isinstance(y, list | tuple):
        try:
            if (labels := np.asarray(y)).dtype.kind not in "US":
                return labels
        except ValueError:
            pass  # ragged, which `_narrowed` reports
        return np.array(y, object)  # NumPy would spell a NaN among strings as "nan"
    if is_instance(y, "pyarrow", "Table"):
        return np.column_stack([_as_array(column) for column in y.columns])
    if is_instance(y, "pyarrow", "ChunkedArray") and y.null_count:
        return np.array(y.to_pylist(), object)  # a dictionary's nulls do not survive the direct route
    return unmasked(np.asanyarray(y))


def _narrowed(labels: np.ndarray, name: str, to_text: bool) -> np.ndarray:
    """Checked objects, as numbers if that is what they all are."""
    items = labels.ravel().tolist()
    types = set(map(type, items))
    if all(issubclass(kind, str) for kind in types):
        return labels.astype(str) if to_text else labels
    if any(issubclass(kind, _NESTED) for kind in types):
        _refuse(_where(lambda item: isinstance(item, _NESTED), labels), name, "a nested value")
    if any(map(is_missing, set(items))):
        _refuse(_where(is_missing, labels), name, "a missing value (NaN)")
    if Decimal in types and types <= {Decimal, int, float}:
        return labels.astype(np.float64)
    if all(issubclass(kind, Number | np.bool_) for kind in types):
        return np.array(items).reshape(labels.shape)
    return labels


def _where(test: Callable[[Any], bool], labels: np.ndarray) -> np.ndarray:
    return np.fromiter(map(test, labels.flat), bool).reshape(labels.shape)


def _refuse(bad: np.ndarray, name: str, what: str) -> None:
    if bad.any():
        raise ValueError(f"Input {name} contains {what}, first in row {np.nonzero(bad)[0][0]}.")
