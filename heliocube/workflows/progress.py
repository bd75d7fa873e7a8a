"""Progress on a terminal or in a notebook."""

import contextlib
from collections.abc import Iterator, Sequence
from contextvars import ContextVar
from typing import Any, TypeVar

from dask.callbacks import Callback
from rich.console import Console
from rich.markup import escape
from rich.progress import BarColumn, Progress, SpinnerColumn, TimeElapsedColumn

T = TypeVar("T")
_display: ContextVar[Progress | None] = ContextVar("display", default=None)


class _GraphBar(Callback):
    """A bar for whichever graph Dask's local scheduler is running."""

    def __init__(self, display: Progress) -> None:
        super().__init__()
        self.display = display
        self.bars: dict[int, Any] = {}

    def _start_state(self, graph: Any, state: dict[str, Any]) -> None:
        total = len(state["ready"]) + len(state["waiting"])
        self.bars[id(state)] = self.display.add_task("  chunks", total=total)

    def _posttask(self, key: Any, result: Any, graph: Any, state: Any, worker: Any) -> None:
        self.display.advance(self.bars[id(state)])

    def _finish(self, graph: Any, state: Any, failed: bool) -> None:
        if id(state) in self.bars:
            self.display.remove_task(self.bars.pop(id(state)))


@contextlib.contextmanager
def progress() -> Iterator[None]:
    """Show the progress of the calls made inside a ``with`` block.

    It shows the steps of a workflow, and the chunks of any fit, table or write on Dask's local
    scheduler. On a cluster, Dask's dashboard shows the chunks.

    Examples
    --------
    >>> import heliocube as hc
    >>> with hc.progress():
    ...     som = hc.simulate.wind(days=30).som.fit(random_state=0)
    """
    console = Console(stderr=True)
    columns = (SpinnerColumn(), "{task.description}", BarColumn(), TimeElapsedColumn())
    live = console.is_terminal or console.is_jupyter
    display = Progress(*columns, console=console, transient=True, disable=not live)
    token = _display.set(display)
    try:
        with contextlib.ExitStack() as stack:
            if live:
                stack.enter_context(display)
                stack.enter_context(_GraphBar(display))
            yield
    finally:
        _display.reset(token)


def track(items: Sequence[T], description: str) -> Iterator[T]:
    """Yield `items`, with a bar if `progress` is on."""
    display = _display.get()
    if display is None:
        yield from items
        return
    bar = display.add_task(escape(description), total=len(items) if len(items) > 1 else None)
    try:
        for item in items:
            yield item
            display.advance(bar)
        seconds = next(task.elapsed for task in display.tasks if task.id == bar)
        if seconds and seconds >= 1:
            display.console.print(f"{escape(description)} ({seconds:.0f} s)", style="dim")
    finally:
        display.remove_task(bar)


@contextlib.contextmanager
def step(description: str) -> Iterator[None]:
    """Show one step of a job while it runs, if `progress` is on."""
    with contextlib.closing(track([None], description)) as steps:  # type: ignore[type-var]
        for _ in steps:
            yield
