"""Which rows of a table fall in each leaf."""

from typing import Any, NamedTuple

import numpy as np

from ensemblage.engine.native.jit import kernel
from ensemblage.engine.native.machine import bare
from ensemblage.engine.native.memory import frozen
from ensemblage.engine.native.threads import share
from ensemblage.engine.predict import Predictor
from ensemblage.engine.table import NODES, NodeTable

_LEAVES_AT_ONCE = 2**21
_FEWEST_FOR_THREADS = 2**13


class Residents(NamedTuple):
    """A node's rows are `rows[starts[node] : starts[node + 1]]`, in order. Each tree lists every row once."""

    starts: np.ndarray
    rows: np.ndarray


def leaves_by_tree(predictor: Predictor, matrix: Any, threads: int) -> np.ndarray:
    """By tree and row, numbered within the whole table, in 32 bits."""
    roots = predictor.table.starts[:-1, NODES, None]
    leaves, step = np.empty((len(roots), matrix.shape[0]), np.int32), 1 + _LEAVES_AT_ONCE // len(roots)
    for first in range(0, matrix.shape[0], step):
        block = slice(first, first + step)
        np.add(predictor.leaves(matrix[block], threads).T, roots, out=leaves[:, block], casting="unsafe")
    return leaves


@kernel
def _sort_by_leaf(leaves: np.ndarray, root: int, end: int, place: int, residents: Residents) -> None:
    """A counting sort of one tree's rows. It fills each leaf from its end, which leaves `starts` at the beginnings."""
    n_rows = len(leaves)
    leaves, (starts, rows) = bare((leaves, residents))
    for row in range(n_rows):
        starts[leaves[row]] += 1
    for node in range(root, end):
        place = starts[node] = place + starts[node]
    for row in range(n_rows - 1, -1, -1):
        starts[leaves[row]] -= 1
        rows[starts[leaves[row]]] = row


def list_residents(table: NodeTable, leaves: np.ndarray, threads: int) -> Residents:
    """`leaves` is as from `leaves_by_tree`, and is not checked."""
    residents = Residents(np.zeros(len(table.nodes) + 1, np.int64), np.empty(leaves.size, np.int32))
    roots, n_rows = table.starts[:, NODES].tolist(), leaves.shape[1]
    residents.starts[-1] = leaves.size

    def sort_tree(tree: int) -> None:
        _sort_by_leaf(
            frozen(np.ascontiguousarray(leaves[tree])), roots[tree], roots[tree + 1], tree * n_rows, residents
        )

    share(sort_tree, range(table.n_trees), threads if n_rows >= _FEWEST_FOR_THREADS else 1)
    return Residents(*map(frozen, residents))


def leaves_of(residents: Residents, n_trees: int) -> np.ndarray:
    """The inverse of `list_residents`."""
    nodes = np.repeat(np.arange(len(residents.starts) - 1, dtype=np.int32), np.diff(residents.starts))
    leaves = np.empty_like(nodes).reshape(n_trees, -1)
    np.put_along_axis(leaves, residents.rows.reshape(n_trees, -1), nodes.reshape(n_trees, -1), axis=1)
    return leaves
