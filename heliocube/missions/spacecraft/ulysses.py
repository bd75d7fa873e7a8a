"""Ulysses, which flew over the Sun's poles."""

from heliocube.missions.description import Spacecraft

ULYSSES = Spacecraft(
    "Ulysses",
    spellings=("UY", "ULY"),
    # Two estimates bracket the temperature, which is taken as their geometric mean.
    names={"protonTempLarge": "upper_temperature", "protonTempSmall": "lower_temperature"},
    coho_dataset="UY_COHO1HR_MERGED_MAG_PLASMA",
)
