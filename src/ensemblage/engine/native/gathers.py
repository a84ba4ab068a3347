"""Lanes from scattered places, for which the indices need not be loaded one by one."""

from collections.abc import Iterable
from typing import Any

from numba import types

from ensemblage.engine.native.lanes import LANES, LanesType, collect
from ensemblage.engine.native.machine import I32, address, instruction


def _collect_at(context: Any, builder: Any, array: Any, args: Any, offsets: Iterable[Any]) -> Any:
    places = (address(context, builder, array, args[0], builder.add(args[1], offset)) for offset in offsets)
    return collect(context, builder, array, places)


@instruction
def load_every(_: Any, array: Any, index: Any, step: Any) -> Any:
    """`array[index::step][:8]`"""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return _collect_at(context, builder, array, args, (builder.mul(args[2], args[2].type(k)) for k in range(LANES)))

    return LanesType(array.dtype)(array, types.int64, types.int64), emit


@instruction
def gather_by_bytes(_: Any, array: Any, base: Any, first: Any, second: Any) -> Any:
    """`array[base + byte]` for each byte of two int32s, from the little end."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        parts = (builder.and_(builder.lshr(word, I32(k)), I32(0xFF)) for word in args[2:] for k in (0, 8, 16, 24))
        return _collect_at(context, builder, array, args, (builder.zext(part, args[1].type) for part in parts))

    return LanesType(array.dtype)(array, types.int64, types.int32, types.int32), emit
