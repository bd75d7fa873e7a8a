"""SOHO's Michelson Doppler Imager, and its SMARP cutouts.

Its headers come in three families: JSOC's, which are standard; the SOI's legacy ones; and those of
the uncalibrated quick-look files, ``smdi_*``.
"""

import contextlib
import math
import re
from datetime import datetime
from types import MappingProxyType

import erfa
import numpy as np

from heliocube.missions.imagers.imager import Calibration, Header, Imager, Keywords

# The SOI raised every level 1.8 magnetogram by about 1.7 on this day.
RECALIBRATED_ON = "2007-10-15"
OLD_TO_CURRENT = 1.7
GAUSS_PER_COUNT = 2.816  # On the old scale.
# Matches "Lev 1.8.2 created by fdmagcal on Thu Jan 28 03:01:09 2010."
RECALIBRATED_LEVEL = re.compile(r"1\.8\.[1-9]")
MADE_ON = re.compile(r"\w{3} +\d+ \d\d:\d\d:\d\d \d{4}")
# Bits of QUALITY. The 0x200 of most good frames only names the observing mode.
MISSING_DATA = 0x7C
UNUSABLE = 0xFFFC0000


def _is_quick_look(header: Header) -> bool:
    has_own_keywords = "RADIUS" in header and ("REFTIME" in header or "CROT" in header)
    return has_own_keywords and "T_OBS" not in header


def _measured_scale(header: Header, nominal: float) -> float:
    """Correct the nominal CDELT of a legacy file by the measured radius, allowing for binning."""
    radius, pixels = header.number("OBS_R0"), header.number("R_SUN")
    if not (radius > 0 and pixels > 0):
        return nominal
    binning = nominal / (radius / pixels)
    if abs(binning) < 1e3 and abs(binning - round(binning)) < 0.01 * abs(binning):
        return round(binning) * (radius / pixels)
    return nominal


def _last_processed(header: Header) -> str:
    """Return the latest day on which a header shows that its file was worked on, as ISO text."""
    days = [header.text(key)[:10].replace(".", "-") for key in ("DATE", "T_OBS")]
    if made := MADE_ON.search(header.text("NOTE1")):
        with contextlib.suppress(ValueError):
            days.append(datetime.strptime(made[0], "%b %d %H:%M:%S %Y").date().isoformat())
    # The two-digit years of the oldest files, as in 31/03/97, would sort last.
    return max((day for day in days if day[:4].isdecimal()), default="")


class Mdi(Imager):
    """MDI."""

    name = "MDI"
    keywords = MappingProxyType({"TELESCOP": "SOHO", "WAVELNTH": 6768, "WAVEUNIT": "Angstrom"})
    continuum_unit = "Arbitrary intensity units"
    cutout_name = "TARP"
    distance_over_earths = 0.99
    calibration_factors = MappingProxyType(
        {"old": OLD_TO_CURRENT, "uncalibrated": OLD_TO_CURRENT * GAUSS_PER_COUNT}
    )
    corrupt_bits = MISSING_DATA | UNUSABLE

    def standard_keywords(self, header: Header, file_name: str) -> Keywords:
        """Return the standard keywords for those of a legacy or quick-look header."""
        radius = header.number("RADIUS", "R_SUN") * abs(header.number("CDELT1"))
        keywords: Keywords = {
            "CONTENT": header.text("DPC_OBSR"),
            "DATE-BEG": header.text("REFTIME"),
            # These replace any standard ones: older sunpy added some that put SOHO at 1 AU.
            "DSUN_OBS": header.number("OBS_DIST") * erfa.DAU,
            "CRLT_OBS": header.number("OBS_B0"),
            "CRLN_OBS": header.number("OBS_L0"),
            "RSUN_OBS": header.number("RSUN_OBS", "OBS_R0", default=radius),
            "CDELT1": _measured_scale(header, header.number("CDELT1")),
            "CDELT2": _measured_scale(header, header.number("CDELT2")),
            "CRPIX1": header.number("CRPIX1", default=header.number("X0") + 1),
            "CRPIX2": header.number("CRPIX2", default=header.number("Y0") + 1),
        }
        if _is_quick_look(header):
            # Only their names tell their observable, and they count CRPIX from zero.
            keywords["CONTENT"] = f"{header.text('OUTFIL').rpartition('/')[2]} {file_name}"
            keywords["CRPIX1"] = header.number("CRPIX1", "X0") + 1
            keywords["CRPIX2"] = header.number("CRPIX2", "Y0") + 1
        return keywords

    def unstated_roll(self, header: Header) -> float:
        """Return the roll of a legacy or quick-look header, unless a standard keyword has it."""
        if any(key in header for key in ("PC1_1", "PC1_2", "CD1_1", "CD1_2")):
            # sunpy ignores this roll, so a matrix that it wrote into such a header leaves it out.
            is_stated = header.text("CTYPE1").lower() != "solar-x"
        else:
            is_stated = math.isfinite(header.number("CROTA2", "CROTA"))
        if is_stated:
            return 0.0
        for key in ("SOLAR_P", "P_ANGLE"):
            if angle := header.number(key, default=0.0):
                return -angle
        return header.number("CROT", default=0.0)

    def calibration(self, header: Header) -> Calibration:
        """Tell a legacy file made before the recalibration, and a quick-look one."""
        if _is_quick_look(header):
            return "uncalibrated"
        is_legacy = "DPC_OBSR" in header or "DSNAME" in header
        if not is_legacy or RECALIBRATED_LEVEL.search(header.text("NOTE1")):
            return "current"
        # Level 1.5 is the field as computed on board, and was never recalibrated.
        if "lev1.5" in header.text("DSNAME") or _last_processed(header) < RECALIBRATED_ON:
            return "old"
        return "current"

    def blank_padding(self, pixels: np.ndarray, header: Header) -> None:
        """Blank the runs of the lowest value with which quick-look files are padded."""
        if _is_quick_look(header) and pixels[0, 0] == pixels.min():
            lowest = pixels == pixels[0, 0]
            pixels[lowest & (np.roll(lowest, 1, 1) | np.roll(lowest, -1, 1))] = np.nan
