"""Minimal cost-complexity pruning (Breiman et al. 1984). A node's risk is its impurity times its weight share."""

import numpy as np

from ensemblage.engine.deep.members import real_weight_at
from ensemblage.engine.deep.state import Draft
from ensemblage.engine.native.jit import helper, kernel


@kernel
def _prune(draft: Draft, alpha: float, node_weights: np.ndarray, costs: np.ndarray) -> None:
    n_trees = len(draft.node_starts) - 1
    for tree in range(n_trees):
        root, end = draft.node_starts[tree], draft.node_starts[tree + 1]
        for node in range(end - 1, root - 1, -1):
            left = draft.left[node]
            node_weights[node] = node_weights[left] + node_weights[left + 1] if left else 0.0
            for i in range(draft.start[node], draft.start[node] + draft.size[node] * (left == 0)):
                node_weights[node] += real_weight_at(draft.members, tree, i)
        for node in range(end - 1, root - 1, -1):
            left = draft.left[node]
            costs[node] = draft.impurity[node] * node_weights[node] / node_weights[root] + alpha
            # The margin lets an alpha taken from the pruning path prune its own node despite rounding.
            if left and costs[node] > (costs[left] + costs[left + 1]) * (1 + 1e-12):
                costs[node] = costs[left] + costs[left + 1]
            else:
                draft.left[node] = 0


def prune(draft: Draft, alpha: float) -> None:
    """Keep the subtree with the least risk plus `alpha` per leaf."""
    _prune(draft, alpha, *np.empty((2, draft.node_starts[-1])))


# For each node: its leaves' risk, their number, the alpha at which it falls, and the least such alpha in its branch.
_RISK, _LEAVES, _ALPHA, _LEAST_ALPHA = range(4)


@helper
def _sum_up_branch(node: int, left: int, risks: np.ndarray, branches: np.ndarray) -> None:
    branch = branches[node]
    if left <= 0:
        branch[_RISK], branch[_LEAVES], branch[_ALPHA], branch[_LEAST_ALPHA] = risks[node], 1, np.inf, np.inf
        return
    branch[_RISK] = branches[left, _RISK] + branches[left + 1, _RISK]
    branch[_LEAVES] = branches[left, _LEAVES] + branches[left + 1, _LEAVES]
    branch[_ALPHA] = (risks[node] - branch[_RISK]) / (branch[_LEAVES] - 1)
    branch[_LEAST_ALPHA] = min(branch[_ALPHA], branches[left, _LEAST_ALPHA], branches[left + 1, _LEAST_ALPHA])


@kernel
def _cut_weakest_links(
    left: np.ndarray, risks: np.ndarray, trail: np.ndarray, branches: np.ndarray, path: np.ndarray
) -> int:
    for node in range(len(left) - 1, -1, -1):
        _sum_up_branch(node, left[node], risks, branches)
    path[0, 0], path[1, 0], steps = 0.0, branches[0, _RISK], 1
    while branches[0, _LEAVES] > 1:
        node = depth = trail[0] = 0
        while branches[node, _LEAST_ALPHA] < branches[node, _ALPHA]:
            node = left[node] + (branches[left[node] + 1, _LEAST_ALPHA] < branches[left[node], _LEAST_ALPHA])
            depth += 1
            trail[depth] = node
        path[0, steps], left[node] = max(branches[node, _ALPHA], path[0, steps - 1]), 0
        for level in range(depth, -1, -1):
            _sum_up_branch(trail[level], left[trail[level]], risks, branches)
        path[1, steps], steps = branches[0, _RISK], steps + 1
    return steps


def pruning_path(left: np.ndarray, risks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each alpha at which a branch falls, and the risk of the tree that remains."""
    path = np.empty((2, len(left)))
    steps = _cut_weakest_links(np.array(left), risks, np.zeros(len(left), np.int64), np.empty((len(left), 4)), path)
    return path[0, :steps], path[1, :steps]
