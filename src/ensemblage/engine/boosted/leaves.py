"""The values of a grown tree's leaves, from the exact gradients of their rows, and their addition to the scores."""

import numpy as np

from ensemblage.engine.boosted.gradients import span_at
from ensemblage.engine.boosted.limits import bound_children, held_value
from ensemblage.engine.boosted.losses import SQUARED, derivatives, held_error
from ensemblage.engine.boosted.state import Problem, Rules, Work
from ensemblage.engine.native.jit import helper, inlined
from ensemblage.engine.native.lanes import LANES, astype, full, gather_at, lane_numbers, maximum, minimum, total, where
from ensemblage.engine.native.machine import LOW

LEAF, PRUNED = 0, -1  # In a node's `left`.
N_SUMS = 4


@inlined
def prune(rules: Rules, work: Work) -> None:
    """Keep the branches whose gains pay for their leaves (Breiman et al. 1984)."""
    nodes, n_nodes = work.nodes, work.orders[0].n_nodes
    price = rules.leaf_price * nodes[0].hessian / work.orders[0].hessian_scale
    for index in range(n_nodes - 1, -1, -1):
        node = nodes[index]
        node.value = (
            maximum(node.gain - price + nodes[node.left].value + nodes[node.left + 1].value, 0) if node.left else 0
        )
    for index in range(n_nodes):
        node = nodes[index]
        if index and nodes[node.parent].left <= LEAF:
            node.left = PRUNED
        elif node.value == 0:
            node.left = LEAF


@helper
def sum_leaves(problem: Problem, work: Work, shard: int) -> None:
    output, members = work.orders[0].output, work.members
    for index in range(work.orders[0].n_nodes):
        if work.nodes[index].left != LEAF:
            continue
        span = work.spans[span_at(work, shard, 0, index)]
        gradients = hessians = weights = squares = full(0.0, np.float64)
        for i in range(span & LOW, span >> 32, LANES):
            if problem.loss.kind == SQUARED:  # Rounding here would depend on the target's units.
                score, y = gather_at(problem.scores, 0, 1, members, i), gather_at(problem.y, 0, 1, members, i)
                gradient, hessian = held_error(problem.loss, score, y), full(1.0, np.float64)
            else:
                singles = derivatives(problem, output, members, i)
                gradient, hessian = astype(singles[0], np.float64), astype(singles[1], np.float64)
            weight = gather_at(problem.weights, 0, 1, members, i) if problem.is_weighted else full(1.0, np.float64)
            weight = where(lane_numbers() < (span >> 32) - i, weight, 0.0)
            gradients, hessians = gradients + gradient * weight, hessians + hessian * weight
            weights, squares = weights + weight, squares + gradient * weight * gradient
        at = (shard * work.most_nodes + index) * N_SUMS
        work.leaf_sums[at], work.leaf_sums[at + 1] = total(gradients), total(hessians)
        work.leaf_sums[at + 2], work.leaf_sums[at + 3] = total(weights), total(squares)


@inlined
def take_newton_steps(rules: Rules, work: Work) -> None:
    """Shards are added in order, so the sums have the same bits whichever threads made them."""
    for index in range(work.orders[0].n_nodes):
        node = work.nodes[index]
        if node.left != LEAF:
            continue
        gradient = hessian = weight = squares = 0.0
        for shard in range(work.n_shards):
            at = (shard * work.most_nodes + index) * N_SUMS
            gradient, hessian = gradient + work.leaf_sums[at], hessian + work.leaf_sums[at + 1]
            weight, squares = weight + work.leaf_sums[at + 2], squares + work.leaf_sums[at + 3]
        node.weight, node.curvature = weight, maximum(hessian + rules.l2, 1e-150)
        node.value = minimum(maximum(-gradient / node.curvature, -rules.max_step), rules.max_step)
        node.risk = maximum(squares - gradient * gradient / weight, 0.0)


@inlined
def settle_values(rules: Rules, work: Work) -> None:
    """Add the leaves up into their ancestors, hold them within their bounds, and turn steps into values."""
    nodes, n_nodes = work.nodes, work.orders[0].n_nodes
    for index in range(n_nodes - 1, -1, -1):
        node = nodes[index]
        if node.left > LEAF:
            left, right = nodes[node.left], nodes[node.left + 1]
            node.weight, node.curvature = left.weight + right.weight, left.curvature + right.curvature
            node.value = (left.value * left.curvature + right.value * right.curvature) / node.curvature
            node.risk = left.risk + right.risk + node.gain
    for index in range(n_nodes):
        node = nodes[index]
        if node.left > LEAF:
            bound_children(rules, node, nodes[node.left], nodes[node.left + 1])
        node.value = held_value(node) * rules.rate


@helper
def add_leaves(problem: Problem, work: Work, shard: int) -> None:
    first = work.orders[0].output * problem.n_rows
    for index in range(work.orders[0].n_nodes):
        value = work.nodes[index].value
        for which in range(work.n_lists if work.nodes[index].left == LEAF else 0):
            span = work.spans[span_at(work, shard, which, index)]
            for i in range(span & LOW, span >> 32):
                problem.scores[first + work.members[i]] += value
