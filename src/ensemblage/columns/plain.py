"""A schema's fields to and from JSON values. What is read comes from a file, so nothing is trusted."""

import math
from typing import Any

from ensemblage.columns.limits import MAX_COLUMNS
from ensemblage.columns.names import Names
from ensemblage.columns.values import Level

Special = tuple[tuple[int, str, tuple[Level, ...]], ...]

_KINDS = ("category", "date", "duration", "time", "empty")


def write(n_columns: int, names: Names | None, special: Special) -> dict[str, Any]:
    return {
        "n_columns": n_columns,
        "names": _as_lists(names),
        "special": [{"index": index, "kind": kind, "levels": list(levels)} for index, kind, levels in special],
    }


def read(content: Any) -> tuple[int, Names | None, Special]:
    n_columns, names, entries = _fields(content, "n_columns", "names", "special")
    _require(type(n_columns) is int and 0 < n_columns <= MAX_COLUMNS, f"n_columns must be from 1 to {MAX_COLUMNS:,}")
    if names is not None:
        _require(isinstance(names, list), "names must be a list")
        names = tuple(map(_read_name, names))
        _require(len(names) == len(set(names)) == n_columns, "there must be one distinct name per column")
    _require(isinstance(entries, list), "special must be a list")
    special, previous = [], -1
    for entry in entries:
        index, kind, levels = _fields(entry, "index", "kind", "levels")
        _require(type(index) is int and previous < index < n_columns, "column indices must rise within range")
        _require(kind in _KINDS, f"column {index} is of an unknown kind")
        _require(
            isinstance(levels, list) and all(map(_is_scalar, levels)) and len(set(levels)) == len(levels),
            f"the levels of column {index} must be distinct strings or finite numbers",
        )
        _require(bool(levels) == (kind == "category"), f"column {index} must have levels only as a category")
        special.append((index, kind, tuple(levels)))
        previous = index
    return n_columns, names, tuple(special)


def _as_lists(value: Any) -> Any:
    return list(map(_as_lists, value)) if isinstance(value, tuple) else value


def _read_name(name: Any, depth: int = 0) -> Any:
    if isinstance(name, list) and depth < 8:  # a pandas MultiIndex gives tuples
        return tuple(_read_name(part, depth + 1) for part in name)
    _require(name is None or _is_scalar(name), "a name must be a string, a finite number or a list of them")
    return name


def _is_scalar(value: Any) -> bool:
    return type(value) in (str, int, bool) or (type(value) is float and math.isfinite(value))


def _fields(content: Any, *keys: str) -> list[Any]:
    _require(isinstance(content, dict) and content.keys() == set(keys), f"expected the keys {', '.join(keys)}")
    return [content[key] for key in keys]


def _require(condition: bool, problem: str) -> None:
    if not condition:
        raise ValueError(f"Invalid schema: {problem}.")
