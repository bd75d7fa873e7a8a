"""Where a job's Dask graphs run."""

import contextlib
import logging
import signal
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import dask.config
import dask.threaded
from dask.system import CPU_COUNT
from threadpoolctl import threadpool_limits

from heliocube.errors import InputError

MAX_WORKERS = 512
# Dask has glibc return freed memory at once, so each image would be paged in anew, which doubles
# the time of a frame. And a worker's OpenCV must not take another worker's core.
WORKER_ENVIRONMENT = {
    "MALLOC_TRIM_THRESHOLD_": 2**28,
    "MALLOC_MMAP_THRESHOLD_": 2**25,
    "OPENCV_FOR_THREADS_NUM": 1,
}
LOCAL_CLUSTER = {
    "threads_per_worker": 1,
    # A failed task raises here anyway, and a clean shutdown can log a lost heartbeat as an error.
    "silence_logs": logging.CRITICAL,
    # Bound to this machine: a Dask port runs any code sent to it.
    "host": "127.0.0.1",
    # Even without a dashboard the scheduler serves HTTP, by default on a port that may be taken.
    "dashboard_address": None,
    "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
}


def _hold_back_interrupts() -> None:
    """Keep Ctrl-C from this thread, and from the threads and processes that it starts.

    A terminal sends it to every process, and each worker would die with a traceback. The command
    alone should hear it, and then close them.
    """
    if sys.platform != "win32":
        signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})


@contextlib.contextmanager
def _local_cluster(workers: int) -> Iterator[None]:
    from distributed import Client

    key = "distributed.nanny.pre-spawn-environ"
    settings = {key: dask.config.get(key) | WORKER_ENVIRONMENT}
    with (
        dask.config.set(settings, num_workers=min(workers, CPU_COUNT)),
        ThreadPoolExecutor(1, initializer=_hold_back_interrupts) as starter,
    ):
        starting = starter.submit(Client, n_workers=workers, **LOCAL_CLUSTER)
        try:
            starting.result()
            yield
        finally:
            # Even after Ctrl-C, since a cluster that is half started cannot be closed.
            starting.result().close()


def _is_news(record: logging.LogRecord) -> bool:
    """Drop the traceback that Dask's client logs for each result that Ctrl-C left unawaited."""
    return "exception=AllExit()" not in record.getMessage()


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
            stack.enter_context(_local_cluster(workers))
        elif scheduler is not None:
            from distributed import Client

            try:
                stack.enter_context(Client(scheduler, timeout=10))
            except (OSError, ValueError) as error:
                raise InputError(f"no Dask scheduler answers at {scheduler}") from error
        else:
            # Left to choose, Dask would first import `distributed` to look for a cluster.
            stack.enter_context(dask.config.set(scheduler=dask.threaded.get))
        try:
            yield
        except KeyboardInterrupt:
            # For good, as the records come whenever the abandoned waits are collected.
            logging.getLogger("asyncio").addFilter(_is_news)
            raise
