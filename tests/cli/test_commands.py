import json
import os
import subprocess
import sys

import pytest

import heliocube as hc
from heliocube import variables


def test_import_and_help_load_nothing_heavy():
    script = "import sys, heliocube.cli; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout
    heavy = {"torch", "numba", "sunpy", "astropy", "matplotlib", "sklearn", "zarr", "cv2", "scipy"}
    assert "heliocube.accessors" in loaded.split()
    assert not heavy & set(loaded.split())


def test_every_public_name_and_accessor_method_is_documented():
    ds = hc.simulate.wind(1)
    public = [getattr(module, name) for module in (hc, hc.plot) for name in module.__all__]
    for accessor in (ds.wind, ds.som, ds.embed, ds.cluster, ds.sun, ds.patches):
        public += [getattr(accessor, name) for name in dir(type(accessor)) if name[0] != "_"]
    assert len(public) > 60
    assert all(item.__doc__ for item in public)


def test_no_variable_is_registered_twice_or_hides_a_method():
    import xarray as xr

    names = [variable.name for table in variables.TABLES.values() for variable in table]
    # Images and the wind each have an observer, in their own units.
    twice = {"observer_distance", "observer_latitude", "observer_longitude"}
    assert {name for name in names if names.count(name) > 1} == twice
    assert not set(names) & set(dir(xr.Dataset))


def test_the_demo_says_that_it_is_simulated(cli, tmp_path):
    ran = cli("demo", "--out", tmp_path)
    assert ran.exit_code == 0
    assert ran.output.count("simulated") == 2
    for job in ("wind", "sun"):
        assert "Simulated data" in (tmp_path / job / "report.html").read_text()
    assert json.loads((tmp_path / "sun/summary.json").read_text())["clusters"] >= 2
    for name, text in {
        "wind/model": "3_transient|2_transient",
        "wind/result": "X15",
        "sun/result": "log_r",
    }.items():
        assert any(
            word in cli("info", tmp_path / f"{name}.zarr").output for word in text.split("|")
        )


def test_info_shows_span_coverage_gaps_and_provenance(cli, tmp_path):
    rows = [f"2003-01-01T{hour:02}:00,400,{'5' * (hour < 2)}" for hour in (0, 1, 2, 3, 9)]
    (tmp_path / "mine.csv").write_text("\n".join(["when,flow,Bmag", *rows]))
    options = ["--column", "when=time", "--column", "flow=proton_speed", "--unit", "flow=km/s"]
    assert cli("ingest", tmp_path / "mine.csv", "--store", tmp_path / "s", *options).exit_code == 0
    found = hc.info(tmp_path / "s")
    assert found.facts["span"] == "2003-01-01T00:00:00 to 2003-01-01T09:00:00"
    assert found.variables.coverage.to_dict() == {"proton_speed": 0.5, "Bmag": 0.2}
    assert found.gaps.length.dt.total_seconds().tolist() == [5 * 3600]
    assert "mine.csv" in cli("info", tmp_path / "s").output


def test_info_on_images_reads_no_pixel(cli, data, tmp_path):
    assert cli("ingest", data / "sun/mdi", "--store", tmp_path).exit_code == 0
    for chunk in tmp_path.glob("*/*/c/*/0/0"):
        chunk.write_bytes(b"not pixels")
    assert hc.info(tmp_path).variables.coverage.to_dict() == pytest.approx(
        {"continuum": 2 / 6, "magnetogram": 5 / 6}
    )


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        ("info absent.zarr", "absent.zarr does not exist"),
        ("info nosuch://x", "nosuch"),
        ("wind x --out o --reducer umap", "'pca', 'kpca', 'autoencoder', 'none'"),
        ("wind x --out o --workers 0", "--workers"),
        ("wind x --out o --column flow", "NAME=VALUE"),
        ("sun absent --out o", "absent: no such file"),
    ],
)
def test_a_mistake_gets_one_line(cli, tmp_path, monkeypatch, args, cause):
    monkeypatch.chdir(tmp_path)
    ran = cli(*args.split())
    assert (ran.exit_code, ran.output.count("\n")) == (1, 1)
    assert cause in ran.output
    assert not list(tmp_path.iterdir())


def test_kernels_run_on_dask_threads_under_the_workqueue_layer():
    script = """
import dask, heliocube as hc, xarray as xr
wind, sun = hc.simulate.wind(200, chunk=300), hc.simulate.sun(4, size=256, chunk=1)
model = wind.wind.fit(random_state=0)
for result in (model.predict(wind), wind.wind.features("amaya2020"), sun.sun.segment()):
    xr.testing.assert_equal(result.compute(num_workers=4), result.compute(scheduler="sync"))
"""
    environment = os.environ | {"NUMBA_THREADING_LAYER": "workqueue"}
    assert subprocess.run([sys.executable, "-c", script], env=environment).returncode == 0
