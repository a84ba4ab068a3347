"""The records of the wrappers that a vote or a stack puts around an estimator."""

from typing import Any

from ensemblage.columns import Schema
from ensemblage.engine.packing import require
from ensemblage.meta.relabelled import Relabelled
from ensemblage.meta.standardised import Standardised, count_expanded
from ensemblage.storage.members import check_fitted
from ensemblage.storage.panel import is_finite
from ensemblage.storage.parts import Record

KINDS = {kind.__name__: kind for kind in (Relabelled, Standardised)}


def describe(model: Any) -> Record:
    record = {"kind": type(model).__name__, "estimator": model.estimator}
    if "estimator_" not in vars(model):
        return record
    record["member"] = None if model.estimator_ is model.estimator else model.estimator_
    if isinstance(model, Relabelled):
        return record | {"labels": model.classes_}
    return record | {"schema": model._schema.to_plain(), "centres": model._centres, "scales": model._scales}


def rebuild(record: Record) -> Any:
    model: Any = KINDS[record["kind"]](record["estimator"])
    if "member" not in record:
        return model
    member = model.estimator if record["member"] is None else record["member"]
    check_fitted(member)
    if isinstance(model, Relabelled):
        require(record["labels"].shape == (len(member.classes_),), "a member's labels are missing")
        return model._adopt(member, record["labels"])
    schema, centres, scales = Schema.from_plain(record["schema"]), record["centres"], record["scales"]
    require(is_finite(centres, (count_expanded(schema),)) and scales.shape == centres.shape, "scales are missing")
    require(scales.min() > 0, "a scale is impossible")
    return model._adopt(member, schema, centres, scales)
