"""A tally sums up a node, and turns its rows into the integers that the search adds. This is what all kinds share."""

import numpy as np

from ensemblage.engine.deep.members import load_weights
from ensemblage.engine.deep.state import Members, Node, Work
from ensemblage.engine.native.jit import inlined
from ensemblage.engine.native.lanes import LANES, Lanes, astype, maximum, store, view, where


@inlined
def weight_unit(weight: float) -> float:
    """The power of two that brings a node's weight into [2**29, 2**30). Whole weights stay exact."""
    return view((2 * 1023 + 29 - (view(weight, np.int64) >> 52)) << 52, np.float64)


@inlined
def integer_weights(members: Members, place: int, count: int, unit: float) -> Lanes:
    """Eight rows' weights as integers: at least 1, but 0 after the first `count`."""
    weights = load_weights(members, place, count)
    return astype(where(weights > 0.0, maximum(weights * unit, 1.0), 0.0), np.int32)


@inlined
def count_rows(work: Work, n_scored: int, size: int) -> None:
    first = (work.n_terms - 1) * work.term_step
    for i in range(first, first + size, LANES):
        store(work.term_channels, i, n_scored + 1)
        store(work.term_amounts, i, 1)
    work.totals[n_scored + 1] = size


@inlined
def pure_node(start: int, size: int, seed: int) -> Node:
    return Node(start, size, seed, 0, 0, 0, 0.0, 0.0, 0.0, 0.0, 0, 0.0)
