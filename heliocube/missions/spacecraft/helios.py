"""The two Helios probes."""

from heliocube.missions.description import Spacecraft

HELIOS_1 = Spacecraft(
    "Helios 1",
    spellings=("Helios A", "HEL1"),
    perihelion=0.3,
    coho_dataset="HELIOS1_COHO1HR_MERGED_MAG_PLASMA",
)
HELIOS_2 = Spacecraft(
    "Helios 2",
    spellings=("Helios B", "HEL2"),
    perihelion=0.28,
    coho_dataset="HELIOS2_COHO1HR_MERGED_MAG_PLASMA",
)
