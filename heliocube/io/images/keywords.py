"""What a header says that its image is: the instrument, the observable and the calibration."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal, TypedDict

from heliocube.errors import InputError, choose
from heliocube.geometry import Observable
from heliocube.io.images.cards import Cards
from heliocube.missions.imagers import IMAGERS, Imager, imager_of

type Segment = Literal["continuum", "magnetogram", "br"]
SEGMENTS: tuple[Segment, ...] = ("continuum", "magnetogram", "br")
CALIBRATIONS = ("current", "old", "uncalibrated")
# JSOC's name for an export, as in hmi.sharp_720s.377.20110215_020000_TAI.magnetogram.fits.
_EXPORTED = re.compile(r"(.*_TAI(?:\.\d+)?)\.(\w+)\.fits(?:\.gz)?", re.IGNORECASE)
# Matches the other parts of a cutout's record: bitmap, bp, inclination, field_err and so on.
_OTHER_SEGMENTS = re.compile(
    r"bitmap|dopplergram|b[pt]|field|inclination|azimuth|(conf_)?disambig|conv_flag|chisq"
    r"|vlos_mag|dop_width|eta_0|damping|src_\w+|alpha_mag|\w+_(err|map)"
)
_CONTINUUM_WORDS = ("continuum", "intensity", "igram")
_MAGNETOGRAM_WORDS = ("magnetogram", "maglc")
_OTHER_KINDS = {
    "doppl": "a Dopplergram",
    "depth": "a line-depth image",
    "width": "a line-width image",
    "filtergram": "a filtergram",
    "synoptic": "a synoptic chart",
    "mask": "a mask",
}


class OtherSegmentError(InputError):
    """A sound part of a cutout's record that is neither its continuum nor its field."""


class Content(TypedDict):
    """The fields of `Frame` that say what an image shows."""

    has_continuum: bool
    has_magnetogram: bool
    calibration: str
    field_component: str


class Identity(Content):
    """Those, and the fields that say whose image it is."""

    instrument: str
    quality: int
    cutout_number: int
    cutout_noaa: int


@dataclass(frozen=True)
class Declared:
    """What the user says of images whose headers do not say it."""

    observable: Segment | None = None
    instrument: str | None = None

    def __post_init__(self) -> None:
        choose("observable", self.observable, (None, *SEGMENTS))
        choose("instrument", self.instrument, (None, *IMAGERS))

    def imager(self, cards: Cards) -> Imager:
        """Return the imager that a header names, or else the declared one."""
        imager = imager_of(cards)
        if imager.name in IMAGERS or self.instrument is None:
            return imager
        return IMAGERS[self.instrument]


def split_name(name: str) -> tuple[str, str]:
    """Return the record and the lower-case segment in the name of a JSOC export, or blanks."""
    match = _EXPORTED.fullmatch(name)
    return (match[1], match[2].lower()) if match else ("", "")


@lru_cache(maxsize=64)
def _is_gauss(unit: str) -> bool:
    if unit.lower() in ("", "gauss", "g", "mx/cm^2"):
        return bool(unit)
    from astropy import units

    return bool(units.Unit(unit, parse_strict="silent") == units.G)


def _refuse_other_kinds(cards: Cards, segment: str, imager: Imager) -> None:
    if _OTHER_SEGMENTS.fullmatch(segment):
        error = OtherSegmentError if imager.cutout_keyword in cards else InputError
        raise error(f"is the {segment} segment, not a continuum image or a magnetogram")
    for word, kind in _OTHER_KINDS.items():
        if word in f"{cards.text('CONTENT')} {segment}".lower():
            raise InputError(f"is {kind}, not a continuum image or a magnetogram")


def _stated_observable(cards: Cards, segment: str, imager: Imager) -> Observable | None:
    unit = cards.text("BUNIT", "_BUNIT")
    words = f"{cards.text('CONTENT')} {segment}".lower()
    # The unit goes first: it is the one keyword that speaks of the values themselves.
    if _is_gauss(unit):
        return "magnetogram"
    if "intensity" in unit.lower() or any(word in words for word in _CONTINUUM_WORDS):
        return "continuum"
    if unit.lower().startswith(("dn", "ct", "count")) and imager.continuum_unit:
        return "continuum"
    if segment == "br" or any(word in words for word in _MAGNETOGRAM_WORDS):
        return "magnetogram"
    return None


def _segment(cards: Cards, file_name: str, imager: Imager, declared: Segment | None) -> Segment:
    segment = split_name(file_name)[1] or cards.text("DRMS_ID").rpartition(":")[2].lower()
    unit = cards.text("BUNIT", "_BUNIT")
    _refuse_other_kinds(cards, segment, imager)
    stated = _stated_observable(cards, segment, imager)
    if stated is None and declared is None:
        raise InputError(
            f"is not known to be a continuum image or a magnetogram (BUNIT {unit!r}, CONTENT "
            f"{cards.text('CONTENT')!r}); if it is one, say which with observable="
        )
    if (stated or declared) == "continuum":
        return "continuum"
    if unit and not _is_gauss(unit):
        raise InputError(f"is a magnetogram in {unit!r}; convert it to gauss")
    if "br" in (segment, declared) or cards.text("HC_FIELD") == "radial":
        return "br"
    return "magnetogram"


def content_of(segment: str, calibration: str = "current") -> Content:
    """Describe a ``continuum``, ``magnetogram`` or ``br`` image."""
    return {
        "has_continuum": segment == "continuum",
        "has_magnetogram": segment != "continuum",
        "calibration": "none" if segment == "continuum" else calibration,
        "field_component": "radial" if segment == "br" else "line_of_sight",
    }


def identify(cards: Cards, file_name: str, imager: Imager, declared: Segment | None) -> Identity:
    """Say what an image is. `declared` serves where its header does not tell."""
    calibration = cards.text("HC_CALIB")
    if calibration not in CALIBRATIONS:
        calibration = imager.calibration(cards)
    instrument = imager.name
    if instrument not in IMAGERS:
        instrument = cards.text("INSTRUME", "TELESCOP") or imager.name
    return {
        **content_of(_segment(cards, file_name, imager, declared), calibration),
        "instrument": instrument,
        "quality": cards.integer("QUALITY") % 2**32,
        "cutout_number": cards.integer(imager.cutout_keyword) % 2**31,
        "cutout_noaa": max(0, cards.integer("NOAA_AR")) % 2**31,
    }
