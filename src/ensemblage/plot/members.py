"""Members as points: how wrong they are, against how much they differ."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from ensemblage import diversity
from ensemblage.plot import style
from ensemblage.plot.subjects import assessed, recorded
from ensemblage.plot.text import shorten_all
from ensemblage.pool.explanation import Explanation
from ensemblage.pool.findings import Findings, agreement_of

_MOST_POINTS = 400


def kappa_error(subject: Any, X: Any = None, y: Any = None, *, ax: Axes | None = None) -> Axes:
    """A point for each pair of classifiers: their agreement, and their mean error (Margineantu and Dietterich 1997).

    The best pairs, accurate and unlike, are at the lower left. Many pairs are drawn as a density.
    """
    subject = recorded(subject, X, y)
    found = vars(subject) if isinstance(subject, Findings) else agreement_of(assessed(subject, X, y).evidence.scored)
    if found.get("kappas") is None:
        raise ValueError("kappa_error is for classifiers. For numbers, see heat_map and error_ambiguity.")
    if len(rates := found["error_rates"]) < 2:
        raise ValueError("kappa_error needs at least two members that each predict the target.")
    first, second = np.triu_indices(len(rates), 1)
    # Two members that give one and the same answer to every row agree fully, though their kappa is 0/0.
    kappas, errors = np.nan_to_num(found["kappas"][first, second], nan=1), (rates[first] + rates[second]) / 2
    usual = style.tame(rates, least_spread=np.median(rates) / 10)
    is_usual = np.isin(rates, usual)
    is_shown = is_usual[first] & is_usual[second]
    ax = style.open_axes(ax)
    ax.set(xlim=style.span(kappas[is_shown]), ylim=style.span(errors[is_shown]))
    if is_shown.sum() <= _MOST_POINTS:
        style.scatter_within(ax, kappas[is_shown], errors[is_shown], color=style.BLUE, alpha=0.7, linewidths=0)
    else:
        extent = *ax.get_xlim(), *ax.get_ylim()
        look = {"cmap": style.DENSITY, "linewidths": 0.2, "rasterized": True, "zorder": 2}
        ax.hexbin(kappas[is_shown], errors[is_shown], gridsize=32, extent=extent, mincnt=1, **look)
    if (wild := np.flatnonzero(~is_shown)).size:
        wild = wild[:: 1 + len(wild) // _MOST_POINTS]
        style.scatter_within(ax, kappas[wild], errors[wild], color=style.ORANGE, linewidths=0)
        ax.set_title("Orange: pairs with a member unlike the rest", **style.NOTE)
    style.plain_numbers(ax.xaxis)
    style.plain_numbers(ax.yaxis, percent=True)
    ax.set(xlabel="Kappa of the pair (lower is more diverse)", ylabel="Mean error rate of the pair")
    return ax


def _split(subject: Any, X: Any, y: Any) -> tuple[list[str], np.ndarray, np.ndarray, np.ndarray, float]:
    """The members' names, weights, errors and ambiguities, and the error of their average."""
    if isinstance(subject, Findings):
        subject = subject.explanation
    if isinstance(subject, Explanation):
        weights, errors, ambiguities = np.array([(own.weight, own.squared_error, own.ambiguity) for own in subject]).T
        return [own.name for own in subject], np.nan_to_num(weights, nan=1), errors, ambiguities, subject.error
    if isinstance(subject, diversity.ErrorAmbiguity):
        names = [f"member-{number + 1}" for number in range(len(subject.weights))]
    else:
        tried = assessed(subject, X, y)
        rows, names = tried.evidence.scored, list(tried.evidence.names)
        classes = None if rows.labels is None else np.arange(len(rows.labels))
        options = {"sample_weight": rows.weights, "classes": classes}
        subject = diversity.error_ambiguity(rows.predictions, rows.target, tried.weights, **options)
    return names, subject.weights, subject.member_errors, subject.member_ambiguities, subject.error


def _series(names: list[str], weights: np.ndarray) -> list[tuple[str, Any, str]]:
    """The label, the members and the colour of each. Members are named where there are colours enough."""
    names = shorten_all(names)
    used, unused = np.flatnonzero(weights), np.flatnonzero(weights == 0)
    if len(names) <= len(style.DISTINCT):
        return [(name, [own], style.DISTINCT[own]) for own, name in enumerate(names)]
    series: list[tuple[str, Any, str]] = [(f"{len(used):,} members", used, style.BLUE)]
    if len(used) <= len(style.DISTINCT):
        series = [(names[own], [own], colour) for own, colour in zip(used, style.DISTINCT, strict=False)]
    return series + [(f"{len(unused):,} of weight zero", unused, style.GREY)] * bool(len(unused))


def error_ambiguity(subject: Any, X: Any = None, y: Any = None, *, ax: Axes | None = None) -> Axes:
    """Each member's squared error against its ambiguity, which is its squared distance from the members' average.

    The line starts at the average's error, and the members' weighted mean lies on it. More weight for a member below
    the line would lower that error. `subject` may also be what `diversity.error_ambiguity` returns.
    """
    names, weights, errors, ambiguities, error = _split(recorded(subject, X, y), X, y)
    if len(names) < 2:
        raise ValueError("error_ambiguity needs at least two members that each predict the target.")
    ax, least = style.open_axes(ax), np.median(errors) / 4
    ax.set(
        xlim=style.span(style.tame(ambiguities, least), 0),
        ylim=style.span(style.tame(errors, least), _seen(error, errors)),
    )
    ax.set_xlim(left=0)
    look = {"color": style.INK, "linewidth": 1, "linestyle": "--"}
    ends = np.array(ax.get_xlim())
    handles, labels = ax.plot(ends, error + ends, **look), ["break-even"]
    for label, own, colour in _series(names, weights)[::-1]:
        area = 55 if len(own) <= 20 else 28 if len(own) <= 100 else 14
        style.scatter_within(ax, ambiguities[own], errors[own], color=colour, s=area, alpha=0.85, linewidths=0)
        handles.insert(0, Line2D([], [], color=colour, marker="o", linestyle=""))
        labels.insert(0, label)
    style.add_legend(ax, handles, labels)
    style.plain_numbers(ax.xaxis, ax.yaxis)
    ax.set(xlabel="Ambiguity (higher is more diverse)", ylabel="Member's squared error")
    return ax


def _seen(error: float, errors: np.ndarray) -> float:
    """The average's error is kept in view, unless a wild member has dragged it off."""
    return min(error, np.median(errors))
