"""Synoptic maps: the radial field of the whole Sun, one Carrington rotation at a time.

A **cube of maps** is a Dataset with ``Br`` in gauss over ``(rotation, latitude, longitude)``.
Rows are even in sine latitude, from the south. Longitudes are Carrington degrees, rising from 0.
"""

from heliocube.io.synoptic.carrington import meridian_time
from heliocube.io.synoptic.maps import to_map, to_sequence
from heliocube.io.synoptic.read import as_maps, is_maps, is_synoptic, read_synoptic
from heliocube.io.synoptic.stored import KIND, ingest_synoptic, open_synoptic

__all__ = [
    "KIND",
    "as_maps",
    "ingest_synoptic",
    "is_maps",
    "is_synoptic",
    "meridian_time",
    "open_synoptic",
    "read_synoptic",
    "to_map",
    "to_sequence",
]
