"""The record of a fitted least-squares second learner."""

from typing import Any

from ensemblage.base.classes import Classes
from ensemblage.columns import Schema
from ensemblage.engine.packing import require
from ensemblage.meta.least_squares import POWERS
from ensemblage.storage.panel import is_finite
from ensemblage.storage.parts import Record


def describe(model: Any) -> Record:
    record = {"schema": model._fitted().to_plain(), "slopes": model._slopes.toarray(), "offsets": model._offsets}
    return record | {"power": model.power_} if model._classes else record


def rebuild(model: Any, classes: Classes | None, record: Record) -> None:
    schema, slopes, offsets = Schema.from_plain(record["schema"]), record["slopes"], record["offsets"]
    count = classes.count if classes else 1
    require(classes is None or len(classes.labels) == 1, "there are several outputs")
    require(is_finite(slopes, (count, schema.n_columns)) and is_finite(offsets, (count,)), "coefficients are missing")
    model._adopt(schema, classes, slopes, offsets)
    if classes:
        require(POWERS[0] <= record["power"] <= POWERS[1], "the power is impossible")
        model.power_ = record["power"]
