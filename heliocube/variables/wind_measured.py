"""What the wind instruments measure, under the ACE Science Center's names and in its units."""

from collections.abc import Mapping

from heliocube.variables.variable import Variable

SPEED = (1.0, 3000.0)
IONS = {"He2": "He2+", "C5": "C5+", "O6": "O6+", "Fe10": "Fe10+"}
# Each element's atomic number bounds its charge.
ELEMENTS = {"C": 6, "O": 8, "Mg": 12, "Si": 14, "Fe": 26}

# The names of each vector's three components, by frame.
B_VECTORS: dict[str, tuple[str, ...]] = {
    "RTN": ("Br", "Bt", "Bn"),
    "GSE": ("Bgse_x", "Bgse_y", "Bgse_z"),
    "GSM": ("Bgsm_x", "Bgsm_y", "Bgsm_z"),
}
V_VECTORS = {frame: tuple(f"{axis}_dot_{frame}" for axis in "xyz") for frame in B_VECTORS}


def _positive(name: str, units: str, description: str, high: float, step: float) -> Variable:
    """Describe a quantity that spans decades, so that 0 is a fill and not a measurement."""
    return Variable(name, units, description, (1e-9, high), log=True, resolution=step)


def _components(
    vectors: Mapping[str, tuple[str, ...]],
    units: str,
    what: str,
    limits: tuple[float, float, float],
    step: float,
) -> list[Variable]:
    return [
        Variable(name, units, f"{what}, {label}", (-limit, limit), resolution=step)
        for frame, names in vectors.items()
        for name, limit, label in zip(
            names,
            limits,
            frame if frame == "RTN" else [f"{axis} {frame}" for axis in "XYZ"],
            strict=True,
        )
    ]


SWEPAM = (
    Variable("proton_speed", "km/s", "proton speed", SPEED, log=True, resolution=0.01),
    _positive("proton_density", "cm-3", "proton density", 500, 0.001),
    _positive("proton_temp", "K", "proton temperature", 9.9e6, 1),
    _positive("He4toprotons", "", "alpha to proton density ratio", 5, 0.0001),
    # Only along the Sun-Earth line could -999.9, a common fill, be a real velocity.
    *_components(V_VECTORS, "km/s", "proton velocity", (3000, 990, 990), 0.01),
)
MAG = (
    _positive("Bmag", "nT", "magnetic field strength", 500, 0.001),
    *_components(B_VECTORS, "nT", "magnetic field", (500, 500, 500), 0.001),
    Variable("Lambda", "deg", "field longitude in RTN", (0, 360), "angle", resolution=0.001),
    Variable("Delta", "deg", "field latitude in RTN", (-90, 90), resolution=0.001),
    Variable("dBrms", "nT", "RMS variation of the field", (0, 500), log=True, resolution=0.001),
    Variable(
        "sigma_B", "nT", "deviation of the field strength", (0, 500), log=True, resolution=0.001
    ),
)
SWICS = (
    _positive("O7to6", "", "O7+/O6+ ratio", 500, 0.001),
    _positive("O8to6", "", "O8+/O6+ ratio", 500, 0.001),
    _positive("C6to5", "", "C6+/C5+ ratio", 500, 0.001),
    _positive("C6to4", "", "C6+/C4+ ratio", 500, 0.001),
    *(
        _positive(f"{x}toO", "", f"{x}/O abundance ratio", 2000 if x == "He" else 50, 0.001)
        for x in ("Fe", "He", "C", "N", "Ne", "Mg", "Si", "S")
    ),
    *(
        Variable(f"avq{x}", "", f"mean charge of {x}", (1, charge), resolution=0.001)
        for x, charge in ELEMENTS.items()
    ),
    _positive("nHe2", "cm-3", "He2+ density", 200, 0.001),
    *(
        Variable(f"v{key}", "km/s", f"{ion} speed", SPEED, log=True, resolution=0.01)
        for key, ion in IONS.items()
    ),
    *(
        _positive(f"vth{key}", "km/s", f"{ion} thermal speed", 2000, 0.01)
        for key, ion in IONS.items()
    ),
    Variable(
        "SW_type",
        "",
        "the SWICS team's wind type",
        (0, 3),
        "flag",
        meanings=("streamer", "coronal_hole", "cme", "unidentified"),
    ),
)
POSITION = tuple(
    Variable(f"pos_{frame}_{axis}", "km", f"position, {axis.upper()} {frame.upper()}", (-1e9, 1e9))
    for frame in ("gse", "gsm")
    for axis in "xyz"
)

# Coordinates on time. Like the indices, they are no model's features unless they are named.
PLACE = (
    Variable("observer_distance", "AU", "observer's distance from the Sun", (0.005, 300)),
    Variable("observer_latitude", "deg", "observer's Carrington latitude", (-90, 90)),
    Variable("observer_longitude", "deg", "observer's Carrington longitude", (0, 360), "angle"),
)
INDICES = (
    Variable("Dst", "nT", "disturbance storm time index", (-990, 300), resolution=1),
    Variable("Kp", "", "planetary K index", (0, 9), resolution=0.1),
    Variable("AE", "nT", "auroral electrojet index", (0, 9000), resolution=1),
    Variable("sunspot_number", "", "daily sunspot number", (0, 900), resolution=1),
    Variable("f107", "1e-22 W / (m2 Hz)", "solar radio flux at 10.7 cm", (1, 990), resolution=0.1),
)
PLACE_NAMES = tuple(variable.name for variable in PLACE)
INDEX_NAMES = tuple(variable.name for variable in INDICES)

VARIABLES: tuple[Variable, ...] = (*SWEPAM, *MAG, *SWICS, *POSITION, *INDICES, *PLACE)
