"""What makes the table fit to publish, on planted images."""

from dataclasses import replace

import astropy.units as u
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from astropy.table import QTable
from hypothesis import given, settings
from hypothesis import strategies as st

import heliocube as hc
from heliocube.geometry import angular_distance, frames, view_from_earth
from heliocube.sun import bipoles
from heliocube.sun.settings import FORMAT_1, Settings
from heliocube.sun.table import REGIONS
from heliocube.variables.sun import REGION_COLUMNS

ECLIPSE = {"instrument": "HMI", "quality": 0x200}


def radial(plant, frame, *spots):
    """The line-of-sight field of vertical disks: (latitude, longitude, radius, gauss)."""
    field = sum(gauss * plant.disk(frame, *place) for *place, gauss in spots)
    return field * np.nan_to_num(frame.locate().mu)


def test_a_column_that_nobody_fills_is_blank():
    row = REGIONS.rows(1, {"reliable": True})[0]
    for column in REGION_COLUMNS:
        value = row[column.name]
        assert column.name == "reliable" or pd.isna(value) or value in (-1, "")


def test_what_the_limb_spoils_is_not_measured(plant):
    (frame,) = plant.frames(size=1024)
    places = [(-15, 5), (20, 40), (0, 64), (-20, 74)]
    field = sum(plant.bipole(frame, *place) for place in places)
    table = plant.cube([frame], field).sun.regions().sortby("longitude")
    expected = [frame.locate(*frame.to_pixel(*place)).mu.item() for place in places]
    assert table.mu.values == pytest.approx(expected, abs=0.02)
    assert table.reliable.dtype == bool
    assert table.reliable.values.tolist() == [True, True, False, False]
    assert table.unsigned_flux.notnull().values.tolist() == [True, True, True, False]
    for name in "log_r", "tilt", "psl_length":
        assert table[name].notnull().values.tolist() == [True, True, False, False]
    assert table.complex_probability.notnull().values.tolist() == [True, False, False, False]
    assert table.sun.select(max_longitude=None).sizes["region"] == 2


def test_corrupt_frames_are_not_reliable_and_test_no_transients(plant):
    series = plant.frames(3, size=512, instrument="HMI")
    series[1] = replace(series[1], **ECLIPSE)
    field = np.array([plant.bipole(frame, 10, 0) for frame in series])
    table = plant.cube(series, field).sun.regions()
    assert table.reliable.values.tolist() == [True, False, True]
    assert np.isnan(table.unsigned_flux[1])
    assert table.attrs["corrupt_frames"] == 1
    assert table.track.values.tolist() == [1, 1, 1]
    field[1] = 0
    assert plant.cube(series, field).sun.regions().sizes["region"] == 2


def test_a_region_that_a_gap_cuts_is_not_reliable(plant):
    (frame,) = plant.frames(size=512)
    field = plant.bipole(frame, 20, 0) + plant.bipole(frame, -20, 0)
    field[int(frame.to_pixel(21, 0)[0]) :] = np.nan
    assert plant.cube([frame], field).sun.regions().reliable.values.tolist() == [True, False]


@settings(max_examples=8, deadline=None, derandomize=True)
@given(
    st.sampled_from([-25, -12, 15]),
    st.integers(-40, 40),
    st.integers(-60, 60),
    st.sampled_from([-1, 1]),
    st.sampled_from([0.0, 180.0]),
)
def test_planted_bipoles(plant, latitude, longitude, tilt, leader, roll):
    (frame,) = plant.frames(size=512, roll_angle=roll)
    north = -3.5 * np.sin(np.radians(tilt)) * np.sign(latitude)
    west = 3.5 * np.cos(np.radians(tilt)) / np.cos(np.radians(latitude))
    ahead, behind = (latitude + north, longitude + west), (latitude - north, longitude - west)
    field = radial(plant, frame, (*ahead, 2, 900 * leader), (*behind, 2.5, -600 * leader))
    row = plant.cube([frame], field).sun.regions().squeeze("region")
    assert row.tilt == pytest.approx(tilt, abs=2)
    assert row.polarity_separation == pytest.approx(np.radians(7) * 696, rel=0.03)
    assert row.leading_polarity == leader
    assert row.obeys_hale == (leader == np.sign(latitude))  # cycle 23
    positive = row.positive_latitude.item(), row.positive_longitude.item()
    assert angular_distance(*positive, *(ahead if leader > 0 else behind)) < 0.2
    assert row.latitude_min < latitude - abs(north) - 2 < row.latitude_min + 3
    assert row.longitude_max - 4 < ahead[1] + 2 < row.longitude_max


@pytest.mark.parametrize(
    ("date", "latitude", "polarity"),
    [
        *[("2002-03-31", 10, 1), ("2011-02-15", -20, 1), ("2024-05-10", -18, -1)],
        *[("2008-01-04", 30, -1), ("2008-03-25", -7, -1), ("1996-07-08", -10, 1)],
    ],
)
def test_hales_law_follows_the_cycles_through_their_overlap(date, latitude, polarity):
    assert bipoles.hale_polarity(np.datetime64(date), np.array([latitude])) == polarity


def test_only_neighbouring_opposite_polarities_are_paired(plant):
    (frame,) = plant.frames(size=512)
    pair = (20, -6, 3, 500), (20, 6, 3, -500)
    alike = (-20, -6, 3, 500), (-20, 6, 3, 500)
    cube = plant.cube([frame], radial(plant, frame, *pair, *alike, (-20, 40, 3, -500)))
    table = cube.sun.regions()
    assert table.flux_imbalance.values == pytest.approx([1, 1, 1, 0], abs=0.03)
    assert table.tilt.isnull().values.tolist() == [True, True, True, False]
    assert cube.sun.regions(pair_polarities=False).sizes["region"] == 5


def test_spot_groups_are_told_from_plage(plant):
    (frame,) = plant.frames(size=512)
    strong, weak = plant.bipole(frame, 20, 0, gauss=1500), plant.bipole(frame, -20, 0, gauss=200)

    def kinds(continuum):
        table = plant.cube([frame], strong + weak, continuum).sun.regions()
        return hc.meanings(table.kind).values.tolist()

    assert kinds(None) == ["plage", "spot_group"]
    assert kinds(1 - 0.3 * (weak > 0)) == ["spot_group", "plage"]


def summary(time, mount_wilson, *groups):
    table = pd.DataFrame(groups, columns=["noaa", "latitude", "longitude"])
    return table.assign(time=time, mount_wilson=mount_wilson, mcintosh="Dao")


def test_classes_never_come_from_a_later_report(plant):
    (frame,) = plant.frames(size=512)
    cube = plant.cube([frame], sum(plant.bipole(frame, latitude, 0) for latitude in (-20, 0, 20)))
    before, after = frame.time - np.timedelta64(23, "h"), frame.time + np.timedelta64(1, "h")
    srs = pd.concat(
        [
            summary(before, "alpha", (1, -20, -12.6), (2, 0, -12.8)),
            summary(after, "beta-delta", (2, 0, 0.5), (3, 20, 0.5), (4, 20, 40), (5, 0, 120)),
        ]
    )
    table = cube.sun.regions(srs)
    assert table.noaa.values.tolist() == [1, 2, 3]
    assert table.mount_wilson.values.tolist() == ["alpha", "alpha", ""]
    assert table.attrs["missed_groups"] == [4]


def test_saved_masks_tell_split_groups_apart(plant):
    (frame,) = plant.frames(size=512)
    cube = plant.cube([frame], plant.bipole(frame, 10, -5) + plant.bipole(frame, 10, 5))
    srs = summary(frame.time, "beta", (1, 10, -5), (2, 10, 5))
    masks, table = cube.sun.segment(srs).isel(time=0), cube.sun.regions(srs)
    assert masks.smart.max() == 1
    np.testing.assert_array_equal(masks.region_number.clip(max=1), masks.smart)
    area = cube.sun.geometry().pixel_area[0] / frame.hemisphere_area * 1e6
    for row in table.to_dataframe().itertuples():
        assert area.where(masks.region_number == row.region_number).sum() == pytest.approx(row.area)


def test_sizes_are_lengths_on_the_sun(plant):
    (far,) = plant.frames(zoom=True)
    field = plant.bipole(far, 0, 0, radius=2.1)
    distance = 0.3 * far.observer_distance
    scale = 2.0 * (far.observer_distance - far.solar_radius) / (distance - far.solar_radius)
    near = replace(far, observer_distance=distance, scale_x=scale, scale_y=scale)
    rows = [plant.cube([f], field, 1 - 0.3 * (field > 0)).sun.regions() for f in (far, near)]
    for name in "log_r", "area", "spot_area", "unsigned_flux":
        assert rows[1][name].item() == pytest.approx(rows[0][name].item(), rel=0.005)


@pytest.mark.parametrize("scale", [0.75, 1.0, 1.3, 1.6, 2.4, 4.0])
def test_log_r_holds_at_any_pixel_size_or_is_nan(plant, scale):
    def log_r(scale):
        (frame,) = plant.frames(size=round(300 / scale), scale_x=scale, scale_y=scale)
        surface = frame.locate()
        field = (
            900
            * np.tanh((surface.longitude + 0.37 * surface.latitude) / 0.15)
            * plant.disk(frame, 0, 0, 3)
        )
        return plant.cube([frame], field).sun.regions().log_r.item()

    assert log_r(scale) == pytest.approx(log_r(2.0) if scale < 3 else np.nan, abs=0.15, nan_ok=True)


def test_hmi_is_scaled_except_for_jsoc_and_for_old_records(plant):
    (frame,) = plant.frames(zoom=True)
    field = plant.bipole(frame, 0, 0, radius=2.1)
    mdi = plant.cube([frame], 1.4 * field)
    hmi = plant.cube([replace(frame, instrument="HMI")], field)
    flux = mdi.sun.regions().unsigned_flux.item()
    assert hmi.sun.regions().unsigned_flux == pytest.approx(flux)
    assert hmi.sun.r_value("jsoc").log_r == plant.cube([frame], field).sun.r_value("jsoc").log_r
    old = {name: value for name, value in Settings().record().items() if name not in FORMAT_1}
    kept = Settings.recorded({"parameters": old | {"spot_radius": "80.0 arcsec"}})
    assert kept.spot_radius == Settings().spot_radius
    assert hmi.sun.regions(**kept.record()).unsigned_flux == pytest.approx(flux / 1.4)


@pytest.mark.parametrize(
    "change",
    [
        lambda c: c.assign(magnetogram=(c.magnetogram / 10).assign_attrs(units="mT")),
        lambda c: c.expand_dims("run"),
        lambda c: c.assign(magnetogram=c.magnetogram.astype(">f4")),
        lambda c: c.assign_coords(time=c.indexes["time"].tz_localize("UTC").tz_convert("CET")),
    ],
)
def test_cubes_as_users_hold_them(mission, change):
    cube = mission.isel(time=[0, 1])
    expected, found = cube.sun.regions(), change(cube).sun.regions()
    for name in "region", "time":
        np.testing.assert_array_equal(found[name], expected[name])
    np.testing.assert_allclose(found.unsigned_flux, expected.unsigned_flux, rtol=1e-3)


def test_odd_cubes_and_tables_are_refused_by_name(mission):
    with pytest.raises(hc.InputError, match="dimension run"):
        mission.expand_dims(run=2).sun.smart()
    with pytest.raises(hc.InputError, match="km/s"):
        mission.assign(magnetogram=mission.magnetogram.assign_attrs(units="km/s")).sun.regions()
    table = mission.isel(time=[0]).sun.regions()
    with pytest.raises(hc.InputError, match="extra dimension run"):
        table.expand_dims(run=2).sun.track()
    assert table.where(table.reliable).sun.select(None).sizes["region"] == table.reliable.sum()


@pytest.fixture(scope="module")
def spotted(plant):
    """A delta, a simple bipole, and a spot with no field."""
    (frame,) = plant.frames(size=400, zoom=True)
    spots = [(8, 0, 2.5, 0.75), (-8, -3, 1.5, 0.75), (-8, 3, 1.5, 0.75), (0, 15, 1, 0.8)]
    umbrae = [(8, -1, 0.7, 1), (8, 1, 0.7, -1), (-8, -3, 0.6, 1), (-8, 3, 0.6, -1)]
    continuum = 1 - sum((1 - level) * plant.disk(frame, *place) for *place, level in spots)
    field = sum(sign * plant.disk(frame, *place) for *place, sign in umbrae)
    continuum[field != 0] = 0.3
    return plant.cube([frame], 2000 * field, continuum)


def test_spots_and_deltas(spotted):
    spots, table = spotted.sun.spots(), spotted.sun.regions()
    assert table.has_delta.values.tolist() == [0, 1]
    rows = spots.to_dataframe().round({"latitude": 1}).sort_values(["latitude", "longitude"])
    assert rows.longitude.tolist() == pytest.approx([-3, 3, 15, 0], abs=0.05)
    simple, delta = table.region.values
    assert rows.region.tolist() == [simple, simple, -1, delta]
    assert rows.has_delta.tolist() == [0, 0, 0, 1]
    assert rows.peak_field[:2].tolist() == pytest.approx([2000, -2000], rel=0.02)
    cap = 1e6 * (1 - np.cos(np.radians([1.5, 1.5, 1, 2.5])))
    assert rows.spot_area.tolist() == pytest.approx(cap, rel=0.03)
    assert rows.umbra_area[:3].tolist() == pytest.approx([54.8, 54.8, 0], rel=0.06)
    totals = rows.groupby("region").spot_area.sum()[table.region]
    assert table.spot_area.values == pytest.approx(totals)

    alone = spotted.drop_vars("magnetogram").sun.spots()
    xr.testing.assert_equal(alone.spot_area, spots.spot_area)
    assert (alone.region == -1).all() & (alone.has_delta == -1).all()
    assert spotted.drop_vars("continuum").sun.regions().has_delta.values.tolist() == [-1, -1]


def test_gaps_between_faculae_are_no_spots(plant):
    (frame,) = plant.frames(size=1024)
    image = np.nan_to_num(0.4 + 0.6 * frame.locate().mu)
    faculae = plant.disk(frame, 20, 65, 4) & ~plant.disk(frame, 20, 65, 2)
    image *= (1 + 0.2 * faculae) * (1 - 0.2 * plant.disk(frame, -20, 65, 1.5))
    cube = plant.cube([frame], continuum=image)
    assert cube.sun.spots(reject_faculae=False).latitude.max() > 0
    assert cube.sun.spots().latitude.values == pytest.approx([-20], abs=0.2)


def test_tables_go_out_to_astropy(spotted, tmp_path):
    table = spotted.sun.regions()
    table.sun.to_table().write(tmp_path / "regions.ecsv")
    back = QTable.read(tmp_path / "regions.ecsv")
    assert back["unsigned_flux"].to_value(u.Wb) == pytest.approx(table.unsigned_flux.values / 1e8)
    assert back["area"].to_value(u.Mm**2) == pytest.approx(table.area.values * 3.0437, rel=1e-4)
    assert list(back["kind"]) == ["spot_group"] * 2
    assert (back["time"].datetime64 == table.time.values).all()
    image = spotted.sun.to_map("continuum")
    for place in spotted.sun.spots().sun.to_table()["coordinate"]:
        x, y = np.rint(image.wcs.world_to_pixel(place)).astype(int)
        assert image.data[y, x] < 0.9
    assert len(table.isel(region=0).sun.to_table()) == 1
    assert len(table.isel(region=[]).sun.to_table()) == 0


def test_a_track_is_cut_out_turning_with_the_sun(plant, no_compute):
    series = plant.frames(3, size=512, minutes=36 * 60)
    series[2] = replace(series[2], roll_angle=180.0)
    field = np.array([plant.bipole(f, 15, -20) + plant.bipole(f, 26, -20) for f in series])
    cube = plant.cube(series, field, 1 - 0.3 * (field > 0))
    table = cube.sun.regions()
    rows = table.isel(region=table.track == 1)
    with no_compute():
        lazy = cube.chunk(time=1).sun.cutout(rows, margin="70 Mm")
    cut = cube.sun.cutout(rows, margin="70 Mm")
    xr.testing.assert_identical(lazy.compute(), cut)

    inside, place = cut.mask == 1, cut.sun.geometry()
    area = place.pixel_area.where(inside).sum(("y", "x")) / series[0].hemisphere_area * 1e6
    np.testing.assert_allclose(area, rows.area, rtol=1e-4)
    assert (cut.magnetogram.where(~inside) > 0).any()  # the neighbour
    for frame, row in zip(frames(cut), rows.to_dataframe().itertuples(), strict=True):
        middle = np.array(frame.shape) / 2
        np.testing.assert_allclose(frame.to_pixel(row.latitude, row.longitude), middle, atol=2)
    assert len(cut.sun.to_sequence()) == 3
    assert cut.patches.extract(cut.mask).sizes["patch"] == inside.sum()
    assert cube.sun.cutout(rows.isel(region=1)).sizes["time"] == 1
    with pytest.raises(hc.InputError, match="one region or one track"):
        cube.sun.cutout(table)


@pytest.fixture(scope="module")
def passage(plant):
    """One HARP: cutouts of three shapes, an empty one, and one after a gap of three days."""
    hours = np.array([0, 2, 4, 6, 80]) * np.timedelta64(1, "h")
    known = {"scale_x": 2.0, "scale_y": 2.0, "cutout_number": 7, "cutout_noaa": 9999}
    cubes = {}
    for i, time in enumerate(plant.frames()[0].time + hours):
        (frame,) = view_from_earth(time, 120 + 4 * (i % 3), **known)
        _, x = frame.to_pixel(0, 13.34 * hours[i].astype(int) / 24)
        frame = replace(frame, reference_x=frame.reference_x * 2 - float(x))
        field = plant.bipole(frame, 0, 0, gauss=0 if i == 3 else 800 + 100 * i)
        cubes[f"at{i}"] = plant.cube([frame], field, 1 - 0.3 * (field > 0))
    return xr.DataTree.from_dict(cubes)


def test_cutouts_of_changing_shape_follow_each_other(passage):
    table = passage.sun.regions()
    assert table.transient_test.values.tolist() == [0, 1, 1, 0]
    assert (table.emergence_rate[1:3] > 0).all()
    assert [set(table[name].values) for name in ("harp", "noaa", "track")] == [{7}, {9999}, {1}]
    assert table.attrs["cutouts_without_rows"] == ["TARP 7 at 2002-06-06T18:00:00"]
    assert passage.sun.segment()["at1"]["transient_test"] == 1
    assert passage.sun.cutout(table).sizes["time"] == passage.sun.spots().sizes["spot"] == 4


@pytest.mark.parametrize("call", ["geometry", "stara", "smart", "neutral_line", "r_value"])
def test_every_image_call_takes_cutouts(passage, call):
    found, alone = getattr(passage.sun, call)(), getattr(passage["at4"].to_dataset().sun, call)()
    assert list(found.children) == list(passage.children)
    expected = alone if isinstance(alone, xr.Dataset) else alone.to_dataset()
    xr.testing.assert_equal(found["at4"].to_dataset(), expected)


def test_the_job_on_cutouts_of_changing_shape(passage, tmp_path):
    time = passage["at0"]["time"].values[0]
    starts = time + np.array([1, 100]) * np.timedelta64(1, "h")
    flares = pd.DataFrame({"start": starts, "noaa": 9999, "peak_flux": 1e-4, "goes_class": "X1.0"})
    done = hc.run_sun(passage, tmp_path, flares=flares, batch=2)
    assert len(done["cutouts_without_rows"]) == 1
    rows = pd.read_csv(tmp_path / "regions.csv")
    assert rows.flare_count.tolist() == [1, 0, 0, 1]
    assert rows.smart_class.tolist() == ["MB", "MBE", "MBE", "MB"]
    np.testing.assert_allclose(rows.emergence_rate, passage.sun.regions().emergence_rate)
    assert pd.read_csv(tmp_path / "spots.csv").region.tolist() == rows.region.tolist()
    units = pd.read_csv(tmp_path / "columns.csv").query("file == 'regions.csv'").set_index("column")
    assert units.index.tolist() == rows.columns.tolist()
    assert units.units[["unsigned_flux", "spot_area"]].tolist() == ["Mx", "MSH"]

    masks = hc.open(tmp_path / "result.zarr", group="masks")
    for i, node in enumerate(passage.sun.segment().children.values()):
        own = masks.isel(time=[i], y=slice(node.sizes["y"]), x=slice(node.sizes["x"]))
        np.testing.assert_array_equal(own.smart, node["smart"])
        assert repr(frames(own)) == repr(frames(node.to_dataset()))
    assert (masks.smart[0, 120:] == -1).all()
