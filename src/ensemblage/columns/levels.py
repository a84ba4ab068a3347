"""The levels of a category column: which there are, and which of them a value means."""

import math
from functools import cached_property
from typing import Any

import numpy as np

from ensemblage.columns.codes import factorize_objects
from ensemblage.columns.values import CellError, Level, kind_of, parse, plain_level, read_value
from ensemblage.engine.lexicon import Lexicon, lexicon_of


class LevelNumbers(dict[Any, float]):
    """Maps any hashable value to its level's number, or to NaN.

    A file reader types each batch by what it holds, so the level "7" may come back as 7 or 7.0, and the
    level 7 as "7". Exact matches cost one look-up; only the rest reach `__missing__`.
    """

    def __init__(self, levels: tuple[Level, ...]) -> None:
        super().__init__(zip(levels, map(float, range(len(levels))), strict=True))
        self[None] = math.nan

    def __missing__(self, value: Any) -> float:
        if type(value) is float and value != value:  # how pandas writes a gap
            return value
        level = plain_level(value)
        if level in self:
            return self[level]
        kind = kind_of(value)
        if kind == "category":
            return self.get(parse(str(level), "number"), math.nan)
        meaning = level if kind == "number" else read_value(kind, value)
        spellings = self._spellings.get((kind, meaning), [])
        if len(spellings) > 1:  # such as "7" and "007": the plain spelling wins, if it is there
            plain = {str(value), str(value).removesuffix(".0")}.intersection(spellings)
            if not plain:
                raise CellError(value, f"which could be any of the levels {spellings}; pass it as text")
            spellings = [min(plain, key=len)]
        return self[spellings[0]] if spellings else math.nan

    @cached_property
    def lexicon(self) -> Lexicon:
        """The levels that are text, for compiled code."""
        return lexicon_of({text.encode(errors="surrogatepass"): self[text] for text in self if isinstance(text, str)})

    @cached_property
    def _spellings(self) -> dict[tuple[str, Any], list[str]]:
        """The text levels that spell each number, date or time."""
        spellings: dict[tuple[str, Any], list[str]] = {}
        for text in (level for level in self if isinstance(level, str)):
            for kind in ("number", "date", "time"):
                if (value := parse(text, kind)) is not text:
                    meaning = value if kind == "number" else read_value(kind, value)
                    spellings.setdefault((kind, meaning), []).append(text)
        return spellings


def learn_levels(values: list[Any], codes: np.ndarray, known: tuple[Level, ...]) -> tuple[Level, ...]:
    """`known`, then the other levels among `values` (given in order of appearance) by falling frequency."""
    levels = list(map(plain_level, values))
    texts = {level for level in levels if isinstance(level, str)}
    # In a column that mixes 7 and "7", they are one level.
    merged, levels = factorize_objects(
        [str(level) if level is not None and str(level) in texts else level for level in levels]
    )
    counts = np.bincount(merged, np.bincount(codes))
    if known:
        numbers = LevelNumbers(known)
        counts[merged[[not math.isnan(numbers[value]) for value in values]]] = 0
    order = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
    return known + tuple(level for code in order.tolist() if (level := levels[code]) is not None)
