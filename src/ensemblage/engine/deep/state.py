"""What the grower is given, what it works in, and what it leaves."""

from typing import Any, NamedTuple

import numpy as np

from ensemblage.engine.native.lanes import LANES

# Gini impurity is the squared error of class indicators, and entropy their Poisson deviance.
SQUARED, DEVIANCE, ABSOLUTE = range(3)

SMALL_NODE = 24  # Up to this many rows, trying every row as the threshold beats a histogram.
USUAL_BUCKET_BITS = 8  # A histogram of this many stays in the first cache.
LOOK_AHEAD = 24  # Rows between a prefetch and its use.
TILE_MARGIN = LANES * LANES


class Targets(NamedTuple):
    """Each array holds the outputs one after another.

    Classes are in `labels`, numbered through all outputs; unless they are `signed`, there are `n_classes` of them.
    Numbers are in `values`, with `n_classes` 0, and under ABSOLUTE `labels` holds their ranks.
    """

    loss: int
    n_outputs: int
    n_classes: int
    n_first_classes: int  # Those of the first output.
    width: int  # Values per leaf.
    counts_labels: bool  # Whether leaves hold the shares of `labels`, or else one average per output.
    signed: bool  # Two classes under SQUARED, which the members carry in the signs of their weights.
    values: np.ndarray
    labels: np.ndarray
    value_unit: float  # `values` are in this unit, a power of two that keeps their squares finite.
    impurity_unit: float


class Rules(NamedTuple):
    random: bool  # One random threshold per column, not the best.
    exact: bool  # Try every threshold in large nodes too.
    max_features: int
    max_depth: int
    min_split: int
    min_leaf: int
    min_weight_share: float
    min_gain: float
    max_leaves: int  # 0 for no limit.
    is_monotonic: bool
    directions: np.ndarray  # Per column: 1 if the leaf value must rise with it, -1 if it must fall, or 0.
    fine: bool = False  # Short of `exact`, try more thresholds than a forest needs.


class Problem(NamedTuple):
    """What trees are to learn, and how. `rules.min_gain` and `ccp_alpha` are in the targets' `impurity_unit`."""

    matrix: Any
    level_counts: np.ndarray
    targets: Targets
    rules: Rules
    ccp_alpha: float


class Members(NamedTuple):
    """The rows in each tree's sample. Every node owns a range of them."""

    starts: np.ndarray  # By tree.
    rows: np.ndarray
    weights: np.ndarray  # float32, in the tree's unit; negative for class 1 if the targets are `signed`.
    units: np.ndarray  # By tree.
    real_step: int  # The number of rows, or 0 if float32 lost nothing, so that `real_weights` is not needed.
    real_weights: np.ndarray  # By tree and row.


class Draft(NamedTuple):
    """A batch of grown trees, with nodes in the order that they were made."""

    members: Members
    node_starts: np.ndarray  # By tree.
    word_starts: np.ndarray  # By tree.
    start: np.ndarray
    size: np.ndarray
    depth: np.ndarray
    left: np.ndarray  # 0 in a leaf.
    link: np.ndarray  # As in the node table, less the offset.
    test: np.ndarray  # As in the node table, but for numbers the rows on either side: pack(above, below).
    impurity: np.ndarray
    bounds: np.ndarray  # The least and the greatest value that monotonic constraints allow, by node.
    words: np.ndarray


class Tree(NamedTuple):
    """The tree being grown."""

    number: int  # In its batch.
    seed: int
    root: int
    weight: float
    unevenness: float  # The mean of its rows' squared weights, over the square of their mean.


class Node(NamedTuple):
    """The node being split. Its rows' weights and targets are integers, so sums are exact and ties are true ties.

    Sums are kept by channel. Channel 0 is the weight; 1 to `n_scored` are the weighted targets, or the weights of
    the classes that are present; one more counts rows if `min_leaf` needs it.
    """

    start: int
    size: int
    seed: int
    n_scored: int
    n_channels: int
    n_first: int  # How many class channels belong to the first output.
    impurity: float
    weight_unit: float  # Integer weights per real weight.
    centre: float  # An integer target over an integer weight is (target - centre) / spread.
    spread: float
    pair_total: int  # Of the pairs' integer targets.
    pair_variance: float  # Of the pairs' target, in those units.


class Tile(NamedTuple):
    """A node's codes in up to eight columns: row i's lanes begin at `work.tile[at + i * stride]`."""

    at: int
    stride: int
    width: int
    height: int
    terms_at: int  # Where row 0 lies in `work.pairs` and in each term.


class Split(NamedTuple):
    score: float  # The gain as far as it is trusted; negative if there is no split.
    gain: float
    priority: int  # Random; settles ties between columns.
    column: int
    cut: int  # Greater codes go right.
    missing_right: bool
    at: int  # Row i's code is `work.tile[at + i * stride]`.
    stride: int


class Work(NamedTuple):
    """Scratch memory. Each row of a node adds a pair to channels 0 and 1, and each term to one more channel."""

    term_step: int
    n_terms: int
    has_categories: bool  # Of more than two levels.
    tile_size: int
    fewest_bucket_bits: int
    most_bucket_bits: int
    order: np.ndarray  # The columns, shuffled as they are drawn.
    columns: np.ndarray  # The tile's.
    tile: np.ndarray  # Two, so that the best column so far survives the next search.
    pairs: np.ndarray  # pack(target, weight)
    pair_halves: np.ndarray  # The same memory.
    term_channels: np.ndarray
    term_amounts: np.ndarray
    totals: np.ndarray  # By channel.
    centres: np.ndarray  # By output.
    class_sums: np.ndarray  # Zero between uses.
    class_channels: np.ndarray  # By class.
    cuts: np.ndarray  # [candidate, lane]
    sums: np.ndarray  # [candidate, channel, lane], over the rows at or below the cut.
    buckets: np.ndarray  # [bucket, lane], of pairs. Zero between uses.
    trust: np.ndarray  # By lane.
    level_sums: np.ndarray  # Zero between uses.
    level_scores: np.ndarray
    levels_met: np.ndarray
    level_numbers: np.ndarray  # Zero between uses.
    keys: np.ndarray  # To be sorted,
    spare: np.ndarray  # with the help of this.
    pending: np.ndarray  # Nodes that await their search.


class Rare(NamedTuple):
    """Scratch for the rarer options. Without any of them the grower gets None, and their code is not compiled."""

    gains: np.ndarray  # [candidate, lane], for losses other than SQUARED.
    lower_lefts: np.ndarray  # [candidate, lane], for ABSOLUTE: the weight on the left among the lower targets.
    heap: np.ndarray  # Where the leaves are limited: nodes that await their turn to split.
    places: np.ndarray  # Sparse tables: by row, its place among the members.
    slots: np.ndarray  # Sparse tables: by place in the node, its row of the tile plus 1. Zero between uses.
    touched: np.ndarray  # Sparse tables: the reverse.
    column_marks: np.ndarray  # Sparse tables: by column, the seed of the last small node that had a value there.
