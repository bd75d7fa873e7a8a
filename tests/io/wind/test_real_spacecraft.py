"""Other spacecraft's real files, and users' own, against cdflib, pandas and xarray."""

import json

import cdflib
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import heliocube as hc
from heliocube import missions
from heliocube.errors import HeliocubeWarning, InputError

COHO_FIELD = {"Br": "BR", "Bt": "BT", "Bn": "BN", "proton_density": "protonDensity"}
COHO_PLACE = {"observer_latitude": "heliographicLatitude"}
INNER = {"proton_speed": "ProtonSpeed", "Bmag": "B", "observer_distance": "radialDistance"}
OUTER = {"Bmag": "ABS_B", "observer_distance": "heliocentricDistance"}
# A pattern, the source, and our names to the file's.
CDF = [
    ("coho/psp*", "PSP", COHO_FIELD | COHO_PLACE | INNER | {"proton_temp": "protonTemp"}),
    ("coho/solo*", "Solar Orbiter", COHO_FIELD | COHO_PLACE | INNER | {"y_dot_RTN": "VT"}),
    ("coho/helios1*", "Helios 1", COHO_FIELD | {"proton_speed": "flowSpeed", "Bmag": "B"}),
    ("coho/uy*", "Ulysses", COHO_FIELD | COHO_PLACE | OUTER | {"proton_speed": "plasmaFlowSpeed"}),
    ("coho/voyager1*", "Voyager 1", COHO_FIELD | OUTER | {"proton_speed": "V"}),
    ("ace_hourly_cdf/*", "ACE", {"Bmag": "Magnitude", "Bgse_z": "BGSEc"}),
    ("inner_heliosphere/psp*", "PSP", {"Bn": "psp_fld_l2_mag_RTN_1min"}),
    ("wind_spacecraft/wi_h0s*", "Wind", {"Bgsm_z": "BGSM"}),
    ("wind_spacecraft/wi_k0_mfi*", "Wind", {"Bmag": "BF1", "Bgse_z": "BGSEc"}),
]
BLANKS, LISTING = {"sep": r"\s+", "header": None}, {"sep": r"\s+", "header": None, "comment": "#"}
CSV, TABS = {"comment": "#"}, {"sep": "\t", "skiprows": 1}
# A pattern, the source, how pandas reads it, the fill, and our names to its columns.
TABLES = [
    ("omniweb/omni2*.lst", "OMNI", BLANKS, [999.9, 9999], {"Bmag": 3, "Bgse_x": 4, "Dst": 11}),
    ("omniweb/omni_2001*.lst", "OMNI", BLANKS, [9999.99, 99999.9], {"Bgsm_z": 6, "y_dot_GSE": 8}),
    ("omniweb/*.asc", "OMNI", BLANKS, [9999.99, 999.99], {"Bmag": 13, "proton_density": 25}),
    ("omni2/*2003*", "OMNI", BLANKS, [999.9], {"sunspot_number": 39, "Dst": 40, "f107": 50}),
    ("wind_spacecraft/WI_H0*", "Wind", LISTING, [-1e31], {"Bmag": 2, "Bgsm_y": 4}),
    ("wind_spacecraft/WI_H1*", "Wind", CSV, [], {"x_dot_RTN": 1, "z_dot_RTN": 3}),
    ("wind_spacecraft/WI_H3*", "Wind", CSV, [-1e31], {"Br": 1, "Bt": 2}),
    ("inner_heliosphere/SOLO_L2*", "Solar Orbiter", CSV, [-1e31], {"Br": 1, "Bt": 2}),
    ("inner_heliosphere/SOLO_HELIO*", "Solar Orbiter", CSV, [], {"observer_distance": 1}),
    (
        "inner_heliosphere/STA*1hr*",
        "STEREO-A",
        TABS,
        [-1e31],
        {"proton_temp": 6, "proton_speed": 5},
    ),
    ("inner_heliosphere/STA*1min*", "STEREO-A", TABS, [], {"y_dot_RTN": 20, "proton_density": 8}),
    ("saved_by_users/AC_H0_SWE*", "unknown", CSV, [], {"proton_temp": 3, "z_dot_GSM": 6}),
    ("saved_by_users/Omni*", "unknown", CSV, [], {"x_dot_GSE": 5, "proton_temp": 9}),
    ("saved_by_users/filtered*", "unknown", CSV, [], {"Bgse_x": 1, "proton_density": 5}),
]


@pytest.fixture(scope="module")
def wind(data):
    return data / "wind"


def only(folder, pattern):
    (path,) = folder.glob(pattern)
    return path


def assert_holds(ds, name, expected):
    """Every value of the file is there, in order, and no other."""
    expected = np.float32(expected)
    expected = expected[np.abs(expected) < 1e30]
    assert len(expected)
    np.testing.assert_array_equal(ds[name].dropna("time"), expected, name)


@pytest.mark.parametrize(("pattern", "source", "names"), CDF)
def test_cdf_files(wind, pattern, source, names):
    assert list(wind.glob(pattern))
    for path in wind.glob(pattern):
        cdf, ds = cdflib.CDF(path), hc.read_wind(path)
        assert ds.source == source
        assert missions.near_earth(ds) == (source in ("ACE", "Wind"))
        for ours, theirs in names.items():
            values = cdf.varget(theirs)
            assert_holds(ds, ours, values if values.ndim == 1 else values[:, 2])
        first = cdflib.cdfepoch.to_datetime(cdf.varget(cdf.varattsget(theirs)["DEPEND_0"])[0])[0]
        assert abs(ds.time[0] - first) <= (ds.time[1] - ds.time[0]) / 2


@pytest.mark.parametrize(("pattern", "source", "how", "fills", "names"), TABLES)
def test_text_files(wind, pattern, source, how, fills, names):
    path = only(wind, pattern)
    ds, table = hc.read_wind(path), pd.read_csv(path, names=range(60), **how | {"header": None})
    table = table[table[0].astype(str).str[0].str.isdigit()]
    assert ds.source == source
    for ours, column in names.items():
        values = table[column].astype(float)
        assert_holds(ds, ours, values[~values.isin(fills)])


def test_omnis_kp_is_not_in_tenths(wind):
    storm = hc.read_wind(wind / "omni2/omni2_2003.dat").sel(time=slice("2003-10-29", "2003-10-30"))
    assert (storm.Kp.max(), storm.Dst.min(), storm.AE.count()) == (9, -383, 48)


def test_a_listing_is_read_with_its_description_and_not_without(wind, tmp_path):
    with pytest.warns(HeliocubeWarning, match="Skipped hroformat.txt"):
        ds = hc.read_wind([*wind.glob("omniweb/omni2*"), wind / "omniweb/hroformat.txt"])
    assert (len(ds.inputs), len(ds.skipped)) == (1, 1)
    (tmp_path / "a.lst").write_bytes(only(wind, "omniweb/omni2*.lst").read_bytes())
    with pytest.raises(InputError, match=r"needs a\.fmt beside it"):
        hc.read_wind(tmp_path)


@pytest.mark.parametrize(
    ("pattern", "density", "thermal_speed"),
    [("wi_k0s*", "Np", "THERMAL_SPD"), ("wind_h1s*", "Proton_Np_moment", "Proton_W_moment")],
)
def test_every_one_of_winds_uneven_samples_counts(wind, pattern, density, thermal_speed):
    path = only(wind / "wind_spacecraft", pattern)
    cdf, ds = cdflib.CDF(path), hc.read_wind(path)
    table = pd.DataFrame({n: cdf.varget(n) for n in (density, thermal_speed)}, cdf.varget("Epoch"))
    table = table.where((table > 0) & (table < 404)).groupby(level=0).first().astype(float)
    kelvin = 1.67262e-27 * (1e3 * table[thermal_speed]) ** 2 / (2 * 1.380649e-23)
    for name, expected in (("proton_density", table[density]), ("proton_temp", kelvin)):
        counts = ds[f"{name}_count"]
        assert counts.sum() == expected.count()
        assert float(ds[name].weighted(counts).mean()) == pytest.approx(expected.mean(), rel=1e-4)


def test_winds_plasma_listing(wind):
    path = only(wind, "wind_spacecraft/WI_K0_SWE*")
    table = pd.read_csv(path, **LISTING, names=range(9))
    density = pd.to_numeric(table[2][table[0].str.startswith("16-06")])
    ds = hc.read_wind(path, cadence="1D")
    assert ds.proton_density_count.item() == (density > 0).sum()
    assert ds.proton_density.item() == pytest.approx(density[density > 0].mean())


def test_solar_orbiters_survey_quality_is_kept_only_when_asked(wind):
    path = only(wind, "inner_heliosphere/solo*.cdf")
    field, flag = (cdflib.CDF(path).varget(name) for name in ("B_RTN", "QUALITY_FLAG"))
    assert (flag == 2).any()
    assert_holds(hc.read_wind(path), "Br", field[flag == 3, 0])
    assert_holds(hc.read_wind(path, quality=[2, 3]), "Br", field[flag >= 2, 0])


def test_a_position_file_places_a_finer_series(wind):
    ds = hc.read_wind(wind / "inner_heliosphere/SOLO*.csv")
    hourly = hc.read_wind(wind / "inner_heliosphere/SOLO_HELIO*")
    assert ds.time.equals(ds.time.sel(time=hc.read_wind(wind / "inner_heliosphere/SOLO_L2*").time))
    assert (ds.sizes["time"], ds.observer_longitude.count()) == (878, 878)
    for name in ("observer_distance", "observer_longitude"):
        expected = np.interp(ds.time.astype(float), hourly.time.astype(float), hourly[name])
        np.testing.assert_allclose(ds[name], expected, rtol=1e-6)


def test_inertial_longitudes_become_the_carrington_ones_that_stereos_team_gives(wind):
    path = only(wind, "inner_heliosphere/STA*1hr*")
    ds = hc.read_wind(path)
    table = pd.read_csv(path, **TABS).set_index(ds.time.values)
    np.testing.assert_allclose(ds.observer_distance * 149597870.7, table.iloc[:, 35], rtol=1e-6)
    inertial = hc.read_wind(table.iloc[:, [4, 40]].set_axis(["Np", "HGI_LON"], axis=1))
    # An hour's place is that of its first sample, which is not always on the hour.
    prompt = table["date and time"].str.endswith(":00:00").to_numpy()
    np.testing.assert_allclose(
        inertial.observer_longitude[prompt], ds.observer_longitude[prompt], atol=0.002
    )


@pytest.mark.parametrize(
    ("table", "month"),
    [
        ("ulysses*", "uy*199503*"),
        ("psp*", "psp*202101*"),
        ("solar_orbiter*", "solo*"),
        ("helios1*", "helios1*"),
        ("stereo_a*", None),
    ],
)
def test_parquet_tables_hold_their_rows_and_agree_with_the_archive(wind, table, month):
    path = only(wind / "spacecraft", table)
    ds, expected = hc.read_wind(path), pd.read_parquet(path)
    assert (ds.source, missions.near_earth(ds)) == ("unknown", False)
    positive = ["Bmag", "proton_density"]
    expected[positive] = expected[positive].where(expected[positive] > 0)
    np.testing.assert_array_equal(ds.to_dataframe().loc[expected.index, list(expected)], expected)
    if month:
        native = hc.read_wind(only(wind / "coho", month))
        both = ds.sel(time=native.time)
        assert float(abs(native.proton_temp / both.proton_temp - 1).max()) < 1e-6
        turned = native.observer_longitude.values - both.observer_longitude.values
        assert np.nanmax(np.abs((turned + 180) % 360 - 180)) < 0.1


def test_no_two_of_the_spacecraft_tables_merge(wind):
    for pair in (("psp*", "solar*"), ("helios1*", "ulysses*"), ("solar*", "stereo*")):
        with pytest.raises(InputError, match="cannot be merged"):
            hc.read_wind([wind / "spacecraft" / pattern for pattern in pair])


def test_dscovr(wind):
    ds = hc.read_wind(wind / "dscovr")
    plasma, field = (xr.load_dataset(p, engine="scipy") for p in sorted(wind.glob("dscovr/*")))
    assert ds.source == "DSCOVR"
    assert (ds.time.values == field.time.values).all()
    assert_holds(ds, "Bmag", field.bt)
    assert_holds(ds, "Bgse_y", field.by_gse)
    assert_holds(ds, "x_dot_GSE", plasma.proton_vx_gse)
    assert_holds(ds, "proton_temp", plasma.proton_temperature)
    assert xr.corr(ds.Bt, -ds.Bgse_y) > 0.99


def test_swpcs_json(wind):
    ds = hc.read_wind(wind / "swpc/*.json")
    for pattern, ours, theirs in (("mag*", "Bmag", "bt"), ("plasma*", "proton_speed", "speed")):
        header, *rows = json.loads(only(wind / "swpc", pattern).read_text())
        assert_holds(ds, ours, pd.DataFrame(rows, columns=header)[theirs].astype(float))
    assert ds.source == "SWPC"


def test_workbooks_give_what_their_csv_files_give(wind):
    saved = wind / "saved_by_users"
    for book, text in (("Swepam*", "AC_H0_SWE*"), ("MFI*", "AC_H0_MFI*")):
        ds, table = hc.read_wind(saved / book), pd.read_excel(only(saved, book))
        name = "z_dot_GSM" if "x_dot_GSM" in ds else "Bgsm_z"
        plain = hc.read_wind(saved / text)[name].sel(time=ds.time).where(ds[name].notnull())
        xr.testing.assert_allclose(ds[name], plain)
        assert ds[name].count() >= len(table) - 1


@pytest.mark.parametrize(
    ("file", "name", "expected"),
    [
        ("ace_hourly_mag_junk_flag.cdf", "Bmag", [5, 6, 7]),
        ("solo_mag_flag3_is_good.cdf", "Br", [1, 2, 3, 4, np.nan, 6]),
        ("midbin_jitter.csv", "Bmag", range(1, 9)),
        ("centre_stamp_half_second_late.csv", "proton_speed", range(400, 404)),
        ("two_spacecraft_interleaved.csv", "proton_speed", range(500, 504)),
        ("units_with_underscores.csv", "proton_density", [8.4, 8.5]),
        ("units_with_underscores.csv", "Bgse_z", [1.2, 1.3]),
        ("wind_mfi_N_is_a_count.cdf", "Bmag", [5, 5, 5]),
        ("swpc_plasma.json", "proton_speed", [350, 360]),
        ("mix_ulysses.cdf", "proton_temp", [5e4] * 3),
        ("psp_near_sun.cdf", "proton_density", [300, 400, 450, 1400]),
        ("psp_near_sun.cdf", "Bmag", [300, 400, 450, 800]),
    ],
)
def test_the_fault_files(data, file, name, expected):
    np.testing.assert_array_equal(hc.read_wind(data / "faults" / file)[name], np.float32(expected))
