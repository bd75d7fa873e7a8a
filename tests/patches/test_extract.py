import dask
import numpy as np
import pytest
import xarray as xr

import heliocube as hc


def as_set(patches):
    return patches.pixels.values[np.lexsort(patches.pixels.values.T)]


@pytest.mark.parametrize("size", [1, 3, 5])
def test_a_patch_holds_the_pixels_around_it(cube, regions, size):
    frame = cube.isel(time=[0])
    y, x = np.unravel_index(np.nanargmax(abs(frame.magnetogram.values)), (1024, 1024))
    mask = (cube.y == y) & (cube.x == x)
    (patch,) = frame.patches.extract(mask, size=size).pixels.values
    around = frame.isel(
        time=0,
        **{d: slice(c - size // 2, c + size // 2 + 1) for d, c in zip("yx", (y, x), strict=True)},
    )
    np.testing.assert_allclose(patch[size**2 :], around.magnetogram.values.ravel() / 2500)
    quiet = frame.continuum[0, y - 40 : y + 40, x - 40 : x + 40].median().item()
    np.testing.assert_allclose(patch[: size**2], around.continuum.values.ravel() / quiet, rtol=0.06)


@pytest.mark.parametrize(
    ("roi", "mask"),
    [("sunspot", "stara"), ("neutral_line", "neutral_line"), ("r_value", "r_region")],
)
def test_each_pixel_of_a_region_of_interest_gives_a_patch(cube, roi, mask):
    frame = cube.isel(time=[0])
    masks, table = frame.sun.segment(), frame.sun.regions().sun.select("50 deg")
    inside = (masks[mask] > 0) & masks.smart.isin(table.smart)
    found = frame.patches.extract(roi, table).pixels.values[:, 13]
    expected = frame.magnetogram.values[inside.values] / np.float32(2500)
    assert len(expected) > 100
    np.testing.assert_array_equal(np.sort(found), np.sort(expected))


def test_chunks_and_a_store_change_nothing(cube, regions, patches, tmp_path, monkeypatch):
    monkeypatch.setattr("heliocube.patches.cutting.BATCH", 1)
    for _ in range(2):
        stored = cube.chunk(time=2).patches.extract(regions=regions, store=tmp_path / "p.zarr")
    assert dask.is_dask_collection(stored.pixels)
    xr.testing.assert_equal(stored.compute(), patches)
    distances = [p.patches.factorize().transform(p).patches.hellinger() for p in (stored, patches)]
    xr.testing.assert_allclose(*distances, atol=1e-5)


def test_a_store_of_another_kind_is_left_alone(cube, regions, patches, tmp_path):
    patches.patches.factorize().save(tmp_path / "model")
    with pytest.raises(hc.InputError, match="model"):
        cube.patches.extract(regions=regions, store=tmp_path / "model")
    assert hc.load_model(tmp_path / "model").method == "svd"


@pytest.mark.parametrize("turns", [1, 2, 3, "flip"])
def test_patches_are_north_up_however_the_frame_lies(cube, turns):
    frame = cube.isel(time=[0])
    if turns == "flip":
        turned = frame.isel(x=slice(None, None, -1))
    else:
        data = {name: np.rot90(frame[name].values, turns, (1, 2)) for name in frame}
        turned = frame.copy(data=data).assign_coords(roll_angle=("time", [90.0 * turns]))
    assert np.allclose(*(f.sun.regions().latitude.max() for f in (frame, turned)), atol=0.01)
    np.testing.assert_allclose(*(as_set(f.patches.extract()) for f in (frame, turned)), atol=1e-6)


def test_mirror_and_max_patches(cube, regions, patches):
    mirrored = cube.patches.extract(regions=regions, mirror=True)
    np.testing.assert_array_equal(abs(mirrored.pixels), abs(patches.pixels))
    assert (mirrored.pixels != patches.pixels)[:, 13].mean() == pytest.approx(0.5, abs=0.03)
    few = cube.patches.extract(regions=regions, max_patches=30)
    assert few.region.to_series().value_counts().max() == 30


def test_a_single_row_gives_its_own_patches(cube, regions, patches):
    key = patches.region.values[0]
    alone = cube.patches.extract(regions=regions.sel(region=key))
    xr.testing.assert_equal(alone, patches.isel(patch=patches.region == key))


def test_missing_pixels_and_empty_frames(cube):
    frame = cube.isel(time=[0]).copy(deep=True)
    frame.magnetogram[:, ::7] = np.nan
    assert frame.patches.extract().pixels.notnull().all()
    quiet = hc.simulate.sun(1, size=128, regions_per_day=0).patches.extract()
    assert dict(quiet.sizes) == {"patch": 0, "feature": 18}
    with pytest.raises(hc.InputError, match="more patches"):
        quiet.patches.factorize()


def test_instruments_are_pooled_on_one_scale_but_kinds_are_not(cube, patches):
    mixed = cube.assign_coords(instrument=("time", ["MDI", "HMI", "MDI"]))
    pooled = mixed.patches.extract()
    assert pooled.attrs["instrument"] == "HMI, MDI"
    assert abs(pooled.pixels[:, 13]).max() > abs(cube.magnetogram).max() / 2500
    radial = cube.assign_coords(field_component=("time", ["radial", "line_of_sight", "radial"]))
    with pytest.raises(hc.InputError, match="cannot be compared"):
        radial.patches.extract()
    with pytest.raises(hc.InputError, match="arcsec a pixel"):
        patches.patches.factorize().transform(hc.simulate.sun(1, size=512).patches.extract())


@pytest.mark.parametrize("bad", [{"size": 4}, {"size": 1001}, {"roi": "spot"}, {"roi": np.ones(3)}])
def test_bad_arguments(cube, bad):
    with pytest.raises(hc.InputError):
        cube.patches.extract(**bad)


def test_real_spots_give_the_papers_dictionary(data):
    pair = hc.read_images([data / "sun/mdi/fd_Ic_6h_01d.fits", data / "sun/mdi/fd_M_96m_01.fits"])
    table = pair.patches.extract().patches.factorize("svd", rank=6).table()
    assert (table.uniform[:2] > 0.95).all()
    assert (table.gradient[2:] > 0.9).all()
    assert sorted(table.dominant) == ["continuum"] * 3 + ["magnetogram"] * 3


def test_real_cutouts(data):
    tree = hc.read_cutouts(data / "sun/sharp")
    table = tree.sun.regions()
    patches = tree.patches.extract(regions=table)
    assert set(patches.region.values) == set(table.region.values[table.spot_area > 0])
    assert patches.attrs["instrument"] == "HMI"
    assert 0.6 < patches.pixels[:, 4].median() < 0.9


def test_the_strong_field_needs_no_continuum(cube):
    fields = cube[["magnetogram"]].assign_coords(has_continuum=cube.has_continuum & False)
    table = fields.sun.regions().sun.select("60 deg")
    with pytest.raises(hc.InputError, match="strong_field"):
        fields.patches.extract(regions=table)
    patches = fields.patches.extract("strong_field", table, mirror=True, max_patches=200)
    assert set(patches.observable.values) == {"magnetogram"}
    assert np.isin(abs(patches.pixels[:50]), abs(cube.magnetogram.values) / np.float32(2500)).all()
    assert abs(patches.pixels).max("feature").min() >= 70 / 2500
    basis = patches.patches.factorize(rank=3)
    assert basis.table().uniform[1] > 0.9
    assert basis.table().gradient[[2, 3]].min() > 0.9
    assert patches.patches.factorize("nmf", 4).dictionary.min() < 0
    assert basis.transform(patches).patches.hellinger().sizes["region"] == table.sizes["region"]
