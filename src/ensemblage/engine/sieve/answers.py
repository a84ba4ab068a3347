"""Put each of a plan's questions to a block of rows, once, however many trees ask it."""

from typing import NamedTuple

import numpy as np

from ensemblage.engine.native.gathers import load_every
from ensemblage.engine.native.jit import helper, inlined
from ensemblage.engine.native.lanes import (
    LANES,
    Lanes,
    astype,
    bits_of,
    full,
    gather,
    gather_at,
    lane_numbers,
    load,
    minimum,
    pick,
    store,
    where,
)
from ensemblage.engine.native.machine import prefetch
from ensemblage.engine.sieve.questions import COLUMN, END, FIELDS, FIRST, FIRST_ANSWER, N_LEVELS, Questions
from ensemblage.engine.sieve.sets import BLOCK, transpose_words
from ensemblage.engine.values import SINGLE, Values

_HALF = BLOCK // 2
_PAIR = 2 * LANES  # A threshold's two answers.


class Cells(NamedTuple):
    """One column of a block."""

    singles: np.ndarray
    doubles: np.ndarray
    groups: np.ndarray  # Each row's level, or twice the number of its eighth of the thresholds.
    members: np.ndarray  # For each eighth, the set of its rows.


@inlined
def _copy(source: np.ndarray, values: Values, column: int, first: int, count: int, target: np.ndarray) -> None:
    step, whole = values.row_step, count & -LANES
    at = first * step + column * values.column_step
    for row in range(0, whole, LANES):
        # Neighbouring columns share cache lines, so each fetches one row in eight of the next block.
        prefetch(source, at + (BLOCK + row + (column & 7)) * step)
        store(target, row, load(source, at + row) if step == 1 else load_every(source, at + row * step, step))
    for row in range(whole, count):
        target[row] = source[at + row * step]


@inlined
def _read_column(values: Values, column: int, first: int, count: int, cells: Cells) -> bool:
    """Returns whether the singles hold the values exactly. If not, the doubles do."""
    if values.storage == SINGLE:
        _copy(values.singles, values, column, first, count, cells.singles)
        return True
    _copy(values.doubles, values, column, first, count, cells.doubles)
    changed = 0
    for row in range(0, BLOCK, LANES):
        doubles = load(cells.doubles, row)
        singles = astype(doubles, np.float32)
        store(cells.singles, row, singles)
        changed |= bits_of(astype(singles, np.float64) != doubles)  # False for NaN, as is any comparison of lanes.
    return changed == 0


@inlined
def _shift_in(bits: Lanes, outcome: Lanes) -> Lanes:
    # A true comparison is all ones in the register, so subtracting it saves an operation.
    return bits + bits - where(outcome, full(-1, np.int32), 0)


@inlined
def _rows_above(cells: np.ndarray, threshold: float) -> Lanes:
    low = high = full(0, np.int32)  # Two halves, so that no shift waits for the last.
    for row in range(_HALF - LANES, -1, -LANES):
        low = _shift_in(low, load(cells, row) > threshold)
        high = _shift_in(high, load(cells, row + _HALF) > threshold)
    return low | high << 16


@inlined
def _rows_missing(cells: np.ndarray) -> Lanes:
    low = high = full(0, np.int32)
    for row in range(_HALF - LANES, -1, -LANES):
        low = _shift_in(low, load(cells, row) == load(cells, row))
        high = _shift_in(high, load(cells, row + _HALF) == load(cells, row + _HALF))
    return (low | high << 16) ^ -1


@inlined
def _write_pair(answers: np.ndarray, at: int, above: Lanes, missing: Lanes) -> None:
    store(answers, at, above)
    store(answers, at + LANES, above | missing)


@inlined
def _find_eighths(pivots: Lanes, cells: Cells) -> None:
    """Fill `groups` and `members`. A row's eighth is how many of the first seven sorted `pivots` it exceeds."""
    fours = twos = ones = zeros = full(0, np.int32)
    second, fourth, sixth = pick(pivots, zeros + 1), pick(pivots, zeros + 3), pick(pivots, zeros + 5)
    for row in range(BLOCK - LANES, -1, -LANES):
        x = load(cells.singles, row)
        four = x > fourth
        two = x > where(four, sixth, second)
        quarters = _shift_in(_shift_in(zeros, four), two)
        one = x > pick(pivots, quarters + quarters)
        store(cells.groups, row, _shift_in(quarters, one) << 1)
        fours, twos, ones = _shift_in(fours, four), _shift_in(twos, two), _shift_in(ones, one)
    for k in range(8):  # The rows that agree with k in all three bits.
        store(cells.members, k * LANES, (fours ^ ((k >> 2) - 1)) & (twos ^ ((k >> 1 & 1) - 1)) & (ones ^ ((k & 1) - 1)))


@inlined
def _answer_by_eighths(
    thresholds: np.ndarray, first: int, count: int, cells: Cells, missing: Lanes, answers: np.ndarray, at: int
) -> bool:
    """Answer for `count` sorted thresholds, eight in each pass. Returns whether some value equals a threshold.

    A row is above all thresholds in the eighths before its own, and above none in those after. So a pass compares
    each row with just the n-th threshold of its own eighth, and that settles the n-th of every eighth.
    """
    size = (count + 7) >> 3
    starts, ties = lane_numbers() * size, full(0, np.int32)
    _find_eighths(gather(thresholds, first, minimum(starts + (size - 1), count - 1), LANES), cells)
    for n in range(size):
        nths, above = gather(thresholds, first, minimum(starts + n, count - 1), LANES), full(0, np.int32)
        for row in range(BLOCK - LANES, -1, -LANES):
            # Without the shift, LLVM loads the indices one by one and picks through memory.
            x, own = load(cells.singles, row), pick(nths, load(cells.groups, row) >> 1)
            above = _shift_in(above, x > own)
            ties |= where(x == own, full(-1, np.int32), 0)
        later = full(0, np.int32)
        for k in range(7, -1, -1):
            members = load(cells.members, k * LANES)
            if k * size + n < count:
                _write_pair(answers, at + (k * size + n) * _PAIR, later | members & above, missing)
            later |= members
    return bits_of(ties != 0) != 0


@inlined
def _answer_numbers(
    questions: Questions, first: int, end: int, is_exact: bool, cells: Cells, answers: np.ndarray, at: int
) -> None:
    missing = _rows_missing(cells.singles)
    if end - first > LANES:
        # Rounding a value and a threshold alike keeps their order, unless it makes them equal.
        singles = questions.rounded_down if is_exact else questions.rounded
        has_ties = _answer_by_eighths(singles, first, end - first, cells, missing, answers, at)
        if is_exact or not has_ties:
            return
    for question in range(first, end):
        if is_exact:
            above = _rows_above(cells.singles, questions.rounded_down[question])
        else:
            above = _rows_above(cells.doubles, questions.thresholds[question])
        _write_pair(answers, at + (question - first) * _PAIR, above, missing)


@inlined
def _answer_categories(
    questions: Questions, first: int, end: int, n_levels: int, cells: Cells, answers: np.ndarray, at: int
) -> None:
    for row in range(0, BLOCK, LANES):
        x = load(cells.singles, row)
        store(cells.groups, row, astype(where((x >= 0) & (x < n_levels), x, n_levels - 1), np.int32))
    for words in range(first, end, n_levels):
        for row in range(0, BLOCK, LANES):
            store(answers, at + row, gather_at(questions.level_words, words, 1, cells.groups, row))
        transpose_words(answers, at)
        at += BLOCK


@helper
def answer_block(
    questions: Questions, values: Values, first: int, count: int, cells: Cells, answers: np.ndarray
) -> None:
    """For `count` rows from `first`. The rest of the block gets answers too, which mean nothing."""
    for field in range(0, questions.n_columns * FIELDS, FIELDS):
        is_exact = _read_column(values, questions.columns[field + COLUMN], first, count, cells)
        low, high = questions.columns[field + FIRST], questions.columns[field + END]
        n_levels, at = questions.columns[field + N_LEVELS], questions.columns[field + FIRST_ANSWER]
        if n_levels:
            _answer_categories(questions, low, high, n_levels, cells, answers, at)
        else:
            _answer_numbers(questions, low, high, is_exact, cells, answers, at)
