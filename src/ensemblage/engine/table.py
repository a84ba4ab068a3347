"""The node table, in which every tree model keeps its trees.

A tree's nodes are in level order with siblings adjacent, so its k-th split has the children 2k + 1 and 2k + 2.
A node is two words, which is all that a walk reads:

    link   bits 0-30   how far ahead the left child lies; 0 in a leaf
           bit 31      WIDE: the test is a span of `words`
           bit 32      missing values go right
           bits 33-    the column plus 1; 0 in a leaf

    test   numbers     the threshold's `order_key`; greater values go right
           categories  bit 63 - level is set if that level goes left; levels from 64 up go with the missing values
           WIDE        a span of `words`, each `pack(level // 32, mask)`, in order: the levels that do *not* go with
                       the missing values
           leaf        the value, if the table's width is 1; otherwise a span of `entry_*`, the non-zero values

A span is `pack(count, start)` within the tree's own part of the array. A leaf whose only non-zero value is a 1 (a
pure class) has a count of 0, and that value's place as its start.
"""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from ensemblage.engine.native.jit import inlined
from ensemblage.engine.native.lanes import view

LINK, TEST = 0, 1
OFFSET = 2**31 - 1
WIDE = 2**31
MISSING_RIGHT = 2**32
COLUMN_SHIFT = 33
INLINE_LEVELS = 64
MAX_NODES = 2**30  # In all trees together; walkers number their words with 32 bits.
SIGN = -(2**63)

NODES, LEAVES, WORDS, ENTRIES = range(4)


class NodeTable(NamedTuple):
    width: int  # Values per leaf.
    starts: np.ndarray  # (trees + 1, 4): where each tree's NODES, LEAVES, WORDS and ENTRIES begin.
    nodes: np.ndarray  # (nodes, 2): LINK and TEST.
    impurity: np.ndarray
    leaf_rows: np.ndarray
    leaf_weights: np.ndarray
    words: np.ndarray
    entry_places: np.ndarray
    entry_values: np.ndarray

    @property
    def n_trees(self) -> int:
        return len(self.starts) - 1

    def trees(self, first: int, end: int) -> "NodeTable":
        """A view of some of the trees."""
        low, high = self.starts[first], self.starts[end]
        parts = (getattr(self, name)[low[part] : high[part]] for name, (part, _) in ARRAYS.items())
        return NodeTable(self.width, self.starts[first : end + 1] - low, *parts)


# For each array of the table, in order: what it has one item for, and its type.
ARRAYS: dict[str, tuple[int, np.dtype]] = {
    "nodes": (NODES, np.dtype((np.int64, 2))),
    "impurity": (NODES, np.dtype(np.float64)),
    "leaf_rows": (LEAVES, np.dtype(np.int32)),
    "leaf_weights": (LEAVES, np.dtype(np.float64)),
    "words": (WORDS, np.dtype(np.int64)),
    "entry_places": (ENTRIES, np.dtype(np.int32)),
    "entry_values": (ENTRIES, np.dtype(np.float64)),
}


def blank_table(
    width: int, n_trees: int, sizes: Iterable[int], allocate: Callable[[int, Any], np.ndarray]
) -> NodeTable:
    """A table to be filled, with room for the given numbers of NODES, LEAVES, WORDS and ENTRIES."""
    room = list(sizes)
    arrays = (allocate(room[part], dtype) for part, dtype in ARRAYS.values())
    return NodeTable(width, np.zeros((n_trees + 1, 4), np.int64), *arrays)


def lone_leaves(n_trees: int) -> NodeTable:
    """Trees that are each one leaf, of value zero."""
    table = blank_table(1, n_trees, (n_trees, n_trees, 0, 0), np.zeros)
    table.starts[:, NODES] = table.starts[:, LEAVES] = np.arange(n_trees + 1)
    return table


def scaled(table: NodeTable, factor: float) -> NodeTable:
    """Of a table of width 1: the same trees, with their leaves' values multiplied."""
    nodes = table.nodes.copy()
    nodes[:, TEST].view(np.float64)[nodes[:, LINK] == 0] *= factor
    return table._replace(nodes=nodes)


def join(tables: Iterable[NodeTable], n_trees: int) -> NodeTable:
    """One table from several that arrive one by one, so that the whole never exists twice."""
    joined, done = None, 0
    for table in tables:
        if table.n_trees == n_trees:
            return table
        if joined is None:
            # Memory that is reserved and never written costs nothing.
            joined = blank_table(table.width, n_trees, table.starts[-1] * n_trees * 9 // (8 * table.n_trees), np.empty)
        low = joined.starts[done]
        joined.starts[done + 1 : done + 1 + table.n_trees] = low + table.starts[1:]
        done += table.n_trees
        high = joined.starts[done]
        if high[NODES] > MAX_NODES:
            raise ValueError(f"The trees exceed {MAX_NODES:,} nodes; grow fewer, or raise min_samples_leaf.")
        for name, (part, _) in ARRAYS.items():
            array = getattr(joined, name)
            if high[part] > len(array) or done == n_trees:
                array.resize((high[part] * n_trees // done, *array.shape[1:]), refcheck=False)
            array[low[part] : high[part]] = getattr(table, name)
        del table  # Before waiting for the next.
    if joined is None:
        raise ValueError("A model needs at least one tree.")
    return joined


@inlined
def order_key(value: float) -> int:
    """A word that orders as `value` does when read as unsigned. No value has the least or the greatest word."""
    bits = view(value + 0.0, np.int64)  # Adding zero makes -0.0 equal to 0.0.
    return bits ^ ((bits >> 63) | SIGN)


def thresholds_of(keys: np.ndarray) -> np.ndarray:
    """The inverse of `order_key`."""
    return (keys ^ ((~keys >> 63) | SIGN)).view(np.float64)
