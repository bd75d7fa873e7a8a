"""Names, units, ranges and merging, whatever the format."""

import json

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from astropy.time import Time
from hypothesis import given, settings
from hypothesis import strategies as st

import heliocube as hc
from heliocube.errors import HeliocubeWarning, InputError
from heliocube.io.wind import merge


@pytest.mark.parametrize(
    ("label", "value"),
    [("Np [#/cc]", 5), ("proton_density (cm^-3)", 5), ("density_m-3", 5e6), ("N (1 / m3)", 5e6)],
)
def test_units_are_converted(save, label, value):
    ds = hc.read_wind(save("t.csv", f"time,{label},Bmag [G],T (eV)\n2003-10-29,{value},5e-5,10"))
    assert float(21.812 * ds.Bmag[0] / np.sqrt(ds.proton_density[0])) == pytest.approx(
        48.8, abs=0.05
    )
    assert float(ds.proton_temp[0]) == pytest.approx(116045, rel=1e-5)
    assert ds.proton_density.units == "cm-3"


def test_a_unit_is_never_guessed(save, table):
    odd = table(names=["proton_density"]) * 1e6
    ds = hc.read_wind(odd, units={"proton_density": "counts"})
    assert (ds.proton_density.units, ds.proton_density[0]) == ("counts", np.float32(odd.iloc[0, 0]))
    with pytest.raises(InputError, match=r"proton_density is mostly outside .* state its unit"):
        hc.read_wind(odd)
    known = table(start="2003-10-20", names=["proton_density"])
    with pytest.warns(HeliocubeWarning, match="Set aside proton_density in table 1"):
        ds = hc.read_wind([odd.add_suffix(" [counts]"), known])
    assert (ds.proton_density.units, ds.proton_density.count()) == ("cm-3", 48)


def test_a_users_names(save):
    path = save("t.csv", "when,flow,speed,Dst,=1+1\n2003-10-29,4e5,1,-30,2\n2003-10-30,5e5,2,-40,3")
    columns = {"when": "time", "flow": "proton_speed", "Dst": "dst"}
    ds = hc.read_wind(path, columns=columns, units={"flow": "m/s", "dst": "nT"})
    assert ds.to_dataarray().values.tolist() == [[400, 500], [-30, -40]]
    assert (ds.dst.units, ds.notes[1:]) == ("nT", ["Columns that were not read: =1+1, speed."])
    with pytest.warns(HeliocubeWarning, match="No column was read as 'sped'"):
        hc.read_wind(path, units={"sped": "m/s"})
    with pytest.raises(InputError, match="letters, digits"):
        hc.read_wind(path, columns={"flow": "../up"})
    with pytest.raises(InputError, match="two columns are named 'Bmag'"):
        hc.read_wind(save("t.csv", "time,Bmag,Bmag\n2003-10-29,1,2"))


def test_noaas_bt_is_the_total_and_components_may_count_from_one(table):
    frame = table(names=["bx_gsm", "by_gsm", "bz_gsm", "bt"])
    ds = hc.read_wind(frame)
    np.testing.assert_allclose(ds.Bmag, frame["bt"], rtol=1e-6)
    numbered = frame.set_axis(["BGSM_1", "BGSM_2", "BGSM_3", "Magnitude"], axis=1)
    xr.testing.assert_equal(hc.read_wind(numbered), ds)


def test_the_newer_version_wins_and_duplicates_are_counted(save, table):
    days = table(49)
    old, new = days[:25] + 1, days[:25].copy()
    new.iloc[3] = np.nan
    paths = [save("b_v01.csv", days[24:]), save("a_v02.csv", new), save("a_v01.csv", old)]
    ds = hc.read_wind(paths)
    np.testing.assert_allclose(ds.Bmag, [*new["Bmag"], *days["Bmag"][25:]], rtol=1e-6)
    assert ds.notes[1:] == ["Dropped 26 duplicate rows, whose time another holds."]
    xr.testing.assert_identical(hc.read_wind(paths[::-1]), ds)


def test_a_range_includes_both_ends_however_it_is_written(table):
    frame = table(24 * 9, start="2003-10-25").drop(pd.date_range("2003-11-01", periods=9, freq="h"))
    whole = hc.read_wind(frame)
    for start in ("2003-10-29T02:00+02:00", np.datetime64("2003-10-29"), Time("2003-10-29")):
        part = hc.read_wind(frame, start=start, end="2003-11-01T03:00")
        xr.testing.assert_equal(part, whole.sel(time=slice("2003-10-29T00", "2003-11-01T03")))
    for start, end in (("2010", None), ("2003-11-01T01", "2003-11-01T07")):
        empty = hc.read_wind(frame, start=start, end=end)
        assert (empty.sizes["time"], list(empty)) == (0, list(whole))
    with pytest.raises(InputError, match="is after end"):
        hc.read_wind(frame, start="2004", end="2003")


@pytest.mark.parametrize("cadence", [None, "5min"])
def test_a_hole_stays_a_hole_and_bins_are_counted(table, cadence):
    field, plasma = table(1350, "16s", names=["Bmag"]), table(338, "64s", names=["proton_speed"])
    plasma = plasma.drop(plasma.between_time("02:00", "04:00").index)
    ds = hc.read_wind([field, plasma], cadence=cadence)
    for name, source in (("Bmag", field), ("proton_speed", plasma)):
        expected = source[name].resample(cadence or "64s")
        np.testing.assert_allclose(ds[name], expected.mean(), rtol=1e-6)
    assert (ds.Bmag_count == field["Bmag"].resample(cadence or "64s").count().to_numpy()).all()


def test_angles_and_flags_are_not_averaged(table):
    frame = table(4, "15min", names=["Bmag"]).assign(Lambda=[359, 1, 358, 2], SW_type=[0, 2, 2, -1])
    ds = hc.read_wind(frame, cadence="1h")
    assert (ds.Lambda.item(), ds.SW_type.item()) == (0, 2)


def test_a_coarse_input_fills_only_its_own_bins(table):
    ds = hc.read_wind([table(13, "2h", names=["O7to6"]), table(25)], cadence="1h")
    assert ds.O7to6.notnull().values.tolist() == [True, False] * 12 + [True]


def test_ace_comes_before_omni_and_validated_data_before_real_time(save):
    asc = save(
        "a.txt", "year day hr Bmag\nBEGIN DATA\n2009 1 0 5\n2009 1 1 -999.9\n2009 1 2 -999.9"
    )
    rows = [f"2009 1 {h} 2394 51 51 9 9 {b}" + " 1.0" * 46 for h, b in enumerate([6.0, 6.0, 999.9])]
    live = [f"2009 01 01 0{h}00 54832 {3600 * h} 0 1 1 1 7 0 0" for h in range(3)]
    live = save("z.txt", "\n".join(["# YR MO DA HHMM Day Day S Bx By Bz Bt Lat. Long.", *live]))
    ds = hc.read_wind([live, save("omni.dat", "\n".join(rows)), asc])
    assert (ds.Bmag.values.tolist(), ds.source) == ([5, 6, 7], "ACE+OMNI")


@settings(max_examples=30, derandomize=True, deadline=None)
@given(st.integers(0, 3599), st.integers(3590, 3660), st.integers(1, 40), st.integers(0, 99))
def test_drifting_stamps_go_to_the_nearest_hour(offset, step, window, seed):
    seconds = offset + step * np.flatnonzero(np.random.default_rng(seed).random(300) < 0.7)
    time = pd.Timestamp("2003-01-01") + pd.to_timedelta(seconds, "s")
    frame = pd.DataFrame({"Bmag": 1.0 + np.arange(len(time))}, time)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(merge, "WINDOW_ROWS", window)
        ours = hc.read_wind(frame).Bmag.dropna("time")
    assert len(ours) >= len(frame) - 1
    assert (ours.time.dt.minute == 0).all()
    assert abs(time[ours.values.astype(int) - 1] - ours.time.values).max() <= pd.Timedelta("30min")


def test_a_sparse_table_cut_into_days_gives_the_whole(save, table):
    frame = table(24 * 20).sample(frac=0.2, random_state=0).sort_index()
    paths = [save(f"{day}.csv", part) for day, part in frame.groupby(frame.index.date)]
    xr.testing.assert_equal(hc.read_wind(paths), hc.read_wind(frame))
    assert hc.read_wind(paths).Bmag.count() == len(frame)


@pytest.mark.parametrize(
    "stamp", ["1970-01-01", "2093-10-12", "2250-01-01", "9999-12-31", "0001-01-01"]
)
def test_one_absurd_stamp_is_refused(save, table, stamp):
    path = save("t.csv", table(100, "1s").to_csv() + f"{stamp} 00:00:00,400,5\n")
    with pytest.raises(InputError, match=f"t.csv: .*{stamp}"):
        hc.read_wind(path)


def test_a_grid_out_of_proportion_or_times_without_a_clock_are_refused(table):
    with pytest.raises(InputError, match="would need 63,158,420 steps of 1 s"):
        hc.read_wind([table(20, "1s"), table(20, "1s", "2005-10-12")])
    frame = table()
    with pytest.raises(InputError, match="share their time"):
        hc.read_wind(frame.set_axis(frame.index.normalize()))


def test_a_bad_file_among_good_ones_is_skipped_and_listed(tmp_path, save, table):
    save("good.csv", table())
    save("<b>.csv", "")
    with pytest.warns(HeliocubeWarning, match="Skipped <b>.csv"):
        ds = hc.read_wind(tmp_path)
    assert (ds.inputs, ds.skipped) == (["good.csv"], ["<b>.csv: the file is empty"])
    assert json.loads(json.dumps(ds.attrs)) == ds.attrs
    with pytest.raises(InputError, match=r"FITS image.*none of the other 1 files"):
        hc.read_wind([save("a.fits", "SIMPLE  =  T"), save("b.csv", "")])


def test_tables_in_memory_are_left_alone(table):
    frame = table()
    frame.iloc[0] = -9999.9
    before = frame.copy()
    ds = hc.read_wind(frame)
    for other in (
        frame.reset_index(),
        frame.tz_localize("UTC").tz_convert("Asia/Tokyo"),
        ds.chunk(time=7),
    ):
        xr.testing.assert_equal(hc.read_wind(other), ds)
    pd.testing.assert_frame_equal(frame, before)


def test_a_shuffled_table_keeps_its_cadence(table, monkeypatch):
    frame = table(100_000, "64s")
    monkeypatch.setattr("heliocube.io.wind.formats.frame.BLOCK_ROWS", 2000)
    shuffled = hc.read_wind(frame.sample(frac=1, random_state=0))
    np.testing.assert_array_equal(shuffled.Bmag, np.float32(frame["Bmag"]))


def test_big_endian_and_time_zone_aware_tables(table):
    frame = table()
    ds = hc.read_wind(frame)
    swapped = pd.DataFrame({n: frame[n].to_numpy().astype(">f8") for n in frame}, frame.index)
    fields = {"year": 2003, "doy": frame.index.day_of_year, "hour": frame.index.hour}
    calendar = {n: np.broadcast_to(v, len(frame)).astype(">i4") for n, v in fields.items()}
    aware = ds.assign_coords(time=frame.index.tz_localize("UTC").tz_convert("Asia/Tokyo"))
    for other in (
        swapped,
        pd.DataFrame(calendar | {n: swapped[n].to_numpy() for n in frame}),
        ds.astype(">f4"),
        aware,
    ):
        xr.testing.assert_equal(hc.read_wind(other), ds)
    for other in (ds.astype(">f4"), aware):
        xr.testing.assert_equal(other.wind.resample("6h"), ds.wind.resample("6h"))


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("temperature", 10.2, "likely in eV"),
        ("Bmag", 5e-9, "gauss or tesla"),
        ("Br", -5e-5, "gauss or tesla"),
        ("speed", 4e5, "mostly outside"),
        ("observer_distance", 1.5e8, "mostly outside"),
    ],
)
def test_a_column_that_is_implausible_in_our_units_is_refused(table, name, value, cause):
    with pytest.raises(InputError, match=cause):
        hc.read_wind(table(names=["proton_density"]).assign(**{name: value}))


def test_units_inside_labels_and_kp_in_tenths(save):
    header = "Datetime,Bz_nT_GSE,Proton_Density_n_cc,Flow_Speed_km_s,Kp,DST (nT)"
    ds = hc.read_wind(save("t.csv", f"{header}\n2022-11-23 00:00,1.5,8.5,330,37,-20"))
    found = {name: round(value.item(), 1) for name, value in ds.items()}
    assert found == {
        "proton_speed": 330,
        "proton_density": 8.5,
        "Bgse_z": 1.5,
        "Dst": -20,
        "Kp": 3.7,
    }


@pytest.mark.parametrize("jitter", [[-2e-6, 4e-6], [0.5], [-1.5, 1.5]])
def test_stamps_at_the_middle_of_their_bins_stay_in_them(table, jitter):
    frame = table(8)
    offsets = pd.to_timedelta(1800 + np.resize(jitter, 8), "s")
    xr.testing.assert_equal(
        hc.read_wind(frame.set_axis(frame.index + offsets)), hc.read_wind(frame)
    )


@settings(max_examples=20, derandomize=True, deadline=None)
@given(st.sampled_from([(99, 99, 92), (80, 97, 130), (60, 60, 60, 60, 17)]), st.integers(0, 99))
def test_every_sample_of_an_uneven_series_counts(steps, seed):
    seconds = np.random.default_rng(seed).choice(steps, 200).cumsum()
    time = pd.Timestamp("2015-04-01") + pd.to_timedelta(seconds, "s")
    frame = pd.DataFrame({"proton_speed": 400.0 + np.arange(200)}, time)
    ds = hc.read_wind(frame)
    assert ds.proton_speed_count.sum() == 200
    assert ds.proton_speed.weighted(ds.proton_speed_count).mean() == pytest.approx(499.5)
    assert not any("duplicate" in note for note in ds.notes)


def test_a_drifting_sample_that_loses_its_bin_is_not_called_a_duplicate(table):
    frame = table(300)
    frame.loc[frame.index[5] + pd.Timedelta("10min")] = 300
    assert hc.read_wind(frame).notes[1:] == [
        "Left out 1 sample whose bin went to a nearer one. A longer cadence averages them all."
    ]
    assert hc.read_wind(frame, cadence="1D").Bmag_count.sum() == 301


def test_spacecraft_that_share_a_table_never_alternate(table):
    def rows(**speeds):
        parts = [table(6).assign(source=name, proton_speed=v) for name, v in speeds.items()]
        return pd.concat(parts).sample(frac=1, random_state=0)

    assert set(hc.read_wind(rows(Wind=500, ACE=300)).proton_speed.values) == {300}
    assert set(hc.read_wind(rows(PSP=500, ACE=300), spacecraft="PSP").proton_speed.values) == {500}
    with pytest.raises(InputError, match="cannot be merged"):
        hc.read_wind(rows(PSP=500, ACE=300))
    with pytest.raises(InputError, match="sources A, B have rows for the same times"):
        hc.read_wind(rows(A=500, B=300))


def test_a_warning_points_at_the_users_own_line(save, table):
    with pytest.warns(HeliocubeWarning, match="empty.csv") as caught:
        hc.read_wind([save("good.csv", table()), save("empty.csv", "")])
    assert [warning.filename for warning in caught] == [__file__]
