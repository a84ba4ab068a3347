"""Pointers and single machine instructions, for compiled code."""

import operator
from collections.abc import Callable
from typing import Any, cast

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

I32 = ir.IntType(32)
LOW = 0xFFFFFFFF

# Widens an integer, since a tuple's fields must keep their types and a helper is built once per type of argument.
as_int = cast(Callable[[Any], int], np.int64)


def instruction(define: Callable[..., Any]) -> Callable[..., Any]:
    """Numba's `intrinsic`, typed for callers. `define` takes types, and gives a signature and an emitter of code."""
    return intrinsic(define)


def address(context: Any, builder: Any, kind: Any, array: Any, index: Any, span: int = 1) -> Any:
    """Emit the address of `span` items of a pointer, or of a flat array with its bounds checked."""
    if isinstance(kind, types.Array):
        fields = context.make_array(kind)(context, builder, array)
        for end in (index, builder.add(index, index.type(span - 1))):
            cgutils.do_boundscheck(context, builder, end, fields.nitems)
        array = fields.data
    return builder.gep(array, [index])


def call_llvm(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


class Pointer(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Pointer({dtype})")


register_model(Pointer)(models.PointerModel)
type_callable(operator.getitem)(
    lambda _: lambda pointer, index: pointer.dtype if isinstance(pointer, Pointer) else None
)
type_callable(operator.setitem)(
    lambda _: lambda pointer, index, item: types.void if isinstance(pointer, Pointer) else None
)


def _item_address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return builder.gep(args[0], [context.cast(builder, args[1], signature.args[1], types.int64)])


@lower_builtin(operator.getitem, Pointer, types.Integer)
def _read(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    place = _item_address(context, builder, signature, args)
    return place if isinstance(signature.return_type, types.Record) else builder.load(place)  # A record is a view.


@lower_builtin(operator.setitem, Pointer, types.Integer, types.Any)
def _write(context: Any, builder: Any, signature: Any, args: Any) -> None:
    item = context.cast(builder, args[2], signature.args[2], signature.args[0].dtype)
    builder.store(item, _item_address(context, builder, signature, args))


def _bare_type(kind: Any) -> Any:
    if isinstance(kind, types.Array) and not numba.config.BOUNDSCHECK:
        return Pointer(kind.dtype)
    if isinstance(kind, types.BaseTuple):
        return types.BaseTuple.from_types([_bare_type(part) for part in kind], getattr(kind, "instance_class", None))
    return kind


@instruction
def bare(_: Any, value: Any) -> Any:
    """`value` with each flat array in it, at any depth of tuples, turned into a pointer.

    A pointer is one word where an array is seven, and it never wraps a negative index, so the code is quicker
    to compile and to run. Under NUMBA_BOUNDSCHECK=1 arrays stay arrays and every access is checked.
    """

    def strip(context: Any, builder: Any, kind: Any, item: Any) -> Any:
        if _bare_type(kind) == kind:
            return item
        if isinstance(kind, types.Array):
            return context.make_array(kind)(context, builder, item).data
        parts = [strip(context, builder, part, builder.extract_value(item, i)) for i, part in enumerate(kind)]
        return context.make_tuple(builder, _bare_type(kind), parts)

    return _bare_type(value)(value), lambda context, builder, _, args: strip(context, builder, value, args[0])


@instruction
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Start fetching `array[index]` into the cache. Any index is harmless."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
        if isinstance(array, Pointer):
            place = builder.bitcast(builder.gep(args[0], [args[1]]), cgutils.voidptr_t)
            call_llvm(builder, "llvm.prefetch.p0", ir.VoidType(), place, I32(0), I32(3), I32(1))

    return types.void(array, types.int64), emit


@instruction
def load_word(_: Any, array: Any, index: Any) -> Any:
    """The eight bytes from `array[index]` on, as one integer."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        place = address(context, builder, array, args[0], args[1], 8)
        return builder.load(builder.bitcast(place, ir.IntType(64).as_pointer()), align=1)

    return types.int64(array, types.int64), emit


@instruction
def trailing_zeros(_: Any, bits: Any) -> Any:
    return types.int64(types.int64), lambda _, builder, __, args: builder.cttz(args[0], cgutils.false_bit)


@instruction
def count_bits(_: Any, bits: Any) -> Any:
    return types.int64(types.int64), lambda _, builder, __, args: builder.ctpop(args[0])


@instruction
def bit_length(_: Any, number: Any) -> Any:
    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        return builder.sub(args[0].type(64), builder.ctlz(args[0], cgutils.false_bit))

    return types.int64(types.int64), emit


@instruction
def shift_down(_: Any, bits: Any, places: Any) -> Any:
    """`bits >> places`, filling with zeros."""
    return types.int64(types.int64, types.int64), lambda _, builder, __, args: builder.lshr(*args)


@instruction
def high_product(_: Any, first: Any, second: Any) -> Any:
    """The upper word of an unsigned product."""

    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        product = builder.mul(*(builder.zext(factor, ir.IntType(128)) for factor in args))
        return builder.trunc(builder.lshr(product, product.type(64)), args[0].type)

    return types.int64(types.int64, types.int64), emit


@instruction
def unsigned_less(_: Any, first: Any, second: Any) -> Any:
    signature = types.boolean(types.int64, types.int64)
    return signature, lambda _, builder, __, args: builder.icmp_unsigned("<", *args)


@instruction
def pack(_: Any, high: Any, low: Any) -> Any:
    """Two 32-bit numbers in one word: `word >> 32` and `word & LOW` take them out. `low` is not negative."""

    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        return builder.or_(builder.shl(args[0], args[0].type(32)), args[1])

    return types.int64(types.int64, types.int64), emit
