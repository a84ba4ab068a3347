"""Where a threshold lies between two neighbouring values."""

import numpy as np

from ensemblage.engine.native.jit import inlined
from ensemblage.engine.native.lanes import maximum, view, where

_BEYOND_FLOAT32 = 2**29 - 1


@inlined
def threshold_between(below: float, above: float, share: float) -> float:
    """A point in [below, above). A missing neighbour means that the split parts the missing values from the rest."""
    point = below * (1 - share) + above * share
    point = where((point >= below) & (point < above), point, below)
    # A value midway goes left, as 2 does between 1 and 3. Between rounded neighbours, such as 0.1 and 0.3, it takes a
    # few more bits to make sure of that, so that it holds in any units.
    is_rounded = (view(below, np.int64) | view(above, np.int64)) & _BEYOND_FLOAT32 != 0
    raised = point + maximum(abs(below), abs(above)) * 2.0**-50 + (above - below) * 2.0**-40
    point = where(is_rounded & (raised < above), raised, point)
    return where(below != below, -np.inf, where(above != above, np.inf, point))
