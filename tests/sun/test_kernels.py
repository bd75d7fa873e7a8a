"""The array algorithms, against other libraries and brute force."""

import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

from heliocube.sun import filters, kernels, neutral, sunspots

quick = settings(max_examples=25, deadline=None, derandomize=True)
shapes = st.tuples(st.integers(1, 45), st.integers(1, 70))
seeds = st.integers(0, 2**31)


def disk(radius):
    y, x = np.mgrid[-int(radius) : int(radius) + 1, -int(radius) : int(radius) + 1]
    return y * y + x * x <= radius**2


@quick
@given(shapes, st.integers(1, 9), seeds)
def test_background_is_a_closing_that_ignores_missing_pixels(shape, radius, seed):
    rng = np.random.default_rng(seed)
    image = rng.uniform(1, 2, shape).astype("f4")
    image[rng.random(shape) < 0.2] = np.nan
    padded = np.pad(np.nan_to_num(image), 2 * radius)
    closed = ndimage.grey_closing(padded, footprint=disk(radius))
    expected = closed[2 * radius : -2 * radius, 2 * radius : -2 * radius] + 0 * image
    np.testing.assert_array_equal(sunspots.background(image, radius), expected)


@quick
@given(st.tuples(st.integers(20, 90), st.integers(20, 90)), st.integers(1, 12), seeds)
def test_skipping_the_quiet_sun_loses_no_spot(shape, radius, seed):
    rng = np.random.default_rng(seed)
    image = ndimage.gaussian_filter(rng.normal(1, 0.2, shape), 2) * np.linspace(0.8, 1, shape[1])
    image = (image * np.where(rng.random(shape) < 0.002, 0.88, 1)).astype("f4")
    image[rng.random(shape) < 0.02] = np.nan
    whole = sunspots.background(image, radius)
    quick = sunspots.background_of_spots(image, radius, 0.1)
    near = ndimage.binary_dilation(image / whole < 0.9, np.ones((3, 3)))
    np.testing.assert_array_equal(image / quick < 0.9, image / whole < 0.9)
    np.testing.assert_array_equal(quick[near], whole[near])


@quick
@given(shapes, st.floats(0, 1), st.sampled_from([0, 1, 1.5, 4.2, 10]), seeds)
def test_grow_and_drop_specks_match_scipy(shape, share, radius, seed):
    mask = np.random.default_rng(seed).random(shape) < share**3
    np.testing.assert_array_equal(
        filters.grow(mask, radius), ndimage.binary_dilation(mask, disk(radius))
    )
    labels, _ = ndimage.label(mask)
    expected = mask & (np.bincount(labels.ravel())[labels] >= 3)
    np.testing.assert_array_equal(filters.drop_specks(mask, 3), expected)


@quick
@given(shapes, st.floats(0, 1), seeds)
def test_both_smoothers_match_scipy(shape, share, seed):
    mask = np.random.default_rng(seed).random(shape) < share**3
    expected = ndimage.gaussian_filter(mask * 1.0, 2.5, mode="constant", radius=10)
    np.testing.assert_allclose(filters.smooth_line(mask, 2.5, 4), expected, atol=1e-6)
    np.testing.assert_allclose(filters.smooth(mask.astype("f4"), 2.5, 4), expected, atol=1e-6)


@quick
@given(shapes, st.floats(0.1, 0.95), seeds)
def test_thinning_matches_scikit_image(shape, share, seed):
    morphology = pytest.importorskip("skimage.morphology")
    mask = np.random.default_rng(seed).random(shape) < share
    np.testing.assert_array_equal(filters.thin(mask), morphology.thin(mask))


def test_thinning_leaves_one_line_of_a_bar():
    bar = np.zeros((9, 30), bool)
    bar[3:6, 2:28] = True
    line = filters.thin(bar)
    assert line[4].sum() == line.sum() == 24


@quick
@given(shapes, st.floats(0, 1), seeds)
def test_components_and_contact_match_scipy(shape, share, seed):
    rng = np.random.default_rng(seed)
    mask = rng.random(shape) < share
    labels, count = ndimage.label(mask)
    y, x, parts = filters.components(mask)
    np.testing.assert_array_equal(labels[y, x], np.arange(1, count + 1).repeat(parts.sizes))
    assert len(set(zip(y, x, strict=True))) == mask.sum()
    field = rng.normal(size=shape).astype("f4")
    near = [ndimage.binary_dilation(sign * field > 1, np.ones((3, 3))) for sign in (1, -1)]
    np.testing.assert_array_equal(filters.contact(field, 1), near[0] & near[1])


@pytest.mark.parametrize(("shape", "reach"), [((90, 300), 33), ((3, 9000), 4), ((400, 400), 179)])
def test_squared_distances_are_exact_within_reach(shape, reach):
    mask = np.zeros(shape, bool)
    mask[0, -1] = mask[2, 0] = mask[-1, 40] = True
    exact = np.rint(ndimage.distance_transform_edt(~mask) ** 2)
    found = filters.squared_distance(mask, reach)
    beyond = reach**2 + 1
    np.testing.assert_array_equal(np.minimum(found, beyond), np.minimum(exact, beyond))


def test_distances():
    mask = np.zeros((40, 40), bool)
    assert np.isposinf(filters.march_to(mask)).all()
    assert (filters.squared_distance(mask, 30) > 30**2).all()
    mask[10, 10] = True
    assert filters.squared_distance(mask, 5)[13, 14] == 25
    assert filters.march_to(mask)[13, 14] == pytest.approx(4.5, abs=0.3)
    mask = np.random.default_rng(0).random((60, 80)) < 0.01
    exact = ndimage.distance_transform_edt(~mask)
    np.testing.assert_allclose(
        filters.squared_distance(mask, filters.MAX_REACH) ** 0.5, exact, atol=1e-4
    )


@pytest.mark.parametrize("distance", ["exact", "fast_marching"])
def test_the_band_lies_halfway_between_the_polarities(distance):
    x = np.broadcast_to(np.arange(100), (30, 100))
    band = filters.grow(neutral.halfway(x <= 20, x >= 60, x >= 0, distance), 10)
    np.testing.assert_array_equal(band, np.abs(x - 40) <= 10)


def test_resampling_matches_reproject():
    reproject = pytest.importorskip("reproject")
    from astropy.wcs import WCS

    source, target = WCS(naxis=2), WCS(naxis=2)
    source.wcs.crpix, target.wcs.crpix = [40, 40], [10, 10]
    target.wcs.pc = [[2.0, 0.5], [-0.2, 0.6]]
    image = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(80, 80)), 1)
    expected, _ = reproject.reproject_adaptive((image, source), target, (20, 20))
    x, y = source.world_to_pixel_values(*target.pixel_to_world_values(*np.mgrid[:20, :20][::-1]))
    found = kernels.resample(*(np.asarray(a, "f4") for a in (image, y, x)))
    np.testing.assert_allclose(found[1:-1, 1:-1], expected[1:-1, 1:-1], atol=0.01 * image.std())


def test_kernels_run_on_four_threads_with_the_workqueue_layer():
    script = """
import heliocube as hc, dask, xarray as xr
cube = hc.simulate.sun(8, size=128, chunk=1)
def run(**scheduler):
    with dask.config.set(**scheduler):
        return cube.sun.regions(r_method="moon")
serial = run(scheduler="synchronous")
assert serial.sizes["region"]
xr.testing.assert_identical(run(scheduler="threads", num_workers=4), serial)
"""
    environment = os.environ | {"NUMBA_THREADING_LAYER": "workqueue"}
    subprocess.run([sys.executable, "-c", script], env=environment, check=True)
