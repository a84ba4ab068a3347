"""The start of a tree: every row's gradient and hessian as integers, and each shard's lists of rows."""

from typing import Any

import numpy as np

from ensemblage.engine.boosted.losses import derivatives
from ensemblage.engine.boosted.state import IN_BAG, PADDING, ROW_BITS, SUM_BITS, Problem, Rules, Work
from ensemblage.engine.native.jit import helper, inlined
from ensemblage.engine.native.lanes import (
    LANES,
    astype,
    bits_of,
    chosen_first,
    full,
    greatest,
    lane_numbers,
    load,
    maximum,
    minimum,
    store,
    store_pairs,
    total,
    view,
    where,
)
from ensemblage.engine.native.machine import count_bits, pack

_EXPONENT = 0x7FF << 52
_TINY = 1e-30


@inlined
def span_at(work: Work, shard: int, which: int, node: int) -> int:
    return (shard * work.n_lists + which) * work.most_nodes + node


@inlined
def _rows_of(problem: Problem, work: Work, shard: int) -> tuple[int, int]:
    return shard * work.shard_rows, minimum((shard + 1) * work.shard_rows, problem.n_rows)


@helper
def measure_shard(problem: Problem, is_newton: bool, work: Work, shard: int) -> None:
    """Leave float32 gradients and hessians where the words will be, and note how large they are."""
    output, (first, end) = work.orders[0].output, _rows_of(problem, work, shard)
    sizes = squares = hessians = full(0.0, np.float64)
    most_gradient = most_hessian = full(0.0, np.float32)
    for row in range(first, end, LANES):
        gradient, hessian = derivatives(problem, output, None, row)
        weights = astype(load(problem.weights, row), np.float32) if problem.is_weighted else full(1.0, np.float32)
        weights = where(load(problem.roles, row) == IN_BAG, weights, 0.0)
        gradient, hessian = gradient * weights, hessian * weights if is_newton else weights
        store(work.halves, 2 * row, view(gradient, np.int32))
        store(work.halves, 2 * row + LANES, view(hessian, np.int32))
        size = maximum(gradient, 0.0 - gradient)
        most_gradient, most_hessian = maximum(size, most_gradient), maximum(hessian, most_hessian)
        wide_size = astype(size, np.float64)
        sizes, squares = sizes + wide_size, squares + wide_size * wide_size
        hessians += astype(hessian, np.float64)
    own = work.shards[shard]
    own.gradients, own.squares, own.hessians = total(sizes), total(squares), total(hessians)
    own.most_gradient, own.most_hessian = greatest(most_gradient), greatest(most_hessian)


@inlined
def _scale(size: float, most: float, bits: int) -> float:
    """The finest at which any chunk's sum fits in `bits`, and the sum of all rows in 30."""
    size, most = maximum(size, _TINY), maximum(most, _TINY)
    return 0.99 * minimum(2.0**30 / size, (1 << bits) / minimum(size, most * 2**ROW_BITS))


@inlined
def set_scales(rules: Rules, work: Work, orders: Any) -> None:
    sizes = squares = hessians = most_gradient = most_hessian = 0.0
    for shard in range(work.n_shards):
        own = work.shards[shard]
        sizes, squares, hessians = sizes + own.gradients, squares + own.squares, hessians + own.hessians
        most_gradient, most_hessian = maximum(own.most_gradient, most_gradient), maximum(own.most_hessian, most_hessian)
    orders.gradient_scale = _scale(sizes, most_gradient, SUM_BITS - 1)
    # A power of two keeps whole weights exact.
    scale = orders.hessian_scale = view(
        view(_scale(hessians, most_hessian, SUM_BITS), np.int64) & _EXPONENT, np.float64
    )
    orders.l2 = minimum(rules.l2 * scale, 2.0**50)
    least = maximum(rules.min_hessian, rules.min_hessian_share * hessians * (1 - 1e-7))
    orders.min_hessian = minimum(maximum(least * scale, 1.0), 2.0**30)
    orders.noise = squares * orders.gradient_scale * orders.gradient_scale / maximum(hessians * scale, 1.0)


@helper
def start_shard(problem: Problem, work: Work, shard: int) -> None:
    """Turn what `measure_shard` left into words, and give all rows to the root."""
    orders, (first, end) = work.orders[0], _rows_of(problem, work, shard)
    gradient_scale, hessian_scale = orders.gradient_scale, orders.hessian_scale
    start = place = shard * (work.shard_rows + LANES)
    gradients = hessians = full(0, np.int32)
    for row in range(first, end, LANES):
        in_bag = load(problem.roles, row) == IN_BAG
        gradient = astype(view(load(work.halves, 2 * row), np.float32) * gradient_scale, np.int32)
        hessian = astype(view(load(work.halves, 2 * row + LANES), np.float32) * hessian_scale, np.int32)
        hessian = where(in_bag, maximum(hessian, 1), 0)
        gradients, hessians = gradients + gradient, hessians + hessian
        low, high = hessian << ROW_BITS | 1, gradient << (32 - SUM_BITS) | hessian >> (32 - ROW_BITS)
        store_pairs(work.halves, 2 * row, low, high)
        store(work.members, place, chosen_first(lane_numbers() + row, bits_of(in_bag)))
        place += count_bits(bits_of(in_bag))
    own = work.shards[shard]
    own.gradient, own.hessian, own.rows = total(gradients), total(hessians), place - start
    work.spans[span_at(work, shard, 0, 0)], start = pack(place, start), place
    if work.n_lists > 1:
        for row in range(first, end, LANES):
            roles = load(problem.roles, row)
            passengers = bits_of((roles != IN_BAG) & (roles != PADDING))
            store(work.members, place, chosen_first(lane_numbers() + row, passengers))
            place += count_bits(passengers)
        work.spans[span_at(work, shard, 1, 0)] = pack(place, start)
