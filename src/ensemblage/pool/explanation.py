"""What each member adds to an ensemble, and what it costs."""

import math
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ensemblage import diversity
from ensemblage.pool.combiners import Limits, learn
from ensemblage.pool.evidence import Evidence
from ensemblage.pool.metrics import METRICS, Metric
from ensemblage.pool.results import NOTHING, Results, figure, in_bytes


class Contribution(NamedTuple):
    name: str
    score: float
    weight: float
    score_without: float  # Of the ensemble, once this member is dropped and the weights are learned again.
    twin: str | None  # The member whose residuals are most like its own,
    correlation: float  # and how much.
    squared_error: float  # Its terms in the error-ambiguity split.
    ambiguity: float
    size: float  # In bytes.
    predict_seconds: float  # For 1,000 rows.


@dataclass(repr=False)
class Explanation(Results[Contribution]):
    """`rows` are heaviest first. The weighted average has `error = member_error - ambiguity`, in squared units.

    `correlations` are those of the members' residuals, in the order of `rows`.
    """

    rows: list[Contribution]
    method: str
    metric_name: str
    score: float
    error: float
    member_error: float
    ambiguity: float
    correlations: np.ndarray

    @property
    def metric(self) -> Metric:
        return METRICS[self.metric_name]

    @property
    def summary(self) -> str:
        used = f"{sum(row.weight > 0 for row in self.rows):,} of {len(self.rows):,} members"
        error, member_error, ambiguity = (
            figure(term, like=self.member_error) for term in (self.error, self.member_error, self.ambiguity)
        )
        return (
            f"{self.method} uses {used}; {self.metric.title} {figure(self.score)}. Its squared error, {error}, "
            f"is their own, {member_error}, less their ambiguity (disagreement), {ambiguity}."
        )

    def cells(self) -> list[dict[str, str]]:
        show = partial(figure, like=self.score)
        return [
            {
                "member": row.name,
                self.metric.title: show(row.score),
                "weight": f"{row.weight:.0%}" if row.weight else "0",
                "without it": show(row.score_without),
                "nearest twin": NOTHING if row.twin is None else f"{row.twin} ({row.correlation:.3f})",
                "size": in_bytes(row.size),
                "1,000 rows": NOTHING if math.isnan(row.predict_seconds) else f"{row.predict_seconds * 1e3:,.1f} ms",
            }
            for row in self.rows
        ]


def _scores_without(evidence: Evidence, method: str, limits: Limits) -> tuple[float, np.ndarray]:
    """The ensemble's score, and its score without each member. Only a turn that used a member is learned again."""
    count, whole = len(evidence.names), np.empty(evidence.scored.predictions.shape[1:])
    changes: dict[int, list[tuple[np.ndarray, Any]]] = {}  # By member: some rows, and their predictions without it.
    for seen, rows in evidence.turns():
        blend, unseen = learn(method, limits, seen), evidence.scored.predictions.compress(rows, axis=1)
        whole[rows] = blend(unseen)
        for member in blend.members.tolist():
            others, predictions = np.delete(np.arange(count), member), None
            if any(limits.hold(np.arange(count) == other) for other in others):
                without = learn(method, limits.of_members(others), seen.of_members(others))
                predictions = without._replace(members=others[without.members])(unseen)
            changes.setdefault(member, []).append((rows, predictions))

    def score(changed: list[tuple[np.ndarray, Any]]) -> float:
        mended = whole.copy()
        for rows, predictions in changed:
            if predictions is None:
                return math.nan
            mended[rows] = predictions
        return evidence.score(mended).value

    intact = score([])
    return intact, np.array([score(changes[member]) if member in changes else intact for member in range(count)])


def explain(evidence: Evidence, method: str, limits: Limits, sizes: np.ndarray, seconds: np.ndarray) -> Explanation:
    names, rows = evidence.names, evidence.scored
    weights = learn(method, limits, evidence).all_weights(len(names))
    score, without = _scores_without(evidence.own_classes_only, method, limits)
    classes = np.arange(rows.predictions.shape[2]) if rows.metric.for_classes else None
    split = diversity.error_ambiguity(
        rows.predictions, rows.target, weights, sample_weight=rows.weights, classes=classes
    )
    correlations = diversity.residual_correlation(rows.predictions, rows.target, classes=classes)
    likeness = np.where(np.eye(len(names), dtype=bool) | np.isnan(correlations), -np.inf, correlations)

    def contribution(member: int) -> Contribution:
        twin = int(likeness[member].argmax())
        has_twin = np.isfinite(likeness[member, twin])
        return Contribution(
            names[member],
            evidence.member_scores[member].value,
            float(weights[member]),
            float(without[member]),
            names[twin] if has_twin else None,
            float(likeness[member, twin]) if has_twin else math.nan,
            float(split.member_errors[member]),
            float(split.member_ambiguities[member]),
            float(sizes[member]),
            float(seconds[member]),
        )

    order = np.lexsort(-np.array([[evidence.metric.sign * own.value for own in evidence.member_scores], weights]))
    terms = split.error, split.member_error, split.ambiguity
    members = list(map(contribution, order.tolist()))
    return Explanation(members, method, evidence.metric.name, score, *terms, correlations[np.ix_(order, order)])
