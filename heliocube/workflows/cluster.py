"""Where a job's Dask graphs run."""

import contextlib
import logging
from collections.abc import Iterator

import dask.config
from dask.system import CPU_COUNT
from threadpoolctl import threadpool_limits

from heliocube.errors import InputError

MAX_WORKERS = 512


@contextlib.contextmanager
def computing(workers: int | None = None, scheduler: str | None = None) -> Iterator[None]:
    """Run on `workers` new local processes, on the `scheduler` at an address, or on threads."""
    if workers is not None and scheduler is not None:
        raise InputError("give --workers or --scheduler, not both")
    if workers is not None and not 1 <= workers <= MAX_WORKERS:
        raise InputError(f"--workers must be from 1 to {MAX_WORKERS}, not {workers}")
    with contextlib.ExitStack() as stack:
        # Chunks are what runs in parallel; BLAS threads inside them would only fight.
        stack.enter_context(threadpool_limits(1, "blas"))
        if workers is not None:
            from distributed import Client

            stack.enter_context(dask.config.set(num_workers=min(workers, CPU_COUNT)))
            # Bound to this machine, with no dashboard: a Dask port runs any code sent to it.
            local = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": logging.ERROR}
            stack.enter_context(Client(n_workers=workers, threads_per_worker=1, **local))
        elif scheduler is not None:
            from distributed import Client

            try:
                stack.enter_context(Client(scheduler, timeout=10))
            except (OSError, ValueError) as error:
                raise InputError(f"no Dask scheduler answers at {scheduler}") from error
        yield
