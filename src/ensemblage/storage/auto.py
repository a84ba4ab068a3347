"""The records of an automatic ensemble and of its members.

Their parts are NumPy code, which cannot read outside an array. So a part is checked by giving it a row.
"""

from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np

from ensemblage.auto import features, learners
from ensemblage.auto.member import Member
from ensemblage.base.classes import Classes
from ensemblage.columns import Schema
from ensemblage.combine.calibration import POWERS
from ensemblage.engine.packing import require
from ensemblage.pool.comparison import Candidate, Comparison, Verdict
from ensemblage.pool.explanation import Contribution, Explanation
from ensemblage.pool.findings import Findings, Giveaway, Importance
from ensemblage.storage.panel import is_finite
from ensemblage.storage.parts import Record

_FINDINGS = Findings, Comparison, Candidate, Verdict, Explanation, Contribution, Importance, Giveaway
_PARTS: dict[str, Any] = {kind.__name__: kind for kind in (*features.KINDS, *learners.KINDS, *_FINDINGS)}


def _describe_part(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_describe_part, value))
    if type(value) not in _PARTS.values():
        return value
    names = [field.name for field in fields(value)] if is_dataclass(value) else value._fields
    return {"part": type(value).__name__, "fields": {name: _describe_part(getattr(value, name)) for name in names}}


def _rebuild_part(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_rebuild_part, value))
    if not isinstance(value, dict):
        return value
    return _PARTS[value["part"]](**{name: _rebuild_part(own) for name, own in value["fields"].items()})


def _rebuild_member(model: Member, classes: Classes | None, record: Record) -> None:
    steps, fitted, schema = _rebuild_part(record["steps"]), _rebuild_part(record["model"]), record["schema"]
    require(all(isinstance(step, features.KINDS) for step in steps), "a member has an unknown feature")
    require(isinstance(fitted, learners.KINDS), "a member has an unknown model")
    model._adopt(Schema.from_plain(schema), classes, steps, fitted, dict(record["settings"]))
    with np.errstate(all="ignore"):
        answers = model.answers(np.zeros((1, model.n_features_in_)))
    require(answers.shape == (1, classes.count if classes else 1), "a member's answers do not match its classes")


def describe(model: Any) -> Record:
    record = {"schema": model.schema_.to_plain()}
    if isinstance(model, Member):
        parts = {"steps": _describe_part(model._steps), "model": _describe_part(model._model)}
        return record | parts | {"settings": model.settings_}
    return record | {
        "chosen": dict(zip(model.names_, model.estimators_, strict=True)),
        "weights": model.weights_,
        "power": model.power_,
        "members": model.members_,
        "seed": model.seed_,
        "findings": _describe_part(model.findings_),
        "reason": model.stop_reason_,
    }


def rebuild(model: Any, classes: Classes | None, record: Record) -> None:
    require(not classes or len(classes.labels) == 1, "there are several outputs")
    if isinstance(model, Member):
        return _rebuild_member(model, classes, record)
    schema = Schema.from_plain(record["schema"])
    chosen, weights, power = record["chosen"], record["weights"], record["power"]
    require(chosen and all(type(member) is model._member for member in chosen.values()), "members are missing")
    for member in chosen.values():
        require(member.schema_ == schema, "a member reads other columns")
        require(not classes or np.isin(member.classes_, classes.labels[0]).all(), "a member has other classes")
    require(is_finite(weights, (len(chosen),)) and weights.min() > 0, "a weight is impossible")
    require(POWERS[0] <= power <= POWERS[1] if classes else power is None, "the calibration is impossible")
    require(isinstance(findings := _rebuild_part(record["findings"]), Findings), "the findings are missing")
    model._adopt(schema, classes, chosen, weights, power)
    model._remember(dict(record["members"]), int(record["seed"]), findings, str(record["reason"]))
