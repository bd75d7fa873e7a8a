"""Solar-wind files to a cube.

Each module in `formats` turns one kind of file into `Records`, whose `columns` are chosen by their
`names`. `clean` makes those into a `Piece` of good samples in our units, `plan` chooses the
`observer` and the grid, and `merge` fills it. `read` keeps the pieces in memory, and `ingest`
keeps them in a store's `log`. What is particular to a spacecraft is in `heliocube.missions`.
"""

from heliocube.io.wind.ingest import IngestedWind, ingest_wind
from heliocube.io.wind.options import ReadOptions
from heliocube.io.wind.read import WindInputs, read_wind
from heliocube.io.wind.resampling import resample

__all__ = [
    "IngestedWind",
    "ReadOptions",
    "WindInputs",
    "ingest_wind",
    "read_wind",
    "resample",
]
