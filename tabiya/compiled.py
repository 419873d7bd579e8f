"""What the Numba kernels share: one set of compiler options, and bit operations on ``int64``.

Bitboards and bitsets are ``int64``, never ``uint64``: Numba turns a mix of the two into a float.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba import types
from numba.extending import intrinsic

F = TypeVar("F", bound=Callable[..., Any])


def kernel(function: F) -> F:
    """Compile a function that Python calls. It is cached, frees the GIL, and cannot allocate.

    Without Numba's allocator (``_nrt``) arrays are not reference-counted, which makes it free to pass
    them between small functions. The caller supplies every output and scratch array.
    """
    return cast(F, numba.njit(cache=True, nogil=True, _nrt=False, error_model="numpy")(function))


def step(function: F) -> F:
    """Compile a function that only kernels call. It is cached as part of them."""
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "forceinline": True}
    return cast(F, numba.njit(_nrt=False, error_model="numpy", **options)(function))


@intrinsic
def popcount(context: Any, word: Any) -> Any:
    """How many bits are set."""
    return types.int64(types.int64), lambda context, builder, signature, args: builder.ctpop(args[0])


@intrinsic
def lowest_bit(context: Any, word: Any) -> Any:
    """The index of the lowest set bit; 64 for zero."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], context.get_constant(types.boolean, False))

    return types.int64(types.int64), generate
