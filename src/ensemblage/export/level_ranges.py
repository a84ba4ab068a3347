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
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ensemblage.export.arrays import Nodes

Reach = dict[int, tuple[int, int]]  # By column, the range of levels that get to a node, unless all do.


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


class _Sets:
    """A tree's splits on categories."""

    def __init__(self, nodes: Nodes, level_counts: np.ndarray) -> None:
        self.nodes, self.level_counts = nodes, level_counts
        self.turns = {node: self._turns(node) for node in np.flatnonzero(nodes.on_categories).tolist()}
        parents, self.above = np.flatnonzero(~nodes.is_leaf).tolist(), set[int]()  # They, and their ancestors.
        for node in self.turns:
            while node not in self.above:
                self.above.add(node)
                node = parents[(node - 1) // 2] if node else 0

    def _turns(self, node: int) -> tuple[list[bool], list[int]]:
        """By level, whether it goes right; and the levels that do not go with the one before."""
        nodes = self.nodes
        goes_right = np.full(self.level_counts[nodes.columns[node]] + 1, nodes.missing_right[node])
        goes_right[nodes.apart.indices[nodes.apart.indptr[node] : nodes.apart.indptr[node + 1]]] ^= True
        return goes_right.tolist(), (np.flatnonzero(np.diff(goes_right)) + 1).tolist()

    def exits(self, node: int, share: float, reach: Reach) -> list[_Exit]:
        """From a copy of a split, which may also be one on numbers."""
        left = int(self.nodes.left[node])
        if node not in self.turns:
            return [_Exit(left, share), _Exit(left + 1, share)]
        goes_right, edges = self.turns[node]
        low, high = reach.get(self.nodes.columns[node], (0, len(goes_right)))
        ranges = list(pairwise([low, *edges[bisect_right(edges, low) : bisect_left(edges, high)], high]))
        sides = [goes_right[start] for start, _ in ranges]
        if len(ranges) == 1:  # The other child is out of reach, and gets a range that is empty.
            ranges, sides = [(0, 0), *ranges], [not sides[0], *sides]
        shares = [share / sides.count(side) for side in (False, True)]
        return [_Exit(left + side, shares[side], *span) for side, span in zip(sides, ranges, strict=True)]


def as_thresholds(nodes: Nodes, weights: np.ndarray, level_counts: np.ndarray, most_nodes: int) -> Plain | None:
    """Of one tree, or None if that takes too many nodes. A missing level counts as the last, and always goes right."""
    sets, own_weights, written = _Sets(nodes, level_counts), weights.tolist(), []
    # An item has the exits below a new node, and the split that they leave.
    queue: list[tuple[list[_Exit], int, Reach]] = [([_Exit(0, 1.0)], -1, {})]
    for exits, origin, reach in queue:
        weight = sum(own_weights[each.node] * each.share for each in exits)
        if len(exits) == 1:
            node, share, low, high = exits[0]
            reach = reach | {nodes.columns[origin]: (low, high)} if origin in sets.turns else reach
            exits, origin = sets.exits(node, share, reach) if node in sets.above else [], node
        half = len(exits) // 2
        threshold = exits[half - 1].high - 0.5 if origin in sets.turns else nodes.thresholds[origin]
        written.append((origin, len(queue) if exits else 0, threshold, weight))
        if exits:
            queue += (exits[:half], origin, reach), (exits[half:], origin, reach)
        if len(queue) > most_nodes:
            return None
    return _with_the_rest(Plain(*map(np.array, zip(*written, strict=True))), nodes, weights, most_nodes)


def _with_the_rest(top: Plain, nodes: Nodes, weights: np.ndarray, most_nodes: int) -> Plain | None:
    """Below the last split on categories, branches are copied as they are, a level at a time."""
    levels, size = [top], len(top.left)
    while (ends := np.flatnonzero((levels[-1].left == 0) & ~nodes.is_leaf[levels[-1].origins])).size:
        last, parents = levels[-1], levels[-1].origins[ends].repeat(2)
        last.left[ends] = size + 2 * np.arange(len(ends))
        children = nodes.left[parents] + np.arange(len(parents)) % 2
        shared = weights[children] * (last.weights[ends].repeat(2) / weights[parents])
        levels.append(Plain(children, np.zeros_like(children), nodes.thresholds[children], shared))
        if (size := size + len(children)) > most_nodes:
            return None
    return Plain(*map(np.concatenate, zip(*levels, strict=True)))
