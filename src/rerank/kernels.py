"""The numba options that all kernels share."""

from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar

import numba
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {"cache": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile a function that may allocate arrays."""
    return numba.njit(**_OPTIONS)(function)


def inner(function: Function) -> Function:
    """Compile a function that neither allocates nor returns arrays.

    Without reference counts, passing a tuple of arrays costs nothing in an inner loop.
    """
    return numba.njit(**_OPTIONS, _nrt=False)(function)
