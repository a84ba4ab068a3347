"""Cut a column of categories as if it held numbers, by putting each of the node's levels at a random point.

To isolate, a level of n rows lies between 0 and 1 / n, so a rare one tends to lie far from the others:

    common levels  a  c b            |              d   rare level
                   0                cut                 1

A gap is one more level. The levels that the node lacks share the point of an imagined level of one row. A cut that
sets only that point apart is a guard: it leads to an empty leaf, and adds nothing to the paths of the rows that pass.
"""

import numpy as np

from ensemblage.engine.blind.state import Node, Work
from ensemblage.engine.native.jit import helper, inlined
from ensemblage.engine.native.lanes import maximum, minimum, where
from ensemblage.engine.native.machine import LOW, as_int, pack
from ensemblage.engine.random import draw, fraction
from ensemblage.engine.sorting import sort_by_high_half
from ensemblage.engine.table import INLINE_LEVELS, WIDE
from ensemblage.engine.walk import is_listed

# To part absent levels from gaps, a split must list them all. Those rarer than this many others go with the gaps.
MOST_LISTED = 2**12


@inlined
def _slot(cell: float) -> int:
    return as_int(where(cell == cell, cell + 1, 0.0))


@inlined
def absent_point(node: Node) -> float:
    return fraction(draw(node.seed, -1))


@helper
def place_levels(node: Node, isolates: bool, work: Work) -> tuple[float, float, int]:
    """Replace `work.cells` by their points. Returns the least and the greatest, and the number of `slots_met`."""
    low, high, n_met = 1.0, 0.0, 0
    for i in range(node.size):
        slot = work.slots_met[n_met] = _slot(work.cells[i])
        n_met += work.slot_rows[slot] == 0
        work.slot_rows[slot] += 1
    for i in range(n_met):
        slot = as_int(work.slots_met[i])
        point = fraction(draw(node.seed, slot)) / (work.slot_rows[slot] if isolates else 1)
        work.slot_points[slot], work.slot_rows[slot] = point, 0
        low, high = minimum(point, low), maximum(point, high)
    for i in range(node.size):
        work.cells[i] = work.slot_points[_slot(work.cells[i])]
    return low, high, n_met


@helper
def write_levels(
    n_levels: int,
    n_met: int,
    cut: float,
    absent_right: bool,
    missing_right: bool,
    words: np.ndarray,
    at: int,
    work: Work,
) -> tuple[int, int]:
    """List, from `words[at]`, the levels that do not go with the gaps.

    Returns WIDE and the number of words; or, if the levels fit in one, 0 and the split's test.
    """
    n_absent, n_keys = minimum(n_levels, MOST_LISTED) * (absent_right != missing_right), 0
    for first in range(0, n_absent, 32):
        work.keys[n_keys] = pack(first >> 5, (1 << minimum(n_absent - first, 32)) - 1)
        n_keys += 1
    for i in range(n_met):  # Each level that is not yet as it should be flips its bit.
        level = work.slots_met[i] - 1
        is_apart = (work.slot_points[level + 1] > cut) != missing_right
        work.keys[n_keys] = pack(level >> 5, 1 << (level & 31))
        n_keys += level >= 0 and is_apart != (level < n_absent)
    sort_by_high_half(work.keys, as_int(0), n_keys, work.spare)
    end = at
    for i in range(n_keys):
        if i and work.keys[i] >> 32 == work.keys[i - 1] >> 32:
            words[end - 1] ^= work.keys[i] & LOW
        else:
            words[end], end = work.keys[i], end + 1
    if n_levels >= INLINE_LEVELS:
        return WIDE, end - at
    apart = 0
    for level in range(n_levels):
        apart |= as_int(is_listed(words, at, end - at, level)) << 63 - level
    return 0, where(missing_right, apart, ~apart)
