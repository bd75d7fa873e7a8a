import os

import astropy.units as u
import numpy as np
import pytest
import xarray as xr
from astropy.io import fits
from sunpy.coordinates import sun

import heliocube as hc
from heliocube.io import synoptic
from heliocube.io.synoptic import read_synoptic


def write_map(path, rotation, values=None, **cards):
    """Write a map with a spot of 500 G at latitude 30.9 and longitude 102.5."""
    if values is None:
        values = np.zeros((36, 72), np.float32)
        values[27, 20] = 500
    header = {
        "TELESCOP": "SDO/HMI",
        "CTYPE1": "CRLN-CEA",
        "CTYPE2": "CRLT-CEA",
        "CDELT1": -360 / values.shape[1],
        "CDELT2": 0.123,
        "CRVAL1": 360.0 * rotation - 180,
        "CAR_ROT": rotation,
    }
    fits.writeto(path, values, fits.Header(header | cards))
    return path


def peak(maps):
    field = maps["Br"].isel(rotation=0).compute()
    at = field.isel(field.argmax(...))
    return round(float(at["latitude"])), float(at["longitude"]), float(at)


def test_a_planted_spot_keeps_its_place_whatever_the_header(tmp_path):
    plain = read_synoptic(write_map(tmp_path / "a.fits", 2100))
    assert plain["Br"].chunks[0] == (1,)
    assert peak(plain) == (32, 102.5, 500)

    turned = np.roll(plain["Br"].values[0], -26, axis=1)
    cards = {"TELESCOP": "NSO-GONG", "CDELT1": 5.0, "CRVAL1": 310.0}
    hourly = read_synoptic(write_map(tmp_path / "b.fits", 2100, turned, **cards))
    assert peak(hourly) == peak(plain)
    assert "spans two rotations" in hourly.attrs["notes"][0]

    sight = read_synoptic(write_map(tmp_path / "hmi.Synoptic_Ml.2100.fits", 2100))
    assert peak(sight)[2] == pytest.approx(500 / np.sqrt(1 - (55 / 36 - 1) ** 2))


def test_bad_files_are_skipped_with_their_cause(tmp_path):
    write_map(tmp_path / "a.fits", 2101)
    write_map(tmp_path / "b.fits", 2100)
    write_map(tmp_path / "c.fits", 2100)
    write_map(tmp_path / "d.fits", 2102, TELESCOP="NSO-GONG")
    write_map(tmp_path / "e.fits", 2103, CDELT1=0.03)
    (tmp_path / "f.txt").write_text("CT2104:360 1.0 2.0")
    with pytest.warns(hc.HeliocubeWarning):
        maps = read_synoptic(tmp_path)
    assert maps["rotation"].values.tolist() == [2100, 2101]
    told = " ".join(maps.attrs["skipped"])
    for cause in "2100 is in b.fits", "is GONG 72 x 36", "not a map of the whole", "has 2 values":
        assert cause in told
    with pytest.raises(hc.InputError, match="read_images"):
        read_synoptic(tmp_path / "e.fits")


def test_a_text_chart_with_touching_numbers(tmp_path):
    values = np.random.default_rng(0).uniform(-1500, 999, (73, 30)).round(3)
    labels = [f"CT2000:{longitude:03}" for longitude in range(360, 0, -5)] + ["CT2001:360"]
    rows = ("".join(f"{value:9.3f}" for value in row) for row in values)
    (tmp_path / "chart.txt").write_text("\n".join(map(" ".join, zip(labels, rows, strict=True))))
    field = read_synoptic(tmp_path)["Br"][0]
    assert field["longitude"].values.tolist() == list(range(0, 360, 5))
    recorded = field * np.cos(np.radians(field["latitude"])) * 100
    np.testing.assert_allclose(recorded, values[:0:-1, ::-1].T, rtol=1e-5)
    (tmp_path / "chart.txt").write_text((tmp_path / "chart.txt").read_text().split("CT2000:100")[0])
    with pytest.raises(hc.InputError, match="cut off"):
        read_synoptic(tmp_path)


def test_meridian_times_agree_with_sunpy():
    rotation, longitude = np.array([1932, 2096, 2285]), np.array([360.0, 17.0, 200.0])
    expected = sun.carrington_rotation_time(rotation, longitude * u.deg).utc.datetime64
    assert abs(synoptic.meridian_time(rotation, longitude) - expected).max() < np.timedelta64(
        30, "s"
    )


def test_maps_out_keep_the_place_and_come_back(tmp_path):
    maps = read_synoptic([write_map(tmp_path / f"{n}.fits", n) for n in (2100, 2101)])
    for cube in maps, maps.isel(latitude=slice(9, None, 2), longitude=slice(40, 10, -1)):
        out = synoptic.to_map(cube, rotation=2101)
        y, x = np.unravel_index(out.data.argmax(), out.data.shape)
        place = out.wcs.pixel_to_world(x, y)
        assert (round(place.lat.deg), place.lon.deg) == (32, pytest.approx(102.5))
    assert synoptic.to_map(maps, time=maps["time"].values[1]).meta["car_rot"] == 2101
    again = read_synoptic(synoptic.to_sequence(maps).maps)
    xr.testing.assert_equal(again.drop_vars("source_file"), maps.drop_vars("source_file"))
    with pytest.raises(hc.InputError, match="no map of rotation"):
        synoptic.to_map(maps, time="1999-01-01")
    with pytest.raises(hc.InputError, match="no map at position 2101"):
        synoptic.to_map(maps, "Br", 2101)


def test_ingest_in_any_order_and_twice(tmp_path):
    files = [write_map(tmp_path / f"{n}.fits", n) for n in (2100, 2101, 2102)]
    store = tmp_path / "maps.zarr"
    assert synoptic.ingest_synoptic(files[1:], store)["added"] == 2
    assert synoptic.ingest_synoptic(files, store)["added"] == 1
    assert synoptic.ingest_synoptic(read_synoptic(files), store)["added"] == 0
    stored = synoptic.open_synoptic(store)
    assert stored["Br"].chunks[0] == (1, 1, 1)
    xr.testing.assert_equal(stored, read_synoptic(files))
    with pytest.raises(hc.InputError, match="is GONG"):
        synoptic.ingest_synoptic(write_map(tmp_path / "g.fits", 2103, TELESCOP="GONG"), store)


def test_real_maps(data):
    folder = data / "sun/synoptic"
    for path in (
        folder / "hmi_native/hmi.Synoptic_Mr_small.2150.fits",
        folder / "gong/cr2050.fits.gz",
    ):
        assert synoptic.is_synoptic(path)
        np.testing.assert_array_equal(read_synoptic(path)["Br"][0], fits.getdata(path))
    assert not synoptic.is_synoptic(data / "sun/sharp")

    # Two observatories saw one Sun, so a flip or a shift of either grid would show.
    wso = read_synoptic(folder / "wso/WSO.2110.F.txt")["Br"][0]
    hmi = read_synoptic(folder / "hmi/hmi.Synoptic_Mr_small.2110.fits")["Br"][0].fillna(0).values
    coarse = np.roll(hmi, 5, axis=1).reshape(30, 12, 72, 10).mean(axis=(1, 3))
    likeness = [
        np.corrcoef(np.roll(coarse, n, 1).ravel(), wso.values.ravel())[0, 1] for n in (-1, 0, 1)
    ]
    assert likeness[1] == max(likeness) > 0.6


def test_a_map_replaced_after_opening_is_never_read(tmp_path):
    maps = read_synoptic(write_map(tmp_path / "a.fits", 2100))
    other = write_map(tmp_path / "b.fits", 2101, np.ones((36, 72), np.float32))
    os.utime(other, (0, 0))
    other.replace(tmp_path / "a.fits")
    with pytest.raises(hc.InputError, match="has changed since it was opened; reopen"):
        maps.compute()


def test_maps_that_prove_unreadable_are_left_out_of_their_batch(tmp_path):
    files = [
        write_map(tmp_path / f"{n}.fits", n, np.full((36, 72), n, np.float32))
        for n in range(2100, 2107)
    ]
    maps = read_synoptic(files)
    for path in files[0], files[4]:
        os.utime(path, (0, 0))
    done = synoptic.ingest_synoptic(maps, tmp_path / "maps.zarr")
    first, second = done["skipped"]
    assert "2100.fits" in first
    assert "2104.fits" in second
    stored = synoptic.open_synoptic(tmp_path / "maps.zarr")
    assert stored["rotation"].values.tolist() == [2101, 2102, 2103, 2105, 2106]
    assert (stored["Br"] == stored["rotation"]).all()


def test_a_writer_that_came_between_is_not_repeated(tmp_path):
    path, store = write_map(tmp_path / "a.fits", 2100), tmp_path / "maps.zarr"

    def overtaken(batches):
        hc.ingest(path, store)
        return batches

    with pytest.raises(hc.InputError, match="another process"):
        hc.ingest(path, store, track=overtaken)
    assert hc.open(store)["rotation"].values.tolist() == [2100]


def test_any_name_of_a_file_is_recorded(tmp_path):
    path = write_map(tmp_path / "a.fits", 2100)
    assert read_synoptic(tmp_path.glob("*.fits")).attrs["inputs"] == [str(path)]
    path = path.rename(tmp_path / os.fsdecode(b"caf\xe9.fits"))
    hc.ingest(path, tmp_path / "maps.zarr")
    assert hc.open(tmp_path / "maps.zarr")["source_file"].values.tolist() == ["caf?.fits"]
