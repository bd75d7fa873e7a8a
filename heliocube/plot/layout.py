"""New figures and their panels.

Margins are fixed in inches. Matplotlib's own layout engines measure every label twice, which takes
longer than drawing the figure.
"""

import contextlib
from collections.abc import Iterable, Iterator, Sequence
from contextvars import ContextVar
from typing import NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.gridspec import GridSpec

type Panels = Axes | Sequence[Axes] | np.ndarray
"""Several axes, as ``plt.subplots`` gives them."""

type Size = tuple[float, float]
"""A width and a height, in inches."""

_CHARACTER = 0.066  # inches, the mean width at the size of a legend
_offscreen = ContextVar("offscreen", default=False)


class Margins(NamedTuple):
    """The room around a panel's frame, in inches."""

    left: float = 0.75
    right: float = 0.2
    bottom: float = 0.55
    top: float = 0.35


USUAL = Margins()
BARE = Margins(0.05, 0.05, 0.05, 0.35)


@contextlib.contextmanager
def offscreen() -> Iterator[None]:
    """Keep new figures from pyplot, which opens windows and is not safe in threads."""
    token = _offscreen.set(True)
    try:
        yield
    finally:
        _offscreen.reset(token)


def figure(size: Size) -> Figure:
    """Return a new figure."""
    if _offscreen.get():
        made = Figure(size)
        made.set_layout_engine("none")
        return made
    import matplotlib.pyplot as plt

    return plt.figure(figsize=size, layout="none")


def grid(rows: int, columns: int, size: Size, margins: Margins, spare: float = 0) -> GridSpec:
    """Return the cells of a new figure, each of `size` with its margins.

    `spare` inches are left free on the right, for a legend or colour bar that all share.
    """
    width, height = size[0] * columns + spare, size[1] * rows
    across, down = margins.left + margins.right, margins.bottom + margins.top
    return figure((width, height)).add_gridspec(
        rows,
        columns,
        left=margins.left / width,
        right=1 - (margins.right + spare) / width,
        bottom=margins.bottom / height,
        top=1 - margins.top / height,
        wspace=across / (size[0] - across),
        hspace=down / (size[1] - down),
    )


def figure_of(cells: GridSpec) -> Figure:
    """Return the figure that `grid` made."""
    assert isinstance(cells.figure, Figure)
    return cells.figure


def axes(ax: Axes | None, size: Size = (6.5, 4), margins: Margins = USUAL) -> Axes:
    """Return `ax`, or if it is None the axes of a new figure."""
    return panels(ax, 1, 1, size, margins)[0]


def panels(
    ax: Panels | None,
    count: int,
    columns: int,
    size: Size,
    margins: Margins = USUAL,
    spare: float = 0,
) -> list[Axes]:
    """Return `count` axes: those given, or those of a new `grid`."""
    if ax is not None:
        return list(np.ravel(np.array(ax, object)))[:count]
    columns = min(columns, count)
    cells = grid(-(-count // columns), columns, size, margins, spare)
    return [figure_of(cells).add_subplot(cells[place]) for place in range(count)]


def stacked(
    ax: Panels | None, heights: Sequence[float], width: float, margins: Margins, gap: float = 0.1
) -> list[Axes]:
    """Return those given, or new axes of these heights, one above another on one time axis."""
    if ax is not None:
        return panels(ax, len(heights), 1, (width, 0))
    total = sum(heights) + gap * (len(heights) - 1) + margins.bottom + margins.top
    cells = grid(1, 1, (width, total), margins)
    rows = cells[0].subgridspec(
        len(heights), 1, height_ratios=heights, hspace=gap / float(np.mean(heights))
    )
    return list(np.ravel(rows.subplots(sharex=True, squeeze=False)))


def room_for(names: Iterable[str]) -> float:
    """Return the margin that these names need, as a legend or beside ticks."""
    return 0.6 + _CHARACTER * min(max(map(len, names), default=0), 30)


def legend_beside(ax: Axes, handles: Sequence[Artist] | None = None, scale: float = 1) -> None:
    """Put a legend in the right margin, with its markers enlarged by `scale`."""
    ax.legend(
        handles=handles,
        loc="upper left",
        bbox_to_anchor=(1, 1),
        fontsize=8,
        frameon=False,
        markerscale=scale,
        labelspacing=0.25,
        handlelength=1.5,
        borderpad=0,
    )


def bar_beside(ax: Axes) -> Axes:
    """Return axes for a colour bar, in the right margin of `ax`."""
    ax.apply_aspect()
    inches = ax.bbox.width / ax.figure.dpi
    return ax.inset_axes((1 + 0.08 / inches, 0.04, 0.12 / inches, 0.92))
