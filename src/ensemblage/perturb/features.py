"""Give each member other columns."""

from dataclasses import KW_ONLY, dataclass
from numbers import Integral

import numpy as np

from ensemblage.perturb.bag import Bag
from ensemblage.perturb.settings import Settings, count_meant, is_positive


@dataclass(frozen=True, repr=False)
class Features(Settings):
    """Draw a random subspace (Ho 1998). The columns keep the order that they have in the table.

    size : the number of columns, or as a float their share.
    replace : whether a column can be drawn more than once.
    """

    size: int | float = 0.5
    _: KW_ONLY
    replace: bool = False

    def __post_init__(self) -> None:
        is_size = is_positive(self.size) and (isinstance(self.size, Integral) or self.size <= 1)
        self._require("size", is_size, "an integer of at least 1 or a float in (0, 1]")
        self._require_booleans("replace")

    def perturb(self, bag: Bag, rng: np.random.Generator) -> Bag:
        if (n_drawn := count_meant(self.size, n_columns := len(bag.columns))) > n_columns:
            raise ValueError(f"max_features, or the size of {self!r}, is more than the {n_columns} columns of X.")
        return bag.replace(columns=np.sort(rng.choice(bag.columns, n_drawn, self.replace, shuffle=False)))
