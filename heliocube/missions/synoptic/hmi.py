"""SDO/HMI's Carrington maps, such as ``hmi.Synoptic_Mr_small.2150.fits``.

Longitude rises with the column although ``CDELT1`` is negative, and ``CDELT2`` is often wrong.
"""

from heliocube.missions.imagers.hmi import Hmi
from heliocube.missions.synoptic.observatory import Observatory

HMI = Observatory(
    "HMI",
    credit="Courtesy of NASA/SDO and the HMI science team",
    line_of_sight_marks=("synoptic_ml", "blos"),
    counts_carrington_time=True,
    # The radial maps are made from the line-of-sight field, so Liu et al.'s (2012) factor holds.
    field_factor=Hmi.line_of_sight_factor,
)
