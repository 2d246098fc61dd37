"""The numba options that all kernels share."""

from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from typing import Any, TypeAlias, TypeVar

import numba
import numpy as np
from numba.extending import overload
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Function = TypeVar("Function", bound=Callable[..., Any])

# Casts. numba compiles a function anew for each integer type, and for each literal, that it is
# called with; to the type checker they are all `int`.
int32: Callable[[Any], int] = np.int32  # type: ignore[assignment]
int64: Callable[[Any], int] = np.int64  # type: ignore[assignment]

_OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Function, **options: Any) -> Function:
    """Compile a function that may allocate arrays."""
    compiled = numba.njit(**_OPTIONS, **options)(function)
    with suppress(RuntimeError):  # neither the package's folder nor the user's can be written
        compiled.enable_caching()
    return compiled


def _inlined(function: Function, **options: Any) -> Function:
    """Kernels take in its body. What a call from Python needs is slow to compile, and so waits."""
    compiled = kernel(function, **options)

    @wraps(function)
    def call(*arguments: Any) -> Any:
        return compiled(*arguments)

    options |= {**_OPTIONS, "forceinline": True}
    overload(call, jit_options=options, strict=False)(lambda *_: function)  # type: ignore[arg-type]
    return call  # type: ignore[return-value]


def inner(function: Function) -> Function:
    """Compile a function that neither allocates nor returns arrays.

    Without reference counts, passing a tuple of arrays costs nothing in an inner loop.
    """
    return _inlined(function, _nrt=False)


def summing(function: Function) -> Function:
    """Like `inner`, but free to add floats in any order, which lets a sum use vector registers."""
    return _inlined(function, _nrt=False, fastmath={"reassoc", "contract"})


@inner
def has(values: Array, count: int, value: int) -> bool:
    """Whether `value` is among the first `count`."""
    found = False
    for i in range(count):
        found |= values[i] == value
    return found
