"""What rules a split out: a side that is too small, or a value that breaks a monotonic constraint."""

import math
from typing import NamedTuple

from ensemblage.engine.deep.members import value_of, weight_at
from ensemblage.engine.deep.state import Draft, Node, Rules, Targets, Tree, Work
from ensemblage.engine.native.jit import helper, inlined
from ensemblage.engine.native.lanes import LANES, Lanes, load, maximum, minimum
from ensemblage.engine.native.machine import as_int


class Limits(NamedTuple):
    """What a split of one node must respect, in that node's units."""

    min_weight: int
    value_channel: int
    lowest_value: float
    highest_value: float


@inlined
def room_to_spare(rules: Rules, limits: Limits, node: Node, at: int, work: Work) -> Lanes:
    """Negative where a side has too little weight or too few rows."""
    left = load(work.sums, at)
    excess = minimum(left, work.totals[0] - left) - limits.min_weight
    if rules.min_leaf > 1:
        left = load(work.sums, at + (node.n_scored + 1) * LANES)
        excess = minimum(minimum(left, node.size - left) - rules.min_leaf, excess)
    return excess


@inlined
def limits_of(rules: Rules, draft: Draft, index: int, node: Node, tree: Tree, work: Work) -> Limits:
    min_weight = maximum(math.ceil(rules.min_weight_share * tree.weight * node.weight_unit * (1 - 1e-12)), 1)
    if not rules.is_monotonic:
        return Limits(min_weight, 0, 0.0, 0.0)
    lowest = (draft.bounds[2 * index] - node.centre) / node.spread - 1e-6
    highest = (draft.bounds[2 * index + 1] - node.centre) / node.spread + 1e-6
    return Limits(min_weight, as_int(work.class_channels[1]) if node.n_first else 1, lowest, highest)


@helper
def bound_children(targets: Targets, direction: float, draft: Draft, index: int, left: int) -> None:
    """Under a constraint, the children's values stay on either side of the point midway between their means."""
    lowest, highest, middle = draft.bounds[2 * index], draft.bounds[2 * index + 1], 0.0
    for child in range(left, left + 2):
        draft.bounds[2 * child], draft.bounds[2 * child + 1] = lowest, highest
        weight = amount = 0.0
        for i in range(draft.start[child], draft.start[child] + draft.size[child] * (direction != 0)):
            weight += weight_at(draft.members, i)
            amount += weight_at(draft.members, i) * value_of(targets, draft.members, 0, i)
        middle += amount / weight / 2
    if direction:
        lower, upper = (left, left + 1) if direction > 0 else (left + 1, left)
        draft.bounds[2 * lower + 1] = draft.bounds[2 * upper] = minimum(maximum(middle, lowest), highest)
