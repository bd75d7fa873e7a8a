"""NSO/GONG's maps of the radial field. The hourly ones start at any longitude."""

from heliocube.missions.synoptic.observatory import Observatory

GONG = Observatory("GONG", credit="GONG data, courtesy of NSO")
