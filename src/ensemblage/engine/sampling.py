"""Which rows each member of an ensemble sees, and with what weight."""

from functools import cached_property
from typing import Any

import numpy as np

from ensemblage.engine.native.jit import kernel
from ensemblage.engine.native.machine import bare
from ensemblage.engine.native.memory import frozen
from ensemblage.engine.random import below, draw, fraction

MAX_DRAWS = 2**28

_SAMPLING = 0x5A17  # Sets these draws apart from those that a tree makes with the same seed.


@kernel
def _count_draws(seeds: np.ndarray, n_draws: int, shares: np.ndarray, guide: np.ndarray, counts: np.ndarray) -> None:
    """Uniform draws if `shares`, the units' cumulative chances, is empty. `guide` says where a search may start."""
    n_members, n_units, is_uniform = len(seeds), len(counts) // len(seeds), len(shares) == 0
    seeds, shares, guide, counts = bare((seeds, shares, guide, counts))
    for member in range(n_members):
        seed = draw(seeds[member] ^ _SAMPLING, -1)
        if is_uniform:
            for i in range(n_draws):
                counts[member * n_units + below(draw(seed, i), n_units)] += 1
            continue
        for i in range(n_draws):
            bits = draw(seed, i)
            unit, point = guide[below(bits, n_units)], fraction(bits)
            # Most searches end within two steps, which are taken without a branch.
            unit += shares[unit] <= point
            unit += shares[unit] <= point
            while shares[unit] <= point:
                unit += 1
            counts[member * n_units + unit] += 1


@kernel
def _choose(seed: int, n_wanted: int, is_chosen: np.ndarray) -> None:
    n_units, seed, is_chosen = len(is_chosen), draw(seed ^ _SAMPLING, -1), bare(is_chosen)
    for unit in range(n_units):
        is_chosen[unit] = taken = below(draw(seed, unit), n_units - unit) < n_wanted
        n_wanted -= taken


def choose(seed: int, n_units: int, n_wanted: int) -> np.ndarray:
    """By unit, whether it is one of `n_wanted` that are drawn without replacement."""
    is_chosen = np.empty(n_units, np.uint8)
    _choose(int(seed), int(n_wanted), is_chosen)
    return is_chosen.view(bool)


class Sampler:
    """Draws `n_draws` units with replacement for each seed, or takes every row once if that is 0.

    The units are `groups`, numbered from 0, if there are any; their rows then keep their `weights`. Otherwise the
    units are rows, and the weights are their chances.
    """

    def __init__(self, n_rows: int, n_draws: int, weights: np.ndarray | None, groups: np.ndarray | None) -> None:
        self.n_rows, self.n_draws, self.weights, self.groups = n_rows, n_draws, weights, groups

    def arguments(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("n_rows", "n_draws", "weights", "groups")}

    def __getstate__(self) -> dict[str, Any]:
        return self.arguments()

    @cached_property
    def _chances(self) -> tuple[np.ndarray, np.ndarray]:
        if self.weights is None or self.groups is not None or self.weights.min() == self.weights.max():
            return np.empty(0), np.empty(0, np.int64)
        shares = np.cumsum(self.weights / self.weights.max())
        shares /= shares[-1]
        # For each of `n_rows` equal steps, the shares below it. Counting them is far quicker than searching.
        return shares, np.bincount((shares * self.n_rows).astype(np.intp) + 1).cumsum()

    def counts(self, seeds: np.ndarray) -> np.ndarray:
        """How often each row is drawn, by seed and row."""
        if not self.n_draws:
            return np.ones((len(seeds), self.n_rows))
        counts = np.zeros((len(seeds), self.n_rows if self.groups is None else self.groups.max() + 1))
        _count_draws(frozen(np.ascontiguousarray(seeds)), self.n_draws, *self._chances, counts.reshape(-1))
        return counts if self.groups is None else counts.take(self.groups, axis=1)

    def weigh(self, seeds: np.ndarray) -> np.ndarray:
        """Each row's weight, by seed and row."""
        counts = self.counts(seeds)
        if self.weights is not None and (not self.n_draws or self.groups is not None):
            counts *= self.weights
        return counts
