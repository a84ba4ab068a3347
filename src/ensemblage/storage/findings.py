"""The record of what an automatic ensemble found."""

from typing import Any

import numpy as np

from ensemblage.base.classes import Classes
from ensemblage.engine.packing import require
from ensemblage.pool.comparison import Candidate, Comparison, Verdict
from ensemblage.pool.explanation import Contribution, Explanation
from ensemblage.pool.findings import RESIDUAL_QUANTILES, Findings, Giveaway, Importance
from ensemblage.pool.metrics import METRICS
from ensemblage.storage.fields import describe_part, rebuild_part

_KINDS = Findings, Comparison, Candidate, Verdict, Explanation, Contribution, Importance, Giveaway


def describe_findings(findings: Findings) -> Any:
    return describe_part(findings, _KINDS)


def _fits(array: np.ndarray | None, *shape: int) -> bool:
    return array is None or (array.dtype == float and array.shape == shape and array.size > 0)


def _are_pairs(array: np.ndarray | None, count: int) -> bool:
    return array is None or (_fits(array, count, count) and np.allclose(array, array.T, equal_nan=True))


def _are_bins(array: np.ndarray | None, width: int) -> bool:
    return array is None or _fits(array, len(array), width)


def rebuild_findings(record: Any, classes: Classes | None) -> Findings:
    found = rebuild_part(record, _KINDS)
    require(isinstance(found, Findings) and found.comparison and found.explanation, "the findings are missing")
    require(found.explanation.rows[0].weight != 0, "no member has a weight")
    for name in (found.comparison.verdict.metric, found.explanation.metric_name):
        require(name in METRICS and METRICS[name].for_classes == bool(classes), "the findings' metric is impossible")
    n_members, n_classes = len(found.explanation), classes.count if classes else 0
    require(
        (np.array_equal(found.labels, classes.labels[0]) if classes else found.labels is None)
        and _fits(found.confusion, n_classes, n_classes)
        and _are_pairs(found.explanation.correlations, n_members)
        and _are_pairs(found.kappas, n_members)
        and _fits(found.error_rates, n_members)
        and (found.kappas is None) == (found.error_rates is None)
        and _are_bins(found.calibration, 2)
        and _are_bins(found.residuals, 1 + len(RESIDUAL_QUANTILES)),
        "the findings do not match the members or the classes",
    )
    return found
