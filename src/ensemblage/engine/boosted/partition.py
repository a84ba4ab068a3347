"""Share a node's rows in one shard between its children, eight at a time and in their order.

Any split is a set of bins, and 256 bits fit in one vector. So numbers, categories and missing values take one path.
"""

import numpy as np

from ensemblage.engine.boosted.bins import BIN_STEP, Bins
from ensemblage.engine.boosted.gradients import span_at
from ensemblage.engine.boosted.state import Own, Work
from ensemblage.engine.native.jit import helper, inlined
from ensemblage.engine.native.lanes import LANES, Lanes, astype, bits_of, chosen_first, gather_at, load, pick, store
from ensemblage.engine.native.machine import LOW, count_bits, pack
from ensemblage.engine.values import first_at_least


@inlined
def _spell_out(bins: Bins, number: int, members: np.ndarray, start: int, end: int, strip_bytes: np.ndarray) -> None:
    """Write a sparse table's strip for these members."""
    strip, group = bins.strips[number], number // LANES
    for i in range(start, end):
        row, byte = members[i], strip.zero_bin
        last = bins.row_starts[row + 1]
        at = first_at_least(bins.row_cells, bins.row_starts[row], last, bins.group_cells[group])
        while at < last and bins.row_cells[at] < bins.group_cells[group + 1]:
            if bins.row_cells[at] % LANES == number % LANES:
                byte = (bins.row_cells[at] - strip.first_cell) // BIN_STEP
            at += 1
        strip_bytes[row] = byte


@inlined
def _part(
    strip: np.ndarray, base: int, sides: Lanes, members: np.ndarray, start: int, end: int, spare: np.ndarray
) -> int:
    """Returns where the right side begins."""
    left, right, following = start, 0, load(members, end)
    for i in range(start, end, LANES):
        rows, bins = load(members, i), astype(gather_at(strip, base, 1, members, i), np.int32)
        present = 0xFF if end - i >= LANES else (1 << (end - i)) - 1
        rights = bits_of(pick(sides, (bins >> 5) & 7) << (31 - (bins & 31)) < 0) & present
        store(members, left, chosen_first(rows, rights ^ present))
        store(spare, right, chosen_first(rows, rights))
        left, right = left + count_bits(rights ^ present), right + count_bits(rights)
    for i in range(0, right, LANES):
        store(members, left + i, load(spare, i))
    store(members, end, following)
    return left


@helper
def part_shard(bins: Bins, work: Work, own: Own, shard: int) -> None:
    index = work.orders[0].parted
    node, sides = work.nodes[index], load(work.sides, index * LANES)
    strip, base = (own.strip_bytes, 0) if bins.is_sparse else (bins.strip_bytes, node.strip * bins.n_rows)
    for which in range(work.n_lists):
        at = span_at(work, shard, which, 0)
        start, end = work.spans[at + index] & LOW, work.spans[at + index] >> 32
        if bins.is_sparse:
            _spell_out(bins, node.strip, work.members, start, end, own.strip_bytes)
        middle = _part(strip, base, sides, work.members, start, end, own.spare)
        work.spans[at + node.left], work.spans[at + node.left + 1] = pack(middle, start), pack(end, middle)
