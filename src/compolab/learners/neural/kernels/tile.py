"""The innermost loop of a matrix product, written as LLVM vector code.

A tile is a few rows by a few vectors of the result. It stays in registers while the shared
dimension streams past (Goto and van de Geijn 2008). Numba's own vectoriser does not find this
form, so it is spelled out, in a shape that suits the processor at hand.
"""

import platform
from itertools import product
from typing import Any, NamedTuple

from llvmlite import binding, ir
from numba import config, types
from numba.core import cgutils
from numba.extending import intrinsic

_BYTE = ir.IntType(8)
_FLOAT = ir.FloatType()
_INDEX = ir.IntType(64)
_INT32 = ir.IntType(32)


def _register_shape() -> tuple[int, int]:
    """Floats per vector, and as many vectors per tile row as the registers can hold."""
    if platform.machine().lower() in ("arm64", "aarch64"):
        return 4, 4
    features = config.CPU_FEATURES
    if features is None:
        features = binding.get_host_cpu_features().flatten()
    return (16, 4) if "+avx512f" in features.split(",") else (8, 2)


_LANES, _VECTORS = _register_shape()
_VECTOR = ir.VectorType(_FLOAT, _LANES)

_UNROLL = 4

BLOCK = _LANES
TILE_ROWS = 6
TILE_COLUMNS = _LANES * _VECTORS


class _Operands(NamedTuple):
    """Addresses and strides, all in bytes, and the size of the tile."""

    left: Any
    left_row_stride: Any
    left_inner_stride: Any
    right: Any
    right_row_stride: Any
    start: Any
    start_row_stride: Any
    out: Any
    out_row_stride: Any
    upcoming: Any  # memory to prefetch while the loop runs
    upcoming_stride: Any
    depth: Any
    rows: Any
    columns: Any


def _pointer(builder: Any, base: Any, *terms: tuple[Any, Any]) -> Any:
    """The address `base` plus a sum of products."""
    pointer = builder.inttoptr(base, _BYTE.as_pointer())
    for factors in terms:
        first, second = (_INDEX(term) if isinstance(term, int) else term for term in factors)
        pointer = builder.gep(pointer, [builder.mul(first, second)])
    return pointer


def _broadcast(builder: Any, scalar: Any) -> Any:
    blank = ir.VectorType(scalar.type, _LANES)(ir.Undefined)
    first_lane = builder.insert_element(blank, scalar, _INT32(0))
    return builder.shuffle_vector(first_lane, blank, ir.VectorType(_INT32, _LANES)([0] * _LANES))


def _call(builder: Any, name: str, result_type: Any, *arguments: Any) -> Any:
    signature = ir.FunctionType(result_type, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


def _prefetch(builder: Any, pointer: Any) -> None:
    for_reading, second_level, data_cache = _INT32(0), _INT32(2), _INT32(1)
    address = builder.bitcast(pointer, _BYTE.as_pointer())
    _call(
        builder, "llvm.prefetch.p0", ir.VoidType(), address, for_reading, second_level, data_cache
    )


def _emit_tile(builder: Any, operands: _Operands, rows: int, vectors: int, is_whole: bool) -> None:
    """Emit the loop for one size of tile.

    Unless it is whole, a mask keeps its last vector inside the matrices. That is slow on some processors.
    """
    vector_type, vector_bytes = f"v{_LANES}f32", 4 * _LANES
    last_columns = builder.sub(operands.columns, _INDEX((vectors - 1) * _LANES))
    last_mask = builder.icmp_signed(
        "<",
        ir.VectorType(_INT32, _LANES)(list(range(_LANES))),
        _broadcast(builder, builder.trunc(last_columns, _INT32)),
    )
    full_mask = last_mask.type([1] * _LANES)
    masks = [full_mask] * (vectors - 1) + [full_mask if is_whole else last_mask]

    def cell(base: Any, row_stride: Any, row: Any, vector: int) -> Any:
        pointer = _pointer(builder, base, (row, row_stride), (vector, vector_bytes))
        return builder.bitcast(pointer, _VECTOR.as_pointer())

    def load(base: Any, row_stride: Any, row: Any, vector: int) -> Any:
        terms = cell(base, row_stride, row, vector), _INT32(4), masks[vector], _VECTOR(None)
        return _call(builder, f"llvm.masked.load.{vector_type}.p0", _VECTOR, *terms)

    sums = {
        place: cgutils.alloca_once_value(builder, _VECTOR(None))
        for place in product(range(rows), range(vectors))
    }
    for place in sums:
        _prefetch(builder, cell(operands.out, operands.out_row_stride, *place))

    def accumulate(inner: Any) -> None:
        right = [
            load(operands.right, operands.right_row_stride, inner, vector)
            for vector in range(vectors)
        ]
        for row in range(rows):
            steps = (row, operands.left_row_stride), (inner, operands.left_inner_stride)
            pointer = builder.bitcast(_pointer(builder, operands.left, *steps), _FLOAT.as_pointer())
            left = _broadcast(builder, builder.load(pointer))
            for vector in range(vectors):
                terms = left, right[vector], builder.load(sums[row, vector])
                updated = _call(builder, f"llvm.fmuladd.{vector_type}", _VECTOR, *terms)
                builder.store(updated, sums[row, vector])

    unrolled = _INDEX(0)
    if rows > TILE_ROWS // 2 and is_whole:
        # Nearly all time goes to large tiles, so only they are worth unrolling.
        unrolled = builder.and_(operands.depth, _INDEX(-_UNROLL))
        with cgutils.for_range_slice(builder, _INDEX(0), unrolled, _INDEX(_UNROLL)) as (inner, _):
            _prefetch(
                builder, _pointer(builder, operands.upcoming, (inner, operands.upcoming_stride))
            )
            for offset in range(_UNROLL):
                accumulate(builder.add(inner, _INDEX(offset)))
    with cgutils.for_range(builder, operands.depth, start=unrolled) as loop:
        accumulate(loop.index)
    for (row, vector), total in sums.items():
        initial = load(operands.start, operands.start_row_stride, row, vector)
        out = cell(operands.out, operands.out_row_stride, row, vector)
        store = builder.fadd(initial, builder.load(total)), out, _INT32(4), masks[vector]
        _call(builder, f"llvm.masked.store.{vector_type}.p0", ir.VoidType(), *store)


def _tile_function(module: Any, rows: int, case: int) -> Any:
    """A function for one size of tile. Inlined, every call would work out the addresses of all sizes."""
    signature = ir.FunctionType(ir.VoidType(), [_INDEX] * len(_Operands._fields))
    function = ir.Function(module, signature, module.get_unique_name("tile"))
    function.linkage = "internal"
    function.attributes.add("noinline")
    builder = ir.IRBuilder(function.append_basic_block())
    _emit_tile(builder, _Operands(*function.args), rows, min(case, _VECTORS), case > _VECTORS)
    builder.ret_void()
    return function


@intrinsic  # type: ignore[untyped-decorator]
def multiply_tile(_typing_context: Any, operands: Any) -> Any:
    """Set `out = start + left @ right` for one tile, given the fields of `_Operands` as a tuple."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        values = _Operands(*cgutils.unpack_tuple(builder, arguments[0]))
        # One more than the last case that needs a mask stands for a whole tile.
        cases = _VECTORS + 1
        width = builder.add(
            builder.udiv(builder.add(values.columns, _INDEX(_LANES - 1)), _INDEX(_LANES)),
            builder.udiv(values.columns, _INDEX(TILE_COLUMNS)),
        )
        done = builder.append_basic_block()
        switch = builder.switch(builder.add(builder.mul(values.rows, _INDEX(cases)), width), done)
        for rows, case in product(range(1, TILE_ROWS + 1), range(1, cases + 1)):
            block = builder.append_basic_block()
            switch.add_case(_INDEX(rows * cases + case), block)
            builder.position_at_end(block)
            builder.call(_tile_function(builder.module, rows, case), values)
            builder.branch(done)
        builder.position_at_end(done)

    return types.none(types.UniTuple(types.int64, len(_Operands._fields))), generate


@intrinsic  # type: ignore[untyped-decorator]
def transpose_block(_typing_context: Any, source: Any, source_stride: Any, destination: Any) -> Any:
    """Copy a square of `BLOCK` rows, transposed, into a panel."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        source, source_stride, destination = arguments
        half = BLOCK // 2

        def row(base: Any, stride: Any, index: int) -> Any:
            return builder.bitcast(_pointer(builder, base, (index, stride)), _VECTOR.as_pointer())

        rows = [builder.load(row(source, source_stride, index), align=4) for index in range(BLOCK)]
        interleavings = [
            ir.VectorType(_INT32, BLOCK)(
                [first + lane // 2 + lane % 2 * BLOCK for lane in range(BLOCK)]
            )
            for first in (0, half)
        ]
        # Interleaving the upper half of the rows with the lower half, log₂ times, transposes them.
        for _ in range(half.bit_length()):
            rows = [
                builder.shuffle_vector(rows[index], rows[index + half], interleaving)
                for index in range(half)
                for interleaving in interleavings
            ]
        for index, vector in enumerate(rows):
            builder.store(vector, row(destination, 4 * TILE_COLUMNS, index), align=4)

    return types.none(types.int64, types.int64, types.int64), generate
