"""Parker Solar Probe."""

from heliocube.missions.description import Flag, Spacecraft

_RTN = ("Br", "Bt", "Bn")
# FIELDS flags are sums of bits. These two, a thruster firing and a calibration sequence of the
# magnetometer, disturb the field; most of the others concern other sensors.
_DISTURBED = 2 | 16

PSP = Spacecraft(
    "PSP",
    spellings=("Parker Solar Probe", "Parker", "SPP"),
    perihelion=0.045,
    names={
        "psp_fld_l2_mag_RTN": _RTN,
        "psp_fld_l2_mag_RTN_1min": _RTN,
        "psp_fld_l2_mag_RTN_4_Sa_per_Cyc": _RTN,
    },
    flags={
        "psp_fld_l2_quality_flags": Flag(
            "field", good=tuple(flag for flag in range(2**10) if not flag & _DISTURBED)
        )
    },
    coho_dataset="PSP_COHO1HR_MERGED_MAG_PLASMA",
)
