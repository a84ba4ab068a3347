"""Give each member other parameters."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ensemblage.perturb.bag import Bag

_LISTS = list | tuple | range | np.ndarray


class Parameters:
    """Draw each member's parameters, as `RandomizedSearchCV` draws a candidate's.

    Each name, as `set_params` takes it, comes with a list of equally likely values or with a SciPy distribution:
    `Parameters(max_depth=[2, 4, 8])`, or `Parameters({"svc__C": loguniform(0.1, 100)})`.
    """

    def __init__(self, choices: Mapping[str, Any] | None = None, /, **more: Any) -> None:
        self.choices = dict(choices or {}, **more)
        if not self.choices:
            raise ValueError("Parameters needs at least one parameter to draw.")
        for name, source in self.choices.items():
            if str(name).rpartition("__")[2] == "random_state":
                raise ValueError(f"Parameters cannot draw {name!r}: each member gets a seed of its own anyway.")
            if not (len(source) if isinstance(source, _LISTS) else hasattr(source, "rvs") or hasattr(source, "icdf")):
                raise ValueError(f"Parameters needs a list of values or a distribution for {name!r}. Got {source!r}.")

    def perturb(self, bag: Bag, rng: np.random.Generator) -> Bag:
        drawn = {name: _draw(self.choices[name], rng) for name in sorted(self.choices)}
        return bag.replace(parameters={**bag.parameters, **drawn})

    def __repr__(self) -> str:
        return f"Parameters({', '.join(f'{name}={_spell(source)}' for name, source in self.choices.items())})"


def _draw(source: Any, rng: np.random.Generator) -> Any:
    if isinstance(source, _LISTS):
        value = source[rng.integers(len(source))]
    else:
        value = source.rvs(random_state=rng) if hasattr(source, "rvs") else source.sample(rng=rng)
    return value.item() if isinstance(value, np.generic) else value


def _spell(source: Any) -> str:
    """A frozen distribution as the call that made it, since its own repr is only an address."""
    if not hasattr(source, "dist"):
        return repr(source)
    arguments = [*map(str, source.args), *(f"{name}={value}" for name, value in source.kwds.items())]
    return f"{source.dist.name}({', '.join(arguments)})"
