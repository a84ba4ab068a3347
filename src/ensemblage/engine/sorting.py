"""Sorting inside kernels, without allocating."""

import numpy as np

from ensemblage.engine.native.jit import helper
from ensemblage.engine.native.lanes import maximum, minimum

DIGITS = 256


@helper
def sort_by_high_half(keys: np.ndarray, start: int, count: int, spare: np.ndarray) -> None:
    """Stably sort `keys[start : start + count]` by their upper 32 bits. `spare` holds `count + DIGITS`."""
    end = start + count
    if count <= 40:
        for i in range(start + 1, end):
            key, place = keys[i], i
            while place > start and keys[place - 1] >> 32 > key >> 32:
                keys[place] = keys[place - 1]
                place -= 1
            keys[place] = key
        return
    lowest = highest = keys[start] >> 32
    for i in range(start, end):
        lowest, highest = minimum(lowest, keys[i] >> 32), maximum(highest, keys[i] >> 32)
    shift = 0
    while (highest - lowest) >> shift:
        for digit in range(DIGITS):
            spare[digit] = 0
        for i in range(start, end):
            spare[(((keys[i] >> 32) - lowest) >> shift) & (DIGITS - 1)] += 1
        place = DIGITS
        for digit in range(DIGITS):
            spare[digit], place = place, place + spare[digit]
        for i in range(start, end):
            digit = (((keys[i] >> 32) - lowest) >> shift) & (DIGITS - 1)
            spare[spare[digit]] = keys[i]
            spare[digit] += 1
        for i in range(count):
            keys[start + i] = spare[DIGITS + i]
        shift += 8
