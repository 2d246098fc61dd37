"""The numba options that all kernels share."""

from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar

import numba
import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Function = TypeVar("Function", bound=Callable[..., Any])

# Casts. numba compiles a function anew for each integer type, and for each literal, that it is
# called with; to the type checker they are all `int`.
int32: Callable[[Any], int] = np.int32  # type: ignore[assignment]
int64: Callable[[Any], int] = np.int64  # type: ignore[assignment]

_OPTIONS: dict[str, Any] = {"cache": True, "error_model": "numpy", "no_cfunc_wrapper": True}
_UNCOUNTED: dict[str, Any] = {**_OPTIONS, "_nrt": False}


def kernel(function: Function) -> Function:
    """Compile a function that may allocate arrays."""
    return numba.njit(**_OPTIONS)(function)


def inner(function: Function) -> Function:
    """Compile a function that neither allocates nor returns arrays.

    Without reference counts, passing a tuple of arrays costs nothing in an inner loop.
    """
    return numba.njit(**_UNCOUNTED)(function)


def summing(function: Function) -> Function:
    """Like `inner`, but free to add floats in any order, which lets a sum use vector registers."""
    return numba.njit(**_UNCOUNTED, fastmath={"reassoc", "contract"})(function)
