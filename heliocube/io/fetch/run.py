"""The run over an archive's files, with its progress."""

from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import batched
from pathlib import Path

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

from heliocube.errors import InputError
from heliocube.io.fetch.transfer import AbsentError, Connection, Job, save

# A product is given up when this many files in a row fail: its server is down.
MAX_FAILURES = 4
_QUEUE = 512


def showing(progress: bool) -> Progress:
    """Return the display of a run, which shows bars only in a terminal or a notebook."""
    console = Console(stderr=True)
    columns = ("{task.description}", BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
    shown = progress and (console.is_terminal or console.is_jupyter)
    return Progress(*columns, console=console, disable=not shown)


@dataclass
class Downloads:
    """The `files` that a run has in `folder`, those that are `absent`, and its `failures`."""

    folder: Path
    connection: Connection
    display: Progress
    files: list[Path] = field(default_factory=list)
    absent: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
    _failed_in_a_row: int = 0

    def get(self, product: str, jobs: Callable[[], Iterable[Job]], connections: int) -> None:
        """Fetch the files of one product, which `jobs` lists."""
        self._failed_in_a_row = 0
        pool = ThreadPoolExecutor(connections)
        try:
            self._save_all(product, jobs(), pool)
        except (InputError, AbsentError) as error:
            self.failures.append(_naming(product, error))
        finally:
            pool.shutdown(cancel_futures=True)

    def _save_all(self, product: str, jobs: Iterable[Job], pool: ThreadPoolExecutor) -> None:
        bar, total = self.display.add_task(product, total=0), 0
        # The archive is asked for more of its list only while nothing is being downloaded.
        for queue in batched(jobs, _QUEUE, strict=False):
            total += len(queue)
            self.display.update(bar, total=total)
            futures = [pool.submit(save, job, self.folder, self.connection) for job in queue]
            for job, future in zip(queue, futures, strict=True):
                self._collect(job, future)
                if self._failed_in_a_row == MAX_FAILURES:
                    return
                self.display.advance(bar)
        if not total:
            self.absent.append(product)

    def _collect(self, job: Job, future: Future[Path]) -> None:
        try:
            self.files.append(future.result())
            self._failed_in_a_row = 0
        except AbsentError:
            self.absent.append(Path(job.name).name)
        except InputError as error:
            self.failures.append(_naming(job.name, error))
            self._failed_in_a_row += 1


def _naming(name: str, error: Exception) -> str:
    """Return a failure's message, with what failed unless it gives the address."""
    return str(error) if "://" in str(error).partition(" ")[0] else f"{name}: {error}"
