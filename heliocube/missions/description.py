"""What a module in `spacecraft` says of its spacecraft."""

from collections.abc import Mapping
from dataclasses import dataclass, field

# The first Lagrange point lies this share of the way from the Sun to Earth.
L1 = 0.99


@dataclass(frozen=True)
class Flag:
    """A quality flag.

    Attributes
    ----------
    covers : str
        ``"field"``, ``"plasma"``, ``"all"``, or one variable or ion.
    good : tuple of int
        The values that mark good data.
    valid : (int, int), optional
        Outside this range the flag is junk, and says nothing of the data.
    """

    covers: str
    good: tuple[int, ...] = (0,)
    valid: tuple[int, int] | None = None


@dataclass(frozen=True)
class Layout:
    """A text product with no header, whose columns are known by their places.

    Attributes
    ----------
    title : str
        Its name, for messages.
    row : str
        A regular expression for the start of a row, which tells it from other products.
    width : int
        The least number of fields in a row.
    time : dict
        The column of each calendar field.
    columns : dict
        The column and the fill of each variable.
    """

    title: str
    row: str
    width: int
    time: Mapping[str, int]
    columns: Mapping[str, tuple[int, float]]


@dataclass(frozen=True, eq=False)
class Spacecraft:
    """A spacecraft that measures the solar wind, or a merged product that stands for one.

    Names and labels are compared without their case, blanks and punctuation.

    Attributes
    ----------
    name : str
        What a cube has in ``attrs["source"]``.
    spellings : tuple of str
        Its other names, among them the first word of its CDAWeb datasets.
    marks : tuple of str
        Regular expressions that find it in the header of a file that names no dataset.
    earth_share : float, optional
        If it stays near Earth, its distance from the Sun as a share of Earth's.
    shifted : bool
        Whether its times were shifted to Earth. It then only fills the gaps of others.
    perihelion : float
        Its least distance from the Sun, in AU. This sets the valid ranges of a file that gives
        no distance.
    names : dict
        Its labels, beyond the common ones, and our names for them: three for a vector. Where a
        file has two labels for one name, the earlier is read.
    units : dict
        By our name, the true unit of what its archive labels wrongly or not at all.
    flags : dict
        Its quality flags, by label.
    layouts : tuple of Layout
        Its text products that have no header.
    coho_dataset : str, optional
        CDAWeb's id of its merged hourly data.
    """

    name: str
    spellings: tuple[str, ...] = ()
    marks: tuple[str, ...] = ()
    earth_share: float | None = None
    shifted: bool = False
    perihelion: float = 1.0
    names: Mapping[str, str | tuple[str, str, str]] = field(default_factory=dict)
    units: Mapping[str, str] = field(default_factory=dict)
    flags: Mapping[str, Flag] = field(default_factory=dict)
    layouts: tuple[Layout, ...] = ()
    coho_dataset: str | None = None

    @property
    def near_earth(self) -> bool:
        """Whether it measures the wind that reaches Earth."""
        return self.earth_share is not None


# Data that say neither what took them nor where.
UNKNOWN = Spacecraft("unknown", earth_share=L1)
