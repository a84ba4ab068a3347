"""Grow trees: depth first, or best first where the leaves are limited."""

import numpy as np

from ensemblage.engine.codes import Codes
from ensemblage.engine.deep.categories import record_levels
from ensemblage.engine.deep.gains import real_gain
from ensemblage.engine.deep.limits import bound_children, limits_of
from ensemblage.engine.deep.members import load_weights
from ensemblage.engine.deep.partition import partition
from ensemblage.engine.deep.search import find_split
from ensemblage.engine.deep.sparse import place_rows
from ensemblage.engine.deep.state import Draft, Rare, Rules, Targets, Tree, Work
from ensemblage.engine.deep.tally_classes import tally_classes, tally_signs
from ensemblage.engine.deep.tally_numbers import tally_numbers
from ensemblage.engine.native.jit import inlined, kernel
from ensemblage.engine.native.lanes import LANES, astype, full, total, view
from ensemblage.engine.native.machine import LOW, as_int, bare, pack
from ensemblage.engine.random import draw
from ensemblage.engine.sorting import pop, push
from ensemblage.engine.table import COLUMN_SHIFT, MISSING_RIGHT, OFFSET

_LEAF = -1.0


@inlined
def _add_node(draft: Draft, index: int, start: int, size: int, depth: int) -> None:
    draft.start[index], draft.size[index], draft.depth[index] = start, size, depth
    draft.left[index], draft.impurity[index] = 0, 0.0


@inlined
def _plant(codes: Codes, rules: Rules, number: int, seed: int, draft: Draft, work: Work, rare: Rare | None) -> Tree:
    root, start = draft.node_starts[number], draft.members.starts[number]
    size = draft.members.starts[number + 1] - start
    _add_node(draft, root, start, size, as_int(0))
    draft.word_starts[number + 1] = draft.word_starts[number]
    for column in range(codes.n_columns):
        work.order[column] = column
    if rare is not None and codes.is_sparse:
        for row in range(codes.n_rows):
            rare.places[row] = -1
        place_rows(draft.members, start, size, rare)
    if rare is not None and rules.is_monotonic:
        draft.bounds[2 * root], draft.bounds[2 * root + 1] = -np.inf, np.inf
    weights = squares = full(0.0, np.float64)
    for i in range(0, size, LANES):
        eight = astype(load_weights(draft.members, start + i, size - i), np.float64)
        weights, squares = weights + eight, squares + eight * eight
    return Tree(number, seed, root, total(weights), total(squares) * size / total(weights) / total(weights))


@inlined
def _search(
    codes: Codes, targets: Targets, rules: Rules, tree: Tree, index: int, draft: Draft, work: Work, rare: Rare | None
) -> float:
    """Find the node's split and part its rows. Returns the split's merit, or _LEAF.

    Until the node has children, the offset in its link holds the size of its left side.
    """
    start, size, members = as_int(draft.start[index]), as_int(draft.size[index]), draft.members
    seed = draw(tree.seed, index - tree.root)
    if targets.signed:
        node = tally_signs(members, start, size, seed, work)
    elif targets.n_classes:
        node = tally_classes(targets, codes.n_rows, members, start, size, seed, work)
    else:
        node = tally_numbers(targets, codes.n_rows, members, start, size, seed, work, rare)
    draft.impurity[index] = node.impurity
    if not node.n_scored or size < rules.min_split or draft.depth[index] >= rules.max_depth:
        return _LEAF
    limits = limits_of(rules, draft, index, node, tree, work)
    split = find_split(codes, targets.loss, rules, limits, members, tree, node, work, rare)
    per_gain = real_gain(targets.loss, node, work) / (tree.weight * targets.n_outputs)
    if split.score < 0 or (rules.min_gain and split.gain * per_gain * (1 + 1e-6) < rules.min_gain):
        return _LEAF

    link = (split.column + 1) << COLUMN_SHIFT | split.missing_right * MISSING_RIGHT
    is_category, levels = codes.level_counts[split.column] > 0, 0
    if is_category:
        levels, wide = record_levels(codes, tree, node, split, draft, work)
        link |= wide
    left_size, neighbours = partition(members, node, split, work)
    draft.link[index], draft.test[index] = link | left_size, levels if is_category else neighbours
    if rare is not None and codes.is_sparse:
        place_rows(members, start, size, rare)
    return split.score * per_gain


@inlined
def _add_children(targets: Targets, rules: Rules, index: int, left: int, draft: Draft, rare: Rare | None) -> None:
    start, left_size, depth = as_int(draft.start[index]), draft.link[index] & OFFSET, draft.depth[index] + 1
    draft.link[index] -= left_size
    draft.left[index] = left
    _add_node(draft, left, start, left_size, depth)
    _add_node(draft, left + 1, start + left_size, draft.size[index] - left_size, depth)
    if rare is not None and rules.is_monotonic:
        bound_children(targets, rules.directions[(draft.link[index] >> COLUMN_SHIFT) - 1], draft, index, left)


@kernel
def grow_trees(
    codes: Codes,
    targets: Targets,
    rules: Rules,
    seeds: np.ndarray,
    draft: Draft,
    work: Work,
    rare: Rare | None,
    stop: np.ndarray,
) -> bool:
    """Grow one tree per seed into the draft. Gives up, with False, once `stop[0]` is set or the words run out."""
    n_trees, most_words = len(seeds), len(draft.words) - len(work.level_numbers) // 32 - 1
    # Numba drops the branches for a `rare` of None only while that name is the argument itself.
    codes, targets, rules, seeds, draft, work, extra, stop = bare(
        (codes, targets, rules, seeds, draft, work, rare, stop)
    )
    for number in range(n_trees):
        tree = _plant(codes, rules, number, seeds[number], draft, work, extra)
        work.pending[0], n_pending, n_queued, end = tree.root, 1, 0, tree.root + 1
        while n_pending or (n_queued and end - tree.root < 2 * rules.max_leaves - 1):
            if stop[0] or draft.word_starts[number + 1] > most_words:
                return False
            if rare is not None and not n_pending:
                n_queued -= 1
                index = LOW - (pop(extra.heap, n_queued) & LOW)
            else:
                n_pending -= 1
                index = as_int(work.pending[n_pending])
                merit = _search(codes, targets, rules, tree, index, draft, work, extra)
                if merit == _LEAF:
                    continue
                if rare is not None and rules.max_leaves:
                    merit = np.float32(merit / draft.impurity[tree.root])
                    push(extra.heap, n_queued, pack(view(merit, np.int32), LOW - index))
                    n_queued += 1
                    continue
            _add_children(targets, rules, index, end, draft, extra)
            for child in (end + 1, end):
                work.pending[n_pending] = child
                n_pending += draft.size[child] > 1
            end += 2
        draft.node_starts[number + 1] = end
    return True
