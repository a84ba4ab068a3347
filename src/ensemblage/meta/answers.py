"""One member's answers for a table, in a form that does not depend on which classes or methods it has.

`labels` are the sorted classes of the whole ensemble. `params` are keyword arguments by the member's method.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import logit
from sklearn.dummy import DummyClassifier

from ensemblage.base.foreign import Layout

Params = Mapping[str, Mapping[str, Any]] | None


@dataclass
class OneRow:
    """Stands for a table. A member with methods for a single record gets that, so the table may never be built."""

    record: Any
    layout: Layout
    shape = (1,)

    @cached_property
    def table(self) -> Any:
        return self.layout.table_of(self.record)


def as_table(table: Any) -> Any:
    return table.table if type(table) is OneRow else table


def _ask(member: Any, method: str, table: Any, params: Params) -> np.ndarray:
    """By row, and by whatever else the method gives."""
    if type(table) is OneRow:
        if for_one := getattr(member, f"{method}_one", None):
            return np.asarray(for_one(table.record)).reshape(1, -1)
        table = table.table
    keywords = params[method] if params and type(member) is not DummyClassifier else {}
    answers = np.asarray(getattr(member, method)(table, **keywords))
    if answers.shape[:1] != table.shape[:1]:
        found = f"{method} of the estimator {type(member).__name__} gave the shape {answers.shape}"
        raise ValueError(f"{found} for {table.shape[0]} rows.")
    return answers.reshape(len(answers), -1)


def _positions(found: np.ndarray, labels: np.ndarray, member: Any) -> np.ndarray:
    are_numbered = found.dtype.kind == labels.dtype.kind == "i" and labels[0] == 0 and labels[-1] == len(labels) - 1
    if are_numbered and found.view(f"u{found.itemsize}").max() < len(labels):  # Unsigned, a negative one is huge.
        return found
    positions = labels.searchsorted(found).clip(max=len(labels) - 1)
    if not np.array_equal(labels[positions], found):
        raise ValueError(f"The estimator {type(member).__name__} gave a value that is not one of the classes of y.")
    return positions


def _by_label(scores: np.ndarray, member: Any, labels: np.ndarray, absent: Any) -> np.ndarray:
    """With `absent` for the classes that the member never saw."""
    known = np.asarray(getattr(member, "classes_", labels))
    if np.array_equal(known, labels):
        return scores
    if scores.shape[1] != len(known):
        raise ValueError(f"A {type(member).__name__} lacks a class, and its scores are not one for each class.")
    aligned = np.full((len(scores), len(labels)), absent, np.float64)
    aligned[:, _positions(known, labels, member)] = scores
    return aligned


def numbers(member: Any, table: Any, labels: None, params: Params) -> np.ndarray:
    return _ask(member, "predict", table, params)


def choices(member: Any, table: Any, labels: np.ndarray, params: Params) -> np.ndarray:
    """In one column, the predicted label's index in `labels`."""
    return _positions(_ask(member, "predict", table, params), labels, member)


def ballots(member: Any, table: Any, labels: np.ndarray, params: Params) -> np.ndarray:
    """True for the predicted class."""
    return choices(member, table, labels, params) == np.arange(len(labels))


def probabilities(member: Any, table: Any, labels: np.ndarray, params: Params) -> np.ndarray:
    """A member that has none gives 1 to the class that it predicts."""
    if hasattr(member, "predict_proba"):
        return _by_label(_ask(member, "predict_proba", table, params), member, labels, 0)
    return ballots(member, table, labels, params)


def log_probabilities(member: Any, table: Any, labels: np.ndarray, params: Params) -> np.ndarray:
    with np.errstate(divide="ignore"):
        if hasattr(member, "predict_log_proba"):
            return _by_label(_ask(member, "predict_log_proba", table, params), member, labels, -np.inf)
        return np.log(probabilities(member, table, labels, params), dtype=np.float64)


def decisions(member: Any, table: Any, labels: np.ndarray, params: Params) -> np.ndarray:
    """A class that the member never saw gets its lowest score for the row. Of two classes, only the second has one."""
    if not hasattr(member, "decision_function"):
        signs = 2.0 * probabilities(member, table, labels, None) - 1
        return signs[:, 1:] if len(labels) == 2 else signs
    scores = _ask(member, "decision_function", table, params)
    if len(getattr(member, "classes_", labels)) == len(labels):
        return scores
    scores = np.hstack([-scores, scores]) if scores.shape[1] == 1 else scores
    return _by_label(scores, member, labels, scores.min(axis=1, keepdims=True))


def log_odds(member: Any, table: Any, labels: np.ndarray, params: Params) -> np.ndarray:
    """Of the second of two classes. A margin has to do if the member has no probabilities."""
    if hasattr(member, "decision_function") and not hasattr(member, "predict_proba"):
        return decisions(member, table, labels, params)[:, 0]
    return logit(probabilities(member, table, labels, params)[:, 1].astype(np.float64).clip(0, 1))
