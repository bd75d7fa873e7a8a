import numpy as np
import pandas as pd
import pytest

import heliocube as hc
from heliocube.errors import HeliocubeWarning, InputError


def flare(date, start, end, peak, place="", size="C 45", noaa=""):
    return f"31777{date}  {start} {end} {peak} {place:<31}{size}    GOES 1.0E-03 {noaa:>5}"


def test_richardson_and_cane_in_every_form(data):
    folder = data / "catalogs" / "icme"
    page, saved, older = (
        hc.read_events(folder / f"richardson_cane_{name}")
        for name in ("2021.html", "2021_headerless.csv", "2019.csv")
    )
    assert (len(page), len(older)) == (524, 515)
    pd.testing.assert_frame_equal(page, saved)
    plain = pd.read_csv(folder / "richardson_cane_2019.csv", parse_dates=["Start", "End"])
    assert older["start"].tolist() == sorted(plain["Start"])
    assert sorted(older["end"]) == sorted(plain["End"])
    columns = ["disturbance", "start", "end", "kind", "v_icme", "dst", "v_transit"]
    pd.testing.assert_frame_equal(page[columns][:5], older[columns][:5])
    assert page["start"][1] - page["disturbance"][1] == pd.Timedelta("4h40min")
    assert page["start"].dtype == "datetime64[ns]"


def test_richardson_and_cane_as_a_spreadsheet_saves_it(data, tmp_path):
    path = data / "catalogs" / "icme" / "richardson_cane_2021_headerless.csv"
    lines = path.read_text().replace(",", ";").splitlines()
    header = "Disturbance Y/M/D (UT);ICME Plasma/Field Start, End Y/M/D (UT);;Comp." + ";" * 14
    (tmp_path / "t.csv").write_text("\n".join(["ICMEs", header, *lines[:9], header, *lines[9:]]))
    pd.testing.assert_frame_equal(hc.read_events(tmp_path / "t.csv"), hc.read_events(path))
    page = path.with_name("richardson_cane_2021.html").read_bytes()
    (tmp_path / "cut.html").write_bytes(page[:50_000])
    with pytest.raises(InputError, match=r"cut\.html: the page is cut off"):
        hc.read_events(tmp_path / "cut.html")


def test_shock_lists(data):
    folder = data / "catalogs" / "shocks"
    cfa, unh = (hc.read_events(path) for path in sorted(folder.iterdir()))
    plain = pd.read_csv(folder / "cfa_shocks.csv", skiprows=1)
    by_doy = pd.to_datetime(plain["Year"].astype(str), format="%Y") + pd.to_timedelta(
        plain["DOY"] - 1, "D"
    )
    assert (
        abs(cfa["start"] - by_doy.sort_values().to_numpy()) < pd.Timedelta("2min")
    ).mean() > 0.98
    assert (len(cfa), len(unh)) == (225, 612)
    assert unh["start"].iloc[[0, -1]].tolist() == list(
        pd.to_datetime(["1997-09-02 22:30", "2016-04-14 06:50"])
    )
    both = hc.read_events(folder)
    assert len(both) == 837
    assert ((both["start"] == both["end"]) & (both["kind"] == "shock")).all()


def test_real_flare_lists(data):
    flares = hc.read_events(data / "catalogs" / "goes")
    assert flares["start"].dt.year.value_counts().to_dict() == {2002: 2718, 2011: 2171}
    assert (flares["end"] - flares["start"]).between("0min", "12h").all()
    largest = flares.loc[flares.groupby(flares["start"].dt.year)["peak_flux"].idxmax()]
    assert largest["goes_class"].tolist() == ["X4.8", "X6.9"]
    assert largest["noaa"].tolist() == [10039, 11263]
    assert largest.iloc[0][["latitude", "longitude"]].tolist() == [-13, -72]


def test_flares_over_midnight_with_odd_fields(tmp_path):
    lines = [
        flare("991231", "2350", "0020", "0005", "S08E48SF", "M 15", 8806),
        flare("020715", "1000", "1030", "////", size="C 8 ", noaa=30),
        flare("031028", "0951", "1124", "1110", size="X172"),
        "31777031029  2037 21",
    ]
    (tmp_path / "goes.txt").write_text("\n".join(lines))
    with pytest.warns(HeliocubeWarning, match="goes.txt: line 4"):
        flares = hc.read_events(tmp_path / "goes.txt")
    assert flares["end"][0] == pd.Timestamp("2000-01-01 00:20")
    assert flares["peak"].isna().tolist() == [False, True, False]
    assert flares["goes_class"].tolist() == ["M1.5", "C8.0", "X17.2"]
    np.testing.assert_allclose(flares["peak_flux"], [1.5e-5, 8e-6, 1.72e-3])
    assert flares["noaa"].tolist() == [8806, 10030, 0]
    flares.to_csv(tmp_path / "again.csv", index=False)
    pd.testing.assert_frame_equal(hc.read_events(tmp_path / "again.csv"), flares)


@pytest.mark.parametrize(
    "content",
    [
        "Start (UT),End (UT)\n2003-10-29 11:00,2003-10-30 03:00",
        "My list\n2003-10-29T11:00;2003-10-30T03:00;big",
        "start_date,start_time,end_date,end_time\n29/10/2003,11:00,30/10/2003,03:00",
        "icme_start_time,mo_start_time,mo_end_time\n2003-10-29T06:00Z,2003-10-29T11:00Z,2003-10-30T03:00Z",
    ],
)
def test_a_users_own_list(tmp_path, content):
    (tmp_path / "mine.csv").write_text(content)
    (event,) = hc.read_events(tmp_path / "mine.csv").itertuples()
    assert (str(event.start), str(event.end)) == ("2003-10-29 11:00:00", "2003-10-30 03:00:00")
    assert event.kind == "icme"


def test_text_stays_text_and_a_backward_event_is_refused(tmp_path):
    path = tmp_path / "mine.csv"
    path.write_text("start,end,note\n2003-10-29,2003-10-30,=1+1 <b>\n")
    assert hc.read_events(path)["note"].tolist() == ["=1+1 <b>"]
    for row, cause in (
        ("2003-10-30,2003-10-29", "ends before it"),
        ("2003-10-30,", "lacks a time"),
    ):
        path.write_text(f"start,end\n{row}\n")
        with pytest.raises(InputError, match=cause):
            hc.read_events(path)


def test_a_wind_table_is_not_an_event_list(data):
    for path in (data / "wind" / "tables").iterdir():
        with pytest.raises(InputError, match="a time series"):
            hc.read_events(path)
