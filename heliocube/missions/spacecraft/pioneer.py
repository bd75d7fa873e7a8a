"""Pioneer 10 and 11."""

from heliocube.missions.description import Spacecraft

PIONEER_10 = Spacecraft("Pioneer 10", coho_dataset="PIONEER10_COHO1HR_MERGED_MAG_PLASMA")
PIONEER_11 = Spacecraft("Pioneer 11", coho_dataset="PIONEER11_COHO1HR_MERGED_MAG_PLASMA")
