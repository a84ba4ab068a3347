"""Put a strip's levels in order of their mean gradient, so that the best set of them is a threshold (Fisher 1958).

Many levels can fit any gradient by luck, and three things hold that back. Rare levels go with the missing values.
A level's mean is shrunk towards the node's. And the split's merit is multiplied by the strip's trust: the share of the
variation between its levels that is more than noise would give.
"""

from typing import Any

import numpy as np

from ensemblage.engine.boosted.bins import BIN_STEP, GRADIENT, HESSIAN, ROWS
from ensemblage.engine.boosted.state import Own
from ensemblage.engine.native.jit import helper
from ensemblage.engine.native.lanes import LANES, full, load, load_each, maximum, store, view, where
from ensemblage.engine.native.machine import as_int

LEVEL_ROOM = 256 + LANES
BINS, KEYS, RANKS = range(0, 3 * LEVEL_ROOM, LEVEL_ROOM)  # The fields of `own.levels`.

_PRIOR_ROWS = 10.0
_LUCK = 1.3  # Of many nodes and strips, the best has more than the average share of noise.
_LEAST_TRUST, _FEW_LEVELS = 0.02, 32  # A few levels can still split a node that nothing else can.


@helper
def order_levels(
    histogram: np.ndarray, at: int, n_bins: int, node: Any, min_level: int, noise: float, own: Own
) -> tuple[int, float]:
    """Copy the strip whose bin 0 is cell `at` to its lane of the tile, in order. Returns its length and trust.

    Entry 0 of `own.levels` stands for the missing values and the rare levels together.
    """
    levels, count = own.levels, 1
    rest_gradient, rest_hessian, rest_rows = node.gradient, node.hessian, node.rows
    mean, prior, between = node.gradient / node.hessian, _PRIOR_ROWS * node.hessian / node.rows, 0.0
    for number in range(1, n_bins):
        levels[BINS + count] = number
        count += histogram[at + number * BIN_STEP + ROWS] >= min_level
    for i in range(count - 1, -1, -1):
        gradient, hessian = rest_gradient, rest_hessian
        if i:
            cell = at + levels[BINS + i] * BIN_STEP
            gradient, hessian = as_int(histogram[cell + GRADIENT]), as_int(histogram[cell + HESSIAN])
            rest_gradient, rest_hessian = rest_gradient - gradient, rest_hessian - hessian
            rest_rows -= histogram[cell + ROWS]
        excess = gradient - mean * hessian
        between += excess * excess / maximum(hessian, 1)
        bits = as_int(view(np.float32(excess / (hessian + prior)), np.int32))
        levels[KEYS + i] = (bits ^ (bits >> 31) & 0x7FFFFFFF) & ~0xFF | i  # Distinct, and ordered as the floats are.
    freedom = maximum(count - (rest_rows == 0) - 2, 0)  # Two levels are no freer than a threshold.
    trust = 1 - _LUCK * noise * freedom / between
    if count > _FEW_LEVELS and not trust > _LEAST_TRUST:
        return 0, _LEAST_TRUST
    for first in range(0, count, LANES):
        keys, ranks = load(levels, KEYS + first), full(0, np.int32)
        for i in range(count):
            ranks += where(load_each(levels, KEYS + i) < keys, full(1, np.int32), 0)
        store(levels, RANKS + first, ranks)
    for i in range(1, count):
        cell, to = at + levels[BINS + i] * BIN_STEP, levels[RANKS + i] * BIN_STEP + at % LANES
        own.tile[to + GRADIENT], own.tile[to + HESSIAN] = histogram[cell + GRADIENT], histogram[cell + HESSIAN]
        own.tile[to + ROWS] = histogram[cell + ROWS]
    to = levels[RANKS] * BIN_STEP + at % LANES
    own.tile[to + GRADIENT], own.tile[to + HESSIAN], own.tile[to + ROWS] = rest_gradient, rest_hessian, rest_rows
    return count, maximum(trust, _LEAST_TRUST)
