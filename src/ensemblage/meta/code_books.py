"""Code books, by class and column: 1 or -1 for the side that a class takes in a member's problem, and 0 for neither.

The distance between two classes is the number of columns in which they take opposite sides.
"""

import math

import numpy as np

MOST_EXHAUSTIVE_CLASSES = 12  # 2,047 members.

_CANDIDATES = 256  # For each column.


def distances(book: np.ndarray) -> np.ndarray:
    """For each pair of different classes."""
    sides = book.astype(np.float64)
    return (abs(sides) @ abs(sides).T - sides @ sides.T)[np.triu_indices(len(book), 1)] / 2


def _binary(numbers: np.ndarray, n_digits: int) -> np.ndarray:
    return 1 - 2 * (numbers[:, None] >> np.arange(n_digits) & 1)


def exhaustive_book(n_classes: int) -> np.ndarray:
    """Every way to cut the classes in two (Dietterich and Bakiri 1995)."""
    if n_classes > MOST_EXHAUSTIVE_CLASSES:
        found = f"code='exhaustive' takes at most {MOST_EXHAUSTIVE_CLASSES} classes, and y has {n_classes}"
        raise ValueError(f"{found}: its length doubles with each. Use 'dense' or 'sparse'.")
    return _binary(2 * np.arange(1, 2 ** (n_classes - 1)), n_classes).T.astype(np.int8)


def _n_sided(n_classes: int, code: str) -> int:
    """The classes that take a side in each column. Left to chance, a search for distance would drive out the zeros."""
    return n_classes if code == "dense" else max(2, (n_classes + 1) // 2)


def longest(n_classes: int, code: str) -> int:
    """How many columns have both sides, if a column and its mirror image are one."""
    n_sided = _n_sided(n_classes, code)
    return math.comb(n_classes, n_sided) * (2 ** (n_sided - 1) - 1)


def random_book(n_classes: int, code: str, wanted_length: int, rng: np.random.Generator) -> np.ndarray:
    """As near to that length as is possible if all classes are to differ, and all columns."""
    n_digits = (n_classes - 1).bit_length()
    length = min(max(wanted_length, n_digits), longest(n_classes, code))
    book = _extended([], n_classes, code, length, rng)
    if distances(book).min() == 0:  # In so short a book, only numbering the classes is sure to part them.
        book = _extended(list(_binary(rng.permutation(n_classes), n_digits).T), n_classes, code, length, rng)
    return book


def _key(column: np.ndarray) -> bytes:
    return (column * column[column != 0][0]).astype(np.int8).tobytes()


def _extended(start: list[np.ndarray], n_classes: int, code: str, length: int, rng: np.random.Generator) -> np.ndarray:
    """Add columns one by one: of some random ones, that which best parts the classes that are nearest so far."""
    columns, used = [], set[bytes]()
    apart = np.diag(np.full(n_classes, length))  # A class needs no parting from itself.
    for index in range(length):
        column = start[index] if index < len(start) else _best_column(apart, code, used, rng)
        columns.append(column)
        used.add(_key(column))
        apart += np.multiply.outer(column, column) < 0
    return np.array(columns, np.int8).T


def _best_column(apart: np.ndarray, code: str, used: set[bytes], rng: np.random.Generator) -> np.ndarray:
    # A pair counts four times as much for each step nearer. Whole numbers make the sums exact on any machine.
    needs = (2**20 >> 2 * np.minimum(apart - apart.min(), 11)).astype(np.float64)
    is_sided = np.tile(np.arange(len(apart)) < _n_sided(len(apart), code), (_CANDIDATES, 1))
    while True:
        candidates = rng.choice((-1, 1), is_sided.shape) * rng.permuted(is_sided, axis=1)
        merits = (((candidates > 0) @ needs) * (candidates < 0)).sum(axis=1)
        for column in candidates[np.argsort(-merits, kind="stable")]:
            if column.min() < 0 < column.max() and _key(column) not in used:
                return column
