"""A node table rearranged for the sieve: its questions, and its trees padded to one size and put in order of output.

The k-th split of a tree parts the set of one node, by one answer, into the sets of nodes 2k + 1 and 2k + 2.
"""

from typing import NamedTuple

import numpy as np

from ensemblage.engine.native.lanes import LANES
from ensemblage.engine.native.memory import frozen
from ensemblage.engine.sieve.questions import Questions, questions_of
from ensemblage.engine.table import LINK, NODES, TEST, WIDE, WORDS, NodeTable

MOST_LEAVES = 256  # A leaf's number is a byte.
_MOST_SPLITS = 2**22  # Sorted within a second, so that Ctrl-C is seen.


class Plan(NamedTuple):
    n_outputs: int
    n_trees: int
    n_leaves: int  # Of each tree; a multiple of eight.
    block_cost: int  # In splits, of which an answer costs about one and reading a column about 32.
    questions: Questions
    # By tree and split, where these sets begin. Padding parts the root by the empty answer.
    split_sets: np.ndarray
    answer_sets: np.ndarray
    # By tree and leaf. Padding is the last node, which the padded splits have left empty.
    leaf_sets: np.ndarray
    leaf_values: np.ndarray


def plan_of(table: NodeTable, level_counts: np.ndarray, n_outputs: int) -> Plan | None:
    """None if the table is one for the walk."""
    sizes = np.diff(table.starts[:, NODES])
    n_splits = sizes // 2
    n_leaves = int(n_splits.max()) // 8 * 8 + 8
    if table.width > 1 or n_leaves > MOST_LEAVES or table.n_trees * n_leaves > _MOST_SPLITS:
        return None
    is_split = table.nodes[:, LINK] != 0
    splits, leaves = np.flatnonzero(is_split), np.flatnonzero(~is_split)
    links, tests = table.nodes[splits, LINK], table.nodes[splits, TEST]
    tests += np.where(links & WIDE, np.repeat(table.starts[:-1, WORDS], n_splits), 0)
    asked = questions_of(links, tests, table.words, level_counts)
    if asked is None:
        return None
    questions, answers = asked
    sets = (np.arange(len(is_split)) - np.repeat(table.starts[:-1, NODES], sizes)) * LANES
    order = np.argsort(np.arange(table.n_trees) % n_outputs, kind="stable")

    def padded(items: np.ndarray, counts: np.ndarray, padding: np.generic) -> np.ndarray:
        by_tree = np.full((table.n_trees, n_leaves), padding)
        by_tree[np.arange(n_leaves) < counts[:, None]] = items
        return frozen(by_tree[order])

    return Plan(
        n_outputs,
        table.n_trees,
        n_leaves,
        table.n_trees * n_leaves + questions.n_answers + 32 * questions.n_columns,
        questions,
        padded(sets[splits], n_splits, np.int32(0)),
        padded(answers, n_splits, np.int32(0)),
        padded(sets[leaves], n_splits + 1, np.int32(2 * (n_leaves - 1) * LANES)),
        padded(table.nodes[leaves, TEST].view(np.float64), n_splits + 1, np.float64(0)),
    )
