"""The innermost loop of a matrix product, written as LLVM vector code.

A tile is a few rows by a few vectors of the result. It stays in registers while the shared
dimension streams past (Goto and van de Geijn 2008). Numba's own vectoriser does not find this
form, so it is spelled out, in a shape that suits the processor at hand.
"""

from itertools import product
from typing import Any, NamedTuple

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
    call,
    emit_multiply_add,
    emit_prefetch,
    first_lanes,
)

_BYTE = ir.IntType(8)
_INDEX = ir.IntType(64)

# As many vectors in a tile's row as the registers can hold: AVX2 has 16, and the others have 32.
_VECTORS = 2 if LANES == 8 else 4
_UNROLL = 4

TILE_ROWS = 6
TILE_COLUMNS = LANES * _VECTORS


class _Operands(NamedTuple):
    """Addresses and strides, all in bytes, and the size of the tile."""

    left: Any
    left_row_stride: Any
    left_inner_stride: Any
    right: Any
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


def _multiply_add(builder: Any, left: Any, right: Any, sums: Any, in_pairs: bool) -> Any:
    if not in_pairs:
        return emit_multiply_add(builder, left, right, sums)
    # llvmlite has no bfloat type, and LLVM still accepts this instruction's older form without one.
    words = (builder.bitcast(side, ir.VectorType(INT32, LANES)) for side in (left, right))
    return call(builder, "llvm.x86.avx512bf16.dpbf16ps.512", VECTOR, sums, *words)


def _emit_tile(builder: Any, operands: _Operands, rows: int, case: int, in_pairs: bool) -> None:
    """Emit the loop for one size of tile.

    Unless it is whole, a mask keeps its last vector inside the matrices. That is slow on some processors.
    """
    vectors, is_whole = min(case, _VECTORS), case > _VECTORS
    vector_type, vector_bytes = f"v{LANES}f32", 4 * LANES
    last_columns = builder.sub(operands.columns, _INDEX((vectors - 1) * LANES))
    last_mask = first_lanes(builder, last_columns)
    full_mask = last_mask.type([1] * LANES)
    masks = [full_mask] * (vectors - 1) + [full_mask if is_whole else last_mask]

    def cell(base: Any, row_stride: Any, row: Any, vector: int) -> Any:
        pointer = _pointer(builder, base, (row, row_stride), (vector, vector_bytes))
        return builder.bitcast(pointer, VECTOR.as_pointer())

    def load(base: Any, row_stride: Any, row: Any, vector: int) -> Any:
        terms = cell(base, row_stride, row, vector), INT32(4), masks[vector], VECTOR(None)
        return call(builder, f"llvm.masked.load.{vector_type}.p0", VECTOR, *terms)

    sums = {
        place: cgutils.alloca_once_value(builder, VECTOR(None))
        for place in product(range(rows), range(vectors))
    }
    for place in sums:
        emit_prefetch(builder, cell(operands.out, operands.out_row_stride, *place))

    def accumulate(inner: Any) -> None:
        right = [load(operands.right, 4 * TILE_COLUMNS, inner, vector) for vector in range(vectors)]
        for row in range(rows):
            steps = (row, operands.left_row_stride), (inner, operands.left_inner_stride)
            pointer = builder.bitcast(_pointer(builder, operands.left, *steps), FLOAT.as_pointer())
            left = broadcast(builder, builder.load(pointer))
            for vector in range(vectors):
                terms = left, right[vector], builder.load(sums[row, vector])
                builder.store(_multiply_add(builder, *terms, in_pairs), sums[row, vector])

    unrolled = _INDEX(0)
    if rows > TILE_ROWS // 2 and is_whole:
        # Nearly all time goes to large tiles, so only they are worth unrolling.
        unrolled = builder.and_(operands.depth, _INDEX(-_UNROLL))
        with cgutils.for_range_slice(builder, _INDEX(0), unrolled, _INDEX(_UNROLL)) as (inner, _):
            emit_prefetch(
                builder, _pointer(builder, operands.upcoming, (inner, operands.upcoming_stride))
            )
            for offset in range(_UNROLL):
                accumulate(builder.add(inner, _INDEX(offset)))
    with cgutils.for_range(builder, operands.depth, start=unrolled) as loop:
        accumulate(loop.index)
    for (row, vector), total in sums.items():
        initial = load(operands.start, operands.start_row_stride, row, vector)
        out = cell(operands.out, operands.out_row_stride, row, vector)
        store = builder.fadd(initial, builder.load(total)), out, INT32(4), masks[vector]
        call(builder, f"llvm.masked.store.{vector_type}.p0", ir.VoidType(), *store)


def _tile_function(module: Any, rows: int, case: int, in_pairs: bool) -> Any:
    """A function for one size of tile. Inlined, every call would work out the addresses of all sizes."""
    signature = ir.FunctionType(ir.VoidType(), [_INDEX] * len(_Operands._fields))
    function = ir.Function(module, signature, module.get_unique_name("tile"))
    function.linkage = "internal"
    function.attributes.add("noinline")
    builder = ir.IRBuilder(function.append_basic_block())
    _emit_tile(builder, _Operands(*function.args), rows, case, in_pairs)
    builder.ret_void()
    return function


@intrinsic  # type: ignore[untyped-decorator]
def multiply_tile(_typing_context: Any, operands: Any, element: Any) -> Any:
    """Set `out = start + left @ right` for one tile, given the fields of `_Operands` as a tuple.

    `element` is the factors' dtype: float32, or uint32 for pairs of bfloat16.
    """
    in_pairs = element.dtype == types.uint32

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        values = _Operands(*cgutils.unpack_tuple(builder, arguments[0]))
        # One more than the last case that needs a mask stands for a whole tile.
        cases = _VECTORS + 1
        width = builder.add(
            builder.udiv(builder.add(values.columns, _INDEX(LANES - 1)), _INDEX(LANES)),
            builder.udiv(values.columns, _INDEX(TILE_COLUMNS)),
        )
        done = builder.append_basic_block()
        switch = builder.switch(builder.add(builder.mul(values.rows, _INDEX(cases)), width), done)
        for rows, case in product(range(1, TILE_ROWS + 1), range(1, cases + 1)):
            block = builder.append_basic_block()
            switch.add_case(_INDEX(rows * cases + case), block)
            builder.position_at_end(block)
            builder.call(_tile_function(builder.module, rows, case, in_pairs), values)
            builder.branch(done)
        builder.position_at_end(done)

    return types.none(types.UniTuple(types.int64, len(_Operands._fields)), element), generate
