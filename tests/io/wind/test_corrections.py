"""What was ingested last wins, an append stays cheap, and older stores still grow."""

import os
import tarfile
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import heliocube as hc
from heliocube import store as stores
from heliocube.io.wind import ingest, log


def test_a_later_table_wins_and_so_does_the_first_when_given_again(tmp_path, table):
    store, first, second = tmp_path / "s.zarr", table(), table(seed=1)
    for frame in (first, second, first):
        assert hc.ingest(frame, store)["added"] == ["table 1"]
        np.testing.assert_array_equal(hc.open(store).Bmag, np.float32(frame["Bmag"]))
    assert hc.ingest(first, store)["added"] == []


def test_an_edit_wins_whatever_its_date_and_so_does_undoing_it(tmp_path, table, save):
    store = tmp_path / "s.zarr"
    for seed, modified in ((0, 2e9), (1, 1e9), (0, 1.5e9)):
        path = save("day.csv", table(seed=seed))
        os.utime(path, (modified, modified))
        hc.ingest(path, store)
        xr.testing.assert_equal(hc.open(store), hc.read_wind(path))


def test_files_of_one_name_in_several_folders_are_stored_once(tmp_path, table):
    for day in (12, 13):
        (tmp_path / f"in/{day}").mkdir(parents=True)
        table(25, start=f"2003-10-{day}").to_csv(tmp_path / f"in/{day}/wind.csv")
    added = [hc.ingest(tmp_path / "in", tmp_path / "s.zarr")["added"] for _ in range(2)]
    assert added == [["wind.csv"] * 2, []]


@pytest.mark.parametrize("cadence", [None, "6h"])
def test_a_few_rows_of_one_column_correct_an_archives_file(tmp_path, table, save, cadence):
    store, truth = tmp_path / "s.zarr", table(96)
    hc.ingest(save("z_v07.csv", truth[:48]), store, spacecraft="ACE", cadence=cadence)
    fix = truth.iloc[[3, 30], [1]] + 1
    hc.ingest(fix, store, cadence=cadence)
    hc.ingest(save("zz_v07.csv", truth[48:]), store, spacecraft="ACE", cadence=cadence)
    truth.update(fix)
    xr.testing.assert_equal(hc.open(store), hc.read_wind(truth, cadence=cadence))


@pytest.mark.parametrize("seed", range(3))
def test_any_run_of_ingests_gives_what_reading_them_in_that_order_does(
    tmp_path, table, monkeypatch, seed
):
    monkeypatch.setattr(ingest, "CHUNK_ROWS", 64)
    monkeypatch.setattr(log, "CHUNK_BYTES", 1000)
    random, store = np.random.default_rng(seed), tmp_path / "s.zarr"
    hours, frames = table(400).index, [table(40, start="2003-10-13")]
    for step in range(1, 7):
        names = [["proton_speed", "Bmag"], ["Bmag"]][random.integers(2)]
        frames.append(
            table(random.integers(13, 90), "1h", hours[random.integers(150)], names, step)
        )
    model = pd.DataFrame()
    for frame in frames:
        hc.ingest(frame, store)
        model = frame.combine_first(model)
    stored, read = xr.open_zarr(store), hc.read_wind(frames)
    xr.testing.assert_equal(stored, read)
    assert stored.notes[1:] == read.notes[1:]
    for name in model:
        np.testing.assert_array_equal(stored[name], np.float32(model[name].asfreq("1h")))


def test_the_thousandth_days_append_does_the_work_of_the_tenths(tmp_path, table, monkeypatch):
    """Count the samples that are loaded and the files that are written."""
    whole, work = table(24 * 1000), {}
    days = [whole[start : start + 24] for start in range(0, len(whole), 24)]
    for day in (10, 1000):
        store = tmp_path / f"{day}.zarr"
        for batch in np.array_split(np.arange(day - 1), 3):
            hc.ingest([days[i] for i in batch], store)
        before = {path: path.stat().st_mtime_ns for path in store.rglob("*")}
        work[day] = Counter(files=len(before))

        def load(self, piece, real=log.Log.load, count=work[day]):
            count["rows"] += piece.rows
            return real(self, piece)

        with monkeypatch.context() as patch:
            patch.setattr(log.Log, "load", load)
            hc.ingest(days[day - 1], store)
        files = [path for path in store.rglob("*") if path.is_file()]
        work[day]["written"] = sum(path.stat().st_mtime_ns != before.get(path) for path in files)
        xr.testing.assert_equal(hc.open(store), hc.read_wind(whole[: 24 * day]))
    assert work[1000] == work[10]
    assert work[10]["rows"] == 24


def test_a_format_1_store_takes_new_files_and_corrections(tmp_path, table):
    with tarfile.open(Path(__file__).parents[2] / "saved/format1.tar.xz") as archive:
        members = [member for member in archive if member.name.startswith("./wind")]
        archive.extractall(tmp_path, members, filter="data")
    store = tmp_path / "wind"
    old = stores.read(store).load()
    later = table(24, start=old.time.values[-1] + np.timedelta64(1, "h"))
    fix = table(2, start=old.time.values[7], names=["Bmag"])
    hc.ingest(later, store)
    hc.ingest(fix, store)
    ds = hc.open(store).load()
    old.Bmag[7:9] = fix["Bmag"].to_numpy()
    xr.testing.assert_equal(ds.reset_coords(drop=True).sel(time=old.time), old)
    np.testing.assert_array_equal(ds.Bmag[-24:], np.float32(later["Bmag"]))
    assert (ds.simulated, ds.observer_distance.count()) == (1, len(old.time) + 24)
    assert sorted(path.name for path in (store / "samples").iterdir()) == [
        "index",
        "values",
        "zarr.json",
    ]
