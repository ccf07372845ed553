"""A square of as many vectors as a vector has lanes, which stays in the processor's registers.

With one factor held there, a small product is a single loop with nothing to set up. A square is
read and written whole, so its matrix must reach that far.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from compolab.learners.neural.kernels.vectors import (
    FLOAT,
    INT32,
    LANES,
    VECTOR,
    broadcast,
    emit_multiply_add,
    locate,
    vector_type,
)

_square = types.UniTuple(vector_type, LANES)
_PLACE = types.int64, types.int64


def _addresses(context: Any, builder: Any, signature: Any, arguments: Any) -> list[Any]:
    """Where each of a square's vectors is, given a matrix, a row and a column."""
    matrix, row, column = arguments[:3]
    rows = (builder.add(row, row.type(offset)) for offset in range(LANES))
    return [locate(context, builder, signature, (matrix, own, column))[0] for own in rows]


def _numbers(context: Any, builder: Any, signature: Any, arguments: Any) -> list[Any]:
    """The floats from a matrix's row and column on, each in every lane of a vector."""
    first = builder.bitcast(locate(context, builder, signature, arguments)[0], FLOAT.as_pointer())
    addresses = (builder.gep(first, [INT32(offset)]) for offset in range(LANES))
    return [broadcast(builder, builder.load(address)) for address in addresses]


@intrinsic  # type: ignore[untyped-decorator]
def zero_square(_typing_context: Any) -> Any:
    """A square of zeros."""
    return _square(), lambda _, builder, *__: cgutils.pack_array(builder, [VECTOR(None)] * LANES)


@intrinsic  # type: ignore[untyped-decorator]
def load_square(_typing_context: Any, matrix: Any, _row: Any, _column: Any) -> Any:
    """The square whose corner is at a row and a column."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        addresses = _addresses(context, builder, signature, arguments)
        return cgutils.pack_array(builder, [builder.load(place, align=4) for place in addresses])

    return _square(matrix, *_PLACE), generate


@intrinsic  # type: ignore[untyped-decorator]
def store_square(_typing_context: Any, matrix: Any, _row: Any, _column: Any, _values: Any) -> Any:
    """Write a square where `load_square` would read it."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        for offset, address in enumerate(_addresses(context, builder, signature, arguments)):
            builder.store(builder.extract_value(arguments[3], offset), address, align=4)

    return types.none(matrix, *_PLACE, _square), generate


@intrinsic  # type: ignore[untyped-decorator]
def transposed(_typing_context: Any, _values: Any) -> Any:
    """The square's transpose."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        rows, half = cgutils.unpack_tuple(builder, arguments[0]), LANES // 2
        lanes = [lane // 2 + lane % 2 * LANES for lane in range(LANES)]
        interleavings = [
            ir.VectorType(INT32, LANES)([first + lane for lane in lanes]) for first in (0, half)
        ]
        # Interleaving the upper half of the rows with the lower half, log₂ times, transposes them.
        for _ in range(half.bit_length()):
            rows = [
                builder.shuffle_vector(rows[index], rows[index + half], interleaving)
                for index in range(half)
                for interleaving in interleavings
            ]
        return cgutils.pack_array(builder, rows)

    return _square(_square), generate


@intrinsic  # type: ignore[untyped-decorator]
def times_square(
    _typing_context: Any, matrix: Any, _row: Any, _column: Any, _factor: Any, _start: Any
) -> Any:
    """`start + matrix[row, column : column + LANES] @ factor`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        sums = [arguments[4], VECTOR(None)]  # two, so that a term need not wait for the one before
        for lane, number in enumerate(_numbers(context, builder, signature, arguments)):
            vector = builder.extract_value(arguments[3], lane)
            sums[lane % 2] = emit_multiply_add(builder, number, vector, sums[lane % 2])
        return builder.fadd(*sums)

    return vector_type(matrix, *_PLACE, _square, vector_type), generate


@intrinsic  # type: ignore[untyped-decorator]
def outer_product(
    _typing_context: Any, matrix: Any, _row: Any, _column: Any, _factor: Any, _start: Any
) -> Any:
    """The square `start + outer(matrix[row, column : column + LANES], factor)`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        rows = [
            emit_multiply_add(
                builder, number, arguments[3], builder.extract_value(arguments[4], row)
            )
            for row, number in enumerate(_numbers(context, builder, signature, arguments))
        ]
        return cgutils.pack_array(builder, rows)

    return _square(matrix, *_PLACE, vector_type, _square), generate
