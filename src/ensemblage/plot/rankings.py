"""Rows in order of merit, each with its interval."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from ensemblage.base import parameters as may_be
from ensemblage.base.foreign import is_estimator
from ensemblage.forests.insights import check_argument
from ensemblage.plot import style
from ensemblage.plot.subjects import assessed, recorded
from ensemblage.plot.text import name_ticks
from ensemblage.pool.comparison import Candidate, Comparison
from ensemblage.pool.findings import Findings, Importance
from ensemblage.pool.metrics import CONFIDENCE, Metric
from ensemblage.pool.results import Results, figure

_REACH = 4  # Times the combiners' own distance from the best member.
_COLOURS = {"combiner": style.BLUE, "member": style.GREY, "baseline": style.ORANGE}


def _open_rows(ax: Axes | None, names: Sequence[str], figures: list[str], heading: str = "") -> Axes:
    """Names go down the left, and figures down the right."""
    ax = style.open_axes(ax, height=style.height_for(len(names)), grid="x")
    ax.spines["left"].set_visible(False)
    ax.set_ylim(len(names) - 0.4, -0.6)
    name_ticks(ax.yaxis, names)
    place = {"xycoords": ax.get_yaxis_transform(), "textcoords": "offset points", "annotation_clip": False}
    for row, text in [*enumerate(figures), *[(-1, heading)] * bool(heading)]:
        ax.annotate(text, (1, row), (8, 0), va="center", fontsize="small", color=style.NOTE["color"], **place)
    ax.axvline(0, color=style.INK, linewidth=0.8)
    style.plain_numbers(ax.xaxis, steps=3)  # The names leave little room.
    return ax


def leading_rows(comparison: Comparison, top: int) -> list[Candidate]:
    """Every combiner that has a score, the baseline, and the best members."""
    members = [row for row in comparison if row.kind == "member"][:top]
    return [row for row in comparison if np.isfinite(row.gain) and (row.kind != "member" or row in members)]


def _gains_in_view(rows: list[Candidate]) -> tuple[float, float]:
    """The scale suits the combiners. A member far behind them, or a combiner that one has dragged off, is left out."""
    gains, lows, highs = np.array([(row.gain, row.gain_low, row.gain_high) for row in rows]).reshape(-1, 3).T
    is_combiner = np.array([row.kind == "combiner" for row in rows], bool)
    widths = (highs - lows)[is_combiner]
    usual = is_combiner & np.isin(gains, style.tame(gains[is_combiner], np.median(widths) if widths.size else 0))
    reach = _REACH * np.abs([lows[usual], highs[usual]]).max(initial=0)
    is_shown = gains >= -reach if reach else np.isin(gains, style.tame(gains))
    return style.span(lows[is_shown], highs[is_shown], 0)


def combiners(subject: Any, X: Any = None, y: Any = None, *, top: int = 8, ax: Axes | None = None) -> Axes:
    """How much better than the best member each combiner is, with its interval; and so for the `top` members."""
    check_argument("top", top, may_be.integer(1))
    subject = recorded(subject, X, y)
    if not isinstance(subject, Comparison):
        subject = subject.comparison if isinstance(subject, Findings) else assessed(subject, X, y).compare()
    rows, like = leading_rows(subject, top), subject.verdict.best_score or subject.verdict.baseline
    scores = [figure(row.score, like=like if abs(row.score) < 1e3 * abs(like) else None) for row in rows]
    ax = _open_rows(ax, [row.name for row in rows], scores, subject.metric.title)
    ax.set_xlim(_gains_in_view(rows))
    for place, (row, label) in enumerate(zip(rows, ax.get_yticklabels(), strict=True)):
        ax.plot([row.gain_low, row.gain_high], [place] * 2, color=_COLOURS[row.kind], linewidth=2, alpha=0.55)
        style.scatter_within(ax, row.gain, place, color=_COLOURS[row.kind], linewidths=0)
        label.set_color(style.INK if row.kind == "member" else _COLOURS[row.kind])
    if (n_members := sum(row.kind == "member" for row in subject)) > top:
        ax.set_title(f"The best {top} of {n_members:,} members", **style.NOTE)
    ax.set_xlabel(f"Gain on best member, {CONFIDENCE:.0%} interval")
    return ax


def _listed(subject: Any, names: Sequence[str] | None) -> list[Importance]:
    """From a list of `Importance`, a dict or a Series by name, an array, or what permutation importance returns."""
    if isinstance(subject, list) and all(isinstance(own, Importance) for own in subject):
        return subject
    subject = getattr(subject, "importances_mean", subject)
    if isinstance(subject, Mapping) or hasattr(subject, "items"):
        subject = dict(subject.items())
        names, subject = list(subject) if names is None else names, list(subject.values())
    if (values := np.asarray(subject)).ndim != 1 or values.dtype.kind not in "fiu":
        raise ValueError("Importances must be one number for each column.")
    names = [f"column {column}" for column in range(len(values))] if names is None else names
    if len(names) != len(values):
        raise ValueError(f"names has {len(names)} items, but there are {len(values)} columns.")
    return [Importance(name, value, value, value) for name, value in zip(names, values.tolist(), strict=True)]


def _importances(subject: Any, X: Any, y: Any, names: Any) -> tuple[list[Importance], Metric | None]:
    if isinstance(subject, Findings):
        return subject.importances, subject.comparison.metric
    if is_estimator(subject) or isinstance(subject, Results):
        tried = assessed(subject, X, y)
        return tried.importances(), tried.evidence.metric
    return _listed(subject, names), None


def leading_importances(found: list[Importance], top: int) -> list[Importance]:
    """Without the columns that the model never looks at, unless that is all of them."""
    known = [own for own in found if np.isfinite(own.loss)]
    return sorted([own for own in known if any(own[1:])] or known, key=lambda own: -own.loss)[:top]


def importances(
    subject: Any,
    X: Any = None,
    y: Any = None,
    *,
    top: int = 15,
    names: Sequence[str] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """How much worse the score gets when a column is shuffled, on rows that the model never saw, for the `top` ones.

    `subject` may also be importances of any kind: a dict, or an array with its `names`. A grey bar may be chance.
    """
    check_argument("top", top, may_be.integer(1))
    found, metric = _importances(recorded(subject, X, y), X, y, names)
    if not (rows := leading_importances(found, top)):
        raise ValueError("There are no importances to draw: that takes a model, and a table with columns.")
    losses, lows, highs = np.array([row[1:] for row in rows]).T
    like = abs(losses).max() * 10
    ax = _open_rows(ax, [row.column for row in rows], [figure(loss, like=like) for loss in losses])
    ax.barh(range(len(rows)), losses, height=0.62, color=np.where(lows > 0, style.BLUE, "#c3cad2"))
    ax.hlines(range(len(rows)), lows, highs, color=style.INK, linewidth=1)
    ax.set_xlim(style.span(losses, lows, highs, 0))
    change = metric and f"{'Fall' if metric.sign > 0 else 'Rise'} in {metric.title} when shuffled"
    ax.set_xlabel(change or "Importance")
    return ax
