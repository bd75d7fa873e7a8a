"""SDO's Helioseismic and Magnetic Imager, and its SHARP cutouts."""

from types import MappingProxyType

from heliocube.missions.imagers.imager import Imager

# From JSOC's table of QUALITY bits. The others are routine, such as the 0x10400 of the daily
# calibrations at 06:00 and 18:00.
POOR_QUALITY = 0x20
ECLIPSE = 0x200
IMAGE_NOT_STABILISED = 0x4000
NO_OBSERVABLE = 0xFFFE0000


class Hmi(Imager):
    """HMI. Its headers are standard.

    References
    ----------
    Liu et al. (2012), Solar Physics 279, 295: MDI's line-of-sight field is 1.40 times HMI's.
    """

    name = "HMI"
    keywords = MappingProxyType({"TELESCOP": "SDO/HMI", "WAVELNTH": 6173, "WAVEUNIT": "Angstrom"})
    continuum_unit = "DN/s"
    cutout_name = "HARP"
    line_of_sight_factor = 1.40
    corrupt_bits = POOR_QUALITY | ECLIPSE | IMAGE_NOT_STABILISED | NO_OBSERVABLE
