import matplotlib.pyplot as plt
import numpy as np
import pytest

import heliocube as hc
from heliocube.plot import patches as figures


@pytest.fixture(scope="module")
def study():
    cube = hc.simulate.sun(3, cadence="5D").compute()
    regions = cube.sun.regions(hc.simulate.sun_regions(3, cadence="5D")).sun.select("40 deg")
    patches = cube.patches.extract(regions=regions)
    basis = patches.patches.factorize()
    scores = basis.transform(patches)
    distances = scores.patches.hellinger()
    yield cube, regions, patches, basis, scores, distances, distances.cluster.spectral(2)
    plt.close("all")


def test_dictionary_shows_each_half_of_each_element(study):
    basis = study[3]
    grid = basis.plot()
    np.testing.assert_array_equal(grid[2].images[0].get_array().ravel(), basis.dictionary[2, :9])
    np.testing.assert_array_equal(grid[8].images[0].get_array().ravel(), basis.dictionary[2, 9:])


def test_every_region_is_counted_once(study):
    _, regions, patches, _, _, distances, clusters = study
    count = clusters.labels.size
    for ax in clusters.plot.embedding(regions)[0], clusters.plot.similarity():
        assert sum(len(points.get_offsets()) for points in ax.collections) == count
    for ax in clusters.plot.classes(regions), figures.patch_counts(patches, regions):
        assert sum(bar.get_height() for bar in ax.patches) == count
    ax = figures.distance_matrix(distances, clusters.labels)
    assert ax.images[0].get_array().sum() == pytest.approx(distances.sum())


def test_histograms_are_densities(study):
    (ax,) = study[-1].plot.coefficients(study[4], [2])
    areas = [step.get_data().values @ np.diff(step.get_data().edges) for step in ax.patches]
    assert areas == pytest.approx([1, 1], abs=0.02)


def test_gallery_is_north_up(study):
    cube, regions, *_, clusters = study
    shown = [
        [ax.images[0].get_array() for ax in clusters.plot.gallery(source, regions, 2) if ax.images]
        for source in (cube, cube.isel(y=slice(None, None, -1)))
    ]
    assert len(shown[0]) == 4
    for upright, flipped in zip(*shown, strict=True):
        np.testing.assert_array_equal(upright, flipped)


def test_gallery_has_noaa_numbers_and_one_scale(study):
    cube, regions, *_, clusters = study
    panels = [ax for ax in clusters.plot.gallery(cube, regions, 3) if ax.images]
    assert len({(ax.get_xlim(), ax.get_ylim(), ax.images[0].get_clim()) for ax in panels}) == 1
    assert len({tuple(ax.images[0].get_extent()) for ax in panels}) > 1
    numbers = {f"NOAA {number}" for number in regions.noaa.values}
    assert {ax.get_title().partition(",")[0] for ax in panels} <= numbers


def test_gallery_of_synoptic_maps(data):
    maps = hc.read_synoptic(sorted((data / "sun/synoptic/hmi").iterdir())[20])
    rows = maps.sun.regions().sortby("unsigned_flux").isel(region=[-1])
    (ax,) = figures.gallery(maps, rows, rows.region * 0)
    assert ax.images[0].get_array().max() == pytest.approx(rows.b_max.item(), rel=0.01)


def test_sweep_draws_a_line_for_each_count(study):
    ari = study[5].patches.sweep(study[5], study[1], weights=[0, 1])
    np.testing.assert_array_equal(
        [line.get_ydata() for line in figures.sweep(ari).lines[:3]], ari.T
    )
