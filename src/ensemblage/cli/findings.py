"""What a fitted model has to tell: why it stopped, its score on rows that it never saw, and its leading columns."""

import math
import textwrap
from typing import Any

import numpy as np
from sklearn.base import is_classifier

from ensemblage.auto.search import INTERRUPTED, NO_GAIN, TIME_IS_UP
from ensemblage.base.tree_view import normalised
from ensemblage.boosting.adaboost_rounds import CHANCE, PERFECT
from ensemblage.cli.account import Account, Line
from ensemblage.cli.console import quoted
from ensemblage.cli.dataset import Dataset

_LEADING_COLUMNS = 5
_ROWS_JUDGED = 5_000  # Enough to rank columns, in a small part of the time that a large fit takes.
_WIDTH = 100
_STOPS = {TIME_IS_UP: "the time was up", NO_GAIN: "more would not help", INTERRUPTED: "interrupted"}
_EARLY_STOPS = {PERFECT: "one fitted every row", CHANCE: "one was no better than chance"}


def tell_findings(account: Account, model: Any, data: Dataset) -> None:
    if hasattr(model, "findings_"):
        return _tell_ensemble(account, model)
    if reason := _EARLY_STOPS.get(getattr(model, "stop_reason_", "")):
        _tell_stop(account, "tree", len(model), model.n_estimators, reason)
    if getattr(model, "do_early_stopping_", False):
        if model.n_iter_ < model.max_iter:
            _tell_stop(account, "round", model.n_iter_, model.max_iter, "held-out rows gained no more")
        _tell_held_out_score(account, model)
    if np.isfinite(getattr(model, "oob_score_", np.nan)):
        _tell_out_of_bag_score(account, model, data.y)
    _tell_leading_columns(account, model, data)


def _tell_ensemble(account: Account, model: Any) -> None:
    findings, weights = model.findings_, dict(zip(model.names_, model.weights_.tolist(), strict=True))
    members = {"weights": weights, "tried": len(model.members_), "stopped": model.stop_reason_}
    account.tell_lines("members", members, _member_lines)
    verdict = findings.comparison.verdict
    figures = dict(zip(("value", "low", "high"), verdict.score, strict=True))
    figures |= {"baseline": verdict.baseline, "best_member": verdict.best_score}
    facts: dict[str, Any] = {name: value if math.isfinite(value) else None for name, value in figures.items()}
    facts |= {"metric": verdict.metric, "rows": findings.validation, "verdict": str(verdict)}
    facts |= {"beats_baseline": verdict.beats_baseline, "beats_best_member": verdict.beats_best_member}
    account.tell_lines("score", facts, _verdict_lines)
    useful = [each for each in findings.importances if each.loss > 0]
    shares = normalised(np.array([each.loss for each in useful])).tolist()
    _tell_leading(
        account, [each.column for each in useful], shares, "the rise in held-out error when a column is shuffled"
    )
    if columns := [each.column for each in findings.giveaways]:
        template = "{columns:listed} alone predicts the target almost perfectly. If it is not known in time, --drop it."
        account.tell("Warning", template, columns=columns)


def _member_lines(facts: dict[str, Any]) -> list[Line]:
    weights = [f"{weight:4.0%} {name}" for name, weight in facts["weights"].items()]
    return [
        ("Members", f"{len(weights)} of {facts['tried']}; {_STOPS[facts['stopped']]}"),
        *(("", own) for own in weights),
    ]


def _verdict_lines(facts: dict[str, Any]) -> list[Line]:
    first, *rest = textwrap.wrap(f"{facts['verdict']} {facts['rows']}", _WIDTH)
    return [("Verdict", first), *(("", line) for line in rest)]


def tell_score(
    account: Account, metric: str, value: float, rows: str, baseline: float, guess: str, coverage: float = 1
) -> None:
    """`rows` says which were scored, and `guess` which trivial answer scores `baseline`."""
    template = "{metric} {value:.3f} {rows}, against {baseline:" + (".3f" if baseline else "g") + "} for {guess}"
    if coverage < 1:
        template += f" (on the {np.floor(100 * coverage):.0f}% of rows that some tree never saw)"
    figures = {"value": float(value), "baseline": float(baseline), "coverage": float(coverage)}
    account.tell("Score", template, metric=metric, rows=rows, guess=guess, **figures)


def _tell_stop(account: Account, step: str, after: int, most: int, reason: str) -> None:
    template = "after {after:counted " + step + "} of {most}: {reason}"
    account.tell("Stopped", template, after=int(after), most=most, reason=reason)


def _tell_held_out_score(account: Account, model: Any) -> None:
    first, last = -model.validation_score_[[0, -1]]
    if is_classifier(model):
        tell_score(account, "log loss", last, "on a held-out tenth", first, "the classes' shares")
    elif first:
        tell_score(account, "R2", 1 - last / first, "on a held-out tenth", 0, "the mean")


def _tell_out_of_bag_score(account: Account, model: Any, y: np.ndarray) -> None:
    if is_classifier(model):
        metric, baseline, guess = "accuracy", np.unique(y, return_counts=True)[1].max() / len(y), "the commonest class"
    else:
        metric, baseline, guess = "R2", 0, "the mean"
    tell_score(account, metric, model.oob_score_, "out of bag", baseline, guess, model.oob_coverage_)


def _tell_leading_columns(account: Account, model: Any, data: Dataset) -> None:
    if getattr(model, "oob_coverage_", 0):
        rises = model.oob_permutation_importance(data.X, data.y, max_samples=_ROWS_JUDGED).importances_mean
        shares, whole = normalised(rises.clip(0)), "the rise in out-of-bag error when a column is shuffled"
    else:
        shares, whole = model.feature_importances_, "the decrease in impurity"
    _tell_leading(account, data.X.column_names, shares.tolist(), whole)


def _tell_leading(account: Account, columns: list[str], shares: list[float], whole: str) -> None:
    ranked = sorted(zip(columns, shares, strict=True), key=lambda pair: -pair[1])
    if leading := {name: share for name, share in ranked[:_LEADING_COLUMNS] if share > 0}:
        account.tell_lines("leading", {"shares": leading, "of": whole}, _leading_line)


def _leading_line(facts: dict[str, Any]) -> list[Line]:
    shares = ", ".join(f"{quoted(name)} {share:.0%}" for name, share in facts["shares"].items())
    return [("Leading", f"{shares} (of {facts['of']})")]
