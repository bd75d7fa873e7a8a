import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.linalg import subspace_angles
from scipy.optimize import linear_sum_assignment, nnls

from heliocube import InputError
from heliocube.learn.dimension import graph_dimension, linear_dimension
from heliocube.learn.grassmann import grassmann_distance
from heliocube.learn.nmf import SimplexNMF, simplex_coefficients
from heliocube.learn.svd import UncentredSVD, gram

CONTINUUM = np.arange(18) < 9


def test_svd_over_chunks_equals_numpy():
    X = np.random.default_rng(0).normal(1, np.arange(1, 19), (20_000, 18)).astype(np.float32)
    svd = UncentredSVD(6).fit_gram(sum(gram(part) for part in np.array_split(X, 7)))
    _, values, vectors = np.linalg.svd(X.astype(float), full_matrices=False)
    np.testing.assert_allclose(svd.singular_values_, values)
    np.testing.assert_allclose(abs(svd.components_ @ vectors[:6].T), np.eye(6), atol=1e-8)


@pytest.mark.parametrize(("seed", "concentration"), [(0, 0.3), (1, 0.3), (2, 1.0)])
def test_nmf_recovers_a_planted_dictionary(seed, concentration, monkeypatch):
    monkeypatch.setattr("heliocube.learn.nmf.STRETCH", 3000)
    rng = np.random.default_rng(seed)
    planted = rng.uniform(np.where(CONTINUUM, 0, -1), 1, (8, 18))
    X = rng.dirichlet([concentration] * 8, 8000) @ planted + rng.normal(0, 0.005, (8000, 18))
    nmf = SimplexNMF(8, CONTINUUM).fit(X)
    errors = np.linalg.norm(planted[:, None] - nmf.components_, axis=2)
    assert nmf.converged_
    assert (errors[linear_sum_assignment(errors)] < 0.1 * np.linalg.norm(planted, axis=1)).all()


def test_nmf_keeps_its_constraints_on_data_that_break_them():
    X = np.random.default_rng(0).normal(size=(2000, 18))
    nmf = SimplexNMF(8, CONTINUUM).fit(X)
    h = nmf.transform(X)
    assert nmf.components_[:, :9].min() == 0 > nmf.components_[:, 9:].min()
    assert h.min() >= 0
    np.testing.assert_allclose(h.sum(axis=1), 1)


def test_nmf_of_constant_data_reproduces_them():
    X = np.full((50, 18), 0.5)
    nmf = SimplexNMF(4).fit(X)
    np.testing.assert_allclose(nmf.transform(X) @ nmf.components_, X, atol=1e-6)


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.integers(1, 14), st.integers(1, 18), st.floats(0.1, 5))
def test_coefficients_are_the_optimum(rank, features, spread):
    rng = np.random.default_rng(rank)
    dictionary, X = rng.normal(size=(rank, features)), rng.normal(0, spread, (20, features))
    errors = np.linalg.norm(simplex_coefficients(dictionary, X) @ dictionary - X, axis=1)
    for x, error in zip(X, errors, strict=True):
        h = nnls(np.vstack([dictionary.T, np.full(rank, 1e5)]), np.append(x, 1e5))[0]
        assert error == pytest.approx(np.linalg.norm(h @ dictionary - x), abs=1e-4)


@pytest.mark.parametrize("estimator", [UncentredSVD(19), UncentredSVD(0), SimplexNMF(20)])
def test_an_impossible_rank_is_refused(estimator):
    with pytest.raises(InputError, match="rank must be"):
        estimator.fit(np.ones((50, 18)))


def test_grassmann_is_the_sine_of_the_largest_angle():
    rng = np.random.default_rng(0)
    a = rng.normal(size=(6, 18))
    b = a + rng.normal(0, 0.2, a.shape)
    assert grassmann_distance(a, b) == pytest.approx(np.sin(subspace_angles(a.T, b.T).max()))
    assert grassmann_distance(a, rng.normal(size=(6, 6)) @ a) < 1e-9
    assert grassmann_distance(a, a[:5]) == pytest.approx(1)


@pytest.mark.parametrize("dimension", [1, 2, 3, 5])
def test_dimension_of_a_planted_surface(dimension):
    rng = np.random.default_rng(dimension)
    angles = rng.uniform(0, 2 * np.pi, (3000, dimension))
    turn = np.linalg.qr(rng.normal(size=(18, 18)))[0][: 2 * dimension]
    torus = np.hstack([np.cos(angles), np.sin(angles)]) @ turn
    assert graph_dimension(torus) == pytest.approx(dimension, rel=0.15)
    assert linear_dimension(torus) == 2 * dimension
