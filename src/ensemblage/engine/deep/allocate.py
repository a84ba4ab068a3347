"""The memory that the grower works in. Each size is a worst case; pages that are never touched cost nothing."""

import numpy as np

from ensemblage.engine.codes import Codes
from ensemblage.engine.deep.state import (
    ABSOLUTE,
    LOOK_AHEAD,
    SQUARED,
    TILE_MARGIN,
    USUAL_BUCKET_BITS,
    Draft,
    Members,
    Rare,
    Rules,
    Targets,
    Work,
)
from ensemblage.engine.native.lanes import LANES
from ensemblage.engine.native.memory import frozen, scratch, zeroed
from ensemblage.engine.sorting import DIGITS
from ensemblage.engine.table import INLINE_LEVELS

_FEWEST_BUCKET_BITS = 5
_TILE_CELLS = 2**20  # A larger node takes fewer columns at a time.
_EXACT_CELLS, _FINE_CELLS = 2**20, 2**14  # Candidates times channels.


def new_draft(n_trees: int, codes: Codes, rules: Rules) -> Draft:
    n_rows, n_levels = codes.n_rows, int(codes.level_counts.max())
    n_words = n_rows * (n_levels >= INLINE_LEVELS) + n_levels + 1  # A guess, unlike the other sizes.
    n_members, n_nodes = n_trees * n_rows + LOOK_AHEAD + LANES, 2 * n_trees * n_rows
    members = Members(
        starts=np.zeros(n_trees + 1, np.int64),
        rows=scratch(n_members, np.int32),
        weights=scratch(n_members, np.float32),
        units=np.empty(n_trees),
        real_step=0,
        real_weights=frozen(np.empty(0)),
    )
    return Draft(
        members,
        node_starts=np.zeros(n_trees + 1, np.int64),
        word_starts=np.zeros(n_trees + 1, np.int64),
        start=scratch(n_nodes, np.int32),
        size=scratch(n_nodes, np.int32),
        depth=scratch(n_nodes, np.int32),
        left=scratch(n_nodes, np.int32),
        link=scratch(n_nodes, np.int64),
        test=scratch(n_nodes, np.int64),
        impurity=scratch(n_nodes, np.float64),
        bounds=np.empty(2 * n_nodes * rules.is_monotonic),
        words=np.empty(n_words, np.int64),
    )


def draft_for(members: Members, room: Draft) -> Draft:
    """The same memory, for a batch that may be smaller."""
    trees = slice(len(members.starts))
    return room._replace(members=members, node_starts=room.node_starts[trees], word_starts=room.word_starts[trees])


def _bucket_bits(n_rows: int, n_channels: int, loss: int, rules: Rules) -> tuple[int, int]:
    """The fewest and the most. Absolute error passes over the rows once per bucket, so it never gets more."""
    most = USUAL_BUCKET_BITS
    if (rules.exact or rules.fine) and loss != ABSOLUTE:
        most = max(most, min(2 * n_rows, (_EXACT_CELLS if rules.exact else _FINE_CELLS) // n_channels).bit_length() - 1)
    if rules.exact or n_rows <= 2**USUAL_BUCKET_BITS:
        return most, most
    # A shallow tree has so few nodes that even its small ones can afford many buckets.
    return max(most + 1 - rules.max_depth if rules.fine else 0, _FEWEST_BUCKET_BITS), most


def new_work(codes: Codes, targets: Targets, rules: Rules) -> Work:
    """Lanes read and write past the last row, hence the margins."""
    n_channels = (targets.n_classes or targets.n_outputs) + 2
    n_terms = targets.n_outputs - (not targets.n_classes) + (rules.min_leaf > 1)
    rows = (codes.n_rows + n_channels) // LANES * LANES + 2 * LANES
    term_step = rows * (2 if codes.is_sparse else 1)
    tile_size = LANES * rows if codes.is_sparse else max(rows, min(LANES * rows, _TILE_CELLS))
    tile_size += TILE_MARGIN
    fewest_bits, most_bits = _bucket_bits(codes.n_rows, n_channels, targets.loss, rules)
    candidates = LANES * (2**most_bits + 1)
    most_levels = int(codes.level_counts.max())
    n_levels = most_levels + 1  # With one for missing values.
    n_keys = rows * (targets.n_outputs * (targets.loss == ABSOLUTE) + rules.exact) + n_levels
    pairs = scratch(term_step, np.int64)
    return Work(
        term_step=term_step,
        n_terms=n_terms,
        has_categories=most_levels > 2,
        tile_size=tile_size,
        fewest_bucket_bits=fewest_bits,
        most_bucket_bits=most_bits,
        order=np.zeros(codes.n_columns + LANES, np.int32),
        columns=zeroed(LANES, np.int32),
        tile=scratch(2 * tile_size, np.int32),
        pairs=pairs,
        pair_halves=pairs.view(np.int32),
        term_channels=scratch(n_terms * term_step, np.int32),
        term_amounts=scratch(n_terms * term_step, np.int32),
        totals=np.zeros(n_channels, np.int32),
        centres=np.zeros(targets.n_outputs),
        class_sums=zeroed(targets.n_classes + LANES, np.int32),
        class_channels=np.zeros(targets.n_classes, np.int32),
        cuts=scratch(candidates, np.int32),
        sums=scratch(candidates * n_channels, np.int32),
        buckets=zeroed(candidates, np.int64),
        trust=np.ones(LANES, np.float32),
        level_sums=zeroed(n_levels + LANES, np.int64),
        level_scores=np.empty(n_levels + LANES, np.int32),
        levels_met=np.empty(n_levels + 1, np.int32),
        level_numbers=np.zeros(n_levels, np.int32),
        keys=np.empty(n_keys, np.int64),
        spare=np.empty(rows * (n_keys > n_levels) + n_levels + DIGITS, np.int64),
        pending=np.empty(rows, np.int32),
    )


def new_rare(codes: Codes, targets: Targets, rules: Rules, work: Work) -> Rare | None:
    if not (codes.is_sparse or targets.loss != SQUARED or rules.max_leaves or rules.is_monotonic):
        return None
    rows = len(work.pending)
    return Rare(
        gains=scratch(len(work.cuts), np.float32),
        lower_lefts=scratch(len(work.cuts) * (targets.loss == ABSOLUTE), np.int32),
        heap=np.empty(rows * bool(rules.max_leaves), np.int64),
        places=np.empty(codes.n_rows * codes.is_sparse, np.int32),
        slots=np.zeros(rows * codes.is_sparse, np.int32),
        column_marks=np.zeros(codes.n_columns * codes.is_sparse, np.int64),
        touched=np.empty(rows * codes.is_sparse, np.int32),
    )
