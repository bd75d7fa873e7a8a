import subprocess
import sys

import dask
import numpy as np
import pytest
import xarray as xr
from scipy.spatial.distance import cdist

import heliocube as hc
from heliocube import store
from heliocube.learn.search import lattice_cost

FITS = {
    "dynamic": lambda ds: ds.som.fit(method="dynamic", epochs=1, random_state=0),
    "online": lambda ds: ds.som.fit(method="online", epochs=1, random_state=0).cluster(3),
    "batch": lambda ds: ds.som.fit(method="batch", topology="rectangular", epochs=3),
    "pca": lambda ds: ds.embed.pca(2),
    "kpca": lambda ds: ds.embed.kpca(2, n_landmarks=40),
    "autoencoder": lambda ds: ds.embed.autoencoder(2, epochs=2, random_state=0),
    "kmeans": lambda ds: ds.cluster.kmeans(3, n_init=3, random_state=0),
    "bgm": lambda ds: ds.cluster.bgm(3, n_init=2, random_state=0),
}


def blobs(rows=600):
    rng = np.random.default_rng(0)
    x = (rng.normal(size=(rows, 3)) + 6 * np.eye(3)[rng.integers(3, size=rows)]) * [1, 100, 0.01]
    arrays = {name: ("time", x[:, i], {"units": "m"}) for i, name in enumerate("abc")}
    return xr.Dataset(arrays, {"time": np.arange(rows)})


def use(model, ds):
    return model.predict(ds) if hasattr(model, "predict") else model.transform(ds).to_dataset()


@pytest.mark.parametrize("name", FITS)
def test_chunks_and_threads_change_nothing(name, no_compute):
    ds = blobs(40_000)
    ds["a"][5000:12_000] = np.nan
    expected = use(FITS[name](ds), ds)
    for size, threads in ((7000, 1), (33_333, 2)):
        lazy = ds.chunk(time=size)
        with dask.config.set(num_workers=threads):
            model = FITS[name](lazy)
        with no_compute():
            result = use(model, lazy)
        assert all(array.chunks for array in result.values())
        xr.testing.assert_allclose(result, expected, atol=1e-5)


@pytest.mark.parametrize("name", FITS)
def test_a_saved_model_predicts_the_same(name, tmp_path):
    ds = blobs()
    before = ds.copy(deep=True)
    model = FITS[name](ds)
    xr.testing.assert_identical(ds, before)
    model.save(tmp_path / "m")
    loaded = hc.load_model(tmp_path / "m")
    part = ds[["c", "a", "b"]].isel(time=slice(100))
    xr.testing.assert_allclose(use(loaded, part), use(model, ds).isel(time=slice(100)), atol=1e-6)
    assert repr(loaded) == repr(model)
    assert "600 complete" in loaded._repr_html_()
    with pytest.raises(hc.InputError, match="lack the feature b"):
        use(loaded, ds.drop_vars("b"))
    with pytest.raises(hc.InputError, match="a is in km"):
        use(loaded, ds.assign(a=ds.a.assign_attrs(units="km")))


def test_a_model_loads_in_a_new_process(tmp_path):
    ds = blobs()
    model = FITS["online"](ds)
    model.save(tmp_path / "m")
    store.write(ds, tmp_path / "d")
    script = "import heliocube as hc; found = hc.load_model('m').predict(hc.open('d'))\n"
    script += "print(found.label.values.tolist())"
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.stdout.strip() == str(model.predict(ds).label.values.tolist())


@pytest.mark.parametrize("name", FITS)
def test_gaps_are_skipped_counted_and_unclassified(name):
    ds = blobs(100)
    ds["a"][[1, 5, 9]], ds["b"][[11, 12]], ds["c"][50], ds["b"][80:90] = (
        np.nan,
        np.nan,
        np.inf,
        np.nan,
    )
    bad = ~np.isfinite(ds.to_dataarray()).all("variable")
    model = FITS[name](ds.chunk(time=10))
    assert model.summary()["rows"] == "84 complete, 16 skipped"
    for result in use(model, ds).values():
        missing = result == -1 if result.dtype.kind == "i" else ~np.isfinite(result)
        assert (missing == bad).all()


def test_weights_are_in_the_data_units_and_an_offset_changes_no_winner():
    ds = blobs()
    som = ds.som.fit(method="batch", scale=None)
    distances = cdist(ds.to_dataarray().T, som.weights)
    np.testing.assert_array_equal(som.predict(ds).node, distances.argmin(axis=1))
    assert som.quantization_error(ds) == pytest.approx(distances.min(axis=1).mean(), rel=1e-5)
    shifted = (ds + 1e5).som.fit(method="batch", scale=None)
    np.testing.assert_array_equal(shifted.predict(ds + 1e5).node, som.predict(ds).node)


def test_any_dataset_has_sensible_features():
    ds = blobs().assign(
        flat=("time", np.ones(600)),
        empty=("time", np.full(600, np.nan)),
        text=("time", ["x"] * 600),
        flag=("time", np.ones(600, "i1"), {"flag_values": [1]}),
        vector=(("time", "axis"), np.random.default_rng(0).random((600, 2))),
        scalar=3.0,
    )
    som = ds.som.fit(epochs=1)
    assert list(som.weights.feature.values) == ["a", "b", "c", "flat", "vector[0]", "vector[1]"]
    assert np.isfinite(som.weights).all()
    assert som.summary()["too sparse to use"] == "empty"
    assert (som.predict(ds).node >= 0).all()


def test_images_and_matrices_keep_their_shape():
    rng = np.random.default_rng(0)
    image = xr.Dataset({name: (("y", "x"), rng.random((6, 7))) for name in "ab"})
    assert image.som.fit(shape=(2, 2)).predict(image).node.dims == ("y", "x")
    matrix = xr.DataArray(rng.random((4, 50)), {"band": list("wxyz")}, ("band", "row"))
    pca = matrix.embed.pca(4, dim="row")
    xr.testing.assert_allclose(
        pca.inverse_transform(pca.transform(matrix[::-1])), matrix.T, atol=1e-5
    )
    ds = blobs()
    pca = ds.embed.pca(3)
    xr.testing.assert_allclose(
        pca.inverse_transform(pca.transform(ds.chunk(time=99))), ds, atol=1e-3
    )


def test_the_real_cube_needs_no_arguments(ace):
    som = ace.som.fit()
    assert (som.predict(ace).node >= 0).sum() == 6419
    assert som.topographic_error(ace) < 0.2


def test_a_saved_dynamic_map_follows_new_data(tmp_path):
    old, new = blobs(), blobs() + 3
    old.som.fit(method="dynamic", random_state=0).save(tmp_path)
    som = hc.load_model(tmp_path)
    error, steps = som.quantization_error(old.assign(a=new.a)), som.history.index[-1]
    som.partial_fit(old.assign(a=new.a), epochs=100)
    assert som.quantization_error(old.assign(a=new.a)) < 0.8 * error
    assert som.history.index[-1] == steps + 60_000


def test_the_nodes_group_into_the_planted_classes():
    som = blobs().som.fit(method="batch").cluster()
    assert som.n_classes == 3
    ds = blobs()
    planted = (ds.to_dataarray() / [[1], [100], [0.01]]).argmax("variable")
    assert hc.matching_matrix(som.predict(ds).label, planted).max(axis=1).sum() >= 595


def test_the_searches_return_settings_that_fit():
    ds = hc.simulate.wind(60).wind.features("amaya2020").compute()
    found = ds.embed.search(4, epochs=5, random_state=0)
    widths = [15, *found.best["hidden"], found.best["n_components"]]
    assert widths == sorted(set(widths), reverse=True)
    assert found.trials.objective.is_monotonic_increasing
    assert ds.embed.autoencoder(**found.best, epochs=1).n_components == widths[-1] > 3
    lattice = ds.som.search(12, method="batch", random_state=0)
    assert 4 < np.prod(lattice.best["shape"]) < 400
    assert lattice_cost((10, 5), (20, 10), (0.08, 0.08, 0.6)) == pytest.approx(0.155)
