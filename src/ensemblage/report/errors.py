"""The sections on how the model errs."""

import numpy as np

from ensemblage import plot
from ensemblage.plot.text import shorten
from ensemblage.pool.findings import RESIDUAL_QUANTILES, Findings
from ensemblage.pool.results import figure
from ensemblage.report.drawing import draw
from ensemblage.report.parts import NAME_WIDTH, Section, Share, Table, percent, quoted

_MOST_CLASSES = 10
_UNEVEN = 2  # A band this many times as wide as another is worth a word.


def sections(found: Findings) -> list[Section]:
    parts = (found.confusion, _confusion), (found.calibration, _calibration), (found.residuals, _residuals)
    return [describe(found, values) for values, describe in parts if values is not None]


def _confusion(found: Findings, counts: np.ndarray) -> Section:
    assert found.labels is not None
    labels, hits, totals, claims = found.labels, counts.diagonal(), counts.sum(axis=1), counts.sum(axis=0)
    mistakes = counts - np.diag(hits)
    lead = "Every row gets the right class."
    if mistakes.any():
        true, taken = np.unravel_index(mistakes.argmax(), counts.shape)
        lead = (
            f"{percent(hits.sum() / totals.sum()).capitalize()} of rows get the right class. The commonest mistake is "
            f"to take {quoted(labels[true])} for {quoted(labels[taken])}, which happens to "
            f"{percent(mistakes[true, taken] / totals[true])} of the rows of that class."
        )
    present = np.flatnonzero(totals)
    hardest = present[np.argsort(hits[present] / totals[present], kind="stable")][:_MOST_CLASSES]
    rows: list[list[str | Share]] = [
        [
            shorten(labels[own], NAME_WIDTH),
            f"{totals[own]:,.0f}",
            Share(percent(hits[own] / totals[own]), hits[own] / totals[own]),
            percent(hits[own] / claims[own]) if claims[own] else "never said",
        ]
        for own in hardest
    ]
    note = "Recall is the share of a class that is found, and precision the share of its predictions that are right."
    note += f" These are the {len(rows)} hardest of {len(present):,} classes." * (len(rows) < len(present))
    height = 2.9 if len(labels) <= 3 else 4.2
    picture = draw(plot.confusion_matrix, found, "Right answers lie on the diagonal.", height)
    return Section("Confusion matrix", lead, [picture], Table(["Class", "Rows", "Recall", "Precision"], rows, note))


def _calibration(found: Findings, bins: np.ndarray) -> Section:
    claimed, observed = bins.T
    if np.isin(claimed, (0, 1)).all():
        return Section("Calibration", "The model is certain of every answer, so it has no probabilities to check.")
    worst = abs(claimed - observed).argmax()
    lead = (
        f"In a typical bin, the probability is {100 * abs(claimed - observed).mean():.1f} points from how often "
        f"it came true. The widest gap is where the model said {percent(claimed[worst])} and the outcome was "
        f"{percent(observed[worst])}."
    )
    caption = "Points on the line mean that probabilities can be taken at face value. Small bins stray by chance."
    return Section("Calibration", lead, [draw(plot.calibration, found, caption)])


def _residuals(found: Findings, bins: np.ndarray) -> Section:
    predictions, lows, highs = bins[:, 0], bins[:, 1], bins[:, -1]
    widths, share = highs - lows, percent(RESIDUAL_QUANTILES[-1] - RESIDUAL_QUANTILES[0])
    typical, widest, narrowest = widths.argsort()[len(bins) // 2], widths.argmax(), widths.argmin()
    low, high = (figure(own[typical], like=10 * widths[typical], signed=True) for own in (lows, highs))
    lead = f"For a typical prediction, {share} of the true values lie within {low} to {high} of it."
    if widths[widest] > _UNEVEN * widths[narrowest] > 0:
        lead += (
            f" The band is {widths[widest] / widths[narrowest]:,.1f} times as wide for predictions near "
            f"{figure(predictions[widest])} as near {figure(predictions[narrowest])}."
        )
    caption = "Where the median leaves zero, the model is biased: above it, the model predicts too little."
    return Section("Residuals", lead, [draw(plot.residuals, found, caption)])
