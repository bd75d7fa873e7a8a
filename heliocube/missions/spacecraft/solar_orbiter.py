"""Solar Orbiter."""

from heliocube.missions.description import Flag, Spacecraft

SOLAR_ORBITER = Spacecraft(
    "Solar Orbiter",
    spellings=("SolO",),
    perihelion=0.28,
    # 0 is bad, 1 has known problems, 2 is of survey quality, and 3 and 4 are fit to publish.
    flags={"QUALITY_FLAG": Flag("field", good=(3, 4), valid=(0, 4))},
    coho_dataset="SOLO_COHO1HR_MERGED_MAG_PLASMA",
)
