"""Column names: keeping them as plain values, and matching a table's to a schema's."""

import difflib
import math
from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np

Names = tuple[Any, ...]

_LISTED = 10  # names in one message


def label(names: Names | None, index: int) -> str:
    return f"column {index}" if names is None else f"column {names[index]!r}"


def plain_name(name: Any) -> Any:
    """The name as built-ins that JSON can hold; pandas allows anything hashable."""
    if isinstance(name, np.number | np.bool_ | np.str_):
        name = name.item()
    if isinstance(name, tuple):
        return tuple(map(plain_name, name))
    if name is None or type(name) in (str, int, bool) or (type(name) is float and math.isfinite(name)):
        return name
    return str.__str__(name) if isinstance(name, str) else str(name)


def plain_names(names: Iterable[Any]) -> Names:
    plain = tuple(name if type(name) is str else plain_name(name) for name in names)
    if len(set(plain)) < len(plain):
        repeated = [name for name, count in Counter(plain).items() if count > 1]
        raise ValueError(f"X has duplicate column names: {', '.join(map(repr, repeated[:_LISTED]))}.")
    return plain


def are_positions(names: Names | None) -> bool:
    """Whether the names say no more than the order does, like pandas' default labels."""
    return names is None or names == tuple(range(len(names)))


def find_names(wanted: Names, given: Iterable[Any], holder: str) -> list[int]:
    """Where each wanted name is among the given ones."""
    positions = {name: position for position, name in enumerate(plain_names(given))}
    absent = [name for name in wanted if name not in positions]
    if not absent:
        return [positions[name] for name in wanted]
    spare = {str(name).casefold(): name for name in sorted(positions.keys() - set(wanted), key=str)}
    lines = []
    for name in absent[:_LISTED]:
        near = difflib.get_close_matches(str(name).casefold(), spare, n=1)
        lines.append(f"- {name!r}" + (f" (is it {spare[near[0]]!r}?)" if near else ""))
    if len(absent) > _LISTED:
        lines.append(f"- and {len(absent) - _LISTED} more")
    raise ValueError("\n".join([f"{holder} lacks columns that were present during fit:", *lines]))


def column_mask(chosen: Any, names: Names | None, n_columns: int, parameter: str) -> np.ndarray:
    """By column, whether it is among some positions or names, or set in a mask."""
    items, mask = list(chosen), np.zeros(n_columns, bool)
    if items and all(isinstance(item, bool | np.bool_) for item in items):
        if len(items) != n_columns:
            raise ValueError(f"{parameter} is a mask of {len(items)} columns, but X has {n_columns}.")
        return np.array(items)
    for item in items:
        if isinstance(item, str) and names is not None and item in names:
            mask[names.index(item)] = True
        elif isinstance(item, int | np.integer) and 0 <= item < n_columns:
            mask[item] = True
        else:
            raise ValueError(f"{parameter} has {item!r}, which is neither a name nor a position of a column of X.")
    return mask
