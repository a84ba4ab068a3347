"""Absolute error, the one loss that sums alone cannot judge.

With rows in order of target, the weighted distance to the median is the sum, over the gaps between neighbours, of
the gap times the lesser of the weights on its two sides. That needs no median, so eight columns share one pass.
"""

import numpy as np

from ensemblage.engine.deep.members import weight_at
from ensemblage.engine.deep.state import Members, Node, Rare, Targets, Tile, Work
from ensemblage.engine.native.jit import helper, inlined
from ensemblage.engine.native.lanes import LANES, astype, full, load, minimum, store, view, where
from ensemblage.engine.native.machine import LOW, as_int, pack
from ensemblage.engine.sorting import sort_by_high_half

_SPAN = 512  # Rows in order of target lie scattered, so all candidates pass over these while they are in the cache.


@helper
def sort_by_target(
    targets: Targets, n_rows: int, members: Members, start: int, size: int, keys: np.ndarray, spare: np.ndarray
) -> None:
    """Leave the node's places in the low halves of `keys`, output after output, in order of target."""
    for output in range(targets.n_outputs):
        for i in range(size):
            keys[output * size + i] = pack(targets.labels[output * n_rows + members.rows[start + i]], i)
        sort_by_high_half(keys, output * size, size, spare)


@helper
def deviation_from_medians(
    targets: Targets, n_rows: int, members: Members, start: int, size: int, weight: float, spread: float, work: Work
) -> float:
    """The mean, summed over outputs. Leaves `work.keys` sorted, with the float32 gap to the next row in each."""
    sort_by_target(targets, n_rows, members, start, size, work.keys, work.spare)
    deviation = 0.0
    for output in range(targets.n_outputs):
        base, lower = output * n_rows, 0.0
        for i in range(output * size, (output + 1) * size - 1):
            place = work.keys[i] & LOW
            row, following = members.rows[start + place], members.rows[start + (work.keys[i + 1] & LOW)]
            gap = targets.values[base + following] - targets.values[base + row]
            work.keys[i] = pack(view(np.float32(gap / spread), np.int32), place)
            lower += weight_at(members, start + place)
            deviation += gap * minimum(lower, weight - lower)
    return deviation / weight


@inlined
def _pass_rows(
    node: Node, tile: Tile, at: int, span: tuple[int, int], lower: int, code_mask: int, work: Work, rare: Rare
) -> int:
    """Add a span of `work.keys` to one candidate's gains. Returns `lower`, the weight so far, with the span's."""
    weight, cut, left = work.totals[0], load(work.cuts, at), load(work.sums, at * node.n_channels)
    right, gain, lower_left = weight - left, load(rare.gains, at), load(rare.lower_lefts, at)
    for i in range(span[0], span[1]):
        place, gap = work.keys[i] & LOW, view(astype(work.keys[i] >> 32, np.int32), np.float32)
        units = work.pair_halves[2 * place]
        lower += units
        codes = load(work.tile, tile.at + place * tile.stride) & code_mask
        lower_left += where(codes > cut, 0, full(units, np.int32))
        lower_right = lower - lower_left
        after = minimum(lower_left, left - lower_left) + minimum(lower_right, right - lower_right)
        gain += astype(minimum(lower, weight - lower) - after, np.float32) * gap
    store(rare.gains, at, gain)
    store(rare.lower_lefts, at, lower_left)
    return lower


@helper
def absolute_gains(node: Node, tile: Tile, first: int, end: int, missing_right: bool, work: Work, rare: Rare) -> None:
    """Fill `rare.gains` with how far each cut lowers the summed distance to the median."""
    code_mask = 0x7FFFFFFF if missing_right else -1
    for candidate in range(first, end):
        store(rare.gains, candidate * LANES, 0.0)
    for output in range(node.n_scored):
        for candidate in range(first, end):
            store(rare.lower_lefts, candidate * LANES, 0)
        before = after = as_int(0)
        last = (output + 1) * node.size - 1
        for start in range(output * node.size, last, _SPAN):
            span = start, minimum(start + _SPAN, last)
            for candidate in range(first, end):
                after = _pass_rows(node, tile, candidate * LANES, span, before, code_mask, work, rare)
            before = after
