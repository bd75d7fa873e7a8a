"""Fetching from a HAPI server of our own, which keeps to the times that it is asked for."""

import json
import re
import shlex
from pathlib import Path

import cdflib
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import heliocube as hc


def status(code, message):
    return json.dumps({"HAPI": "2.0", "status": {"code": code, "message": message}}).encode()


def serve(server, base, datasets):
    """Serve `datasets[id] = (header, rows)`. `server.info` overrides what /info says."""
    server.queries, server.info = [], {}

    def info(query):
        rows = datasets[query["id"]][1]
        span = {"startDate": rows[0][:24].decode(), "stopDate": rows[-1][:19].decode() + ".5Z"}
        return json.dumps({"HAPI": "2.0", **span, **server.info}).encode()

    def table(query):
        server.queries.append(query)
        name, start, stop = (value.encode().rstrip(b"Z") for value in list(query.values())[:3])
        header, rows = datasets[name.decode()]
        rows = [row for row in rows if start <= row[:19] < stop]
        return header + b"".join(rows) if rows else status(1201, "OK - no data")

    server.files |= {f"/{base}/info": info, f"/{base}/data": table}


def as_hapi(times, parameters):
    """Return the header and rows for `parameters[name] = (units, values)`."""
    described = [{"name": "Time", "type": "isotime", "units": "UTC", "length": 24, "fill": None}]
    for name, (units, values) in parameters.items():
        size = {"size": [values.shape[1]]} if np.ndim(values) > 1 else {}
        described.append(
            {"name": name, "type": "double", "units": units, "fill": "-1.0E31", **size}
        )
    about = {**json.loads(status(1200, "OK")), "format": "csv", "parameters": described}
    header = "".join(f"#{line}\n" for line in json.dumps(about, indent=0).splitlines())
    columns = np.column_stack([values for _, values in parameters.values()])
    table = pd.DataFrame(columns, pd.DatetimeIndex(times).strftime("%Y-%m-%dT%H:%M:%S.000Z"))
    text = table.to_csv(header=False, na_rep="-1.0E31", float_format="%.7g", lineterminator="\n")
    return header.encode(), text.encode().splitlines(keepends=True)


@pytest.fixture
def reply(server, data):
    """Serve a real reply, of 2 and 3 September 1997, as all that AC_H2_MFI holds."""
    reply = (data / "wind/hapi/HAPI_sample_csv_multiple_vars.csv").read_bytes()
    lines = reply.splitlines(keepends=True)
    serve(server, "ace", {"AC_H2_MFI": (b"".join(lines[:-48]), lines[-48:])})
    server.info["stopDate"] = "1997-09-04T00:00:00Z"
    return reply


def fetch(start="1997", end="1998"):
    return hc.fetch("ace", start, end, products="AC_H2_MFI")


@pytest.mark.parametrize(
    ("version", "names"), [("2.0", "id time.min time.max"), ("3.1", "dataset start stop")]
)
def test_ace(server, reply, version, names):
    server.info |= {"HAPI": version, "startDate": "1996-300Z"}
    with pytest.warns(hc.HeliocubeWarning, match="lacks AC_H2_MFI_1996.csv"):
        (path,) = fetch("1990")
    values = ["AC_H2_MFI", "1996-10-26T00:00:00Z", "1997-01-01T00:00:00Z", "header"]
    assert dict(zip([*names.split(), "include"], values, strict=True)) in server.queries
    ace = hc.read_wind(path)
    assert ace.Bmag[0] == pytest.approx(2.658)
    assert np.isfinite(ace.Bn[0])


def test_an_unfinished_year_is_fetched_again_only_when_it_has_grown(server, reply):
    for stop in ("1997-09-03", "1997-09-03", "1997-09-04"):
        server.info["stopDate"] = f"{stop}T00:00:00Z"
        (path,) = fetch()
    assert (len(server.queries), path.name) == (2, "AC_H2_MFI_1997_until_1997-09-04.csv")


FAILURE = status(1500, "the disk is on fire")
FAULTS = {
    "an error": lambda reply: FAILURE,
    "an error after the header": lambda reply: reply[: reply.index(b"1997-")] + FAILURE,
    "an error after the rows": lambda reply: reply[: reply.index(b"1997-09-03")] + FAILURE + b"\n",
    "a marked error after the rows": lambda reply: reply + b"#" + FAILURE + b"\n",
    "an error within a row": lambda reply: reply[:-20] + FAILURE + b"\n",
    "text after the rows": lambda reply: reply + b"java.io.IOException\n",
    "a cut row": lambda reply: reply[:-7],
    "a short row": lambda reply: reply[:-30] + b"\n",
    "too few rows": lambda reply: reply[: reply.index(b"1997-09-02T09")],
    "nothing": lambda reply: b"",
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_bad_reply_is_asked_for_again(server, reply, fault):
    server.faults = {"/ace/info": [500, b""], "/ace/data": [FAULTS[fault](reply)]}
    (path,) = fetch()
    assert path.read_bytes() == reply


@pytest.mark.parametrize("fault", [name for name in FAULTS if "error" in name])
def test_a_lasting_error_is_told_in_the_server_s_words(server, reply, fault):
    server.faults["/ace/data"] = [FAULTS[fault](reply)] * 5
    with pytest.raises(hc.InputError, match="HAPI 1500: the disk is on fire"):
        fetch()
    assert not list(Path().rglob("*.csv"))


@pytest.mark.parametrize(
    ("path", "code", "tries"),
    [("info", 404, 1), ("info", 200, 1), ("data", 400, 1), ("data", 503, 5)],
)
def test_a_refusal_is_told_in_the_server_s_words(server, reply, path, code, tries):
    server.faults[f"/ace/{path}"] = [(code, status(1406, "unknown dataset id"))] * tries
    with pytest.raises(hc.InputError, match="HAPI 1406: unknown dataset id"):
        fetch()
    assert server.waits == [120] * (tries - 1)


def test_data_that_end_early_are_not_named_as_the_whole_year(server, reply):
    server.info["stopDate"] = "1999-06-01T00:00:00Z"
    for runs in (1, 2):
        with pytest.warns(hc.HeliocubeWarning, match="no AC_H2_MFI data from 1997-09-03 23:00"):
            (path,) = fetch()
        assert (path.name, len(server.queries)) == ("AC_H2_MFI_1997_until_1997-09-03.csv", 2 * runs)


def test_a_reply_that_stays_empty_means_no_data(server, reply):
    server.info["startDate"] = "1996-01-01T00:00:00Z"
    table = server.files["/ace/data"]
    server.files["/ace/data"] = lambda query: b"" if "1996" in query["time.min"] else table(query)
    with pytest.warns(hc.HeliocubeWarning, match="lacks AC_H2_MFI_1996.csv"):
        assert len(fetch("1996")) == 1


def test_coho_data_read_as_the_archive_s_own_file(server, data, cli):
    (original,) = (data / "wind/coho").glob("uy_*200303*")
    cdf = cdflib.CDF(original)
    names = [name for name in cdf.cdf_info().zVariables if "UNITS" in cdf.varattsget(name)]
    parameters = {
        name: (cdf.varattsget(name)["UNITS"], cdf.varget(name)) for name in names if name != "Epoch"
    }
    times = cdflib.cdfepoch.to_datetime(cdf.varget("Epoch"))
    serve(server, "coho", {"UY_COHO1HR_MERGED_MAG_PLASMA": as_hapi(times, parameters)})
    server.info["stopDate"] = "2003-04-01T00:00:00Z"
    ran = cli("fetch", "coho", "--spacecraft", "ulysses", "--start", "2003", "--end", "2004")
    assert ran.output == "1 file in downloads/coho/ulysses\n"
    fetched = hc.read_wind("downloads/coho/ulysses")
    assert (fetched.attrs["source"], float(fetched.proton_speed.median())) == ("Ulysses", 448)
    xr.testing.assert_allclose(fetched, hc.read_wind(original), rtol=1e-5)


def test_the_tutorial_s_commands(server, data, cli):
    table = pd.read_csv(data / "wind/tables/ace_2002_2004.csv", index_col=0, parse_dates=True)
    table = table.loc["2003-09":"2004-01"].resample("1h").first()

    def column(units, *names):
        return units, table[list(names)].to_numpy().squeeze()

    parameters = {
        "AC_H2_MFI": {"Magnitude": column("nT", "Bmag"), "BGSEc": column("nT", *GSE)},
        "AC_H2_SWE": {
            "Np": column("#/cc", "proton_density"),
            "Vp": column("km/s", "proton_speed"),
            "Tpr": column("Kelvin", "proton_temp"),
            "V_RTN": column("km/s", "x_dot_RTN", "y_dot_RTN", "z_dot_RTN"),
        },
        "AC_H2_SWI": {
            **{name: column("ratio", name) for name in ("O7to6", "C6to5", "FetoO")},
            "avqFe": column("ionic charge", "avqFe"),
        },
    }
    serve(server, "ace", {name: as_hapi(table.index, each) for name, each in parameters.items()})
    catalogs = data / "catalogs"
    server.files["/icme/icmetable2.htm"] = (
        catalogs / "icme/richardson_cane_2021.html"
    ).read_bytes()
    summary = (catalogs / "srs/20020401SRS.txt").read_bytes().replace(b"2002", b"2003")
    server.files["/srs/2003/04/20030401SRS.txt"] = summary

    tutorial = (Path(hc.__file__).parents[1] / "docs/tutorial-wind.md").read_text()
    (block,) = [b for b in re.findall(r"```sh\n(.*?)```", tutorial, re.S) if "fetch ace" in b]
    commands = [
        shlex.split(line, comments=True)[1:] for line in block.replace("\\\n", "").splitlines()
    ]
    commands[-1] += ["--preset", "amaya2020"]
    for command in commands:
        ran = cli(*command)
        assert ran.exit_code == 0, ran.output
    assert "avqFe" in str(json.loads(Path("out/wind/summary.json").read_text())["features"])
    assert (hc.open("out/wind/result.zarr").label >= 0).sum() > 100


GSE = ("Bgse_x", "Bgse_y", "Bgse_z")
