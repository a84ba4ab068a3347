"""Grow trees: depth first, or best first where the leaves are limited."""

import math

import numpy as np

from ensemblage.engine.codes import Codes
from ensemblage.engine.deep.categories import record_levels
from ensemblage.engine.deep.gains import Limits, real_gain
from ensemblage.engine.deep.members import load_weights, weight_at
from ensemblage.engine.deep.partition import partition
from ensemblage.engine.deep.search import find_split
from ensemblage.engine.deep.state import Members, Draft, Node, Rules, Split, Targets, Work
from ensemblage.engine.deep.tally import tally_classes, tally_numbers, tally_signs
from ensemblage.engine.native.jit import helper, inlined, kernel
from ensemblage.engine.native.lanes import LANES, astype, full, maximum, minimum, total, view
from ensemblage.engine.native.machine import LOW, bare, pack
from ensemblage.engine.random import draw
from ensemblage.engine.table import COLUMN_SHIFT, MISSING_RIGHT

DONE, STOPPED, OUT_OF_WORDS = range(3)


@inlined
def _add_node(draft: Draft, node: int, start: int, size: int, depth: int) -> None:
    draft.start[node], draft.size[node], draft.depth[node], draft.left[node] = start, size, depth, 0


@inlined
def _limits(rules: Rules, draft: Draft, index: int, node: Node, tree_weight: float, work: Work) -> Limits:
    min_weight = maximum(math.ceil(rules.min_weight_share * tree_weight * node.weight_unit * (1 - 1e-12)), 1)
    if not rules.is_monotonic:
        return Limits(min_weight, 0, 0.0, 0.0)
    lowest = (draft.bounds[2 * index] - node.centre) / node.spread - 1e-6
    highest = (draft.bounds[2 * index + 1] - node.centre) / node.spread + 1e-6
    return Limits(min_weight, np.int64(work.class_channels[1]) if node.n_first else 1, lowest, highest)


@helper
def _bound_children(values: np.ndarray, direction: float, draft: Draft, index: int, left: int) -> None:
    """Under a constraint, the children's values stay on either side of the point midway between their means."""
    lowest, highest, middle = draft.bounds[2 * index], draft.bounds[2 * index + 1], 0.0
    for child in range(left, left + 2):
        draft.bounds[2 * child], draft.bounds[2 * child + 1] = lowest, highest
        weight = amount = 0.0
        for i in range(draft.start[child], draft.start[child] + draft.size[child] * (direction != 0)):
            weight += weight_at(draft.members, i)
            amount += weight_at(draft.members, i) * values[draft.members.rows[i]]
        middle += amount / weight / 2
    if direction:
        lower, upper = (left, left + 1) if direction > 0 else (left + 1, left)
        draft.bounds[2 * lower + 1] = draft.bounds[2 * upper] = minimum(maximum(middle, lowest), highest)


@helper
def _push(heap: np.ndarray, size: int, item: int) -> None:
    while size and heap[(size - 1) >> 1] < item:
        heap[size] = heap[(size - 1) >> 1]
        size = (size - 1) >> 1
    heap[size] = item


@helper
def _pop(heap: np.ndarray, size: int) -> int:
    """The greatest item, from a heap that has `size` items afterwards."""
    top, place = heap[0], 0
    while 2 * place + 1 < size:
        child = 2 * place + 1
        child += child + 1 < size and heap[child + 1] > heap[child]
        if heap[child] <= heap[size]:
            break
        heap[place], place = heap[child], child
    heap[place] = heap[size]
    return top


@inlined
def _place_rows(members: Members, start: int, size: int, work: Work) -> None:
    for i in range(start, start + size):
        work.places[members.rows[i]] = i


@kernel
def grow_trees(
    codes: Codes, targets: Targets, rules: Rules, seeds: np.ndarray, draft: Draft, work: Work, stop: np.ndarray
) -> int:
    """Grow one tree per seed into the draft, until `stop[0]` is set."""
    n_trees, word_room, n_levels = len(seeds), len(draft.words), len(work.level_numbers)
    codes, targets, rules, seeds, draft, work, stop = bare((codes, targets, rules, seeds, draft, work, stop))
    members, n_nodes = draft.members, 0
    for tree in range(n_trees):
        root, start, first_word = n_nodes, draft.members.starts[tree], draft.word_starts[tree]
        size = draft.members.starts[tree + 1] - start
        _add_node(draft, root, start, size, n_nodes - root)
        weights = squares = full(0.0, np.float64)
        for i in range(0, size, LANES):
            eight = astype(load_weights(members, start + i, size - i), np.float64)
            weights, squares = weights + eight, squares + eight * eight
        tree_weight = total(weights)
        unevenness = total(squares) * size / (tree_weight * tree_weight)
        for column in range(codes.n_columns):
            work.order[column] = column
        if codes.is_sparse:
            for row in range(codes.n_rows):
                work.places[row] = -1
            _place_rows(members, start, size, work)
        if rules.is_monotonic:
            draft.bounds[2 * root], draft.bounds[2 * root + 1] = -np.inf, np.inf
        work.pending[0], n_nodes, n_pending, n_queued, n_words, root_impurity = root, root + 1, 1, 0, 0, 0.0

        while n_pending or (n_queued and n_nodes - root < 2 * rules.max_leaves - 1):
            if stop[0]:
                return STOPPED
            if n_pending:
                n_pending -= 1
                index = np.int64(work.pending[n_pending])
                start, size = np.int64(draft.start[index]), np.int64(draft.size[index])
                draft.impurity[index] = 0.0
                if size == 1:
                    continue
                seed = draw(seeds[tree], index - root)
                if targets.signed:
                    node = tally_signs(members, start, size, seed, work)
                elif targets.n_classes:
                    node = tally_classes(targets, codes.n_rows, members, start, size, seed, work, n_levels > 3)
                else:
                    node = tally_numbers(targets, codes.n_rows, members, start, size, seed, work)
                draft.impurity[index] = node.impurity
                root_impurity = node.impurity if index == root else root_impurity
                if not node.n_scored or size < rules.min_split or draft.depth[index] >= rules.max_depth:
                    continue
                limits = _limits(rules, draft, index, node, tree_weight, work)
                split = find_split(codes, targets.loss, rules, limits, members, node, unevenness, work)
                gain = real_gain(split.gain, targets.loss, node, work) / (tree_weight * targets.n_outputs)
                if split.score < 0 or gain * (1 + 1e-6) < rules.min_gain:
                    continue
                link = (split.column + 1) << COLUMN_SHIFT | split.missing_right * MISSING_RIGHT
                is_category, levels = codes.level_counts[split.column] > 0, 0
                if is_category:
                    if first_word + n_words + n_levels // 32 >= word_room:
                        return OUT_OF_WORDS
                    levels, wide, added = record_levels(codes, node, split, draft, first_word, n_words, work)
                    link, n_words = link | wide, n_words + added
                left_size, neighbours = partition(members, node, split, work)
                draft.link[index], draft.test[index] = link | left_size, levels if is_category else neighbours
                if codes.is_sparse:
                    _place_rows(members, start, size, work)
                if rules.max_leaves:
                    merit = gain / root_impurity * (split.score / split.gain if split.gain else 0.0)
                    _push(work.heap, n_queued, pack(view(np.float32(merit), np.int32), LOW - index))
                    n_queued += 1
                    continue
            else:
                n_queued -= 1
                index = LOW - (_pop(work.heap, n_queued) & LOW)

            start, size, left_size = np.int64(draft.start[index]), np.int64(draft.size[index]), draft.link[index] & (LOW >> 1)
            draft.link[index] -= left_size
            draft.left[index] = n_nodes
            _add_node(draft, n_nodes, start, left_size, draft.depth[index] + 1)
            _add_node(draft, n_nodes + 1, start + left_size, size - left_size, draft.depth[index] + 1)
            if rules.is_monotonic:
                direction = rules.directions[(draft.link[index] >> COLUMN_SHIFT) - 1]
                _bound_children(targets.values, direction, draft, index, n_nodes)
            work.pending[n_pending], work.pending[n_pending + 1] = n_nodes + 1, n_nodes
            n_nodes, n_pending = n_nodes + 2, n_pending + 2
        draft.node_starts[tree + 1], draft.word_starts[tree + 1] = n_nodes, first_word + n_words
    return DONE
