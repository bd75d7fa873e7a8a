import json
import signal
import subprocess
import sys

import numpy as np
import pytest
import xarray as xr
from astropy.io import fits

import heliocube as hc
from heliocube import store
from heliocube.io.images import ingest_images, open_images, to_map
from heliocube.workflows.cluster import computing

# Dies as a power cut would, at the given call of a function.
KILLED = """
import os, pkgutil, signal, sys
from heliocube.io.images import ingest_images
folder, target, home, name, count = sys.argv[1:]
owner, calls = pkgutil.resolve_name(home), []
original = getattr(owner, name)
def dying(*args):
    calls.append(1)
    if len(calls) == int(count):
        os.kill(os.getpid(), signal.SIGKILL)
    return original(*args)
setattr(owner, name, dying)
ingest_images(folder, target, batch_size=3)
"""


@pytest.fixture
def files(write):
    fields = [write(minutes) for minutes in (0, 96, 192 + 0.5 / 60, 288)]
    return fields + [write(minutes, "continuum") for minutes in (100, 900)]


@pytest.fixture
def target(tmp_path):
    return tmp_path / "mdi.zarr"


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_any_order_gives_the_cube_that_the_files_give(files, target):
    for batch in ([files[3], files[4]], files[:2], [files[5], files[2], files[0]]):
        assert ingest_images(batch, target)["added"] == 2
    xr.testing.assert_equal(open_images(target), hc.read_images(files))
    before = contents(target)
    result = ingest_images(files, target)
    assert (json.loads(json.dumps(result))["added"], result["total"]) == (0, 6)
    assert contents(target) == before


def test_plain_xarray_reads_each_observable_as_recorded(files, target):
    ingest_images(files, target)
    assert xr.open_zarr(target).attrs["heliocube_kind"] == "images"
    continuum = xr.open_zarr(target, group="continuum")
    assert continuum.continuum[:, 0, 0].values.tolist() == [100, 900]
    assert continuum.source.values.tolist() == list(map(str, files[4:]))
    times = xr.open_zarr(target, group="magnetogram").time.values
    assert times[2] == np.datetime64("2002-03-31T03:12:00.5")


def test_a_later_file_adds_an_observable_or_a_better_calibration(write, target, no_compute):
    old = write(name="old.fits", DPC_OBSR="FD_Magnetogram")
    ingest_images(old, target)
    assert not (target / "continuum").exists()
    ingest_images([write(0, "continuum"), write(image=np.ones((16, 16)))], target)
    assert ingest_images(old, target)["added"] == 0
    with no_compute():
        ds = open_images(target)
    assert (ds.has_continuum.item(), ds.calibration.item()) == (True, "current")
    assert ds.magnetogram.mean() == 1


def test_other_kinds_of_image_and_store_are_refused(write, target, tmp_path):
    ingest_images(write(), target)
    with pytest.raises(hc.InputError, match=r"is HMI 16 x 16.*but the cube is MDI"):
        ingest_images(write(96, INSTRUME="HMI"), target)
    store.write(xr.Dataset(attrs={"heliocube_kind": "wind"}), tmp_path / "wind")
    with pytest.raises(hc.InputError, match="holds wind data, not images"):
        ingest_images(write(), tmp_path / "wind")
    with pytest.raises(hc.InputError, match="is not a heliocube store"):
        ingest_images(write(), tmp_path / "in")
    with pytest.raises(hc.InputError, match="does not exist"):
        open_images(tmp_path / "nothing")
    with store.transaction(target), pytest.raises(hc.InputError, match="another process"):
        ingest_images(write(5), target)


def damage(path, keywords):
    image = np.random.default_rng(0).integers(-99999, 99999, (16, 16), np.int32)
    fits.CompImageHDU(image, fits.Header(keywords(500))).writeto(path)
    path.write_bytes(path.read_bytes()[:-2600] + bytes(2600))
    return path


def test_damaged_pixels_are_skipped_and_listed(files, target, keywords, tmp_path):
    bad = damage(tmp_path / "bad.fits", keywords)
    with pytest.raises(hc.InputError, match=r"bad\.fits: has damaged"):
        ingest_images(bad, target)
    result = ingest_images([*files, bad], target)
    before = contents(target)
    assert ingest_images([*files, bad], target)["skipped"] == result["skipped"]
    assert contents(target) == before
    assert result["skipped"] == [f"{bad}: has damaged compressed pixels"]
    xr.testing.assert_equal(open_images(target), hc.read_images(files))


def test_a_cube_can_be_ingested(files, target):
    cube = hc.read_images(files).assign_attrs(simulated=1)
    assert ingest_images(cube, target)["added"] == 6
    xr.testing.assert_equal(open_images(target), cube)
    assert open_images(target).attrs["simulated"] == 1
    assert ingest_images(cube.compute(), target)["added"] == 0


def test_a_cropped_cube_keeps_its_geometry(files, target):
    cube = hc.read_images(files).isel(x=slice(12, 2, -2))
    ingest_images(cube, target)
    assert to_map(open_images(target), time=1).meta == to_map(cube, time=1).meta


@pytest.mark.parametrize(
    ("home", "name", "count", "kept"),
    [
        ("heliocube.io.images.pixels", "read_file", 1, 0),
        ("heliocube.io.images.pixels", "read_file", 5, 3),
        ("heliocube.store.folder:Folder", "move", 2, 3),
    ],
)
def test_a_killed_run_resumes(files, target, home, name, count, kept):
    arguments = [files[0].parent, target, home, name, str(count)]
    assert subprocess.run([sys.executable, "-c", KILLED, *arguments]).returncode == -signal.SIGKILL
    with pytest.raises(hc.InputError, match="unfinished"):
        open_images(target)
    assert ingest_images(files[0].parent, target)["added"] == 6 - kept
    xr.testing.assert_equal(open_images(target), hc.read_images(files))


def test_readers_see_the_last_finished_ingest(files, target):
    def stopping(batches):
        yield batches[0]
        raise KeyboardInterrupt

    ingest_images(files[0], target)
    with pytest.raises(KeyboardInterrupt):
        ingest_images(files, target, batch_size=3, track=stopping)
    xr.testing.assert_equal(open_images(target), hc.read_images(files[0]))
    assert "unfinished" in open_images(target).attrs["notes"][0]
    assert ingest_images(files, target)["added"] == 2
    assert open_images(target).attrs["notes"] == []


def test_a_store_at_a_url(files, tmp_path):
    url = f"memory://{tmp_path.name}/mdi.zarr"
    ingest_images(files, url, batch_size=4)
    xr.testing.assert_equal(open_images(url), hc.read_images(files))


def test_on_a_cluster_of_two_processes(files, target, keywords, tmp_path):
    expected = hc.read_images(files).compute()
    bad = damage(tmp_path / "bad.fits", keywords)
    with computing(workers=2):
        assert len(ingest_images([*files, bad], target)["skipped"]) == 1
        xr.testing.assert_equal(open_images(target).compute(), expected)


def test_a_store_takes_cutouts_whose_shape_changes(write, target):
    sizes = {0: 16, 96: 16, 192: 20, 288: 24, 384: 16}
    files = [write(minutes, size=size, TARPNUM=5) for minutes, size in sizes.items()]
    files += [write(192, "continuum", 20, TARPNUM=5), write(0, name="other.fits", TARPNUM=6)]
    ingest_images(files[:2], target)
    xr.testing.assert_equal(open_images(target), hc.read_images(files[:2]))
    assert ingest_images(files[2:], target, batch_size=2)["added"] == 5
    assert ingest_images(files, target)["added"] == 0
    xr.testing.assert_equal(open_images(target), hc.read_cutouts(files))
    with pytest.raises(hc.InputError, match="the store is one of cutouts"):
        ingest_images(write(500), target)


def test_a_cube_in_other_units_is_stored_in_gauss(files, target):
    cube = hc.read_images(files)
    given = cube.assign(magnetogram=(cube.magnetogram / 10).assign_attrs(units="mT"))
    with pytest.raises(hc.InputError, match="dimension run"):
        ingest_images(given.expand_dims(run=2), target)
    ingest_images(given.expand_dims("run"), target)
    np.testing.assert_allclose(open_images(target).magnetogram, cube.magnetogram, rtol=1e-6)
