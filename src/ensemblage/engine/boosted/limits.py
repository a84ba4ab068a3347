"""Which strips a node may split on, and which values its children may take."""

import math
from typing import Any

from ensemblage.engine.boosted.bins import Bins
from ensemblage.engine.boosted.search import CLEAR_LEAD, finding_at, merit_at
from ensemblage.engine.boosted.state import NONE, Rules, Work
from ensemblage.engine.native.jit import inlined
from ensemblage.engine.native.lanes import LANES, maximum, minimum
from ensemblage.engine.random import below, draw


@inlined
def _allow_interactions(bins: Bins, rules: Rules, work: Work, index: int) -> int:
    """Mark the strips that may follow those on the node's path, and count them."""
    nodes, width, first, second = work.nodes, bins.n_groups * LANES, NONE, NONE
    above = nodes[index].parent
    while above != NONE:
        column, above = bins.strips[nodes[above].strip].column, nodes[above].parent
        if column != first:
            first, second = column, first
    has_room = (first != NONE) + (second != NONE) < rules.max_columns
    for number in range(bins.n_strips):
        column = bins.strips[number].column
        work.is_allowed[number] = rules.max_columns > 0 and has_room | (column == first) | (column == second)
    for which in range(rules.n_sets):
        start, above = which * width, nodes[index].parent
        while above != NONE and rules.sets[start + nodes[above].strip]:
            above = nodes[above].parent
        for number in range(bins.n_strips if above == NONE else 0):
            work.is_allowed[number] |= rules.sets[start + number]
    count = 0
    for number in range(bins.n_strips):
        count += work.is_allowed[number]
    return count


@inlined
def best_strip(bins: Bins, rules: Rules, work: Work, index: int, seed: int, results: int) -> int:
    """Among those allowed and drawn. If none of the drawn can split, any other that can."""
    is_limited = rules.max_columns > 0 or rules.n_sets > 0
    remaining = _allow_interactions(bins, rules, work, index) if is_limited else bins.n_strips
    wanted = maximum(math.ceil(rules.column_share * remaining - 1e-9), 1)
    best, bar, reserve, reserve_bits = NONE, 0.0, NONE, 0
    for place in range(bins.n_strips):
        number = bins.by_column[place]
        if is_limited and not work.is_allowed[number]:
            continue
        merit = merit_at(work.findings, finding_at(number, results))
        if rules.column_share < 1:
            bits = draw(seed, place)
            is_drawn = below(bits, remaining) < wanted
            remaining, wanted = remaining - 1, wanted - is_drawn
            if merit > 0 and bits & 0xFFFFFF >= reserve_bits:
                reserve, reserve_bits = number, bits & 0xFFFFFF
            merit *= is_drawn
        if merit > bar:
            best, bar = number, merit * CLEAR_LEAD
    return reserve if best == NONE else best


@inlined
def held_value(node: Any) -> float:
    return minimum(maximum(node.value, node.low), node.high)


@inlined
def bound_children(rules: Rules, node: Any, left: Any, right: Any) -> None:
    """Under a constrained split, all values on one side stay below a point and all on the other above it."""
    left.low, left.high, right.low, right.high = node.low, node.high, node.low, node.high
    middle = (held_value(left) + held_value(right)) / 2
    if rules.directions[node.strip] > 0:
        left.high = right.low = middle
    elif rules.directions[node.strip] < 0:
        left.low = right.high = middle
