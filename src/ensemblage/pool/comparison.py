"""Every combiner and member, scored on the same rows."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ensemblage.pool.combiners import Limits, learn
from ensemblage.pool.evidence import Evidence
from ensemblage.pool.metrics import CONFIDENCE, METRICS, Metric, Score
from ensemblage.pool.results import NOTHING, Results, figure, in_bytes

BASELINE = "baseline"


class Candidate(NamedTuple):
    name: str
    kind: str  # "combiner", "member" or "baseline".
    score: float
    gain: float  # How much better it is than the best member,
    gain_low: float  # with an interval.
    gain_high: float
    other_score: float  # By `Comparison.other_metric`.
    n_members: int
    size: float  # In bytes.


class Verdict(NamedTuple):
    """On one way to combine, which was named before any was scored: the best of many would owe something to luck."""

    name: str
    metric: str
    score: tuple[float, float, float]  # Each with its interval.
    over_baseline: tuple[float, float, float]
    over_best_member: tuple[float, float, float]
    baseline: float
    best_member: str
    best_score: float

    @property
    def beats_baseline(self) -> bool:
        return self.over_baseline[1] > 0

    @property
    def beats_best_member(self) -> bool:
        return self.beats_baseline and self.over_best_member[1] > 0

    def __str__(self) -> str:
        score, low, high, baseline, best = (
            figure(value, like=self.score[0] or self.baseline)
            for value in (*self.score, self.baseline, self.best_score)
        )
        subject = self.name if self.name == "ensemble" else f"{self.name} ensemble"
        expected = f"Expected {METRICS[self.metric].title} of the {subject}: {score}"
        opening = f"{expected} ({CONFIDENCE:.0%} interval {low} to {high}), against {baseline} for a constant answer."
        if not self.beats_baseline:
            return f"{opening} That is no gain over the baseline: nothing here shows that the target can be predicted."
        rival = f"the best single member in hindsight, {self.best_member} ({best})"
        if self.beats_best_member:
            return f"{opening} It is better than {rival}, by more than chance explains."
        if self.over_best_member[2] < 0:
            return f"{opening} It is worse than {rival}."
        return f"{opening} It gains nothing over {rival}, beyond what chance explains."


def judge(name: str, evidence: Evidence, score: Score) -> Verdict:
    baseline, best = evidence.score(evidence.baseline()), evidence.member_scores[evidence.best_member]
    return Verdict(
        name,
        evidence.metric.name,
        (score.value, *score.interval(evidence.scored.groups)),
        evidence.gain(score, baseline),
        evidence.gain(score, best),
        baseline.value,
        evidence.names[evidence.best_member],
        best.value,
    )


def _other_metric(metric: Metric) -> Metric:
    first, second = ("accuracy", "log_loss") if metric.for_classes else ("r2", "rmse")
    return METRICS[second if metric.name == first else first]


@dataclass(repr=False)
class Comparison(Results[Candidate]):
    """`rows` are best first. `verdict` is on the first method that was asked for, by default greedy selection."""

    rows: list[Candidate]
    verdict: Verdict
    n_rows: int  # That were scored.

    @property
    def metric(self) -> Metric:
        return METRICS[self.verdict.metric]

    @property
    def other_metric(self) -> Metric:
        return _other_metric(self.metric)

    @property
    def summary(self) -> str:
        return str(self.verdict)

    def cells(self) -> list[dict[str, str]]:
        show = partial(figure, like=self.verdict.best_score or self.verdict.baseline)
        return [
            {
                "name": row.name,
                "kind": row.kind,
                self.metric.title: show(row.score),
                "gain": show(row.gain, signed=True),
                f"{CONFIDENCE:.0%} interval": (
                    f"{show(row.gain_low, signed=True)} to {show(row.gain_high, signed=True)}"
                    if row.gain_low < row.gain_high
                    else NOTHING
                ),
                self.other_metric.title: figure(row.other_score, like=None if abs(row.other_score) > 1 else 0.5),
                "members": str(row.n_members or NOTHING),
                "size": in_bytes(row.size),
            }
            for row in self.rows
        ]


def tabulate(evidence: Evidence, entrants: list[tuple[str, np.ndarray, np.ndarray]], sizes: np.ndarray) -> Comparison:
    """Each entrant is a combiner's name, its predictions for the scored rows, and the members that it needs."""
    best, other = evidence.member_scores[evidence.best_member], _other_metric(evidence.metric)

    def candidate(name: str, kind: str, predictions: np.ndarray, members: Sequence[int] | np.ndarray) -> Candidate:
        # A hard vote gives labels alone, so only what counts hits can score it.
        score, second = (
            evidence.score(predictions, metric)
            if (name, kind) != ("plurality", "combiner") or metric.name.endswith("accuracy")
            else Score(math.nan, best.pulls)
            for metric in (evidence.metric, other)
        )
        size = float(sizes[members].sum()) if len(members) else math.nan
        return Candidate(name, kind, score.value, *evidence.gain(score, best), second.value, len(members), size)

    members = enumerate(zip(evidence.names, evidence.scored.predictions, strict=True))
    rows = [candidate(name, "member", predictions, [index]) for index, (name, predictions) in members]
    rows += [candidate(name, "combiner", predictions, used) for name, predictions, used in entrants]
    rows += [candidate(BASELINE, "baseline", evidence.baseline(), [])]
    rows.sort(key=lambda row: math.inf if math.isnan(row.gain) else -row.gain)
    name, predictions, _ = entrants[0]
    return Comparison(rows, judge(name, evidence, evidence.score(predictions)), len(evidence.scored.target))


def enter(evidence: Evidence, methods: Sequence[str], limits: Limits) -> list[tuple[str, np.ndarray, np.ndarray]]:
    """The entrants of `tabulate` for these methods."""
    learners: list[Any] = [partial(learn, method, limits) for method in methods]
    used = (learner(evidence).members for learner in learners)
    return list(zip(methods, evidence.cross_fit(*learners), used, strict=True))
