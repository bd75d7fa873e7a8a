"""Wind: the field from MFI, and protons from SWE's Faraday cups."""

from heliocube.missions.description import L1, Flag, Spacecraft

_VELOCITY = {f"V{a}": f"{a}_dot_GSE" for a in "xyz"} | {
    f"V{r}": f"{a}_dot_RTN" for r, a in zip("rtn", "xyz", strict=True)
}
# SWE's thermal speeds are the most probable ones, the root of 2kT/m.
_PROTONS = {
    "V": "proton_speed",
    "W": "thermal_speed",
    "Np": "proton_density",
    "N": "proton_density",
    **_VELOCITY,
}

WIND = Spacecraft(
    "Wind",
    spellings=("WI",),
    earth_share=L1,
    names={
        "BF1": "Bmag",
        "THERMAL_SPD": "thermal_speed",
        "SW_VTH": "thermal_speed",
        "ION_NP": "proton_density",
        # The team's fits come before its moments. Listings write Proton as P+.
        **{
            f"{proton}_{label}_{method}": name
            for method in ("nonlin", "moment")
            for proton in ("Proton", "P+")
            for label, name in _PROTONS.items()
        },
    },
    flags={
        # 1 only says that the mean is over part of a telemetry frame.
        "DQF": Flag("field", good=(0, 1)),
    },
)
