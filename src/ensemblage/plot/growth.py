"""The loss as an ensemble grows."""

from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, NullLocator
from sklearn.pipeline import Pipeline

from ensemblage.base.foreign import is_estimator, kind_of_estimator
from ensemblage.plot import style
from ensemblage.plot.subjects import assessed
from ensemblage.plot.text import shorten
from ensemblage.pool import Pool, curves
from ensemblage.pool.assessing import is_fitted
from ensemblage.pool.metrics import find_metric

_MOST_MARKERS = 30
_STEEP = 30  # A ratio of losses.


def _is_staged(model: Any) -> bool:
    return _is_staged(model[-1]) if isinstance(model, Pipeline) else hasattr(model, "staged_predict")


def _curve(subject: Any, X: Any, y: Any, metric: str | None) -> tuple[curves.Curve, str]:
    """With what its sizes count."""
    is_model = is_estimator(subject) and not isinstance(subject, Pool)
    if is_model and kind_of_estimator(subject) == "classifier":
        metric = metric or "brier"  # Unlike the log loss, it means something for one tree too.
    if _is_staged(subject):
        if X is None or y is None or not is_fitted(subject):
            raise ValueError("A booster's curve needs the fitted model, and rows X and y that it never saw.")
        return curves.by_stages(subject, X, y, metric), "Rounds"
    selects = isinstance(subject, Pool) and X is None
    tried = assessed(subject, X, y, metric=metric, **{"every_member": True} if is_estimator(subject) else {})
    evidence = tried.evidence
    if metric:
        evidence = replace(evidence, metric=find_metric(metric, evidence.metric.for_classes))
    if len(evidence.names) < 2:
        raise ValueError("loss_by_size needs staged_predict, or at least two members that each predict the target.")
    if selects:
        return curves.by_selection(evidence), "Most members that greedy selection may use"
    return curves.by_averaging(evidence, tried.weights), "Members averaged"


def loss_by_size(
    subject: Any,
    X: Any = None,
    y: Any = None,
    *,
    metric: str | None = None,
    label: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """The score after each round of a booster, each member of an average, or each member that a pool may select.

    `subject` may also be the losses themselves, as from `oob_error_curve`. Call it again with the same `ax` and a
    `label` to compare models. For a classifier the default `metric` is the Brier score, and for a pool its own.
    """
    if X is None and y is None and not is_estimator(subject) and np.ndim(subject) == 1:
        scores = np.asarray(subject, np.float64)
        sizes, title, counted = np.arange(1, len(scores) + 1), "Loss", "Members"
    else:
        (sizes, scores, judged_by), counted = _curve(subject, X, y, metric)
        title = judged_by.title[0].upper() + judged_by.title[1:]
    ax = style.open_axes(ax)
    colour, marker = style.DISTINCT[len(ax.lines) % len(style.DISTINCT)], "o" if len(sizes) <= _MOST_MARKERS else ""
    ax.plot(sizes, scores, color=colour, marker=marker, markersize=5, label=label and shorten(label, 40))
    if max(np.max(line.get_xdata()) for line in ax.lines) > _MOST_MARKERS:
        ax.set_xscale("log")  # Most of the gain comes from the first few.
        ax.xaxis.set(major_formatter="{x:,.0f}", minor_locator=NullLocator())
    else:
        ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    drawn = np.concatenate([line.get_ydata() for line in ax.lines])
    if (drawn := drawn[np.isfinite(drawn)]).size and drawn.max() > _STEEP * drawn.min() > 0:
        ax.set_yscale("log")  # A wild member would flatten the rest of the curve.
    else:
        style.plain_numbers(ax.yaxis)
    ax.set(xlabel=counted if ax.get_xlabel() in ("", counted) else "Members or rounds", ylabel=title)
    if label:
        named = [line for line in ax.lines if not line.get_label().startswith("_child")]
        style.add_legend(ax, named, [line.get_label() for line in named])
    return ax
