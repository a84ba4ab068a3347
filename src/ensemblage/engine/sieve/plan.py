"""A node table rearranged for the sieve: the distinct questions that it asks of each column, and its trees as moves.

Each question has an answer, the set of rows that go right. A tree begins with all rows in its set 0. Its k-th split
moves the rows that go right out of the node's set into set k + 1, and the left child inherits what remains. In the
end each set is a leaf.
"""

from typing import NamedTuple

import numpy as np

from ensemblage.engine.native.lanes import LANES
from ensemblage.engine.native.machine import LOW
from ensemblage.engine.native.memory import frozen
from ensemblage.engine.sieve.sets import BITS
from ensemblage.engine.table import (
    COLUMN_SHIFT,
    INLINE_LEVELS,
    LINK,
    MISSING_RIGHT,
    NODES,
    OFFSET,
    SIGN,
    TEST,
    WIDE,
    WORDS,
    NodeTable,
    thresholds_of,
)

MOST_LEAVES = 128  # A leaf's number is a signed byte.
_MOST_ANSWERS = 2**17  # Beyond these, answers and levels leave the cache, and the walk is as quick.
_MOST_LEVEL_WORDS = 2**21

# The fields of a column.
COLUMN, FIRST, END, N_LEVELS, FIRST_ANSWER = range(5)
FIELDS = 5


class Plan(NamedTuple):
    n_outputs: int
    n_trees: int
    n_sets: int  # By tree: the most leaves, rounded up to a multiple of eight.
    n_columns: int  # That are asked about.
    n_answers: int
    # A column of numbers has thresholds FIRST to END, each with two answers: missing values go left, then right.
    # A column of categories has level words FIRST to END: for every 32 questions, N_LEVELS words, with a bit set
    # where that level goes right. The last level stands for missing values and all later levels.
    columns: np.ndarray
    doubles: np.ndarray
    singles: np.ndarray  # Rounded down, so that a float32 exceeds it only if it exceeds the double.
    level_words: np.ndarray
    # By tree and set. Trees are in order of output, and the sets that a tree does not need get answer 0, no rows.
    sources: np.ndarray  # Where the set from which this one is filled begins.
    answers: np.ndarray  # Where the answer by which it is filled begins.
    leaf_values: np.ndarray


def _distinct(columns: np.ndarray, tests: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """One split for each distinct pair, in order of column; and for each split, the number of its pair."""
    values, ranks = np.unique(tests, return_inverse=True)
    pairs, numbers = np.unique(columns * len(values) + ranks, return_inverse=True)
    examples = np.empty(len(pairs), np.int64)
    examples[numbers] = np.arange(len(numbers))
    return examples, numbers


def _rounded_down(doubles: np.ndarray) -> np.ndarray:
    with np.errstate(over="ignore", under="ignore"):
        singles = doubles.astype(np.float32)
        return np.where(singles > doubles, np.nextafter(singles, np.float32(-np.inf)), singles)


def _level_words(links: np.ndarray, tests: np.ndarray, words: np.ndarray, n_levels: int) -> np.ndarray:
    """For one column's questions, whose WIDE spans count from the start of `words`."""
    is_wide, missing_right = links & WIDE != 0, links & MISSING_RIGHT != 0
    masks = np.zeros((len(tests), n_levels // BITS + 2), "<u4")
    # A loaded table may list any number of levels, and any levels. Those that cannot exist land in a spare mask.
    counts = np.where(is_wide, np.minimum(tests >> 32, masks.shape[1]), 0)
    owners = np.repeat(np.arange(len(tests)), counts)
    listed = words[np.arange(len(owners)) + ((tests & LOW) - np.cumsum(counts) + counts)[owners]]
    masks[owners, np.clip(listed >> 32, -1, masks.shape[1] - 1)] = listed & LOW
    right = np.zeros((len(tests) + -len(tests) % BITS, n_levels), np.uint8)
    right[: len(tests)] = np.unpackbits(masks.view(np.uint8), 1, n_levels, "little") ^ missing_right[:, None]
    inline = np.flatnonzero(~is_wide)
    right[inline, :INLINE_LEVELS] = np.unpackbits((~tests[inline]).astype(">i8")[:, None].view(np.uint8), 1)
    return np.einsum("wbl,b->wl", right.reshape(-1, BITS, n_levels), 1 << np.arange(BITS, dtype=np.uint32)).ravel()


def _sets_of_nodes(places: np.ndarray, splits: np.ndarray, lefts: np.ndarray) -> np.ndarray:
    """By node, its set: that of the nearest right child or root on the way up. `places` count within the tree."""
    heads = np.arange(len(places))
    heads[lefts] = splits
    for _ in range(MOST_LEAVES.bit_length() - 1):
        heads = heads[heads]
    return places[heads] >> 1


def plan_of(table: NodeTable, level_counts: np.ndarray, n_outputs: int) -> Plan | None:
    """None if the table is one for the walk."""
    sizes = np.diff(table.starts[:, NODES])
    if table.width > 1 or sizes.max() >= 2 * MOST_LEAVES:
        return None
    trees = np.repeat(np.arange(table.n_trees), sizes)
    splits, leaves = np.flatnonzero(table.nodes[:, LINK]), np.flatnonzero(table.nodes[:, LINK] == 0)
    links, tests = table.nodes[splits, LINK], table.nodes[splits, TEST]
    tests += np.where(links & WIDE, table.starts[trees[splits], WORDS], 0)

    # A threshold is shared by both ways of missing values; a set of levels is not, nor by WIDE and inline tests.
    is_number = level_counts[(links >> COLUMN_SHIFT) - 1] == 0
    examples, questions = _distinct((links & ~np.where(is_number, MISSING_RIGHT, 0)) >> 31, tests)
    asked, firsts, counts = np.unique((links[examples] >> COLUMN_SHIFT) - 1, return_index=True, return_counts=True)
    are_numbers = level_counts[asked] == 0
    n_words = np.where(are_numbers, 0, -(-counts // BITS))
    n_levels = np.where(are_numbers, 0, np.maximum(level_counts[asked], INLINE_LEVELS) + 1)
    answer_starts = 2 + np.cumulative_sum(np.where(are_numbers, 2 * counts, BITS * n_words), include_initial=True)
    word_starts = np.cumulative_sum(n_words * n_levels, include_initial=True)
    if answer_starts[-1] > _MOST_ANSWERS or word_starts[-1] > _MOST_LEVEL_WORDS:
        return None
    level_words = np.empty(word_starts[-1], np.int32)
    for index in np.flatnonzero(~are_numbers):
        own = examples[firsts[index] : firsts[index] + counts[index]]
        words = _level_words(links[own], tests[own], table.words, n_levels[index])
        level_words[word_starts[index] : word_starts[index + 1]] = words.view(np.int32)
    spans = np.where(are_numbers, (firsts, firsts + counts), (word_starts[:-1], word_starts[1:]))
    columns = np.column_stack((asked, *spans, n_levels, answer_starts[:-1] * LANES))
    doubles = thresholds_of(np.where(is_number[examples], tests[examples], SIGN))

    owners = np.repeat(np.arange(len(asked)), counts)[questions]
    ranks = questions - firsts[owners]
    split_answers = answer_starts[owners] + np.where(is_number, 2 * ranks + (links >> 32 & 1), ranks)

    places, lefts = np.arange(len(trees)) - table.starts[trees, NODES], splits + (links & OFFSET)
    sets, n_sets = _sets_of_nodes(places, splits, lefts), int(sizes.max()) // 16 * 8 + 8
    sources, answers = np.zeros((2, table.n_trees, n_sets), np.int32)
    leaf_values = np.zeros((table.n_trees, n_sets))
    filled = trees[splits], sets[lefts + 1]
    sources[filled], answers[filled] = sets[splits] * LANES, split_answers * LANES
    leaf_values[trees[leaves], sets[leaves]] = table.nodes[leaves, TEST].view(np.float64)
    order = np.argsort(np.arange(table.n_trees) % n_outputs, kind="stable")
    arrays = columns, doubles, _rounded_down(doubles), level_words, sources[order], answers[order], leaf_values[order]
    return Plan(n_outputs, table.n_trees, n_sets, len(asked), int(answer_starts[-1]), *map(frozen, arrays))
