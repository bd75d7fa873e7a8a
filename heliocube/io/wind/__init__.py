"""Solar-wind files to a cube.

Each module in `formats` turns one kind of file into `Records`. `clean` makes those into a `Piece`
of good samples under our names and units, `plan` chooses the grid, and `merge` fills it. `read`
keeps the pieces in memory, and `ingest` keeps them in a store.
"""

from heliocube.io.wind.ingest import ingest_wind
from heliocube.io.wind.read import read_wind
from heliocube.io.wind.resampling import resample

__all__ = ["ingest_wind", "read_wind", "resample"]
