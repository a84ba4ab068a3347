"""Out-of-fold predictions that were made elsewhere, in the forms that people keep them in."""

from collections.abc import Mapping, Sequence
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from ensemblage.columns import factorize, read_labels
from ensemblage.combine.inputs import read_predictions, read_target
from ensemblage.meta.problem import Problem
from ensemblage.pool.evidence import Evidence, deal_blocks
from ensemblage.pool.metrics import METRICS, find_metric

_SLACK = 1e-3  # Probabilities that were rounded for a file still add up to 1 within this.


def by_name(predictions: Any, names: Sequence[str] = ()) -> dict[str, np.ndarray]:
    """From a dict, a data frame with a column for each member, or an array with members on its first axis."""
    if isinstance(frame := nw.from_native(predictions, pass_through=True), nw.DataFrame):
        predictions = {name: frame[name].to_numpy() for name in frame.columns}
    elif not isinstance(predictions, Mapping):
        if names and len(names) != len(predictions):
            raise ValueError(f"predictions has {len(predictions)} members, but the pool has {len(names)}.")
        predictions = {names[index] if names else f"member-{index + 1}": own for index, own in enumerate(predictions)}
    if not predictions:
        raise ValueError("predictions has no members.")
    named = {str(name): read_labels(own, f"predictions[{name!r}]") for name, own in predictions.items()}
    return {name: own[:, 0] if own.shape[1:] == (1,) else own for name, own in named.items()}


def _are_of_classes(predictions: dict[str, np.ndarray], y: Any, metric: Any, classes: Any) -> bool:
    """Whole numbers may be classes or quantities. They are classes if they are all that the members predict."""
    if classes is not None or (isinstance(metric, str) and metric in METRICS):
        return classes is not None or METRICS[metric].for_classes
    labels = factorize(read_labels(y).ravel())[1]
    if labels.dtype.kind not in "fiu" or any(own.ndim == 2 for own in predictions.values()):
        return True
    if len(labels) == 2 and all(own.min() >= 0 and own.max() <= 1 for own in predictions.values()):
        return True
    return labels.dtype.kind in "iu" and all(own.dtype.kind in "iu" for own in predictions.values())


def _as_probabilities(name: str, given: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """By row and sorted class, from probabilities of the classes `columns`, those of the second of two, or labels."""
    if given.ndim == 1 and len(columns) == 2 and given.dtype.kind == "f" and given.min() >= 0 and given.max() <= 1:
        given = np.column_stack([1 - given, given])
    elif given.ndim == 1:
        codes, labels = factorize(given)
        if unknown := [label for label in labels.tolist() if label not in columns.tolist()]:
            raise ValueError(f"predictions[{name!r}] has {unknown[0]!r}, which is not one of the classes.")
        given = np.array([[label == own for own in columns.tolist()] for label in labels.tolist()])[codes]
    if given.shape[1] != len(columns):
        found = f"predictions[{name!r}] has {given.shape[1]} columns, but there are {len(columns)} classes"
        raise ValueError(f"{found}. Name the class of each column in classes=.")
    if given.dtype.kind not in "fiub" or given.min() < 0 or abs(given.sum(axis=1) - 1).max() > _SLACK * len(columns):
        raise ValueError(f"predictions[{name!r}] must be probabilities, which add up to 1 in each row.")
    return given[:, columns.argsort()].astype(np.float64)


def stacked(named: dict[str, np.ndarray], columns: np.ndarray | None) -> np.ndarray:
    """By member and row, and by sorted class if there are classes."""
    first, *others = named
    for name in others:
        if len(named[name]) != len(named[first]):
            raise ValueError(
                f"predictions has {len(named[first])} rows for {first!r} and {len(named[name])} for {name!r}."
            )
    if columns is not None:
        return np.stack([_as_probabilities(name, own, columns) for name, own in named.items()])
    if wide := [name for name, own in named.items() if own.ndim > 1]:
        raise ValueError(f"predictions[{wide[0]!r}] must be one number for each row.")
    return read_predictions(list(named.values())).astype(np.float64)


def read_evidence(
    predictions: Any, y: Any, groups: Any, sample_weight: Any, folds: Any, classes: Any, metric: Any
) -> tuple[Evidence, np.ndarray, np.ndarray | None]:
    """The evidence, the rows that weigh something, and the classes in the order of the given columns."""
    named = by_name(predictions)
    classify, n_rows = _are_of_classes(named, y, metric, classes), len(next(iter(named.values())))
    for name, given in {"y": y, "folds": folds}.items():
        if given is not None and len(given) != n_rows:
            raise ValueError(f"predictions has {n_rows} rows, but {name} has {len(given)}.")
    problem = Problem.read(np.zeros((n_rows, 1)), y, sample_weight, groups, classify=classify)
    rows, columns = problem.given_rows, None
    if classify:
        columns = np.unique(read_labels(y)) if classes is None else read_labels(classes, "classes")
    outputs, labels = stacked(named, columns).take(rows, axis=1), None if columns is None else np.sort(columns)
    by_fold = np.zeros(len(rows), int) if folds is None else factorize(read_labels(folds, "folds").ravel()[rows])[0]
    if problem.groups is not None and np.unique([problem.groups, by_fold], axis=1).shape[1] > problem.groups.max() + 1:
        raise ValueError("folds puts rows of one group in several folds, so the predictions are not out of group.")
    weights = np.ones(len(rows)) if problem.weights is None else problem.weights / problem.weights.max()
    by_row = read_target(problem.y, outputs, labels), labels, weights, problem.groups
    blocks = deal_blocks(by_fold, problem.groups, is_ordered=False)
    return Evidence(tuple(named), outputs, *by_row, blocks, False, find_metric(metric, classify)), rows, columns
