"""Grow trees one after another on one encoded table, where each tree's weights depend on how the last one answered."""

import numpy as np

from ensemblage.engine.codes import encode
from ensemblage.engine.deep.allocate import new_draft, new_rare, new_work
from ensemblage.engine.deep.answers import answer_members, answer_nodes, answer_others, node_arguments
from ensemblage.engine.deep.finish import new_table, write_table
from ensemblage.engine.deep.forest import with_more_words
from ensemblage.engine.deep.grow import grow_trees
from ensemblage.engine.deep.members import write_members
from ensemblage.engine.deep.prune import prune
from ensemblage.engine.deep.state import ABSOLUTE, Problem
from ensemblage.engine.native.memory import frozen, scratch
from ensemblage.engine.native.threads import stream
from ensemblage.engine.table import MAX_NODES, NODES, NodeTable
from ensemblage.engine.values import values_of

_BRIEF_VISITS = 2**26  # To cells; a fraction of a second. A longer tree grows on a thread, so that Ctrl-C is seen.
_USUAL_DEPTH, _ABSOLUTE_PASSES = 32, 256


class Series:
    """Trees for a single output. A small one is grown faster than memory is allocated, so all of that is reused."""

    def __init__(self, problem: Problem, threads: int) -> None:
        matrix, self._level_counts, targets, rules, self._ccp_alpha = problem
        rules, n_rows = rules._replace(fine=True), matrix.shape[0]
        codes = encode(matrix, self._level_counts, spaced=rules.random, threads=threads)
        self._codes, self._targets, self._rules, self._threads = codes, targets, rules, threads
        self._values = values_of(matrix, bool(self._level_counts.any()))
        passes = min(rules.max_depth, _USUAL_DEPTH) * (_ABSOLUTE_PASSES if targets.loss == ABSOLUTE else 1)
        self._is_brief = max(len(codes.cells), n_rows) * passes <= _BRIEF_VISITS

        self._seeds, self._stop = np.zeros(1, np.int64), np.zeros(1, np.uint8)
        self._weights, self._answers, self._by_node = np.empty(n_rows), np.empty(n_rows), scratch(2 * n_rows, float)
        draft = new_draft(1, codes, rules)
        self._draft = draft._replace(
            members=draft.members._replace(real_step=n_rows, real_weights=frozen(self._weights))
        )
        self._work = new_work(codes, targets, rules)
        self._table, self._index = new_table(targets, 1, 2 * n_rows, n_rows, 0)
        self._node_arguments = node_arguments(self._table, classify=bool(targets.signed or targets.n_classes))

    def grow(self, seed: int, weights: np.ndarray) -> tuple[NodeTable, np.ndarray]:
        """The next tree, and its answer for every row, also those of weight zero. The next call overwrites those."""
        self._seeds[0], self._weights[:] = seed, weights
        if self._is_brief:
            return self._grow(), self._answers
        try:
            (tree,) = stream(Series._grow, [self], self._threads)
        except KeyboardInterrupt:
            self._stop[0] = 1
            raise
        return tree, self._answers

    def _grow(self) -> NodeTable:
        codes, targets, rules, table = self._codes, self._targets, self._rules, self._table
        while True:
            draft, rare = self._draft, new_rare(codes, targets, rules, self._work)
            write_members(draft.members.real_weights, codes.n_rows, targets, draft.members)
            if grow_trees(codes, targets, rules, self._seeds, draft, self._work, rare, self._stop):
                break
            self._draft = with_more_words(draft, self._stop)
        if self._ccp_alpha:
            prune(draft, self._ccp_alpha)
        write_table(draft, self._values, self._level_counts, targets, rules, self._seeds, table, self._index)
        n_nodes, n_leaves, n_words, n_entries = table.starts[4:].tolist()
        self._answer(n_nodes, n_leaves)
        return NodeTable(
            table.width,
            table.starts.reshape(2, 4).copy(),
            table.nodes[: 2 * n_nodes].reshape(-1, 2).copy(),
            table.impurity[:n_nodes].copy(),
            table.leaf_rows[:n_leaves].copy(),
            table.leaf_weights[:n_leaves].copy(),
            draft.words[:n_words].copy(),
            table.entry_places[:n_entries].copy(),
            table.entry_values[:n_entries].copy(),
        )

    def _answer(self, n_nodes: int, n_leaves: int) -> None:
        draft, index, by_node, answers = self._draft, self._index, self._by_node, self._answers
        answer_nodes(*self._node_arguments, by_node)
        answer_members(
            index.leaves[:n_leaves], index.sources, draft.start, draft.size, draft.members.rows, by_node, answers
        )
        if draft.size[0] < len(answers):
            (rows,) = (self._weights == 0).nonzero()
            tree, room = (self._table.nodes, draft.words, by_node), (np.empty_like(rows), np.empty(n_nodes, np.int64))
            answer_others(*tree, self._values, self._level_counts, rows, *room, answers)


def stack(trees: list[NodeTable]) -> NodeTable:
    """One table of single trees. For many small ones this is quicker than `join`."""
    widths, starts, *arrays = zip(*trees, strict=True)
    ends = np.cumulative_sum(np.array(starts)[:, 1], axis=0, include_initial=True)
    if ends[-1, NODES] > MAX_NODES:
        raise ValueError(f"The trees exceed {MAX_NODES:,} nodes; grow fewer, or limit their depth.")
    return NodeTable(widths[0], ends, *map(np.concatenate, arrays))
