"""The two Voyagers."""

from heliocube.missions.description import Spacecraft

VOYAGER_1 = Spacecraft("Voyager 1", ("VG1",), coho_dataset="VOYAGER1_COHO1HR_MERGED_MAG_PLASMA")
VOYAGER_2 = Spacecraft("Voyager 2", ("VG2",), coho_dataset="VOYAGER2_COHO1HR_MERGED_MAG_PLASMA")
