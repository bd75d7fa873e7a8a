"""Threads for in-memory work. Kernels release the GIL and never start threads themselves."""

import contextvars
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from functools import cache

import dask.config
import numpy as np
import xarray as xr
from dask.system import CPU_COUNT
from threadpoolctl import ThreadpoolController


def n_threads() -> int:
    """Return the threads to use: Dask's ``num_workers``, or one off the main thread.

    Any other thread is already one of several: ours, Dask's or the user's.
    """
    if threading.current_thread() is not threading.main_thread():
        return 1
    return int(dask.config.get("num_workers", None) or CPU_COUNT)


@cache
def _libraries() -> ThreadpoolController:
    return ThreadpoolController()  # It takes milliseconds to find them.


def threaded[T, R](func: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """Apply `func` to each item, on every core, and return the results in order."""
    items = list(items)
    threads = min(n_threads(), len(items))
    if threads <= 1:
        return [func(item) for item in items]
    # Threads of BLAS's own would only compete with ours.
    with _libraries().limit(limits=1, user_api="blas"), ThreadPoolExecutor(threads) as pool:
        # The copied context brings a thread's warnings to the job that collects them.
        results = [pool.submit(contextvars.copy_context().run, func, item) for item in items]
        try:
            wait(results, return_when=FIRST_EXCEPTION)  # To wake once, and not for each item.
            return [result.result() for result in results]
        finally:
            pool.shutdown(cancel_futures=True)


def with_own_tasks(ds: xr.Dataset) -> xr.Dataset:
    """End each lazy variable in a task that no other variable uses.

    ``dask.compute(ds)`` loses a variable from which another is computed (as of Dask 2027.1).
    """
    lazy = {name: array for name, array in ds.variables.items() if array.chunks}
    return ds.assign(
        {name: array.copy(data=array.data.map_blocks(np.asarray)) for name, array in lazy.items()}
    )


def spans(length: int, size: int) -> list[slice]:
    """Cut ``range(length)`` into slices of at most `size`."""
    return [slice(start, min(start + size, length)) for start in range(0, length, size)]
