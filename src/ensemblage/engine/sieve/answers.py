"""Put each of a plan's questions to a block of rows, once, however many trees ask it."""

from typing import NamedTuple

import numpy as np

from ensemblage.engine.native.jit import helper, inlined
from ensemblage.engine.native.lanes import LANES, Lanes, astype, full, gather_at, load, store, where
from ensemblage.engine.sieve.plan import COLUMN, END, FIELDS, FIRST, FIRST_ANSWER, N_LEVELS, Plan
from ensemblage.engine.sieve.sets import BLOCK, transpose_words
from ensemblage.engine.values import SINGLE, Values

_QUARTER = BLOCK // 4


class Cells(NamedTuple):
    """One column of a block."""

    singles: np.ndarray
    doubles: np.ndarray
    levels: np.ndarray


@inlined
def _read_column(values: Values, column: int, first: int, count: int, cells: Cells) -> bool:
    """Returns whether the singles hold the values exactly. If not, the doubles do."""
    at, is_exact = first * values.row_step + column * values.column_step, True
    if values.storage == SINGLE:
        for row in range(count):
            cells.singles[row] = values.singles[at + row * values.row_step]
    else:
        for row in range(count):
            cells.singles[row] = cells.doubles[row] = value = values.doubles[at + row * values.row_step]
            is_exact &= (np.float32(value) == value) | (value != value)
    return is_exact


@inlined
def _shift_in(bits: Lanes, outcome: Lanes) -> Lanes:
    return bits + bits - where(outcome, full(-1, np.int32), 0)


@inlined
def _rows_above(cells: np.ndarray, threshold: float) -> Lanes:
    a = b = c = d = full(0, np.int32)  # A byte each, so that no shift waits for the last.
    for row in range(_QUARTER - LANES, -1, -LANES):
        a = _shift_in(a, load(cells, row) > threshold)
        b = _shift_in(b, load(cells, row + _QUARTER) > threshold)
        c = _shift_in(c, load(cells, row + 2 * _QUARTER) > threshold)
        d = _shift_in(d, load(cells, row + 3 * _QUARTER) > threshold)
    return a | b << 8 | c << 16 | d << 24


@inlined
def _rows_missing(cells: np.ndarray) -> Lanes:
    present = full(0, np.int32)
    for row in range(BLOCK - LANES, -1, -LANES):
        present = _shift_in(present, load(cells, row) == load(cells, row))
    return present ^ -1


@helper
def answer_block(plan: Plan, values: Values, first: int, count: int, cells: Cells, answers: np.ndarray) -> None:
    """For `count` rows from `first`. The rest of the block gets answers too, which mean nothing."""
    for field in range(0, plan.n_columns * FIELDS, FIELDS):
        is_exact = _read_column(values, plan.columns[field + COLUMN], first, count, cells)
        low, high = plan.columns[field + FIRST], plan.columns[field + END]
        n_levels, at = plan.columns[field + N_LEVELS], plan.columns[field + FIRST_ANSWER]
        if n_levels:
            for row in range(0, BLOCK, LANES):
                levels = load(cells.singles, row)
                store(
                    cells.levels,
                    row,
                    astype(where((levels >= 0) & (levels < n_levels), levels, n_levels - 1), np.int32),
                )
            for words in range(low, high, n_levels):
                for row in range(0, BLOCK, LANES):
                    store(answers, at + row, gather_at(plan.level_words, words, 1, cells.levels, row))
                transpose_words(answers, at)
                at += BLOCK
        else:
            missing = _rows_missing(cells.singles)
            for question in range(low, high):
                if is_exact:
                    above = _rows_above(cells.singles, plan.singles[question])
                else:
                    above = _rows_above(cells.doubles, plan.doubles[question])
                store(answers, at, above)
                store(answers, at + LANES, above | missing)
                at += 2 * LANES
