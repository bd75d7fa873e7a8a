"""What each released format saved must open, whole, for ever."""

import shutil
import tarfile
from pathlib import Path

import numpy as np
import pytest
import xarray as xr

import heliocube as hc
from heliocube import store
from heliocube.store.check import check


@pytest.fixture(scope="module", params=range(1, store.FORMAT + 1))
def saved(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("saved")
    with tarfile.open(Path(__file__).with_name(f"format{request.param}.tar.xz")) as archive:
        archive.extractall(folder, filter="data")
    return folder


@pytest.mark.parametrize("name", ["wind", "images"])
def test_cubes_open(saved, name):
    xr.testing.assert_equal(hc.open(saved / name), store.read(saved / "expected" / name))


def test_models_give_what_they_gave(saved):
    wind, paths = hc.open(saved / "wind"), list((saved / "models").iterdir())
    assert len(paths) >= 6
    for path in paths:
        model = hc.load_model(path)
        found = model.transform(wind).to_dataset() if path.name == "kpca" else model.predict(wind)
        xr.testing.assert_allclose(found, store.read(saved / "expected" / path.name), atol=1e-5)


def test_region_clusters_open(saved):
    labels = hc.load_model(saved / "regions").clusters.labels
    assert labels.values.tolist() == store.read(saved / "expected/regions").label.values.tolist()
    assert labels.max() >= 1


@pytest.fixture
def wind(saved, tmp_path):
    return Path(shutil.copytree(saved / "wind", tmp_path / "wind"))


def test_wind_can_be_back_filled_under_an_open_reader(wind):
    opened, before = hc.open(wind), hc.open(wind).proton_speed.compute()
    earlier = hc.simulate.wind(2, start="2002-01-01")
    hc.ingest(earlier, wind)
    with pytest.raises(hc.InputError, match="reopen"):
        opened.compute()
    after = xr.open_zarr(wind)
    assert after.attrs["heliocube_format"] == store.FORMAT
    np.testing.assert_array_equal(after.proton_speed.sel(time=before.time), before)
    np.testing.assert_array_equal(after.proton_speed[:48], earlier.proton_speed)
    assert "match their checksums" in check(wind)


def test_images_can_be_added(saved, tmp_path):
    shutil.copytree(saved / "images", tmp_path, dirs_exist_ok=True)
    before = hc.open(tmp_path).compute()
    assert hc.ingest(hc.simulate.sun(4, size=16, continuum_every=2), tmp_path)["added"] == 3
    np.testing.assert_array_equal(hc.open(tmp_path).magnetogram[:2], before.magnetogram)
    assert "match their checksums" in check(tmp_path)


@pytest.mark.parametrize("array", ["time", "Bmag"])
def test_a_cut_chunk_or_a_lost_time_is_named(wind, array):
    chunk = wind / array / "c/0"
    chunk.unlink() if array == "time" else chunk.write_bytes(chunk.read_bytes()[:-9])
    for call in (lambda: hc.open(wind).compute(), lambda: check(wind)):
        with pytest.raises(hc.InputError, match=f"damaged: .* of the array {array} "):
            call()


def test_wind_maps_back_to_the_sun_from_near_earth(saved):
    wind = hc.open(saved / "wind")
    expected = hc.read_wind(wind[["proton_speed"]].reset_coords(drop=True).compute()).wind.backmap()
    for name, values in wind.wind.backmap().data_vars.items():
        if values.dtype.kind == "f":
            np.testing.assert_allclose(values, expected[name], rtol=0.02, atol=0.5)


def test_a_model_s_lost_chunk_is_named(saved, tmp_path):
    shutil.copytree(saved / "models/kmeans", tmp_path, dirs_exist_ok=True)
    chunks = [path for path in tmp_path.rglob("0") if path.is_file()]
    assert chunks
    for chunk in chunks:
        aside = chunk.rename(tmp_path / "aside")
        with pytest.raises(hc.InputError, match="is missing"):
            hc.load_model(tmp_path)
        aside.rename(chunk)
