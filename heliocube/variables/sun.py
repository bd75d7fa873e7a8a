"""Masks, and the columns of the tables of regions and of spots."""

from dataclasses import dataclass
from typing import Literal

from heliocube.variables import frames
from heliocube.variables.variable import Variable, classes

# Multipolar or unipolar; big or small; emerging, decaying, or with no earlier frame to tell.
SMART_CLASSES = tuple(a + b + c for a in "MU" for b in "BS" for c in ("E", "D", ""))
KINDS = ("plage", "spot_group")
_BAND = ("outside", "inside")
_YES_NO = ("no", "yes")
_MSH = "millionths of the hemisphere"


@dataclass(frozen=True)
class Column(Variable):
    """A column of a table. A row that nobody fills holds its `blank`.

    Attributes
    ----------
    dtype : str
        NumPy's name for its type; "O" for text.
    needs : {"nothing", "field", "reliable"}
        It is blank in a row whose field cannot be measured, or in one that is not reliable.
    in_words : bool
        Whether a CSV holds a class's meaning, and not its number.
    in_hemispheres : bool
        Whether it is an area in millionths of the hemisphere, a unit that astropy does not know.
    """

    dtype: str = "f8"
    needs: Literal["nothing", "field", "reliable"] = "nothing"
    in_words: bool = False
    in_hemispheres: bool = False

    @property
    def blank(self) -> float | str:
        """What stands for no data."""
        blanks: dict[str, float | str] = {
            "f": float("nan"),
            "i": -1,
            "?": False,
            "O": "",
            "M": "NaT",
        }
        return blanks[self.dtype[0]]


def _integer(name: str, description: str, dtype: str = "i4") -> Column:
    return Column(name, "", description, kind="flag", dtype=dtype)


def _text(name: str, description: str) -> Column:
    return Column(name, "", description, dtype="O")


def _longitude(name: str, description: str) -> Column:
    return Column(name, "deg", description, kind="angle")


def _area(name: str, what: str, log: bool = False) -> Column:
    return Column(name, "", f"area of {what}, in {_MSH}", log=log, in_hemispheres=True)


def _field(name: str, units: str, description: str, log: bool = False) -> Column:
    return Column(name, units, description, log=log, needs="field")


def _reliable(name: str, units: str, description: str) -> Column:
    return Column(name, units, description, needs="reliable")


def _yes_no(name: str, description: str) -> Column:
    return Column(
        name, "", description, kind="flag", meanings=_YES_NO, dtype="i1", needs="reliable"
    )


_OF_FRAME = {variable.name: variable.description for variable in frames.VARIABLES}

REGION_COLUMNS = (
    _integer("region", "key of a region in one frame; for a spot in none, -1", "i8"),
    Column("time", "", "mid-exposure, in UTC", dtype="M8[ns]"),
    _text("instrument", _OF_FRAME["instrument"]),
    _integer("harp", "HARP or TARP number of a cutout; 0 for any other frame"),
    _integer("noaa", "NOAA number; 0 for no group, -1 with no report"),
    _text("mount_wilson", "NOAA's Mount Wilson class, in its last report before the frame"),
    _text("mcintosh", "NOAA's McIntosh class, in its last report before the frame"),
    Column("latitude", "deg", "heliographic latitude; of a region, weighted by flux"),
    _longitude("longitude", "Stonyhurst longitude, west positive"),
    _longitude("carrington_longitude", "Carrington longitude"),
    Column("mu", "", "cosine of the angle between the vertical and the line of sight"),
    Column("reliable", "", "whether it is well seen, and in a sound frame", kind="flag", dtype="?"),
    Column(
        "kind",
        "",
        "spot group or plage",
        kind="flag",
        meanings=KINDS,
        dtype="i1",
        in_words=True,
    ),
    _area("area", "the magnetic region", log=True),
    _area("spot_area", "umbra and penumbra"),
    _area("umbra_area", "umbra"),
    _field("unsigned_flux", "Mx", "total unsigned flux", log=True),
    _field("positive_flux", "Mx", "flux of the positive field"),
    _field("negative_flux", "Mx", "magnitude of the flux of the negative field"),
    _field("flux_imbalance", "", "net flux over unsigned flux: 0 balanced, 1 unipolar"),
    _field("emergence_rate", "Mx/s", "change of unsigned flux since the frame before"),
    _reliable("log_r", "", "log10 of R in gauss over MDI pixels; 0 with no strong neutral line"),
    _reliable("log_r_weak", "", "log10 of Schrijver's R with a threshold of 70 G"),
    _yes_no("has_delta", "whether umbrae of opposite polarity share a penumbra, within 2 degrees"),
    Column(
        "mount_wilson_estimate",
        "",
        "alpha, beta or complex, from the pixels; none past 30 degrees in a line-of-sight field",
        dtype="O",
        needs="reliable",
    ),
    _reliable("complex_probability", "", "probability that NOAA would give a gamma or a delta"),
    _reliable("tilt", "deg", "tilt of the bipole; positive if the leader is nearer the equator"),
    _reliable("polarity_separation", "Mm", "distance between the polarities' centroids"),
    _reliable("leading_polarity", "", "sign of the western polarity: +1 or -1"),
    _yes_no("obeys_hale", "whether the leading polarity is the one that Hale's law gives"),
    _reliable("positive_latitude", "deg", "latitude of the centroid of the positive flux"),
    _reliable("positive_longitude", "deg", "Stonyhurst longitude of that centroid"),
    _reliable("negative_latitude", "deg", "latitude of the centroid of the negative flux"),
    _reliable("negative_longitude", "deg", "Stonyhurst longitude of that centroid"),
    _field("b_min", "G", "least vertical field"),
    _field("b_max", "G", "greatest vertical field"),
    _field("b_mean", "G", "mean of the field along the line of sight"),
    _field("b_std", "G", "standard deviation of the field along the line of sight"),
    _field("b_kurtosis", "", "excess kurtosis of the field along the line of sight"),
    _reliable("psl_length", "Mm", "length of the polarity separation line, at 70 G"),
    _reliable("strong_psl_length", "Mm", "length of the line at 150 G, where over 50 G/Mm"),
    _reliable("wl_sg", "G", "field gradient integrated along the strong separation line"),
    _reliable("wl_sg_weak", "G", "field gradient integrated along the whole separation line"),
    _reliable("gradient_max", "G/Mm", "greatest field gradient on the separation line"),
    _reliable("gradient_mean", "G/Mm", "mean field gradient on the separation line"),
    _reliable("gradient_median", "G/Mm", "median field gradient on the separation line"),
    Column("area_latitude", "deg", "latitude of a region, weighted by area"),
    _longitude("area_longitude", "Stonyhurst longitude, weighted by area"),
    Column("latitude_min", "deg", "southern edge of a region's bounding box"),
    Column("latitude_max", "deg", "northern edge of that box"),
    _longitude("longitude_min", "eastern edge of that box, in Stonyhurst longitude"),
    _longitude("longitude_max", "western edge of that box, in Stonyhurst longitude"),
    _integer("region_number", "a region's number in its frame; 0 outside, -1 no data", "i2"),
    _integer("smart", "SMART region's number in its frame; 0 outside, -1 no data", "i2"),
    Column(
        "smart_class",
        "",
        "SMART's class letters",
        kind="flag",
        meanings=SMART_CLASSES,
        dtype="i1",
        needs="field",
        in_words=True,
    ),
    Column(
        "transient_test",
        "",
        "whether SMART compared the frame with the one before",
        kind="flag",
        meanings=("skipped", "made"),
        dtype="i1",
    ),
    _text("split", "positions of the NOAA groups between which a region was split"),
    _text("source_file", _OF_FRAME["source_file"]),
)

_BY_NAME = {column.name: column for column in REGION_COLUMNS}
_SHARED_WITH_SPOTS = (
    *("time", "region", "instrument", "latitude", "longitude", "carrington_longitude", "mu"),
    *("reliable", "spot_area", "umbra_area", "has_delta", "source_file"),
)
_OF_SPOTS = (
    Column("least_intensity", "", "a spot's darkest pixel, over the local quiet Sun"),
    _field("peak_field", "G", "a spot's strongest vertical field, with its sign"),
)
SPOT_COLUMNS = (*(_BY_NAME[name] for name in _SHARED_WITH_SPOTS), *_OF_SPOTS)

VARIABLES: tuple[Variable, ...] = (
    Variable("pixel_area", "Mm2", "true area of a pixel on the Sun"),
    classes("stara", "sunspots", "quiet", "penumbra", "umbra"),
    classes("neutral_line", "band around the neutral line", *_BAND),
    classes("r_region", "where the R-value has weight", *_BAND),
    classes("mask", "the pixels of the region that was cut out", *_BAND),
    Variable("r_weight", "", "weight of a pixel in the R-value"),
    *(column for column in REGION_COLUMNS if column.name not in {"time", *_OF_FRAME}),
    Variable("track", "", "number that a region keeps across the disk", kind="flag"),
    Variable("flare_count", "", "flares that started in the window; -1 if unknown", kind="flag"),
    Variable("flare_peak_flux", "W/m2", "X-ray flux of the largest of those flares"),
    Variable("flare_class", "", "GOES class of the largest of those flares"),
    Variable("spot", "", "number of a spot's row", kind="flag"),
    *_OF_SPOTS,
)
