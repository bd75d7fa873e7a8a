"""The one way to compile a numba kernel."""

from collections.abc import Callable
from functools import partial
from typing import Literal

from numba import njit


def kernel[**P, R](
    *,
    fastmath: bool | set[str] = False,
    inline: Literal["never", "always"] = "never",
    error_model: Literal["python", "numpy"] = "python",
) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """Return a decorator that compiles a function, which then releases the GIL.

    The machine code is kept between runs, unless there is no folder to write it to. The options
    are those of `numba.njit`.
    """
    jit = partial(njit, nogil=True, fastmath=fastmath, inline=inline, error_model=error_model)

    def compile_(function: Callable[P, R]) -> Callable[P, R]:
        try:
            compiled = jit(function, cache=True)
        except RuntimeError:
            # Numba's refusal when both the install and the home folder are read-only.
            compiled = jit(function)
        return compiled  # type: ignore[return-value]  # `partial` hides which overload this is.

    return compile_
