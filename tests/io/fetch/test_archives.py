"""What is fetched from a server that holds the real files reads as those files do."""

import io
import json
import re
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sunpy.map
import xarray as xr
from astropy.io import fits

import heliocube as hc

SERIES = "mdi.fd_M_96m_lev182"
QUERY = "/mdi/cgi-bin/ajax/jsoc_info"


def as_json(value):
    return json.dumps(value).encode()


def test_omni(server, data):
    original = data / "wind" / "omni2" / "omni2_2008.dat"
    server.files["/omni2/omni2_2008.dat"] = original.read_bytes()
    files = hc.fetch("omni", "2008-03-01", "2008-04-01")
    xr.testing.assert_equal(hc.read_wind(files), hc.read_wind(original))


def test_catalogs(server, data):
    real = data / "catalogs"
    shocks = pd.read_csv(real / "shocks" / "cfa_shocks.csv", skiprows=1, dtype=str)
    shocks = shocks[shocks.Year == "2002"].assign(X=230.1, Y=1.0, Z=2.0, Type="FF", Link="link")
    page = f"<html><table><tr><td>Menu</td><td>{shocks.to_html(index=False)}</td></tr></table>"
    originals = {
        "/srs/2002/03/20020331SRS.txt": real / "srs" / "20020331SRS.txt",
        "/srs/2002/04/20020401SRS.txt": real / "srs" / "20020401SRS.txt",
        "/icme/icmetable2.htm": real / "icme" / "richardson_cane_2021.html",
        "/goes/goes-xrs-report_2002.txt": real / "goes" / "goes-xrs-report_2002.txt",
        "/debrecen/sDPD2002.txt": real / "debrecen" / "sDPD2002.txt",
    }
    server.files = {address: path.read_bytes() for address, path in originals.items()}
    server.files["/shocks/ac_master_2002.html"] = page.encode()
    assert len(hc.fetch("catalogs", "2002-03-31T12:00", "2002-03-31T18:00")) == 6
    assert 9885 in hc.read_srs("catalogs/srs").noaa.to_numpy()
    assert len(hc.read_events("catalogs/icme/richardson_cane.html")) == 524
    starts = hc.read_events(real / "shocks" / "cfa_shocks.csv").start
    fetched = hc.read_events("catalogs/shocks/cfa_shocks_2002.csv").start
    assert fetched.tolist() == starts[starts.dt.year == 2002].tolist() != []
    for name, read in (("goes", hc.read_events), ("debrecen", hc.read_debrecen)):
        (path,) = Path("catalogs", name).iterdir()
        assert len(read(path)) == len(read(real / name / path.name)) > 0


@pytest.fixture
def hapi(server, data):
    """Serve a real reply as AC_H2_MFI, under the names of either version of HAPI."""
    reply = (data / "wind" / "hapi" / "HAPI_sample_csv_multiple_vars.csv").read_bytes()
    server.version, server.queries = "2.0", []

    def info(query):
        span = {"startDate": "1997-09-02T00:00:00Z", "stopDate": "1999-06-01T00:00:00Z"}
        return as_json({"HAPI": server.version, "parameters": [], **span})

    def table(query):
        server.queries.append(query)
        if any(value.startswith("1997") for value in query.values()):
            return reply
        return as_json({"HAPI": "2.0", "status": {"code": 1201, "message": "OK - no data"}})

    server.files = {
        "/ace/catalog": lambda query: as_json({"HAPI": server.version, "catalog": []}),
        "/ace/info": info,
        "/ace/data": table,
    }
    return reply


@pytest.mark.parametrize(
    ("version", "names"), [("2.0", "id time.min time.max"), ("3.1", "dataset start stop")]
)
def test_ace(server, hapi, version, names):
    server.version = version
    with pytest.warns(hc.HeliocubeWarning, match="lacks AC_H2_MFI_1998.csv"):
        (path,) = hc.fetch("ace", "1990", "1998-02-01", products="AC_H2_MFI")
    values = ["AC_H2_MFI", "1997-09-02T00:00:00Z", "1998-01-01T00:00:00Z", "header"]
    assert dict(zip([*names.split(), "include"], values, strict=True)) in server.queries
    ace = hc.read_wind(path)
    assert ace.Bmag[0] == pytest.approx(2.658)
    assert np.isfinite(ace.Bn[0])


def test_an_unfinished_year_is_fetched_again_only_when_it_has_grown(server, hapi):
    for stop in ("1997-09-05", "1997-09-05", "1997-10-01"):
        span = {"startDate": "1997-09-02Z", "stopDate": f"{stop}T00:00:00Z"}
        server.files["/ace/info"] = as_json({"HAPI": "2.0", **span})
        (path,) = hc.fetch("ace", "1997", "1998", products="AC_H2_MFI")
    assert (len(server.queries), path.name) == (2, "AC_H2_MFI_1997_until_1997-10-01.csv")


def test_hapi_faults_are_retried_and_leave_python_as_it_was(server, hapi):
    hook = sys.excepthook
    error = as_json({"status": {"code": 1500, "message": "Internal server error"}})
    server.faults = {"/ace/info": [500, b""], "/ace/data": [error, hapi[:-7]]}
    (path,) = hc.fetch("ace", "1997", "1998", products="AC_H2_MFI")
    assert path.read_bytes() == hapi
    assert sys.excepthook is hook


@pytest.fixture
def jsoc(server, data):
    """Serve real exports as JSOC holds them: keywords in its database, and bare images."""
    originals = sorted((data / "sun" / "mdi").glob(f"{SERIES}.1999*"))
    headers, paths = [], []
    for n, original in enumerate(originals):
        with fits.open(original, disable_image_compression=True) as hdus:
            header = hdus[1].header
            headers.append(header.copy())
            for key in set(header):
                if not re.match(r"XT|BIT|NAX|[PG]COUNT|TF|TT|Z|BLANK|BZERO|BSCALE", key):
                    header.remove(key, remove_all=True)
            hdus.writeto(bare := io.BytesIO())
        paths.append(f"/SUM1/D{n}/S00000/data.fits")
        server.files[f"/mdi{paths[-1]}"] = bare.getvalue()
    keys = [key for key in dict.fromkeys(headers[0]) if key not in ("COMMENT", "BSCALE")]
    kinds = {int: "int", float: "double"}
    columns = {key.replace("-", "__"): [str(h.get(key)) for h in headers] for key in keys}
    columns |= {"QUALITY": ["0x00000000", "0x00000200"], "BSCALE": ["5", "5"]}
    columns |= {"T_REC_epoch": ["1993", "1993"], "DATAMEAN": ["nan", "MISSING"]}
    empty = {"T_REC": "1999.12.11_20:48:00_TAI"}

    def answer(query):
        if query["op"] == "series_struct":
            described = [
                {"name": name, "type": kinds.get(type(headers[0].get(name)), "string")}
                for name in columns
            ]
            layout = {"keywords": described, "links": [], "segments": [{"name": "data"}]}
            return as_json({"status": 0, **layout})
        server.sets.append(query["ds"])
        assert (query["key"], query["seg"]) == ("**ALL**", "data")
        return as_json(
            {
                "status": 0,
                "keywords": [
                    {"name": name, "values": [*values, empty.get(name, "MISSING")]}
                    for name, values in columns.items()
                ],
                "segments": [{"name": "data", "values": [*paths, "NoDataDirectory"]}],
            }
        )

    server.files[QUERY], server.sets, server.columns = answer, [], columns
    return originals


def fetch_mdi(**options):
    return hc.fetch("mdi", "1999-11-30", "1999-12-12", products=SERIES, **options)


def test_mdi_files_get_their_keywords(server, jsoc):
    files = fetch_mdi()
    assert files == [Path("downloads/mdi/1999", original.name) for original in jsoc]
    assert server.sets[1] == f"{SERIES}[1999.12.01_00:00:00_TAI-1999.12.12_00:00:00_TAI]"
    xr.testing.assert_equal(hc.read_images(files), hc.read_images(jsoc))
    image = sunpy.map.Map(files[1])
    assert (image.meta["quality"], image.date) == (512, sunpy.map.Map(jsoc[1]).date)
    assert fetch_mdi(every="1D") == files[:1]


def test_jsoc_faults_are_retried(server, jsoc):
    path = "/mdi/SUM1/D0/S00000/data.fits"
    server.faults = {QUERY: [503, b"", "cut"], path: [server.files[path][:9000], b"<html>"]}
    xr.testing.assert_equal(hc.read_images(fetch_mdi()), hc.read_images(jsoc))


def test_a_refused_query_is_one_line(server, jsoc):
    server.faults[QUERY] = [as_json({"status": 1, "error": "Unknown series"})]
    with pytest.raises(hc.InputError, match="Unknown series"):
        fetch_mdi()


def test_the_server_does_not_choose_file_names(server, jsoc, tmp_path):
    server.columns["T_REC"][:] = ["../../../outside", "1999.12.11_17:36:00_TAI/../../../outside"]
    assert [path.name for path in fetch_mdi()] == [jsoc[1].name]
    assert [path.name for path in tmp_path.rglob("*") if path.is_file()] == [jsoc[1].name]
