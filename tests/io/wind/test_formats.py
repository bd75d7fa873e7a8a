"""Layouts of which there is no real file, written to their description."""

import json

import h5py
import numpy as np
import pandas as pd
import pyhdf.VS
import pytest
import xarray as xr
from cdflib.cdfwrite import CDF
from pyhdf.HDF import HC, HDF

import heliocube as hc
from heliocube.errors import HeliocubeWarning, InputError
from heliocube.io.wind.formats import hdf

EPOCH_2003 = 63208598400000.0
HOUR_MS = 3.6e6


def write_cdf(path, epoch, variables, source="AC_H2_SWE", kind=31):
    with CDF(path) as cdf:
        cdf.write_globalattrs({"Logical_source": {0: source}})
        for name, (values, attrs) in {"Epoch": (epoch, {}), **variables}.items():
            code = kind if name == "Epoch" else {"f": 21, "i": 4}[values.dtype.kind]
            spec = {"Variable": name, "Data_Type": code, "Num_Elements": 1, "Rec_Vary": True}
            cdf.write_var(spec | {"Dim_Sizes": list(values.shape[1:])}, attrs, values)
    return path


def test_fills_declared_or_not(tmp_path, save):
    density = np.float32([5, -1e31, 7])
    variables = {
        "Np": (density, {"FILLVAL": [-1e31, "CDF_DOUBLE"], "UNITS": "#/cc"}),
        "nHe2": (density, {}),
        "Tpr": (np.int32([5, 99999, 7]), {"FILLVAL": [99999, "CDF_INT4"]}),
        "Magnitude": (np.float32([5, 150, 7]), {"VALIDMAX": [100.0, "CDF_REAL4"]}),
    }
    ds = hc.read_wind(write_cdf(tmp_path / "a.cdf", EPOCH_2003 + HOUR_MS * np.arange(3), variables))
    assert ds.mean().to_dataarray().values.tolist() == [6] * 4
    assert ds.time[0] == np.datetime64("2003-01-01")
    rows = ["2003 1 0 5 400", "2003 1 1 -9999.9 999.9", "2003 1 2 7 -9.9999e+03"]
    text = hc.read_wind(save("a.txt", "\n".join(["year day hr Np Vp", "BEGIN DATA", *rows])))
    assert text.proton_density.mean() == 6
    np.testing.assert_array_equal(text.proton_speed, np.float32([400, 999.9, np.nan]))


def test_a_leap_second_is_dropped_as_a_duplicate_of_the_second_before(tmp_path, monkeypatch):
    epoch = 536500867184000000 + 10**9 * np.arange(3)
    path = write_cdf(tmp_path / "a.cdf", epoch, {"Vp": (np.float32([400, 500, 600]), {})}, kind=33)
    for rows in (1, 2, 3):
        monkeypatch.setattr("heliocube.io.wind.formats.cdf.BLOCK_ROWS", rows)
        ds = hc.read_wind(path)
        assert ds.time.values.astype("M8[s]").astype(str).tolist() == [
            "2016-12-31T23:59:59",
            "2017-01-01T00:00:00",
        ]
        assert ds.proton_speed.values.tolist() == [400, 600]


def test_cdawebs_hourly_products_give_the_papers_inputs(tmp_path):
    epoch, one = EPOCH_2003 + HOUR_MS * np.arange(4), np.ones(4, "f4")
    flag, vector = np.int32([0, 1, 0, 0]), np.float32([[-3, 2, 1]] * 4)
    products = {
        "AC_H2_SWE": {"Np": one, "Vp": 400 * one, "Tpr": 1e5 * one, "V_RTN": 100 * vector},
        "AC_H2_MFI": {"Magnitude": 4 * one, "BGSEc": vector, "Q_FLAG": flag},
        "AC_H2_SWI": {
            "O7to6": one,
            "O7to6_qual": flag,
            "C6to5": one,
            "FetoO": one,
            "avqFe": 9 * one,
        },
    }
    for source, variables in products.items():
        write_cdf(
            tmp_path / f"{source}.cdf", epoch, {n: (v, {}) for n, v in variables.items()}, source
        )
    ds = hc.read_wind(tmp_path)
    assert ds.swics_version == "1.1"
    assert [int(ds[name].count()) for name in ("Bn", "O7to6", "C6to5", "z_dot_RTN")] == [3, 3, 4, 4]
    assert (ds.Br[0], float(np.hypot(ds.Bt, ds.Bn)[0])) == (3, pytest.approx(5**0.5))
    assert int(hc.read_wind(tmp_path, quality=[0, 1]).Bn.count()) == 4


def merged(rows, start="2003-10-29"):
    time = pd.date_range(start, periods=rows, freq="h")
    columns = {"year": time.year, "day": time.day_of_year, "hr": time.hour, "min": time.minute}
    columns = {name: np.int32(values) for name, values in columns.items()}
    columns |= {
        "sec": np.zeros(rows, "f4"),
        "fp_doy": np.float64(time.day_of_year + time.hour / 24),
    }
    columns |= {"proton_speed": np.float32(400 + np.arange(rows)), "P1": np.ones(rows, "f4")}
    columns |= {"O7to6": np.full(rows, 0.25, "f4"), "qf_O7to6": np.zeros(rows, "i2")}
    columns["proton_speed"][2], columns["qf_O7to6"][3] = -9999.9, 8
    return np.rec.fromarrays(list(columns.values()), names=list(columns))


def write_hdf4(path, table):
    file = HDF(str(path), HC.WRITE | HC.CREATE)
    interface = pyhdf.VS.VS(file)
    codes = {"int32": HC.INT32, "int16": HC.INT16, "float32": HC.FLOAT32, "float64": HC.FLOAT64}
    for name, part in (("index", table[["year", "day"]][:2]), ("MULTI_data_1hr", table)):
        vdata = interface.create(
            name, [(n, codes[part.dtype[n].name], 1) for n in part.dtype.names]
        )
        vdata.write([list(row) for row in part.tolist()])
        vdata.detach()
    interface.end()
    file.close()


def write_hdf5(path, table):
    with h5py.File(path, "w") as file:
        file["VG_MULTI_data_1hr/MULTI_data_1hr"] = table.astype(table.dtype.newbyteorder(">"))


@pytest.mark.parametrize("write", [write_hdf4, write_hdf5])
def test_the_merged_hdf_files(tmp_path, monkeypatch, write):
    path = tmp_path / "multi_data_1hr_year2003.hdf"
    write(path, merged(10))
    monkeypatch.setattr(hdf, "BLOCK_ROWS", 4)
    ds = hc.read_wind(path)
    assert (ds.time == pd.date_range("2003-10-29", periods=10, freq="h")).all()
    np.testing.assert_array_equal(ds.proton_speed, [400, 401, np.nan, *range(403, 410)])
    assert np.flatnonzero(ds.O7to6.isnull()).tolist() == [3]
    path.write_bytes(path.read_bytes()[:600])
    with pytest.raises(InputError, match="cut off"):
        hc.read_wind(path)


def test_the_two_swics_instruments_are_not_pooled(tmp_path, save, table):
    write_hdf5(tmp_path / "2011.h5", merged(10, "2011-08-01"))
    write_hdf5(tmp_path / "2012.h5", merged(10, "2012-07-01"))
    with pytest.warns(HeliocubeWarning, match="composition in 2012.h5: SWICS 2.0"):
        ds = hc.read_wind(tmp_path)
    assert (ds.O7to6.count(), ds.O7to6.sel(time="2012").count(), ds.proton_speed.count()) == (
        9,
        0,
        18,
    )
    with pytest.warns(HeliocubeWarning, match="composition in 2011.h5"):
        later = hc.read_wind(tmp_path, swics="2.0")
    assert (later.swics_version, later.O7to6.sel(time="2012").count()) == ("2.0", 9)
    assert hc.read_wind(tmp_path, swics="all").O7to6.count() == 18
    with pytest.warns(HeliocubeWarning, match="runs across 2011-08-23"):
        hc.read_wind(table(start="2011-08-22", names=["O7to6"]))


@pytest.mark.parametrize(
    "content",
    [
        "BEGIN DATA\nfp_year proton_speed\n2010.00011416 400\n2010.00022831 410",
        "year fp_doy Vp\nBEGIN DATA\n2010 1.041667 400\n2010 1.083333 410\n-9999 -9999.9 -9999.9",
        "ACEepoch proton_speed\nBEGIN DATA\n441853201.000 400\n441856801.000 410",
        "EPOCH     SW_H_SPEED  NA/NP\ndd-mm-yyyy hh:mm:ss.ms km/s ratio\n"
        "01-01-2010 01:00:00.000 400 0.1\n01-01-2010 02:00:00.000 410 0.1",
        "EPOCH                   NA/NP SW_H_SPEED\ndd-mm-yyyy hh:mm:ss.ms               m/s\n"
        "01-01-2010 01:00:00.000   0.1      4.0e5\n01-01-2010 02:00:00.000   0.1      4.1e5",
        "TIME_AT_CENTER_OF_HOUR_yyyy-mm-ddThh:mm:ss.sssZ,1AU_IP_PLASMA_SPEED_Km/s\n"
        "2010-01-01T01:30:00.000Z,400\n2010-01-01T02:30:00.000Z,410",
        ",V (km/s)\n2010-01-01 01:00,400\n2010-01-01 02:00,410",
        "Day,Time,Speed\n,UT,m/s\n2010-01-01,01:00,4e5\n2010-01-01,02:00,4.1e5",
        "No,YEAR,DOY,Hour,flow_speed\n1,2010,1,1,400\n2,2010,1,2,410",
    ],
)
def test_other_layouts_of_text(save, content):
    ds = hc.read_wind(save("wind.txt", content))
    assert ds.proton_speed.values.tolist() == [400, 410]
    assert ds.time[0] == np.datetime64("2010-01-01T01")
    assert "NtoO" not in ds


def test_hapi_vectors_and_fills(save):
    parameters = [
        {"name": "Time", "type": "isotime"},
        {"name": "V_GSE", "units": ["km/s"] * 3, "fill": "-500", "size": [3]},
    ]
    header = json.dumps({"HAPI": "3.0", "parameters": parameters})
    rows = "2010-001T00:00Z,-400,10,20\n2010-001T01:00Z,-500,11,21"
    ds = hc.read_wind(save("omni.csv", f"#{header}\n{rows}"))
    np.testing.assert_array_equal(ds.x_dot_GSE, [-400, np.nan])
    assert (ds.z_dot_GSE.values.tolist(), ds.source) == ([20, 21], "OMNI")
    with pytest.raises(InputError, match="claims 1,000,000,000 columns"):
        hc.read_wind(save("huge.csv", f"#{header.replace('[3]', '[1000000000]')}\n{rows}"))


def read_cdf(folder, source, options=None, **variables):
    """Read an hourly CDF of these variables, each an array or a pair of it and its attributes."""
    variables = {n: v if isinstance(v, tuple) else (v, {}) for n, v in variables.items()}
    epoch = EPOCH_2003 + HOUR_MS * np.arange(len(next(iter(variables.values()))[0]))
    path = folder / f"{len(list(folder.iterdir()))}.cdf"
    return hc.read_wind(write_cdf(path, epoch, variables, source), **options or {})


def test_a_flag_outside_its_own_range_is_no_flag(tmp_path):
    limits = {"VALIDMIN": [0, "CDF_INT4"], "VALIDMAX": [20, "CDF_INT4"]}
    field, flags = np.float32([5, 6, 7]), np.int32([149686497, 2, 0])
    for source, flag in (("AC_H2_MFI", {"Q_FLAG": flags}), ("WI_K0_MFI", {"DQF": (flags, limits)})):
        ds = read_cdf(tmp_path, source, Magnitude=field, **flag)
        np.testing.assert_array_equal(ds.Bmag, [5, np.nan, 7])


def test_each_mission_says_which_flags_are_good(tmp_path):
    variables = {"B_RTN": np.ones((5, 3), "f4"), "QUALITY_FLAG": np.int32([3, 4, 3, 2, 0])}
    for quality, kept in (("good", 3), ([2, 3, 4], 4), ("all", 5)):
        ds = read_cdf(tmp_path, "solo_L2_mag-rtn", {"quality": quality}, **variables)
        assert ds.Br.count() == kept


def test_a_flag_on_its_own_clock_holds_until_its_next(tmp_path):
    minutes = EPOCH_2003 + 60e3 * np.arange(4)
    field = np.arange(12, dtype="f4").reshape(4, 3), {"DEPEND_0": "Epoch"}
    with CDF(tmp_path / "a.cdf") as cdf:
        cdf.write_globalattrs({"Logical_source": {0: "psp_fld_l2_mag_RTN_1min"}})
        spec = {"Num_Elements": 1, "Rec_Vary": True, "Dim_Sizes": []}
        for name, code, attrs, values in (
            ("Epoch", 31, {}, minutes + 30e3),
            ("flag_time", 31, {}, minutes),
            ("psp_fld_l2_quality_flags", 4, {"DEPEND_0": "flag_time"}, np.int32([0, 16, 1, 0])),
            ("psp_fld_l2_mag_RTN_1min", 21, field[1], field[0]),
        ):
            shape = {"Variable": name, "Data_Type": code, "Dim_Sizes": list(values.shape[1:])}
            cdf.write_var(spec | shape, attrs, values)
    np.testing.assert_array_equal(hc.read_wind(tmp_path).Br, [0, np.nan, 6, 9])


def test_removing_most_of_a_variable_is_a_warning(tmp_path):
    field = np.float32([5, 6, 7])
    with pytest.warns(HeliocubeWarning, match=r"most of Bmag \(2 of 3\).*quality option"):
        read_cdf(tmp_path, "AC_H2_MFI", Magnitude=field, Q_FLAG=np.int32([1, 1, 0]))
    with pytest.warns(HeliocubeWarning, match=r"most of Bmag \(2 of 3\) in 1.cdf.$"):
        read_cdf(tmp_path, "AC_H2_MFI", Magnitude=(field, {"VALIDMAX": [5.5, "CDF_REAL4"]}))


def test_a_count_is_no_density_and_a_thermal_speed_gives_a_temperature(tmp_path):
    count, speed = (np.int32([100, 100]), {"UNITS": "points"}), np.float32([40, 50])
    ds = read_cdf(tmp_path, "WI_K0_SWE", N=count, THERMAL_SPD=speed)
    assert list(ds) == ["proton_temp"]
    np.testing.assert_allclose(ds.proton_temp, [96918, 151435], rtol=1e-4)


def test_a_coho_file_of_a_spacecraft_with_no_module(tmp_path):
    near_sun = np.float32([0.06, 0.07]), {"VALIDMIN": [0.1, "CDF_REAL4"]}
    ds = read_cdf(tmp_path, "probe_coho1hr", radialDistance=near_sun, N=np.float32([2e3, 3e3]))
    assert (ds.source, ds.proton_density[1], ds.observer_distance.count()) == ("PROBE", 3e3, 2)


def test_a_hapi_reply_is_known_by_its_id_and_charges_have_a_unit(save):
    parameters = [
        {"name": "Time", "type": "isotime"},
        {"name": "heliocentricDistance", "units": "Au", "fill": "-1e31"},
        {"name": "protonTempLarge", "units": "deg k"},
        {"name": "protonTempSmall", "units": "deg k"},
        {"name": "avqFe", "units": "ionic charge"},
    ]
    header = {"HAPI": "3.0", "parameters": parameters}
    rows = "\n2003-001T00:00Z,4.7,9e4,4e4,10\n2003-001T01:00Z,4.7,9e4,-1e31,11"
    for name, about in (("a.csv", {"id": "UY_COHO1HR"}), ("UY_COHO1HR_MERGED_2003.csv", {})):
        ds = hc.read_wind(save(name, f"#{json.dumps(header | about)}{rows}"))
        np.testing.assert_array_equal(ds.proton_temp, [6e4, np.nan])
        assert (ds.source, "units" in ds.avqFe.attrs, ds.avqFe[1]) == ("Ulysses", False, 11)


def test_noaas_json_of_objects_gives_the_active_spacecraft(save):
    rows = [
        {"time_tag": f"2026-08-31T00:0{i}:00", "active": active, "source": source, "bt": 5 + active}
        for i in range(3)
        for source, active in (("ACE", False), ("SOLAR1", True))
    ]
    ds = hc.read_wind(save("rtsw.json", json.dumps(rows)))
    assert (ds.source, ds.Bmag.values.tolist()) == ("SWPC", [6, 6, 6])
    with pytest.raises(InputError, match="JSON is cut off"):
        hc.read_wind(save("cut.json", json.dumps(rows)[:-9]))


def test_workbooks_and_parquet_files(tmp_path, table, monkeypatch):
    monkeypatch.setattr("heliocube.io.wind.formats.frame.BLOCK_ROWS", 20)
    frame = table()
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        pd.DataFrame({"About": ["my data"]}).to_excel(book, sheet_name="notes")
        pd.DataFrame({"A title": []}).to_excel(book, sheet_name="data", index=False)
        frame.to_excel(book, sheet_name="data", startrow=2)
    frame.tz_localize("UTC").tz_convert("Asia/Tokyo").to_parquet(tmp_path / "a.parquet")
    assert "Passed over sheet notes: " in " ".join(hc.read_wind(tmp_path / "a.xlsx").notes)
    for path in tmp_path.iterdir():
        xr.testing.assert_equal(hc.read_wind(path), hc.read_wind(frame))
        path.write_bytes(path.read_bytes()[:-200])
        with pytest.raises(InputError, match=rf"{path.name}: .*(cut off|not a whole)"):
            hc.read_wind(path)
