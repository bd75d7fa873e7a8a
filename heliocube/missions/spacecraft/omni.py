"""OMNI: the wind measured near Earth by several spacecraft, shifted to the bow shock."""

from heliocube.missions.description import Layout, Spacecraft

_GAP = r"[ ,;\t]+"

HOURLY = Layout(
    "OMNI2",
    # Year, day, hour, Bartels rotation, two spacecraft, two counts, and then a decimal:
    # "2003   1  0 2312 51 51  57  35   6.5"
    row=rf"(19|20)\d\d({_GAP}\d{{1,3}}){{2}}{_GAP}\d{{4}}({_GAP}\d+){{4}}{_GAP}\d+[.,]\d",
    width=55,
    time={"year": 0, "doy": 1, "hour": 2},
    columns={
        "Bmag": (8, 999.9),
        "Bgse_x": (12, 999.9),
        "Bgse_y": (13, 999.9),
        "Bgse_z": (14, 999.9),
        "Bgsm_y": (15, 999.9),
        "Bgsm_z": (16, 999.9),
        "proton_temp": (22, 9999999.0),
        "proton_density": (23, 999.9),
        "proton_speed": (24, 9999.0),
        "flow_gse_longitude": (25, 999.9),
        "flow_latitude": (26, 999.9),
        "He4toprotons": (27, 9.999),
        "Kp": (38, 99),
        "sunspot_number": (39, 999),
        "Dst": (40, 99999),
        "AE": (41, 9999),
        "f107": (50, 999.9),
    },
)

HIGH_RESOLUTION = Layout(
    "high-resolution OMNI",
    # Year, day, hour, minute, two spacecraft, three counts, two of the shift, and then a decimal:
    # "2020   1  0  0 51 51   4   1   0   7589    353  0.09"
    row=rf"(19|20)\d\d({_GAP}\d{{1,3}}){{8}}({_GAP}-?\d+){{2}}{_GAP}\d+[.,]\d\d",
    width=46,
    time={"year": 0, "doy": 1, "hour": 2, "minute": 3},
    columns={
        "Bmag": (13, 9999.99),
        "Bgse_x": (14, 9999.99),
        "Bgse_y": (15, 9999.99),
        "Bgse_z": (16, 9999.99),
        "Bgsm_y": (17, 9999.99),
        "Bgsm_z": (18, 9999.99),
        "proton_speed": (21, 99999.9),
        "x_dot_GSE": (22, 99999.9),
        "y_dot_GSE": (23, 99999.9),
        "z_dot_GSE": (24, 99999.9),
        "proton_density": (25, 999.99),
        "proton_temp": (26, 9999999.0),
        "AE": (37, 99999),
    },
)

# In CDF files. Over HAPI the hourly ones end in 1800, the seconds to the middle of the hour.
_VARIABLES = {
    "ABS_B": "Bmag",
    **{f"B{a}_GSE": f"Bgse_{a}" for a in "xyz"},
    **{f"B{a}_GSM": f"Bgsm_{a}" for a in "yz"},
    **{f"V{a}": f"{a}_dot_GSE" for a in "xyz"},
    "V": "proton_speed",
    "N": "proton_density",
    "T": "proton_temp",
    "PHI-V": "flow_gse_longitude",
    "THETA-V": "flow_latitude",
    "R": "sunspot_number",
    "KP": "Kp",
    "DST": "Dst",
    "AE": "AE",
    "F10_INDEX": "f107",
}
# In the listings of CDAWeb, where the hourly ones start with 1AU_IP, and of OMNIWeb.
_LABELS = {
    "MAG_AVG_B": "Bmag",
    "Scalar B": "Bmag",
    "Field magnitude average": "Bmag",
    "MAG_AVG_B-VECTOR": "Bmag",
    "Bx, GSE/GSM": "Bgse_x",
    **{f"B{a}, GSE": f"Bgse_{a}" for a in "xyz"},
    **{f"B{a}, GSM": f"Bgsm_{a}" for a in "yz"},
    **{f"V{a} Velocity": f"{a}_dot_GSE" for a in "xyz"},
    "PLASMA_SPEED": "proton_speed",
    "SW Plasma Speed": "proton_speed",
    "N (ION)": "proton_density",
    "SW Proton Density": "proton_density",
    "PLASMA_TEMP": "proton_temp",
    "SW Plasma Temperature": "proton_temp",
    "PLASMA_FLOW_LONG_ANGLE": "flow_gse_longitude",
    "SW Plasma flow long. angle": "flow_gse_longitude",
    "PLASMA_FLOW_LAT_ANGLE": "flow_latitude",
    "SW Plasma flow lat. angle": "flow_latitude",
    "NA/NP": "He4toprotons",
    "Alpha/Prot. ratio": "He4toprotons",
    "R (Sunspot No.)": "sunspot_number",
    "Kp*10": "Kp",
}

OMNI = Spacecraft(
    "OMNI",
    spellings=("OMNI2", "Earth"),
    marks=(r'"name": *"(\w+1800|flow_speed)"',),
    earth_share=1.0,
    shifted=True,
    names={
        **_VARIABLES,
        **{f"{label}1800": name for label, name in _VARIABLES.items()},
        "Ratio1800": "He4toprotons",
        **_LABELS,
        **{f"1AU_IP_{label}": name for label, name in _LABELS.items()},
    },
    # Kp is written in tenths: 33 is 3+.
    units={"Kp": "0.1"},
    layouts=(HOURLY, HIGH_RESOLUTION),
    coho_dataset="OMNI_COHO1HR_MERGED_MAG_PLASMA",
)
