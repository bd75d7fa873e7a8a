"""Where on the Sun the wind came from."""

from heliocube.variables.variable import Variable, classes

VARIABLES: tuple[Variable, ...] = (
    Variable("footpoint_latitude", "deg", "latitude of the footpoint"),
    Variable("footpoint_longitude", "deg", "Carrington longitude of the footpoint", kind="angle"),
    Variable("model_polarity", "", "sign of the model's field, +1 away from the Sun", kind="flag"),
    Variable("expansion_factor", "", "expansion factor of the flux tube", log=True),
    Variable("edge_distance", "deg", "angle from the footpoint to the edge of the open field"),
    Variable("footpoint_error", "deg", "uncertainty of the footpoint"),
    classes("sector_mismatch", "whether the measured sector is the model's", "agrees", "disagrees"),
    Variable("source_distance", "deg", "angle from the mapped source to the nearest region"),
    classes(
        "source_type",
        "what lies at the footpoint",
        "coronal_hole_interior",
        "coronal_hole_edge",
        "active_region",
        "unknown",
    ),
)
