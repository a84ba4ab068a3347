"""What the blind grower is given, and what it works in."""

from typing import NamedTuple

import numpy as np

from ensemblage.engine.values import Values

MOST_GUARDS = 64  # In a tree; see `levels`.


class Rules(NamedTuple):
    isolates: bool  # Whether to set rare things apart. If not, what a node never saw goes with most of its rows.
    max_depth: int
    max_leaves: int
    min_split: int = 2
    min_leaf: int = 0
    min_weight_share: float = 0.0
    split_chance: float = 1.0


class Data(NamedTuple):
    values: Values
    level_counts: np.ndarray
    has_weights: bool
    weights: np.ndarray
    usual_lengths: np.ndarray  # By number of rows.


class Picks(NamedTuple):
    """Rows or columns: tree t has `size` of them, from `items[t * step]`."""

    size: int
    step: int
    items: np.ndarray


class Node(NamedTuple):
    """A range of `work.rows`."""

    start: int
    size: int
    seed: int


class Work(NamedTuple):
    rows: np.ndarray  # The tree's sample, and then some valid rows for a vector to overrun into.
    right_rows: np.ndarray
    cells: np.ndarray  # The node's values in the drawn column.
    # By node of the tree:
    starts: np.ndarray
    sizes: np.ndarray
    depths: np.ndarray
    parents: np.ndarray
    columns: np.ndarray
    # By slot, which is 0 for a gap and otherwise the level plus 1:
    slot_rows: np.ndarray  # Zero between uses.
    slot_points: np.ndarray
    slots_met: np.ndarray
    keys: np.ndarray  # To be sorted,
    spare: np.ndarray  # with the help of this.
