"""The Deep Space Climate Observatory, whose netCDF files NOAA keeps."""

from heliocube.missions.description import L1, Flag, Spacecraft

DSCOVR = Spacecraft(
    "DSCOVR",
    spellings=("DSC",),
    earth_share=L1,
    names={
        "B1F1": "Bmag",
        "B1GSE": ("Bgse_x", "Bgse_y", "Bgse_z"),
        "B1RTN": ("Br", "Bt", "Bn"),
        "THERMAL_TEMP": "proton_temp",
    },
    flags={"overall_quality": Flag("all"), "DQF": Flag("plasma"), "FLAG1": Flag("field")},
)
