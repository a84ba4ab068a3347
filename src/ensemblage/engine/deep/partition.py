"""Move a node's members to the two sides of its split, eight at a time and in their order.

codes    5 1 7 2 9 3    cut 4
members  a b c d e f    left, in place: b d f    right, in scratch: a c e
result   b d f a c e    and the rows next to the cut are f (3) and a (5)
"""

import numpy as np

from ensemblage.engine.deep.state import Members, Node, Split, Work
from ensemblage.engine.native.jit import inlined
from ensemblage.engine.native.lanes import (
    LANES,
    bits_of,
    chosen_first,
    full,
    gather,
    greatest,
    lane_numbers,
    load,
    maximum,
    store,
    view,
    where,
)
from ensemblage.engine.native.machine import count_bits, pack

_FARTHEST = -(2**31)


@inlined
def partition(members: Members, node: Node, split: Split, work: Work) -> tuple[int, int]:
    """Returns the size of the left side, and the rows next to the cut as pack(above, below)."""
    code_mask, end = 0x7FFFFFFF if split.missing_right else -1, node.start + node.size
    left, right, scratch, weights_at = node.start, 0, work.pair_halves, work.term_step
    offsets = lane_numbers() * split.stride
    next_rows, next_weights = load(members.rows, end), load(members.weights, end)
    below = above = full(_FARTHEST, np.int32)  # The greatest code on the left; minus the least on the right.
    rows_below = rows_above = full(0, np.int32)
    for i in range(0, node.size, LANES):
        codes = gather(work.tile, split.at + i * split.stride, offsets, LANES) & code_mask
        rows, weights = load(members.rows, node.start + i), load(members.weights, node.start + i)
        is_member = lane_numbers() < node.size - i
        goes_left, goes_right = is_member & (codes <= split.cut), is_member & (codes > split.cut)
        codes_left, codes_right = where(goes_left, codes, _FARTHEST), where(goes_right, 0 - codes, _FARTHEST)
        rows_below, below = where(codes_left > below, rows, rows_below), maximum(codes_left, below)
        rows_above, above = where(codes_right > above, rows, rows_above), maximum(codes_right, above)
        lefts, rights = bits_of(goes_left), bits_of(goes_right)
        store(members.rows, left, chosen_first(rows, lefts))
        store(members.weights, left, chosen_first(weights, lefts))
        store(scratch, right, chosen_first(rows, rights))
        store(scratch, weights_at + right, view(chosen_first(weights, rights), np.int32))
        left, right = left + count_bits(lefts), right + count_bits(rights)
    if node.size > LANES:  # A single vector is in order already.
        for i in range(0, right, LANES):
            store(members.rows, left + i, load(scratch, i))
            store(members.weights, left + i, view(load(scratch, weights_at + i), np.float32))
        store(members.rows, end, next_rows)
        store(members.weights, end, next_weights)
    row_below = greatest(where(below == greatest(below), rows_below, 0))
    row_above = greatest(where(above == greatest(above), rows_above, 0))
    return left - node.start, pack(row_above, row_below)
