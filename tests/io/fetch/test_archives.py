"""What is fetched from a server that holds the real files reads as those files do."""

import io
import json
import re
import time
from pathlib import Path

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
    server.empty = empty = {"T_REC": "1999.12.11_20:48:00_TAI"}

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


@pytest.mark.parametrize("quality", ["0x80000000", "0xc0000200", "-2147483648"])
def test_an_empty_slot_is_passed_over_in_silence(server, jsoc, quality):
    server.empty["QUALITY"] = quality
    assert len(fetch_mdi()) == 2


def test_offline_records_are_counted(server, jsoc):
    server.empty["QUALITY"] = "0x00000200"
    with pytest.warns(hc.HeliocubeWarning, match=r"1 record of .* offline, from 1999-12-11 20:48"):
        assert len(fetch_mdi()) == 2
    assert len(fetch_mdi(every="1D")) == 1
    with pytest.raises(hc.InputError, match=r"1 record of .* offline"):
        hc.fetch("mdi", "1999-12-11T20:00", "1999-12-12", products=SERIES)


def test_jsoc_gets_one_request_at_a_time(server, jsoc):
    running, most = [], []

    def slowly(content):
        def answer(query):
            running.append(query)
            time.sleep(0.1)
            most.append(len(running))
            running.pop()
            return content

        return answer

    server.files |= {path: slowly(file) for path, file in server.files.items() if "SUM" in path}
    fetch_mdi()
    assert most == [1, 1]


def test_synoptic_charts_of_wso(server, data, cli):
    real = data / "sun/synoptic/wso"
    server.files = {f"/wso/{path.name}": path.read_bytes() for path in real.glob("WSO.20*")}
    whole = server.files["/wso/WSO.2009.F.txt"]
    server.faults["/wso/WSO.2009.F.txt"] = [whole[: whole.index(b"CT2009:100")]]
    # Rotation 2009 began on 2003-10-23, and the wind of the 25th left the Sun before that.
    ran = cli("fetch", "synoptic", "--start", "2003-10-25", "--end", "2003-11-25")
    assert (ran.exit_code, "Hoeksema" in ran.output) == (0, True)
    originals = [real / f"WSO.{rotation}.F.txt" for rotation in (2008, 2009, 2010)]
    xr.testing.assert_equal(
        hc.read_synoptic("downloads/synoptic").Br.variable, hc.read_synoptic(originals).Br.variable
    )


def test_synoptic_maps_of_hmi(server, data):
    real = data / "sun/synoptic/hmi_native/hmi.Synoptic_Mr_small.2110.fits"
    server.files[f"/hmi/{real.name}"] = real.read_bytes()
    server.faults[f"/hmi/{real.name}"] = [real.read_bytes()[:100_000]]
    (path,) = hc.fetch("synoptic", "2011-05-20", "2011-05-25", products="hmi")
    assert path.read_bytes() == real.read_bytes()
    with pytest.raises(hc.InputError, match="has no synoptic data"):
        hc.fetch("synoptic", "2003", "2004", products="hmi")


def test_the_last_day_asked_for_is_today_in_utc(server, monkeypatch):
    moment = pd.Timestamp("2002-04-01 00:45", tz="UTC").timestamp()
    monkeypatch.setattr("heliocube.io.fetch.transfer.time", lambda: moment)
    for day in ("03/20020331", "04/20020401", "04/20020402"):
        server.files[f"/srs/2002/{day}SRS.txt"] = b"A report\n"
    files = hc.fetch("catalogs", "2002-03-31", "2002-04-02", products="srs")
    assert [path.name for path in files] == ["20020331SRS.txt", "20020401SRS.txt"]
