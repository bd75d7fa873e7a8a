import numpy as np
import pytest
import xarray as xr
from dask.base import tokenize
from scipy.ndimage import gaussian_filter, label, maximum_filter, minimum_filter
from sklearn.metrics import adjusted_rand_score, roc_auc_score

import heliocube as hc
from heliocube.geometry import angular_distance, frames
from heliocube.simulate.sun_groups import groups
from heliocube.simulate.sun_pictures import picture


def test_a_whole_mission_is_lazy(no_compute):
    with no_compute():
        cube = hc.simulate.sun(80_000)
    assert cube.magnetogram.shape == (80_000, 1024, 1024)
    assert np.isfinite(cube.magnetogram[-1, 512, 512])


def test_a_frame_depends_only_on_its_time_and_seed():
    whole = hc.simulate.sun(7, size=96, cadence="12h", chunk=3).compute()
    part = hc.simulate.sun(3, size=96, cadence="1D", start=whole.time.values[2], chunk=1)
    xr.testing.assert_identical(part.compute(), whole.isel(time=[2, 4, 6]))
    assert tokenize(hc.simulate.sun(2)) == tokenize(hc.simulate.sun(2))
    assert not hc.simulate.sun(7, size=96, cadence="12h", random_state=1).equals(whole)


def test_the_list_tells_where_the_spots_are_and_how_large():
    cube, listed = hc.simulate.sun(1).isel(time=0).compute(), hc.simulate.sun_regions(1)
    (frame,) = frames(cube)
    near = listed[listed.longitude.abs() < 60]
    assert len(near) >= 4
    for group in near.itertuples():
        spots = np.nonzero(((cube.true_noaa == group.noaa) & (cube.true_stara > 0)).values)
        surface = frame.locate(*spots)
        centre = surface.latitude.mean(), surface.longitude.mean()
        assert angular_distance(*centre, group.latitude, group.longitude) < 1.5
        area = surface.area.sum() / frame.hemisphere_area * 1e6
        assert area == pytest.approx(group.spot_area, rel=0.2)
        assert cube.continuum.values[spots].mean() < 7500
        minority = min(np.mean(sign * cube.magnetogram.values[spots] > 0) for sign in (1, -1))
        assert (minority < 0.02) == (group.mount_wilson == "alpha")


def test_size_and_field_do_not_give_the_class_away():
    groups = hc.simulate.sun_regions(1000, cadence="1D").groupby("noaa").max()
    is_complex = groups.mount_wilson.str.contains("gamma").to_numpy()
    for name in "spot_area", "peak_field":
        above = groups[name].to_numpy() > groups[name].to_numpy()[:, None]
        assert (above == is_complex).mean(axis=1).max() < 0.72


def test_quiet_sun_noise_limb_and_missing_continuum():
    cube = hc.simulate.sun(3, size=128, regions_per_day=0, continuum_every=2).compute()
    assert cube.has_continuum.values.tolist() == [True, False, True]
    assert cube.continuum[1].isnull().all()
    assert cube.magnetogram.std() == pytest.approx(20, rel=0.05)
    assert cube.continuum[0, 64, 4] < 0.75 * cube.continuum[0, 64, 64]
    assert hc.simulate.sun_regions(regions_per_day=0).empty


@pytest.mark.parametrize("bad", [{"frames": 0}, {"size": 1}, {"regions_per_day": 5}])
def test_impossible_missions_are_refused(bad):
    with pytest.raises(hc.InputError):
        hc.simulate.sun(**bad)


@pytest.fixture(scope="module")
def drawn():
    """The class and picture of some 150 groups."""
    return [(group.mount_wilson, picture(group, 1.42)) for group in groups(12000, 12150, 0.9, 7)]


def test_no_threshold_on_flux_or_r_gives_the_class(drawn):
    classes = np.array([name for name, _ in drawn])
    fields = [seen.magnetogram[::2, ::2] for _, seen in drawn]  # at MDI's resolution
    lines = [(maximum_filter(b, 3) > 150) & (minimum_filter(b, 3) < -150) for b in fields]
    flux = np.array([abs(b).sum() for b in fields])
    r = np.array(
        [
            (abs(b) * gaussian_filter(1.0 * n, 4.25)).sum()
            for b, n in zip(fields, lines, strict=True)
        ]
    )
    is_complex = np.char.find(classes, "gamma") > 0
    for values in flux, r:
        assert roc_auc_score(is_complex, values) > 0.75
        assert max(adjusted_rand_score(is_complex, values > cut) for cut in values[::2]) < 0.5
    assert (r[classes == "beta"] > 1).mean() > 0.95


def test_only_deltas_have_opposite_umbrae_in_one_penumbra(drawn):
    for name, seen in drawn:
        spots, umbra = label(seen.true_stara > 0)[0], seen.true_stara == 2
        positive, negative = (set(spots[umbra & (s * seen.magnetogram > 300)]) for s in (1, -1))
        assert bool(positive & negative) == ("delta" in name)


def test_there_are_network_and_spotless_plages():
    quiet = hc.simulate.sun(1, regions_per_day=0, noise=0).magnetogram[0, 312:712, 312:712]
    assert 0.001 < (abs(quiet) > 100).mean() < 0.02
    assert abs(quiet.mean()) < 0.5
    table = hc.simulate.sun(1, size=512).sun.regions(hc.simulate.sun_regions(1))
    assert ((table.noaa == 0) & (table.spot_area == 0)).any()
