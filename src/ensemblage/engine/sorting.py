"""Sorting and a heap, inside kernels, without allocating."""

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


@helper
def push(heap: np.ndarray, size: int, item: int) -> None:
    while size and heap[(size - 1) >> 1] < item:
        heap[size] = heap[(size - 1) >> 1]
        size = (size - 1) >> 1
    heap[size] = item


@helper
def pop(heap: np.ndarray, size: int) -> int:
    """The greatest item, from a heap that has `size` items afterwards."""
    top, place = heap[0], 0
    while 2 * place + 1 < size:
        child = 2 * place + 1
        child += child + 1 < size and heap[child + 1] > heap[child]
        if heap[child] <= heap[size]:
            break
        heap[place], place = heap[child], child
    heap[place] = heap[size]
    return top
