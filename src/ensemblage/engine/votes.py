"""Weighted votes among many members, row by row."""

from typing import NamedTuple

import numpy as np

from ensemblage.engine.native.jit import inlined, kernel
from ensemblage.engine.native.machine import bare, shift_down, unsigned_less
from ensemblage.engine.native.memory import frozen
from ensemblage.engine.random import draw

ROUNDING = 1e-12  # Shares of the vote that differ by less are equal, as 0.1 + 0.2 and 0.3 are.
_TALLIES = 4096  # Held at a time, so that they stay in the first cache.


class Election(NamedTuple):
    """By row."""

    winners: np.ndarray
    support: np.ndarray  # The winner's share of the vote.
    is_tied: np.ndarray


class _Ballots(NamedTuple):
    codes: np.ndarray  # By member and row, flat.
    weights: np.ndarray
    n_members: int
    n_rows: int
    least: int
    n_codes: int


@inlined
def _count(ballots: _Ballots, first: int, count: int, tallies: np.ndarray) -> bool:
    """By row and code. False if a code is out of range."""
    for member in range(ballots.n_members):
        start, weight = member * ballots.n_rows + first, ballots.weights[member]
        for row in range(count):
            code = ballots.codes[start + row] - ballots.least
            if not unsigned_less(code, ballots.n_codes):
                return False
            tallies[row * ballots.n_codes + code] += weight
    return True


@inlined
def _candidate(ballots: _Ballots, row: int, index: int) -> int:
    """Whichever are fewer are looked at: all codes, or those of the members, which may repeat."""
    if ballots.n_codes <= ballots.n_members:
        return index
    return ballots.codes[index * ballots.n_rows + row] - ballots.least


@inlined
def _draw_leader(ballots: _Ballots, row: int, tallies: np.ndarray, own: int, bar: float, key: int, count: int) -> int:
    """Among at most `count` leaders. Each has the lot of its first voter, so no code is luckier than another."""
    winner, best = 0, -1
    for member in range(ballots.n_members):
        code = ballots.codes[member * ballots.n_rows + row] - ballots.least
        if tallies[own + code] >= bar:
            tallies[own + code], lot = 0.0, shift_down(draw(key, member), 1)
            if lot > best:
                winner, best = code, lot
            count -= 1
            if not count:
                break
    return winner


@kernel
def _elect(ballots: _Ballots, keys: np.ndarray, tallies: np.ndarray, result: Election) -> bool:
    step, width, end = len(tallies) // ballots.n_codes, ballots.n_codes, len(keys)
    ballots, keys, tallies, result = bare((ballots, keys, tallies, result))
    for start in range(0, end, step):
        count = min(step, end - start)
        if not _count(ballots, start, count, tallies):
            return False
        for row in range(start, start + count):
            own, top, winner, n_leaders = (row - start) * width, 0.0, 0, 0
            for i in range(min(width, ballots.n_members)):
                code = _candidate(ballots, row, i)
                winner, top = code if tallies[own + code] > top else winner, max(top, tallies[own + code])
            for i in range(min(width, ballots.n_members)):
                code = _candidate(ballots, row, i)
                n_leaders += (code != winner) & (tallies[own + code] >= top - ROUNDING)
            if n_leaders:
                winner = _draw_leader(ballots, row, tallies, own, top - ROUNDING, keys[row], n_leaders + 1)
            result.winners[row], result.support[row], result.is_tied[row] = winner + ballots.least, top, n_leaders > 0
            for i in range(min(width, ballots.n_members)):
                tallies[own + _candidate(ballots, row, i)] = 0.0
    return True


def elect(codes: np.ndarray, shares: np.ndarray, keys: np.ndarray, rows: range, span: range) -> Election | None:
    """The code with most weight in each of some `rows`, or None if they hold one outside the `span`.

    `codes` is contiguous int64, by member and row. The members' `shares` add up to 1. `keys` seed the `rows`' ties.
    """
    n_members, n_rows = codes.shape
    ballots = _Ballots(frozen(codes)[rows.start :], frozen(shares), n_members, n_rows, span.start, len(span))
    result = Election(np.empty(len(rows), np.int64), np.empty(len(rows)), np.empty(len(rows), np.uint8))
    tallies = np.zeros(max(min(_TALLIES, len(rows) * len(span)), len(span)))
    is_done = _elect(ballots, frozen(keys), tallies, result)
    return result._replace(is_tied=result.is_tied.view(bool)) if is_done else None
