import numpy as np
import pandas as pd
import pytest

import heliocube as hc
from heliocube.errors import HeliocubeWarning, InputError


def native(code, group, spot, areas, place):
    position = "".join(f"{x:7.2f}" if x < 999 else f"{x:7}" for x in place)
    sizes = "".join(f"{area:6}" for area in areas)
    return f"{code} 2002 03 31 06 30 15{group:>7}{spot:>6}{sizes}{position} 155.45 0.2242"


DAY = "d 2002 03 31 06 30 15 GYUL            90   400    50   230 2452364.77101 -26.10  -6.60"
GROUPS = [
    native("g", "9885", "", (90, 400, 50, 230), (10.5, 320.25, -20.0)),
    native("g", "9885m", "", (0, 0, 0, 0), (999999,) * 3),
]
SPOTS = [
    native("s", "9885", 1, (60, 400, 30, 230), (10.0, 321.0, -19.25)),
    native("s", "9885", 2, (30, -1, 20, -1), (-11.0, 319.5, -20.75)),
]


def test_native_rows(tmp_path):
    (tmp_path / "DPD2002.txt").write_text("\n".join([DAY, *GROUPS, *SPOTS]))
    spots = hc.read_debrecen(tmp_path / "DPD2002.txt")
    first = [pd.Timestamp("2002-03-31 06:30:15"), "9885", 9885, 1, 10, -19.25, 321, 230, 30]
    assert spots.iloc[0].tolist() == first
    assert spots[["spot_area", "umbra_area"]].sum().tolist() == [230, 50]

    (tmp_path / "gDPD2002.txt").write_text("\n".join(GROUPS))
    groups = hc.read_debrecen(tmp_path / "gDPD2002.txt")
    assert (groups["noaa"].tolist(), groups["spot"].tolist()) == ([9885, 0], [0, 0])
    assert np.isnan(groups["latitude"][1])

    (tmp_path / "sDPD2002.txt").write_text("\n".join(f"{row}  -850  -320" for row in SPOTS))
    assert hc.read_debrecen(tmp_path)["spot_area"].sum() == 230


@pytest.mark.parametrize(
    ("rows", "cause"), [([*SPOTS, SPOTS[0][:60]], "line 3"), ([DAY], "no spot")]
)
def test_a_cut_or_spotless_file_is_refused(tmp_path, rows, cause):
    (tmp_path / "DPD.txt").write_text("\n".join(rows))
    with pytest.raises(InputError, match=f"DPD.txt: .*{cause}"):
        hc.read_debrecen(tmp_path / "DPD.txt")


def test_the_real_table_gives_the_published_areas(data):
    with pytest.warns(HeliocubeWarning, match="DPDformat.txt: it holds neither"):
        spots = hc.read_debrecen(data / "catalogs" / "debrecen")
    day = spots[spots["time"].dt.normalize() == "2002-03-31"]
    areas = day.groupby("noaa")["spot_area"].sum()
    assert areas.loc[9884:9888].tolist() == [158, 1009, 198, 428, 347]
    assert (len(spots), areas.sum()) == (43344, 2225)
    assert -30 < day["longitude"][day["noaa"] == 9885].mean() < -15
