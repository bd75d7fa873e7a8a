"""The readers and wind ingest, beside what one would write with pandas, cdflib or sunpy.

A peer is timed to the same product: values with fills masked, on a regular grid of times. Ours
also computes missing vector components and the observer's place, which the peers do not.
"""

import shutil
import tempfile
import warnings
from pathlib import Path

import cdflib
import numpy as np
import pandas as pd
import pyarrow as pa
from harness import DATA, Row, best, in_turns
from pyarrow import csv as arrow_csv
from sunpy.io.special.srs import read_srs as sunpy_read_srs

import heliocube as hc
from heliocube.io.wind import ingest_wind, resample

WIND = DATA / "wind"
NAMES = ["proton_speed", "proton_density", "proton_temp", "Bmag", "Br", "Bt", "Bn", "O7to6"]


def on_grid(table, cadence):
    table.index = table.index.round(cadence)
    return table[~table.index.duplicated()].asfreq(cadence)


def pandas_csv(path, cadence):
    return on_grid(pd.read_csv(path, index_col="time", parse_dates=True), cadence)


def pandas_omni(paths):
    columns = [0, 1, 2, 8, 12, 13, 14, 15, 16, 22, 23, 24, 25, 26, 27, 38, 39, 40, 41, 50]
    table = pd.concat(pd.read_csv(p, sep=r"\s+", header=None, usecols=columns) for p in paths)
    table.index = pd.to_datetime(table[0] * 1000 + table[1], format="%Y%j")
    table.index += pd.to_timedelta(table[2].to_numpy(), "h")
    return table.mask(table.isin([999.9, 9999.0, 9999999.0, 9.999])).rename(columns={8: "Bmag"})


def pandas_asc(path):
    table = pd.read_csv(path, sep=r"\s+", skiprows=[*range(41), 42], na_values=-999.9)
    table.index = pd.to_datetime(table["year"] * 1000 + table["day"], format="%Y%j")
    table.index += pd.to_timedelta(table["hr"].to_numpy(), "h")
    return table[table["Quality"] == 0].asfreq("1h")


def pandas_listing(path):
    start = next(i for i, line in enumerate(path.open()) if line[0].isdigit())
    names = ["date", "clock", "Bgsm_x", "Bgsm_y", "Bgsm_z"]
    table = pd.read_csv(path, sep=r"\s+", skiprows=start, comment="#", names=names)
    table.index = pd.to_datetime(table["date"] + table["clock"], format="%d-%m-%Y%H:%M:%S.%f")
    return on_grid(table[names[2:]].where(lambda values: values > -1e30), "16s")


def cdflib_field(path):
    cdf = cdflib.CDF(path)
    values = np.column_stack([cdf.varget("Magnitude"), cdf.varget("BGSEc")])
    # cdflib's own to_datetime would take a hundred times as long as all the rest.
    time = (cdf.varget("Epoch") - 62_167_219_200_000).astype("M8[ms]")
    table = pd.DataFrame(values, time, ["Bmag", "x", "y", "z"])
    return on_grid(table.where(table > -1e30), "16s")


def pandas_parquet(path):
    return pd.read_parquet(path).asfreq("1h")


def compare(work, ours, peer_name, peer, name, repeat=15, target=2):
    (seconds, cube), (peer_seconds, table) = in_turns([ours, peer], repeat)
    error = abs(float(cube[name].mean()) / table[name].mean() - 1)
    return Row(
        work, seconds, peer_name, peer_seconds, target, f"mean {name} differs by {error:.0e}"
    )


def write_csv(path, rows, seconds=64, first=0):
    values = np.random.default_rng(first).uniform(1, 400, (len(NAMES), rows)).round(3)
    values[NAMES.index("proton_temp")] *= 1000
    time = np.datetime64("1998-02-05", "s") + (first + np.arange(rows)) * seconds
    table = pa.table({"time": time, **dict(zip(NAMES, values, strict=True))})
    arrow_csv.write_csv(table, path)


def real_files():
    short, long = (WIND / "tables" / f"ace_{years}.csv" for years in ("2002_2004", "1999_2010"))
    omni = sorted((WIND / "omni2").iterdir())
    asc = WIND / "asc_text" / "ACE_MAG_Data_2010.txt"
    listing = WIND / "cdaweb_text" / "AC_H0_MFI_221460.txt"
    (cdf,) = (WIND / "cdaweb_cdf").glob("ac_h0s_mfi*")
    parquet = WIND / "spacecraft" / "ulysses_1990_2001.parquet"
    for work, path, peer_name, peer, name in (
        ("CSV, 6,419 x 42", short, "pandas", lambda p: pandas_csv(p, "1h"), "Bmag"),
        ("CSV, 61,414 x 7", long, "pandas", lambda p: pandas_csv(p, "1h"), "Bmag"),
        ("OMNI2, 14 years", omni, "pandas", pandas_omni, "Bmag"),
        ("ASC text, one year", asc, "pandas", pandas_asc, "Bmag"),
        ("CDAWeb listing, 21,597 rows", listing, "pandas", pandas_listing, "Bgsm_x"),
        ("CDF, 37,800 rows", cdf, "cdflib and pandas", cdflib_field, "Bmag"),
    ):
        ours, theirs = (lambda f=f, path=path: f(path) for f in (hc.read_wind, peer))
        yield compare(f"read_wind, {work}", ours, peer_name, theirs, name)
    # Ours reads Parquet through the same library, so this row shows what the checks cost.
    ours, theirs = (lambda f=f: f(parquet) for f in (hc.read_wind, pandas_parquet))
    work = "read_wind, Parquet, 95,924 x 10"
    yield compare(work, ours, "pandas, with no checks", theirs, "Bmag", target=None)


def reports():
    paths = sorted((DATA / "catalogs").glob("srs*/*SRS.txt"))
    seconds, table = best(lambda: hc.read_srs(paths))
    with warnings.catch_warnings(action="ignore"):
        peer_seconds, tables = best(lambda: [sunpy_read_srs(p) for p in paths], 1)
    spots = sum((t["ID"] == "I").sum() for t in tables)
    check = f"{len(table)} and {spots} groups"
    yield Row("read_srs, 30 reports", seconds, "sunpy", peer_seconds, 2, check)
    archive = DATA / "catalogs" / "SRS_2008-2011.tar.gz"
    yield Row("read_srs, 1,461 reports in a tar.gz", best(lambda: hc.read_srs(archive))[0])


def simulated(folder):
    path, store = folder / "wind.csv", folder / "wind.zarr"
    write_csv(path, 700_000)
    ours, peer = lambda: hc.read_wind(path), lambda: pandas_csv(path, "64s")
    yield compare("read_wind, random CSV, 700,000 x 8", ours, "pandas", peer, "Bmag", 4)

    def ingest():
        shutil.rmtree(store, ignore_errors=True)
        ingest_wind(path, store)

    yield Row("ingest, the same CSV", best(ingest, 2)[0])
    cube = hc.read_wind(path)
    table = cube.to_dataframe()
    ours, peer = lambda: resample(cube, "1h"), lambda: table.resample("1h").agg(["mean", "count"])
    means = lambda: peer().xs("mean", axis=1, level=1)  # noqa: E731
    yield compare("resample with counts, 700,000 x 8 to 1 h", ours, "pandas", means, "Bmag")


def daily_appends(folder, repeat=5):
    """Day 1,000 beside day 10. The days before each are ingested together, one table a day."""
    time = pd.date_range("2003-01-01", periods=24 * (1000 + repeat), freq="h")
    values = np.random.default_rng(0).uniform(1, 400, (len(time), len(NAMES)))
    whole = pd.DataFrame(values, time, NAMES).assign(proton_temp=1e5)
    days = [whole[start : start + 24] for start in range(0, len(whole), 24)]
    calls = []
    for day in (1000, 10):
        store, later = folder / f"day{day}.zarr", iter(days[day - 1 :])
        ingest_wind(days[: day - 1], store)
        calls.append(lambda store=store, later=later: ingest_wind(next(later), store))
    (late, done), (early, _) = in_turns(calls, repeat)
    check = f"{done['rows']:,} rows"
    yield Row("ingest, one more day at day 1,000", late, "the same at day 10", early, 0.5, check)


def rows():
    with tempfile.TemporaryDirectory() as folder:
        if WIND.is_dir():
            yield from real_files()
            yield from reports()
        yield from simulated(Path(folder))
        yield from daily_appends(Path(folder))
