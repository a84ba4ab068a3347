"""Members' labels of any type, as small integers."""

from collections import defaultdict
from collections.abc import Collection
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from ensemblage.columns import factorize, read_labels

_FEW_CLASSES = 20


class Votes(NamedTuple):
    """Classes are numbered in order of appearance, so nothing computed from the numbers depends on their names."""

    codes: np.ndarray  # by member and row
    classes: list[Any]  # that some member predicts
    truth: np.ndarray | None  # by row; a class that no member predicts is numbered past the others

    def outcomes(self) -> tuple[np.ndarray, int]:
        """What members are compared by, and how many there are: classes, or 0 for wrong and 1 for right."""
        if self.truth is None:
            return self.codes, max(len(self.classes), 2)
        return (self.codes == self.truth).view(np.uint8), 2


def read_votes(labels: Any, y: Any = None) -> Votes:
    """One member at a time, so that only the codes are ever held for all."""
    numbering: dict[Any, int] = defaultdict(count().__next__)
    members = labels if isinstance(labels, list | tuple) else np.atleast_1d(labels)
    codes = [_number(own, numbering, f"labels[{index}]") for index, own in enumerate(members)]
    if len(lengths := {len(own) for own in codes}) != 1 or 0 in lengths:
        raise ValueError(f"Every member needs one label for each row. Got the lengths {sorted(lengths)} instead.")
    classes = list(numbering)
    truth = None if y is None else _number(_read_truth(y, len(codes[0])), numbering, "y")
    return Votes(np.stack(codes), classes, truth)


def check_comparable(labels: list[Any], others: Collection[Any], name: str) -> None:
    """Text never equals a number, so "1" beside 1 would pass for a difference."""
    is_text = {isinstance(label, str) for label in labels}
    if labels and others and not any(isinstance(other, str) in is_text for other in others):
        found = f"{name} holds labels like {labels[0]!r}, but the others are like {next(iter(others))!r}"
        raise ValueError(f"{found}. Use the same labels throughout.")


def _read_truth(y: Any, n_rows: int) -> np.ndarray:
    y = read_labels(y)
    if y.size != len(y) or len(y) != n_rows:
        raise ValueError(f"y has the shape {y.shape}, but the predictions are for {n_rows} rows.")
    return y.ravel()


def _number(labels: Any, numbering: dict[Any, int], name: str) -> np.ndarray:
    if labels is None or np.isscalar(labels) or (labels := read_labels(labels, name)).ndim != 1:
        raise ValueError("labels must have the shape (n_members, n_rows). For probabilities, take argmax(axis=2).")
    codes, distinct = factorize(labels)
    check_comparable(distinct.tolist(), numbering, name)
    numbers = np.array([numbering[label] for label in distinct.tolist()], np.intp)
    if distinct.dtype.kind == "f" and len(numbering) > max(len(labels) // 2, _FEW_CLASSES) and (distinct % 1).any():
        raise ValueError("These labels are continuous. For regression, see residual_correlation and loss='squared'.")
    return numbers.astype(np.min_scalar_type(len(numbering)))[codes]
