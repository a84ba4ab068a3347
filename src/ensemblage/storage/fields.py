"""Dataclasses and named tuples as a name and fields, which must be of their annotated types when they are read."""

from collections.abc import Collection
from dataclasses import fields, is_dataclass
from functools import cache
from types import UnionType
from typing import Any, get_args, get_origin, get_type_hints

from ensemblage.engine.packing import require

_hints = cache(get_type_hints)


def fields_of(part: Any) -> dict[str, Any]:
    names = [field.name for field in fields(part)] if is_dataclass(part) else part._fields
    return {name: getattr(part, name) for name in names}


def describe_part(value: Any, kinds: Collection[type]) -> Any:
    if isinstance(value, list):
        return [describe_part(item, kinds) for item in value]
    if type(value) not in kinds:
        return value
    described = {name: describe_part(own, kinds) for name, own in fields_of(value).items()}
    return {"part": type(value).__name__, "fields": described}


def _is_of_type(value: Any, hint: Any) -> bool:
    outer, inner = get_origin(hint), get_args(hint)
    if outer is UnionType:
        return any(_is_of_type(value, option) for option in inner)
    if outer is list:
        return type(value) is list and all(_is_of_type(item, inner[0]) for item in value)
    if outer is tuple:
        return type(value) is tuple and len(value) == len(inner) and all(map(_is_of_type, value, inner))
    if type(value) is int:
        return hint in (int, float, Any) and abs(value) < 2**64
    return hint is Any or type(value) is hint


def rebuild_part(value: Any, kinds: Collection[type]) -> Any:
    if isinstance(value, list):
        return [rebuild_part(item, kinds) for item in value]
    if not isinstance(value, dict):
        return value
    kind = {kind.__name__: kind for kind in kinds}[value["part"]]
    given = {name: rebuild_part(own, kinds) for name, own in value["fields"].items()}
    for name, own in given.items():
        require(_is_of_type(own, _hints(kind)[name]), f"{kind.__name__}.{name} has the wrong type")
    return kind(**given)
