from math import gamma

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial import cKDTree

from heliocube import InputError
from heliocube.learn.hellinger import ensemble_weights, hellinger_matrix
from heliocube.learn.neighbours import Queries


def gaussians(distance, seed, n=600):
    rng = np.random.default_rng(seed)
    shift = np.sqrt(-8 * np.log(1 - distance) / 6)
    return [rng.normal(0, 1, (n, 6)), rng.normal(shift, 1, (n, 6))]


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(1, 300), st.integers(1, 300), st.integers(1, 18), st.booleans())
def test_neighbours_equal_a_kd_tree(n_queries, n_points, dimension, ties):
    rng = np.random.default_rng(n_points)
    queries, points = (rng.normal(size=(n, dimension)) for n in (n_queries, n_points))
    if ties:
        queries, points = queries.round(), points.round()
    ranks = [1, min(5, n_points), n_points]
    found = Queries(queries).squared_distances(points, ranks)
    expected = cKDTree(points).query(queries, ranks)[0].T
    np.testing.assert_allclose(np.sqrt(found), expected, atol=1e-5)


@pytest.mark.parametrize("distance", [0, 0.1, 0.2, 0.3, 0.4])
def test_default_estimate_matches_the_closed_form(distance):
    estimates = [hellinger_matrix(gaussians(distance, seed))[0, 1] for seed in range(20)]
    assert abs(np.mean(estimates) - distance) < 0.05


@pytest.mark.parametrize("distance", [0, 0.2, 0.4])
def test_ensemble_is_near_the_closed_form(distance):
    estimates = [hellinger_matrix(gaussians(distance, s), "ensemble")[0, 1] for s in range(10)]
    assert abs(np.mean(estimates) - distance) < 0.1


def test_equals_the_plain_formula_whatever_the_offset_and_scale():
    rng = np.random.default_rng(0)
    samples = [rng.normal(i / 3, 1 + i / 4, (n, 6)) for i, n in enumerate([40, 333, 900, 64])]
    overlap = np.ones((4, 4))
    for i, j in np.argwhere(~np.eye(4, dtype=bool)):
        x, y = samples[i], samples[j]
        rho, nu = cKDTree(x).query(x, [6])[0], cKDTree(y).query(x, [5])[0]
        overlap[i, j] = np.sqrt((len(x) - 1) * rho**6 / (len(y) * nu**6)).mean()
        overlap[i, j] *= gamma(5) ** 2 / gamma(5.5) / gamma(4.5)
    moved = [1e-20 * (sample + 1e6) for sample in samples]
    np.testing.assert_allclose(hellinger_matrix(moved), 1 - (overlap + overlap.T) / 2, atol=1e-5)


@pytest.mark.parametrize("dimension", [1, 2, 6, 7, 18])
def test_ensemble_weights_keep_their_constraints(dimension):
    weights = ensemble_weights(dimension, 256)
    assert weights.sum() == pytest.approx(1)
    assert weights @ weights <= 1 + 1e-6


@pytest.mark.parametrize("estimator", ["corrected", "ensemble"])
def test_repeated_points_have_a_finite_distance(estimator):
    spread = np.random.default_rng(0).normal(size=(100, 3))
    samples = [np.zeros((100, 3)), np.zeros((100, 3)), np.ones((100, 3)), spread + 20]
    distances = hellinger_matrix(samples, estimator)
    assert distances[0, 1] < 0.06
    np.testing.assert_allclose(distances[0, 2:], 1, atol=0.01)


def test_refuses_short_or_missing_samples():
    with pytest.raises(InputError, match="6 points"):
        hellinger_matrix([np.zeros((5, 2)), np.zeros((50, 2))])
    with pytest.raises(InputError, match="not finite"):
        hellinger_matrix([np.full((9, 2), np.nan)] * 2)
