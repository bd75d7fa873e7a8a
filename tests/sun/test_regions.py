"""The region table on planted and simulated images."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy import stats

import heliocube as hc
from heliocube import store
from heliocube.sun.region_table import map_regions


def report(time, *groups):
    table = pd.DataFrame(groups, columns=["noaa", "latitude", "longitude"])
    return table.assign(time=time, mount_wilson="beta", mcintosh="Dao")


def meaning(flags):
    return flags.flag_meanings.split()[flags.item() + 1]


def test_100_gauss_at_mu_one_half_corrects_to_200(plant):
    (frame,) = plant.frames(size=1024)
    row = plant.cube([frame], 100 * plant.disk(frame, 0, 60, 6)).sun.regions().isel(region=0)
    corrected = 100 / frame.locate(*frame.to_pixel(0, 66)).mu
    assert row.b_max == pytest.approx(corrected, rel=0.01)
    area = 2 * np.pi * 696**2 * (1 - np.cos(np.radians(6)))
    assert row.unsigned_flux == pytest.approx(200 * area * 1e16, rel=0.025)
    assert (row.positive_flux, row.negative_flux) == (row.unsigned_flux, 0)
    assert (row.area_latitude, row.area_longitude) == pytest.approx((0, 60), abs=0.7)
    assert meaning(row.smart_class) == "UB"


def test_a_radial_field_is_not_corrected(plant):
    (frame,) = plant.frames(field_component="radial")
    assert plant.cube([frame], 300 * plant.disk(frame, 0, 60, 6)).sun.regions().b_max == 300


def test_properties_of_a_balanced_bipole(plant):
    frames = plant.frames(zoom=True)
    field = np.zeros((256, 256))
    field[108:148, 98:128], field[108:148, 128:158] = 500, -500
    cube = plant.cube(frames, field, np.where(field > 0, 0.7, 1.0))
    row, side = cube.sun.regions().isel(region=0), frames[0].pixel_size
    inside = field[cube.sun.smart()[0] == 1]
    expected = {
        "flux_imbalance": pytest.approx(0, abs=1e-4),
        "area": pytest.approx(inside.size * side**2 / frames[0].hemisphere_area * 1e6, rel=0.01),
        "spot_area": pytest.approx(1200 * side**2 / frames[0].hemisphere_area * 1e6, rel=0.01),
        "umbra_area": 0,
        "unsigned_flux": pytest.approx(2400 * 500 * side**2 * 1e16, rel=0.01),
        "b_min": pytest.approx(-500, rel=0.01),
        "b_mean": 0,
        "b_std": pytest.approx(inside.std()),
        "b_kurtosis": pytest.approx(stats.kurtosis(inside)),
        "psl_length": pytest.approx(41 * side, rel=0.03),
        "strong_psl_length": pytest.approx(41 * side, rel=0.03),
        "gradient_median": pytest.approx(500 / side, rel=0.01),
        "gradient_max": pytest.approx(np.hypot(500, 250) / side, rel=0.01),
        "log_r_weak": pytest.approx(row.log_r.item(), abs=1e-4),
        "wl_sg": pytest.approx(40 * 500, rel=0.03),
        "log_r": pytest.approx(cube.sun.r_value().log_r.item(), abs=1e-4),
        "carrington_longitude": pytest.approx(frames[0].observer_carrington_longitude, abs=0.01),
    }
    assert {name: row[name].item() for name in expected} == expected


@pytest.mark.parametrize(("growth", "letters"), [(1.2, "MBE"), (0.8, "MBD")])
def test_emergence_rate_is_the_change_of_flux(plant, growth, letters):
    frames = plant.frames(2, size=1024)
    field = [
        plant.bipole(frame, 20, 45, gauss=800 * factor) * frame.locate().mu
        for frame, factor in zip(frames, (1, growth), strict=True)
    ]
    table = plant.cube(frames, field).sun.regions()
    change = table.unsigned_flux[0].item() * (growth - 1) / (96 * 60)
    assert table.emergence_rate[1] == pytest.approx(change, rel=0.06)
    assert meaning(table.smart_class[1]) == letters


def test_an_upside_down_frame_shows_the_same_region(plant):
    frames = [plant.frames(2, size=512)[0], plant.frames(2, size=512, roll_angle=180.0)[1]]
    spots = np.array([plant.disk(frame, 20, 30, 3) for frame in frames])
    assert not (spots[0] & spots[1]).any()
    table = plant.cube(frames, 900 * spots, 1 - 0.3 * spots).sun.regions()
    assert table.latitude.values == pytest.approx([20, 20], abs=0.1)
    assert table.longitude.values == pytest.approx([30, 30.9], abs=0.15)
    assert table.negative_flux.values.tolist() == [0, 0]
    assert table.track.values.tolist() == [1, 1]
    assert table.transient_test[1] == 1


@pytest.fixture(scope="module")
def crowded(plant):
    """Two groups in one SMART region, a plage, and a group with no field."""
    frames = plant.frames(3, size=512)
    field = np.array(
        [sum(plant.bipole(f, *place) for place in [(10, -15), (10, -5), (-20, 30)]) for f in frames]
    )
    cube = plant.cube(frames, field, 1 - 0.3 * (field > 0))
    # The report is 12 hours later, and 6.6 degrees further west.
    later = frames[0].time + np.timedelta64(12, "h")
    return cube, report(later, (101, 10, -8.4), (102, 10, 1.6), (103, -30, -50))


def test_a_smart_region_is_split_between_its_noaa_groups(crowded):
    cube, srs = crowded
    whole, split = (cube.isel(time=0).sun.regions(srs=each) for each in (None, srs))
    assert whole.sizes["region"] == 2
    assert "noaa" not in whole
    rows = split.to_dataframe().set_index("noaa").sort_index()
    assert rows.index.tolist() == [0, 101, 102]
    assert rows.mount_wilson.tolist() == ["", "", ""]  # The report is still to come.
    assert rows.longitude.tolist() == pytest.approx([30, -15, -5], abs=0.3)
    for name in "area", "spot_area", "unsigned_flux":
        assert split[name].sum() == pytest.approx(whole[name].sum().item())


def test_no_report_differs_from_no_group(crowded):
    cube, srs = crowded
    for stale in srs.assign(time=srs.time + pd.Timedelta("3D")), srs.iloc[:0]:
        assert (cube.sun.regions(srs=stale).noaa == -1).all()
    spotless = srs.assign(time=srs.time + pd.Timedelta("1D"))
    spotless.attrs["report_times"] = [srs.time[0].isoformat()]
    assert (cube.sun.regions(srs=spotless).noaa == 0).all()
    with pytest.raises(hc.InputError, match="srs table lacks noaa"):
        cube.sun.regions(srs=srs.drop(columns="noaa"))


def measure(scene, keys):
    def area(key, roi):
        return scene.frame.locate(*scene.pixels(key, roi)).area.sum() / scene.frame.hemisphere_area

    return [(key, 1e6 * area(key, None), 1e6 * area(key, "sunspot")) for key in keys]


def test_any_row_alone_gives_back_its_pixels(plant, crowded, tmp_path):
    cube, srs = crowded
    store.write(cube.sun.regions(srs=srs, smart_margin="30 arcsec"), tmp_path / "table.zarr")
    table = store.read(tmp_path / "table.zarr").compute()
    lazy, reads = plant.counted(cube)
    for key in table.region.values[-3:]:
        row = table.sel(region=key)
        ((found,),) = map_regions(lazy, row, measure)
        assert found == pytest.approx((key, row.area.item(), row.spot_area.item()), rel=1e-5)
    assert set(reads) == {("magnetogram", 1), ("magnetogram", 2), ("continuum", 2)}


def test_a_users_mask_is_cut_to_each_region(crowded):
    cube, _ = crowded
    table = cube.sun.regions()

    def count(scene, keys):
        return sum(scene.pixels(key, "mask")[0].size for key in keys)

    negative = cube.magnetogram < 0
    expected = negative.sum(("y", "x")).values.tolist()
    assert list(map_regions(cube, table, count, mask=negative.chunk(time=2))) == expected
    assert list(map_regions(cube, table, count, mask=negative[:1])) == [expected[0], 0, 0]
    with pytest.raises(hc.InputError, match="mask must be on the cube"):
        list(map_regions(cube, table, count, mask=negative[:, 1:]))
    with pytest.raises(hc.InputError, match="where the images have no frame"):
        list(map_regions(cube.isel(time=[0]), table, count))


def test_keys_do_not_depend_on_the_selection(mission):
    mission = mission.copy(deep=True)
    mission.magnetogram[5, 30:36, 125:131] = 900  # a transient
    whole = mission.sun.regions()
    part = mission.isel(time=[2, 5]).sun.regions()
    # With no predecessors the selection keeps more, but what both have is under the same keys.
    same = whole.isel(region=whole.time.isin(part.time.values))
    assert 10 < same.sizes["region"] < part.sizes["region"]
    np.testing.assert_allclose(part.latitude.sel(region=same.region), same.latitude, atol=0.2)
    with pytest.raises(hc.InputError, match="occurs twice"):
        mission.isel(time=[2, 2]).sun.regions()


def test_simultaneous_cutouts_have_their_own_keys(plant):
    cutouts = {}
    for number in 7, 8:
        (frame,) = plant.frames(size=200, zoom=True, cutout_number=number)
        field = plant.bipole(frame, 6, 0, gauss=100 * number) + plant.bipole(frame, -6, 0)
        cutouts[f"harp{number}"] = plant.cube([frame], field, 1 - 0.3 * (field > 0))
    tree = xr.DataTree.from_dict(cutouts)
    table = tree.sun.regions()
    assert np.unique(table.region).size == np.unique(table.track).size == 2
    assert tree.sun.segment()["harp7"].smart.max() == 2
    numbers = map_regions(tree, table.isel(region=[1]), lambda scene, _: scene.frame.cutout_number)
    assert list(numbers) == [8]


def test_simulated_groups_are_found_and_tracked():
    from heliocube.simulate.sun_mission import sun_regions

    cube = hc.simulate.sun(24, size=512, cadence="12h", random_state=2)
    truth = sun_regions(24, cadence="12h", random_state=2)
    table = cube.sun.regions(srs=truth)
    rows = table.drop_vars("noaa").sun.track().to_dataframe().assign(noaa=table.noaa.values)
    named = rows[rows.noaa > 0]
    assert named.noaa.nunique() > 12
    assert len(named.groupby(["noaa", "track"])) == named.noaa.nunique() == named.track.nunique()
    both = truth[(truth.longitude.abs() < 50) & (truth.time <= rows.time.max())].merge(
        named, "left", on=["time", "noaa"]
    )
    assert (both.latitude_x - both.latitude_y).abs().max(skipna=False) < 1.5
    assert (both.spot_area_y / both.spot_area_x).median() == pytest.approx(1, abs=0.2)
