"""What a model file says about each kind of estimator, and the checks on it when it is read."""

from typing import Any

import numpy as np
from sklearn.base import is_classifier

from ensemblage import forests
from ensemblage.base.classes import Classes
from ensemblage.columns import Schema
from ensemblage.engine.codes import MAX_ROWS
from ensemblage.engine.packing import pack, require, unpack
from ensemblage.engine.sampling import MAX_DRAWS, Sampler
from ensemblage.forests.bags import Bags
from ensemblage.forests.forest import Forest

_KINDS: dict[str, Any] = {name: kind for name in forests.__all__ if isinstance(kind := getattr(forests, name), type)}
_ESTIMATES = ("oob_score_", "oob_coverage_", "oob_prediction_", "oob_decision_function_")


def describe(model: Any) -> dict[str, Any]:
    if type(model) not in _KINDS.values():
        raise TypeError(f"save(model, path) takes one of {', '.join(_KINDS)}; got {type(model).__name__}.")
    table, classes = model._fitted().table, model._classes
    record = {
        "kind": type(model).__name__,
        "parameters": model.get_params(deep=False),
        "schema": model.schema_.to_plain(),
        "classes": classes and {"labels": classes.labels, "places": classes.places},
        "width": table.width,
        "trees": pack(table),
    }
    if isinstance(model, Forest):
        record["bags"] = [{**bags._asdict(), "sampler": bags.sampler.arguments()} for bags in model._bags]
        record["estimates"] = {name: getattr(model, name) for name in _ESTIMATES if hasattr(model, name)}
    return record


def _is_indices(array: np.ndarray, size: int, limit: int) -> bool:
    return array.shape == (size,) and array.dtype.kind == "i" and 0 <= array.min() <= array.max() < limit


def _rebuild_classes(labels: list[np.ndarray], places: list[np.ndarray]) -> Classes:
    first = 0
    for names, own in zip(labels, places, strict=True):
        expected = first + np.arange(len(names))
        require(names.ndim == 1 and names.size and own.dtype.kind == "i", "an output has no classes")
        require(np.array_equal(np.sort(own), expected), "the classes are out of place")
        first += len(names)
    require(first, "there are no classes")
    return Classes(list(labels), list(places))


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


def rebuild(record: dict[str, Any]) -> Any:
    require(record["kind"] in _KINDS, f"its kind of model, {record['kind']!r}, is unknown to this release")
    model = _KINDS[record["kind"]](**record["parameters"])
    schema, width = Schema.from_plain(record["schema"]), record["width"]
    classes = _rebuild_classes(**record["classes"]) if is_classifier(model) else None
    table = unpack(record["trees"], width, schema.level_counts)
    if classes:
        require(width == classes.width, "the leaves do not match the classes")
    else:
        require(width == 1 or len(table.entry_values) == width * len(table.leaf_rows), "the leaves lack outputs")
    require(type(width) is int and width > 0, "the leaves hold nothing")
    model._adopt(schema, classes, table)
    if isinstance(model, Forest):
        bags = [_rebuild_bags(**each) for each in record["bags"]]
        require(sum(len(each.seeds) for each in bags) <= table.n_trees, "there are more samples than trees")
        model._remember(bags, {name: record["estimates"][name] for name in _ESTIMATES if name in record["estimates"]})
    else:
        require(table.n_trees == 1, "a single tree has several")
    return model
