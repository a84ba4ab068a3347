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
    load_some,
    maximum,
    minimum,
    store,
    view,
    where,
)
from ensemblage.engine.native.machine import bare, count_bits
from ensemblage.engine.native.memory import frozen


@inlined
def weight_at(members: Members, place: int) -> float:
    return np.float64(abs(members.weights[place]))


@inlined
def load_weights(members: Members, place: int, count: int) -> Lanes:
    """Those after the first `count` weigh nothing."""
    bits = view(load(members.weights, place), np.int32)
    return view(where(lane_numbers() < count, bits & 0x7FFFFFFF, 0), np.float32)


@inlined
def real_weight_at(members: Members, tree: int, place: int) -> float:
    if members.real_step:
        return members.real_weights[tree * members.real_step + members.rows[place]]
    return weight_at(members, place) * members.units[tree]


@inlined
def value_of(targets: Targets, members: Members, base: int, place: int) -> float:
    """A member's target, in the output that begins at `base`. For two classes it is the label."""
    if targets.signed:
        return np.float64(view(members.weights[place], np.int32) >> 31 & 1)  # A comparison would become a branch.
    row = base + members.rows[place]
    return np.float64(targets.labels[row]) if targets.n_classes else targets.values[row]


@kernel
def write_members(weights: np.ndarray, n_rows: int, targets: Targets, members: Members) -> bool:
    """Returns whether float32 holds every weight exactly."""
    n_trees = len(members.starts) - 1
    weights, targets, members = bare((weights, targets, members))
    count = rounded = 0
    for tree in range(n_trees):
        least, most = full(np.inf, np.float64), full(0.0, np.float64)
        for row in range(0, n_rows, LANES):
            eight = load_some(weights, tree * n_rows + row, n_rows - row)
            least, most = minimum(where(eight > 0.0, eight, np.inf), least), maximum(eight, most)
        # In units of the least weight, counts stay whole and the weights' scale is lost. The bounds suit float32.
        unit = members.units[tree] = maximum(-greatest(0.0 - least), greatest(most) * 1e-20)
        for row in range(0, n_rows, LANES):
            eight = load_some(weights, tree * n_rows + row, n_rows - row)
            chosen, singles = bits_of(eight > 0.0), astype(maximum(eight / unit, 1e-9), np.float32)
            rounded |= chosen & bits_of(astype(singles, np.float64) * unit != eight)
            if targets.signed:
                singles = where(load_some(targets.labels, row, n_rows - row) > 0, 0.0 - singles, singles)
            store(members.rows, count, chosen_first(lane_numbers() + row, chosen))
            store(members.weights, count, chosen_first(singles, chosen))
            count += count_bits(chosen)
        members.starts[tree + 1] = count
    for place in range(count, count + LOOK_AHEAD + LANES, LANES):
        store(members.rows, place, 0)
        store(members.weights, place, 0.0)
    return not rounded


def list_members(weights: np.ndarray, targets: Targets, room: Members) -> Members:
    """`weights` is by tree and row."""
    n_trees, n_rows = weights.shape
    members = room._replace(starts=room.starts[: n_trees + 1])
    if write_members(frozen(weights), n_rows, targets, members):
        return members
    return members._replace(real_step=n_rows, real_weights=frozen(weights))
