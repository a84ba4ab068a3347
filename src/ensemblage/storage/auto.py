"""The records of an automatic ensemble and of its members.

Their parts are NumPy code, which cannot read outside an array. So a part is checked by its fields' types and sizes,
and by giving it rows at the extremes.
"""

from typing import Any

import numpy as np

from ensemblage.auto import features, learners
from ensemblage.auto.member import Member
from ensemblage.base.classes import Classes
from ensemblage.base.parameters import N_JOBS, check_parameters
from ensemblage.base.tree_model import TreeModel
from ensemblage.columns import Schema
from ensemblage.combine.calibration import POWERS
from ensemblage.engine.packing import require
from ensemblage.storage.fields import describe_part, fields_of, rebuild_part
from ensemblage.storage.findings import describe_findings, rebuild_findings
from ensemblage.storage.members import check_members
from ensemblage.storage.panel import is_finite
from ensemblage.storage.parts import Record

_PARTS = *features.KINDS, *learners.KINDS
_LARGEST = 1e30  # Of a model's weights, which are for inputs and targets of about unit size.
_REACH = 100  # Of its answers, in those units.


def _extreme_rows(levels: np.ndarray) -> np.ndarray:
    """Gaps, the first levels and the last. Numbers are 0."""
    return np.array([levels * np.nan, levels * 0, np.maximum(levels - 1, 0)])


def _check_feature(step: Any, levels: np.ndarray) -> None:
    """Where a look-up leads depends on the row, so a few rows would not show that a table is too short."""
    require(isinstance(step, features.KINDS), "a member has an unknown feature")
    if isinstance(step, features.Ordering):
        require(levels[step.columns].all() and step.starts.min() >= 0, "a feature reads numbers as categories")
    if isinstance(step, features.Crosses):
        require(len(step.keys) == len(step.means), "a feature lacks means")
    if isinstance(step, features.Neighbours):
        require(list(map(len, step.points)) == list(map(len, step.totals)), "a feature lacks totals")
    if isinstance(step, features.Scaled):
        require(step.lengths.all() and step.factors.all(), "a feature has no scale")
    if isinstance(step, features.Thin):
        require(step.units.shape == levels.shape and step.units.min() > 0, "a feature has no scale")


def _check_model(fitted: Any, levels: np.ndarray) -> None:
    """`levels` are those of the columns that it is given."""
    require(isinstance(fitted, learners.KINDS), "a member has an unknown model")
    if isinstance(fitted, learners.Trees):  # Their kernels look up a level unchecked.
        require(isinstance(fitted.model, TreeModel) and 0 <= fitted.smoothing <= 1, "a member has no trees")
        require(np.array_equal(fitted.model.schema_.level_counts, levels), "a member's trees read other columns")
        return
    numbers = fields_of(fitted)
    require(np.isfinite(_REACH * np.abs(numbers.pop("scale") or 0)).all(), "the target's scale is too large")
    for value in numbers.values():
        for own in value if isinstance(value, list) else [value]:
            require(np.abs(own).max(initial=0) < _LARGEST, "a member's weights are impossible")


@np.errstate(all="ignore")
def _check_member(schema: Schema, classes: Classes | None, steps: list[Any], fitted: Any) -> None:
    rows = _extreme_rows(levels := schema.level_counts)
    for step in steps:
        _check_feature(step, levels)
        if isinstance(step, features.Ordering | features.Scaled):  # Any other only adds numbers at the end.
            levels = np.delete(levels, step.columns if isinstance(step, features.Ordering) else slice(None))
        rows = step(rows)
        levels = np.pad(levels, (0, rows.shape[1] - len(levels)))
    _check_model(fitted, levels)
    answers, shape = fitted(rows), (rows.shape[0], classes.count if classes else 1)
    require(answers.shape == shape and np.isfinite(answers).all(), "a member's answers are impossible")
    require(not classes or np.allclose(abs(answers).sum(axis=1), 1), "a member's answers are no probabilities")


def _rebuild_member(model: Member, classes: Classes | None, record: Record) -> None:
    steps, fitted = list(rebuild_part(record["steps"], _PARTS)), rebuild_part(record["model"], _PARTS)
    _check_member(schema := Schema.from_plain(record["schema"]), classes, steps, fitted)
    check_parameters(model, {"n_jobs": N_JOBS})
    model._adopt(schema, classes, steps, fitted, dict(record["settings"]))


def describe(model: Any) -> Record:
    record = {"schema": model.schema_.to_plain()}
    if isinstance(model, Member):
        _check_member(model.schema_, model._classes, model._steps, model._model)  # Or the file would not open.
        parts = {"steps": describe_part(model._steps, _PARTS), "model": describe_part(model._model, _PARTS)}
        return record | parts | {"settings": model.settings_}
    return record | {
        "chosen": dict(zip(model.names_, model.estimators_, strict=True)),
        "weights": model.weights_,
        "power": model.power_,
        "members": model.members_,
        "seed": model.seed_,
        "findings": describe_findings(model.findings_),
        "reason": model.stop_reason_,
    }


def rebuild(model: Any, classes: Classes | None, record: Record) -> None:
    require(not classes or len(classes.labels) == 1, "there are several outputs")
    if isinstance(model, Member):
        return _rebuild_member(model, classes, record)
    schema = Schema.from_plain(record["schema"])
    chosen, weights, power = record["chosen"], record["weights"], record["power"]
    require(chosen and all(type(member) is model._member for member in chosen.values()), "members are missing")
    check_members([*chosen.values()], classes)
    require(all(member.schema_ == schema for member in chosen.values()), "a member reads other columns")
    require(
        is_finite(weights, (len(chosen),)) and 0 < weights.min() <= weights.sum() < 1 + 1e-9, "a weight is impossible"
    )
    require(POWERS[0] <= power <= POWERS[1] if classes else power is None, "the calibration is impossible")
    findings = rebuild_findings(record["findings"], classes)
    model._adopt(schema, classes, chosen, weights, power)
    model._remember(dict(record["members"]), int(record["seed"]), findings, str(record["reason"]))
