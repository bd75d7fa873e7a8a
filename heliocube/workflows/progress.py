"""Progress on a terminal or in a notebook."""

import contextlib
import time
from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar
from functools import partial
from typing import NotRequired, TypedDict

from dask.callbacks import Callback
from dask.typing import Graph, Key
from rich.console import Console
from rich.markup import escape
from rich.progress import BarColumn, Progress, SpinnerColumn, TaskID, TimeElapsedColumn

_display: ContextVar[Progress | None] = ContextVar("display", default=None)


class _GraphState(TypedDict):
    """The part of a local scheduler's state that is used here."""

    ready: list[Key]
    waiting: dict[Key, set[Key]]
    heliocube_bar: NotRequired[TaskID]


def _graph_bars(display: Progress) -> Callback:
    """Return a callback that shows a bar for each graph that Dask's local scheduler runs."""

    def start(graph: Graph, state: _GraphState) -> None:
        total = len(state["ready"]) + len(state["waiting"])
        state["heliocube_bar"] = display.add_task("  chunks", total=total)

    def advance(key: Key, result: object, graph: Graph, state: _GraphState, worker: int) -> None:
        display.advance(state["heliocube_bar"])

    def finish(graph: Graph, state: _GraphState, failed: bool) -> None:
        if "heliocube_bar" in state:
            display.remove_task(state["heliocube_bar"])

    return Callback(start_state=start, posttask=advance, finish=finish)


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
                stack.enter_context(_graph_bars(display))
            yield
    finally:
        _display.reset(token)


@contextlib.contextmanager
def _bar(description: str, total: int | None) -> Iterator[Callable[[], None]]:
    """Show a bar during a block, if `progress` is on. Yield the call that advances it."""
    display = _display.get()
    if display is None:
        yield lambda: None
        return
    bar = display.add_task(escape(description), total=total)
    started = time.monotonic()
    try:
        yield partial(display.advance, bar)
    finally:
        display.remove_task(bar)
    if (seconds := time.monotonic() - started) >= 1:
        display.console.print(f"{escape(description)} ({seconds:.0f} s)", style="dim")


def track[T](items: Sequence[T], description: str) -> Iterator[T]:
    """Yield `items`, with a bar if `progress` is on."""
    with _bar(description, len(items) if len(items) > 1 else None) as advance:
        for item in items:
            yield item
            advance()


@contextlib.contextmanager
def step(description: str) -> Iterator[None]:
    """Show one step of a job while it runs, if `progress` is on."""
    with _bar(description, None):
        yield
