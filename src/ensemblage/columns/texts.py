"""Columns of Arrow strings, which is how pandas, Polars and Arrow itself all hand over text."""

from typing import Any

import numpy as np

from ensemblage.columns.column import Column
from ensemblage.columns.levels import LevelNumbers
from ensemblage.engine.lexicon import UNKNOWN, look_up
from ensemblage.engine.native.memory import frozen

FEW_TEXTS = 48  # Up to these many, listing the strings is quickest.

_OFFSET_TYPES = {"string": np.int32, "large_string": np.int64}
_SHORT_CHUNK = 1000  # Chunks of fewer rows cost more to open than to look up.


def text_column(chunks: Any) -> Column:
    """From a chunked Arrow array of strings, or a dictionary-encoded one of anything."""
    if len(chunks) <= FEW_TEXTS:
        return Column(chunks.to_pylist(), categorical=True)
    if not hasattr(chunks.type, "index_type"):
        # A null with a code of its own saves filling the gaps, but pyarrow takes a null view for "".
        is_view = str(chunks.type) == "string_view"
        chunks = chunks.dictionary_encode("mask" if is_view else "encode")
    array = chunks.chunk(0) if chunks.num_chunks == 1 else chunks.combine_chunks()
    codes = array.indices.cast("int64").fill_null(-1) if array.null_count else array.indices
    return Column([*array.dictionary.to_pylist(), None], codes.to_numpy(), categorical=True)


def number_texts(chunks: Any, numbers: LevelNumbers) -> np.ndarray:
    """`text_column` as the numbers of known levels, which are looked up in Arrow's own buffers where that pays."""
    n_rows = len(chunks)
    offset_type = _OFFSET_TYPES.get(str(chunks.type)) if n_rows > FEW_TEXTS else None
    if offset_type is None or (chunks.num_chunks - 1) * _SHORT_CHUNK > n_rows:
        return text_column(chunks).to_floats("category", numbers.__getitem__)
    floats, end, n_unknown = np.empty(n_rows), 0, 0
    for chunk in filter(len, chunks.chunks):
        first, end = end, end + len(chunk)
        n_unknown += _look_up(chunk, offset_type, numbers, floats[first:end])
    if n_unknown and (rows := np.flatnonzero(floats == UNKNOWN)).size:  # They may be other spellings of levels.
        floats[rows] = text_column(chunks.take(rows)).to_floats("category", numbers.__getitem__)
    return floats


def _look_up(chunk: Any, offset_type: type, numbers: LevelNumbers, floats: np.ndarray) -> int:
    (validity, offsets, text), first, end = chunk.buffers(), chunk.offset, chunk.offset + len(chunk)
    starts = np.frombuffer(offsets, offset_type, end + 1)[first:].astype(np.int64, copy=False)
    n_unknown = look_up(*numbers.lexicon, frozen(starts), frozen(np.frombuffer(text or b"", np.uint8)), floats)
    if chunk.null_count:
        bits = np.unpackbits(np.frombuffer(validity, np.uint8)[first // 8 : end // 8 + 1], bitorder="little")
        floats[np.flatnonzero(bits[first % 8 :][: len(floats)] == 0)] = np.nan
    return n_unknown
