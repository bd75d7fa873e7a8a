import json
import shutil
import subprocess
import sys
from html import unescape

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from astropy.io import fits

import heliocube as hc
from heliocube.store import read_tree
from heliocube.workflows.cluster import computing
from heliocube.workflows.sun import run_sun

SMALL = {"frames": 6, "cadence": "2D"}
FILES = {"report.html", "result.zarr", "model.zarr", "summary.json"}
FILES |= {"regions.csv", "spots.csv", "columns.csv"}


def mission(seed=0, size=384, **options):
    options = SMALL | options | {"random_state": seed}
    return hc.simulate.sun(size=size, **options), hc.simulate.sun_regions(**options)


def table(out):
    return pd.read_csv(out / "regions.csv")


def assert_same_output(out, expected):
    assert {path.name for path in out.iterdir()} == FILES
    assert (out / "regions.csv").read_text() == (expected / "regions.csv").read_text()
    for name in "result.zarr", "model.zarr":
        xr.testing.assert_equal(read_tree(out / name).load(), read_tree(expected / name).load())


@pytest.fixture
def no_report(monkeypatch):
    monkeypatch.setattr("heliocube.workflows.sun.sun_report", lambda found: "")


@pytest.fixture(scope="module")
def done(tmp_path_factory):
    out = tmp_path_factory.mktemp("sun")
    cube, srs = mission()
    return out, run_sun(cube, out, srs=srs, batch=2)


def test_products_equal_the_library_calls(done):
    (out, summary), (cube, srs) = done, mission()
    assert json.loads((out / "summary.json").read_text()) == summary
    stored, expected = xr.open_zarr(out / "result.zarr").load(), cube.sun.regions(srs)
    for name in expected:
        np.testing.assert_array_equal(stored[name].values, expected[name].values)
    assert table(out).region.tolist() == expected.region.values.tolist()
    masks = xr.open_zarr(out / "result.zarr", group="masks")
    for name, mask in cube.sun.segment().compute().items():
        np.testing.assert_array_equal(masks[name], mask)
        assert masks[name].dtype == mask.dtype
    assert masks.sun.to_map("stara", time=masks.time[0].values).data.max() == 2
    assert "Simulated data" in (out / "report.html").read_text()
    assert (
        summary["cluster_sizes"] == table(out).query("label >= 0").groupby("label").size().tolist()
    )


def test_a_saved_model_labels_its_own_and_new_regions(done, tmp_path):
    model, (cube, srs) = done[0] / "model.zarr", mission()
    run_sun(cube, tmp_path, srs=srs, model=model)
    assert table(tmp_path).label.tolist() == table(done[0]).label.tolist()
    other, srs = mission(seed=1, frames=2)
    regions = other.sun.regions(srs)
    labels = hc.load_model(model).predict(other, regions).label
    assert labels.region.equals(regions.region)
    assert set(labels.values) == {-1, 0, 1, 2}
    with pytest.raises(hc.InputError, match="arcsec a pixel"):
        run_sun(mission(size=128)[0], tmp_path, model=model)
    with pytest.raises(hc.InputError, match="fixes rank"):
        run_sun(other, tmp_path, model=model, rank=3)


KILLED = """
import os, sys
from pkgutil import resolve_name
import heliocube as hc
import heliocube.workflows.sun as job

out, target, calls = sys.argv[1], sys.argv[2].rpartition("."), [int(sys.argv[3])]
owner = resolve_name(target[0])
real = getattr(owner, target[2])

def fatal(*args, **kwargs):
    result = real(*args, **kwargs)
    calls[0] -= 1
    return result if calls[0] else os._exit(9)

setattr(owner, target[2], fatal)
small = {"frames": 6, "cadence": "2D", "random_state": 0}
job.run_sun(hc.simulate.sun(size=384, **small), out, srs=hc.simulate.sun_regions(**small), batch=2)
"""


def test_a_job_killed_again_and_again_ends_as_an_unbroken_one(
    done, tmp_path, monkeypatch, no_report
):
    for point in [
        ("zarr.create_array", "2"),
        ("heliocube.sun.properties.rows", "4"),
        ("heliocube.workflows.run:Run.write_csv", "1"),
    ]:
        ended = subprocess.run([sys.executable, "-c", KILLED, tmp_path, *point], check=False)
        assert ended.returncode == 9
        assert not FILES & {path.name for path in tmp_path.iterdir()}
    cube, srs = mission()
    with pytest.raises(hc.InputError, match="different parameters"):
        run_sun(cube, tmp_path, srs=srs, batch=2, rank=5)
    monkeypatch.delattr("heliocube.workflows.sun_survey.SavedSurvey._survey")  # Nothing is redone.
    run_sun(cube, tmp_path, srs=srs, batch=2)
    assert_same_output(tmp_path, done[0])


def test_a_cluster_and_another_batch_size_change_nothing(done, tmp_path, no_report):
    cube, srs = mission()
    with computing(workers=2):
        run_sun(cube, tmp_path, srs=srs, batch=4)
    assert_same_output(tmp_path, done[0])


def test_the_survey_reads_each_frame_once(tmp_path, no_report):
    reads = []

    def counted(block, block_id):
        reads.append(block_id[0])
        return block

    cube = hc.simulate.sun(5, size=64, regions_per_day=0, chunk=1)
    field = cube.magnetogram.data
    cube["magnetogram"] = cube.magnetogram.copy(data=field.map_blocks(counted, meta=field._meta))
    run_sun(cube, tmp_path)
    assert sorted(reads) == [0, 1, 2, 3, 4]


def test_empty_frames_pass_and_none_differs_from_no_data(tmp_path):
    cube = mission(frames=5)[0].compute()
    cube.magnetogram[1] = abs(cube.magnetogram[1])  # unipolar
    cube.continuum[1] = np.nan
    cube.continuum[2], cube.magnetogram[2] = 0, 0
    cube.continuum[3], cube.magnetogram[3] = np.nan, np.nan
    cube.continuum[4] = np.nan
    cube.continuum[0] = hc.simulate.sun(1, size=384, regions_per_day=0).continuum[0]  # spotless
    summary = run_sun(cube, tmp_path, factorization="svd")
    masks = xr.open_zarr(tmp_path / "result.zarr", group="masks")
    assert masks.stara.max(("y", "x")).values.tolist() == [0, -1, -1, -1, -1]
    np.testing.assert_array_equal(masks.log_r[1:4], [0, 0, np.nan])
    np.testing.assert_array_equal(
        table(tmp_path).groupby("time").spot_area.max(), [0, np.nan, np.nan]
    )
    assert "clustering needs 4 regions" in summary["not_clustered_because"]
    assert summary["not_clustered_because"] in unescape((tmp_path / "report.html").read_text())
    with pytest.raises(hc.InputError, match="no clusters to apply"):
        run_sun(cube, tmp_path / "again", model=tmp_path / "model.zarr")


def test_a_sun_with_no_regions(tmp_path):
    summary = run_sun(hc.simulate.sun(2, size=64, regions_per_day=0, noise=0), tmp_path, batch=1)
    assert summary["regions"] == 0
    assert table(tmp_path).empty
    assert "No frame holds an active region" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize("options", [{"preset": "moon2016"}, {"factorization": "nmf", "size": 5}])
def test_other_recipes_keep_to_the_limit_from_a_store(tmp_path, no_report, options, monkeypatch):
    monkeypatch.setattr("heliocube.workflows.sun_survey._ROWS_AT_ONCE", 1)
    hc.ingest(mission(frames=2)[0], tmp_path / "in.zarr")
    summary = run_sun(
        [tmp_path / "in.zarr"], tmp_path / "out", max_regions=7, per_track=2, batch=1, **options
    )
    assert summary["regions_chosen"] == 7
    assert summary["clusters"] == 2
    assert summary["simulated"]
    assert "limit for pairwise distances" in summary["selection"]
    assert len(table(tmp_path / "out")) == xr.open_zarr(tmp_path / "out/result.zarr").region.size


@pytest.mark.filterwarnings("ignore:Consolidated metadata")
def test_a_cube_saved_by_plain_xarray_is_an_input(done, tmp_path, no_report):
    cube, srs = mission()
    cube.to_zarr(tmp_path / "plain.zarr")
    run_sun(tmp_path / "plain.zarr", tmp_path / "out", srs=srs)
    pd.testing.assert_frame_equal(table(tmp_path / "out"), table(done[0]))
    with pytest.raises(hc.InputError, match="a store of regions, not of images"):
        run_sun(tmp_path / "out/result.zarr", tmp_path / "again")


@pytest.mark.parametrize(
    "bad",
    [{"rank": 40}, {"clustering": "x"}, {"colour": 1}, {"max_regions": 10**6}, {"flares": "f"}],
)
def test_mistakes_are_refused_before_any_work(tmp_path, bad, no_compute):
    with no_compute(), pytest.raises(hc.InputError):
        run_sun(mission()[0], tmp_path / "out", **bad)
    assert not (tmp_path / "out").exists()


def test_real_disks_with_a_damaged_file(data, tmp_path):
    folder = shutil.copytree(data / "sun/mdi", tmp_path / "in", copy_function=shutil.copyfile)
    victim = next(folder.glob("*20110401*"))
    with fits.open(victim, disable_image_compression=True) as file:
        start = file.fileinfo(1)["datLoc"]
    content = bytearray(victim.read_bytes())
    content[start : start + 4096] = b"\x7f" * 4096
    victim.unlink()
    (folder / "<b>.fits").write_bytes(content)
    summary = run_sun([folder], tmp_path / "out", srs=data / "catalogs/srs")
    assert ["<b>.fits" in line for line in summary["skipped"]] == [True]
    assert "&lt;b&gt;.fits" in (tmp_path / "out/report.html").read_text()
    clustered = table(tmp_path / "out").query("label >= 0")
    assert {9884, 9885, 9886, 9887, 9888} < set(clustered.noaa)


def test_real_cutouts_of_two_kinds(data, tmp_path):
    radial = sorted((data / "sun/sharp_radial").glob("*20130618*"))
    summary = run_sun([data / "sun/sharp", *radial], tmp_path)
    assert summary["regions"] == 9
    assert summary["regions_clustered"] == (table(tmp_path).spot_area > 0).sum()
    stored = read_tree(tmp_path / "result.zarr")["masks"]
    for name, masks in hc.read_cutouts(data / "sun/sharp").sun.segment().children.items():
        assert stored[name]["log_r"].values == masks["log_r"].values


def test_continuum_alone_gives_spots_and_corrupt_frames_are_counted(tmp_path):
    cube = mission(frames=2)[0].drop_vars("magnetogram")
    cube = cube.assign_coords(instrument=("time", ["HMI"] * 2), quality=("time", [0, 0x200]))
    summary = run_sun(cube, tmp_path, batch=1)
    spots, expected = pd.read_csv(tmp_path / "spots.csv"), cube.sun.spots()
    assert summary["spots"] == len(spots) > 0
    assert summary["corrupt_frames"] == 1
    assert not spots.reliable[spots.time == spots.time.max()].any()
    np.testing.assert_allclose(spots.spot_area, expected.spot_area)
    stored = hc.open(tmp_path / "result.zarr", group="spots")
    np.testing.assert_array_equal(stored.spot, expected.spot)


def test_one_job_takes_both_instruments(data, tmp_path, no_report):
    files = [
        *data.glob("sun/mdi/*20110401*"),
        *data.glob("sun/hmi/*"),
        *data.glob("sun/smarp/*mag*"),
    ]
    summary = run_sun(files, tmp_path, srs=data / "catalogs/srs")
    assert not summary["skipped"]
    assert set(table(tmp_path).instrument) == {"MDI", "HMI"}
    assert len(hc.open(tmp_path / "result.zarr", group="masks").children) == 3


def test_batches_may_cut_through_the_chunks_of_the_masks(tmp_path, no_report):
    cube = hc.simulate.sun(25, size=128, continuum_every=2).compute()
    run_sun(cube.isel(time=slice(None, None, -1)), tmp_path, batch=7)
    masks = xr.open_zarr(tmp_path / "result.zarr", group="masks")
    assert masks.smart.encoding["chunks"][0] == 3
    for name, mask in cube.sun.segment().items():
        np.testing.assert_array_equal(masks[name], mask)
