"""Deal a table's rows into samples, as cards are dealt into hands.

The rows of each class are numbered through the whole table, and cut into runs of as many as there are hands. Each run
gives one row to each hand, starting at a random one. So every sample has its share of every class and of every stretch
of the table, however that is sorted, and where the partitions end makes no difference.
"""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from dask.sizeof import sizeof
from sklearn.utils import murmurhash3_32

from ensemblage.base.classes import Classes
from ensemblage.columns import factorize
from ensemblage.dask.partitions import Rows, count, take


class Tally(NamedTuple):
    """Of one partition."""

    by_class: dict[Any, int]  # In order of appearance. Without classes, all rows are under None.
    n_bytes: int
    n_columns: int
    n_outputs: int


def _strata(rows: Rows, classify: bool) -> tuple[np.ndarray, list[Any]]:
    if not count(rows):
        return np.zeros(0, np.intp), []
    if not classify or rows["y"].size != count(rows):
        return np.zeros(count(rows), np.intp), [None]
    codes, labels = factorize(rows["y"].ravel())
    return codes, labels.tolist()


def tally(rows: Rows, classify: bool) -> Tally:
    if classify and count(rows):
        Classes.learn(rows["y"].reshape(count(rows), -1), None)  # Refuses a quantity before its values are counted.
    codes, labels = _strata(rows, classify)
    by_class = dict(zip(labels, np.bincount(codes).tolist(), strict=True))
    n_outputs = int(np.prod(rows["y"].shape[1:])) if "y" in rows else 0
    return Tally(by_class, sum(map(sizeof, rows.values())), rows["X"].shape[1], n_outputs)


class Deal(NamedTuple):
    """All that one partition needs to know of the others. The arrays are by its own classes."""

    classify: bool
    n_hands: int
    sizes: np.ndarray  # The class's rows in this partition,
    before: np.ndarray  # in the earlier ones,
    totals: np.ndarray  # and in all.
    first_runs: np.ndarray  # The number of its first run, among those of all classes.

    def cut(self, samples: Sequence[int], seeds: np.ndarray, rows: Rows) -> list[Rows]:
        """This partition's piece of each sample. Once all hands are used, the table is dealt again by the next seed."""
        codes, _ = _strata(rows, self.classify)
        if not np.array_equal(np.bincount(codes), self.sizes):
            raise ValueError("A partition gave other rows when it was read again. Persist the table, or save it first.")
        ranks = np.empty(len(codes), np.int64)
        ranks[codes.argsort(kind="stable")] = np.arange(len(codes))
        ranks += (self.before - (self.sizes.cumsum() - self.sizes))[codes]
        runs = (self.first_runs[codes] + ranks // self.n_hands).astype(np.int32)
        # A class with fewer rows than there are hands goes round again, so that no sample lacks it.
        periods = np.minimum(self.totals, self.n_hands)[codes]
        hands = {
            turn: (ranks + murmurhash3_32(runs, int(seeds[turn]), positive=True)) % periods
            for turn in {sample // self.n_hands for sample in samples}
        }
        wanted = (divmod(sample, self.n_hands) for sample in samples)
        return [take(rows, np.flatnonzero(hands[turn] == hand % periods)) for turn, hand in wanted]


def count_by_class(tallies: Sequence[Tally]) -> Counter[Any]:
    totals = Counter[Any]()
    for each in tallies:
        totals.update(each.by_class)
    return totals


def plan_deals(tallies: Sequence[Tally], n_hands: int, classify: bool) -> list[Deal]:
    """One for each partition."""
    totals, before, deals = count_by_class(tallies), Counter[Any](), []
    first_runs = dict(zip(totals, np.cumsum([0, *(-(-n // n_hands) for n in totals.values())]), strict=False))
    for own, *_ in tallies:
        arrays = (np.array([known[label] for label in own], np.int64) for known in (own, before, totals, first_runs))
        deals.append(Deal(classify, n_hands, *arrays))
        before.update(own)
    return deals
