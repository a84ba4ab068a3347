"""What the built-in perturbations share: checked settings, and a repr that leaves out the defaults."""

import math
from dataclasses import dataclass, fields
from numbers import Integral, Real
from typing import Any

import numpy as np


@dataclass(frozen=True, repr=False)
class Settings:
    def _require(self, name: str, condition: Any, description: str) -> None:
        if not condition:
            owner, value = type(self).__name__, getattr(self, name)
            raise ValueError(f"The {name!r} parameter of {owner} must be {description}. Got {value!r} instead.")

    def _require_booleans(self, *names: str) -> None:
        for name in names:
            self._require(name, isinstance(getattr(self, name), bool | np.bool_), "a boolean")

    def __repr__(self) -> str:
        values = ((field.name, repr(getattr(self, field.name)), repr(field.default)) for field in fields(self))
        return f"{type(self).__name__}({', '.join(f'{name}={it}' for name, it, usual in values if it != usual)})"


def is_positive(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and 0 < float(value) < math.inf


def count_meant(size: int | float, total: int) -> int:
    """A count, or a share of the total."""
    return int(size) if isinstance(size, Integral) else max(1, int(size * total))
