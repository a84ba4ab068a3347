"""Rows to predict, laid out so that a node's link gives the place to read and its test needs one comparison.

A row has a key per column, after one that sends nothing right and so holds walkers in their leaves. Where
values are missing each key is doubled: a missing value is the least key in the first copy and the greatest in
the second, and a node reads the copy that sends it the way it learned. A category's key is the sign bit,
against which the test is compared once it is shifted by the level.
"""

from typing import NamedTuple

import numpy as np

from ensemblage.engine.native.jit import helper, inlined
from ensemblage.engine.native.lanes import LANES, astype, bits_of, load, store, store_pairs, where
from ensemblage.engine.table import INLINE_LEVELS, SIGN, order_key
from ensemblage.engine.values import SINGLE, Values, dense_value


class Rows(NamedTuple):
    at_once: int
    keys: np.ndarray
    levels: np.ndarray


@inlined
def _lay_out_eight(values: Values, cell: int, doubled: int, rows: Rows, at: int) -> bool:
    """Numbers that lie side by side. Returns whether all are present."""
    eight = astype(load(values.singles, cell), np.float64) if values.storage == SINGLE else load(values.doubles, cell)
    keys, are_present = order_key(eight), eight == eight
    if doubled:
        store_pairs(rows.keys, at, where(are_present, keys, 0), where(are_present, keys, -1))
    else:
        store(rows.keys, at, keys)
    return bits_of(are_present) == (1 << LANES) - 1


@helper
def lay_out_dense(
    values: Values, level_counts: np.ndarray, has_categories: bool, first: int, end: int, doubled: int, rows: Rows
) -> bool:
    """Returns False if it meets a missing value and is not `doubled`."""
    at = 0
    in_lanes = values.n_columns & -LANES if values.column_step == 1 and not has_categories else 0
    for row in range(first, end):
        rows.keys[at] = rows.keys[at + doubled] = 0
        complete = True
        for column in range(0, in_lanes, LANES):
            complete &= _lay_out_eight(values, row * values.row_step + column, doubled, rows, at + 1 + doubled)
            at += LANES << doubled
        for column in range(in_lanes, values.n_columns):
            value, at = dense_value(values, row, column), at + 1 + doubled
            key, is_present = order_key(value), value == value
            if doubled:
                if has_categories:
                    is_category = level_counts[column] > 0
                    level = np.int32(where(is_category, where(is_present, value, -1.0), 0.0))
                    rows.levels[at] = rows.levels[at + 1] = level
                    key, is_present = where(is_category, SIGN, key), is_present & (level < INLINE_LEVELS)
                rows.keys[at], rows.keys[at + 1] = where(is_present, key, 0), where(is_present, key, -1)
            else:
                rows.keys[at] = key
                complete &= is_present
        if not (complete or doubled):
            return False
        at += 1 + doubled
    return True


@helper
def lay_out_sparse(values: Values, first: int, end: int, doubled: int, erase: bool, rows: Rows) -> None:
    """Write the non-zeros over keys of zero, or take them out again."""
    for row in range(first, end):
        at = (row - first) * (values.n_columns + 1) << doubled
        rows.keys[at] = 0
        for cell in range(values.row_starts[row], values.row_starts[row + 1]):
            value, place = where(erase, 0.0, values.doubles[cell]), at + (values.cell_columns[cell] + 1 << doubled)
            key, is_present = order_key(value), value == value
            rows.keys[place], rows.keys[place + doubled] = where(is_present, key, 0), where(is_present, key, -1)
