"""Eight numbers in one vector register, for compiled code.

Lanes take Python's arithmetic, bitwise and comparison operators, with each other and with scalars, and `lanes[k]`
reads one. `where`, `minimum`, `maximum`, `astype` and `view` also take plain scalars. LLVM picks the instructions,
so the same source runs on any processor, and gives the same bits since nothing is fused or reordered.
"""

import operator
from collections.abc import Callable, Iterable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from ensemblage.engine.native.machine import I32, LOW, address, call_llvm, instruction

LANES = 8

Lanes = Any  # For annotations: lanes exist only in compiled code.

_ORDERS = bytes(
    lane for chosen in range(2**LANES) for bit in (1, 0) for lane in range(LANES) if chosen >> lane & 1 == bit
)


class LanesType(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Lanes({dtype})")


@register_model(LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: LanesType) -> None:
        super().__init__(manager, kind, ir.VectorType(manager.lookup(kind.dtype).get_value_type(), LANES))


def _common_type(*kinds: Any) -> Any:
    """Scalars take on the type of the lanes that they meet."""
    vectors = {kind for kind in kinds if isinstance(kind, LanesType)}
    if len(vectors) > 1:
        raise TypeError(f"Lanes of different types meet: {kinds}")
    if vectors:
        return vectors.pop()
    return types.float64 if any(isinstance(kind, types.Float) for kind in kinds) else types.int64


def _item_type(kind: Any) -> Any:
    return kind.dtype if isinstance(kind, LanesType) else kind


def _like(kind: Any, dtype: Any) -> Any:
    return LanesType(dtype) if isinstance(kind, LanesType) else dtype


def _shuffle(builder: Any, vector: Any, order: Any) -> Any:
    return builder.shuffle_vector(vector, vector.type(ir.Undefined), ir.VectorType(I32, len(order))(list(order)))


def _spread(context: Any, builder: Any, value: Any, kind: Any, wanted: Any) -> Any:
    if kind == wanted:
        return value
    value = context.cast(builder, value, kind, _item_type(wanted))
    if not isinstance(wanted, LanesType):
        return value
    first = builder.insert_element(context.get_value_type(wanted)(ir.Undefined), value, I32(0))
    return _shuffle(builder, first, [0] * LANES)


def _operands(context: Any, builder: Any, kinds: Any, values: Any) -> tuple[bool, list[Any]]:
    wanted = _common_type(*kinds)
    spread = [_spread(context, builder, value, kind, wanted) for value, kind in zip(values, kinds, strict=True)]
    return isinstance(_item_type(wanted), types.Float), spread


def _compare(builder: Any, symbol: str, is_float: bool, first: Any, second: Any) -> Any:
    return (builder.fcmp_ordered if is_float else builder.icmp_signed)(symbol, first, second)


def _define_operator(function: Any, emit: Callable[..., Any], result: Any = None) -> None:
    def typer(first: Any, second: Any) -> Any:
        if isinstance(first, LanesType) or isinstance(second, LanesType):
            return result or _common_type(first, second)

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        is_float, operands = _operands(context, builder, signature.args, args)
        return emit(builder, is_float, *operands)

    type_callable(function)(lambda _: typer)
    for kinds in ((LanesType, LanesType), (LanesType, types.Number), (types.Number, LanesType)):
        lower_builtin(function, *kinds)(lower)


for _name, _opcodes in {
    "add": ("add", "fadd"),
    "sub": ("sub", "fsub"),
    "mul": ("mul", "fmul"),
    "truediv": (None, "fdiv"),
    "and": ("and_", None),
    "or": ("or_", None),
    "xor": ("xor", None),
    "lshift": ("shl", None),
    "rshift": ("ashr", None),
}.items():
    for _method in (f"__{_name}__", f"__i{_name}__"):
        _define_operator(
            getattr(operator, _method),
            lambda builder, is_float, a, b, opcodes=_opcodes: getattr(builder, opcodes[is_float])(a, b),
        )

for _name, _symbol in {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "==", "ne": "!="}.items():
    _define_operator(
        getattr(operator, _name),
        lambda builder, is_float, a, b, symbol=_symbol: _compare(builder, symbol, is_float, a, b),
        LanesType(types.boolean),
    )


@type_callable(operator.getitem)
def _type_one_lane(_: Any) -> Any:
    return lambda lanes, lane: lanes.dtype if isinstance(lanes, LanesType) else None


@lower_builtin(operator.getitem, LanesType, types.Integer)
def _one_lane(_: Any, builder: Any, __: Any, args: Any) -> Any:
    return builder.extract_element(*args)


@instruction
def full(_: Any, value: Any, dtype: Any) -> Any:
    result = LanesType(dtype.dtype)
    return result(value, dtype), lambda context, builder, _, args: _spread(context, builder, args[0], value, result)


@instruction
def lane_numbers(_: Any) -> Any:
    return LanesType(types.int32)(), lambda *_: ir.VectorType(I32, LANES)(list(range(LANES)))


@instruction
def where(_: Any, condition: Any, chosen: Any, otherwise: Any) -> Any:
    """A choice without a branch."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        choice = builder.select(args[0], *_operands(context, builder, (chosen, otherwise), args[1:])[1])
        # Without this mark, LLVM turns a scalar choice in a loop back into a branch.
        choice.set_metadata("unpredictable", builder.module.add_metadata([]))
        return choice

    return _common_type(chosen, otherwise)(condition, chosen, otherwise), emit


def _extreme(symbol: str, unsigned: bool = False) -> Callable[..., Any]:
    def extreme(_: Any, first: Any, second: Any) -> Any:
        def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
            is_float, (a, b) = _operands(context, builder, (first, second), args)
            wins = builder.icmp_unsigned(symbol, a, b) if unsigned else _compare(builder, symbol, is_float, a, b)
            return builder.select(wins, a, b)

        return _common_type(first, second)(first, second), emit

    return instruction(extreme)


# Where the first argument is NaN, these give the second.
minimum, maximum = _extreme("<"), _extreme(">")
unsigned_minimum = _extreme("<", unsigned=True)


def _reduction(combine: Callable[..., Any]) -> Callable[..., Any]:
    def reduce(_: Any, lanes: Any) -> Any:
        def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
            vector = args[0]
            for half in (4, 2, 1):
                halves = (_shuffle(builder, vector, range(half)), _shuffle(builder, vector, range(half, 2 * half)))
                vector = combine(builder, isinstance(lanes.dtype, types.Float), *halves)
            return builder.extract_element(vector, I32(0))

        return lanes.dtype(lanes), emit

    return instruction(reduce)


total = _reduction(lambda builder, is_float, a, b: builder.fadd(a, b) if is_float else builder.add(a, b))
union = _reduction(lambda builder, _, a, b: builder.or_(a, b))
greatest = _reduction(lambda builder, is_float, a, b: builder.select(_compare(builder, ">", is_float, a, b), a, b))


@instruction
def bits_of(_: Any, mask: Any) -> Any:
    """The outcome of a comparison as an integer, with bit k for lane k."""

    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        return builder.zext(builder.bitcast(args[0], ir.IntType(LANES)), ir.IntType(64))

    return types.int64(mask), emit


def _permute(builder: Any, vector: Any, order: Any) -> Any:
    result = vector
    for lane in range(LANES):
        item = builder.extract_element(vector, builder.extract_element(order, I32(lane)))
        result = builder.insert_element(result, item, I32(lane))
    return result


@instruction
def pick(_: Any, lanes: Any, order: Any) -> Any:
    """`lanes[order]`"""
    return lanes(lanes, order), lambda _, builder, __, args: _permute(builder, *args)


@instruction
def chosen_first(_: Any, lanes: Any, chosen: Any) -> Any:
    """The lanes whose bits are set in `chosen`, then the others, each in their order."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        orders = context.insert_unique_const(builder.module, "lane_orders", cgutils.make_bytearray(_ORDERS))
        packed = builder.bitcast(orders, ir.VectorType(ir.IntType(8), LANES).as_pointer())
        order = builder.zext(builder.load(builder.gep(packed, [args[1]]), align=1), ir.VectorType(I32, LANES))
        return _permute(builder, args[0], order)

    return lanes(lanes, types.int64), emit


@instruction
def astype(_: Any, value: Any, dtype: Any) -> Any:
    """Convert to another type. Floats become the nearest integer, and must fit."""
    source, target = _item_type(value), dtype.dtype
    result = _like(value, target)

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        number, wanted, wider = args[0], context.get_value_type(result), target.bitwidth > source.bitwidth
        if isinstance(source, types.Integer):
            if isinstance(target, types.Float):
                return builder.sitofp(number, wanted)
            return (builder.sext if wider else builder.trunc)(number, wanted)
        if isinstance(target, types.Float):
            return (builder.fpext if wider else builder.fptrunc)(number, wanted)
        suffix = f"{f'v{LANES}' if isinstance(value, LanesType) else ''}f{source.bitwidth}"
        return builder.fptosi(call_llvm(builder, f"llvm.rint.{suffix}", number.type, number), wanted)

    return result(value, dtype), emit


@instruction
def view(_: Any, value: Any, dtype: Any) -> Any:
    """The same bits as another type."""
    result = _like(value, dtype.dtype)
    return result(value, dtype), lambda context, builder, _, a: builder.bitcast(a[0], context.get_value_type(result))


@instruction
def load_each(_: Any, array: Any, index: Any) -> Any:
    """An int32, `array[index]`, in every lane."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        # As a float it is one load. As an integer, LLVM adds a shuffle.
        place = builder.bitcast(address(context, builder, array, *args), ir.FloatType().as_pointer())
        lanes = _spread(context, builder, builder.load(place), types.float32, LanesType(types.float32))
        return builder.bitcast(lanes, ir.VectorType(I32, LANES))

    return LanesType(types.int32)(array, types.int64), emit


def _vector_address(context: Any, builder: Any, array: Any, args: Any) -> Any:
    place = address(context, builder, array, args[0], args[1], LANES)
    return builder.bitcast(place, context.get_value_type(LanesType(array.dtype)).as_pointer())


@instruction
def load(_: Any, array: Any, index: Any) -> Any:
    """`array[index : index + 8]`"""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.load(_vector_address(context, builder, array, args), align=1)

    return LanesType(array.dtype)(array, types.int64), emit


@instruction
def load_some(_: Any, array: Any, index: Any, count: Any) -> Any:
    """`load`, but only the first `count` lanes are read, and the others are zero."""
    result = LanesType(array.dtype)

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        lanes = cgutils.alloca_once_value(builder, context.get_value_type(result)(None))
        with builder.if_else(builder.icmp_signed("<", args[2], args[2].type(LANES)), likely=False) as (few, all_eight):
            with few, cgutils.for_range(builder, args[2]) as loop:
                item = builder.load(address(context, builder, array, args[0], builder.add(args[1], loop.index)))
                builder.store(builder.insert_element(builder.load(lanes), item, loop.index), lanes)
            with all_eight:
                builder.store(builder.load(_vector_address(context, builder, array, args), align=1), lanes)
        return builder.load(lanes)

    return result(array, types.int64, types.int64), emit


@instruction
def store(_: Any, array: Any, index: Any, value: Any) -> Any:
    """`array[index : index + 8] = value`"""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
        lanes = _spread(context, builder, args[2], value, LanesType(array.dtype))
        builder.store(lanes, _vector_address(context, builder, array, args), align=1)

    return types.void(array, types.int64, value), emit


@instruction
def store_pairs(_: Any, array: Any, index: Any, evens: Any, odds: Any) -> Any:
    """`array[index : index + 16]` gets the lanes of `evens` and `odds` in turn."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
        for half in (0, LANES // 2):
            order = ir.VectorType(I32, LANES)([half + lane // 2 + lane % 2 * LANES for lane in range(LANES)])
            place = _vector_address(context, builder, array, (args[0], builder.add(args[1], args[1].type(2 * half))))
            builder.store(builder.shuffle_vector(args[2], args[3], order), place, align=1)

    return types.void(array, types.int64, evens, odds), emit


def collect(context: Any, builder: Any, array: Any, places: Iterable[Any]) -> Any:
    """Emit a load from each address into the next lane. Any further lanes are zero."""
    lanes = context.get_value_type(LanesType(array.dtype))(None)
    for lane, place in enumerate(places):
        lanes = builder.insert_element(lanes, builder.load(place), I32(lane))
    return lanes


def _lane_address(context: Any, builder: Any, array: Any, args: Any, lane: int) -> Any:
    # Moving offsets out of the vector two at a time is a fifth faster.
    word = args[1].type
    both = builder.extract_element(builder.bitcast(args[2], ir.VectorType(word, LANES // 2)), I32(lane // 2))
    offset = builder.lshr(both, word(32)) if lane % 2 else builder.and_(both, word(LOW))
    return address(context, builder, array, args[0], builder.add(args[1], offset))


@instruction
def gather(_: Any, array: Any, base: Any, offsets: Any, count: Any) -> Any:
    """`array[base + offsets]` in the first `count` lanes, a constant, and zero in the others."""
    if not isinstance(count, types.IntegerLiteral):
        return None
    result = LanesType(array.dtype)

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        places = (_lane_address(context, builder, array, args, lane) for lane in range(count.literal_value))
        return collect(context, builder, array, places)

    return result(array, types.int64, offsets, count), emit


@instruction
def gather_at(_: Any, array: Any, base: Any, step: Any, indices: Any, first: Any) -> Any:
    """`array[base + step * indices[first : first + 8]]`"""
    result = LanesType(array.dtype)

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        def place(lane: int) -> Any:
            index = builder.load(address(context, builder, indices, args[3], builder.add(args[4], args[4].type(lane))))
            offset = builder.mul(args[2], builder.sext(index, args[2].type))
            return address(context, builder, array, args[0], builder.add(args[1], offset))

        return collect(context, builder, array, map(place, range(LANES)))

    return result(array, types.int64, types.int64, indices, types.int64), emit


@instruction
def scatter_add(_: Any, array: Any, base: Any, offsets: Any, amount: Any, count: Any) -> Any:
    """`array[base + offsets] += amount` for the first `count` lanes, at least one."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
        done = builder.append_basic_block()
        for lane in range(LANES):
            place = _lane_address(context, builder, array, args, lane)
            builder.store(builder.add(builder.load(place), args[3]), place)
            more = builder.append_basic_block()
            builder.cbranch(builder.icmp_signed(">", args[4], cgutils.intp_t(lane + 1)), more, done)
            builder.position_at_end(more)
        builder.branch(done)
        builder.position_at_end(done)

    return types.void(array, types.int64, offsets, array.dtype, types.int64), emit
