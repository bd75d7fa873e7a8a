from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from scipy.stats import ortho_group

from heliocube.learn import som_kernels
from heliocube.learn.lattice import Lattice
from heliocube.learn.nearest import cell_totals, nearest, nearest_two, worth_bounding
from heliocube.learn.som import SOM

SHAPES = [(11, 7), (7, 11), (4, 4), (5, 6), (1, 5), (5, 1), (3, 2)]


@given(st.integers(1, 300), st.integers(1, 17), st.integers(2, 40), st.integers(0, 99))
def test_nearest_equals_brute_force(rows, width, count, seed):
    rng = np.random.default_rng(seed)
    x, centres = rng.random((rows, width), "f4"), rng.random((count, width), "f4")
    distances = cdist(x, centres)
    winner, distance = nearest(x, centres)
    np.testing.assert_allclose(distance, distances.min(axis=1), rtol=1e-5)
    picked = np.take_along_axis(distances, np.column_stack(nearest_two(x, centres)), 1)
    np.testing.assert_allclose(picked, np.sort(distances)[:, :2], rtol=1e-5)
    np.testing.assert_allclose(distances[np.arange(rows), winner], distance, rtol=1e-5)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(("topology", "most"), [("hexagonal", 6), ("rectangular", 4)])
def test_neighbours_are_one_apart(shape, topology, most):
    lattice = Lattice(shape, topology)
    apart = cdist(lattice.positions, lattice.positions)
    assert sorted(map(tuple, lattice.edges)) == sorted(
        map(tuple, np.argwhere(np.triu(np.isclose(apart, 1))))
    )
    assert apart[apart > 0].min() == pytest.approx(1)
    inner = np.isclose(apart, 1).sum(axis=1).reshape(shape)[1:-1, 1:-1]
    assert (inner == most).all()
    values = np.random.default_rng(0).random((lattice.size, 2))
    np.testing.assert_allclose(lattice.smooth(values, 1.3), np.exp(-(apart**2) / 3.38) @ values)


@pytest.mark.parametrize("dynamic", [True, False])
def test_steps_follow_the_equations(dynamic):
    rng = np.random.default_rng(0)
    positions = Lattice((5, 7)).positions
    start, samples = rng.random((35, 4), "f4"), rng.random((300, 4), "f4")
    expected, diameter = start.astype(float), 0
    for x in samples:
        d = np.linalg.norm(x - expected, axis=1)
        squared = ((positions - positions[d.argmin()]) ** 2).sum(axis=1)
        diameter = max(diameter, d.max())
        if dynamic:
            pull = (
                0.1 * d / diameter * np.exp(-squared / (2 * np.pi * (3 * d.min() / diameter) ** 2))
            )
        else:
            pull = 0.1 * np.exp(-squared / (2 * 1.5**2))
        expected += pull[:, None] * (x - expected)
    width = np.full(300, 18 * np.pi if dynamic else 4.5)
    som_kernels.train(start, positions, samples, np.full(300, 0.1), width, dynamic, 0.0)
    np.testing.assert_allclose(start, expected, atol=2e-5)


def test_a_batch_epoch_is_the_weighted_mean():
    x = np.random.default_rng(0).random((500, 3))
    som = SOM((4, 5), method="batch", epochs=1, final_sigma=1.5).fit(x)
    positions = som.lattice.positions
    pull = np.exp(-cdist(positions, positions[cdist(x, som.start_).argmin(1)], "sqeuclidean") / 4.5)
    np.testing.assert_allclose(som.weights_, pull @ x / pull.sum(axis=1)[:, None], atol=1e-6)


def test_the_start_spans_the_two_widest_directions():
    rng = np.random.default_rng(0)
    axes = ortho_group.rvs(5, random_state=0)
    x = rng.normal(size=(500, 5)) * [10, 3, 0.1, 0.1, 0.1] @ axes + 100
    start = SOM(epochs=0).fit(np.column_stack([x, np.ones(500)])).weights_
    np.testing.assert_allclose(start.mean(axis=0), [*x.mean(axis=0), 1], atol=1e-3)
    spread = (start[:, :5] @ axes.T).std(axis=0)
    assert spread[0] > 2 * spread[1] > 200 * spread[2:].max()


@pytest.mark.parametrize("method", ["dynamic", "online", "batch"])
def test_a_late_cluster_gets_nodes(method):
    rng = np.random.default_rng(0)
    x = np.vstack([rng.normal(0, 0.05, (900, 3)), rng.normal(1, 0.05, (100, 3))])
    som = SOM(method=method, epochs=1, random_state=0).fit(x)
    nodes, _ = som.assign(x)
    assert not set(nodes[900:]) & set(nodes[:900])
    assert (som.weights_[nodes[900:]].mean(axis=1) > 0.6).all()


@pytest.mark.parametrize("topology", ["hexagonal", "rectangular"])
def test_the_errors_equal_brute_force(topology):
    x = np.random.default_rng(1).random((2000, 4))
    som = SOM((6, 5), topology, "online", random_state=0).fit(x)
    distances = cdist(x, som.weights_)
    first, second = som.lattice.positions[distances.argsort(axis=1)[:, :2].T]
    reach = 1.001 if topology == "hexagonal" else 1.415
    assert som.hits(x)[1] == pytest.approx(distances.min(axis=1).mean())
    assert som.topographic_error(x) == (np.hypot(*(first - second).T) > reach).mean()


def test_close_centres_far_from_the_rest_are_told_apart():
    rng = np.random.default_rng(0)
    centres = np.vstack([rng.normal(0, 1e-3, (20, 4)), [[1e3, 0, 0, 0]]]).astype("f4")
    x = rng.normal(0, 1e-3, (500, 4)).astype("f4")
    expected = cdist(x, centres).argsort(axis=1)[:, :2]
    np.testing.assert_array_equal(np.column_stack(nearest_two(x, centres)), expected)


def test_the_history_is_recorded_at_even_steps():
    x = np.random.default_rng(0).random((1231, 2))
    steps = np.diff(SOM((3, 3), epochs=1).fit(x).history_[:, 0], prepend=0)
    assert (steps.sum(), len(steps), np.ptp(steps)) == (1231, 50, 1)


@pytest.mark.parametrize("bounded", [True, False])
@given(
    st.integers(4, 40), st.integers(33, 200), st.sampled_from([0, 1e-3, 0.3]), st.integers(0, 99)
)
def test_the_bounds_rule_out_no_winner(bounded, width, count, noise, seed):
    rng = np.random.default_rng(seed)
    # A slow walk near a few axes, as a series is, so that most centres can be ruled out.
    walk = np.cumsum(rng.normal(size=(700, 3)), axis=0) @ rng.normal(size=(3, width)) / 10
    x = (walk + noise * rng.normal(size=walk.shape) + 50).astype("f4")
    centres = rng.choice(x, count) + (noise * rng.normal(size=(count, width))).astype("f4")
    x[rng.integers(700, size=30), 0], x[256:512, 1], x[600, 2] = np.nan, np.nan, np.inf
    whole = np.isfinite(x).all(axis=1)
    distances = cdist(x[whole], centres)
    with mock.patch("heliocube.learn.nearest.worth_bounding", return_value=bounded):
        both, distance = np.column_stack(nearest_two(x, centres)), nearest(x, centres)[1]
    assert (both[~whole] == -1).all()
    assert np.isnan(distance[~whole]).all()
    picked = np.take_along_axis(distances, both[whole], 1)
    np.testing.assert_allclose(picked, np.sort(distances)[:, :2], rtol=1e-6)
    np.testing.assert_allclose(distance[whole], picked[:, 0], rtol=1e-5)


@pytest.mark.parametrize("width", [2, 4, 5, 11])
def test_cell_totals_equal_brute_force(width):
    rng = np.random.default_rng(0)
    x, centres = rng.random((900, width), "f4"), rng.random((40, width), "f4")
    distances = cdist(x[9:], centres)
    x[:9, -1] = np.nan
    summed = np.column_stack([x[9:], np.ones(891), distances.min(axis=1)])
    expected = np.eye(40)[distances.argmin(axis=1)].T @ summed
    np.testing.assert_allclose(cell_totals(x, centres), expected, rtol=1e-5)


def test_a_batch_epoch_of_a_large_wide_map_is_the_weighted_mean():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(3000, 3)) @ rng.normal(size=(3, 40)) + rng.normal(0, 0.1, (3000, 40))
    som = SOM((15, 15), method="batch", epochs=1, sigma=1.5, final_sigma=1.5).fit(x)
    assert worth_bounding(som.weights_)
    positions = som.lattice.positions
    pull = np.exp(-cdist(positions, positions[cdist(x, som.start_).argmin(1)], "sqeuclidean") / 4.5)
    np.testing.assert_allclose(som.weights_, pull @ x / pull.sum(axis=1)[:, None], atol=1e-5)
