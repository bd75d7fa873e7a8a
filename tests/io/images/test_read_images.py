import gzip
import os
import resource
import time

import dask
import numpy as np
import pytest
import xarray as xr
from astropy.io import fits
from hypothesis import given, settings
from hypothesis import strategies as st

import heliocube as hc
from heliocube.geometry import AU, frames
from heliocube.io.images import DamagedFileError, is_fits, read_any
from heliocube.io.images.pixels import read_file


def spot(frame, latitude, longitude):
    row, column = frame.to_pixel(latitude, longitude)
    rows, columns = np.indices(frame.shape)
    return np.exp(-((rows - row) ** 2 + (columns - column) ** 2) / 8).astype(np.float32)


def centre(ds, name):
    image, (frame,) = np.nan_to_num(ds[name].squeeze().values), frames(ds)
    row, column = ((axis * image).sum() / image.sum() for axis in np.indices(image.shape))
    return frame.locate(row, column)[:2]


def test_time_is_mid_exposure_in_utc(write):
    times = {"T_OBS": "2006.06.29_00:03:30_TAI", "T_REC": "2006.06.29_00:00:00_TAI"}
    start = {"DATE-OBS": "2006-06-29T00:00:27", "INTERVAL": 300}
    ds = hc.read_images(write(**times, **start))
    assert ds.time[0] == np.datetime64("2006-06-29T00:02:57")
    assert ds.slot_time[0] == np.datetime64("2006-06-28T23:59:27")
    assert hc.read_images(write(T_OBS=None, **start)).time == ds.time


def test_both_families_of_observer_agree(write):
    standard = hc.read_images(write()).compute()
    none = {"CRLN_OBS": None, "CRLT_OBS": None, "DSUN_OBS": None}
    legacy = hc.read_images(write(**none, OBS_L0=347.2, OBS_B0=-6.6, OBS_DIST=1.478e11 / AU))
    np.testing.assert_allclose(frames(legacy)[0].locate(), frames(standard)[0].locate(), rtol=1e-6)
    stonyhurst = {"HGLN_OBS": standard.observer_longitude.item(), "CRLN_OBS": None}
    xr.testing.assert_allclose(hc.read_images(write(**stonyhurst)), standard)
    with pytest.warns(hc.HeliocubeWarning, match="lost.fits: no observer"):
        lost = hc.read_images(write(name="lost.fits", **none))
    assert lost.observer_distance.item() == pytest.approx(0.989 * AU, rel=1e-3)


@pytest.mark.parametrize(
    "roll",
    [
        {"CROTA2": 180.0},
        {"CROTA2": None, "P_ANGLE": -180.0},
        {"CROTA2": None, "SOLAR_P": 180.0},
        {"CROTA2": None, "PC1_1": -1.0, "PC2_2": -1.0},
        {"CDELT1": None, "CDELT2": None, "CD1_1": -16.0, "CD2_2": -16.0},
    ],
)
def test_an_upside_down_spot_keeps_its_place(write, roll):
    image = spot(frames(hc.read_images(write(size=128)))[0], 20, 30)
    ds = hc.read_images(write(image=image[::-1, ::-1], **roll))
    assert centre(ds, "magnetogram") == pytest.approx((20, 30), abs=0.01)


def test_legacy_roll_is_minus_the_p_angle(write):
    assert hc.read_images(write(CROTA2=None, SOLAR_P=-3.1)).roll_angle == 3.1


def test_the_continuum_is_rotated_onto_the_magnetogram(write):
    pointing = {"CROTA2": 180.0, "CRPIX1": 130.0}
    (later,) = frames(hc.read_images(write(90, "continuum", 256, **pointing)))
    turned = 30 + 13.07 * 90 / 1440  # The synodic rate at this latitude.
    paths = [write(0, size=256), write(90, "continuum", image=spot(later, 20, turned), **pointing)]
    ds = hc.read_images(paths)
    assert ds.sizes["time"] == 1
    assert centre(ds, "continuum") == pytest.approx((20, 30), abs=0.03)
    assert hc.read_images(paths, tolerance="1h").has_continuum.values.tolist() == [False, True]


def test_the_nearest_continuum_wins_and_none_is_lost(write, tmp_path):
    for minutes in (0, 96, 192):
        write(minutes)
    for minutes in (60, 100, 600):
        write(minutes, "continuum", 16)
    ds = hc.read_images(tmp_path)
    assert ds.has_magnetogram.values.tolist() == [True, False, True, True, False]
    np.testing.assert_allclose(ds.continuum[:, 8, 8], [np.nan, 60, 100, np.nan, 600], rtol=1e-5)
    np.testing.assert_array_equal(ds.magnetogram[:, 8, 8], [0, np.nan, 96, 192, np.nan])


def test_the_unit_decides_the_observable(write):
    ds = hc.read_images(write(name="continuum.fits", CONTENT="Continuum", BUNIT="Mx / cm2"))
    assert ds.has_magnetogram.item()
    assert not ds.has_continuum.item()


def test_of_two_versions_the_recalibrated_one_is_kept(write, tmp_path):
    write(name="a.fits", DPC_OBSR="FD_Magnetogram")
    write(name="b.fits", image=np.ones((16, 16)))
    ds = hc.read_images(tmp_path)
    assert ds.magnetogram.mean() == 1
    assert ds.attrs["notes"] == ["a.fits: left out, as another magnetogram has the same time"]


@pytest.mark.parametrize("compression", [None, "RICE_1", "GZIP_2", "gz"])
def test_blank_is_nan_however_the_file_is_packed(tmp_path, keywords, compression):
    raw = np.arange(256, dtype=np.int16).reshape(16, 16)
    raw[:, 7:9] = -32768
    header, path = fits.Header(keywords()), tmp_path / "a.fits"
    if compression in (None, "gz"):
        hdu = fits.PrimaryHDU(raw, header)
    else:
        hdu = fits.CompImageHDU(raw, header, compression_type=compression)
    hdu.header.update(BLANK=-32768, BSCALE=2.5, BZERO=-100.0)
    hdu.writeto(path)
    if compression == "gz":
        path.with_name("a.fits.gz").write_bytes(gzip.compress(path.read_bytes()))
        path.unlink()
    expected = np.where(raw < 0, np.nan, raw * 2.5 - 100)
    np.testing.assert_array_equal(hc.read_images(tmp_path).magnetogram[0], expected)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.sampled_from([16, 32]), st.integers(0, 31), st.integers(1, 70), st.integers(0, 99))
def test_rice_decoding_matches_astropys_coding(tmp_path_factory, width, bits, columns, seed):
    rng, limit = np.random.default_rng(seed), 2 ** min(bits, width - 1)
    image = rng.integers(-limit, limit, (5, columns)).astype(f"i{width // 8}")
    image[1], image[2, ::7] = 3, np.iinfo(image.dtype).min
    path = tmp_path_factory.mktemp("rice") / "a.fits"
    fits.CompImageHDU(image).writeto(path)
    np.testing.assert_array_equal(read_file(str(path), image.shape), image.astype(np.float32))


def test_damaged_pixels_name_their_file(tmp_path, keywords):
    path = tmp_path / "a.fits"
    image = np.random.default_rng(0).integers(-999, 999, (64, 64), np.int32)
    fits.CompImageHDU(image, fits.Header(keywords(size=64))).writeto(path)
    whole = path.read_bytes()
    for filler in (b"\0", b"\xff", b"\x5a"):
        path.write_bytes(whole[:-5000] + filler * 5000)
        with pytest.raises(DamagedFileError, match=r"a\.fits: has damaged"):
            hc.read_images(path).compute()


def enlarge(content):
    return content.replace(b"NAXIS1  =                   16", b"NAXIS1  =           2000000000")


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda content: b"", "is empty"),
        (lambda content: content[:1000], "cut off inside its header"),
        (lambda content: content[:3000], "cut off: 904 bytes"),
        (lambda content: b"<html>Not found</html>", "not a FITS file"),
        (gzip.compress, "is gzipped"),
        (enlarge, "claims an image of 2000000000 x 16"),
    ],
)
def test_a_broken_file_is_refused_alone_and_skipped_in_a_folder(write, spoil, cause):
    bad, _ = write(0), write(96)
    bad.write_bytes(spoil(bad.read_bytes()))
    with pytest.raises(hc.InputError, match=f"{bad.name}: .*{cause}"):
        hc.read_images(bad)
    with pytest.warns(hc.HeliocubeWarning, match=cause):
        ds = hc.read_images(bad.parent)
    assert ds.magnetogram.mean() == 96
    assert [line.partition(":")[0] for line in ds.attrs["skipped"]] == [str(bad)]


def test_a_cut_off_gzip_file_is_refused_on_opening(write, tmp_path):
    path = tmp_path / "a.fits.gz"
    noise = np.random.default_rng(0).random((64, 64))
    path.write_bytes(gzip.compress(write(image=noise).read_bytes(), mtime=0)[:-900])
    with pytest.raises(hc.InputError, match="cut off"):
        hc.read_images(path)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"T_OBS": "9999.01.01_00:00:00_TAI", "DATE-OBS": None}, "no observation time: '9999"),
        ({"CDELT1": 0.0}, "no usable pointing"),
        ({"CRPIX2": None}, "no usable pointing"),
        ({"DSUN_OBS": 1.0}, "absurd observer"),
        ({"CRLT_OBS": 1e9}, "absurd"),
        ({"CTYPE1": "RA---TAN"}, "has axes RA---TAN"),
        ({"PC1_1": 1.0, "PC1_2": 0.3}, "sheared"),
        ({"BUNIT": "m/s", "CONTENT": "DOPPLERGRAM"}, "Dopplergram"),
        ({"BUNIT": "T", "CONTENT": "MAGNETOGRAM"}, "convert it to gauss"),
        ({"BUNIT": "DN", "INSTRUME": "AIA_3"}, "not known to be"),
        ({"image": np.zeros((3, 16, 16))}, "not one image"),
    ],
)
def test_an_unusable_header_is_refused_with_its_cause(write, changes, cause):
    with pytest.raises(hc.InputError, match=cause):
        hc.read_images(write(**changes))


def test_other_shapes_and_scales_are_listed_not_mixed(write, tmp_path):
    write(0), write(96), write(1, size=32), write(2, size=8), write(3, CDELT1=9, CDELT2=9)
    (tmp_path / "README.txt").write_text("My images")
    ds = read_any(tmp_path)
    assert ds.magnetogram[:, 0, 0].values.tolist() == [0, 96]
    assert len(ds.attrs["skipped"]) == 3
    assert ds.attrs["notes"] == ["README.txt: left out, as it is not a FITS file"]


def test_a_job_reads_each_instrument_as_its_own_cube(write, tmp_path):
    write(0), write(96), write(2, INSTRUME="HMI", size=32), write(3, INSTRUME="HMI", HARPNUM=7)
    tree = read_any(tmp_path)
    sizes = {name: cube.sizes["time"] for name, cube in tree.children.items()}
    assert sizes == {"HMI": 1, "MDI": 2, "harp7_20020331T000300": 1}
    assert tree.attrs["skipped"] == []


def test_is_fits_goes_by_name_or_content(write, tmp_path):
    (tmp_path / "a.csv").write_text("time,speed")
    assert is_fits(write(name="frame.0001"))
    assert not is_fits(tmp_path / "a.csv")
    with pytest.raises(hc.InputError, match=r"a\.csv: is not a FITS file"):
        hc.read_images(tmp_path / "a.csv")


def test_a_large_folder_is_lazy_and_holds_no_handles(write, reads, no_compute):
    first = write()
    content = first.read_bytes()
    for n in range(1, 2000):
        stamp = f"2003.01.{1 + n // 1440:02}_{n // 60 % 24:02}:{n % 60:02}".encode()
        first.with_name(f"{n}.fits").write_bytes(content.replace(b"2002.03.31_00:00", stamp))
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (128, limits[1]))
    try:
        with no_compute():
            ds = hc.read_images(first.parent)
        assert not reads
        assert len(ds.__dask_graph__()) == 2 * 2000
        ds.sel(time="2003-01-01T10:00:00").compute()
        assert reads == [str(first.with_name("600.fits"))]
        dask.compute(ds.magnetogram.max(), ds.magnetogram.min("x"))
        assert len(reads) == 1 + 2000
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)


def test_a_rewritten_file_is_a_new_array(write):
    before = hc.read_images(write()).magnetogram.data.name
    assert hc.read_images(write(image=np.ones((16, 16)))).magnetogram.data.name != before


def test_a_file_replaced_after_opening_is_never_read(write):
    path = write()
    ds, status = hc.read_images(path), path.stat()
    time.sleep(0.02)  # File times tick every few milliseconds.
    write(96, name=path.name)
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    with pytest.raises(hc.InputError, match="has changed since it was opened; reopen") as raised:
        ds.compute()
    assert not isinstance(raised.value, DamagedFileError)
    assert hc.read_images(path).magnetogram.mean() == 96


@pytest.mark.parametrize("compression", ["RICE_1", "GZIP_2"])
def test_zblank_is_nan(tmp_path, keywords, compression):
    raw = np.arange(256, dtype=np.int32).reshape(16, 16)
    raw[:, 7] = -999
    header, path = fits.Header(keywords(QBLANK=-999)), tmp_path / "a.fits"
    fits.CompImageHDU(raw, header, compression_type=compression).writeto(path)
    path.write_bytes(path.read_bytes().replace(b"QBLANK", b"ZBLANK"))
    expected = np.where(raw < 0, np.nan, raw)
    np.testing.assert_array_equal(hc.read_images(path).magnetogram[0], expected)


def test_a_name_that_is_not_utf8_is_read_and_stored(write, tmp_path):
    path = write(name=os.fsdecode(b"caf\xe9.fits"))
    hc.ingest(path, tmp_path / "store")
    assert hc.open(tmp_path / "store").source_file.item() == "caf\ufffd.fits"


def test_a_map_of_the_whole_sun_is_no_cutout(write):
    axes = {"CTYPE1": "CRLN-CEA", "CTYPE2": "CRLT-CEA", "CUNIT1": "deg", "CUNIT2": "deg"}
    assert hc.read_images(write(**axes, CDELT1=1.0, CDELT2=1.0)).projection == "CEA"
    for read in (hc.read_images, hc.read_cutouts):
        with pytest.raises(hc.InputError, match=r"whole Sun.*read_synoptic"):
            read(write(**axes, CDELT1=22.5, CDELT2=7.0))
