"""What is stated of each observatory that publishes synoptic maps."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Observatory:
    """How an observatory's maps are known, and what their numbers mean.

    Attributes
    ----------
    name : str
        The cube's ``instrument``, and a word of the FITS keyword ``TELESCOP``.
    credit : str
        How it asks to be acknowledged.
    gauss_per_unit : float
        Of its text charts.
    line_of_sight : bool
        Whether those hold the line-of-sight field, not the radial one.
    line_of_sight_marks : tuple of str
        Words of a file's name or ``CONTENT``, in lower case, that say so of one map.
    counts_carrington_time : bool
        Whether ``CRVAL1`` is 360 times the rotation less the longitude, not the longitude.
    field_factor : float
        What brings its field to the scale on which regions are measured.
    """

    name: str
    credit: str
    gauss_per_unit: float = 1.0
    line_of_sight: bool = False
    line_of_sight_marks: tuple[str, ...] = ()
    counts_carrington_time: bool = False
    field_factor: float = 1.0
