"""The record of a fitted vote."""

from typing import Any

import numpy as np

from ensemblage.base.classes import Classes
from ensemblage.engine.packing import require
from ensemblage.meta.panel import is_dropped
from ensemblage.meta.voting import COVERAGES
from ensemblage.storage.panel import describe_members, is_finite, rebuild_members
from ensemblage.storage.parts import Record


def describe(model: Any) -> Record:
    record = describe_members(model) | {"shares": model.weights_}
    record["out_of_fold"] = [model.oof_by_member_, model.oof_rows_] if hasattr(model, "oof_rows_") else None
    return record | {"seed": model._seed, "bars": model._present_bars()} if model._classes else record


def rebuild(model: Any, classes: Classes | None, record: Record) -> None:
    (names, members, layout), shares = rebuild_members(model, classes, record), record["shares"]
    require(is_finite(shares, (sum(not is_dropped(member) for member in members),)), "weights are missing")
    require(shares.min() >= 0 and abs(shares.sum() - 1) < 1e-9, "a weight is impossible")
    model._adopt(members, layout, classes, names=names)
    model._shares = shares  # To the last bit, which scaling them again might change.
    if record["out_of_fold"]:
        unseen, rows = record["out_of_fold"]
        shape = (len(shares), *rows.shape, *([classes.count] if classes else []))
        require(rows.dtype == np.int64 and is_finite(unseen, shape), "predictions are missing")
        model.oof_by_member_, model.oof_rows_ = unseen, rows
    if classes:
        seed, bars = record["seed"], record["bars"]
        require(len(classes.labels) == 1, "there are several outputs")
        require(type(seed) is int and 0 <= seed < 2**31, "the seed is impossible")
        require(bars is None or is_finite(bars, COVERAGES.shape), "the confidences are impossible")
        model._seed, model._bars, model._bars_for = seed, bars, model._setting()
