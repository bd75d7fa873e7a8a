import json

import numpy as np
import pandas as pd
import xarray as xr

import heliocube as hc
from heliocube.sources import ambient


def test_the_wind_job_writes_the_sources(data, tmp_path, cli, monkeypatch):
    wind = hc.read_wind(data / "wind/omni2/omni2_2011.dat").sel(time=slice("2011-02-05", "2011-02"))
    wind.to_dataframe()[
        ["proton_speed", "proton_density", "proton_temp", "Bmag", "Br", "Bt"]
    ].to_csv(tmp_path / "wind.csv")
    trace, traced = ambient._trace, []
    monkeypatch.setattr(ambient, "_trace", lambda *given: traced.append(1) or trace(*given))
    out = tmp_path / "out"
    done = cli(
        *("wind", tmp_path / "wind.csv", "--out", out),
        *("--synoptic", data / "sun/synoptic/wso"),
        *("--srs", data / "catalogs/SRS_2008-2011.tar.gz"),
        *("--flares", data / "catalogs/goes/goes-xrs-report_2011.txt"),
    )
    assert done.exit_code == 0, done.output

    result = xr.open_zarr(out / "result.zarr").compute()
    assert len(traced) == len(np.unique(result.carrington_rotation))
    classes = pd.read_csv(out / "classes.csv")
    assert classes["footpoint_latitude"].notna().all()
    np.testing.assert_allclose(classes["footpoint_latitude"], result.footpoint_latitude, atol=0.01)
    np.testing.assert_array_equal(classes["source_type"], hc.meanings(result.source_type))
    named = classes["source_type"] == "active_region"
    assert named.any()
    assert (named == (classes["noaa"] > 0)).all()
    assert set(classes["source_type"][classes["wind_type"] == "ejecta"]) == {"unknown"}

    # The ICME of 18 February left NOAA 11158.
    events = pd.read_csv(out / "events.csv")
    icme = events[(events["kind"] == "icme") & events["start"].between("2011-02-18", "2011-02-20")]
    assert icme["source_noaa"].iloc[0] == 11158
    first = pd.read_csv(out / "sources.csv").query("rank == 1").set_index("event")
    assert first["noaa"][icme.index[0]] == 11158
    assert json.loads((out / "summary.json").read_text())["sources"]["icmes"] == len(first)
    assert "Hoeksema" in (out / "report.html").read_text()
