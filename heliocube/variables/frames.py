"""The variables and per-frame coordinates of an image cube.

`heliocube.geometry` describes the cube as a whole.
"""

from heliocube.aliases import Attributes
from heliocube.variables.variable import Variable

VARIABLES: tuple[Variable, ...] = (
    Variable("continuum", "", "continuum intensity, in the instrument's counts"),
    Variable("magnetogram", "G", "magnetic field, as recorded"),
    Variable("x", "pix", "zero-based column in the original frame"),
    Variable("y", "pix", "zero-based row in the original frame"),
    Variable("projection", "", "TAN for a view of the disk, CEA for an equal-area cutout"),
    Variable("reference_x", "pix", "x of the disk's centre, or of a CEA map's reference point"),
    Variable("reference_y", "pix", "y of the disk's centre, or of a CEA map's reference point"),
    Variable("reference_latitude", "deg", "latitude of a CEA map's reference point"),
    Variable(
        "reference_longitude",
        "deg",
        "Carrington longitude of a CEA map's reference point",
        kind="angle",
    ),
    Variable("scale_x", "arcsec", "angle per unit of x: on the sky, or on the Sun for CEA"),
    Variable("scale_y", "arcsec", "angle per unit of y: on the sky, or on the Sun for CEA"),
    Variable("roll_angle", "deg", "roll as in CROTA2; 180 is upside down", kind="angle"),
    Variable("observer_latitude", "deg", "heliographic latitude of the observer, B0"),
    Variable("observer_longitude", "deg", "Stonyhurst longitude of the observer", kind="angle"),
    Variable(
        "observer_carrington_longitude",
        "deg",
        "Carrington longitude of the observer, L0",
        kind="angle",
    ),
    Variable("observer_distance", "m", "distance from the observer to the Sun's centre"),
    Variable("solar_radius", "m", "radius of the photosphere"),
    Variable("instrument", "", "the imager, such as MDI or HMI"),
    Variable("calibration", "", "scale of the field: current, old, uncalibrated or none"),
    Variable("field_component", "", "what the magnetogram holds: line_of_sight or radial"),
    Variable("has_continuum", "", "whether the frame has a continuum image", kind="flag"),
    Variable("has_magnetogram", "", "whether the frame has a magnetogram", kind="flag"),
    Variable("slot_time", "", "the archive's time slot, T_REC, in UTC"),
    Variable("start_time", "", "start of the exposure, DATE-OBS, in UTC"),
    Variable("continuum_time", "", "mid-exposure of the continuum image as recorded, in UTC"),
    Variable("exposure", "s", "length of the exposure, INTERVAL"),
    Variable("quality", "", "the archive's QUALITY bits", kind="flag"),
    Variable("cutout_number", "", "HARP or TARP number of a cutout; 0 for none", kind="flag"),
    Variable("cutout_noaa", "", "NOAA number in a cutout's header; 0 for none", kind="flag"),
    Variable("source_file", "", "name of the file of the magnetogram, or of a lone continuum"),
    Variable("source", "", "in a store, the file that an image came from"),
)
_BY_NAME = {variable.name: variable for variable in VARIABLES}


def attrs(name: str) -> Attributes:
    """Return the attributes of one of these. The wind has an observer too, in other units."""
    return _BY_NAME[name].attrs()
