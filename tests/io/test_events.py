import numpy as np
import pandas as pd
import pytest
import xarray as xr

import heliocube as hc
from heliocube.errors import HeliocubeWarning, InputError
from heliocube.geometry import earth_ephemeris, wrap_longitude
from heliocube.io.events import events_at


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


def test_the_older_pages_agree_with_the_newer(data):
    folder = data / "catalogs" / "icme_other"
    with pytest.warns(HeliocubeWarning, match="2020-02-18 .* ends before it starts"):
        newer = hc.read_events(folder / "rc_list_2020.htm")
    older = hc.read_events(folder / "Rich_Cane_orig_index.html")
    assert (len(older), len(newer)) == (470, 520)
    both = older.merge(newer, on="start")
    assert len(both) == 470
    # The authors revised a few events in between, by hours.
    for name in ("disturbance", "end", "launch_time"):
        change = (both[f"{name}_x"] - both[f"{name}_y"]).dropna().abs()
        assert len(change) > 200
        assert change.max() < pd.Timedelta("2D")
        assert change.quantile(0.95) == pd.Timedelta(0)
    for name in ("v_max", "v_icme", "b"):
        assert (both[f"{name}_x"] == both[f"{name}_y"]).mean() > 0.98
    assert older.set_index("start").loc["2005-12-31 04:00", "end"].year == 2006


def test_launch_times_agree_with_the_listed_transit_speeds(data):
    events = hc.read_events(data / "catalogs/icme_other/richardson_cane_2025.csv")
    assert len(events) == 618
    assert events["launch_time"].notna().sum() > 320
    speed = 1.496e8 / (events["disturbance"] - events["launch_time"]).dt.total_seconds()
    assert ((speed / events["v_transit"]).dropna() - 1).abs().quantile(0.9) < 0.05
    halloween = events.set_index("disturbance").loc["2003-10-30 16:19"]
    assert halloween["launch_time"] == pd.Timestamp("2003-10-29 20:54")
    assert not halloween["launch_doubtful"]


def test_icmecat_agrees_with_pandas_in_both_forms(data):
    path = data / "catalogs/icme_other/HELIO4CAST_ICMECAT_v23.csv"
    plain = pd.read_csv(path, parse_dates=["icme_start_time", "mo_start_time", "mo_end_time"])
    plain = plain[plain["sc_insitu"] == "Wind"].sort_values("mo_start_time")
    everywhere, wind = hc.read_events(path), hc.read_events(path, spacecraft="wind")
    assert (len(everywhere), everywhere["spacecraft"].nunique(), len(wind)) == (1976, 11, 551)
    for ours, theirs in (("disturbance", "icme_start"), ("start", "mo_start"), ("end", "mo_end")):
        assert wind[ours].tolist() == plain[f"{theirs}_time"].dt.tz_localize(None).tolist()
    earth = earth_ephemeris(wind["start"].to_numpy()).carrington_longitude
    assert np.abs(wrap_longitude(wind["observer_longitude"] - earth)).max() < 1
    columns = ["start", "end", "disturbance", "spacecraft", "mo_bmax"]
    sheet = hc.read_events(path.with_suffix(".xlsx"), spacecraft="ACE")
    pd.testing.assert_frame_equal(sheet[columns], wind[columns])


@pytest.mark.parametrize(
    ("name", "spacecraft"),
    [("ulysses_1990_2001", "Ulysses"), ("psp_2018_2024", "PSP"), ("helios1_1974_1981", None)],
)
def test_a_nameless_cube_is_known_by_its_track(data, name, spacecraft):
    events = hc.read_events(data / "catalogs/icme_other/HELIO4CAST_ICMECAT_v23.csv")
    cube = pd.read_parquet(data / f"wind/spacecraft/{name}.parquet").to_xarray()
    assert events_at(events, cube).index.equals(events.index[events["spacecraft"] == spacecraft])


def test_real_streams_and_shocks(data):
    streams = hc.read_events(data / "catalogs/streams")
    assert streams["kind"].value_counts().to_dict() == {"stream": 518}
    path = data / "catalogs/ipshocks/ipshocks_20170303.csv"
    shocks = hc.read_events(path)
    assert (len(shocks), shocks["spacecraft"].nunique()) == (2098, 10)
    assert len(hc.read_events(path, spacecraft="ACE", kind="shock")) == 376
    assert len(events_at(shocks, xr.Dataset(attrs={"source": "OMNI"}))) == 652 + 376 + 49
    with pytest.raises(InputError, match="no events at Voyager 1, only at ACE"):
        hc.read_events(path, spacecraft="Voyager 1")


@pytest.mark.parametrize(
    ("source", "kept"),
    [("ACE", [0, 3]), ("unknown", [0, 3]), ("Ulysses", [1, 3]), ("STEREO-B", [3])],
)
def test_a_cube_gets_the_events_of_its_own_place(tmp_path, source, kept):
    rows = [
        f"{name},2003-01-0{day},2003-01-09"
        for day, name in enumerate(["Wind", "ULYSSES", "STEREO-A", ""], 1)
    ]
    (tmp_path / "icmes.csv").write_text("\n".join(["sc_insitu,start,end", *rows]))
    events = hc.read_events(tmp_path / "icmes.csv")
    here = events_at(events, xr.Dataset(attrs={"source": source}))
    assert here.index.tolist() == kept
    assert f"left out {4 - len(kept)} listed events" in here.attrs["notes"][0]
    assert not events.attrs["notes"]
    nameless = events_at(events, xr.Dataset(coords={"observer_distance": 4.6}))
    assert nameless.index.tolist() == [3]
    assert "--spacecraft" in nameless.attrs["notes"][0]


@pytest.mark.parametrize(
    ("name", "asked", "kind", "noted"),
    [
        ("hss_list.csv", None, "stream", False),
        ("FastStreams.csv", None, "stream", False),
        ("my_icmes.csv", None, "icme", False),
        ("upstream.csv", None, "icme", True),
        ("list.csv", "stream", "stream", False),
    ],
)
def test_the_kind_of_a_plain_list(tmp_path, name, asked, kind, noted):
    (tmp_path / name).write_text("start,end\n2003-01-03,2003-01-07\n")
    events = hc.read_events(tmp_path / name, kind=asked)
    assert events["kind"].tolist() == [kind]
    assert any("taken as ICMEs" in note for note in events.attrs["notes"]) == noted


def test_a_kind_is_chosen_from_a_list_that_names_them(tmp_path):
    path = tmp_path / "mixed.csv"
    path.write_text("kind,start,end\nICME,2003-01-03,2003-01-04\nHSS,2003-01-05,2003-01-07\n")
    assert hc.read_events(path, kind="stream")["start"].dt.day.tolist() == [5]
    with pytest.raises(InputError, match="of the kind icme, stream, not flare"):
        hc.read_events(path, kind="flare")


@pytest.mark.parametrize("seed", range(8))
def test_mistyped_rows_are_reported_and_the_rest_kept(tmp_path, seed):
    rng = np.random.default_rng(seed)
    starts = pd.date_range("2020-01-04 10:00", periods=30, freq="251h")
    rows = [[f"{time:%Y/%m/%d %H%M}"] * 3 for time in starts]
    bad = rng.choice(30, 3, replace=False)
    for row, typo in zip(
        bad, ["2019/02/12 0000", "2020/02/30 0100", "2020/12/31 2x00"], strict=True
    ):
        rows[row][2] = typo
    if seed % 2:
        lines = ["disturbance,start,end", *map(",".join, rows)]
    else:
        lines = [",".join(row) + ",...,...,0,0,N,...,2,0,370,400,9,2,-33,...," for row in rows]
    (tmp_path / "list.csv").write_text("\n".join(lines))
    with pytest.warns(HeliocubeWarning, match="list.csv: .* 2 more"):
        events = hc.read_events(tmp_path / "list.csv")
    assert events["start"].tolist() == starts.delete(bad).tolist()


def test_a_list_behind_a_cover_sheet_is_found(tmp_path):
    times = pd.DataFrame({"start": ["2003-10-29 11:00"], "end": ["2003-10-30 03:00"]})
    with pd.ExcelWriter(tmp_path / "icmes.xlsx") as book:
        pd.DataFrame({"Compiled by": ["me"]}).to_excel(book, sheet_name="About", index=False)
        times.to_excel(book, sheet_name="List", index=False)
    events = hc.read_events(tmp_path / "icmes.xlsx")
    assert events["start"].tolist() == [pd.Timestamp("2003-10-29 11:00")]
    (note,) = events.attrs["notes"]
    assert note.startswith("icmes.xlsx: passed over sheet About: it is not a known event list")
