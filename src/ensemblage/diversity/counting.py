"""The counts behind every measure of labels, exact and without an array of pairs by rows."""

from typing import NamedTuple

import numpy as np

from ensemblage.diversity.labels import Votes

_WORDS_IN_CACHE, _CELLS_AT_ONCE = 2**15, 2**18


class Counts(NamedTuple):
    agreements: np.ndarray  # by pair of members: the rows on which their outcome is the same
    totals: np.ndarray  # by member and outcome
    n_rows: int


class Tally(NamedTuple):
    """By row, from the number of members that give each outcome."""

    most: np.ndarray  # the largest number
    n_leading: np.ndarray  # the outcomes that have it
    squares: np.ndarray  # the sum of the numbers' squares


def count_by_member(outcomes: np.ndarray, n_outcomes: int) -> np.ndarray:
    return np.array([np.bincount(own, minlength=n_outcomes) for own in outcomes], np.int64)


def count_by_row(outcomes: np.ndarray, n_outcomes: int) -> Tally:
    n_members, n_rows = outcomes.shape
    tally, step = np.empty((3, n_rows), np.int64), 1 + _CELLS_AT_ONCE // max(n_members, n_outcomes)
    for start in range(0, n_rows, step):
        width = min(step, n_rows - start)
        cells = outcomes[:, start : start + width].astype(np.intp) * width + np.arange(width)
        numbers = np.bincount(cells.ravel(), minlength=n_outcomes * width).reshape(n_outcomes, width)
        most = numbers.max(axis=0)
        tally[:, start : start + width] = most, (numbers == most).sum(axis=0), np.square(numbers).sum(axis=0)
    return Tally(*tally)


def count_pairs(votes: Votes) -> Counts:
    outcomes, n_outcomes = votes.outcomes()
    totals, n_rows = count_by_member(outcomes, n_outcomes), outcomes.shape[1]
    return Counts(n_rows - _count_differences(_bit_planes(outcomes, n_outcomes)), totals, n_rows)


def _bit_planes(outcomes: np.ndarray, n_outcomes: int) -> np.ndarray:
    """By binary digit of the outcome and by member: that digit of every row, 64 rows to a word."""
    n_members, n_rows = outcomes.shape
    planes = np.zeros(((n_outcomes - 1).bit_length(), n_members, -(-n_rows // 64) * 8), np.uint8)
    for digit, plane in enumerate(planes):
        for packed, own in zip(plane, outcomes, strict=True):
            packed[: -(-n_rows // 8)] = np.packbits(own & 1 << digit)
    return planes.view(np.uint64)


def _count_differences(planes: np.ndarray) -> np.ndarray:
    """Two outcomes differ where any digit does, so 100 classes take 7 passes and not the 100 of one-hot products."""
    _, n_members, n_words = planes.shape
    differences = np.zeros((n_members, n_members), np.int64)
    step = max(_WORDS_IN_CACHE // n_words, 1)
    for start in range(0, n_members, step):
        block = slice(start, start + step)
        for member in range(start + 1, n_members):
            differ = planes[0, block] ^ planes[0, member]
            for plane in planes[1:]:
                differ |= plane[block] ^ plane[member]
            differences[member, block] = np.bitwise_count(differ).sum(axis=1)
    below = np.tril(differences)
    return below + below.T
