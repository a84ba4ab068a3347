"""A set of rows from a block of 256, as one vector: row 8i + j is bit i of lane j.

Eight rows that are compared at once thus give a bit to each lane, and nothing has to cross lanes.
"""

import numpy as np

from ensemblage.engine.native.jit import helper, inlined
from ensemblage.engine.native.lanes import LANES, Lanes, load, store

BITS = 32
BLOCK = BITS * LANES


@inlined
def exchange(first: Lanes, second: Lanes, shift: int, mask: int) -> tuple[Lanes, Lanes]:
    """Swap the bits of `second` under `mask` with those `shift` places higher in `first`: a step of a transpose."""
    difference = ((first >> shift) ^ second) & mask
    return first ^ (difference << shift), second ^ difference


@helper
def transpose_words(sets: np.ndarray, at: int) -> None:
    """From a word for each row of the block, make 32 sets in place: set k has the rows in whose word bit k is set."""
    shift, mask = BITS // 2, 0xFFFF
    while shift:
        apart = shift * LANES
        for pair in range(0, BLOCK // 2, LANES):
            low = at + pair + (pair & -apart)
            first, second = exchange(load(sets, low), load(sets, low + apart), shift, mask)
            store(sets, low, first)
            store(sets, low + apart, second)
        shift >>= 1
        mask ^= mask << shift
