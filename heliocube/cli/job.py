"""The setting in which a command works."""

import contextlib
from collections.abc import Iterator


@contextlib.contextmanager
def job(workers: int | None = None, scheduler: str | None = None) -> Iterator[None]:
    """Run a command's work on these workers, with progress and without windows."""
    import matplotlib

    from heliocube.workflows.cluster import computing
    from heliocube.workflows.progress import progress

    matplotlib.use("agg")
    with computing(workers, scheduler), progress():
        yield
