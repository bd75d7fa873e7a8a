"""All that is particular to a mission, as data: one module for each spacecraft or imager."""

from heliocube.missions.description import UNKNOWN, Spacecraft
from heliocube.missions.lookup import (
    all_spacecraft,
    earth_share,
    find_spacecraft,
    is_near_earth,
    near_earth,
)

__all__ = [
    "UNKNOWN",
    "Spacecraft",
    "all_spacecraft",
    "earth_share",
    "find_spacecraft",
    "is_near_earth",
    "near_earth",
]
