import json

import astropy.units as u
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from astropy.io import fits
from hypothesis import given, settings
from hypothesis import strategies as st
from sunpy.coordinates import sun

import heliocube as hc

LATITUDE = np.degrees(np.arcsin((np.arange(360) + 0.5) / 180 - 1))
LONGITUDE = np.arange(720) / 2 + 0.25
RADIUS = 695.7  # Mm


def blob(latitude, longitude, peak, sigma=1.0):
    west = (LONGITUDE - longitude) * np.cos(np.radians(latitude))
    return peak * np.exp(-((LATITUDE[:, None] - latitude) ** 2 + west**2) / (2 * sigma**2))


def bipole(latitude, longitude, peak=1000, apart=4):
    return blob(latitude, longitude + apart / 2, peak) - blob(latitude, longitude - apart / 2, peak)


def maps_of(*fields, instrument="HMI"):
    coords = {
        "rotation": 2150 + np.arange(len(fields)),
        "latitude": LATITUDE,
        "longitude": LONGITUDE,
    }
    field = xr.DataArray(np.array(fields, np.float32), coords)
    return field.to_dataset(name="Br").assign_coords(instrument=instrument)


def reports(*groups):
    """Daily rows of (noaa, rotation, latitude, Carrington longitude, class on the nearest day)."""
    rows = []
    for noaa, rotation, latitude, longitude, name in groups:
        crossing = pd.Timestamp(sun.carrington_rotation_time(rotation, longitude * u.deg).datetime)
        for day in range(-2, 3):
            time = crossing.round("D") + pd.Timedelta(days=day)
            west = 13.2 * (time - crossing) / pd.Timedelta(days=1)
            rows.append((time, noaa, latitude, west, "alpha" if day else name))
    return pd.DataFrame(rows, columns=["time", "noaa", "latitude", "longitude", "mount_wilson"])


@settings(max_examples=8, deadline=None, derandomize=True)
@given(st.floats(-35, 35), st.floats(15, 345))
def test_a_planted_bipole_is_measured(latitude, longitude):
    row = maps_of(bipole(latitude, longitude, apart=6)).sun.regions().squeeze()
    assert row.latitude == pytest.approx(latitude, abs=0.1)
    assert row.carrington_longitude == pytest.approx(longitude, abs=0.1)
    crossing = sun.carrington_rotation_time(2150, longitude * u.deg).utc.datetime64
    assert abs(row.time.values - crossing) < np.timedelta64(15, "m")
    each = 2 * np.pi * (np.radians(1) * RADIUS) ** 2 * (1400 - 70) * 1e16  # above the floor
    assert row.unsigned_flux == pytest.approx(2 * each, rel=0.05)
    apart = np.radians(6) * np.cos(np.radians(latitude)) * RADIUS
    assert row.polarity_separation == pytest.approx(apart, rel=0.03)
    assert row.leading_polarity == 1


def test_groups_are_matched_by_place_and_time_and_can_be_cut_again():
    field = bipole(15, 100) + bipole(15, 108, 600) + blob(-20, 200, 150, 2)
    maps = maps_of(field, field)
    srs = reports(
        (1, 2150, 15, 100, "beta-gamma"),
        (2, 2150, 15, 108, "beta"),
        (3, 2151, 15, 100, "beta"),
        (4, 2150, -20, 230, "beta"),
    )
    table = maps.sun.regions(srs)
    found = table.to_dataframe().query("noaa > 0").set_index("noaa").sort_index()
    assert found.rotation.to_dict() == {1: 2150, 2: 2150, 3: 2151}
    assert found.mount_wilson.tolist() == ["beta-gamma", "beta", "beta"]
    assert found.unsigned_flux[3] == pytest.approx(found.unsigned_flux[[1, 2]].sum())
    assert table.missed_groups == [4]
    plage = table.isel(region=table.latitude < 0)
    assert plage.noaa.values.tolist() == [0, -1]
    assert set(hc.meanings(plage.kind).values) == {"plage"}

    turned = maps.chunk(latitude=100).isel(latitude=slice(None, None, -1))
    xr.testing.assert_equal(turned.sun.regions(srs), table)
    patches = maps.patches.extract("strong_field", table)
    alone = maps.patches.extract("strong_field", table.isel(region=table.noaa == 2))
    xr.testing.assert_equal(alone, patches.isel(patch=patches.region == alone.region[0]))
    assert alone.pixels.max() * 2500 == pytest.approx(1.4 * 600, rel=0.05)
    with pytest.raises(hc.InputError, match="strong_field"):
        maps.patches.extract("sunspot", table)


def test_the_ends_of_a_map_and_its_gaps_are_not_trusted():
    field = blob(10, 1, 900) - blob(10, 358, 900) + bipole(-10, 90) + bipole(-10, 180)
    field[:, 184:190] = np.nan
    table = maps_of(field).sun.regions().sortby("carrington_longitude")
    assert table.reliable.values.tolist() == [False, False, True, False]
    assert (table.longitude_max - table.longitude_min).max() < 15
    assert (table.mount_wilson_estimate != "").values.tolist() == table.reliable.values.tolist()


def test_log_r_coarse_is_schrijvers_sum():
    from scipy.ndimage import gaussian_filter, maximum_filter, minimum_filter

    field = bipole(17, 100, apart=2)
    line = (maximum_filter(1.4 * field, 3) > 150) & (minimum_filter(1.4 * field, 3) < -150)
    height, width = 4.04, 5.81  # Mm
    weight = gaussian_filter(1.0 * line, (6.16 / height, 6.16 / width))
    expected = (weight * abs(1.4 * field)).sum() * height * width / 1.45**2
    table = maps_of(field).sun.regions()
    assert table.log_r_coarse.item() == pytest.approx(np.log10(expected), abs=0.01)
    assert "log_r" not in table


def test_the_job_on_real_maps(data, tmp_path, cli):
    srs, folder = data / "catalogs/mount_wilson_1996_2026.csv", tmp_path / "maps"
    folder.mkdir()
    for rotation in range(2146, 2152):
        name = f"hmi.Synoptic_Mr_small.{rotation}.fits"
        (folder / name).write_bytes((data / "sun/synoptic/hmi" / name).read_bytes())
    with fits.open(folder / name, disable_image_compression=True) as file:
        start = file.fileinfo(1)["datLoc"]
    content = bytearray((folder / name).read_bytes())
    content[start : start + 1024] = b"\x7f" * 1024
    (folder / name).write_bytes(content)

    ended = cli("sun", folder, "--srs", srs, "--out", tmp_path / "out")
    assert "damaged compressed pixels" in ended.output
    summary = json.loads((tmp_path / "out/summary.json").read_text())
    assert [name in line for line in summary["skipped"]] == [True]
    assert (summary["frames"], summary["clusters"]) == (5, 3)
    table = pd.read_csv(tmp_path / "out/regions.csv")
    assert ((table.label >= 0) == (table.reliable & (table.kind == "spot_group"))).all()
    assert table.query("label >= 0").groupby("label").log_r_coarse.mean().is_monotonic_increasing
    assert (table.query("noaa > 0 and obeys_hale >= 0").obeys_hale == 1).mean() > 0.85

    row = table.loc[table.unsigned_flux.idxmax()]
    masks = hc.open(tmp_path / "out/result.zarr", group="masks").sel(rotation=row.rotation)
    assert (masks.region_number == row.region_number).sum() / 129_600 * 1e6 == pytest.approx(
        row.area
    )

    hc.ingest(folder, tmp_path / "maps.zarr")
    model = tmp_path / "out/model.zarr"
    hc.run_sun(tmp_path / "maps.zarr", tmp_path / "again", srs=srs, model=model)
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "again/regions.csv"), table)


def test_maps_too_coarse_for_a_strong_field_or_an_estimate(data, tmp_path):
    summary = hc.run_sun(data / "sun/synoptic/wso/WSO.1960.F.txt", tmp_path)
    assert summary["regions"] == 0
    assert "too coarse" in summary["headline"][1]
    table = hc.read_synoptic(data / "sun/synoptic/gong/cr2050.fits.gz").sun.regions()
    assert table.reliable.any()
    assert table.complex_probability.isnull().all()
