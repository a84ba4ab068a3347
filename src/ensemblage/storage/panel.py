"""The named members of a vote or a stack."""

from typing import Any

import numpy as np

from ensemblage.base.classes import Classes
from ensemblage.base.foreign import Layout
from ensemblage.engine.packing import require
from ensemblage.meta.panel import is_dropped
from ensemblage.storage.members import check_members
from ensemblage.storage.parts import Record, describe_layout, rebuild_layout


def describe_members(model: Any) -> Record:
    """A frozen member is also a parameter. It is stored only there, and here as None."""
    given = dict(model._pairs())
    members = {name: None if own is given.get(name) else own for name, own in dict.items(model.named_estimators_)}
    return {"members": members} | describe_layout(model._fitted())


def rebuild_members(model: Any, classes: Classes | None, record: Record) -> tuple[list[str], list[Any], Layout]:
    names, given = list(record["members"]), dict(model._pairs())
    members = [given[name] if own is None else own for name, own in record["members"].items()]
    active = [member for member in members if not is_dropped(member)]
    require(active, "members are missing")
    check_members(active, classes)
    require(all(isinstance(name, str) for name in names), "a member has no name")
    return names, members, rebuild_layout(record)


def is_finite(array: Any, shape: tuple[int, ...]) -> bool:
    return array.dtype == np.float64 and array.shape == shape and bool(np.isfinite(array).all())
