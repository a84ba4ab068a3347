"""The distinct questions that a node table asks of each column. An answer is the set of rows that go right.

A column of numbers has sorted thresholds, each with two answers: missing values go left, then right. A column of
categories has, for every 32 questions, a word by level with a bit set where that level goes right. Its last level
stands for missing values and all later levels. Answer 0 belongs to no question, and is empty.
"""

from typing import NamedTuple

import numpy as np

from ensemblage.engine.native.lanes import LANES
from ensemblage.engine.native.machine import LOW
from ensemblage.engine.native.memory import frozen
from ensemblage.engine.sieve.sets import BITS
from ensemblage.engine.table import COLUMN_SHIFT, INLINE_LEVELS, MISSING_RIGHT, SIGN, WIDE, thresholds_of

_MOST_ANSWERS = 2**17  # 4 MB for each thread.
_MOST_LEVEL_WORDS = 2**21

# The fields of a column. FIRST and END enclose its thresholds or its level words; N_LEVELS is 0 for numbers.
COLUMN, FIRST, END, N_LEVELS, FIRST_ANSWER = range(5)
FIELDS = 5


class Questions(NamedTuple):
    n_columns: int  # That are asked about.
    n_answers: int
    columns: np.ndarray
    level_words: np.ndarray
    thresholds: np.ndarray
    rounded: np.ndarray  # To the nearest float32.
    rounded_down: np.ndarray  # A float32 exceeds this if and only if it exceeds the threshold.


def _distinct(kinds: np.ndarray, tests: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A split for each distinct pair, in their order; and for each split, the number of its pair."""
    values, ranks = np.unique(tests.view(np.uint64), return_inverse=True)
    pairs, numbers = np.unique(kinds * len(values) + ranks, return_inverse=True)
    examples = np.empty(len(pairs), np.int64)
    examples[numbers] = np.arange(len(numbers))
    return examples, numbers


def _roundings(thresholds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    with np.errstate(over="ignore", under="ignore"):
        rounded = thresholds.astype(np.float32)
        return rounded, np.where(rounded > thresholds, np.nextafter(rounded, np.float32(-np.inf)), rounded)


def _level_words(links: np.ndarray, tests: np.ndarray, words: np.ndarray, n_levels: int) -> np.ndarray:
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
    return np.einsum("wbl,b->wl", right.reshape(-1, BITS, n_levels), 1 << np.arange(BITS, dtype=np.int32)).ravel()


def questions_of(
    links: np.ndarray, tests: np.ndarray, words: np.ndarray, level_counts: np.ndarray
) -> tuple[Questions, np.ndarray] | None:
    """The questions of some splits, and where each split's answer begins. None if they would take too much room.

    WIDE tests count from the start of `words`.
    """
    columns = (links >> COLUMN_SHIFT) - 1
    is_number, missing_right = level_counts[columns] == 0, links & MISSING_RIGHT != 0
    examples, numbers = _distinct(4 * columns + 2 * (links & WIDE != 0) + (missing_right & ~is_number), tests)

    asked, firsts, counts = np.unique(columns[examples], return_index=True, return_counts=True)
    are_numbers = level_counts[asked] == 0
    n_words = np.where(are_numbers, 0, -(-counts // BITS))
    n_levels = np.where(are_numbers, 0, np.maximum(level_counts[asked], INLINE_LEVELS, dtype=np.int64) + 1)
    # Two are left free, so that a threshold's answers share a cache line.
    answer_starts = 2 + np.cumulative_sum(np.where(are_numbers, 2 * counts, BITS * n_words), include_initial=True)
    word_starts = np.cumulative_sum(n_words * n_levels, include_initial=True)
    if answer_starts[-1] > _MOST_ANSWERS or word_starts[-1] > _MOST_LEVEL_WORDS:
        return None

    level_words = np.empty(word_starts[-1], np.int32)
    for i in np.flatnonzero(~are_numbers):
        own = examples[firsts[i] : firsts[i] + counts[i]]
        level_words[word_starts[i] : word_starts[i + 1]] = _level_words(links[own], tests[own], words, n_levels[i])
    thresholds = thresholds_of(np.where(is_number[examples], tests[examples], SIGN))
    spans = np.where(are_numbers, (firsts, firsts + counts), (word_starts[:-1], word_starts[1:]))
    fields = np.column_stack((asked, *spans, n_levels, answer_starts[:-1] * LANES))
    arrays = fields, level_words, thresholds, *_roundings(thresholds)

    owners = np.repeat(np.arange(len(asked)), counts)[numbers]
    ranks = numbers - firsts[owners]
    answers = answer_starts[owners] + np.where(is_number, 2 * ranks + missing_right, ranks)
    return Questions(len(asked), int(answer_starts[-1]), *map(frozen, arrays)), answers * LANES
