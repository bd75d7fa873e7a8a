import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import subspace_angles
from sklearn import decomposition

from heliocube import InputError
from heliocube.learn.autoencoder import Autoencoder
from heliocube.learn.coverage import Coverage
from heliocube.learn.kpca import KernelPCA
from heliocube.learn.moments import moments
from heliocube.learn.pca import PCA
from heliocube.learn.rows import Rows, even_ranks


@pytest.fixture(scope="module")
def sheet():
    """A curved sheet in [0, 1]^8, with a little noise."""
    rng = np.random.default_rng(0)
    bent = np.tanh(rng.normal(size=(2000, 3)) @ rng.normal(size=(3, 8)) / 2)
    return 0.5 + 0.4 * bent + rng.normal(0, 0.01, bent.shape)


def test_moments_combine_across_blocks_despite_an_offset():
    x = (
        np.random.default_rng(0).normal(size=(100_000, 3))
        + np.linspace(1e9, 1e9 + 5, 100_000)[:, None]
    )
    x[30_000:70_000, 1] = np.nan
    stats, whole = moments(x), x[np.isfinite(x[:, 1])]
    assert stats.count == len(whole)
    np.testing.assert_allclose(stats.covariance, np.cov(whole.T, bias=True), rtol=1e-5)
    np.testing.assert_array_equal([stats.low, stats.high], [whole.min(0), whole.max(0)])


@given(st.integers(1, 10**9), st.integers(1, 500))
def test_an_even_sample_covers_the_whole_series(count, limit):
    ranks = even_ranks(count, limit)
    assert len(ranks) == min(count, limit)
    assert (np.diff([-1, *ranks, count]) > 0).all()
    assert np.diff([0, *ranks, count]).max() <= 2 * count / len(ranks) + 1


@given(st.integers(1, 11), st.integers(0, 99))
def test_coverage_equals_brute_force(width, seed):
    rng = np.random.default_rng(seed)
    x = np.where(rng.random((200, width)) < 0.2, np.nan, 1.0)
    columns = list(rng.permutation(width)[: 1 + seed % width])
    assert Coverage(Rows.of(x)).count(columns) == np.isfinite(x[:, columns]).all(axis=1).sum()


def test_pca_equals_scikit_learn(sheet):
    ours, theirs = PCA(0.99).fit(sheet), decomposition.PCA(0.99).fit(sheet)
    np.testing.assert_allclose(ours.explained_variance_ratio_, theirs.explained_variance_ratio_)
    np.testing.assert_allclose(ours.transform(sheet), theirs.transform(sheet), atol=1e-9)


@pytest.mark.parametrize(("kernel", "rows"), [("poly", 150), ("poly", 2000), ("rbf", 2000)])
def test_kernel_pca_agrees_with_the_exact_one(sheet, kernel, rows):
    x = sheet[:rows]
    ours = KernelPCA(kernel=kernel).fit(x)
    exact = decomposition.KernelPCA(kernel=kernel, degree=8).fit(x)
    shares = exact.eigenvalues_ / exact.eigenvalues_.sum()
    assert ours.n_components_ == np.searchsorted(shares.cumsum(), 0.95) + 1
    scores = ours.transform(x)
    assert (
        np.cos(subspace_angles(scores, exact.transform(x)[:, : ours.n_components_])).min() > 0.9999
    )
    np.testing.assert_allclose(
        ours.explained_variance_ratio_, shares[: ours.n_components_], rtol=1e-3
    )
    assert np.std(ours.inverse_transform(scores) - x) < 0.15 * x.std()


@pytest.mark.parametrize("hidden", [(), (6,), (12, 5)])
def test_the_autoencoder_learns_the_sheet(sheet, hidden):
    found = Autoencoder(3, hidden, epochs=60, random_state=0).fit(sheet)
    error = np.mean((found.inverse_transform(found.transform(sheet)) - sheet) ** 2)
    assert error < 0.02 * sheet.var()
    assert error == pytest.approx(found.history_[:, 1].min(), rel=0.3)


def test_polishing_lowers_the_loss_after_the_same_epochs(sheet):
    plain, polished = (Autoencoder(3, epochs=3, polish=n, random_state=0) for n in (0, 100))
    before, after = plain.fit(sheet).history_, polished.fit(sheet).history_
    np.testing.assert_array_equal(after[:-1], before)
    assert after[-1, 1] < 0.9 * before[:, 1].min()


def test_an_unknown_device_is_named(sheet):
    with pytest.raises(InputError, match="abacus"):
        Autoencoder(device="abacus").fit(sheet)


@pytest.mark.parametrize("valid", [1, 0.1])
def test_a_sample_is_full_and_even_however_sparse_the_rows(valid):
    x = np.arange(200_000.0)
    x[np.random.default_rng(0).random(len(x)) > valid] = np.nan
    sample, count = Rows([x]).counted_sample(1000)
    assert (len(sample), count) == (1000, np.isfinite(x).sum())
    np.testing.assert_allclose(np.histogram(sample, 10)[0], 100, atol=6)


@pytest.mark.parametrize("kernel", ["poly", "rbf"])
def test_kernel_pca_keeps_its_weak_components(kernel, monkeypatch):
    monkeypatch.setattr("heliocube.learn.kpca.STRETCH", 250)
    # Two features leave the landmarks nearly dependent, which is where digits could be lost.
    x = np.random.default_rng(0).random((600, 2))
    ours = KernelPCA(10, kernel).fit(x)
    exact = decomposition.KernelPCA(10, kernel=kernel, degree=8).fit_transform(x)
    assert ours.explained_variance_ratio_[-1] < 1e-3
    assert (abs(abs(ours.transform(x)) - abs(exact)) < 1e-3 * exact.std(axis=0)).all()
