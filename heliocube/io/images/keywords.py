"""What a header says that its image is: the instrument, the observable and the calibration."""

import re
from functools import lru_cache
from typing import Any

from heliocube.errors import InputError
from heliocube.io.images.cards import Cards

OBSERVABLES = ("continuum", "magnetogram")
CALIBRATIONS = ("current", "old", "uncalibrated")
# JSOC names an exported file <record>.<segment>.fits, and the record ends with its time.
_EXPORTED = re.compile(r"(.*_TAI(?:\.\d+)?)\.(\w+)\.fits(?:\.gz)?", re.IGNORECASE)
_OTHER_SEGMENTS = re.compile(
    r"bitmap|dopplergram|b[pt]|field|inclination|azimuth|(conf_)?disambig|conv_flag|chisq"
    r"|vlos_mag|dop_width|eta_0|damping|src_\w+|alpha_mag|\w+_(err|map)"
)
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


def split_name(name: str) -> tuple[str, str]:
    """Return the record and the lower-case segment in the name of a JSOC export, or blanks."""
    match = _EXPORTED.fullmatch(name)
    return (match[1], match[2].lower()) if match else ("", "")


def is_quick_look(cards: Cards) -> bool:
    """Tell whether this is one of the uncalibrated MDI summary files, ``smdi_*``."""
    return "RADIUS" in cards and "T_OBS" not in cards and ("REFTIME" in cards or "CROT" in cards)


@lru_cache(maxsize=64)
def _is_gauss(unit: str) -> bool:
    if unit.lower() in ("", "gauss", "g", "mx/cm^2"):
        return bool(unit)
    from astropy import units

    return bool(units.Unit(unit, parse_strict="silent") == units.G)


def _instrument(cards: Cards) -> str:
    names = [cards.text(key) for key in ("INSTRUME", "CAMERA", "DETECTOR", "TELESCOP")]
    known = re.search("MDI|HMI", " ".join(names).upper())
    return known[0] if known else names[0] or names[-1] or "unknown"


def _observable(cards: Cards, name: str, segment: str, instrument: str) -> str:
    unit = cards.text("BUNIT", "_BUNIT")
    content = cards.text("DPC_OBSR", "CONTENT")
    if is_quick_look(cards):
        content = f"{cards.text('OUTFIL').rpartition('/')[2]} {name}"
    words = f"{content} {segment}".lower()
    if _OTHER_SEGMENTS.fullmatch(segment):
        is_cutout = "HARPNUM" in cards or "TARPNUM" in cards
        error = OtherSegmentError if is_cutout else InputError
        raise error(f"is the {segment} segment, not a continuum image or a magnetogram")
    for word, kind in _OTHER_KINDS.items():
        if word in words:
            raise InputError(f"is {kind}, not a continuum image or a magnetogram")
    # The unit goes first: it is the one keyword that speaks of the values themselves.
    if _is_gauss(unit):
        return "magnetogram"
    if "intensity" in unit.lower() or re.search("continuum|intensity|igram", words):
        return "continuum"
    if unit.lower().startswith(("dn", "ct", "count")) and instrument in ("MDI", "HMI"):
        return "continuum"
    if re.search(r"magnetogram|maglc|\bbr$", words):
        if unit:
            raise InputError(f"is a magnetogram in {unit!r}; convert it to gauss")
        return "magnetogram"
    raise InputError(
        f"is not known to be a continuum image or a magnetogram (instrument {instrument!r}, "
        f"BUNIT {unit!r}, CONTENT {content!r})"
    )


def _calibration(cards: Cards) -> str:
    if (written := cards.text("HC_CALIB")) in CALIBRATIONS:
        return written
    if is_quick_look(cards):
        return "uncalibrated"
    is_legacy = "DPC_OBSR" in cards or "DSNAME" in cards
    return "old" if is_legacy and "1.8.2" not in cards.text("NOTE1") else "current"


def segment_fields(segment: str, calibration: str = "current") -> dict[str, Any]:
    """Return the fields of `Frame` for a ``continuum``, ``magnetogram`` or ``br`` image."""
    return {
        "has_continuum": segment == "continuum",
        "has_magnetogram": segment != "continuum",
        "calibration": "none" if segment == "continuum" else calibration,
        "field_component": "radial" if segment == "br" else "line_of_sight",
    }


def identify(cards: Cards, name: str) -> dict[str, Any]:
    """Return the fields of `Frame` that say what the image in the file `name` is."""
    segment = split_name(name)[1] or cards.text("DRMS_ID").rpartition(":")[2].lower()
    instrument = _instrument(cards)
    observable = _observable(cards, name, segment, instrument)
    if observable == "magnetogram" and (segment == "br" or cards.text("HC_FIELD") == "radial"):
        observable = "br"
    return {
        **segment_fields(observable, _calibration(cards)),
        "instrument": instrument,
        "quality": cards.integer("QUALITY") % 2**32,
        "cutout_number": cards.integer("HARPNUM", "TARPNUM") % 2**31,
        "cutout_noaa": max(0, cards.integer("NOAA_AR")) % 2**31,
    }
