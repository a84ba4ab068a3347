"""Give each member other rows."""

from dataclasses import KW_ONLY, dataclass
from numbers import Integral

import numpy as np

from ensemblage.columns import factorize
from ensemblage.engine.sampling import MAX_DRAWS, Sampler, choose
from ensemblage.perturb.bag import Bag
from ensemblage.perturb.settings import Settings, count_meant, is_positive


@dataclass(frozen=True, repr=False)
class Rows(Settings):
    """Draw a sample of units: rows, or whole groups if `fit` is given `groups`, or blocks of either.

    Weights are the chances of single rows that are drawn with replacement. Otherwise rows keep their weights.

    size : the number of draws, or as a float their share of the units.
    replace : True for a bootstrap, False for a subsample.
    stratify : whether each class gets its usual share of the draws, and at least one.
    balance : whether each class gets as many draws. A float `size` is then a share of the rarest class, for each.
    block : for a table in time order, how many neighbours are drawn together.
    gap : a row this near to a drawn one does not judge the member out of bag. None is half a block.
    """

    size: int | float = 1.0
    _: KW_ONLY
    replace: bool = True
    stratify: bool = False
    balance: bool = False
    block: int = 1
    gap: int | None = None

    def __post_init__(self) -> None:
        self._require("size", is_positive(self.size), "a positive count or share")
        self._require_booleans("replace", "stratify", "balance")
        self._require("block", isinstance(self.block, Integral) and self.block > 0, "an integer of at least 1")
        is_gap = self.gap is None or (isinstance(self.gap, Integral) and self.gap >= 0)
        self._require("gap", is_gap, "an integer of at least 0 or None")
        if sum(map(bool, (self.stratify, self.balance, self.block > 1))) > 1:
            raise ValueError("Rows takes only one of stratify, balance and block.")

    def perturb(self, bag: Bag, rng: np.random.Generator) -> Bag:
        rows = slice(None) if bag.counts.all() else np.flatnonzero(bag.counts)
        units = bag.groups if self.block == 1 else self._blocks(_times(bag), rng)
        if units is not None and not isinstance(rows, slice):
            units = factorize(units[rows])[0]
        chances = bag.weights[rows] if self.replace and units is None and bag.weights is not None else None
        if self.stratify or self.balance:
            if bag.classes is None:
                raise ValueError(f"{self!r} needs classes, so it cannot serve a regressor.")
            drawn = self._draw_by_class(bag.y[rows] if units is None else _rarest(bag.y[rows], units), chances, rng)
        else:
            n_units = len(bag.counts[rows]) if units is None else int(units.max()) + 1
            drawn = self._draw(n_units, count_meant(self.size, n_units), chances, rng)
        counts = bag.counts.copy()
        counts[rows] *= drawn if units is None else drawn[units]
        bag = bag.replace(counts=counts, weights=bag.weights if chances is None else None)
        gap = self.block // 2 if self.gap is None else self.gap
        return _bar_neighbours(bag, gap) if gap else bag

    def _blocks(self, times: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """By row. The cuts move from member to member, and the end joins the start, so that no row is favoured."""
        if self.block >= (n_times := int(times.max()) + 1):
            raise ValueError(f"{self!r} needs more than one block, but there are just {n_times} rows or groups.")
        return (times + rng.integers(n_times)) % n_times // self.block

    def _draw(self, n_units: int, n_draws: int, chances: np.ndarray | None, rng: np.random.Generator) -> np.ndarray:
        """By unit, how often it is drawn."""
        if n_draws > (most := MAX_DRAWS if self.replace else n_units):
            found = f"max_samples, or the size of {self!r}, means {n_draws:,} draws"
            raise ValueError(f"{found}, but at most {most:,} are possible.")
        seeds = rng.bit_generator.random_raw(1).view(np.int64)
        if self.replace:
            return Sampler(n_units, n_draws, chances, None).counts(seeds)[0]
        return choose(seeds[0], n_units, n_draws)

    def _draw_by_class(self, labels: np.ndarray, chances: np.ndarray | None, rng: np.random.Generator) -> np.ndarray:
        sizes = np.bincount(labels)
        totals, sizes = np.bincount(labels, chances)[sizes > 0], sizes[sizes > 0]
        if self.balance:
            quotas = np.full(len(sizes), max(count_meant(self.size, len(sizes) * sizes.min()) // len(sizes), 1))
        else:
            quotas = _apportion(count_meant(self.size, len(labels)), totals)
        drawn, by_class = np.empty(len(labels)), np.split(labels.argsort(kind="stable"), sizes.cumsum()[:-1])
        for units, quota in zip(by_class, quotas.tolist(), strict=True):
            drawn[units] = self._draw(len(units), quota, None if chances is None else chances[units], rng)
        return drawn


def _apportion(n_draws: int, amounts: np.ndarray) -> np.ndarray:
    """Whole numbers in proportion to `amounts`, none below 1. Rounding the running total keeps their sum."""
    shares = (amounts / amounts.sum()).cumsum()
    return np.maximum(np.diff(np.rint((shares * n_draws).round(6)), prepend=0), 1).astype(np.intp)


def _times(bag: Bag) -> np.ndarray:
    return np.arange(len(bag.counts)) if bag.groups is None else bag.groups


def _rarest(labels: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """By group, the rarest class among its rows."""
    rarest = np.zeros(groups.max() + 1, labels.dtype)
    np.maximum.at(rarest, groups, labels)
    return rarest


def _bar_neighbours(bag: Bag, gap: int) -> Bag:
    times = _times(bag)
    before = np.cumulative_sum(np.bincount(times, bag.counts) > 0, include_initial=True)
    near = before.take(times + gap + 1, mode="clip") > before.take(times - gap, mode="clip")
    return bag.replace(barred=near if bag.barred is None else near | bag.barred)
