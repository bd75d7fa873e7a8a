"""The Advanced Composition Explorer. Our variables have its Science Center's names and units."""

import re
from datetime import UTC, datetime

from heliocube.missions.description import L1, Flag, Spacecraft

ACE = Spacecraft(
    "ACE",
    spellings=("AC", "Advanced Composition Explorer"),
    earth_share=L1,
    names={
        "Tpr": "proton_temp",
        "H_DENSITY": "proton_density",
        "SW_H_NUM_DENSITY": "proton_density",
        "SW_H_SPEED": "proton_speed",
        "H_TEMP_RADIAL": "proton_temp",
        "H_TEMP_RADICAL": "proton_temp",
        "SC_pos_GSE": ("pos_gse_x", "pos_gse_y", "pos_gse_z"),
        "SC_pos_GSM": ("pos_gsm_x", "pos_gsm_y", "pos_gsm_z"),
        **{f"ACE_{a}-{frame}": f"pos_{frame}_{a}" for frame in ("gse", "gsm") for a in "xyz"},
    },
    # The browse data label this fraction "%".
    units={"He4toprotons": ""},
    # Every hourly file of 2023 holds 149686497 here.
    flags={"Q_FLAG": Flag("field", valid=(0, 2))},
)

# From this day, in nanoseconds since 1970, SWICS is in effect another instrument.
SWICS_ANOMALY = int(datetime(2011, 8, 23, tzinfo=UTC).timestamp()) * 10**9
SWICS_AFTER_ANOMALY = "2.0"
# In order of preference. Processing 3.0 is the older one of the data that became 1.1.
SWICS_VERSIONS = ("1.1", "3.0", SWICS_AFTER_ANOMALY)
# What shows each version, in a CDAWeb id (AC_H2_SWI) or the header of a text export.
_SWICS_MARKS = {
    SWICS_AFTER_ANOMALY: r"SWICS 2\.0|^AC_\w+_SW2$",
    "1.1": r"SWICS 1\.1|^AC_\w+_SWI$|SWICS.*Team Software Version: *4",
    "3.0": r"SWICS.*Team Software Version: *3",
}


def swics_version(header: str) -> str:
    """Return the SWICS version that a dataset's id or a file's header shows, if any."""
    return next((version for version, mark in _SWICS_MARKS.items() if re.search(mark, header)), "")
