import subprocess
import sys

import astropy.units as u
import numpy as np
import pytest
import sunpy.map
from astropy.time import Time

import heliocube as hc
from heliocube.geometry import frames
from heliocube.io.images import ingest_images, open_images, to_map, to_sequence


def sky(image, row, column):
    point = image.pixel_to_world(column * u.pix, row * u.pix)
    return point.Tx.arcsec, point.Ty.arcsec


def test_export_restores_the_time_keywords(write):
    cards = {"T_OBS": "2006.06.29_00:03:30_TAI", "T_REC": "2006.06.29_00:00:00_TAI"}
    image = to_map(hc.read_images(write(**cards, **{"DATE-OBS": "2006-06-29T00:00:27"})))
    assert {key: image.meta[key] for key in cards} == cards
    assert image.date.isot == "2006-06-29T00:00:27.000"
    assert image.reference_date.isot == "2006-06-29T00:02:57.000"


@pytest.mark.parametrize(
    "change",
    [
        lambda ds: ds.isel(x=slice(10, 50), y=slice(5, 40)),
        lambda ds: ds.isel(x=slice(0, None, 2)),
        lambda ds: ds.isel(y=slice(None, None, -1)),
        lambda ds: ds.coarsen(y=2, x=1).mean(),
        lambda ds: ds.isel(x=slice(60, 4, -2)).coarsen(y=2).mean().transpose("x", "y", "time"),
    ],
)
def test_a_marked_pixel_keeps_its_sky_position(keywords, change):
    pixels = np.zeros((64, 64))
    pixels[20:22, 40] = 1
    source = sunpy.map.Map(pixels, keywords(size=64, CROTA2=30.0, CRVAL1=12.0, CRVAL2=-7.0))
    image = to_map(change(hc.read_images(source)))
    row, column = (axis.mean() for axis in np.nonzero(image.data))
    assert sky(image, row, column) == pytest.approx(sky(source, 20.5, 40), abs=0.01)


def test_each_frame_keeps_its_geometry_through_a_store(keywords, tmp_path):
    changes = [
        {"CRPIX1": 8.1 + n, "DSUN_OBS": 1.47e11 + n * 1e9, "CRLT_OBS": 3.0 * n} for n in range(3)
    ]
    maps = [
        sunpy.map.Map(np.full((16, 16), n, float), keywords(minutes, **changes[n]))
        for n, minutes in enumerate([192, 0, 96])
    ]
    ingest_images(sunpy.map.MapSequence(maps), tmp_path / "store")
    ds = open_images(tmp_path / "store").sortby("time", ascending=False)
    for source in maps:
        image = to_map(ds, time=source.date)
        assert (type(image), image.unit) == (type(source), source.unit)
        np.testing.assert_array_equal(image.data, source.data)
        point = source.pixel_to_world(11 * u.pix, 5 * u.pix)
        point = point.transform_to("heliographic_stonyhurst")
        assert image.wcs.world_to_pixel(point) == pytest.approx((11, 5), abs=0.01)


def test_choosing_frames_and_masks(write, tmp_path):
    write(0), write(96), write(600, "continuum")
    ds = hc.read_images(tmp_path)
    for time in ("2002-03-31T03:30+02:00", Time("2002-03-31T09:00"), 1):
        assert to_map(ds, time=time).data[0, 0] == 96
    assert to_map(ds, "continuum").data[0, 0] == 600
    assert [image.data[0, 0] for image in to_sequence(ds)] == [0, 96]
    mask = to_map(ds.assign(strong=ds.magnetogram > 50).isel(time=1), "strong")
    assert mask.data.all()
    assert to_map(ds, (ds.magnetogram > 50).astype("i1"), time=0).data.dtype == np.int8
    with pytest.raises(hc.InputError, match="2 frames; choose one"):
        to_map(ds)
    with pytest.raises(hc.InputError, match="none of these frames has a continuum"):
        to_map(ds, "continuum", time=0)
    with pytest.raises(hc.InputError, match="must be one of 'continuum', 'magnetogram'"):
        to_map(ds, "doppler")
    with pytest.raises(hc.InputError, match="not evenly spaced"):
        to_map(ds.isel(x=[0, 1, 5]), time=0)


def test_a_maps_mask_is_missing_data(keywords):
    source = sunpy.map.Map(np.ones((16, 16)), keywords(), mask=np.eye(16, dtype=bool))
    np.testing.assert_array_equal(hc.read_images(source).magnetogram[0].isnull(), source.mask)


STALE_TABLES = """
import os, sys
from astropy.utils.iers import iers
import heliocube as hc
from heliocube.io.images import to_map
iers.download_file = lambda *args, **kwargs: os._exit(7)
iers.conf.auto_max_age = -100_000
to_map(hc.read_images(sys.argv[1])).center.transform_to("heliographic_carrington")
"""


def test_stale_leap_seconds_start_no_download(write):
    assert subprocess.run([sys.executable, "-c", STALE_TABLES, write()]).returncode == 0


def test_a_time_far_from_every_frame_is_refused(write):
    ds = hc.read_images(write())
    with pytest.raises(hc.InputError, match=r"within 1D of 2012.*nearest is at 2002-03-31T00:00"):
        ds.sun.to_map(time="2012-03-31")
    assert ds.sun.to_map(time="2002-04-05", tolerance="6D").date.isot.startswith("2002-03-31")
    with pytest.raises(hc.InputError, match="there is no frame 3"):
        ds.sun.to_map(time=3)


def test_cutouts_give_maps(write, tmp_path):
    write(0, TARPNUM=5), write(96, TARPNUM=5, size=20)
    tree = hc.read_cutouts(tmp_path)
    assert to_map(tree, time="2002-03-31T01:30").data.shape == (20, 20)
    assert to_map(tree, time=0).meta["TARPNUM"] == 5
    assert [image.data[0, 0] for image in to_sequence(tree)] == [0, 96]


def test_a_field_in_other_units_goes_out_in_gauss(write):
    ds = hc.read_images(write(96))
    ds["magnetogram"] = (ds.magnetogram / 10).assign_attrs(units="mT")
    assert to_map(ds).data[0, 0] == pytest.approx(96)


def test_a_reprojected_map_can_be_declared(keywords):
    source = sunpy.map.Map(np.full((16, 16), 50.0), keywords(INSTRUME="HMI"))
    moved = source.reproject_to(source.wcs)
    moved.meta.pop("BUNIT", None)
    with pytest.raises(hc.InputError, match="say which with observable="):
        hc.read_images(moved)
    ds = hc.read_images(moved, observable="magnetogram", instrument="HMI")
    assert ds.magnetogram[0, 8, 8] == 50
    ours, theirs = (frames(cube)[0] for cube in (ds, hc.read_images(source)))
    assert ours.field_factor == 1.4
    np.testing.assert_allclose(ours.locate(5, 9), theirs.locate(5, 9), rtol=1e-4)
    assert hc.read_images(moved, observable="continuum").has_continuum.item()
