"""What all figures share: class colours, axis labels and axes."""

from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from heliocube import variables

# Okabe and Ito's colour-blind-safe set, then Tol's muted one.
PALETTE = (
    *("#0072B2", "#56B4E9", "#009E73", "#D55E00", "#CC79A7", "#E69F00", "#332288", "#F0E442"),
    *("#882255", "#999933", "#44AA99", "#AA4499", "#117733", "#DDCC77", "#CC6677", "#000000"),
)
NO_DATA = "#C8C8C8"
# A family keeps its hues in every labelling: blues, greens and reds.
_HOLE = ("#0072B2", "#56B4E9", "#332288", "#B5DDF2")
_SLOW = ("#009E73", "#999933", "#0B4D22", "#9ADBC5")
_TRANSIENT = ("#D55E00", "#CC79A7", "#882255", "#E69F00")
_SHADES = {
    "coronal_hole": _HOLE,
    **dict.fromkeys(("slow", "non_coronal_hole", "streamer_belt"), _SLOW),
    **dict.fromkeys(("transient", "icme"), _TRANSIENT),
    "sector_reversal": ("#E69F00",),
    "ambient": ("#555555",),
}


def class_color(value: int) -> str:
    """Return the colour of a class that has only a number."""
    return NO_DATA if value < 0 else PALETTE[value % len(PALETTE)]


def classes_of(labels: xr.DataArray) -> list[tuple[int, str, str]]:
    """Return the value, name and one colour of each class of a labelling, but `unclassified`."""
    names = {value: name for value, name in variables.meanings(labels).items() if value >= 0}
    shades = {kind: iter(colors) for kind, colors in _SHADES.items()}
    colors = [next(shades.get(name.lstrip("0123456789_"), iter(())), "") for name in names.values()]
    colors = colors if all(colors) else list(map(class_color, names))
    shown = (literal(name).replace("_", " ") for name in names.values())
    return list(zip(names, shown, colors, strict=True))


def colors_of(labels: xr.DataArray) -> list[str]:
    """Return the colour of each element of a labelling."""
    colors = {value: color for value, _, color in classes_of(labels)}
    return [colors.get(value, NO_DATA) for value in labels.values.tolist()]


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
