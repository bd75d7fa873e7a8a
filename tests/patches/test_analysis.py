import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st

import heliocube as hc
from heliocube.patches import groups

PAIR = ("region", "other_region")


def scores_of(samples, name="coefficients", dim="element"):
    region = np.repeat(np.arange(len(samples)) + 10, [len(each) for each in samples])
    coords = {"region": ("patch", region), dim: np.arange(samples[0].shape[1]) + 1}
    return xr.Dataset({name: (("patch", dim), np.concatenate(samples))}, coords)


def over_regions(values):
    return xr.DataArray(values, {"region": np.arange(len(values)) + 10})


def matrix(x):
    keys = np.arange(len(x)) + 10
    return xr.DataArray(abs(np.subtract.outer(x, x)), dict.fromkeys(PAIR, keys), PAIR)


@pytest.fixture(scope="module")
def planted():
    """Twelve regions, of which the odd ones are shifted by 2 in element 3."""
    rng = np.random.default_rng(0)
    return scores_of([rng.normal([0, 0, 2 * (i % 2)], 1, (400, 3)) for i in range(12)])


@pytest.mark.parametrize("method", ["svd", "nmf"])
def test_basis_is_lazy_chunk_independent_and_saved(patches, method, no_compute, tmp_path):
    lazy = patches.chunk(patch=999)
    basis = patches.patches.factorize(method)
    xr.testing.assert_allclose(lazy.patches.factorize(method).dictionary, basis.dictionary)
    basis.save(tmp_path / "basis.zarr")
    loaded = hc.load_model(tmp_path / "basis.zarr")
    with no_compute():
        scores = loaded.transform(lazy)
        rebuilt = loaded.inverse_transform(scores)
    xr.testing.assert_allclose(scores, basis.transform(patches), atol=1e-6)
    assert ((rebuilt.pixels - patches.pixels) ** 2).mean() < 0.05 * patches.pixels.var(
        "patch"
    ).mean()
    assert loaded.distance(basis) < 1e-9
    assert repr(loaded) == repr(basis)


def test_nmf_keeps_its_constraints_and_skips_gaps(patches):
    holed = patches.copy(deep=True)
    holed.pixels[0, 3] = np.nan
    basis = holed.patches.factorize("nmf")
    values = basis.transform(holed).coefficients.values
    assert basis.dictionary[:, :9].min() >= 0 > basis.dictionary[:, 9:].min()
    assert np.isnan(values[0]).all()
    assert values[1:].min() >= 0
    np.testing.assert_allclose(values[1:].sum(axis=1), 1, atol=1e-6)


def test_chosen_elements(planted):
    truth = 1 - np.exp(-(2**2) / 8)
    assert planted.patches.hellinger()[::2, 1::2].mean() == pytest.approx(truth, abs=0.05)
    assert planted.patches.hellinger(elements=[3])[::2, 1::2].mean() == pytest.approx(
        truth, abs=0.05
    )
    assert planted.patches.hellinger(elements=[1, 2]).max() < 0.06
    with pytest.raises(hc.InputError, match=r"among \[1, 2, 3\]"):
        planted.patches.hellinger(elements=[0])


@pytest.mark.parametrize("estimator", ["corrected", "ensemble"])
def test_distances_between_classes(planted, estimator):
    by = over_regions(["a", "b"] * 5 + ["", ""])
    found = planted.patches.hellinger(estimator, by=by)
    assert found.n_patches.values.tolist() == [2000, 2000]
    np.testing.assert_allclose(found, [[0, 0.393], [0.393, 0]], atol=0.06)


def test_sum_to_one_coefficients_lose_a_dimension():
    rng = np.random.default_rng(0)
    samples = [rng.dirichlet(weights, 3000) for weights in ([4, 4, 4], [8, 4, 2])]
    from scipy.special import gammaln

    def log_beta(a):
        return gammaln(a).sum() - gammaln(sum(a))

    truth = 1 - np.exp(log_beta([6, 4, 3]) - (log_beta([4, 4, 4]) + log_beta([8, 4, 2])) / 2)
    assert scores_of(samples).patches.hellinger()[0, 1] == pytest.approx(truth, abs=0.03)


def test_small_regions_are_listed_and_too_many_refused():
    rng = np.random.default_rng(0)
    found = scores_of([rng.normal(size=(n, 2)) for n in (50, 3, 50)]).patches.hellinger()
    assert found.region.values.tolist() == [10, 12]
    assert found.attrs["too_few_patches"] == [11]
    with pytest.raises(hc.InputError, match="5,001 regions"):
        scores_of([np.zeros((20, 2))] * 5001).patches.hellinger()


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.integers(1, 60), st.integers(1, 300))
def test_sampling_is_even_whatever_the_blocks(limit, block):
    region = np.random.default_rng(0).integers(0, 4, 200)
    values = xr.DataArray(np.arange(200.0)[:, None], {"region": ("patch", region)}, ("patch", "f"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(groups, "_BLOCK", block)
        found = groups.sample_groups(values, groups.count_patches(values), limit)
    for key, sample in found.items():
        ranks = np.searchsorted(np.flatnonzero(region == key), sample[:, 0])
        assert (region[sample[:, 0].astype(int)] == key).all()
        assert len(sample) == min(limit, (region == key).sum())
        assert np.diff(ranks, prepend=-1).max() <= np.ceil((region == key).sum() / limit)


@pytest.mark.parametrize(("method", "rank"), [("svd", 2), ("nmf", 3)])
def test_dictionaries_differ_between_planted_subspaces_only(method, rank):
    rng = np.random.default_rng(0)
    spans = rng.uniform(size=(2, rank, 18))
    samples = [rng.dirichlet([1] * rank, n) @ spans[i // 2] for i, n in enumerate([200, 300, 900])]
    patches = scores_of(samples, "pixels", "feature")
    found = patches.patches.compare_dictionaries(over_regions(list("abc")), method, rank, repeats=3)
    assert found.attrs["n_patches"] == 200
    different = np.array([[0, 0, 1], [0, 0, 1], [1, 1, 0]], bool)
    assert found["mean"].values[~different].max() < 0.02
    assert found["mean"].values[different].min() > 0.5


def test_intrinsic_dimension_suggests_the_planted_rank():
    rng = np.random.default_rng(0)
    plane = np.linalg.qr(rng.normal(size=(18, 3)))[0].T
    patches = scores_of(
        [rng.uniform(size=(n, 3)) @ plane for n in (900, 20, 900)], "pixels", "feature"
    )
    found = patches.patches.intrinsic_dimension()
    assert found.attrs["suggested_rank"] == 3
    np.testing.assert_allclose(found.graph, [3, 3], atol=0.5)


@pytest.mark.parametrize("method", ["eacdc", "spectral"])
def test_clusters_and_their_tables(planted, method, tmp_path):
    distances = planted.patches.hellinger()
    getattr(distances.cluster, method)().save(tmp_path / "clusters.zarr")
    clusters = hc.load_model(tmp_path / "clusters.zarr")
    assert clusters.labels.values.tolist() == [0, 1] * 6
    assert clusters.agreement(over_regions(["a", "b"] * 6)) == 1
    xr.testing.assert_equal(
        clusters.predict(distances).label, clusters.labels.drop_vars("n_patches")
    )
    similar = clusters.similarities().to_numpy()
    assert min(similar[0, 0], similar[1, 1]) > similar[0, 1]
    sizes = clusters.sizes(over_regions(["x"] * 4 + ["y"] * 8))
    assert sizes.loc["y", 1].tolist() == [4, 400, 400]
    log_r = over_regions(np.linspace(1, 4, 12) + np.arange(12) % 2)
    expected = [np.corrcoef(values, np.arange(12) % 2)[0, 1] for values in (10**log_r, log_r)]
    np.testing.assert_allclose(clusters.correlation(xr.Dataset({"log_r": log_r})), expected)


def test_eacdc_ranks_on_unclipped_values():
    unclipped = matrix(np.array([0, 10, 1, 11, 2.5, 12.5, 90])) / 100 - 0.5
    distances = unclipped.clip(0, 1).assign_coords(unclipped=unclipped)
    expected = (unclipped + 0.5).cluster.eacdc(2)["similarity"]
    np.testing.assert_allclose(distances.cluster.eacdc(2)["similarity"], expected)


def test_matrices_are_checked_and_aligned():
    distances = matrix(np.array([0, 1, 2.5, 20, 22]))
    shuffled = distances.isel(other_region=[3, 1, 0, 4, 2])
    assert shuffled.cluster.spectral().labels.values.tolist() == [0, 0, 0, 1, 1]
    for bad in distances[:, :4], distances.where(distances < 21), distances + distances.region:
        with pytest.raises(hc.InputError):
            bad.cluster.eacdc()


def test_mix_keeps_the_sunspot_distance_where_there_is_no_line():
    sunspot, line = matrix(np.array([0, 0.1, 0.4])), matrix(np.array([0, 0.5]))
    np.testing.assert_allclose(sunspot.patches.mix(line, 0.25)[0], [0, 0.2, 0.4])


def test_mean_by_class():
    found = matrix(np.array([0, 1, 3, 10.0])).patches.mean_by(over_regions(list("aaab")))
    np.testing.assert_allclose(found["mean"], [[2, 26 / 3], [26 / 3, np.nan]])
    assert found["std"][0, 1] == pytest.approx(np.std([10, 9, 7]))


def test_sweep_falls_as_noise_takes_over():
    rng, kind = np.random.default_rng(0), np.arange(40) % 4
    sunspot = matrix(np.array([0, 1, 5, 6])[kind] + rng.normal(0, 0.05, 40))
    classes = over_regions(np.array(groups.CLASSES)[kind])
    ari = sunspot.patches.sweep(matrix(rng.normal(size=40)), classes, weights=[0, 1])
    assert ari.sel(weight=0, n_clusters=[2, 4]).values.tolist() == [1, 1]
    assert ari.sel(weight=1).max() < 0.2


def test_rare_classes_find_a_label():
    rare = pd.Series(["Gamma", "beta-delta", "?"])
    assert groups.coarsen_classes(rare, 4).tolist() == ["beta-gamma", "beta-gamma-delta"]
