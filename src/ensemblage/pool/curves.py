"""An ensemble's score as it grows."""

from collections.abc import Iterable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from sklearn.pipeline import Pipeline

from ensemblage.pool.assessing import read_held_out
from ensemblage.pool.combiners import NO_LIMITS, Limits, learn
from ensemblage.pool.evidence import Evidence
from ensemblage.pool.metrics import Metric, find_metric

_GREEDY_SIZES = 8  # Each costs a selection on every fold.


class Curve(NamedTuple):
    sizes: np.ndarray
    scores: np.ndarray
    metric: Metric


def _curve(stages: Iterable[np.ndarray], target: np.ndarray, weights: np.ndarray, metric: Metric) -> Curve:
    shares = weights / weights.sum()
    scores = np.array([metric.measure(predictions, target, shares).value for predictions in stages])
    return Curve(np.arange(1, len(scores) + 1), scores, metric)


def by_averaging(evidence: Evidence, weights: np.ndarray) -> Curve:
    """Of the first member, the average of the first two, and so on. Those of weight zero are no part of it."""

    def stages() -> Iterable[np.ndarray]:
        average, total = np.zeros(rows.predictions.shape[1:]), 0.0
        for member in np.flatnonzero(weights):
            total += weights[member]
            average += (rows.predictions[member] - average) * (weights[member] / total)
            yield average

    rows = evidence.scored
    return _curve(stages(), rows.target, rows.weights, rows.metric)


def by_selection(evidence: Evidence) -> Curve:
    """Of greedy selection held to a number of members, on rows that it did not select by."""
    most = max(len(learn("greedy", NO_LIMITS, evidence).members), min(len(evidence.names), _GREEDY_SIZES))
    spacing: Any = np.linspace if most <= _GREEDY_SIZES else np.geomspace
    sizes = np.unique(spacing(1, most, _GREEDY_SIZES).round().astype(int))
    learners: list[Any] = [partial(learn, "greedy", Limits(int(size))) for size in sizes]
    stages = evidence.cross_fit(*learners)
    return _curve(stages, evidence.scored.target, evidence.scored.weights, evidence.metric)._replace(sizes=sizes)


def by_stages(model: Any, X: Any, y: Any, metric: str | None) -> Curve:
    """Of a booster after each round."""
    if isinstance(model, Pipeline):
        return by_stages(model[-1], model[:-1].transform(X) if len(model) > 1 else X, y, metric)
    problem = read_held_out(model, X, y)
    if (labels := problem.labels) is None:
        stages = model.staged_predict(problem.X)
    else:
        spread = np.asarray(model.classes_)[:, None] == labels  # A class that it never saw gets no chance.
        stages = (own if spread.shape[0] == len(labels) else own @ spread for own in model.staged_predict_proba(X))
    return _curve(stages, problem.target, np.ones(len(problem.y)), find_metric(metric, labels is not None))
