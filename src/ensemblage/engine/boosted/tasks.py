"""The pieces of a tree's work that any thread of its team can take."""

from ensemblage.engine.boosted.bins import Bins
from ensemblage.engine.boosted.gradients import measure_shard, start_shard
from ensemblage.engine.boosted.histogram import complete_group, fill_groups, fill_sparse
from ensemblage.engine.boosted.leaves import add_leaves, sum_leaves
from ensemblage.engine.boosted.partition import part_shard
from ensemblage.engine.boosted.search import search_group
from ensemblage.engine.boosted.state import NONE, Own, Problem, Rules, Work
from ensemblage.engine.native import team
from ensemblage.engine.native.jit import helper, inlined

# A SEARCH task takes some groups. Of n tasks of any other kind, the k-th takes every n-th shard from k, so a thread
# keeps meeting the same rows, and gets its share of a node even if the table is sorted.
MEASURE, START, FILL, SEARCH, SUM, ADD = range(6)


@inlined
def _search(bins: Bins, rules: Rules, work: Work, own: Own, task: int) -> None:
    orders = work.orders[0]
    for group in range(work.search_groups[task], work.search_groups[task + 1]):
        complete_group(bins, work, group)
        for results in range(1 + (orders.derived != NONE)):
            index = orders.derived if results else orders.filled
            if work.nodes[index].is_open:
                search_group(bins, rules, work, own, group, index, results)


@inlined
def _perform(
    problem: Problem, bins: Bins, rules: Rules, work: Work, own: Own, kind: int, task: int, n_tasks: int
) -> None:
    orders = work.orders[0]
    for shard in range(task, 0 if kind == SEARCH else work.n_shards, n_tasks):
        if kind == MEASURE:
            measure_shard(problem, rules.is_newton, work, shard)
        elif kind == START:
            start_shard(problem, work, shard)
        elif kind == SUM:
            sum_leaves(problem, work, shard)
        elif kind == ADD:
            add_leaves(problem, work, shard)
        elif orders.parted != NONE:
            part_shard(bins, work, own, shard)
    if kind == SEARCH:
        if not orders.n_fills:
            fill_groups(bins, work.search_groups[task], work.search_groups[task + 1], work, own, 0, 1)
        _search(bins, rules, work, own, task)
    elif kind == FILL and orders.n_fills:
        if bins.is_sparse:
            fill_sparse(bins, work, task, n_tasks)
        else:
            fill_groups(bins, 0, bins.n_groups, work, own, task, n_tasks)


@helper
def answer(problem: Problem, bins: Bins, rules: Rules, work: Work, own: Own, call: int) -> None:
    """Do what tasks of a call are left. The leader also posts the call, and waits until all are done."""
    kind, n_tasks = team.kind_and_count(call)
    is_shared, first, n_done = work.threads > 1 and n_tasks > 1, own.thread * n_tasks // work.threads, 0
    if is_shared and own.thread == 0:
        team.post(work.board, call)
    for turn in range(first, first + n_tasks):
        task = turn if turn < n_tasks else turn - n_tasks
        if not is_shared or team.claim(work.board, call, task):
            _perform(problem, bins, rules, work, own, kind, task, n_tasks)
            n_done += 1
    if is_shared:
        team.report(work.board, n_done)
        if own.thread == 0:
            team.await_tasks(work.board, n_tasks)
