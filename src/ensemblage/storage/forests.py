"""The record of a fitted tree or forest."""

from typing import Any

import numpy as np

from ensemblage.base.classes import Classes
from ensemblage.engine.codes import MAX_ROWS
from ensemblage.engine.packing import require
from ensemblage.engine.quantiles import LeafTargets, leaf_targets
from ensemblage.engine.residents import leaves_of
from ensemblage.engine.sampling import MAX_DRAWS, Sampler
from ensemblage.engine.table import NODES, NodeTable
from ensemblage.forests.bags import Bags
from ensemblage.forests.forest import Forest
from ensemblage.forests.intervals import Intervals
from ensemblage.storage.parts import Record, check_summable, describe_trees, rebuild_trees

_ESTIMATES = ("oob_score_", "oob_coverage_", "oob_prediction_", "oob_decision_function_")


def describe(model: Any) -> Record:
    record = describe_trees(model.schema_, model._fitted().table)
    if isinstance(model, Forest):
        record["bags"] = [{**bags._asdict(), "sampler": bags.sampler.arguments()} for bags in model._bags]
        record["estimates"] = {name: getattr(model, name) for name in _ESTIMATES if hasattr(model, name)}
    if isinstance(model, Intervals) and (kept := model._kept):
        record["kept"] = _describe_kept(model._fitted().table, kept)
    return record


def _describe_kept(table: NodeTable, kept: LeafTargets) -> Record:
    """Each row's leaf by tree, from which the lists by leaf are made again, so that a file cannot make them unsound."""
    leaves = leaves_of(kept.residents, table.n_trees)
    leaves -= table.starts[:-1, NODES, None]
    weights = kept.weights if kept.weights.size else None
    return {"leaves": leaves.astype(np.min_scalar_type(leaves.max())), "targets": kept.targets, "weights": weights}


def _is_indices(array: np.ndarray, size: int, limit: int) -> bool:
    return array.shape == (size,) and array.dtype.kind == "i" and 0 <= array.min() <= array.max() < limit


def _is_weights(array: np.ndarray | None, size: int) -> bool:
    return array is None or (
        array.shape == (size,) and array.dtype == float and 0 < array.min() <= array.max() < np.inf
    )


def _rebuild_kept(table: NodeTable, leaves: np.ndarray, targets: np.ndarray, weights: np.ndarray | None) -> LeafTargets:
    require(
        table.width == 1
        and targets.dtype == float
        and targets.ndim == 1
        and np.isfinite(targets).all()
        and (targets[:-1] <= targets[1:]).all()
        and _is_weights(weights, len(targets))
        and leaves.shape == (table.n_trees, len(targets))
        and leaves.dtype.kind == "u"
        and (leaves.max(axis=1) < np.diff(table.starts[:, NODES])).all(),
        "the leaves' targets are impossible",
    )
    roots = table.starts[:-1, NODES, None].astype(np.int32)
    return leaf_targets(table, leaves.astype(np.int32) + roots, targets, weights, threads=1)


def _rebuild_bags(seeds: np.ndarray, sampler: dict[str, Any], rows: np.ndarray | None, fingerprint: int) -> Bags:
    drawn = Sampler(**sampler)
    n_rows = drawn.n_rows
    require(
        seeds.dtype == np.int64
        and seeds.ndim == 1
        and type(n_rows) is type(drawn.n_draws) is int
        and 0 < n_rows <= MAX_ROWS
        and 0 <= drawn.n_draws <= MAX_DRAWS
        and _is_weights(drawn.weights, n_rows)
        and (drawn.groups is None or _is_indices(drawn.groups, n_rows, n_rows))
        and (rows is None or _is_indices(rows, n_rows, 2**62)),
        "the trees' samples are impossible",
    )
    return Bags(seeds, drawn, rows, fingerprint)


def rebuild(model: Any, classes: Classes | None, record: Record) -> None:
    schema, table = rebuild_trees(record, classes)
    check_summable(table)
    model._adopt(schema, classes, table)
    if isinstance(model, Forest):
        bags = [_rebuild_bags(**each) for each in record["bags"]]
        require(sum(len(each.seeds) for each in bags) <= table.n_trees, "there are more samples than trees")
        model._remember(bags, {name: record["estimates"][name] for name in _ESTIMATES if name in record["estimates"]})
    else:
        require(table.n_trees == 1, "a single tree has several")
    if isinstance(model, Intervals) and "kept" in record:
        model._kept = _rebuild_kept(table, **record["kept"])
