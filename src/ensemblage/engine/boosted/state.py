"""What the grower is given, and what it works in.

Rows are dealt into shards, whose number does not depend on the threads. A shard has two lists of its rows, those in
the bag and the passengers, and every node owns a span of each list. So a shard is split by one thread, in that
thread's cache. Passengers (rows that are out of the bag or held out) get the tree's values but never shape it.
"""

from typing import NamedTuple

import numpy as np

IN_BAG, OUT_OF_BAG, HELD_OUT, PADDING = range(4)

# A row's gradient and hessian are integers in one word, with a 1 that counts it: 26, 26 and 12 bits. So one addition
# puts a row in a bin, sums are exact in any order, and a chunk of this many rows cannot overflow a field.
ROW_BITS, SUM_BITS = 12, 26
CHUNK = 2**ROW_BITS - 8

LOOK_AHEAD = 24  # Rows between a prefetch and its use.
NONE = -1


def _record(integers: str, reals: str) -> np.dtype:
    fields = [(name, np.int64) for name in integers.split()] + [(name, np.float64) for name in reals.split()]
    return np.dtype(fields, align=True)


# gradient, hessian, rows   the node's integer sums; left_* are those of its best split's left side
# slot                      where its histogram is kept, or NONE
# is_open                   whether the rules allow it to split
# strip, cut                its best split; for numbers, greater bins go right
# gain, risk                twice the loss that the split saves, and that is left in the node
# low, high                 what monotonic constraints allow its value to be
# weight, curvature         the exact sums of its weights and hessians
NODE = _record(
    "gradient hessian rows left_gradient left_hessian left_rows parent left depth slot is_open strip cut",
    "gain risk low high value weight curvature",
)

# Integer sums over the rows in the bag, and before those exist, what sets their scale. A record fills two cache lines.
SHARD = _record("gradient hessian rows", "gradients squares hessians most_gradient most_hessian")

# What the leader tells its team.
# output                    whose scores the tree is fitted to
# parted, filled, derived   nodes, or NONE: to split, to sum from its rows, and to get by subtraction
# n_fills                   how many histograms the filled node is spread over; 0 if each search fills its own groups
# *_scale                   integer units per real one. The rest of the reals are in integer units.
ORDERS = _record("output n_nodes parted filled derived n_fills", "gradient_scale hessian_scale l2 min_hessian noise")


class Loss(NamedTuple):
    kind: int
    unit: float = 1.0  # Of the target. Gradients are taken in it, which suits float32 whatever the user's units.
    centre: float = 0.0  # Under a log link, the unit's logarithm.
    delta: float = np.inf  # Where a squared loss turns linear, in units.
    above: float = 1.0  # A pinball loss's slope where the score is above the target,
    below: float = 1.0  # and where it is below.


class Problem(NamedTuple):
    """What is being fitted. Arrays are by row, padded to whole vectors."""

    loss: Loss
    n_rows: int
    n_outputs: int
    is_weighted: bool
    y: np.ndarray  # Empty for classes,
    labels: np.ndarray  # which are here, in 16 bits.
    weights: np.ndarray
    roles: np.ndarray
    scores: np.ndarray  # [output, row]
    normalisers: np.ndarray  # For several outputs: the log of the sum of the exponentials, as the round began.


class Rules(NamedTuple):
    """Reals are in the units of the loss and the weights."""

    seed: int
    is_newton: bool  # Whether splits weigh rows by their hessians. Leaves always do.
    splits_idly: bool  # Whether a split may gain nothing. It then heeds no constraint on directions or interactions.
    max_leaves: int  # 0 for no limit.
    max_depth: int
    min_split: int
    min_leaf: int
    min_level: int  # A level with fewer rows in a node goes with the missing values.
    min_hessian: float
    min_hessian_share: float
    min_gain: float  # Per unit of the tree's hessian, as is the next.
    leaf_price: float
    l2: float
    column_share: float
    rate: float  # What a step is multiplied by to give a leaf's value, in the user's units.
    max_step: float
    weight_unit: float
    impurity_unit: float
    is_monotonic: bool
    directions: np.ndarray  # By strip: 1 if the value must rise with it, -1 if it must fall, or 0.
    max_columns: int  # On one path from the root; 0 for no limit.
    n_sets: int
    sets: np.ndarray  # [set, strip]: whether it belongs. If there are sets, each path keeps within one.


class Work(NamedTuple):
    """The memory of the tree being grown, which a team shares."""

    threads: int
    n_shards: int
    shard_rows: int
    n_lists: int  # Per shard: 2 if there are passengers.
    most_nodes: int
    n_slots: int  # After these comes one for each thread's share of a node.
    n_searches: int
    rows_to_share: int  # Threads share out the rows of a node this large, and the groups of a smaller one.
    board: np.ndarray
    orders: np.ndarray
    nodes: np.ndarray
    shards: np.ndarray
    sides: np.ndarray  # By node, 256 bits: set for the bins that go right.
    words: np.ndarray  # By row.
    halves: np.ndarray  # The same memory, as int32.
    members: np.ndarray  # By shard: its lists, and a margin.
    spans: np.ndarray  # [shard, list, node]: pack(end, start) in `members`.
    leaf_sums: np.ndarray  # [shard, node, 4]
    histograms: np.ndarray  # By slot.
    search_groups: np.ndarray  # The first group of each search task.
    findings: np.ndarray  # [group, filled or derived, field, lane]: each strip's best split.
    is_allowed: np.ndarray  # By strip.
    free_slots: np.ndarray
    queue: np.ndarray  # Nodes that await their turn to split; later, all nodes in level order.


class Own(NamedTuple):
    """One thread's scratch."""

    thread: int
    rows: np.ndarray  # A chunk's rows,
    words: np.ndarray  # and their words.
    cells: np.ndarray  # [group in the slab, bin, lane], of words. Zero between uses.
    spare: np.ndarray  # The right side of a list being split.
    strip_bytes: np.ndarray  # Sparse tables: one strip, by row.
    tile: np.ndarray  # A group's histogram with its levels in order.
    levels: np.ndarray  # [field, level]
    trusts: np.ndarray  # By lane.
