"""From sums to the shares of classes. In NumPy these take a dozen calls, which outlast one row's walk."""

import math

import numpy as np

from ensemblage.engine.native.jit import inlined, kernel


@kernel
def softmax(scores: np.ndarray) -> None:
    """In place, by row and class."""
    n_rows, n_classes = scores.shape
    for row in range(n_rows):
        highest, total = scores[row, 0], 0.0
        for index in range(n_classes):
            highest = max(highest, scores[row, index])
        for index in range(n_classes):
            scores[row, index] = math.exp(scores[row, index] - highest)
            total += scores[row, index]
        for index in range(n_classes):
            scores[row, index] /= total


@inlined
def _lift_winner(shares: np.ndarray, row: int, winner: int) -> None:
    """If an earlier class has as great a share, so that the argmax would miss the winner."""
    share, is_level = shares[row, winner], False
    for index in range(shares.shape[1]):
        is_level |= (index < winner) & (shares[row, index] >= share)
    if is_level:
        shares[row, winner] = math.nextafter(share, 1.0)


@kernel
def share_out(sums: np.ndarray, totals: np.ndarray, places: np.ndarray, lifts: bool, shares: np.ndarray) -> None:
    """`shares[row, k] = sums[row, places[k]] / totals[row]`; one total may stand for all rows.

    A lone sum is that of place 1, and place 0 has the rest. If it `lifts`, the greatest sum's share is made the
    argmax by its last bit. Of equal sums, the lowest place wins.
    """
    is_lone, n_classes = sums.shape[1] == 1, len(places)
    for row in range(len(sums)):
        total = totals[row if len(totals) > 1 else 0]
        winner, best = 0, -np.inf
        for index in range(n_classes):
            place = places[index]
            own = (sums[row, 0] if place else total - sums[row, 0]) if is_lone else sums[row, place]
            shares[row, index] = own / total
            wins = (own > best) | ((own == best) & (place < places[winner]))
            winner, best = (index if wins else winner), max(own, best)
        if lifts:
            _lift_winner(shares, row, winner)
