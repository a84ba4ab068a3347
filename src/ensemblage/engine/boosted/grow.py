"""Grow trees on the gradients of the scores so far: best first if the leaves are limited, or else depth first."""

from typing import Any

import numpy as np

from ensemblage.engine.boosted.bins import Bins
from ensemblage.engine.boosted.finish import write_tree
from ensemblage.engine.boosted.gradients import set_scales
from ensemblage.engine.boosted.leaves import LEAF, prune, settle_values, take_newton_steps
from ensemblage.engine.boosted.limits import bound_children
from ensemblage.engine.boosted.splits import NO_SPLIT, settle_split
from ensemblage.engine.boosted.state import NONE, Own, Problem, Rules, Work
from ensemblage.engine.boosted.tasks import ADD, FILL, MEASURE, SEARCH, START, SUM, answer
from ensemblage.engine.native import team
from ensemblage.engine.native.jit import helper, inlined, kernel
from ensemblage.engine.native.lanes import minimum, view
from ensemblage.engine.native.machine import LOW, as_int, bare, pack
from ensemblage.engine.random import draw
from ensemblage.engine.sorting import pop, push
from ensemblage.engine.table import NodeTable

SHAPE, APPLY = 1, 2  # The two stages of a tree, between which its leaves' values can be revised.

_ROWS_TO_PART_ALONE = 2000  # Calling on the team would take longer.


@inlined
def _open_node(rules: Rules, work: Work, index: int, parent: int, gradient: int, hessian: int, rows: int) -> Any:
    node, orders = work.nodes[index], work.orders[0]
    node.gradient, node.hessian, node.rows = gradient, hessian, rows
    node.parent, node.left, node.slot, node.low, node.high = parent, LEAF, NONE, -np.inf, np.inf
    node.depth = work.nodes[parent].depth + 1 if index else 0
    node.value = -gradient / (hessian + orders.l2) * orders.hessian_scale / orders.gradient_scale
    has_room = node.depth < rules.max_depth and orders.n_nodes < work.most_nodes
    node.is_open = has_room and rows >= rules.min_split and hessian >= 2 * orders.min_hessian
    return node


@inlined
def _plant(rules: Rules, work: Work) -> None:
    orders, gradient, hessian, rows = work.orders[0], 0, 0, 0
    for shard in range(work.n_shards):
        own = work.shards[shard]
        gradient, hessian, rows = gradient + own.gradient, hessian + own.hessian, rows + own.rows
    orders.n_nodes, orders.parted, orders.derived = 1, NONE, NONE
    orders.filled = 0 if _open_node(rules, work, 0, NONE, gradient, hessian, rows).is_open else NONE
    for slot in range(work.n_slots):
        work.free_slots[slot] = work.n_slots - 1 - slot


@inlined
def _add_children(rules: Rules, work: Work, index: int) -> int:
    """Order the node parted and its smaller child filled. Returns the larger child if it must be filled too."""
    node, orders = work.nodes[index], work.orders[0]
    node.left, orders.parted, orders.n_nodes = orders.n_nodes, index, orders.n_nodes + 2
    gradient, hessian, rows = node.left_gradient, node.left_hessian, node.left_rows
    left = _open_node(rules, work, node.left, index, gradient, hessian, rows)
    gradient, hessian, rows = node.gradient - gradient, node.hessian - hessian, node.rows - rows
    right = _open_node(rules, work, node.left + 1, index, gradient, hessian, rows)
    bound_children(rules, node, left, right)
    smaller, larger = node.left + (right.rows < left.rows), node.left + (right.rows >= left.rows)
    work.nodes[larger].slot = node.slot
    orders.filled = smaller if left.is_open or right.is_open else NONE
    orders.derived = larger if node.slot != NONE else NONE
    return larger if node.slot == NONE and work.nodes[larger].is_open else NONE


@inlined
def _take_slot(work: Work, n_queued: int) -> int:
    """From the queued node that is the least likely to need its histogram."""
    least = 2**63 - 1
    for i in range(n_queued):
        if work.nodes[LOW - (work.queue[i] & LOW)].slot != NONE:
            least = minimum(work.queue[i], least)
    node = work.nodes[LOW - (least & LOW)]
    slot, node.slot = node.slot, NONE
    return slot


@inlined
def _count_fills(bins: Bins, work: Work) -> tuple[int, int]:
    """Into how many tasks to cut the shards, and how many histograms those fill."""
    orders, n_tasks = work.orders[0], minimum(work.threads, work.n_shards)
    if orders.filled != NONE and work.nodes[orders.filled].rows >= work.rows_to_share:
        return n_tasks, n_tasks
    if orders.filled != NONE and bins.is_sparse:
        return 1, 1
    return n_tasks if orders.parted != NONE and work.nodes[orders.parted].rows > _ROWS_TO_PART_ALONE else 1, 0


@helper
def _shape_tree(problem: Problem, bins: Bins, rules: Rules, work: Work, own: Own, seed: int) -> None:
    orders, nodes, board = work.orders[0], work.nodes, work.board
    _plant(rules, work)
    n_free, n_queued, waiting = work.n_slots, 0, NONE
    while not team.read(board, team.DISMISSED):
        if orders.filled != NONE:
            nodes[orders.filled].slot = work.free_slots[n_free - 1] if n_free else _take_slot(work, n_queued)
            n_free -= n_free > 0
        n_tasks, orders.n_fills = _count_fills(bins, work)
        if orders.parted != NONE or orders.n_fills:
            answer(problem, bins, rules, work, own, team.next_call(board, FILL, n_tasks))
        if orders.filled != NONE:
            answer(problem, bins, rules, work, own, team.next_call(board, SEARCH, work.n_searches))
        for results in range(2):
            index = orders.derived if results else orders.filled
            if index == NONE:
                continue
            node, gain = nodes[index], NO_SPLIT
            if node.is_open:
                gain = settle_split(bins, rules, problem.is_weighted, work, own, index, draw(seed, index), results)
            if gain != NO_SPLIT:
                urgency = as_int(view(np.float32(gain), np.int32)) if rules.max_leaves else node.depth
                push(work.queue, n_queued, pack(urgency, LOW - index))
                n_queued += 1
            else:
                work.free_slots[n_free] = node.slot
                n_free += 1
        if waiting != NONE:
            orders.parted, orders.filled, waiting = NONE, waiting, NONE
        elif n_queued and orders.n_nodes < work.most_nodes:
            n_queued -= 1
            waiting = _add_children(rules, work, LOW - (pop(work.queue, n_queued) & LOW))
        else:
            return


@kernel
def grow_trees(
    problem: Problem, bins: Bins, rules: Rules, work: Work, own: Own, table: NodeTable, first: int, stages: int
) -> None:
    """Fill the table with the model's trees from number `first`. Threads but the first help until dismissed."""
    n_trees = len(table.starts) // 4 - 1
    problem, bins, rules, work, own, table = bare((problem, bins, rules, work, own, table))
    board, n_tasks, call = work.board, minimum(work.threads, work.n_shards), as_int(0)
    while own.thread:
        call = team.await_call(board, call)
        if not call:
            return
        answer(problem, bins, rules, work, own, call)
    for tree in range(n_trees):
        work.orders[0].output = (first + tree) % problem.n_outputs
        if stages & SHAPE:
            answer(problem, bins, rules, work, own, team.next_call(board, MEASURE, n_tasks))
            set_scales(rules, work, work.orders[0])
            answer(problem, bins, rules, work, own, team.next_call(board, START, n_tasks))
            _shape_tree(problem, bins, rules, work, own, draw(rules.seed, first + tree))
            if team.read(board, team.DISMISSED):
                return
            if rules.leaf_price:
                prune(rules, work)
            answer(problem, bins, rules, work, own, team.next_call(board, SUM, n_tasks))
            take_newton_steps(rules, work)
        if stages & APPLY:
            settle_values(rules, work)
            answer(problem, bins, rules, work, own, team.next_call(board, ADD, n_tasks))
            write_tree(bins, rules, work, table, tree)
