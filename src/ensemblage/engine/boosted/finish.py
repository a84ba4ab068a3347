"""Write a grown tree into a node table, in level order and with thresholds in the user's units."""

from typing import Any

import numpy as np

from ensemblage.engine.boosted.bins import NUMBERS, Bins
from ensemblage.engine.boosted.leaves import LEAF
from ensemblage.engine.boosted.splits import goes_right
from ensemblage.engine.boosted.state import Rules, Work
from ensemblage.engine.native.jit import helper, inlined
from ensemblage.engine.native.lanes import view
from ensemblage.engine.native.machine import pack
from ensemblage.engine.table import (
    COLUMN_SHIFT,
    INLINE_LEVELS,
    LEAVES,
    LINK,
    MISSING_RIGHT,
    NODES,
    TEST,
    WIDE,
    WORDS,
    NodeTable,
    order_key,
)

MOST_WORDS = 9  # That 255 levels in a row can touch.


@inlined
def _list_levels(strip: Any, sides: np.ndarray, index: int, words: np.ndarray, start: int) -> tuple[int, int]:
    """The levels that part from the missing values: how many `words` they took, or 0 and their inline test."""
    missing_right, end, inline, highest = goes_right(sides, index, 0), start, 0, 0
    for number in range(1, strip.n_bins):
        if goes_right(sides, index, number) != missing_right:
            highest = strip.first_level + number - 1
            if end == start or words[end - 1] >> 32 != highest >> 5:
                words[end] = pack(highest >> 5, 0)
                end += 1
            words[end - 1] |= 1 << (highest & 31)
            inline |= 1 << ((63 - highest) & 63)
    if highest < INLINE_LEVELS and inline != -1:  # All ones would not be below a missing value's key.
        return 0, inline if missing_right else ~inline
    return end - start, 0


@helper
def write_tree(bins: Bins, rules: Rules, work: Work, table: NodeTable, tree: int) -> None:
    root, leaf, first_word = (
        table.starts[4 * tree + NODES],
        table.starts[4 * tree + LEAVES],
        table.starts[4 * tree + WORDS],
    )
    work.queue[0], done, end, n_words = 0, 0, 1, 0
    while done < end:
        index = work.queue[done]
        node, link = work.nodes[index], 0
        if node.left == LEAF:
            test = view(node.value, np.int64)
            table.leaf_rows[leaf], table.leaf_weights[leaf] = node.rows, node.weight * rules.weight_unit
            leaf += 1
        else:
            strip = bins.strips[node.strip]
            link = (strip.column + 1) << COLUMN_SHIFT | goes_right(work.sides, index, 0) * MISSING_RIGHT | end - done
            if strip.first_level == NUMBERS:
                test = order_key(bins.tops[strip.first_top + node.cut])
            else:
                count, test = _list_levels(strip, work.sides, index, table.words, first_word + n_words)
                if count:
                    link, test, n_words = link | WIDE, pack(count, n_words), n_words + count
            work.queue[end], work.queue[end + 1], end = node.left, node.left + 1, end + 2
        table.nodes[2 * (root + done) + LINK], table.nodes[2 * (root + done) + TEST] = link, test
        table.impurity[root + done] = node.risk / node.weight * rules.impurity_unit
        done += 1
    table.starts[4 * tree + 4 + NODES], table.starts[4 * tree + 4 + LEAVES] = root + end, leaf
    table.starts[4 * tree + 4 + WORDS] = first_word + n_words
