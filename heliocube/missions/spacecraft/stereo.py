"""The two STEREO spacecraft, which drift ahead of Earth and behind it."""

from heliocube.missions.description import Flag, Spacecraft

_PLASTIC = {
    "Tkin": "proton_temp",
    "Spcrft. Long. [Carr, degrees]": "observer_longitude",
    "Spcrft. Lat. [HCI, degrees]": "observer_latitude",
    "Heliospheric Distance": "observer_distance",
}
_FLAGS = {"Error Code": Flag("plasma"), "Caution": Flag("plasma")}

STEREO_A = Spacecraft(
    "STEREO-A",
    spellings=("STA", "STEREO Ahead"),
    marks=("Proton Moments for Spacecraft A",),
    names=_PLASTIC,
    flags=_FLAGS,
    coho_dataset="STA_COHO1HR_MERGED_MAG_PLASMA",
)
STEREO_B = Spacecraft(
    "STEREO-B",
    spellings=("STB", "STEREO Behind"),
    marks=("Proton Moments for Spacecraft B",),
    names=_PLASTIC,
    flags=_FLAGS,
    coho_dataset="STB_COHO1HR_MERGED_MAG_PLASMA",
)
