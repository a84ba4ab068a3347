"""Check an estimator's parameters against a table of what each may be."""

import math
from collections.abc import Callable, Mapping
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np


class ParameterError(ValueError, TypeError):
    """Both, as in scikit-learn, since a parameter can have the wrong value or the wrong type."""


class Allowed(NamedTuple):
    description: str
    test: Callable[[Any], bool]

    def __or__(self, other: "Allowed") -> "Allowed":
        return Allowed(f"{self.description} or {other.description}", lambda it: self.test(it) or other.test(it))


def integer(least: int, most: float = math.inf) -> Allowed:
    description = f"an integer of at least {least}" if most == math.inf else f"an integer from {least} to {most:,}"
    return Allowed(description, lambda it: isinstance(it, Integral) and least <= int(it) <= most)


def number(least: float, most: float = math.inf) -> Allowed:
    description = f"a number of at least {least}" if most == math.inf else f"a number from {least} to {most}"
    return Allowed(description, lambda it: isinstance(it, Real) and math.isfinite(it) and least <= float(it) <= most)


def above_zero(most: float) -> Allowed:
    return Allowed(f"a number above 0 and at most {most}", lambda it: number(0, most).test(it) and it > 0)


def share(description: str, test: Callable[[Any], bool]) -> Allowed:
    """A float, never an integer: 1.0 means all and 1 means one."""
    return Allowed(description, lambda it: isinstance(it, Real) and not isinstance(it, Integral) and test(it))


def one_of(*options: str) -> Allowed:
    return Allowed(" or ".join(map(repr, options)), lambda it: isinstance(it, str) and it in options)


def instance_of(description: str, *kinds: type) -> Allowed:
    return Allowed(description, lambda it: isinstance(it, kinds))


NONE = Allowed("None", lambda it: it is None)
BOOLEAN = instance_of("a boolean", bool, np.bool_)
CALLABLE = Allowed("a function", callable)
SHARE = share("a float in (0, 1]", lambda it: 0 < it <= 1)
PROPER_SHARE = share("a float in (0, 1)", lambda it: 0 < it < 1)
RANDOM_STATE = integer(0, 2**32 - 1) | instance_of("a RandomState", np.random.RandomState) | NONE
N_JOBS = Allowed("an integer other than 0", lambda it: isinstance(it, Integral) and it != 0) | NONE


def check_parameters(estimator: Any, allowed: Mapping[str, Allowed]) -> None:
    for name, rule in allowed.items():
        if not rule.test(value := getattr(estimator, name)):
            owner = type(estimator).__name__
            wanted = f"The {name!r} parameter of {owner} must be {rule.description}"
            raise ParameterError(f"{wanted}. Got {value!r} instead.")
