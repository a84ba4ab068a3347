"""The record of a fitted isolation forest or embedding."""

from typing import Any

import numpy as np

from ensemblage.base.classes import Classes
from ensemblage.engine.blind.samples import Samples
from ensemblage.engine.codes import MAX_ROWS
from ensemblage.engine.packing import require
from ensemblage.forests.blind import Planting
from ensemblage.forests.isolation import IsolationForest
from ensemblage.storage.parts import Record, check_summable, describe_trees, leaf_range, rebuild_trees


def _calibration_names(model: Any) -> tuple[str, ...]:
    return ("offset_",) if isinstance(model, IsolationForest) else ()


def describe(model: Any) -> Record:
    return describe_trees(model.schema_, model._fitted().table) | {
        "plantings": [{**each._asdict(), "samples": each.samples._asdict()} for each in model._plantings],
        "calibration": {name: float(getattr(model, name)) for name in _calibration_names(model)},
    }


def _rebuild_planting(n_columns: int, seeds: np.ndarray, samples: Record, rows: np.ndarray | None) -> Planting:
    drawn = Samples(**samples)
    n_rows, weights = drawn.n_rows, drawn.weights
    require(
        seeds.dtype == np.int64
        and seeds.ndim == 1
        and 0 <= seeds.min() <= seeds.max() < 2**32
        and list(map(type, drawn[:5])) == [int, int, int, int, bool]
        and 0 < drawn.rows_each <= n_rows <= MAX_ROWS
        and 0 < drawn.columns_each <= drawn.n_columns == n_columns
        and (weights is None or (weights.shape == (n_rows,) and weights.dtype == float))
        and (weights is None or 0 < weights.min() <= weights.max() < np.inf)
        and (rows is None or (rows.shape == (n_rows,) and rows.dtype.kind == "i" and rows.min() >= 0)),
        "the trees' samples are impossible",
    )
    return Planting(seeds, drawn, rows)


def rebuild(model: Any, classes: Classes | None, record: Record) -> None:
    schema, table = rebuild_trees(record, None)
    plantings = [_rebuild_planting(schema.n_columns, **each) for each in record["plantings"]]
    calibration = {name: float(record["calibration"][name]) for name in _calibration_names(model)}
    require(sum(len(each.seeds) for each in plantings) == table.n_trees, "the samples do not match the trees")
    require(table.width == 1 and 0 <= table.impurity.min() <= table.impurity.max() < np.inf, "a path is impossible")
    require(leaf_range(table)[0] == 0, "a path is impossible")
    check_summable(table)
    require(np.isfinite(list(calibration.values())).all(), "the threshold is not finite")
    model._adopt_trees(schema, table, plantings, calibration)
