"""Sixteen floats, or sixteen integers, as one value in a kernel.

A symbol has too few latent states, and a model too few templates or classes, for the compiler to
vectorise a loop over them. LLVM maps these types onto whatever vector registers the processor has.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

LANES = 16

_FLOAT, _INDEX = ir.FloatType(), ir.IntType(32)
_VECTOR, _INTEGERS = ir.VectorType(_FLOAT, LANES), ir.VectorType(_INDEX, LANES)


class _Lanes(types.Type):
    """The type's name in numba."""


_LANES, _WHOLES = _Lanes("lanes"), _Lanes("wholes")
register_model(_Lanes)(
    lambda manager, kind: models.PrimitiveModel(
        manager, kind, _VECTOR if kind == _LANES else _INTEGERS
    )
)
_TABLE, _ROW = types.Array(types.float32, 2, "C"), types.Array(types.uint32, 1, "C")
_PLACE = (_TABLE, types.intp, types.intp)


# For an operation whose types depend on its arguments'.
_generic: Callable[[Callable[..., Any]], Any] = intrinsic


def _operation(result: Any, *arguments: Any) -> Callable[[Callable[..., Any]], Any]:
    def define(emit: Callable[..., Any]) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return emit(context, builder, *values)

        typed = result(*arguments), generate
        # numba reads the number of arguments off the function.
        by_count: list[Callable[..., Any]] = [
            lambda _, a: typed,
            lambda _, a, b: typed,
            lambda _, a, b, c: typed,
            lambda _, a, b, c, d: typed,
        ]
        return intrinsic(by_count[len(arguments) - 1])

    return define


def _pointer(context: Any, builder: Any, kind: Any, array: Any, *index: Any) -> Any:
    cell = cgutils.get_item_pointer(
        context, builder, kind, context.make_array(kind)(context, builder, array), index
    )
    return builder.bitcast(
        cell, ir.VectorType(context.get_data_type(kind.dtype), LANES).as_pointer()
    )


def _store_some(builder: Any, vector: Any, pointer: Any, count: Any) -> None:
    lanes = ir.Constant(_INTEGERS, list(range(LANES)))
    arguments = vector, pointer, _INDEX(4), builder.icmp_signed("<", lanes, _spread(builder, count))
    kind = ir.FunctionType(ir.VoidType(), [own.type for own in arguments])
    name = f"llvm.masked.store.v{LANES}{'f32' if vector.type == _VECTOR else 'i32'}.p0"
    builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


def _shuffle(builder: Any, vector: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.Constant(_INTEGERS, order))


def _spread(builder: Any, value: Any) -> Any:
    empty = ir.Constant(ir.VectorType(value.type, LANES), None)
    return _shuffle(builder, builder.insert_element(empty, value, _INDEX(0)), [0] * LANES)


@_operation(_LANES, *_PLACE)
def load(context: Any, builder: Any, table: Any, row: Any, column: Any) -> Any:
    return builder.load(_pointer(context, builder, _TABLE, table, row, column), align=4)


@_operation(types.void, *_PLACE, _LANES)
def store(context: Any, builder: Any, table: Any, row: Any, column: Any, vector: Any) -> Any:
    builder.store(vector, _pointer(context, builder, _TABLE, table, row, column), align=4)
    return context.get_dummy_value()


@_operation(_LANES, types.float32)
def spread(context: Any, builder: Any, value: Any) -> Any:
    return _spread(builder, value)


@_operation(_LANES, _LANES, _LANES)
def times(context: Any, builder: Any, a: Any, b: Any) -> Any:
    return builder.fmul(a, b)


@_operation(_LANES, _LANES, _LANES, _LANES)
def add_product(context: Any, builder: Any, base: Any, a: Any, b: Any) -> Any:
    return builder.fadd(base, builder.fmul(a, b, flags=["contract"]), flags=["contract"])


@_operation(types.float32, _LANES)
def total(context: Any, builder: Any, vector: Any) -> Any:
    for step in (8, 4, 2, 1):
        vector = builder.fadd(vector, _shuffle(builder, vector, [i ^ step for i in range(LANES)]))
    return builder.extract_element(vector, _INDEX(0))


@_operation(_WHOLES, _ROW, types.intp)
def load_hashes(context: Any, builder: Any, row: Any, column: Any) -> Any:
    return builder.load(_pointer(context, builder, _ROW, row, column), align=4)


@_operation(types.void, _ROW, types.intp, types.int32, _WHOLES)
def store_hashes(context: Any, builder: Any, row: Any, column: Any, count: Any, hashes: Any) -> Any:
    """Only the first `count`."""
    _store_some(builder, hashes, _pointer(context, builder, _ROW, row, column), count)
    return context.get_dummy_value()


@_operation(_WHOLES, _WHOLES, _WHOLES, types.uint32)
def add_multiple(context: Any, builder: Any, base: Any, hashes: Any, factor: Any) -> Any:
    return builder.add(base, builder.mul(hashes, _spread(builder, factor)))


@_operation(_WHOLES, _WHOLES)
def scramble(context: Any, builder: Any, hashes: Any) -> Any:
    """Lets every bit bear on the low ones, and leaves 31. Saved models depend on its constants."""
    first, factor, second, one = (_spread(builder, _INDEX(n)) for n in (15, 0x2C1B3C6D, 13, 1))
    hashes = builder.mul(builder.xor(hashes, builder.lshr(hashes, first)), factor)
    return builder.lshr(builder.xor(hashes, builder.lshr(hashes, second)), one)


@_generic
def load_weights(_: Any, table: Any, start: Any) -> Any:
    """From a flat table of floats, or of small integers, which it widens."""
    is_float = table.dtype == types.float32

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        weights = builder.load(_pointer(context, builder, table, *values), align=1)
        return weights if is_float else builder.sext(weights, _INTEGERS)

    return (_LANES if is_float else _WHOLES)(table, types.uintp), generate


@_generic
def plus(_: Any, a: Any, b: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return (builder.fadd if a == _LANES else builder.add)(*values)

    return a(a, b), generate


@_generic
def store_scores(_: Any, scores: Any, start: Any, count: Any, sums: Any, unit: Any) -> Any:
    """The first `count` of some weights' sums, times `unit`."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        row, first, wanted, own, factor = values
        own = own if sums == _LANES else builder.sitofp(own, _VECTOR)
        own = builder.fmul(own, _spread(builder, factor))
        _store_some(builder, own, _pointer(context, builder, scores, row, first), wanted)
        return context.get_dummy_value()

    return types.void(scores, types.intp, types.int32, sums, types.float32), generate
