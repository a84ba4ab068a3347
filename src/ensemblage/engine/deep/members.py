"""The rows of each tree's sample. A row that is drawn several times is carried once, with its weight beside it."""

import numpy as np

from ensemblage.engine.deep.state import LOOK_AHEAD, Members, Targets
from ensemblage.engine.native.jit import inlined, kernel
from ensemblage.engine.native.lanes import (
    LANES,
    Lanes,
    astype,
    bits_of,
    chosen_first,
    full,
    greatest,
    lane_numbers,
    load,
    maximum,
    minimum,
    store,
    view,
    where,
)
from ensemblage.engine.native.machine import bare, count_bits, frozen


@inlined
def weight_at(members: Members, place: int) -> float:
    return np.float64(abs(members.weights[place]))


@inlined
def load_weights(members: Members, place: int, count: int) -> Lanes:
    """Those after the first `count` weigh nothing."""
    bits = view(load(members.weights, place), np.int32)
    return view(where(lane_numbers() < count, bits & 0x7FFFFFFF, 0), np.float32)


@inlined
def _load_rest(array: np.ndarray, place: int, count: int) -> Lanes:
    """The first `count` items, then zeros, without reading past them."""
    if count >= LANES:
        return load(array, place)
    lanes = full(0.0, np.float64)
    for lane in range(count):
        lanes = where(lane_numbers() == lane, array[place + lane], lanes)
    return lanes


@kernel
def _list_members(weights: np.ndarray, n_rows: int, signs: np.ndarray, members: Members) -> None:
    n_trees, is_signed = len(members.starts) - 1, len(signs) > 0
    weights, signs, members = bare((weights, signs, members))
    count = 0
    for tree in range(n_trees):
        least, most = full(np.inf, np.float64), full(0.0, np.float64)
        for row in range(0, n_rows, LANES):
            eight = _load_rest(weights, tree * n_rows + row, n_rows - row)
            least, most = minimum(where(eight > 0.0, eight, np.inf), least), maximum(eight, most)
        # In units of the least weight, counts stay whole and the weights' scale is lost. The bounds suit float32.
        unit = maximum(-greatest(0.0 - least), greatest(most) * 1e-20)
        for row in range(0, n_rows, LANES):
            eight = _load_rest(weights, tree * n_rows + row, n_rows - row)
            chosen, eight = bits_of(eight > 0.0), maximum(eight / unit, 1e-9)
            if is_signed:
                eight = where(_load_rest(signs, row, n_rows - row) > 0.0, 0.0 - eight, eight)
            store(members.rows, count, chosen_first(lane_numbers() + row, chosen))
            store(members.weights, count, chosen_first(astype(eight, np.float32), chosen))
            count += count_bits(chosen)
        members.starts[tree + 1] = count
    for place in range(count, count + LOOK_AHEAD + LANES, LANES):
        store(members.rows, place, 0)
        store(members.weights, place, 0.0)


def list_members(weights: np.ndarray, targets: Targets, members: Members) -> None:
    """`weights` is by tree and row."""
    _list_members(frozen(weights), weights.shape[1], targets.values if targets.signed else np.empty(0), members)
