"""Every real wind file is read with checked values, or refused with its cause."""

import gzip
import io
import re

import cdflib
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import heliocube as hc
from heliocube.errors import HeliocubeWarning, InputError
from heliocube.variables import attrs

REFUSED = ["asc_hdf4/*", "cdaweb_cdf/omni_hro2s*", "tables/*expected.csv"]
# The files of test_real_spacecraft.py, and a table of labels that is no time series.
ELSEWHERE = [
    *("ace_hourly_cdf/*", "coho/*", "dscovr/*", "inner_heliosphere/*", "omniweb/*"),
    *("saved_by_users/*", "spacecraft/*", "swpc/*.json", "wind_spacecraft/*", "labelled/*"),
]
# A pattern, the cadence, a variable, its column in the rows, and the column of its flag.
TEXT = [
    ("asc_text/ACE_MAG*", "1h", "Bn", 10, 22),
    ("asc_text/ACE_SWICS*", "1h", "FetoO", 32, 33),
    ("asc_text/ACE_swepam*", "1h", "proton_temp", 9, None),
    ("asc_text/SWICS*", "1D", "O7to6", 17, 19),
    ("cdaweb_text/AC_H0_MFI*", "16s", "Bgsm_z", 4, None),
    ("cdaweb_text/AC_H0_SWE*", "64s", "y_dot_GSM", 4, None),
    ("cdaweb_text/AC_K1*", "1h", "proton_speed", 3, None),
    ("hapi/*", "1h", "Bmag", 1, None),
    ("swpc/*mag*.txt", "1min", "Bmag", 10, 6),
    ("swpc/*swepam*.txt", "1min", "proton_temp", 9, 6),
    ("tables/ace_1999*", "1h", "O7to6", 5, None),
    ("tables/*2004.csv", "1h", "proton_speed", 4, None),
]
CDF = [
    ("cdaweb_cdf/ac_h0s_mfi*", "16s", "Bmag", "Magnitude"),
    ("cdaweb_cdf/ac_h0s_swe*", "64s", "proton_temp", "Tpr"),
    ("cdaweb_cdf/ac_h3s*", "2h", "FetoO", "FetoO"),
    ("cdaweb_cdf/ac_k2*", "1h", "Bmag", "Magnitude"),
    ("cdaweb_cdf/omni_coho*", "1h", "Bn", "BN"),
]


@pytest.fixture(scope="module")
def wind(data):
    return data / "wind"


def check(ds, cadence, name, expected):
    """The grid is regular, no value is invented, and next to none is lost."""
    assert (ds.time.diff("time") == pd.Timedelta(cadence)).all()
    assert ds.time.dtype == "M8[ns]"
    assert (ds[name].dtype, ds[name].attrs) == (np.float32, attrs(name))
    found, expected = ds[name].dropna("time").values, np.float32(expected)
    assert np.isin(found, expected).all()
    assert 0.995 * len(expected) <= len(found) <= len(expected)
    assert (found[0], found[-1]) == (expected[0], expected[-1])


def test_no_file_is_left_untested(wind):
    patterns = [*REFUSED, *ELSEWHERE, "omni2/*", *(case[0] for case in TEXT + CDF)]
    assert {path for pattern in patterns for path in wind.glob(pattern)} == set(wind.glob("*/*"))


@pytest.mark.parametrize("pattern", REFUSED)
def test_files_without_wind_are_refused(wind, pattern):
    (path,) = wind.glob(pattern)
    with pytest.raises(InputError, match=f"{path.name}: it holds no solar-wind variable"):
        hc.read_wind(path)


@pytest.mark.filterwarnings("ignore:Flags or valid ranges removed most of FetoO")
@pytest.mark.parametrize(("pattern", "cadence", "name", "column", "flag"), TEXT)
def test_text_files(wind, pattern, cadence, name, column, flag):
    for path in wind.glob(pattern):
        rows = "\n".join(re.findall(r"(?m)^\d.*", path.read_text().replace(",", " ")))
        table = pd.read_csv(io.StringIO(rows), sep=r"\s+", header=None)
        good = (table[column] > -900) & (flag is None or table[flag] == 0)
        check(hc.read_wind(path), cadence, name, table[column][good])


@pytest.mark.parametrize(("pattern", "cadence", "name", "theirs"), CDF)
def test_cdf_files(wind, pattern, cadence, name, theirs):
    for path in wind.glob(pattern):
        cdf, ds = cdflib.CDF(path), hc.read_wind(path)
        values = cdf.varget(theirs)
        check(ds, cadence, name, values[values > -1e30])
        first = cdflib.cdfepoch.to_datetime(cdf.varget("Epoch")[0])[0]
        assert abs(ds.time[0] - first) <= pd.Timedelta(cadence) / 2


def test_omni2(wind):
    omni = hc.read_wind(wind / "omni2")
    assert (omni.sizes["time"], int(omni.proton_speed.count()), omni.source) == (
        122712,
        122520,
        "OMNI",
    )
    assert round(float(omni.proton_speed.mean()), 2) == 438.56
    # OMNI is largely ACE, an hour later, so its vectors must have ACE's signs and sizes.
    ace = hc.read_wind(wind / "tables" / "ace_2002_2004.csv")
    for name in ("Br", "Bt", "Bn", "Bgsm_z", "x_dot_RTN", "y_dot_RTN", "z_dot_RTN", "y_dot_GSE"):
        assert xr.corr(ace[name], omni[name].shift(time=-1)) > 0.85, name


def test_the_tables_keep_their_hours(wind):
    path = wind / "tables" / "ace_2002_2004.csv"
    plain = pd.read_csv(path, index_col="time", parse_dates=True)
    ours = hc.read_wind(path).reset_coords(drop=True).to_dataframe().dropna(how="all")
    assert (ours.index == plain.index).all()
    np.testing.assert_allclose(ours[list(plain)], plain, rtol=1e-7)
    assert int(hc.read_wind(wind / "tables" / "ace_1999_2010.csv").Bmag.count()) >= 61_410


@pytest.mark.parametrize(("frame", "tolerance"), [("gse", 0.004), ("gsm", 0.006)])
def test_rotations_give_the_teams_own_components(wind, frame, tolerance):
    table = pd.read_csv(wind / "tables" / "ace_2002_2004.csv", index_col="time", parse_dates=True)
    ds = hc.read_wind(table[[name for name in table if frame in name.lower()]])
    ours = ds.to_dataframe().loc[table.index]
    for name, size in (
        ("Br", "Bmag"),
        ("Bt", "Bmag"),
        ("Bn", "Bmag"),
        ("z_dot_RTN", "proton_speed"),
    ):
        assert ((ours[name] - table[name]).abs() / table[size]).quantile(0.9) < tolerance, name
    assert "Bmag" not in ds


def test_the_2010_files_merge_and_the_daily_one_is_set_aside(wind):
    with (
        pytest.warns(HeliocubeWarning, match="Set aside SWICS_data_1day.txt"),
        pytest.warns(HeliocubeWarning, match=r"removed most of FetoO \(5,169 of 6,962\)"),
    ):
        ds = hc.read_wind(wind / "asc_text")
    assert (ds.sizes["time"], ds.swics_version, int(ds.FetoO.count())) == (8760, "3.0", 1793)
    assert ds.isel(time=1)[["Bn", "proton_speed"]].to_dataarray().values.tolist() == pytest.approx(
        [1.312, 271.82]
    )
    assert (ds.SW_type.dtype, ds.SW_type[0]) == (np.int8, 1)
    # Of the file's 6,962 values, two fall in one hour.
    assert int(hc.read_wind(wind / "asc_text" / "ACE_SWICS*", quality="all").FetoO.count()) == 6961


def test_the_16_and_64_second_listings_meet_at_64_seconds(wind):
    ds = hc.read_wind(wind / "cdaweb_text" / "*221460.txt")
    assert ds.time[1] - ds.time[0] == np.timedelta64(64, "s")
    listing = (wind / "cdaweb_text" / "AC_H0_MFI_221460.txt").read_text()
    first = np.float64(re.findall(r"25-08-2018 00:00:\S+ +(\S+)", listing))
    assert (len(first), float(ds.Bgsm_x[0])) == (4, pytest.approx(first.mean()))
    assert (ds.Bn_count.median(), float(ds.x_dot_GSM[0])) == (4, pytest.approx(-337.968))


def test_overlapping_swics_files_and_the_browse_fraction(wind):
    paths = sorted(wind.glob("cdaweb_cdf/ac_h3s*"))
    ds = hc.read_wind(paths[::-1])
    early, late = (hc.read_wind(path).FetoO.reset_coords(drop=True) for path in paths)
    xr.testing.assert_equal(ds.FetoO.reset_coords(drop=True), early.combine_first(late))
    assert "Dropped 3,068 duplicate rows" in ds.notes[-1]
    assert hc.read_wind(wind / "cdaweb_text" / "AC_K1*").He4toprotons[0] == np.float32(0.02512)


@pytest.mark.parametrize("pattern", ["cdaweb_cdf/ac_k2*", "omni2/*2003*", "asc_text/ACE_MAG*"])
def test_gzipped_and_cut_off_copies(wind, tmp_path, pattern):
    (path,) = wind.glob(pattern)
    content = path.read_bytes()
    (tmp_path / "copy.gz").write_bytes(gzip.compress(content, 1))
    xr.testing.assert_equal(hc.read_wind(tmp_path / "copy.gz"), hc.read_wind(path))
    (tmp_path / "cut").write_bytes(content[: len(content) // 2 + 60])
    with pytest.raises(InputError, match=r"cut: .*cut off"):
        hc.read_wind(tmp_path / "cut")


def test_the_real_hdf4_layout(wind):
    (path,) = wind.glob("asc_hdf4/*")
    from pyhdf.HDF import HDF
    from pyhdf.VS import VS

    table = VS(HDF(str(path))).attach("EPAM_data_1day")
    expected = np.array([row[8] for row in table.read(27)])
    ds = hc.read_wind(path, columns={"P1": "protons"})
    np.testing.assert_array_equal(ds.protons, np.where(expected < -999, np.nan, expected))
    assert ds.time[0] == np.datetime64("1997-08-14")


def test_a_sunpy_time_series():
    import astropy.units as u
    from sunpy.timeseries import GenericTimeSeries

    table = pd.DataFrame({"Np": [5e6, 6e6]}, pd.date_range("2003-10-29", periods=2, freq="h"))
    ds = hc.read_wind([GenericTimeSeries(table, units={"Np": u.m**-3})])
    assert ds.proton_density.values.tolist() == [5, 6]
