"""What all figures share: the colours and names of classes, and the labels of axes."""

from typing import NamedTuple

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.ticker import FixedLocator, FuncFormatter, NullLocator

from heliocube import variables
from heliocube.variables import labels as names

# Okabe and Ito's colour-blind-safe set, then Tol's muted one.
PALETTE = (
    *("#0072B2", "#56B4E9", "#009E73", "#D55E00", "#CC79A7", "#E69F00", "#332288", "#F0E442"),
    *("#882255", "#999933", "#44AA99", "#AA4499", "#117733", "#DDCC77", "#CC6677", "#000000"),
)
NO_DATA = "#C8C8C8"
# A family keeps its hues in every labelling: blues, greens, reds and purples.
_HOLE = ("#0072B2", "#56B4E9", "#332288", "#B5DDF2")
_SLOW = ("#009E73", "#999933", "#0B4D22", "#9ADBC5")
_TRANSIENT = ("#D55E00", "#CC79A7", "#882255", "#E69F00")
_COMPRESSED = ("#762A83", "#B9A0D9", "#40004B", "#9970AB")
_SHADES = {
    "coronal_hole": _HOLE,
    **dict.fromkeys(("slow", "non_coronal_hole", "streamer_belt"), _SLOW),
    **dict.fromkeys(("transient", "icme", "ejecta"), _TRANSIENT),
    **dict.fromkeys(("compressed", "compression"), _COMPRESSED),
    "sector_reversal": ("#E6B800",),
    "sheath": ("#F08FC0",),
    "ambient": ("#555555",),
}
# The first few clusters take colours from far apart in the palette.
_CLUSTER_ORDER = (0, 5, 2, 6, 4, 1, 3)

_MOST_LOG_TICKS = 6


class Swatch(NamedTuple):
    """One class of a labelling, as a legend shows it."""

    value: int
    name: str
    color: str


UNCLASSIFIED = Swatch(variables.UNCLASSIFIED, "unclassified", NO_DATA)


def class_color(value: int) -> str:
    """Return the colour of a class that has only a number."""
    return NO_DATA if value < 0 else PALETTE[value % len(PALETTE)]


def cluster_color(number: int) -> str:
    """Return the colour of a cluster of regions."""
    return class_color(_CLUSTER_ORDER[number] if 0 <= number < len(_CLUSTER_ORDER) else number)


def classes_of(labels: xr.DataArray) -> list[Swatch]:
    """Return each class of a labelling, but `unclassified`."""
    meanings = {value: name for value, name in variables.meanings(labels).items() if value >= 0}
    unused = {family: list(shades) for family, shades in _SHADES.items()}
    colors = []
    for name in meanings.values():
        # A fitted class is named for its number and family, as in "2_slow".
        if shades := unused.get(name.lstrip("0123456789_")):
            colors.append(shades.pop(0))
    if len(colors) < len(meanings):
        colors = [class_color(value) for value in meanings]
    return [
        Swatch(value, literal(name).replace("_", " "), color)
        for (value, name), color in zip(meanings.items(), colors, strict=True)
    ]


def colors_of(labels: xr.DataArray) -> list[str]:
    """Return the colour of each element of a labelling."""
    colors = {swatch.value: swatch.color for swatch in classes_of(labels)}
    return [colors.get(value, NO_DATA) for value in labels.values.tolist()]


def literal(text: str) -> str:
    """Return a user's text such that matplotlib will not read it as mathematics."""
    return text.replace("$", r"\$")


def label(name: str, units: str = "") -> str:
    """Return an axis label with units.

    Examples
    --------
    >>> label("proton_speed")
    'proton speed (km/s)'
    """
    return literal(names.label(name, units))


def title(name: str) -> str:
    """Return a variable's name in words, without units."""
    return literal(names.short_name(name))


def date_axis(ax: Axes) -> None:
    """Label the horizontal axis with dates."""
    locator = AutoDateLocator()
    ax.xaxis.set(major_locator=locator, major_formatter=ConciseDateFormatter(locator))


def number(value: float) -> str:
    """Return a tick's text. It is plain text, as mathematics is slow to set.

    Examples
    --------
    >>> number(0.02), number(1e5), number(3e22)
    ('0.02', '10⁵', '3×10²²')
    """  # noqa: RUF002 (the sign is meant)
    if value == 0 or 1e-3 <= abs(value) < 1e4:
        return f"{value:g}"
    mantissa, exponent = f"{value:.1e}".split("e")
    power = "10" + str(int(exponent)).translate(names.RAISED)
    return power if mantissa == "1.0" else f"{float(mantissa):g}\N{MULTIPLICATION SIGN}{power}"


def log_ticks(axis: Axis, low: float, high: float) -> None:
    """Put a few round numbers on a logarithmic axis, however narrow its range."""
    decades = 10.0 ** np.arange(np.floor(np.log10(low)), np.log10(high) + 1)
    for steps in (1,), (1, 3), (1, 2, 5), (1, 1.5, 2, 3, 5, 7), np.arange(1, 10, 0.5):
        ticks = np.outer(decades, steps).ravel()
        ticks = ticks[(ticks >= low) & (ticks <= high)]
        if len(ticks) >= 3:
            break
    axis.set_major_locator(FixedLocator(ticks.tolist(), _MOST_LOG_TICKS))
    axis.set_major_formatter(FuncFormatter(lambda value, _: number(value)))
    axis.set_minor_locator(NullLocator())
