"""The user's own columns, beside the members' answers."""

from collections.abc import Callable
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from scipy import sparse

from ensemblage.base.foreign import Layout, names_of
from ensemblage.columns import Schema, learn_schema
from ensemblage.columns.opening import open_table


def choose_passage(X: Any, layout: Layout) -> str:
    """Whether the columns pass as "numbers" or as "cells". It is settled in `fit`, whatever types a batch has."""
    if layout.schema is None:
        raise ValueError("passthrough needs X to be a table, with rows and columns.")
    return "numbers" if set(learn_schema(X)[0].kinds) <= {"number", "empty"} else "cells"


def beside(inputs: np.ndarray, X: Any, passage: str, get_names: Callable[[], Any]) -> Any:
    """A sparse matrix stays sparse, and a frame with text or dates stays a frame, the only form that needs names."""
    if sparse.issparse(X):
        return sparse.hstack([inputs, X], format=X.format)
    if passage == "numbers":
        return np.hstack([inputs, Schema(X.shape[1], open_table(X).names).convert(X, "The stack")])
    if isinstance(X, np.ndarray):
        return np.hstack([inputs, X.astype(object)])
    names = tuple(get_names())
    unique = names_of(names, np.arange(len(names)))  # A stack may be another's second learner.
    frame, first = nw.from_native(X), unique[: inputs.shape[1]]
    frame = frame.rename(dict(zip(frame.columns, unique[len(first) :], strict=True)))
    added = (nw.new_series(*each, backend=frame.implementation) for each in zip(first, inputs.T, strict=True))
    return frame.with_columns(*added).select(*unique).to_native()
