"""Every real file is read with checked values, or refused with its cause."""

import warnings

import astropy.units as u
import numpy as np
import pytest
import sunpy.map
import xarray as xr
from astropy.io import fits
from astropy.time import Time

import heliocube as hc
from heliocube.geometry import frames, wrap_longitude
from heliocube.io.images import read_any, to_map

OTHER_FOLDERS = ("harp377", "mdi_with_hmi", "synoptic")
REFUSED = {
    "fd_V_01h.fits": "Dopplergram",
    "hmi.sharp_720s.5692.20150623_000000_TAI.magnetogram.fits": "no keywords",
    "hmi.sharp_cea_720s.7115.20170901_220000_TAI.continuum.fits": "no keywords",
    "hmi.sharp_cea_720s.7115.20170906_120000_TAI.continuum.fits": "no keywords",
    "mdi.smarp_cea_96m.13520.20100714_124800_TAI.bitmap.fits": "bitmap",
}


@pytest.fixture(scope="module")
def sun(data):
    return data / "sun"


@pytest.fixture(scope="module")
def usual(sun):
    """The files that astropy and the standard keywords describe."""
    files = [path for path in sorted(sun.glob("*/*")) if path.name not in REFUSED]
    files = [path for path in files if path.parent.name not in OTHER_FOLDERS]
    return [path for path in files if not path.name.startswith("smdi")]


def quietly(call, *args):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return call(*args)


def only(ds):
    return "magnetogram" if ds.has_magnetogram.item() else "continuum"


def test_pixels_times_and_observers_match_astropy(usual):
    assert len(usual) == 39
    for path in usual:
        ds = hc.read_images(path)
        expected, header = quietly(lambda path: fits.getdata(path, header=True), path)
        is_continuum = "continuum" in path.name or "_ic" in path.name.lower()
        assert only(ds) == ("continuum" if is_continuum else "magnetogram"), path
        assert ds[only(ds)].dtype == np.float32
        np.testing.assert_allclose(ds[only(ds)][0], expected, rtol=1e-6, atol=1e-5, err_msg=path)
        stamp = header["T_OBS"].removesuffix("_TAI").replace(".", "-", 2).replace("_", "T")
        assert ds.time.values[0] == Time(stamp, scale="tai").utc.datetime64, path
        assert ds.observer_latitude == header.get("OBS_B0", header.get("CRLT_OBS"))
        assert abs(ds.observer_longitude) < 0.3
        assert ds.instrument == ("HMI" if path.name.startswith("hmi") else "MDI")
        assert ds.field_component == ("radial" if ".Br." in path.name else "line_of_sight")
        assert (ds.calibration == "old") == (path.name == "fd_M_96m_01.fits")


def test_positions_match_sunpy_where_the_header_is_standard(usual):
    for path in [path for path in usual if "_TAI" in path.name and "continuum" not in path.name]:
        theirs, (frame,) = quietly(sunpy.map.Map, path), frames(hc.read_images(path))
        row, column = np.multiply(frame.shape, [0.7, 0.3])
        point = theirs.pixel_to_world(column * u.pix, row * u.pix)
        point = point.transform_to("heliographic_carrington")
        ours = frame.locate(row, column)
        assert ours.latitude == pytest.approx(point.lat.deg, abs=1e-4), path
        assert frame.carrington_longitude(ours.longitude) == pytest.approx(point.lon.deg, abs=1e-4)


def test_the_rest_are_refused_with_their_cause(sun):
    for name, cause in REFUSED.items():
        (path,) = sun.glob(f"*/{name}")
        with pytest.raises(hc.InputError, match=f"^[^ ]*{name}: .*{cause}"):
            hc.read_images(path)


def test_the_mdi_folder_has_one_pair(sun):
    ds = hc.read_images(sun / "mdi")
    assert ds.has_continuum.values.tolist() == [False, False, True, False, True, False]
    assert ds.has_magnetogram.values.tolist() == [True, True, True, True, False, True]
    pair = ds.isel(time=2)
    assert pair.time == np.datetime64("2002-03-31T17:35:58")
    assert pair.continuum_time == np.datetime64("2002-03-31T17:35:28")
    assert frames(pair)[0].radius_pixels == pytest.approx(489.4618, abs=0.01)
    assert frames(pair)[0].field_factor == 1.7
    np.testing.assert_array_equal(pair.continuum, fits.getdata(sun / "mdi" / "fd_Ic_6h_01d.fits"))
    assert ds.continuum[0].isnull().all()
    assert ds.roll_angle[-1] == 3.0978


def limb(image):
    """Measure the centre and radius of the bright disk."""
    rows, columns = np.nonzero(image > 0.3 * np.nanmax(image))
    return columns.mean(), rows.mean(), np.sqrt(rows.size / np.pi)


def test_the_quick_look_pair(sun):
    with pytest.warns(hc.HeliocubeWarning, match="smdi_igram_fd_20090728_1914.fts.*no observer"):
        ds = hc.read_images(str(sun / "awkward" / "smdi*"))
    (frame,) = frames(ds)
    assert frame.time == np.datetime64("2009-07-28T17:41")
    assert frame.continuum_time == np.datetime64("2009-07-28T19:14")
    assert (frame.roll_angle, frame.calibration) == (180, "uncalibrated")
    assert frame.observer_distance == pytest.approx(1.504e11, rel=1e-3)
    raw = fits.getdata(sun / "awkward" / "smdi_maglc_fd_20090728_1741.fts")
    field = ds.magnetogram[0].values
    # The crop circle holds this many pixels, as DATAVALS says in the calibrated files.
    assert np.isfinite(field).sum() == 798020
    np.testing.assert_array_equal(field[frame.disk()], raw[frame.disk()])
    x, y, radius = limb(fits.getdata(sun / "awkward" / "smdi_igram_fd_20090728_1914.fts"))
    assert (frame.reference_x, frame.reference_y) == pytest.approx((x, y), abs=0.2)
    assert frame.radius_pixels == pytest.approx(radius, abs=1.5)
    # Its noise on the current scale is that of a calibrated five-minute frame.
    other = fits.getdata(sun / "mdi" / "mdi.fd_M_96m_lev182.20101015_000000_TAI.data.fits")
    centre = np.s_[412:612, 412:612]
    assert field[centre].std() * frame.field_factor == pytest.approx(other[centre].std(), rel=0.2)


def test_stale_keywords_of_reduced_frames_are_not_used(sun):
    ds = hc.read_images(str(sun / "awkward" / "*_s.fits"))
    for frame in frames(ds):
        assert frame.roll_angle == pytest.approx(180)
        assert frame.radius_pixels == pytest.approx(496.1 / 8, abs=0.1)
        assert (frame.reference_x, frame.reference_y) == pytest.approx((63.5, 63.44), abs=0.15)
        assert frame.observer_distance < 0.975 * 1.496e11
    assert ds.continuum[0, 100:].isnull().all()


@pytest.mark.parametrize(
    "name",
    [
        "mdi/fd_M_96m_01.fits",
        "mdi/fd_Ic_6h_01d.fits",
        "mdi/mdi.fd_M_96m_lev182.20110401_000000_TAI.data.fits",
        "awkward/smdi_maglc_fd_20090728_1741.fts",
        "awkward/mdi_fd_M_96m_01d.5874.0005_s.fits",
        "hmi/hmi.M_720s_nrt.20180820_090000_TAI.fits",
        "sharp/hmi.sharp_cea_720s.13777.20250921_150000_TAI.continuum.fits",
        "smarp/mdi.smarp_cea_96m.13520.20100714_124800_TAI.magnetogram.fits",
    ],
)
def test_a_map_reads_like_its_file_and_comes_back_whole(sun, name):
    ds, source = quietly(hc.read_images, sun / name), quietly(sunpy.map.Map, sun / name)
    before = source.data.copy()
    assert ds.source_file == name.partition("/")[2]
    ds = ds.drop_vars("source_file")
    xr.testing.assert_allclose(quietly(hc.read_images, source), ds, atol=1e-4)
    np.testing.assert_array_equal(source.data, before)
    exported = to_map(ds, only(ds))
    assert type(exported) is type(source)
    back = hc.read_images(exported).drop_vars("start_time")
    xr.testing.assert_allclose(back, ds.drop_vars("start_time"), rtol=1e-12, atol=1e-8)


def test_a_map_that_sunpy_turned_upright_is_upright(sun):
    source = quietly(sunpy.map.Map, sun / "awkward" / "mdi_fd_M_96m_01d.5874.0005_s.fits")
    turned = quietly(lambda: source.rotate(180 * u.deg, order=0))
    assert wrap_longitude(hc.read_images(turned).roll_angle.item()) == pytest.approx(0, abs=1e-3)


def test_a_binned_legacy_map_keeps_the_measured_scale(sun):
    source = quietly(sunpy.map.Map, sun / "mdi" / "fd_Ic_6h_01d.fits")
    binned = quietly(source.resample, [256, 256] * u.pix)
    assert frames(hc.read_images(binned))[0].radius_pixels == pytest.approx(489.46 / 4, abs=0.01)


@pytest.mark.parametrize(("folder", "count"), [("sharp", 8), ("sharp_radial", 7), ("smarp", 1)])
def test_cutouts_form_a_tree(sun, folder, count):
    tree = hc.read_cutouts(sun / folder)
    assert len(tree.children) == count
    assert tree.attrs["skipped"] == []
    assert list(read_any(sun / folder).children) == list(tree.children)
    for cube in tree.children.values():
        assert cube.has_magnetogram.item()
        assert cube.has_continuum.item() == (folder != "smarp")
        assert 11000 < cube.cutout_noaa.item() < 15000


def test_a_bare_segment_takes_the_keywords_of_its_record(sun):
    tree = hc.read_cutouts(sun / "sharp_radial")
    path = sun / "sharp_radial" / "hmi.sharp_cea_720s.7115.20170906_120000_TAI.continuum.fits"
    np.testing.assert_array_equal(tree["harp7115_20170906T115927"].continuum[0], fits.getdata(path))
    assert path.name in tree.attrs["notes"][0]


def test_cutouts_and_disks_are_kept_apart(sun):
    with pytest.raises(hc.InputError, match=r"8 different cutouts.*read_cutouts"):
        hc.read_images(sun / "sharp")
    with pytest.raises(hc.InputError, match="not a cutout"):
        hc.read_cutouts(sun / "hmi")
    with pytest.warns(hc.HeliocubeWarning, match="is HMI 1024 x 1024"):
        assert hc.read_images([sun / "mdi", sun / "hmi"]).sizes["time"] == 6
    assert len(read_any(sun / "awkward").attrs["skipped"]) == 4


def test_a_cutout_pixel_has_jsocs_size(sun):
    path = sun / "smarp" / "mdi.smarp_cea_96m.13520.20100714_124800_TAI.magnetogram.fits"
    ds, bitmap = hc.read_images(path), str(path).replace("magnetogram", "bitmap")
    (frame,) = frames(ds)
    inside = fits.getdata(bitmap, uint=False) > 36
    flux = (np.abs(ds.magnetogram[0].values) * frame.locate().area)[inside].sum() * 1e16
    assert flux == pytest.approx(fits.getval(path, "USFLUXL", 1), rel=1e-4)
