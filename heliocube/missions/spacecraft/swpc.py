"""NOAA's real-time wind, from whichever spacecraft at L1 it has made the active one."""

from heliocube.missions.description import L1, Spacecraft

SWPC = Spacecraft("SWPC", spellings=("RTSW", "L1"), earth_share=L1)
