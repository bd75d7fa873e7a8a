"""The one way to compile a numba kernel."""

from collections.abc import Callable
from typing import Literal, ParamSpec, TypeVar

from numba import njit

P = ParamSpec("P")
R = TypeVar("R")


def kernel(
    *,
    fastmath: bool | set[str] = False,
    inline: Literal["never", "always"] = "never",
    error_model: Literal["python", "numpy"] = "python",
) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """Return a decorator that compiles a function, which then releases the GIL.

    The machine code is kept between runs, unless there is no folder to write it to. The options
    are those of `numba.njit`.
    """
    options = {"nogil": True, "fastmath": fastmath, "inline": inline, "error_model": error_model}

    def compile_(function: Callable[P, R]) -> Callable[P, R]:
        try:
            return njit(cache=True, **options)(function)
        except RuntimeError:
            # Numba's refusal when both the install and the home folder are read-only.
            return njit(**options)(function)

    return compile_
