"""The record of a fitted tree or forest."""

from typing import Any

import numpy as np

from ensemblage.base.classes import Classes
from ensemblage.engine.codes import MAX_ROWS
from ensemblage.engine.packing import require
from ensemblage.engine.sampling import MAX_DRAWS, Sampler
from ensemblage.forests.bags import Bags
from ensemblage.forests.forest import Forest
from ensemblage.storage.parts import Record, describe_trees, rebuild_trees

_ESTIMATES = ("oob_score_", "oob_coverage_", "oob_prediction_", "oob_decision_function_")


def describe(model: Any) -> Record:
    record = describe_trees(model.schema_, model._fitted().table)
    if isinstance(model, Forest):
        record["bags"] = [{**bags._asdict(), "sampler": bags.sampler.arguments()} for bags in model._bags]
        record["estimates"] = {name: getattr(model, name) for name in _ESTIMATES if hasattr(model, name)}
    return record


def _is_indices(array: np.ndarray, size: int, limit: int) -> bool:
    return array.shape == (size,) and array.dtype.kind == "i" and 0 <= array.min() <= array.max() < limit


def _rebuild_bags(seeds: np.ndarray, sampler: dict[str, Any], rows: np.ndarray | None, fingerprint: int) -> Bags:
    drawn = Sampler(**sampler)
    n_rows, weights = drawn.n_rows, drawn.weights
    require(
        seeds.dtype == np.int64
        and seeds.ndim == 1
        and type(n_rows) is type(drawn.n_draws) is int
        and 0 < n_rows <= MAX_ROWS
        and 0 <= drawn.n_draws <= MAX_DRAWS
        and (weights is None or (weights.shape == (n_rows,) and weights.dtype == float and weights.min() > 0))
        and (weights is None or weights.max() < np.inf)
        and (drawn.groups is None or _is_indices(drawn.groups, n_rows, n_rows))
        and (rows is None or _is_indices(rows, n_rows, 2**62)),
        "the trees' samples are impossible",
    )
    return Bags(seeds, drawn, rows, fingerprint)


def rebuild(model: Any, classes: Classes | None, record: Record) -> None:
    schema, table = rebuild_trees(record, classes)
    model._adopt(schema, classes, table)
    if isinstance(model, Forest):
        bags = [_rebuild_bags(**each) for each in record["bags"]]
        require(sum(len(each.seeds) for each in bags) <= table.n_trees, "there are more samples than trees")
        model._remember(bags, {name: record["estimates"][name] for name in _ESTIMATES if name in record["estimates"]})
    else:
        require(table.n_trees == 1, "a single tree has several")
