"""Masks and R-values on planted images."""

import astropy.units as u
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy import ndimage

import heliocube as hc
from heliocube import store


def limb_darkened(frame):
    return np.nan_to_num(1000 * (0.4 + 0.6 * frame.locate().mu))


def test_geometry(plant):
    (frame,) = plant.frames()
    found = plant.cube([frame], 0).sun.geometry().isel(time=0)
    y, x = np.rint(frame.to_pixel(20, 30)).astype(int)
    assert found.latitude[y, x] == pytest.approx(20, abs=0.4)
    assert found.longitude[y, x] == pytest.approx(30, abs=0.4)
    assert found.mu[y, x] == pytest.approx(np.cos(np.radians([20, 30])).prod(), abs=0.01)
    cap = found.pixel_area.values[plant.disk(frame, 0, 0, 60)]
    assert cap.sum() == pytest.approx(frame.hemisphere_area / 2, rel=0.005)
    assert np.isnan(found.mu[0, 0])


def test_stara_finds_umbra_and_penumbra_by_contrast_not_counts(plant):
    (frame,) = plant.frames(size=512)
    truth = plant.disk(frame, 15, 40, 3) * 1 + plant.disk(frame, 15, 40, 1.3)
    truth += plant.disk(frame, -20, -10, 2)
    cube = plant.cube([frame], continuum=limb_darkened(frame) * np.choose(truth, [1, 0.7, 0.3]))
    found = cube.sun.stara()
    assert found.dtype == np.int8
    np.testing.assert_array_equal(found[0], np.where(frame.disk(0.98), truth, -1))
    xr.testing.assert_identical(cube.assign(continuum=cube.continuum * 4).sun.stara(), found)


def test_stara_keeps_the_whole_of_the_largest_spots(plant):
    (frame,) = plant.frames(zoom=True)
    spot = plant.disk(frame, 0, 0, 4.2)  # 2,700 millionths of the hemisphere
    found = plant.cube([frame], continuum=1 - 0.3 * spot).sun.stara()
    assert (found[0] > 0).sum() == pytest.approx(spot.sum(), rel=0.01)


def test_limb_darkening_at_the_edge_of_a_crop_is_no_spot(plant):
    (frame,) = plant.frames(size=1024)
    cube = plant.cube([frame], continuum=limb_darkened(frame))
    assert cube.isel(x=slice(800, 975), y=slice(450, 600)).sun.stara().max() == 0


@pytest.mark.parametrize("radius", [50 * u.arcsec, 36.25 * u.Mm, "0.8333 arcmin"])
def test_sizes_are_angles_or_lengths(plant, radius):
    (frame,) = plant.frames(zoom=True)
    away = np.hypot(*np.mgrid[-128:128, -128:128])
    for size, is_found in (24, True), (27, False):
        cube = plant.cube([frame], continuum=1 - 0.3 * (away < size))
        assert bool(cube.sun.stara(spot_radius=radius)[0, 128, 128]) is is_found


def test_hmi_and_mdi_pixels_give_the_same_measurements(plant):
    tables = []
    for size, scale in (200, 2.0), (802, 0.5):
        (frame,) = plant.frames(size=size, scale_x=scale, scale_y=scale)
        field = plant.bipole(frame, 3, 0, radius=2.1)
        cube = plant.cube([frame], field, 1 - 0.3 * (field > 0))
        assert cube.sun.segment().stara.shape == (1, size, size)
        tables.append(cube.sun.regions().isel(region=0))
    mdi, hmi = tables
    for name in "latitude", "area", "unsigned_flux", "log_r":
        assert hmi[name] == pytest.approx(mdi[name].item(), rel=0.03)
    assert hmi.spot_area == pytest.approx(mdi.spot_area.item(), rel=0.06)


def test_smart_follows_its_recipe(plant):
    rng = np.random.default_rng(3)
    field = ndimage.gaussian_filter(rng.normal(0, 700, (256, 256)), 4)
    smooth = ndimage.gaussian_filter(field, 4.247, mode="constant", radius=10)
    seeds, _ = ndimage.label(np.abs(smooth) >= 70)
    kept = (seeds > 0) & (np.bincount(seeds.ravel())[seeds] >= 50)
    labels, count = ndimage.label(ndimage.distance_transform_edt(~kept) <= 10)
    found = plant.cube(plant.frames(zoom=True), field).sun.smart()[0].to_numpy()
    np.testing.assert_array_equal(found > 0, labels > 0)
    assert found.max() == count > 3
    assert (np.diff(np.bincount(found.ravel())[1:]) <= 0).all()


def test_a_one_frame_blob_is_dropped(plant):
    frames = plant.frames(3, size=512)
    field = np.array([plant.bipole(frame, 20, -20) for frame in frames])
    blob = plant.disk(frames[1], -20, 10, 3)
    field[1] += 900 * blob
    cube = plant.cube(frames, field)
    masks = cube.chunk(time=1).sun.segment()
    assert masks.smart.max(("y", "x")).values.tolist() == [1, 1, 1]
    assert masks.transient_test.values.tolist() == [0, 1, 1]
    assert (cube.isel(time=1).sun.smart().values[blob] > 0).all()
    assert cube.sun.smart(max_gap=1 * u.h)[1].max() == 2


def test_the_transient_test_follows_the_rotation(plant):
    frames = plant.frames(2, size=512, minutes=24 * 60)
    cube = plant.cube(frames, [plant.bipole(frame, 20, -20) for frame in frames])
    assert cube.sun.segment().transient_test.values.tolist() == [0, 0]
    xr.testing.assert_equal(cube.sun.smart(max_gap="25 h"), cube.sun.smart())
    still = cube.copy(data={name: v.values[[0, 0]] for name, v in cube.items()})
    assert still.sun.smart(max_gap="25 h")[1].max() == 0


@pytest.mark.parametrize("lost", [np.s_[:], np.s_[128:]])
def test_what_the_frame_before_did_not_see_is_no_transient(plant, lost):
    frames = plant.frames(2)
    field = np.array([plant.bipole(frame, 20, -20) for frame in frames])
    field[0][lost] = np.nan
    table = plant.cube(frames, field).sun.regions()
    assert table.sizes["region"] == 1
    assert table.transient_test == (lost != np.s_[:])
    assert np.isnan(table.emergence_rate)


def test_the_predecessor_is_the_latest_frame_with_a_magnetogram(plant):
    frames = plant.frames(3, minutes=48)
    field = np.zeros((3, 256, 256))
    field[1], field[2] = np.nan, plant.bipole(frames[2], 0, 0)
    cube = plant.cube(frames, field).assign_coords(has_magnetogram=("time", [True, False, True]))
    for order in [0, 1, 2], [2, 0, 1]:
        masks = cube.isel(time=order).sun.segment().sortby("time")
        assert masks.transient_test.values.tolist() == [0, -1, 1]
        assert masks.smart.max() == 0


def blocks(plant, gap):
    field = np.zeros((256, 256), "f4")
    field[100:150, 90:128], field[100:150, 128:166] = 500, -500
    field[:, 128 - gap : 128 + gap] = np.nan
    return plant.cube(plant.frames(zoom=True), field, np.where(np.isnan(field), np.nan, 1000))


@pytest.mark.parametrize("options", [{}, {"distance": "fast_marching"}, {"preset": "moon2016"}])
def test_the_neutral_line_is_a_band_inside_smart_regions(plant, options):
    cube = blocks(plant, gap=0)
    expected = (np.abs(np.arange(256) - 127.5) <= 10.5) & (cube.sun.smart()[0].values > 0)
    np.testing.assert_array_equal(cube.sun.neutral_line(**options)[0], expected)


def test_noise_makes_a_neutral_line_only_on_raw_pixels(plant):
    (frame,) = plant.frames(zoom=True)
    noise = np.random.default_rng(0).normal(0, 27, frame.shape)
    cube = plant.cube([frame], noise + 600 * plant.disk(frame, 0, 0, 2))
    assert cube.sun.neutral_line().max() == 0
    assert cube.sun.neutral_line(preset="moon2016").sum() > 0.5 * cube.sun.smart().sum()


@pytest.mark.parametrize("gap", [1, 4, 20])
def test_missing_pixels_stay_missing_and_make_no_features(plant, gap):
    cube = blocks(plant, gap)
    before = cube.copy(deep=True)
    masks = cube.sun.segment()
    for name in "stara", "smart", "neutral_line", "r_region":
        np.testing.assert_array_equal(masks[name] == -1, cube.magnetogram.isnull())
    assert masks.stara.max() == masks.neutral_line.max() == masks.log_r == 0
    xr.testing.assert_identical(cube, before)


def test_schrijver_follows_its_recipe(plant):
    field = ndimage.gaussian_filter(np.random.default_rng(0).normal(0, 700, (256, 256)), 1.5)
    positive, negative = (ndimage.maximum_filter(f > 150, 3) for f in (field, -field))
    line = (positive & negative) * 1.0
    weight = ndimage.gaussian_filter(line, 10 / 2.3548, mode="constant", radius=20)
    found = plant.cube(plant.frames(zoom=True), field).sun.r_value()
    np.testing.assert_allclose(found.r_weight[0], weight, atol=1e-6)
    assert found.log_r == pytest.approx(np.log10((weight * np.abs(field)).sum()), abs=1e-5)


def test_old_fields_are_rescaled_except_for_jsoc(plant):
    field = blocks(plant, 0).magnetogram.values / 5
    old = plant.cube(plant.frames(zoom=True, calibration="old"), field)
    new = plant.cube(plant.frames(zoom=True), field * 1.7)
    assert old.sun.r_value().log_r.item() == pytest.approx(new.sun.r_value().log_r.item())
    assert old.sun.r_value("jsoc").log_r == 0 < new.sun.r_value("jsoc").log_r
    assert "1.7" in old.sun.regions().attrs["comment"]


def halves(plant, longitude):
    """A neutral line 6 degrees long on the Sun, with a spot beside it."""
    (frame,) = plant.frames(size=1024)
    field = 500 * np.sign(frame.locate().latitude) * plant.disk(frame, 0, longitude, 3)
    shade = 1 - 0.4 * plant.disk(frame, 1.5, longitude, 1)
    return plant.cube([frame], field, shade)


def test_moon_measures_on_the_sun_not_on_the_sky(plant):
    centre, west = halves(plant, 0), halves(plant, 55)
    found = centre.sun.r_value("moon")
    # The contact is the map's equator: 50 pixels with no field, which take a fifth of the weight.
    assert found.log_r == pytest.approx(np.log10(50 * 500 * 0.8), abs=0.03)
    assert west.sun.r_value("moon").log_r == pytest.approx(found.log_r.item(), abs=0.03)
    assert west.sun.r_value().log_r < centre.sun.r_value().log_r - 0.2
    y, x = np.nonzero(found.r_weight[0].values > 0)
    assert np.ptp(y) == pytest.approx(18, abs=2)
    assert np.ptp(x) == pytest.approx(52 + 16, abs=4)


@pytest.mark.parametrize(
    ("places", "groups", "counted"),
    [([5], "a", True), ([14], "a", False), ([-20, 20], "aa", True), ([-20, 20], "ab", False)],
)
def test_moon_counts_within_the_hull_of_each_debrecen_group(plant, places, groups, counted):

    cube = halves(plant, 0)
    spots = pd.DataFrame({"longitude": places, "group": list(groups)})
    spots = spots.assign(time=cube.time.values[0], latitude=0.0, spot_area=50.0)
    expected = cube.sun.r_value("moon").log_r.item() if counted else 0
    assert cube.sun.r_value("moon", debrecen=spots).log_r == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("method", ["schrijver", "moon", "jsoc"])
@pytest.mark.parametrize("distance", ["exact", "fast_marching"])
def test_none_is_told_from_no_data(plant, method, distance):
    frames = plant.frames(4, size=128, minutes=600, zoom=True)
    bipolar, unipolar = (plant.bipole(frame, 0, 0, radius=2.1) for frame in frames[:2])
    field = np.array([bipolar, np.abs(unipolar), 0 * bipolar, np.nan * bipolar])
    cube = plant.cube(frames, field, 1 - 0.4 * (field > 0) * (field == field[0]) + 0 * field)
    cube["continuum"][1] = 1
    masks = cube.sun.segment(r_method=method, distance=distance)
    most = masks.max(("y", "x"))
    assert most.stara.values.tolist() == [2, 0, 0, -1]
    assert most.smart.values.tolist() == [1, 1, 0, -1]
    assert most.neutral_line.values.tolist() == most.r_region.values.tolist() == [1, 0, 0, -1]
    assert masks.log_r[0] > 3
    np.testing.assert_array_equal(masks.log_r[1:], [0, 0, np.nan])
    table = cube.sun.regions(r_method=method)
    assert table.spot_area[0] > table.spot_area[1] == 0
    assert table.flux_imbalance.values == pytest.approx([0, 1], abs=0.01)
    assert cube.isel(time=[2, 3]).sun.regions().sizes["region"] == 0


def test_masks_keep_their_types_and_meanings_in_a_store(mission, tmp_path):
    masks = mission.isel(time=[0, 1]).sun.segment()
    store.write(masks, tmp_path / "masks.zarr")
    back = xr.open_zarr(tmp_path / "masks.zarr", consolidated=False)
    for name in "stara", "smart", "neutral_line", "r_region":
        np.testing.assert_array_equal(back[name], masks[name], strict=True)
    assert back.stara.flag_meanings == "unclassified quiet penumbra umbra"
    np.testing.assert_array_equal(back.sun.to_map("smart", time=1).data, masks.smart[1])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda b, i: b.sun.stara(), "STARA needs continuum"),
        (lambda b, i: i.sun.smart(), "SMART needs magnetograms"),
        (lambda b, i: i.sun.regions(), "SMART needs magnetograms"),
        (lambda b, i: i.sun.r_value(), "needs magnetograms"),
        (lambda b, i: b.sun.r_value("fast"), "'schrijver', 'moon', 'jsoc'"),
        (lambda b, i: b.sun.neutral_line(distance="near"), "'exact', 'fast_marching'"),
        (lambda b, i: b.sun.smart(radius=3), "'smart_margin'"),
        (lambda b, i: b.sun.smart(smart_margin=10), "smart_margin must be a quantity"),
        (lambda b, i: b.sun.smart(smart_margin=-1 * u.arcsec), "0 or more"),
        (lambda b, i: i.sun.stara(spot_radius=5 * u.deg), "at most"),
        (lambda b, i: i.sun.stara(spot_contrast=10), "between 0 and 1"),
        (lambda b, i: xr.Dataset({"Bmag": ("time", [1.0])}).sun.smart(), "not an image cube"),
    ],
)
def test_mistakes_are_named(plant, call, message):
    frames = plant.frames(size=16)
    with pytest.raises(hc.InputError, match=message):
        call(plant.cube(frames, magnetogram=0), plant.cube(frames, continuum=1))
