"""Random numbers as a hash of a seed and a counter, so that no draw depends on the order of the others."""

import numpy as np

from ensemblage.engine.native.jit import inlined
from ensemblage.engine.native.lanes import Lanes, astype
from ensemblage.engine.native.machine import high_product, shift_down

# The constants of SplitMix64, as signed numbers.
_STEP, _FIRST, _SECOND = -0x61C8864680B583EB, -0x40A7B892E31B1A47, -0x6B2FB644ECCEEE15


@inlined
def draw(seed: int, counter: int) -> int:
    """64 random bits, which can serve as a seed in turn."""
    bits = seed + (counter + 1) * _STEP
    bits = (bits ^ shift_down(bits, 30)) * _FIRST
    bits = (bits ^ shift_down(bits, 27)) * _SECOND
    return bits ^ shift_down(bits, 31)


@inlined
def below(bits: int, limit: int) -> int:
    """A uniform integer in [0, limit)."""
    return high_product(bits, limit)


@inlined
def fraction(bits: int) -> float:
    """A uniform number in [0, 1)."""
    return shift_down(bits, 11) * 2.0**-53


@inlined
def draw_lanes(seed: int, counters: Lanes) -> Lanes:
    """24 random bits for each counter."""
    bits = (counters + astype(seed, np.int32)) * 0x2C1B3C6D
    bits = (bits ^ ((bits >> 15) & 0x1FFFF) ^ astype(seed >> 32, np.int32)) * 0x297A2D39
    bits = (bits ^ ((bits >> 15) & 0x1FFFF)) * 0x2C1B3C6D
    return (bits >> 8) & 0xFFFFFF
