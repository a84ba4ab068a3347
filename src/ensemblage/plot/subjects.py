"""From what the user has at hand to what a plot needs."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ensemblage.base.foreign import is_estimator
from ensemblage.columns.digest import digest
from ensemblage.pool import Pool
from ensemblage.pool.assessing import assess
from ensemblage.pool.assessment import Assessment
from ensemblage.pool.findings import Findings
from ensemblage.pool.of_pool import PoolAssessment
from ensemblage.pool.results import Results


def recorded(subject: Any, X: Any, y: Any) -> Any:
    """The findings that a model carries, unless there are other rows to try it on. Anything else stays as it is."""
    findings = getattr(subject, "findings_", None) if is_estimator(subject) else None
    if X is None and y is None:
        return findings or subject
    known = findings.table_digest if findings and X is not None else None
    if known is not None and known == digest(subject.schema_.convert(X, type(subject).__name__)):
        return findings  # Its own rows would flatter it, and these are the honest figures for them.
    if isinstance(subject, Findings | Results):
        raise ValueError(f"{type(subject).__name__} has no model to try on X and y. Leave them out, or pass the model.")
    return subject


def assessed(subject: Any, X: Any, y: Any, **options: Any) -> Assessment:
    """Predictions are those of members, which are averaged."""
    if is_estimator(subject):
        return assess(subject, X, y, **options)
    if isinstance(subject, Findings | Results):
        raise TypeError(f"{type(subject).__name__} does not hold what this plot needs. Pass the pool or the model.")
    if (X is None) == (y is None):
        raise ValueError("Predictions must be followed by y, the true values, and by nothing else.")
    return PoolAssessment(Pool.from_predictions(subject, X if y is None else y, **options), "average")


def assessed_whole(subject: Any, X: Any, y: Any, classify: bool) -> Assessment:
    """For a plot of the model as a whole. An array of predictions is then one model's, unless it has three axes."""
    if is_estimator(subject) or isinstance(subject, Results):
        return assessed(subject, X, y)
    is_one = not isinstance(subject, Mapping) and np.ndim(subject) < 3
    return assessed({"model": subject} if is_one else subject, X, y, metric="accuracy" if classify else "rmse")
