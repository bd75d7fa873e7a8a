"""Real MDI and HMI files, against catalogs and header values."""

import re
import shutil

import numpy as np
import pandas as pd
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


@pytest.fixture(scope="module")
def disks(data):
    return hc.read_images(data / "sun/mdi").sun.regions(srs=data / "catalogs/srs").to_dataframe()


def test_the_limb_and_the_umbrae_of_2002(table):
    rows = table.to_dataframe().set_index("noaa")
    assert not rows.reliable[9876]
    assert rows.spot_area[9876] == 0
    assert rows.unsigned_flux.idxmax() == 9885
    # Debrecen's. The histogram's cut gave 254, 57 and 19.
    assert rows.umbra_area[[9885, 9887, 9886]].tolist() == pytest.approx([161, 85, 41], rel=0.4)


def test_real_groups_are_whole_and_obey_hales_law(disks, data):
    assert disks.query("noaa == 11112").flux_imbalance.item() < 0.2
    bipoles = disks.query("noaa > 0 and obeys_hale >= 0")
    assert len(bipoles) > 20
    assert bipoles.obeys_hale.mean() > 0.85
    assert bipoles.tilt.median() > 0  # Joy's law
    assert (disks.query("noaa == 0").kind == 0).all()
    (path,) = data.glob("sun/sharp/*13561*magnetogram*")
    assert hc.read_images(path).sun.regions().flux_imbalance < 0.3


def test_log_r_of_a_binned_frame_is_nan(pair):
    binned = pair.coarsen(x=2, y=2).mean()
    assert binned.sun.regions().log_r.isnull().all()
    assert binned.sun.r_value().log_r.isnull()


def test_the_passage_of_11158(data, tmp_path):
    paths = sorted(data.glob("sun/harp377/*"))[30:]
    table = hc.read_cutouts(paths).sun.regions()
    rows = table.to_dataframe().set_index("source_file")
    assert [set(rows[name]) for name in ("harp", "noaa", "track")] == [{377}, {11158}, {1}]
    good = rows[rows.reliable]
    assert 55 < good.longitude.max() < 62
    assert (good.log_r > 4.5).all()
    assert good.emergence_rate[1:].notna().all()
    header = {path.name: fits.getval(path, "USFLUX", 1) for path in paths}
    ratio = (good.unsigned_flux / pd.Series(header)).dropna()
    assert (ratio / ratio.median() - 1).abs().max() < 0.2

    hc.ingest(paths[:6], tmp_path / "in.zarr")
    xr.testing.assert_equal(
        hc.open(tmp_path / "in.zarr").sun.regions(), table.isel(region=slice(6))
    )


def test_deltas_of_real_sharps(data):
    rows = hc.read_cutouts(data / "sun/sharp").sun.regions().to_dataframe().set_index("noaa")
    assert rows.has_delta[[11158, 14182, 14221, 14275]].tolist() == [1, 0, 0, 0]
