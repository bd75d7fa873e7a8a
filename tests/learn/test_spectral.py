from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist, squareform
from sklearn.metrics import adjusted_rand_score

from heliocube import InputError
from heliocube.learn.eacdc import dual_rooted_similarity
from heliocube.learn.spectral import SpectralClustering, gaussian_similarity


def grow_two_trees(distances, roots):
    trees = [{root} for root in roots]
    while True:
        _, side, vertex = min(
            (distances[inside, outside], side, outside)
            for side, tree in enumerate(trees)
            for inside in tree
            for outside in set(range(len(distances))) - tree
        )
        if vertex in trees[1 - side]:
            return trees
        trees[side].add(vertex)


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.integers(2, 16), st.integers(0, 1000))
def test_eacdc_equals_brute_force_dual_rooted_trees(n, seed):
    pairs = list(combinations(range(n), 2))
    distances = squareform(np.random.default_rng(seed).uniform(-0.1, 1, len(pairs)))
    together = np.zeros((n, n))
    for roots in pairs:
        for tree in map(list, grow_two_trees(distances, roots)):
            together[np.ix_(tree, tree)] += 1
    np.testing.assert_allclose(dual_rooted_similarity(distances), together / len(pairs))


@pytest.mark.parametrize("similarity", [dual_rooted_similarity, gaussian_similarity])
@pytest.mark.parametrize("count", [2, 3, 5])
def test_silhouette_finds_the_planted_count(similarity, count):
    truth = np.repeat(np.arange(count), 30 - 2 * np.arange(count))
    points = np.random.default_rng(count).normal(10 * np.eye(count)[truth])
    distances = cdist(points, points)
    fitted = SpectralClustering().fit(similarity(distances**2), distances)
    np.testing.assert_array_equal(fitted.labels_, truth)


def test_an_isolated_sample_joins_its_neighbour():
    x = np.array([0, 1, 2.1, 10, 11.2, 12.5, 100])
    distances = abs(x[:, None] - x)
    labels = SpectralClustering(2).fit(dual_rooted_similarity(distances), distances).labels_
    assert adjusted_rand_score(labels, x > 5) == 1


@pytest.mark.parametrize("similarity", [dual_rooted_similarity, gaussian_similarity])
@pytest.mark.parametrize("value", [0.0, 1.0])
def test_equal_distances_are_refused(similarity, value):
    distances = value * (1 - np.eye(9))
    with pytest.raises(InputError, match="no clusters"):
        SpectralClustering().fit(similarity(distances), distances)


def test_impossible_counts_are_refused():
    with pytest.raises(InputError, match="at least 4"):
        SpectralClustering().fit(np.ones((3, 3)), np.zeros((3, 3)))
    with pytest.raises(InputError, match="from 2 to 4"):
        SpectralClustering(5).fit(np.ones((5, 5)), np.zeros((5, 5)))


@pytest.mark.parametrize("seed", range(3))
def test_the_silhouette_is_scikit_learns(seed):
    from sklearn.metrics import silhouette_score

    from heliocube.learn.spectral import silhouette

    rng = np.random.default_rng(seed)
    x, labels = rng.normal(size=30), np.append(rng.integers(3, size=29), 7)
    distances = abs(x[:, None] - x)
    expected = silhouette_score(distances, labels, metric="precomputed")
    assert silhouette(distances, labels) == pytest.approx(expected)
