"""The same tree for a model that numbers its columns, levels or classes otherwise."""

import numpy as np

from ensemblage.engine import summary
from ensemblage.engine.table import (
    COLUMN_SHIFT,
    ENTRIES,
    INLINE_LEVELS,
    LINK,
    MISSING_RIGHT,
    TEST,
    WIDE,
    WORDS,
    NodeTable,
)


def _resized(tree: NodeTable, part: int, size: int) -> np.ndarray:
    starts = tree.starts.copy()
    starts[1, part] = size
    return starts


def with_columns(tree: NodeTable, columns: np.ndarray) -> NodeTable:
    """`columns` has each column's new number."""
    nodes, old = tree.nodes.copy(), summary.split_columns(tree)
    nodes[:, LINK] += np.where(old < 0, 0, columns[old] - old) << COLUMN_SHIFT
    return tree._replace(nodes=nodes)


def with_levels(tree: NodeTable, level_counts: np.ndarray, numbers: np.ndarray) -> NodeTable:
    """`numbers` has each level's new number, column after column. Any other level will go with the missing values."""
    columns = summary.split_columns(tree)
    splits = np.flatnonzero((columns >= 0) & (level_counts[columns] > 0))
    owners, levels = summary.levels_apart(tree, splits, level_counts)
    levels = numbers[(np.cumsum(level_counts) - level_counts)[columns[splits]][owners] + levels]

    # A test of all ones would not be less than a missing value's key, so 64 levels need words too.
    is_wide = np.bincount(owners, np.where(levels < INLINE_LEVELS, 1, INLINE_LEVELS), len(splits)) >= INLINE_LEVELS
    listed, inline = is_wide[owners], np.zeros(len(splits), np.int64)
    np.add.at(inline, owners[~listed], 1 << 63 - levels[~listed])
    keys, word_of_level = np.unique(owners[listed] << 32 | levels[listed] >> 5, return_inverse=True)
    words = keys << 32
    np.add.at(words, word_of_level, 1 << (levels[listed] & 31))
    counts = np.bincount(keys >> 32, minlength=len(splits))

    nodes, links = tree.nodes.copy(), tree.nodes[splits, LINK]
    spans = counts << 32 | np.cumsum(counts) - counts
    nodes[splits, TEST] = np.where(is_wide, spans, np.where(links & MISSING_RIGHT, inline, ~inline))
    nodes[splits, LINK] = np.where(is_wide, links | WIDE, links & ~WIDE)
    return tree._replace(starts=_resized(tree, WORDS, len(words)), nodes=nodes, words=words)


def with_classes(tree: NodeTable, places: np.ndarray, width: int) -> NodeTable:
    """`places` has each class's new place, and `width` is the new number of values per leaf."""
    leaves, old, shares = summary.leaf_entries(tree)
    if tree.width == 1:  # A leaf holds only the share of the second class.
        both = np.column_stack([1 - shares, shares])
        (leaves, old), shares = both.nonzero(), both[both != 0]
    new, n_leaves = places[old], len(tree.leaf_rows)
    if width == 1:
        tests, listed = np.bincount(leaves, shares * new, n_leaves).view(np.int64), np.zeros(len(leaves), bool)
    else:
        counts = np.bincount(leaves, minlength=n_leaves)
        listed = counts[leaves] > 1
        counts[counts == 1] = 0
        tests = counts << 32 | np.cumsum(counts) - counts
        tests[leaves[~listed]] = new[~listed]
    nodes = tree.nodes.copy()
    nodes[nodes[:, LINK] == 0, TEST] = tests
    entries = {"entry_places": new[listed].astype(np.int32), "entry_values": shares[listed]}
    return tree._replace(width=width, starts=_resized(tree, ENTRIES, int(listed.sum())), nodes=nodes, **entries)
