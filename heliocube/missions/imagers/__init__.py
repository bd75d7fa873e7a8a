"""The imagers: one module for each, with all that is particular to it."""

from heliocube.missions.imagers.hmi import Hmi
from heliocube.missions.imagers.imager import Calibration, Header, Imager, Keywords
from heliocube.missions.imagers.mdi import Mdi

__all__ = ["IMAGERS", "Calibration", "Header", "Imager", "Keywords", "imager_named", "imager_of"]

IMAGERS = {imager.name: imager for imager in (Mdi(), Hmi())}
_STANDARD = Imager()


def imager_named(name: str) -> Imager:
    """Return the imager of a cube's ``instrument``. One that we do not know has no quirks."""
    return IMAGERS.get(name, _STANDARD)


def imager_of(header: Header) -> Imager:
    """Return the imager that wrote a header."""
    return next((imager for imager in IMAGERS.values() if imager.owns(header)), _STANDARD)
