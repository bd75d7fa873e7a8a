"""Real MDI and HMI files, against catalogs and header values."""

import re
import shutil

import numpy as np
import pytest
import xarray as xr
from astropy.io import fits

import heliocube as hc
from heliocube.geometry import angular_distance

# Position in NOAA's summary 6.4 hours later, Debrecen's area 11 hours earlier, and the class in
# the summary before.
GROUPS = {
    9884: (-19, 11, 158, "beta"),
    9885: (10, -14, 1009, "beta-gamma-delta"),
    9886: (11, -30, 198, "beta"),
    9887: (1, -37, 428, "beta"),
    9888: (-13, -46, 347, "beta"),
}


@pytest.fixture(scope="module")
def table(pair, data):
    return pair.sun.regions(srs=data / "catalogs/srs")


def spot_area(cube, **options):
    spots = cube.sun.stara(**options) > 0
    return (spots * cube.sun.geometry().pixel_area).sum().item() / (2 * np.pi * 696**2) * 1e6


def test_the_five_large_groups_of_2002_are_five_rows(table):
    for noaa, (latitude, longitude, area, kind) in GROUPS.items():
        row = table.isel(region=table.noaa == noaa).squeeze("region")
        then = longitude - 13.3 * 6.4 / 24
        assert angular_distance(row.latitude.item(), row.longitude.item(), latitude, then) < 4
        assert row.spot_area == pytest.approx(area, rel=0.2)
        assert row.mount_wilson.item() == kind
    assert table.spot_area.sum() == pytest.approx(2225, rel=0.2)
    assert 0.1 < table.umbra_area.sum() / table.spot_area.sum() < 0.4


def test_spot_areas_match_the_reference_recipe(pair, data):
    assert spot_area(pair, spot_radius="50 arcsec") == pytest.approx(2165, rel=0.03)
    uneven = hc.read_images(data / "sun/mdi/mdi.fd_ic.20101015_230100_TAI.data.fits").compute()
    assert spot_area(uneven) == pytest.approx(484, rel=0.03)


def test_the_2002_pair_upside_down_gives_the_same_regions(table, data, tmp_path):
    for name in "fd_Ic_6h_01d.fits", "fd_M_96m_01.fits":
        path = shutil.copyfile(data / "sun/mdi" / name, tmp_path / name)
        raw = {"do_not_scale_image_data": True, "ignore_blank": True}
        with fits.open(path, "update", output_verify="ignore", **raw) as (hdu, *_):
            hdu.data[:] = hdu.data[::-1, ::-1].copy()
            header = hdu.header
            header["P_ANGLE"] = header["SOLAR_P"] = 180.0
            for key, side in {"X0": 1023, "Y0": 1023, "CRPIX1": 1025, "CRPIX2": 1025}.items():
                header[key] = side - header[key]
    turned = hc.read_images(tmp_path).sun.regions(srs=data / "catalogs/srs")
    xr.testing.assert_allclose(turned, table, rtol=1e-3, atol=1e-3)


def test_the_large_groups_of_1999_keep_their_tracks(data):
    cube = hc.read_images(sorted(data.glob("sun/mdi/*19991211*")))
    named = cube.sun.regions(srs=data / "catalogs/srs")
    blind = named.drop_vars("noaa").sun.track()
    for noaa in 8785, 8788, 8790, 8792, 8793, 8794, 8795:
        first, second = blind.track[named.noaa == noaa]
        assert first == second
    rows = cube.sun.regions().to_dataframe()
    before, after = (frame.set_index("track") for _, frame in rows.groupby("time"))
    large = before[before.unsigned_flux > 1e22]
    assert len(large) == 5
    assert after.unsigned_flux[large.index].tolist() == pytest.approx(
        [*large.unsigned_flux], rel=0.25
    )


def header_r_value(path):
    # One of the cards is malformed, so the text is read and not the parsed header.
    value = re.search(rb"R_VALUE = *([\d.]+) ", path.read_bytes()[:57600])
    return value and float(value[1])


def test_jsoc_reproduces_every_header(data):
    paths = [*data.glob("sun/sharp/*magnetogram*"), *data.glob("sun/smarp/*magnetogram*")]
    known = {path: value for path in paths if (value := header_r_value(path)) is not None}
    assert len(known) >= 8
    for path, value in known.items():
        assert hc.read_images(path).compute().sun.r_value("jsoc").log_r.item() == pytest.approx(
            value, abs=1e-3
        )


def test_each_sharp_is_one_region_where_its_header_puts_it(data):
    found = hc.read_cutouts(data / "sun/sharp").sun.regions()
    headers = [fits.getheader(path, 1) for path in data.glob("sun/sharp/*magnetogram*")]
    headers.sort(key=lambda header: header["T_REC"])
    assert found.latitude.values == pytest.approx([h["LAT_FWT"] for h in headers], abs=1)
    assert found.longitude.values == pytest.approx([h["LON_FWT"] for h in headers], abs=1)


def test_moon_r_values_from_debrecen_and_from_stara_agree(pair, table, data):
    own = pair.sun.regions(srs=data / "catalogs/srs", r_method="moon")
    spots = data / "catalogs/debrecen/sDPD2002.txt"
    listed = pair.sun.regions(srs=data / "catalogs/srs", r_method="moon", debrecen=spots)
    large = table.noaa.isin(list(GROUPS))
    np.testing.assert_allclose(listed.log_r[large], own.log_r[large], atol=0.05)
    assert np.corrcoef(own.log_r[large], table.log_r[large])[0, 1] > 0.8


def test_flares_of_2002(table, data):
    lists = hc.read_events(sorted(data.glob("catalogs/goes/*")))
    found = table.sun.flares(lists, "5 d").to_dataframe().set_index("noaa")
    lines = (data / "catalogs/goes/goes-xrs-report_2002.txt").read_text().splitlines()
    for noaa in GROUPS:
        own = [x for x in lines if x[80:85].strip() == str(noaa)]
        count = sum("0203311736" <= x[5:11] + x[13:17] < "0204051736" for x in own)
        assert found.flare_count[noaa] == count
    assert found.flare_count.max() > 3
    between = table.assign(time=table.time + np.timedelta64(1000, "D"))
    assert (between.sun.flares(lists).flare_count == -1).all()
