import json
import os
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest
import xarray as xr

import heliocube as hc
from heliocube import InputError, store
from heliocube.workflows.fingerprint import fingerprint
from heliocube.workflows.run import settle, start


def test_a_table_is_known_by_its_content_alone():
    def table(*words):
        return pd.DataFrame({"class": pd.Series(words, dtype=object), "spots": [[1], [2]]})

    same = "beta"
    assert fingerprint(table(same, same)) == fingerprint(table(same, same.upper().lower()))
    assert fingerprint(table(same, same)) != fingerprint(table(same, "alpha"))
    assert fingerprint(table(same, same)) != fingerprint(table(same, same).add_prefix("x"))


def job(out, text, products=("model.zarr", "events.csv")):
    settle(out)
    with start(out, "test", {"text": text}, {}, products=products) as run:
        if "model.zarr" in products:
            store.write(xr.Dataset(attrs={"text": text}), run.product("model.zarr"))
        run.write_text(products[-1], text)
        return run.publish({})


def test_a_job_replaces_all_that_the_last_one_wrote_and_nothing_else(tmp_path):
    (tmp_path / "spots.csv").write_text("mine")
    assert job(tmp_path, "first")["files"] == ["model.zarr", "events.csv"]
    with pytest.raises(InputError, match=r"holds spots\.csv, which no heliocube job wrote"):
        job(tmp_path, "second", ("spots.csv",))
    job(tmp_path, "third", ("regions.csv",))
    assert {path.name for path in tmp_path.iterdir()} == {
        "spots.csv",
        "regions.csv",
        "summary.json",
    }


def test_nothing_outside_the_folder_is_touched(tmp_path):
    out, kept = tmp_path / "out::here", tmp_path / "kept.zarr"
    summary = job(out, "first")
    (out / "model.zarr").rename(kept)
    (out / "model.zarr").symlink_to(kept)
    summary["files"] += ["../kept.zarr", str(kept)]
    (out / "summary.json").write_text(json.dumps(summary))
    job(out, "second")
    assert xr.open_zarr(kept).attrs["text"] == "first"
    assert store.read(out / "model.zarr").attrs["text"] == "second"
    assert {path.name for path in tmp_path.iterdir()} == {"out::here", "kept.zarr"}


def test_jobs_in_threads_leave_the_warning_filters_alone(tmp_path, monkeypatch):
    wind, together = hc.simulate.wind(20).compute(), threading.Barrier(2, timeout=120)
    monkeypatch.setattr("heliocube.workflows.wind.wind_report", lambda *_: str(together.wait()))
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda name: hc.run_wind(wind, tmp_path / name, n_classes=3), "ab"))
    with pytest.raises(hc.HeliocubeWarning):  # The tests' filter makes every warning an error.
        warnings.warn("heard", hc.HeliocubeWarning, stacklevel=1)


def test_a_file_name_that_is_not_utf8(cli, tmp_path):
    folder = tmp_path / os.fsdecode(b"donn\xe9es")
    folder.mkdir()
    table = hc.simulate.wind(20)[["proton_speed", "proton_density", "proton_temp", "Bmag"]]
    (folder / os.fsdecode(b"\xe9t\xe9.csv")).write_text(table.to_pandas().to_csv())
    (folder / os.fsdecode(b"cass\xe9.csv")).write_text("")
    assert cli("wind", folder, "--out", folder / "out").exit_code == 3
    assert "cass" in (folder / "out/report.html").read_text()
