"""Sixteen floats as one value in a kernel.

A symbol has too few latent states for the compiler to vectorise a loop over them. LLVM maps this
type onto whatever vector registers the processor has.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

LANES = 16

_FLOAT, _INDEX = ir.FloatType(), ir.IntType(32)
_VECTOR = ir.VectorType(_FLOAT, LANES)


class _Lanes(types.Type):
    """The type's name in numba."""


_LANES = _Lanes("lanes")
register_model(_Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))
_TABLE = types.Array(types.float32, 2, "C")
_PLACE = (_TABLE, types.intp, types.intp)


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


def _pointer(context: Any, builder: Any, table: Any, row: Any, column: Any) -> Any:
    array = context.make_array(_TABLE)(context, builder, table)
    cell = cgutils.get_item_pointer(context, builder, _TABLE, array, [row, column])
    return builder.bitcast(cell, _VECTOR.as_pointer())


def _shuffle(builder: Any, vector: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.Constant(ir.VectorType(_INDEX, LANES), order))


@_operation(_LANES, *_PLACE)
def load(context: Any, builder: Any, table: Any, row: Any, column: Any) -> Any:
    return builder.load(_pointer(context, builder, table, row, column), align=4)


@_operation(types.void, *_PLACE, _LANES)
def store(context: Any, builder: Any, table: Any, row: Any, column: Any, vector: Any) -> Any:
    builder.store(vector, _pointer(context, builder, table, row, column), align=4)
    return context.get_dummy_value()


@_operation(_LANES, types.float32)
def spread(context: Any, builder: Any, value: Any) -> Any:
    first = builder.insert_element(ir.Constant(_VECTOR, None), value, _INDEX(0))
    return _shuffle(builder, first, [0] * LANES)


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
