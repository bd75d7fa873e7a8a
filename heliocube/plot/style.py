"""What all figures share: class colours, axis labels and axes."""

from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure

from heliocube import variables

# Okabe and Ito's colour-blind-safe set, then Tol's muted one.
PALETTE = (
    *("#0072B2", "#56B4E9", "#009E73", "#D55E00", "#CC79A7", "#E69F00", "#332288", "#F0E442"),
    *("#882255", "#999933", "#44AA99", "#AA4499", "#117733", "#DDCC77", "#CC6677", "#000000"),
)
NO_DATA = "#C8C8C8"
_BY_MEANING = {
    "coronal_hole": "#0072B2",
    "non_coronal_hole": "#009E73",
    "streamer_belt": "#009E73",
    "slow": "#009E73",
    "sector_reversal": "#E69F00",
    "transient": "#D55E00",
    "icme": "#D55E00",
    "ambient": "#555555",
    "unclassified": NO_DATA,
}


def class_color(value: int, meaning: str = "") -> str:
    """Return the one colour of a class: by its meaning for a wind type, else by its number."""
    return _BY_MEANING.get(meaning) or (NO_DATA if value < 0 else PALETTE[value % len(PALETTE)])


def class_colormap(n_classes: int) -> ListedColormap:
    """Return a colour map of the classes 0 to ``n_classes - 1``."""
    return ListedColormap([class_color(value) for value in range(n_classes)])


def classes_of(labels: xr.DataArray) -> list[tuple[int, str, str]]:
    """Return the value, name and colour of each class of a labelling, without `unclassified`."""
    return [
        (value, literal(name).replace("_", " "), class_color(value, name))
        for value, name in variables.meanings(labels).items()
        if value >= 0
    ]


def literal(text: object) -> str:
    """Return a user's text such that matplotlib will not read it as mathematics."""
    return str(text).replace("$", r"\$")


def label(name: str) -> str:
    """Return an axis label with units.

    Examples
    --------
    >>> label("proton_speed")
    'proton_speed (km/s)'
    """
    variable = variables.lookup(name) or variables.lookup(name.rpartition("_range")[0])
    return f"{name} ({variable.units})" if variable and variable.units else literal(name)


def figure(size: tuple[float, float]) -> Figure:
    """Return a new figure of `size` inches."""
    import matplotlib.pyplot as plt

    return plt.figure(figsize=size, layout="constrained")


def axes(ax: Axes | None, size: tuple[float, float] = (6.5, 4), **options: Any) -> Axes:
    """Return `ax`, or if it is None the axes of a new figure."""
    return figure(size).add_subplot(**options) if ax is None else ax


def panels(
    ax: Any, count: int, columns: int, size: tuple[float, float], **options: Any
) -> list[Axes]:
    """Return `count` axes: those given, or a new grid of panels each of `size` inches."""
    if ax is not None:
        return list(np.ravel(ax))[:count]
    columns = min(columns, count)
    rows = -(-count // columns)
    page = figure((size[0] * columns, size[1] * rows))
    grid = list(page.subplots(rows, columns, squeeze=False, **options).flat)
    for spare in grid[count:]:
        spare.remove()
    return grid[:count]
