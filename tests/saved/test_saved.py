"""What each released format saved must open, whole, for ever."""

import tarfile
from pathlib import Path

import pytest
import xarray as xr

import heliocube as hc
from heliocube import store


@pytest.fixture(scope="module", params=[1])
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
