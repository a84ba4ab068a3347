"""Draw a member's bag by passing the whole data through the perturbations, and remember which rows it held."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ensemblage.engine.sampling import Sampler
from ensemblage.meta.members import without_weights
from ensemblage.perturb import Bag, Features, FlipLabels, Parameters, Perturbation, Rows, SmearTargets
from ensemblage.perturb.bag import checked

BUILT_IN = (Rows, Features, FlipLabels, SmearTargets, Parameters)


def pack_counts(counts: np.ndarray) -> np.ndarray:
    """A row of bits for each binary digit, so a bootstrap takes half a byte per row.

    Forests draw their samples again from the seeds. Here that would mean keeping the labels and the user's code.
    """
    whole = counts.astype(np.min_scalar_type(most := int(counts.max())))
    return np.packbits(whole & (1 << np.arange(most.bit_length(), dtype=whole.dtype))[:, None], axis=1)


def unpack_rows(digits: np.ndarray) -> np.ndarray:
    """In order, and with repeats."""
    counts = (1 << np.arange(len(digits))) @ np.unpackbits(digits, axis=1)
    return np.repeat(np.arange(len(counts)), counts)


class Note(NamedTuple):
    sample: np.ndarray  # From `pack_counts`, over all the rows that `fit` was given.
    seen: np.ndarray | None  # A bit for each row of the training data, if there is to be an out-of-bag estimate.


class Replay(Sampler):
    """Tells `out_of_bag` which rows the members saw, as a forest's sampler does. A member's seed is its index."""

    def __init__(self, n_rows: int, notes: list[Note]) -> None:
        super().__init__(n_rows, n_rows, None, None)
        self._seen = np.array([note.seen for note in notes])

    def counts(self, seeds: np.ndarray) -> np.ndarray:
        return np.unpackbits(self._seen[seeds], axis=1, count=self.n_rows, bitorder="little")


@dataclass
class Drawer:
    """A `Plan.draw`."""

    whole: Bag
    rows: np.ndarray | None  # Which of the given rows are in the training data, if not all.
    seeds: np.ndarray
    perturbations: list[Perturbation]
    takes_weights: bool
    notes_seen: bool

    def __call__(self, index: int) -> tuple[Bag, Note]:
        bag, rng = self.whole, np.random.default_rng(self.seeds[index])
        for each in self.perturbations:
            bag = each.perturb(bag, rng)
            bag = bag if type(each) in BUILT_IN else checked(bag, self.whole, each)
        if not self.takes_weights:
            bag = without_weights(bag, rng)
        counts = bag.counts if self.rows is None else np.bincount(self.rows, bag.counts)
        return bag, Note(pack_counts(counts), np.packbits(bag.seen(), bitorder="little") if self.notes_seen else None)
