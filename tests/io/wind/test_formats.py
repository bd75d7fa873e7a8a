"""Layouts of which there is no real file, written to their description."""

import json

import h5py
import numpy as np
import pandas as pd
import pyhdf.VS
import pytest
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
