"""Threads for in-memory work. Kernels release the GIL and never start threads themselves."""

import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import dask.config
from dask.system import CPU_COUNT

T = TypeVar("T")
R = TypeVar("R")


def n_threads() -> int:
    """Return the threads to use: Dask's ``num_workers``, or one inside another pool's task."""
    # A Dask worker puts its own name before its pool's.
    if any(pool in threading.current_thread().name for pool in ("ThreadPoolExecutor", "Dask-")):
        return 1
    return int(dask.config.get("num_workers", None) or CPU_COUNT)


def threaded(func: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """Apply `func` to each item, on every core, and return the results in order."""
    items = list(items)
    threads = min(n_threads(), len(items))
    if threads <= 1:
        return [func(item) for item in items]
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(func, items))


def spans(length: int, size: int) -> list[slice]:
    """Cut ``range(length)`` into slices of at most `size`."""
    return [slice(start, min(start + size, length)) for start in range(0, length, size)]
