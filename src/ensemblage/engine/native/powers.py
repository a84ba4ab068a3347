"""The exponential and the logarithm of float32 lanes, to within a few last bits and the same on any processor."""

import numpy as np

from ensemblage.engine.native.jit import inlined
from ensemblage.engine.native.lanes import Lanes, astype, maximum, minimum, view

_LN2 = 0.6931471805599453
_LN2_HEAD = 0.693359375  # Has so few bits that its multiples are exact.
_ROOT_HALF = 0x3F3504F3  # The bits of sqrt(1/2).
_FRACTION_BITS = 23
_LOWEST, _HIGHEST = -40.0, 30.0


@inlined
def exp(x: Lanes) -> Lanes:
    """`x` is held to a range in which the result, squared and summed, neither overflows nor becomes denormal."""
    x = minimum(maximum(x, _LOWEST), _HIGHEST)
    doublings = astype(x * (1 / _LN2), np.int32)
    whole = astype(doublings, np.float32)
    r = x - whole * _LN2_HEAD - whole * (_LN2 - _LN2_HEAD)
    r2 = r * r
    series = r + r2 * (1 / 2 + r * (1 / 6) + r2 * (1 / 24 + r * (1 / 120) + r2 * (1 / 720 + r * (1 / 5040)))) + 1.0
    return view(view(series, np.int32) + (doublings << _FRACTION_BITS), np.float32)


@inlined
def log(x: Lanes) -> Lanes:
    """Of positive, normal numbers. At 0 it is finite."""
    doublings = (view(x, np.int32) - _ROOT_HALF) >> _FRACTION_BITS
    near_one = view(view(x, np.int32) - (doublings << _FRACTION_BITS), np.float32)
    z = (near_one - 1.0) / (near_one + 1.0)
    z2 = z * z
    return astype(doublings, np.float32) * _LN2 + z * (2.0 + z2 * (2 / 3 + z2 * (2 / 5 + z2 * (2 / 7 + z2 * (2 / 9)))))
