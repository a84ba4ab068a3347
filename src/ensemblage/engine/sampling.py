"""Which rows each member of an ensemble sees, and with what weight."""

from functools import cached_property
from typing import Any

import numpy as np

from ensemblage.engine.native.jit import kernel
from ensemblage.engine.native.lanes import LANES, bits_of, load, maximum, minimum, store
from ensemblage.engine.native.machine import as_int, bare, count_bits
from ensemblage.engine.native.memory import frozen
from ensemblage.engine.random import below, draw, fraction

MAX_DRAWS = 2**28

_BATCH = 512
_SAMPLING = 0x5A17  # Sets these draws apart from those that a tree makes with the same seed.


@kernel
def _count_draws(
    seeds: np.ndarray, n_draws: int, shares: np.ndarray, guide: np.ndarray, units: np.ndarray, counts: np.ndarray
) -> None:
    """Uniform draws if `shares` is empty. Otherwise a batch of `units` is found first, so that the searches overlap."""
    n_members, n_units, is_uniform = len(seeds), len(counts) // len(seeds), len(shares) == 0
    seeds, shares, guide, units, counts = bare((seeds, shares, guide, units, counts))
    for member in range(n_members):
        seed = draw(seeds[member] ^ _SAMPLING, -1)
        for first in range(0, n_draws, _BATCH):
            size = minimum(n_draws - first, _BATCH)
            for i in range(size):
                units[i] = below(draw(seed, first + i), n_units)
            for i in range(0 if is_uniform else size):
                unit, point, passed = as_int(guide[units[i]]), fraction(draw(seed, first + i)), LANES
                while passed == LANES:
                    passed = count_bits(bits_of(load(shares, unit) <= point))
                    unit += passed
                units[i] = unit
            for i in range(size):
                counts[member * n_units + units[i]] += 1


@kernel
def _accumulate(weights: np.ndarray, most: float, shares: np.ndarray, guide: np.ndarray) -> None:
    """`shares` get the cumulative chances. For each equal step from 0 to 1, `guide` gets how many lie below it."""
    n_units, total, passed = len(weights), 0.0, 0
    weights, shares, guide = bare((weights, shares, guide))
    for unit in range(n_units):
        total += weights[unit] / most
        shares[unit] = total
    for unit in range(0, n_units, LANES):
        store(shares, unit, load(shares, unit) / total)
    store(shares, n_units, 1.0)
    for unit in range(n_units):
        guide[int(shares[unit] * n_units) + 1] = unit + 1
    for step in range(n_units):
        passed = guide[step] = maximum(passed, guide[step])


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
        if self.weights is None or self.groups is not None or self.weights.min() == (most := self.weights.max()):
            return np.empty(0), np.empty(0, np.int32)
        shares, guide = np.empty(self.n_rows + LANES), np.zeros(self.n_rows + 2, np.int32)
        _accumulate(frozen(np.ascontiguousarray(self.weights)), most, shares, guide)
        return shares, guide

    def counts(self, seeds: np.ndarray) -> np.ndarray:
        """How often each row is drawn, by seed and row."""
        if not self.n_draws:
            return np.ones((len(seeds), self.n_rows))
        counts = np.zeros((len(seeds), self.n_rows if self.groups is None else self.groups.max() + 1))
        units = np.empty(_BATCH, np.int32)
        _count_draws(frozen(np.ascontiguousarray(seeds)), self.n_draws, *self._chances, units, counts.reshape(-1))
        return counts if self.groups is None else counts.take(self.groups, axis=1)

    def weigh(self, seeds: np.ndarray) -> np.ndarray:
        """Each row's weight, by seed and row."""
        counts = self.counts(seeds)
        if self.weights is not None and (not self.n_draws or self.groups is not None):
            counts *= self.weights
        return counts
