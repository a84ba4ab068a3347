"""How a model errs. Predictions here are those of one model: labels, numbers, or probabilities by row and class."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter

from ensemblage.base import parameters as may_be
from ensemblage.forests.insights import check_argument
from ensemblage.plot import style
from ensemblage.plot.pairs import add_scale, shade
from ensemblage.plot.subjects import assessed_whole, recorded
from ensemblage.plot.text import as_text, name_ticks, shorten
from ensemblage.pool.findings import RESIDUAL_QUANTILES, Findings, errors_of

_MOST_FIGURES = 10


def _errors(subject: Any, X: Any, y: Any, field: str, needs: str) -> tuple[np.ndarray, Any]:
    """A field of `Findings`, and the labels."""
    if isinstance(subject := recorded(subject, X, y), Findings):
        found = vars(subject)
    else:
        tried = assessed_whole(subject, X, y, classify=field != "residuals")
        found = errors_of(tried.evidence.scored, tried.predictions)
    if found.get(field) is None:
        raise ValueError(f"The {field} plot needs {needs}.")
    return found[field], found.get("labels")


def _count(rows: float) -> str:
    return "" if rows < 0.5 else f"{rows:,.0f}" if rows < 1e4 else f"{rows / 1e3:,.0f}k"


def confusion_matrix(subject: Any, X: Any = None, y: Any = None, *, top: int = 20, ax: Axes | None = None) -> Axes:
    """Rows by true and predicted class, shaded by their share of the true class.

    Of more than `top` classes, those that are most often confused are shown.
    """
    check_argument("top", top, may_be.integer(2))
    counts, labels = _errors(subject, X, y, "confusion", "a classifier of at most 200 classes")
    mistakes = counts - np.diag(counts.diagonal())
    first, second = np.unravel_index(np.argsort(-mistakes, axis=None, kind="stable"), counts.shape)
    shown = np.sort([*dict.fromkeys(np.column_stack([first, second]).ravel().tolist())][:top])
    totals, cells = counts.sum(axis=1, keepdims=True), np.ix_(shown, shown)
    shares = counts / np.where(totals, totals, np.nan)
    figures = np.vectorize(_count)(counts[cells]) if len(shown) <= _MOST_FIGURES else None
    ax = style.open_axes(ax, height=5, grid=None)
    # Roots lift the few mistakes of a good model out of the white.
    image = shade(ax, np.sqrt(shares[cells]), 0, 1, figures)
    ticks, percent = np.sqrt([0, 0.05, 0.25, 0.5, 1]), lambda root, _: f"{root**2:.0%}"
    add_scale(ax, image, "Share of the true class", ticks=ticks, format=FuncFormatter(percent))
    for axis in ax.xaxis, ax.yaxis:
        name_ticks(axis, labels[shown], 14, fontsize="small")
    if len(shown) < len(labels):
        ax.set_title(f"The {len(shown)} most confused of {len(labels):,} classes", **style.NOTE)
    ax.set(xlabel="Predicted class", ylabel="True class")
    return ax


def calibration(subject: Any, X: Any = None, y: Any = None, *, ax: Axes | None = None) -> Axes:
    """How often a claim came true, against its probability, in bins of about equally many rows.

    The claim is the second of two classes, or the predicted one of more.
    """
    bins, labels = _errors(subject, X, y, "calibration", "a classifier")
    ax = style.open_axes(ax)
    ax.plot([0, 1], [0, 1], color=style.GREY, linewidth=1, linestyle="--", label="perfectly calibrated")
    ax.plot(*bins.T, color=style.BLUE, marker="o", markersize=5, clip_on=False, label="the model")
    # A rare class, or a model that is always sure, would otherwise huddle in a corner.
    low, high = np.clip(style.span(bins, [bins.min() - 0.01, bins.max() + 0.01]), 0, 1)
    ax.set(xlim=(low, high), ylim=(low, high))
    style.plain_numbers(ax.xaxis, ax.yaxis, percent=True)
    claim = f"\N{LEFT DOUBLE QUOTATION MARK}{shorten(labels[-1], 22)}\N{RIGHT DOUBLE QUOTATION MARK}"
    claim = claim if len(labels) == 2 else "the predicted class"
    ax.set_xlabel(f"Probability given to {claim}", **as_text([claim]))
    ax.set_ylabel("How often it came true")
    ax.legend(**style.LEGEND)
    return ax


def residuals(subject: Any, X: Any = None, y: Any = None, *, ax: Axes | None = None) -> Axes:
    """The median and the spread of the target less the prediction, in bins of about equally many rows."""
    bins, _ = _errors(subject, X, y, "residuals", "a regressor")
    ax, middle = style.open_axes(ax), len(RESIDUAL_QUANTILES) // 2
    predictions, quantiles = bins[:, 0], bins[:, 1:].T
    for outer, alpha in enumerate((0.15, 0.35)):
        label = f"{1 - 2 * RESIDUAL_QUANTILES[outer]:.0%} of rows"
        band, look = (predictions, quantiles[outer], quantiles[-1 - outer]), {"color": style.BLUE, "alpha": alpha}
        if len(bins) > 1:
            ax.fill_between(*band, linewidth=0, label=label, **look)
        else:
            ax.vlines(*band, linewidth=8, label=label, **look)
    ax.plot(predictions, quantiles[middle], color=style.BLUE, marker="o", markersize=4, label="median")
    ax.axhline(0, color=style.INK, linewidth=0.8)
    style.plain_numbers(ax.xaxis, ax.yaxis)
    ax.set(xlabel="Prediction", ylabel="True value less prediction")
    ax.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=3, borderaxespad=0, columnspacing=1, **style.LEGEND)
    return ax
