"""The memory that the grower works in. Each size is a worst case; pages that are never touched cost nothing."""

import numpy as np

from ensemblage.engine.boosted.bins import BIN_STEP, NUMBERS, SLAB, Bins
from ensemblage.engine.boosted.categories import LEVEL_ROOM
from ensemblage.engine.boosted.finish import MOST_WORDS
from ensemblage.engine.boosted.histogram import GROUP_CELLS
from ensemblage.engine.boosted.leaves import N_SUMS
from ensemblage.engine.boosted.search import FINDING_STEP
from ensemblage.engine.boosted.state import CHUNK, LOOK_AHEAD, NODE, ORDERS, SHARD, Own, Rules, Work
from ensemblage.engine.native.lanes import LANES
from ensemblage.engine.native.memory import scratch, zeroed
from ensemblage.engine.native.team import new_board
from ensemblage.engine.table import NodeTable, blank_table

_FEWEST_SHARD_ROWS, _MOST_SHARD_ROWS = 2**11, 2**14  # The greater still fits the second-level cache.
_MOST_SPANS = 2**21
_HISTOGRAM_BYTES = 2**28  # Kept by one team. A node that loses its room has both its children summed from their rows.
_CELLS_PER_SENT_BIN, _CELLS_PER_SENT_ROW = 24, 4  # What another core's data costs, in additions to a histogram.
_SEARCH_CELLS = 2**10 * BIN_STEP


def count_nodes(n_rows: int, rules: Rules) -> int:
    """The most that a tree can have."""
    leaves = min(max(n_rows // rules.min_leaf, 1), 2 ** min(rules.max_depth, 32))
    return 2 * min(leaves, rules.max_leaves or leaves) - 1


def _count_shards(n_rows: int, most_nodes: int) -> int:
    wanted = max(-(-n_rows // _MOST_SHARD_ROWS), min(n_rows // _FEWEST_SHARD_ROWS, 8), 1)
    multiple = min(2 ** (wanted.bit_length() - 1), 8)  # So that threads get as many each.
    return min(-(-wanted // multiple) * multiple, max(_MOST_SPANS // most_nodes, 1))


def _search_groups(bins: Bins, threads: int) -> np.ndarray:
    if bins.is_sparse:
        firsts = np.searchsorted(bins.group_cells, np.arange(0, bins.group_cells[-1], _SEARCH_CELLS))
    else:
        firsts = np.arange(0, bins.n_groups, max(min(-(-bins.n_groups // threads), SLAB), 1))
    return np.append(firsts, bins.n_groups)


def _rows_to_share(bins: Bins, search_groups: np.ndarray, n_shares: int) -> int:
    """The size of node from which it is quicker to share out its rows than its groups.

    Threads that take rows are evenly loaded and read their own caches, but must then send each other histograms.
    """
    n_searches, n_bins = len(search_groups) - 1, bins.group_cells[-1] / BIN_STEP
    if bins.is_sparse:
        return int(_CELLS_PER_SENT_BIN * n_bins * bins.n_rows / (2 * len(bins.row_cells) + 1))
    if n_searches >= 2 * n_shares or not n_searches:
        return bins.n_rows + 1
    most_strips = min(search_groups[1] * LANES * -(-n_searches // n_shares), bins.n_strips)
    return int(_CELLS_PER_SENT_BIN * n_bins / (max(most_strips - bins.n_strips / n_shares, 0) + _CELLS_PER_SENT_ROW))


def new_work(bins: Bins, rules: Rules, has_passengers: bool, threads: int) -> Work:
    most_nodes, n_lists, width = count_nodes(bins.n_rows, rules), 1 + has_passengers, bins.n_groups * LANES
    n_shards, n_cells = _count_shards(bins.n_rows, most_nodes), int(bins.group_cells[-1])
    shard_rows = -(-bins.n_rows // (n_shards * LANES)) * LANES
    # Once half the leaves exist, too few splits remain for the worst of them to get a turn.
    n_slots = min(most_nodes // 4 + 2, max(_HISTOGRAM_BYTES // (4 * n_cells + 1), 2))
    search_groups, words = _search_groups(bins, threads), scratch(bins.n_rows, np.int64, huge=True)
    return Work(
        threads=threads,
        n_shards=n_shards,
        shard_rows=shard_rows,
        n_lists=n_lists,
        most_nodes=most_nodes,
        n_slots=n_slots,
        n_searches=len(search_groups) - 1,
        rows_to_share=_rows_to_share(bins, search_groups, min(threads, n_shards)),
        board=new_board(max(len(search_groups), threads)),
        orders=zeroed(1, ORDERS),
        nodes=scratch(most_nodes, NODE),
        shards=scratch(n_shards, SHARD),
        sides=scratch(most_nodes * LANES, np.int32),
        words=words,
        halves=words.view(np.int32),
        members=np.zeros(n_shards * (shard_rows + LANES), np.int32),
        spans=np.empty(n_shards * n_lists * most_nodes, np.int64),
        leaf_sums=np.empty(n_shards * most_nodes * N_SUMS),
        histograms=scratch((n_slots + threads) * n_cells, np.int32, huge=True),
        search_groups=search_groups,
        findings=scratch(2 * bins.n_groups * FINDING_STEP, np.int32),
        is_allowed=np.empty(width, np.uint8),
        free_slots=np.empty(n_slots, np.int64),
        queue=np.empty(most_nodes, np.int64),
    )


def new_own(bins: Bins, work: Work, thread: int) -> Own:
    return Own(
        thread=thread,
        rows=zeroed(CHUNK + LOOK_AHEAD + LANES, np.int32),
        words=scratch(CHUNK + LANES, np.int64),
        cells=zeroed(SLAB * GROUP_CELLS, np.int64),
        spare=scratch(work.shard_rows + LANES, np.int32),
        strip_bytes=np.zeros(bins.n_rows * bins.is_sparse, np.uint8),
        tile=scratch(256 * BIN_STEP, np.int32),
        levels=scratch(3 * LEVEL_ROOM, np.int32),
        trusts=scratch(LANES, np.float32),
    )


def new_table(bins: Bins, work: Work, n_trees: int) -> NodeTable:
    n_nodes, has_levels = n_trees * work.most_nodes, bool((bins.strips["first_level"] != NUMBERS).any())
    return blank_table(
        1, n_trees, (n_nodes, (n_nodes + n_trees) // 2, n_nodes // 2 * MOST_WORDS * has_levels, 0), np.empty
    )
