import dataclasses
import pickle

import astropy.units as u
import numpy as np
import pytest
import sunpy.map
import xarray as xr
from astropy.coordinates import SkyCoord, angular_separation
from astropy.time import Time
from astropy.utils import iers
from hypothesis import given, settings
from hypothesis import strategies as st
from sunpy.coordinates import HeliographicStonyhurst, propagate_with_solar_surface, sun
from sunpy.sun.models import differential_rotation

from heliocube import InputError
from heliocube import geometry as g


@pytest.fixture(autouse=True)
def offline():
    with iers.conf.set_temp("auto_download", False), iers.conf.set_temp("auto_max_age", None):
        yield


def soho(time="2002-03-31T17:36", **changes):
    """A rolled, off-centre frame from an observer who is not at Earth."""
    (frame,) = g.view_from_earth([time], 256, roll_angle=31.0, reference_x=125.2, reference_y=129.9)
    carrington, distance = frame.observer_carrington_longitude - 0.3, frame.observer_distance * 0.99
    return dataclasses.replace(
        frame,
        observer_carrington_longitude=carrington,
        observer_distance=distance,
        observer_longitude=float(g.stonyhurst_longitude(frame.time, carrington, distance)),
        **changes,
    )


def cutout():
    centre = {"reference_latitude": -21.0, "reference_longitude": 10.0}
    return soho(projection="CEA", scale_x=500.0, scale_y=432.0, roll_angle=0.0, **centre)


def sunpy_twin(frame):
    kinds = ("CRLN-CEA", "CRLT-CEA") if frame.is_cea else ("HPLN-TAN", "HPLT-TAN")
    header = {
        "ctype1": kinds[0], "ctype2": kinds[1], "cunit1": "deg", "cunit2": "deg",
        "crpix1": frame.reference_x + 1, "crpix2": frame.reference_y + 1,
        "crval1": frame.reference_longitude, "crval2": frame.reference_latitude,
        "cdelt1": frame.scale_x / 3600, "cdelt2": frame.scale_y / 3600, "crota2": frame.roll_angle,
        "date-obs": str(frame.time), "rsun_ref": frame.solar_radius,
        "crln_obs": frame.observer_carrington_longitude, "crlt_obs": frame.observer_latitude,
        "dsun_obs": frame.observer_distance,
    }  # fmt: skip
    return sunpy.map.Map(np.zeros(frame.shape), header)


def on_sun(frame, row, column):
    twin = sunpy_twin(frame)
    point = twin.pixel_to_world(column * u.pix, row * u.pix)
    return point.transform_to(HeliographicStonyhurst(obstime=twin.date, rsun=twin.rsun_meters))


ROWS, COLUMNS = np.random.default_rng(0).uniform(50, 205, (2, 200))
FRAMES = [soho(), soho(roll_angle=180.0), soho(scale_x=-8.0, scale_y=7.0), cutout()]


def test_ephemeris_matches_sunpy():
    hours = np.random.default_rng(0).integers(0, 30 * 8766, 60)
    times = np.datetime64("1995-01-01", "ns") + hours.astype("timedelta64[h]")
    earth, when = g.earth_ephemeris(times), Time(times)
    assert np.abs(earth.latitude - sun.B0(when).deg).max() < 0.002
    assert np.abs(g.wrap_longitude(earth.carrington_longitude - sun.L0(when).deg)).max() < 0.002
    assert np.abs(earth.carrington_rotation - sun.carrington_rotation_number(when)).max() < 1e-5
    np.testing.assert_allclose(earth.distance, sun.earth_distance(when).to_value(u.m), rtol=1e-5)


def test_ephemeris_does_not_depend_on_the_batch():
    times = np.array(["1999-01-05T03", "NaT", "2011-06-01"], "datetime64[ns]")
    together = np.array(g.earth_ephemeris(times))
    np.testing.assert_array_equal(together.T, [g.earth_ephemeris(time) for time in times])
    assert np.isnan(together[:, 1]).all()
    assert g.earth_ephemeris(times[:0]).distance.shape == (0,)


def test_rotation_and_distance_match_sunpy_and_astropy():
    latitude = np.linspace(-80, 80, 9)
    turned = differential_rotation(2 * u.day, latitude * u.deg, frame_time="synodic").deg
    np.testing.assert_allclose(g.rotate_longitude(170, latitude, 172800), turned - 190, atol=1e-6)
    a, b, c, d = np.random.default_rng(1).uniform(-90, 90, (4, 50)) * [[1], [4], [1], [4]]
    expected = np.degrees(angular_separation(*np.radians([b, a, d, c])))
    np.testing.assert_allclose(g.angular_distance(a, b, c, d), expected, atol=1e-6)


@pytest.mark.parametrize("frame", FRAMES)
def test_positions_match_sunpy(frame):
    ours, theirs = frame.locate(ROWS, COLUMNS), on_sun(frame, ROWS, COLUMNS)
    np.testing.assert_allclose(ours.latitude, theirs.lat.deg, atol=1e-5)
    np.testing.assert_allclose(ours.longitude, theirs.lon.deg, atol=1e-3)
    twin = sunpy_twin(frame)
    carrington = theirs.transform_to("heliographic_carrington")
    np.testing.assert_allclose(
        g.wrap_longitude(frame.carrington_longitude(ours.longitude) - carrington.lon.deg),
        0,
        atol=1e-5,
    )
    normal = theirs.cartesian / theirs.cartesian.norm()
    sight = twin.observer_coordinate.cartesian - normal * twin.rsun_meters
    np.testing.assert_allclose(ours.mu, normal.dot(sight) / sight.norm(), atol=1e-6)
    np.testing.assert_allclose(frame.to_pixel(*ours[:2]), [ROWS, COLUMNS], atol=1e-6)


@pytest.mark.parametrize("frame", FRAMES)
def test_area_matches_sunpys_corners(frame):
    def corner(down, right):
        point = on_sun(frame, ROWS + down, COLUMNS + right).cartesian
        return point / point.norm() * 696.0

    sides = [corner(0.01, 0) - corner(-0.01, 0), corner(0, 0.01) - corner(0, -0.01)]
    expected = sides[0].cross(sides[1]).norm() / 0.02**2
    np.testing.assert_allclose(frame.locate(ROWS, COLUMNS).area, expected, rtol=1e-4)


def test_the_disk_holds_a_hemisphere():
    (frame,) = g.view_from_earth("2002-03-31")
    surface = frame.locate()
    assert surface.mu.dtype == np.float32
    assert (frame.disk() != np.isfinite(surface.mu)).sum() < 10
    assert np.nansum(surface.area) == pytest.approx(frame.hemisphere_area, rel=0.03)
    assert frame.disk(0.5).sum() == pytest.approx(np.pi * (frame.radius_pixels / 2) ** 2, rel=1e-3)
    assert np.isnan(frame.to_pixel(0, 120)).all()


@pytest.mark.parametrize("first", [soho(), cutout()])
def test_rotating_pixels_matches_sunpy(first):
    second = soho("2002-04-01T11:12", roll_angle=180.0, reference_x=130.0)
    start = on_sun(first, ROWS, COLUMNS)
    start = SkyCoord(start.lon, start.lat, 696 * u.Mm, frame=start.frame.replicate_without_data())
    twin = sunpy_twin(second)
    with propagate_with_solar_surface():
        column, row = twin.wcs.world_to_pixel(start.transform_to(twin.coordinate_frame))
    np.testing.assert_allclose(first.rotate_pixels(second, ROWS, COLUMNS), [row, column], atol=5e-3)
    grid = np.indices(first.shape, float)[:, 60:200, 60:200]
    whole = np.array(first.rotate_pixels(second))
    assert whole.dtype == np.float32
    np.testing.assert_allclose(
        whole[:, 60:200, 60:200], first.rotate_pixels(second, *grid), atol=1e-3
    )


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(60, 100), st.sampled_from([1, 2, 5]), st.booleans(), st.sampled_from([1, 2, 3]))
def test_crop_stride_flip_and_coarsen_keep_positions(start, step, flip, binning):
    frame = soho()
    rows, columns = np.indices(frame.shape, float)
    cube = xr.Dataset(
        {"row": (("y", "x"), rows), "column": (("y", "x"), columns)}, g.cube_coords([frame])
    )
    cut = cube.isel(x=slice(start, 190, step), y=slice(70, 190))
    cut = cut.isel(y=slice(None, None, -1 if flip else 1))
    cut = cut.coarsen(y=binning, boundary="trim").mean()
    (view,) = g.frames(cut.isel(time=0))
    expected = frame.locate(cut.row.values, cut.column.values)
    np.testing.assert_allclose(view.locate()[:3], expected[:3], atol=1e-3)
    np.testing.assert_allclose(view.locate().area, expected.area * step * binning, rtol=1e-4)


def test_frames_survive_a_cube_and_a_pickle():
    series = [soho(quality=512), cutout()]
    back = pickle.loads(pickle.dumps(g.frames(xr.Dataset(coords=g.cube_coords(series)))))
    assert list(map(repr, back)) == list(map(repr, series))


def test_lost_geometry_is_refused():
    cube = xr.Dataset(coords=g.cube_coords([soho()]))
    with pytest.raises(InputError, match="x is not evenly spaced"):
        g.frames(cube.isel(x=[0, 1, 5]))
    with pytest.raises(InputError, match="lacks scale_x"):
        g.frames(cube.drop_vars("scale_x"))
