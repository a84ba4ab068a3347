"""Pictures of why an ensemble works. Each function draws on `ax`, or on a new figure, and returns the axes.

The `subject` is what you have at hand: a `Pool` or its results, `Findings`, a fitted model followed by rows `X, y` that
it never saw, or predictions followed by `y`.
"""

from ensemblage.plot.errors import calibration, confusion_matrix, residuals
from ensemblage.plot.growth import loss_by_size
from ensemblage.plot.members import error_ambiguity, kappa_error
from ensemblage.plot.pairs import heat_map
from ensemblage.plot.rankings import combiners, importances

__all__ = [
    "calibration",
    "combiners",
    "confusion_matrix",
    "error_ambiguity",
    "heat_map",
    "importances",
    "kappa_error",
    "loss_by_size",
    "residuals",
]
