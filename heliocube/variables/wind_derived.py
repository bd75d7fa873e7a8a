"""What heliocube computes from the solar wind."""

from heliocube.variables.variable import Variable, classes

_HOLE, _REST = "coronal_hole", "non_coronal_hole"

VARIABLES: tuple[Variable, ...] = (
    Variable("Sp", "eV cm2", "proton specific entropy, T / n^(2/3)", log=True),
    Variable("Va", "km/s", "Alfven speed", log=True),
    Variable("Texp", "eV", "proton temperature expected at this speed", log=True),
    Variable("Tratio", "", "expected over measured proton temperature", log=True),
    Variable("Ma", "", "Alfven Mach number", log=True),
    Variable("beta", "", "proton pressure over magnetic pressure", log=True),
    Variable("Pdyn", "nPa", "proton dynamic pressure", log=True),
    Variable("oxygen_excess", "", "O7+/O6+ over Z09's limit for a transient", log=True),
    Variable("hole_index", "", "above 1 on the coronal-hole side of X15's plane", log=True),
    Variable("ejecta_index", "", "above 1 on the ejecta side of X15's plane", log=True),
    Variable("reversal_index", "", "above 1 on the sector-reversal side of X15's plane", log=True),
    Variable("sigmac", "", "normalised cross-helicity"),
    Variable("abs_sigmac", "", "magnitude of the normalised cross-helicity"),
    Variable("sigmar", "", "normalised residual energy"),
    classes("Z09", "class by Zhao et al. (2009)", _HOLE, _REST, "transient"),
    classes(
        "X15",
        "class by Xu and Borovsky (2015)",
        *(_HOLE, "streamer_belt", "sector_reversal", "transient"),
    ),
    classes("vS15", "class by von Steiger and Zurbuchen (2015)", _HOLE, _REST),
    classes("B20", "class by Bloch et al. (2020)", _HOLE, _REST),
    classes(
        "wind_type",
        "type of wind",
        *(_HOLE, "streamer_belt", "sector_reversal", "compression", "sheath", "ejecta"),
    ),
    Variable("confidence", "", "probability of the wind type"),
    Variable("ejecta_probability", "", "probability of ejecta"),
    Variable("polarity", "", "magnetic sector: +1 away from the Sun, -1 toward"),
    Variable("launch_time", "", "when the wind left the source surface"),
    Variable("launch_time_error", "h", "uncertainty of the launch time"),
    Variable("carrington_rotation", "", "Carrington rotation of the source, or -1", kind="flag"),
    Variable("carrington_latitude", "deg", "latitude on the source surface"),
    Variable("carrington_longitude_error", "deg", "uncertainty of the source's longitude"),
)
