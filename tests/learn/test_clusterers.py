import numpy as np
import pytest
from sklearn import cluster, datasets, mixture
from sklearn.metrics import adjusted_rand_score

from heliocube import InputError
from heliocube.learn.kmeans import KMeans
from heliocube.learn.knee import NoKneeError, knee
from heliocube.learn.mixture import BayesianMixture


@pytest.mark.parametrize("scale", [1e-9, 1, 1e9])
@pytest.mark.parametrize("order", [1, -1])
def test_the_knee_holds_in_any_order_and_scale(scale, order):
    inertia = np.array([100, 40, 10, 9, 8, 7, 6, 5]) * scale
    assert knee(np.arange(1, 9)[::order], inertia[::order]) == 3


@pytest.mark.parametrize("values", [np.linspace(0.8, 0.1, 8), np.ones(8)])
def test_a_straight_line_has_no_knee(values):
    with pytest.raises(NoKneeError, match="no knee") as caught:
        knee(range(1, 9), values)
    assert list(caught.value.curve.values()) == list(values)


@pytest.mark.parametrize("rows", [300, 120_000])
def test_kmeans_finds_planted_clusters_and_their_number(rows):
    x, truth = datasets.make_blobs(rows, 6, centers=np.eye(6)[:4] * 12, random_state=0)
    found = KMeans(random_state=0).fit(x)
    assert found.n_clusters_ == 4
    assert adjusted_rand_score(truth, found.assign(x)[0]) == 1


def test_kmeans_is_as_good_as_scikit_learn():
    x = np.random.default_rng(0).gamma(2, size=(6000, 5))
    inertia = (KMeans(7, random_state=0).fit(x).assign(x)[1] ** 2).sum()
    assert inertia < 1.002 * cluster.KMeans(7, n_init=10, random_state=0).fit(x).inertia_


def test_the_mixture_equals_scikit_learn():
    rng = np.random.default_rng(0)
    parts = [
        rng.normal(size=(n, 3)) @ rng.normal(size=(3, 3)) + 5 * i
        for i, n in enumerate([900, 500, 200])
    ]
    x = np.vstack(parts) + 1000
    ours = BayesianMixture(3, n_init=5, random_state=0).fit(x)
    theirs = mixture.BayesianGaussianMixture(
        n_components=3, n_init=3, tol=1e-6, random_state=0
    ).fit(x)
    a, b = ours.means_[:, 0].argsort(), theirs.means_[:, 0].argsort()
    np.testing.assert_allclose(ours.means_[a], theirs.means_[b], atol=0.01)
    np.testing.assert_allclose(ours.covariances_[a], theirs.covariances_[b], atol=0.02)
    np.testing.assert_allclose(ours.weights_[a], theirs.weights_[b], atol=0.003)
    assert ours.score_samples(x).mean() == pytest.approx(theirs.score(x), abs=0.003)


@pytest.mark.parametrize("kind", [KMeans, BayesianMixture])
def test_too_few_rows_are_refused(kind):
    with pytest.raises(InputError, match="too few rows: 3"):
        kind(5).fit(np.eye(3))
