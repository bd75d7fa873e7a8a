"""The list of events, with each one's measured properties."""

import numpy as np
import pandas as pd
import xarray as xr

from heliocube.io.times import HOUR
from heliocube.missions import UNKNOWN
from heliocube.wind.place import PLACE, near_earth
from heliocube.wind.series import Clock, series
from heliocube.wind.types.hourly import NORTHWARD
from heliocube.wind.types.verdict import Verdict

TIMES = ("disturbance", "start", "interface", "end")
NUMBERS = ("probability", "v_max", "v_icme", "b", "bz_min", "dst", "gap_share")


def no_events() -> pd.DataFrame:
    """Return a list that has the columns, and no rows."""
    kinds = {"kind": str, **dict.fromkeys(TIMES, "M8[ns]"), **dict.fromkeys(NUMBERS, float)}
    return pd.DataFrame(columns=[*kinds, "spacecraft"]).astype(kinds)


def _over(values: np.ndarray, hours: np.ndarray, reduce: np.ufunc) -> np.ndarray:
    """Reduce the values in each span: a row of `hours` is its first, and the one after its last."""
    # Every other result is of the hours between two events.
    return reduce.reduceat(np.append(values.astype(float), np.nan), hours.ravel())[::2]


def _mean(values: np.ndarray, hours: np.ndarray) -> np.ndarray:
    known = ~np.isnan(values)
    counts = _over(known, hours, np.add)
    return _over(np.where(known, values, 0), hours, np.add) / np.where(counts, counts, np.nan)


def _properties(rows: pd.DataFrame, hourly: xr.Dataset, gaps: np.ndarray) -> dict[str, np.ndarray]:
    body = rows[["start", "end"]].to_numpy(int)
    whole = np.column_stack([rows["disturbance"].fillna(rows["start"]), rows["end"]]).astype(int)
    speed, field = hourly["proton_speed"].to_numpy(), hourly["Bmag"].to_numpy()
    northward = next((hourly[n].to_numpy() for n in NORTHWARD if n in hourly), np.nan * speed)
    dst = hourly["Dst"].to_numpy() if "Dst" in hourly else np.nan * speed
    return {
        "v_max": _over(speed, whole, np.fmax).round(1),
        "v_icme": np.where(rows["kind"] == "icme", _mean(speed, body), np.nan).round(1),
        "b": _mean(field, body).round(3),
        "bz_min": _over(northward, whole, np.fmin).round(3),
        "dst": _over(dst, whole, np.fmin).round(1),
        "gap_share": _mean(gaps, whole).clip(0, 1).round(3),
    }


def event_table(
    clock: Clock, hourly: xr.Dataset, verdict: Verdict, typed: np.ndarray
) -> pd.DataFrame:
    """Return the events of a cube, given its hourly means and each hour's typed samples."""
    ds, times = clock.ds, clock.times.view("M8[ns]")
    records = [
        *(("icme", e.disturbance, e.start, np.nan, e.end, p) for e, p in verdict.icmes.items()),
        *(("stream", np.nan, e.start, e.interface, e.end, p) for e, p in verdict.streams.items()),
    ]
    numbers = dict.fromkeys([*TIMES, "probability"], float)
    rows = pd.DataFrame(records, columns=["kind", *numbers]).astype({"kind": str, **numbers})
    rows = rows.sort_values("start", kind="stable", ignore_index=True)
    properties = _properties(rows, hourly, gaps=1 - typed * clock.cadence / HOUR)
    table = rows.assign(probability=rows["probability"].round(3), **properties)

    for name in TIMES:
        hours = hourly["time"].to_numpy()[0] + pd.to_timedelta(rows[name], unit="h")
        table[name] = hours.astype("M8[ns]").clip(times[0], times[-1])
    source = str(ds.attrs.get("source", UNKNOWN.name))
    table["spacecraft"] = source
    # A gap may have no place either, so take that of the first hour with data.
    with_data = hourly["time"].to_numpy()[typed > 0]
    at_start = times.searchsorted(with_data[with_data.searchsorted(table["start"].dt.floor("h"))])
    place = xr.Dataset({n: series(ds, n).variable[at_start] for n in PLACE if n in ds}).compute()
    table = table.assign(**{str(name): values.to_numpy() for name, values in place.items()})
    table.attrs = {"span": [str(times[0]), str(times[-1])]}
    if source != UNKNOWN.name or near_earth(ds):
        table.attrs["source"] = source
    return table
