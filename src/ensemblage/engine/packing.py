"""A node table in few bytes, and back.

The packed form holds no pointer: children follow from the level order, and a leaf's entries from the counts before
it. So little can be wrong with it, and `unpack` checks all that can, since the predictor checks nothing.
"""

from collections.abc import Mapping

import numpy as np

from ensemblage.engine.native.machine import LOW
from ensemblage.engine.table import (
    COLUMN_SHIFT,
    ENTRIES,
    LEAVES,
    LINK,
    MAX_NODES,
    NODES,
    OFFSET,
    TEST,
    WIDE,
    WORDS,
    NodeTable,
    thresholds_of,
)

_FLAG_SHIFT = 31  # What a link holds above its offset.


def _narrowed(array: np.ndarray) -> np.ndarray:
    """In the smallest type that gives back the same bits."""
    with np.errstate(invalid="ignore", over="ignore"):
        for dtype in (np.uint8, np.uint16, np.uint32, *((np.float32,) if array.dtype.kind == "f" else ())):
            parts = (array[:256], array)  # Most types fail within the first few items.
            if all(
                np.array_equal(part.astype(dtype).astype(part.dtype).view(np.uint8), part.view(np.uint8))
                for part in parts
            ):
                return array.astype(dtype)
    return array


def pack(table: NodeTable) -> dict[str, np.ndarray]:
    links, tests = table.nodes[:, LINK], table.nodes[:, TEST]
    is_leaf, is_impure = links == 0, table.impurity != 0
    leaf_tests = tests[is_leaf]
    if table.width == 1:
        leaves = {"leaf_values": leaf_tests.view(np.float64)}
    else:
        leaves = {"leaf_entries": leaf_tests >> 32, "leaf_classes": leaf_tests[leaf_tests <= LOW]}
    arrays = {
        "sizes": np.diff(table.starts, axis=0).ravel(),
        "links": links >> _FLAG_SHIFT,
        "tests": tests[~is_leaf],
        "is_impure": np.packbits(is_impure),
        "impurity": table.impurity[is_impure],
        **{
            name: getattr(table, name)
            for name in ("leaf_rows", "leaf_weights", "words", "entry_places", "entry_values")
        },
        **leaves,
    }
    return {name: _narrowed(array) for name, array in arrays.items()}


def require(holds: object, what: str) -> None:
    if not holds:
        raise ValueError(what)


def _read(arrays: Mapping[str, np.ndarray], name: str, dtype: type, size: int) -> np.ndarray:
    array = arrays[name]
    require(array.shape == (size,), f"{name} has the wrong length")
    require(array.dtype.kind in ("fu" if dtype is np.float64 else "iu"), f"{name} has the wrong type")
    return array.astype(dtype)


def _within(array: np.ndarray, least: float, most: float) -> bool:
    return not array.size or bool(least <= array.min() and array.max() <= most)


def _running_total(counts: np.ndarray, starts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each item, the sum of the counts before it in its own tree; and each tree's sum."""
    before = np.cumulative_sum(counts, dtype=np.int64, include_initial=True)
    return before[:-1] - np.repeat(before[starts[:-1]], np.diff(starts)), np.diff(before[starts])


def _unpack_leaves(arrays: Mapping[str, np.ndarray], width: int, starts: np.ndarray) -> np.ndarray:
    n_leaves = starts[-1, LEAVES]
    if width == 1:
        values = _read(arrays, "leaf_values", np.float64, n_leaves)
        require(np.isfinite(values).all(), "a leaf's value is not finite")
        return values.view(np.int64)
    counts = _read(arrays, "leaf_entries", np.int64, n_leaves)
    classes = _read(arrays, "leaf_classes", np.int64, n_leaves - np.count_nonzero(counts))
    require(_within(counts, 0, width) and _within(classes, 0, width - 1), "a leaf has a value out of place")
    before, totals = _running_total(counts, starts[:, LEAVES])
    require(np.array_equal(totals, np.diff(starts[:, ENTRIES])), "the leaves' entries do not add up")
    tests = counts << 32 | before
    tests[counts == 0] = classes
    return tests


def _check_splits(table: NodeTable, splits: np.ndarray, level_counts: np.ndarray) -> None:
    links, tests = table.nodes[splits].T
    columns = (links >> COLUMN_SHIFT) - 1
    require(_within(columns, 0, len(level_counts) - 1), "a split reads a column that does not exist")
    is_category, is_wide = level_counts[columns] > 0, links & WIDE != 0
    require(not np.isnan(thresholds_of(tests[~is_category])).any(), "a threshold is not a number")
    require(is_category[is_wide].all(), "a column of numbers is split by categories")
    room = np.diff(table.starts[:, WORDS])[np.searchsorted(table.starts[:, NODES], splits[is_wide], "right") - 1]
    counts, firsts = tests[is_wide] >> 32, tests[is_wide] & LOW
    require(((counts > 0) & (firsts + counts <= room)).all(), "a set of categories lies outside its tree")


def unpack(arrays: Mapping[str, np.ndarray], width: int, level_counts: np.ndarray) -> NodeTable:
    """Raises ValueError or KeyError unless the arrays are a sound table for these columns."""
    sizes = _read(arrays, "sizes", np.int64, arrays["sizes"].size).reshape(-1, 4)
    require(sizes.size and _within(sizes, 0, OFFSET), "the trees' sizes are impossible")
    starts = np.cumulative_sum(sizes, axis=0, include_initial=True)
    n_nodes, n_leaves, n_words, n_entries = map(int, starts[-1])
    require(n_nodes <= MAX_NODES, "there are too many nodes")

    flags = _read(arrays, "links", np.int64, n_nodes)
    require(_within(flags, 0, LOW), "a link is impossible")
    is_split = flags != 0
    splits_before, n_splits = _running_total(is_split, starts[:, NODES])
    is_binary = (sizes[:, NODES] == 2 * n_splits + 1) & (sizes[:, LEAVES] == n_splits + 1)
    require(is_binary.all(), "a tree's splits and leaves do not add up")
    splits = np.flatnonzero(is_split)
    offsets = np.repeat(starts[:-1, NODES], n_splits) + 2 * splits_before[splits] + 1 - splits
    require(_within(offsets, 1, OFFSET), "a node comes after its children")

    nodes = np.zeros((n_nodes, 2), np.int64)
    nodes[splits, LINK] = flags[splits] << _FLAG_SHIFT | offsets
    nodes[splits, TEST] = _read(arrays, "tests", np.int64, len(splits))
    nodes[~is_split, TEST] = _unpack_leaves(arrays, width, starts)
    is_impure = np.unpackbits(_read(arrays, "is_impure", np.uint8, (n_nodes + 7) // 8), count=n_nodes).view(bool)
    impurity = np.zeros(n_nodes)
    impurity[is_impure] = _read(arrays, "impurity", np.float64, int(is_impure.sum()))
    table = NodeTable(
        width,
        starts,
        nodes,
        impurity,
        _read(arrays, "leaf_rows", np.int32, n_leaves),
        _read(arrays, "leaf_weights", np.float64, n_leaves),
        _read(arrays, "words", np.int64, n_words),
        _read(arrays, "entry_places", np.int32, n_entries),
        _read(arrays, "entry_values", np.float64, n_entries),
    )
    _check_splits(table, splits, level_counts)
    require(_within(table.entry_places, 0, width - 1), "a leaf has a value out of place")
    require(np.isfinite(table.entry_values).all(), "a leaf's value is not finite")
    require(_within(table.leaf_weights, 5e-324, np.finfo(float).max), "a leaf's weight is impossible")
    return table
