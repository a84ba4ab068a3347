"""Arrays for kernels."""

import ctypes
import mmap
import sys

import numpy as np
from numpy.typing import DTypeLike

_LARGE = 2**22
_CACHE_LINE = 64


def scratch(size: int, dtype: DTypeLike, *, huge: bool = False) -> np.ndarray:
    """Uninitialised memory that starts on a cache line, since rereading a vector that straddles two is slow.

    A large block comes straight from the system, to which it returns when dropped; malloc would hold on to it.
    One that is `huge` comes from NumPy, which asks for huge pages: they suit memory that is used whole and at random.
    """
    n_bytes = size * np.dtype(dtype).itemsize
    if n_bytes >= _LARGE and not huge:
        return np.frombuffer(mmap.mmap(-1, n_bytes, access=mmap.ACCESS_COPY), dtype)
    raw = np.empty(n_bytes + _CACHE_LINE, np.uint8)
    return np.frombuffer(raw, dtype, size, -raw.ctypes.data % _CACHE_LINE)


def zeroed(size: int, dtype: DTypeLike) -> np.ndarray:
    array = scratch(size, dtype)
    array.fill(0)
    return array


def return_freed_memory() -> None:
    """glibc keeps what large temporary arrays have freed, which would add to a fit's peak."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)


def frozen(array: np.ndarray) -> np.ndarray:
    """A flat read-only view. Kernels that are always given one need no second build for memory-mapped input."""
    view = array.reshape(-1)
    view.setflags(write=False)
    return view
