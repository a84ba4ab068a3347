"""The top of the page: what to expect of the model, and any reason to doubt it."""

import math
from typing import NamedTuple

import numpy as np

from ensemblage.pool.findings import Findings
from ensemblage.pool.metrics import CONFIDENCE
from ensemblage.pool.results import figure
from ensemblage.report.parts import listed, percent, quoted, score

_RANGES = {"r2": (-math.inf, 1)} | dict.fromkeys(("accuracy", "balanced_accuracy", "roc_auc"), (0, 1))


class Tile(NamedTuple):
    label: str
    value: str
    detail: str


def _interval(found: Findings) -> str:
    verdict = found.comparison.verdict
    low, high = np.clip(verdict.score[1:], *_RANGES.get(verdict.metric, (0, math.inf)))
    return f"{CONFIDENCE:.0%} interval {score(found, low)} to {score(found, high)}"


def _constant(found: Findings) -> str:
    if found.labels is None:
        return f"always answering the {'median' if found.comparison.metric.name == 'mae' else 'mean'}"
    if found.comparison.metric.name.endswith("accuracy"):
        return "always answering the commonest class"
    return "always answering the classes' shares"


def _judgement(found: Findings) -> str:
    verdict = found.comparison.verdict
    if verdict.over_baseline[2] < 0:
        return "The model is worse than that trivial answer, so do not rely on it."
    if not verdict.beats_baseline:
        return "That is no gain beyond chance: nothing here shows that the model can predict the target."
    if len(found.explanation) == 1:
        return "That is better by more than chance explains."
    rival = f"the best of its first {len(found.explanation):,} members" if found.n_members else "its best single member"
    rival += f", {quoted(verdict.best_member)} ({score(found, verdict.best_score)})"
    if verdict.beats_best_member:
        return f"The ensemble also beats {rival}, by more than chance explains."
    if verdict.over_best_member[2] < 0:
        return f"But the ensemble is worse than {rival}."
    return f"The ensemble gains nothing over {rival}, beyond what chance explains."


def verdict(found: Findings) -> str:
    judged, title = found.comparison.verdict, found.comparison.metric.title
    article = "an" if title[0] in "aRM" else "a"
    expected = f"On new rows, expect {article} {title} of {score(found, judged.score[0])} ({_interval(found)})"
    return f"{expected}, against {score(found, judged.baseline)} for {_constant(found)}. {_judgement(found)}"


def tiles(found: Findings) -> list[Tile]:
    comparison = found.comparison
    judged, metric = comparison.verdict, comparison.metric
    direction = f"{metric.title}; {'higher' if metric.sign > 0 else 'lower'} is better"
    shown = [Tile("This model", score(found, judged.score[0]), direction)]
    if len(found.explanation) > 1:
        shown.append(Tile("Best member", score(found, judged.best_score), quoted(judged.best_member)))
    shown.append(Tile("Trivial baseline", score(found, judged.baseline), _constant(found)))
    others = {row.kind: row.other_score for row in comparison if row.name == judged.name or row.kind == "baseline"}
    if comparison.other_metric.name == "accuracy":
        shown.append(Tile("Accuracy", f"{others['combiner']:.1%}", f"the commonest class has {others['baseline']:.1%}"))
    elif comparison.other_metric.name == "r2":
        shown.append(Tile("R\N{SUPERSCRIPT TWO}", figure(others["combiner"], like=1), "1 is perfect, 0 is the mean"))
    return shown


def warnings(found: Findings, at_fit: Findings | None) -> list[tuple[str, str]]:
    """Each has a heading and a text. `at_fit` are the model's own findings, if it was tried on other rows here."""
    doubts = []
    if leaks := sorted(found.giveaways, key=lambda own: -own.explained):
        names, least = listed([quoted(own.column) for own in leaks], 5), percent(min(leaks[-1].explained, 1))
        heading, claim = "A column gives the target away", f"{names} alone explains {least}"
        if len(leaks) > 1:
            heading, claim = "Some columns give the target away", f"Each of {names} alone explains at least {least}"
        advice = "If a column is only known once the outcome is, drop it and fit again: these figures would not hold."
        doubts.append((heading, f"{claim} of the target's variation, on rows held out. {advice}"))
    if at_fit is not None:
        sign, then = found.comparison.metric.sign, at_fit.comparison.verdict.score
        if min(sign * np.array(found.comparison.verdict.score[1:])) > max(sign * np.array(then[1:])):
            text = f"Cross-validation gave {score(found, then[0])} when the model was fitted, which is clearly worse."
            doubts.append(("These rows may flatter the model", f"{text} Check that it was not fitted on them."))
    return doubts
