"""The processor's vector of floats, as a type that kernels can load, compute with and store.

Numba's own vectoriser begins each loop with checks and ends it with scalars, which on a row of 64
floats take longer than the work. A matrix here needs contiguous rows, and may be a view.
"""

import operator
import platform
from typing import Any

from llvmlite import binding, ir
from numba import config, types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

_FEATURES = (
    binding.get_host_cpu_features().flatten()
    if config.CPU_FEATURES is None
    else config.CPU_FEATURES
).split(",")
_IS_ARM = platform.machine().lower() in ("arm64", "aarch64")

LANES = 4 if _IS_ARM else 16 if "+avx512f" in _FEATURES else 8
HAS_BFLOAT16 = LANES == 16 and "+avx512bf16" in _FEATURES

FLOAT, INT32 = ir.FloatType(), ir.IntType(32)
VECTOR = ir.VectorType(FLOAT, LANES)


class _VectorType(types.Type):  # type: ignore[misc]
    pass


vector_type = _VectorType("Vector")
register_model(_VectorType)(lambda manager, kind: models.PrimitiveModel(manager, kind, VECTOR))


def broadcast(builder: Any, scalar: Any) -> Any:
    """Emit a vector with `scalar` in every lane."""
    blank = ir.VectorType(scalar.type, LANES)(ir.Undefined)
    first_lane = builder.insert_element(blank, scalar, INT32(0))
    return builder.shuffle_vector(first_lane, blank, ir.VectorType(INT32, LANES)([0] * LANES))


def call(builder: Any, name: str, result_type: Any, *arguments: Any) -> Any:
    """Emit a call of one of LLVM's own functions."""
    signature = ir.FunctionType(result_type, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


def emit_multiply_add(builder: Any, left: Any, right: Any, sums: Any) -> Any:
    """Emit `sums + left * right`, for vectors."""
    return call(builder, f"llvm.fmuladd.v{LANES}f32", VECTOR, left, right, sums)


def first_lanes(builder: Any, count: Any) -> Any:
    """Emit the mask of the first `count` lanes."""
    lanes = ir.VectorType(INT32, LANES)(list(range(LANES)))
    return builder.icmp_signed("<", lanes, broadcast(builder, builder.trunc(count, INT32)))


def emit_prefetch(builder: Any, pointer: Any) -> None:
    """Emit a request for this address's cache line, which need not be valid."""
    for_reading, second_level, data_cache = INT32(0), INT32(2), INT32(1)
    address = builder.bitcast(pointer, cgutils.voidptr_t)
    call(builder, "llvm.prefetch.p0", ir.VoidType(), address, for_reading, second_level, data_cache)


def locate(context: Any, builder: Any, signature: Any, arguments: Any) -> tuple[Any, Any]:
    """The address of a matrix's row and column, and how many columns there are from that one on."""
    matrix = context.make_array(signature.args[0])(context, builder, arguments[0])
    row, column = arguments[1:3]
    row_offset = builder.mul(row, builder.extract_value(matrix.strides, 0))
    start = builder.gep(builder.bitcast(matrix.data, cgutils.voidptr_t), [row_offset])
    address = builder.gep(builder.bitcast(start, FLOAT.as_pointer()), [column])
    remaining = builder.sub(builder.extract_value(matrix.shape, 1), column)
    return builder.bitcast(address, VECTOR.as_pointer()), remaining


def _locate_flat(context: Any, builder: Any, signature: Any, arguments: Any) -> tuple[Any, Any]:
    """`locate` for a contiguous array, an offset into it and a count."""
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.bitcast(builder.gep(data, [arguments[1]]), VECTOR.as_pointer()), arguments[2]


def _if_whole(builder: Any, remaining: Any) -> Any:
    # A mask is slow on some processors, so only the end of a row gets one.
    return builder.if_else(builder.icmp_signed(">=", remaining, remaining.type(LANES)), likely=True)


def _loading(array: Any, find: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address, remaining = find(context, builder, signature, arguments)
        result = cgutils.alloca_once(builder, VECTOR)
        with _if_whole(builder, remaining) as (whole, partial):
            with whole:
                builder.store(builder.load(address, align=4), result)
            with partial:
                terms = address, INT32(4), first_lanes(builder, remaining), VECTOR(None)
                name = f"llvm.masked.load.v{LANES}f32.p0"
                builder.store(call(builder, name, VECTOR, *terms), result)
        return builder.load(result)

    return vector_type(array, types.int64, types.int64), generate


def _storing(array: Any, find: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address, remaining = find(context, builder, signature, arguments)
        with _if_whole(builder, remaining) as (whole, partial):
            with whole:
                builder.store(arguments[3], address, align=4)
            with partial:
                terms = arguments[3], address, INT32(4), first_lanes(builder, remaining)
                call(builder, f"llvm.masked.store.v{LANES}f32.p0", ir.VoidType(), *terms)

    return types.none(array, types.int64, types.int64, vector_type), generate


@intrinsic  # type: ignore[untyped-decorator]
def load(_typing_context: Any, matrix: Any, _row: Any, _column: Any) -> Any:
    """The vector that starts at a row and a column, with zeros beyond the end of the row."""
    return _loading(matrix, locate)


@intrinsic  # type: ignore[untyped-decorator]
def store(_typing_context: Any, matrix: Any, _row: Any, _column: Any, _values: Any) -> Any:
    """Write as much of a vector as the row has room for."""
    return _storing(matrix, locate)


@intrinsic  # type: ignore[untyped-decorator]
def load_flat(_typing_context: Any, array: Any, _offset: Any, _count: Any) -> Any:
    """Up to `count` floats from a flat offset into a contiguous array, and zeros after them."""
    return _loading(array, _locate_flat)


@intrinsic  # type: ignore[untyped-decorator]
def store_flat(_typing_context: Any, array: Any, _offset: Any, _count: Any, _values: Any) -> Any:
    """Write up to `count` of the lanes where `load_flat` would read them."""
    return _storing(array, _locate_flat)


@intrinsic  # type: ignore[untyped-decorator]
def prefetch(_typing_context: Any, matrix: Any, _row: Any, _column: Any) -> Any:
    """Begin to fetch a vector into the cache."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        emit_prefetch(builder, locate(context, builder, signature, arguments)[0])

    return types.none(matrix, types.int64, types.int64), generate


def _alike(context: Any, builder: Any, signature: Any, arguments: Any) -> list[Any]:
    """The arguments in the type of the result, so a number fills all lanes where that is a vector."""
    values = [
        value if kind == vector_type else context.cast(builder, value, kind, types.float32)
        for kind, value in zip(signature.args, arguments, strict=True)
    ]
    widens = signature.return_type == vector_type
    return [broadcast(builder, one) if widens and one.type == FLOAT else one for one in values]


def _widest(*kinds: Any) -> Any:
    return (vector_type if vector_type in kinds else types.float32)(*kinds)


def _define(operation: Any, instruction: str) -> None:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        operands = _alike(context, builder, signature, arguments)
        return getattr(builder, instruction)(*operands, flags=("contract",))

    type_callable(operation)(lambda _: lambda a, b: vector_type if vector_type in (a, b) else None)
    for kinds in (
        (vector_type, vector_type),
        (vector_type, types.Number),
        (types.Number, vector_type),
    ):
        lower_builtin(operation, *kinds)(generate)


for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    _define(getattr(operator, _name), _instruction)
    _define(getattr(operator, f"i{_name}"), _instruction)


@intrinsic  # type: ignore[untyped-decorator]
def filled(_typing_context: Any, number: Any) -> Any:
    """The vector with this number in every lane."""
    return vector_type(number), lambda *arguments: _alike(*arguments)[0]


@intrinsic  # type: ignore[untyped-decorator]
def lane_numbers(_typing_context: Any) -> Any:
    """The vector 0, 1, 2 and so on."""
    return vector_type(), lambda *_: VECTOR(list(map(float, range(LANES))))


@intrinsic  # type: ignore[untyped-decorator]
def if_above(_typing_context: Any, value: Any, limit: Any, then: Any, otherwise: Any) -> Any:
    """`then if value > limit else otherwise`, for numbers or lane by lane."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        value, limit, then, otherwise = _alike(context, builder, signature, arguments)
        return builder.select(builder.fcmp_ordered(">", value, limit), then, otherwise)

    return _widest(value, limit, then, otherwise), generate


@intrinsic  # type: ignore[untyped-decorator]
def low_bits_as_exponent(_typing_context: Any, value: Any) -> Any:
    """Two to the power of the whole number in the lowest bits of a float, or of each lane."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        (value,) = _alike(context, builder, signature, arguments)
        whole = INT32 if value.type == FLOAT else ir.VectorType(INT32, LANES)
        exponent = builder.add(builder.bitcast(value, whole), whole(127))
        return builder.bitcast(builder.shl(exponent, whole(23)), value.type)

    return _widest(value), generate


@intrinsic  # type: ignore[untyped-decorator]
def square_root(_typing_context: Any, _values: Any) -> Any:
    """The square root of each lane."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return call(builder, f"llvm.sqrt.v{LANES}f32", VECTOR, *arguments)

    return vector_type(vector_type), generate


@intrinsic  # type: ignore[untyped-decorator]
def total(_typing_context: Any, _values: Any) -> Any:
    """The sum of a vector's lanes, in a fixed order."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        sums, distance = arguments[0], LANES
        while distance := distance // 2:
            order = ir.VectorType(INT32, LANES)([lane ^ distance for lane in range(LANES)])
            sums = builder.fadd(sums, builder.shuffle_vector(sums, sums, order))
        return builder.extract_element(sums, INT32(0))

    return types.float32(vector_type), generate


@intrinsic  # type: ignore[untyped-decorator]
def floats_at(_typing_context: Any, _address: Any, _count: Any) -> Any:
    """The floats at an address, as a matrix of one row."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address, count = arguments
        matrix, size = context.make_array(signature.return_type)(context, builder), count.type(4)
        context.populate_array(
            matrix,
            data=builder.inttoptr(address, FLOAT.as_pointer()),
            shape=[count.type(1), count],
            strides=[builder.mul(count, size), size],
            itemsize=size,
            meminfo=None,
        )
        return matrix._getvalue()

    return types.float32[:, ::1](types.int64, types.int64), generate
