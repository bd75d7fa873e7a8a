from dataclasses import replace

import pytest

import heliocube as hc
from heliocube.geometry import frames, view_from_earth
from heliocube.io.images.cards import Cards
from heliocube.missions.imagers import imager_of

LEGACY = {
    "INSTRUME": "MDI",
    "DSNAME": "prog:mdi,level:lev1.8,series:fd_M_96m_01d[3376]",
    "T_OBS": "2002.03.31_17:36:30_TAI",
    "DATE": "2002-04-12",
}


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({}, "old"),
        ({"DATE": "12/04/02"}, "old"),
        ({"DATE": "2007-10-14"}, "old"),
        ({"DATE": "2007-10-15"}, "current"),
        ({"DATE": "", "T_OBS": "2008.01.01_00:00:30_TAI"}, "current"),
        ({"NOTE1": "Lev 1.8.1 created by fdmagcal"}, "current"),
        ({"NOTE1": "Lev 1.8 created by fdmagcal on Tue Nov  6 03:01:09 2007."}, "current"),
        ({"DATE": "2009-01-01", "DSNAME": "prog:mdi,level:lev1.5,series:fd_M_96m_01d"}, "old"),
    ],
)
def test_only_files_from_before_the_recalibration_are_old(changes, expected):
    header = Cards.from_meta(LEGACY | changes)
    assert imager_of(header).calibration(header) == expected


@pytest.mark.parametrize(
    ("changes", "factor"),
    [
        ({}, 1),
        ({"calibration": "old"}, 1.7),
        ({"instrument": "HMI"}, 1.4),
        ({"instrument": "HMI", "field_component": "radial"}, 1),
        ({"instrument": "another"}, 1),
    ],
)
def test_fields_come_to_one_scale(changes, factor):
    assert view_from_earth("2011-01-01", **changes)[0].field_factor == factor


def test_routine_quality_bits_are_not_corrupt():
    (mdi,) = view_from_earth("2011-01-01")
    hmi = replace(mdi, instrument="HMI")
    assert [replace(mdi, quality=q).corrupt for q in (0x200, 0x600, 0x1C, 2**31)] == [0, 0, 1, 1]
    assert [replace(hmi, quality=q).corrupt for q in (0, 0x10400, 0x200, 2**31)] == [0, 0, 1, 1]


def test_the_real_frame_that_is_cut_off_is_the_corrupt_one(data):
    ds = hc.read_images(str(data / "sun/awkward/*_s.fits"))
    found = {frame.has_continuum: frame.corrupt for frame in frames(ds)}
    assert found == {True: True, False: False}
