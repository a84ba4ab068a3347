"""A tree's splits on sets of categories, rewritten as thresholds on the level's number.

A set becomes a few ranges of numbers, and each range leads to its own copy of a child. The copies share out the child's
weight and keep all of its splits, even those that no row of the range can pass. So with any choice of known columns the
tree expects what it did before, and Shapley values are unchanged.

    {0, 1, 3}?              <= 1?
     /     \\       ->       /   \\
    A       B              A   <= 2?
                               /   \\
                              B     A
"""

from bisect import bisect_left, bisect_right
from functools import cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ensemblage.export.arrays import Nodes


class Plain(NamedTuple):
    """A tree of thresholds alone, by node."""

    origins: np.ndarray  # The node that each one copies, or helps to stand for.
    left: np.ndarray  # The right child is the next node.
    thresholds: np.ndarray
    weights: np.ndarray


class _Exit(NamedTuple):
    """A copy of a node, with a share of its weight, for the levels from `low` to before `high`."""

    node: int
    share: float
    low: int = 0
    high: int = 0


def as_thresholds(nodes: Nodes, weights: np.ndarray, level_counts: np.ndarray, most_nodes: int) -> Plain | None:
    """Of one tree, or None if that takes too many nodes. A missing level counts as the last, and always goes right."""
    if not nodes.on_categories.any():
        return Plain(np.arange(len(weights)), nodes.left, nodes.thresholds, weights)
    left, columns, own_weights = nodes.left.tolist(), nodes.columns.tolist(), weights.tolist()

    @cache
    def turns(node: int) -> tuple[list[bool], list[int]]:
        """By level, whether it goes right; and the levels that do not go with the one before."""
        goes_right = np.full(level_counts[columns[node]] + 1, nodes.missing_right[node])
        goes_right[nodes.apart.indices[nodes.apart.indptr[node] : nodes.apart.indptr[node + 1]]] ^= True
        return goes_right.tolist(), (np.flatnonzero(np.diff(goes_right)) + 1).tolist()

    def exits_of(node: int, share: float, reach: tuple[int, int] | None) -> list[_Exit]:
        goes_right, edges = turns(node)
        low, high = reach or (0, len(goes_right))
        ranges = list(pairwise([low, *edges[bisect_right(edges, low) : bisect_left(edges, high)], high]))
        sides = [goes_right[start] for start, _ in ranges]
        if len(ranges) == 1:  # The other child is out of reach, and gets a range that is empty.
            ranges, sides = [(0, 0), *ranges], [not sides[0], *sides]
        shares = [share / sides.count(side) for side in (False, True)]
        return [_Exit(left[node] + side, shares[side], *span) for side, span in zip(sides, ranges, strict=True)]

    # An item has the exits below a new node, the split that they leave, and by column the levels that get there.
    queue: list[tuple[list[_Exit], int, dict[int, tuple[int, int]]]] = [([_Exit(0, 1.0)], -1, {})]
    written = []
    for exits, origin, reach in queue:
        weight = sum(own_weights[each.node] * each.share for each in exits)
        if len(exits) == 1:
            node, share, low, high = exits[0]
            if origin >= 0 and nodes.on_categories[origin]:
                reach = reach | {columns[origin]: (low, high)}
            if nodes.on_categories[origin := node]:
                exits = exits_of(node, share, reach.get(columns[node]))
            else:
                exits = [] if nodes.is_leaf[node] else [_Exit(left[node], share), _Exit(left[node] + 1, share)]
        half = len(exits) // 2
        threshold = exits[half - 1].high - 0.5 if nodes.on_categories[origin] else nodes.thresholds[origin]
        written.append((origin, len(queue), threshold, weight))
        if exits:
            queue += (exits[:half], origin, reach), (exits[half:], origin, reach)
        if len(queue) > most_nodes:
            return None
    return Plain(*map(np.array, zip(*written, strict=True)))
