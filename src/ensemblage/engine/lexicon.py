"""Look up strings that lie end to end in one buffer, as Arrow keeps them, without making a Python object of each.

A string's mark is its length and three words: its first, middle and last eight bytes. Up to 24 bytes, the mark is
the string, so most look-ups have no loop and no branch that depends on the text.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ensemblage.engine.native.jit import inlined, kernel
from ensemblage.engine.native.lanes import maximum, minimum, where
from ensemblage.engine.native.machine import as_int, bare, load_word, shift_down
from ensemblage.engine.native.memory import frozen

UNKNOWN = -1

_MARKED_BYTES = 24
_FEWEST_SLOT_BITS = 10  # So that a short list seldom has two entries in one slot, which mispredicts a branch.
_STIR = 0x2545F4914F6CDD1D

Mark = tuple[int, int, int, int]


class Lexicon(NamedTuple):
    slots: np.ndarray  # An entry or UNKNOWN. A string is in the slot of its hash, or in the next that was free.
    marks: np.ndarray
    starts: np.ndarray
    text: np.ndarray
    meanings: np.ndarray


def lexicon_of(entries: Mapping[bytes, float]) -> Lexicon:
    starts = frozen(np.cumsum([0, *map(len, entries)], dtype=np.int64))
    slots = np.full(1 << max(_FEWEST_SLOT_BITS, len(entries).bit_length() + 1), UNKNOWN, np.int32)
    marks, text = np.empty(4 * len(entries), np.int64), np.frombuffer(b"".join(entries), np.uint8)
    _enter(slots, marks, starts, text)
    return Lexicon(slots, marks, starts, text, np.fromiter(entries.values(), np.float64))


@inlined
def _mark(text: np.ndarray, n_bytes: int, start: int, length: int) -> Mark:
    if start + 8 > n_bytes:  # A whole word would reach beyond the buffer.
        word = 0
        for i in range(length):
            word |= as_int(text[start + i]) << 8 * i
        return length, word, word, word
    mask, last = where(length < 8, (1 << 8 * minimum(length, 7)) - 1, -1), maximum(length - 8, 0)
    first, middle = load_word(text, start), load_word(text, start + (last >> 1))
    return length, first & mask, middle & mask, load_word(text, start + last) & mask


@inlined
def _hash(text: np.ndarray, start: int, mark: Mark) -> int:
    length, first, middle, last = mark
    mixed = (length + first) * _STIR + middle * (_STIR >> 2) + last
    for at in range(start + 8, start + length - 8, 8) if length > _MARKED_BYTES else range(0):
        mixed = (mixed ^ shift_down(mixed, 32)) * _STIR + load_word(text, at)
    return shift_down((mixed ^ shift_down(mixed, 32)) * _STIR, 32)


@inlined
def _is_entry(lexicon: Lexicon, entry: int, text: np.ndarray, start: int, mark: Mark) -> bool:
    marks, at = lexicon.marks, 4 * entry
    unlike = (marks[at] ^ mark[0]) | (marks[at + 1] ^ mark[1]) | (marks[at + 2] ^ mark[2]) | (marks[at + 3] ^ mark[3])
    for i in range(8, mark[0] - 8, 8) if unlike == 0 and mark[0] > _MARKED_BYTES else range(0):
        unlike |= load_word(text, start + i) ^ load_word(lexicon.text, lexicon.starts[entry] + i)
    return unlike == 0


@kernel
def _enter(slots: np.ndarray, marks: np.ndarray, starts: np.ndarray, text: np.ndarray) -> None:
    for entry in range(len(starts) - 1):
        mark = _mark(text, len(text), starts[entry], starts[entry + 1] - starts[entry])
        slot = _hash(text, starts[entry], mark)
        while slots[slot & (len(slots) - 1)] != UNKNOWN:
            slot += 1
        slots[slot & (len(slots) - 1)] = entry
        marks[4 * entry], marks[4 * entry + 1], marks[4 * entry + 2], marks[4 * entry + 3] = mark


@kernel
def look_up(
    slots: np.ndarray,
    marks: np.ndarray,
    entry_starts: np.ndarray,
    entry_text: np.ndarray,
    meanings: np.ndarray,
    starts: np.ndarray,
    text: np.ndarray,
    found: np.ndarray,
) -> int:
    """Write the meaning of each string's entry, or UNKNOWN, and return how many are unknown.

    String i is `text[starts[i] : starts[i + 1]]`. The lexicon comes as five arrays, since Numba is slow to type
    a named tuple.
    """
    last_slot, n_bytes, n_strings, n_unknown = len(slots) - 1, len(text), len(found), 0
    lexicon = bare(Lexicon(slots, marks, entry_starts, entry_text, meanings))
    starts, text, found = bare((starts, text, found))
    for i in range(n_strings):
        start, end = starts[i], starts[i + 1]
        entry = UNKNOWN
        if 0 <= start <= end <= n_bytes:
            mark = _mark(text, n_bytes, start, end - start)
            slot = _hash(text, start, mark)
            entry = as_int(lexicon.slots[slot & last_slot])
            while entry != UNKNOWN and not _is_entry(lexicon, entry, text, start, mark):
                slot += 1
                entry = as_int(lexicon.slots[slot & last_slot])
        found[i] = UNKNOWN if entry == UNKNOWN else lexicon.meanings[entry]
        n_unknown += entry == UNKNOWN
    return n_unknown
