"""The record of a fitted stack."""

from typing import Any

import numpy as np

from ensemblage.base.classes import Classes
from ensemblage.base.foreign import ESTIMATOR
from ensemblage.columns.limits import MAX_COLUMNS
from ensemblage.engine.packing import require
from ensemblage.meta.panel import is_dropped
from ensemblage.meta.readings import METHODS
from ensemblage.storage.members import check_members
from ensemblage.storage.panel import describe_members, is_finite, rebuild_members
from ensemblage.storage.parts import Record


def describe(model: Any) -> Record:
    return describe_members(model) | {
        "final": model.final_estimator_,
        "methods": model.stack_method_,
        "widths": model._widths,
        "passage": model._passage,
        "out_of_fold": [model.oof_predictions_, model.oof_rows_] if hasattr(model, "oof_rows_") else None,
    }


def rebuild(model: Any, classes: Classes | None, record: Record) -> None:
    names, members, layout = rebuild_members(model, classes, record)
    final, methods, widths, passage = (record[name] for name in ("final", "methods", "widths", "passage"))
    count = sum(not is_dropped(member) for member in members)
    require(ESTIMATOR.test(final), "the second learner is missing")
    check_members([final], classes)
    require(len(methods) == count and set(methods) <= set(METHODS), "a member's method is unknown")
    require(len(widths) == count and all(type(it) is int and it > 0 for it in widths), "a member gives no columns")
    require(passage is None or (passage in ("numbers", "cells") and layout.schema), "the passthrough is impossible")
    n_inputs = sum(widths) + (layout.schema.n_columns if passage and layout.schema else 0)
    require(n_inputs <= MAX_COLUMNS, "the members give too many columns")
    require(getattr(final, "n_features_in_", 0) in (0, n_inputs), "the second learner takes other columns")
    model._adopt(members, layout, classes, final, methods, widths, passage, names)
    if record["out_of_fold"]:
        inputs, rows = record["out_of_fold"]
        require(rows.dtype == np.int64 and is_finite(inputs, (*rows.shape, sum(widths))), "predictions are missing")
        model.oof_predictions_, model.oof_rows_ = inputs, rows
