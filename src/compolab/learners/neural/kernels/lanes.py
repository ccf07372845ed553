"""A vector of sixteen floats as a value in compiled code, which LLVM fits to any processor.

Numba vectorises only long loops. A head of sixteen numbers is one short one, of mostly overhead.
"""

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

LANES = 16

_INT32 = ir.IntType(32)
_VECTOR, _PLACES = ir.VectorType(ir.FloatType(), LANES), ir.VectorType(_INT32, LANES)


class _LanesType(types.Type):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__("lanes")


_lanes = _LanesType()


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


def _broadcast(builder: Any, scalar: Any) -> Any:
    blank = ir.VectorType(scalar.type, LANES)(ir.Undefined)
    first = builder.insert_element(blank, scalar, _INT32(0))
    return builder.shuffle_vector(first, blank, _PLACES([0] * LANES))


def _access(context: Any, builder: Any, signature: Any, arguments: Any) -> tuple[Any, Any, Any]:
    """The address, the alignment and the mask for an array, an offset into it and a count."""
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    address = builder.bitcast(builder.gep(data, [arguments[1]]), _VECTOR.as_pointer())
    count = _broadcast(builder, builder.trunc(arguments[2], _INT32))
    return address, _INT32(4), builder.icmp_signed("<", _PLACES(list(range(LANES))), count)


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


@intrinsic  # type: ignore[untyped-decorator]
def load(_typing_context: Any, array: Any, _offset: Any, _count: Any) -> Any:
    """Up to `count` floats from a flat offset into a contiguous array, and zeros after them."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        access = _access(context, builder, signature, arguments)
        return _call(builder, f"llvm.masked.load.v{LANES}f32.p0", _VECTOR, *access, _VECTOR(None))

    return _lanes(array, types.int64, types.int64), generate


@intrinsic  # type: ignore[untyped-decorator]
def store(_typing_context: Any, array: Any, _offset: Any, _count: Any, _value: Any) -> Any:
    """Write up to `count` of the lanes where `load` would read them."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        access = _access(context, builder, signature, arguments)
        _call(builder, f"llvm.masked.store.v{LANES}f32.p0", ir.VoidType(), arguments[3], *access)

    return types.none(array, types.int64, types.int64, _lanes), generate


@intrinsic  # type: ignore[untyped-decorator]
def spread(_typing_context: Any, _scalar: Any) -> Any:
    """One number in every lane."""
    return _lanes(types.float32), lambda _, builder, __, values: _broadcast(builder, values[0])


@intrinsic  # type: ignore[untyped-decorator]
def total(_typing_context: Any, _value: Any) -> Any:
    """The sum of the lanes, by halves, so that its order is the same on every processor."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        sums, half = arguments[0], LANES
        while half := half // 2:
            places = ir.VectorType(_INT32, half)
            halves = (places(list(range(first, first + half))) for first in (0, half))
            sums = builder.fadd(*(builder.shuffle_vector(sums, sums, part) for part in halves))
        return builder.extract_element(sums, _INT32(0))

    return types.float32(_lanes), generate


def _define(operation: Any, instruction: str) -> None:
    @intrinsic  # type: ignore[untyped-decorator]
    def apply(_typing_context: Any, _left: Any, _right: Any) -> Any:
        def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
            return getattr(builder, instruction)(*arguments)

        return _lanes(_lanes, _lanes), generate

    @overload(operation)
    def on_lanes(left, right):  # type: ignore[no-untyped-def]
        return (lambda left, right: apply(left, right)) if left == right == _lanes else None  # noqa: PLW0108


for _operation, _instruction in (("add", "fadd"), ("sub", "fsub"), ("mul", "fmul")):
    _define(getattr(operator, _operation), _instruction)
