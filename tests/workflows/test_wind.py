import io
import json
import re
import shutil
import signal
import subprocess
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import heliocube as hc
from heliocube.notes import warn
from heliocube.workflows import wind_csv

FILES = {"report.html", "result.zarr", "model.zarr", "summary.json", "classes.csv", "events.csv"}


def contents(folder):
    return {str(p.relative_to(folder)): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    path = tmp_path_factory.mktemp("input") / "wind.csv"
    hc.simulate.wind(150).drop_vars("true_family").to_pandas().to_csv(path)
    return path


@pytest.fixture(scope="module")
def done(cli, table, tmp_path_factory):
    out = tmp_path_factory.mktemp("done")
    assert cli("wind", table, "--out", out).exit_code == 0
    return out


@pytest.fixture
def no_report(monkeypatch):
    monkeypatch.setattr("heliocube.workflows.wind.wind_report", lambda *args: "")


def test_the_real_table_end_to_end(cli, data, ace, tmp_path):
    lists = ["icme/richardson_cane_2019.csv", "shocks/unh_disturbances.csv"]
    events = [arg for name in lists for arg in ("--events", data / "catalogs" / name)]
    ran = cli("wind", data / "wind/tables/ace_2002_2004.csv", "--out", tmp_path, *events)
    assert ran.exit_code == 0
    assert {path.name for path in tmp_path.iterdir()} == FILES
    classes = pd.read_csv(tmp_path / "classes.csv", parse_dates=["time"])
    schemes = ["Z09", "X15", "vS15", "B20"]
    assert list(classes) == ["time", "label", "family", "wind_type", "icme", *schemes]
    np.testing.assert_array_equal(classes.wind_type, hc.meanings(ace.wind.classify().wind_type))
    events = pd.read_csv(tmp_path / "events.csv", parse_dates=["start"])
    np.testing.assert_array_equal(events.start, ace.wind.events().start)
    assert (classes.label >= 0).sum() == 6419
    predicted = hc.load_model(tmp_path / "model.zarr").predict(ace)
    np.testing.assert_array_equal(classes.label, predicted.label)
    np.testing.assert_array_equal(classes.time, ace.time)
    np.testing.assert_array_equal(classes.family == "transient", predicted.family == 2)
    xr.testing.assert_equal(xr.open_zarr(tmp_path / "result.zarr")[list(predicted)], predicted)
    summary = json.loads((tmp_path / "summary.json").read_text())
    assert summary["unclassified"] == (classes.label < 0).sum()
    assert summary["skill"]["family"]["f1"] > summary["skill"]["Z09"]["f1"] > 0.6
    assert "rule" in summary["skill"]
    ours, rule = summary["event_skill"]["icme"].values()
    assert ours["f1"] > rule["f1"] > 0.6
    page = (tmp_path / "report.html").read_text()
    assert "trained on these years (OMNI 2002-2004)" in page
    assert page.count("data:image") >= 10
    assert not re.search(r"<(script|link|img)[^>]* (src|href)=.http", page)
    assert len(page) < 12e6


@pytest.mark.parametrize(
    ("inputs", "least"),
    [("omni2", 121_000), ("asc_text/ACE_*", 2000), ("cdaweb_text/*221460*", 5000)],
)
def test_other_real_inputs(cli, data, tmp_path, inputs, least):
    assert cli("wind", data / "wind" / inputs, "--out", tmp_path).exit_code == 0
    assert json.loads((tmp_path / "summary.json").read_text())["classified"] > least


@pytest.mark.parametrize("content", [None, b"", b"time,proton_speed\n2003-01-0", b"\x00\x01" * 99])
def test_a_bad_file_gets_one_line_and_spares_the_output(cli, done, tmp_path, content):
    before, bad = contents(done), tmp_path / "bad.csv"
    if content is not None:
        bad.write_bytes(content)
    ran = cli("wind", bad, "--out", done)
    assert ran.exit_code == 1
    assert ran.output.count("\n") == 1
    assert "bad.csv" in ran.output
    assert contents(done) == before


def test_a_bad_file_among_good_ones_is_listed_as_text(cli, table, tmp_path):
    bad = tmp_path / "=<script>x.csv"
    bad.write_text("")
    ran = cli(
        "wind", table, bad, "--out", tmp_path / "out", "--clusterer", "kmeans", "--reducer", "none"
    )
    assert ran.exit_code == 3
    page = (tmp_path / "out/report.html").read_text()
    assert "=&lt;script&gt;x.csv" in page
    assert "<script>x.csv" not in page


def test_what_is_not_ours_is_kept(cli, table, tmp_path, no_report):
    (tmp_path / "notes.txt").write_text("mine")
    assert cli("wind", table, "--out", tmp_path).exit_code == 0
    assert cli("wind", table, "--out", tmp_path, "--classes", 5).exit_code == 0
    assert hc.load_model(tmp_path / "model.zarr").n_classes == 5
    assert {path.name for path in tmp_path.iterdir()} == FILES | {"notes.txt"}
    (tmp_path / "summary.json").unlink()
    before = contents(tmp_path)
    assert "no heliocube job wrote" in cli("wind", table, "--out", tmp_path).output
    assert contents(tmp_path) == before


def test_a_saved_models_notes_are_not_told_of_the_new_data(cli, table, tmp_path, no_report):
    model = hc.read_wind(table).wind.fit(random_state=0)
    model.record["notes"] = ["Gaps cost 7 samples."]
    model.save(tmp_path / "model")
    ran = cli("wind", table, "--model", tmp_path / "model", "--out", tmp_path / "out")
    assert "note: In the saved model's own data: Gaps cost 7 samples." in ran.output


def test_a_saved_model_is_applied_or_updated(cli, table, done, tmp_path, no_report):
    model = ["--model", done / "model.zarr", "--out", tmp_path]
    assert cli("wind", table, *model).exit_code == 0
    assert (tmp_path / "classes.csv").read_text() == (done / "classes.csv").read_text()
    assert cli("wind", table, *model, "--update").exit_code == 0
    old, new = (hc.load_model(out / "model.zarr").som.history for out in (done, tmp_path))
    assert new.index[-1] > old.index[-1]
    assert "fixes reducer" in cli("wind", table, *model, "--reducer", "kpca").output


KILLED = """
import os, signal, sys
from pkgutil import resolve_name
from heliocube.cli import main
from heliocube.workflows import wind

wind.BATCH_ROWS = 1000
wind.wind_report = lambda *args: ""
owner, name, calls = resolve_name(sys.argv[1]), sys.argv[2], [int(sys.argv[3])]
real = getattr(owner, name)

def fatal(*args, **kwargs):
    result = real(*args, **kwargs)
    calls[0] -= 1
    return result if calls[0] else os.kill(os.getpid(), signal.SIGKILL)

setattr(owner, name, fatal)
main(sys.argv[4:])
"""


def test_a_job_killed_again_and_again_ends_as_an_unbroken_one(
    cli, table, done, tmp_path, monkeypatch, no_report
):
    shutil.copytree(done, tmp_path, dirs_exist_ok=True)
    job = ["wind", table, "--out", tmp_path]
    for point in [
        ("heliocube.store.folder:Folder", "move", "2"),
        ("heliocube.models.base", "pack", "1"),
        ("xarray:Dataset", "to_zarr", "8"),
        ("heliocube.workflows.wind", "write_classes", "1"),
    ]:
        assert (
            subprocess.run([sys.executable, "-c", KILLED, *point, *job]).returncode
            == -signal.SIGKILL
        )
        assert contents(done).items() <= contents(tmp_path).items()
    assert "different parameters" in cli(*job, "--seed", 1).output
    monkeypatch.delattr("heliocube.workflows.wind._fit")
    assert cli(*job).exit_code == 0
    assert (tmp_path / "classes.csv").read_text() == (done / "classes.csv").read_text()
    xr.testing.assert_identical(hc.open(tmp_path / "result.zarr"), hc.open(done / "result.zarr"))
    assert {path.name for path in tmp_path.iterdir()} == FILES


def test_publishing_cut_short_is_finished_by_the_next_job(
    cli, table, done, tmp_path, monkeypatch, no_report
):
    from heliocube.store.folder import Folder

    shutil.copytree(done, tmp_path, dirs_exist_ok=True)
    move = Folder.move

    def failing(self, source, target):
        if target == "result.zarr":
            raise KeyboardInterrupt
        move(self, source, target)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Folder, "move", failing)
        hc.run_wind(table, tmp_path, n_classes=6)
    assert not (tmp_path / "summary.json").exists()
    assert cli("wind", table.with_name("absent.csv"), "--out", tmp_path).exit_code == 1
    assert cli("wind", table, "--out", tmp_path, "--features", "nothing").exit_code == 1
    assert hc.open(tmp_path / "result.zarr").label.max() == 5
    assert {path.name for path in tmp_path.iterdir()} == FILES


def test_the_output_may_lie_among_the_inputs(cli, table, tmp_path, no_report):
    shutil.copy(table, tmp_path)
    for _ in range(2):
        assert cli("wind", tmp_path, "--out", tmp_path / "out").exit_code == 0


def test_a_store_written_by_plain_xarray_is_an_input(cli, table, done, tmp_path, no_report):
    with warnings.catch_warnings(action="ignore"):
        hc.read_wind(table).to_zarr(tmp_path / "plain")
    assert cli("wind", tmp_path / "plain", "--out", tmp_path / "out").exit_code == 0
    assert (tmp_path / "out/classes.csv").read_text() == (done / "classes.csv").read_text()


def test_paths_may_come_from_a_glob(table, done, tmp_path, no_report):
    assert hc.ingest(table.parent.glob(table.name), tmp_path / "store")["added"] == [table.name]
    hc.run_wind(table.parent.glob(table.name), tmp_path / "out")
    found, expected = (hc.open(out / "result.zarr").label for out in (tmp_path / "out", done))
    assert found.equals(expected)


def test_data_too_short_for_a_fit_get_types_and_events(cli, data, done, tmp_path):
    shutil.copytree(done, tmp_path / "out")
    storm = hc.read_wind(data / "wind/omni2/omni2_2003.dat")
    storm.sel(time=slice("2003-11-19T18", "2003-11-21T15")).to_pandas().to_csv(tmp_path / "a.csv")
    ran = cli("wind", tmp_path / "a.csv", "--out", tmp_path / "out")
    assert ran.exit_code == 0
    assert "No classes were fitted" in ran.output
    assert {path.name for path in (tmp_path / "out").iterdir()} == FILES - {"model.zarr"}
    assert list(pd.read_csv(tmp_path / "out/events.csv").kind) == ["icme"]
    classes = pd.read_csv(tmp_path / "out/classes.csv", index_col="time")
    assert classes.wind_type["2003-11-20 15:00:00"] == "ejecta"
    assert set(classes.family) == {"unclassified"}
    assert cli("wind", tmp_path / "a.csv", "--out", tmp_path / "b", "--classes", 4).exit_code == 1


def test_gaps_and_unfamiliar_wind_are_counted_apart(simulated_wind, done, tmp_path, no_report):
    ds = simulated_wind.isel(time=slice(600)).dropna("time").compute()
    row = xr.DataArray(np.arange(ds.sizes["time"]), dims="time")
    ds = ds.where(row >= 7).assign(Bmag=ds.Bmag.where(row >= 7).where(row != 300, 400))
    summary = hc.run_wind(ds, tmp_path, model=done / "model.zarr")
    assert (summary["unclassified_gaps"], summary["unclassified_unfamiliar"]) == (7, 1)


def test_one_time_between_seconds_gives_every_row_the_fraction(monkeypatch):
    monkeypatch.setattr(wind_csv, "PIECE_ROWS", 2)
    times = pd.Timestamp("2003") + pd.to_timedelta([0, 1000, 2000, 3500], "ms")
    file = io.BytesIO()
    wind_csv.write_classes(xr.Dataset({"label": ("time", [0, 1, 2, 3])}, {"time": times}), file)
    found = pd.read_csv(io.BytesIO(file.getvalue()), parse_dates=["time"])
    assert found.time.tolist() == times.tolist()


def test_data_with_no_field_get_classes(simulated_wind, tmp_path):
    plasma = simulated_wind[["proton_speed", "proton_density", "proton_temp", "O7to6"]]
    summary = hc.run_wind(plasma.isel(time=slice(2000)), tmp_path)
    assert summary["typed"] == 0 < summary["classified"]
    assert any("no wind types" in note and "Bmag" in note for note in summary["notes"])
    assert pd.read_csv(tmp_path / "events.csv").empty


def test_another_spacecraft_is_scored_on_its_own_events(data, tmp_path, no_report):
    path = data / "wind/spacecraft/solar_orbiter_2020_2022.parquet"
    orbiter = hc.read_wind(path, spacecraft="Solar Orbiter")
    summary = hc.run_wind(
        orbiter, tmp_path, events=data / "catalogs/icme_other/HELIO4CAST_ICMECAT_v23.csv"
    )
    assert summary["scaled_to_1au"]
    # ICMECAT has 59 events there in these years, and 64 at Wind; not all fall on data.
    assert summary["event_skill"]["icme"]["events.csv"]["listed"] == 41
    assert summary["families"]["transient"] < 0.25 * summary["classified"]
    assert any("Solar Orbiter 2020-2022" in caution for caution in summary["cautions"])


def test_a_lazy_cube_gives_the_same_files(table, done, tmp_path, monkeypatch, no_report):
    monkeypatch.setattr("heliocube.workflows.wind.CHUNK_ROWS", 700)
    monkeypatch.setattr("heliocube.workflows.wind.BATCH_ROWS", 1400)
    hc.run_wind(hc.read_wind(table), tmp_path)
    for name in ("classes.csv", "events.csv"):
        assert (tmp_path / name).read_text() == (done / name).read_text()


def test_jobs_in_threads_keep_their_own_notes_and_silence_nothing(
    simulated_wind, tmp_path, no_report
):
    whole = simulated_wind.isel(time=slice(600))
    whole = whole.assign_coords(time=whole.indexes["time"].tz_localize("UTC"))
    with ThreadPoolExecutor() as pool:
        cubes, outs = [whole, whole.drop_vars("Bmag")], [tmp_path / "a", tmp_path / "b"]
        summaries = list(pool.map(hc.run_wind, cubes, outs))
    with pytest.raises(hc.HeliocubeWarning):  # The tests turn every warning into an error.
        warn("still heard")
    assert ["no wind types" in str(summary["notes"]) for summary in summaries] == [False, True]
