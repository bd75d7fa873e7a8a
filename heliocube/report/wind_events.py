"""The found and the listed events of the wind, as the one table that the report shows."""

import numpy as np
import pandas as pd
import xarray as xr

from heliocube import variables
from heliocube.report.findings import WindFindings

MEASURES = ("probability", "v_max", "v_icme", "b", "bz_min", "dst", "gap_share")
KINDS = {"icme": "ICME", "stream": "stream", "shock": "shock"}
CANDIDATES = 3


def event_table(found: WindFindings) -> pd.DataFrame:
    """Return the events within the data's span, in order of time.

    The columns are ``origin``, ``kind``, ``onset``, ``start``, ``end``, ``hours``, those of
    `MEASURES` that any event has, and ``source`` if any was traced.
    """
    parts = [_described(pd.DataFrame({"start": [], "end": []}, dtype="M8[ns]"), "found")]
    if found.found_events is not None:
        sources = _sources(found.found_events, found)
        parts.append(_described(found.found_events, "found").assign(source=sources))
    if found.listed_events is not None:
        parts.append(_described(found.listed_events, "listed"))
    table = pd.concat([part for part in parts if len(part)] or parts[:1], ignore_index=True)
    during = (table["end"] >= found.record.start) & (table["start"] <= found.record.end)
    table = table[during & table["kind"].notna()].sort_values("start", ignore_index=True)
    empty = [name for name in (*MEASURES, "source") if name in table and table[name].isna().all()]
    return table.drop(columns=empty)


def _described(events: pd.DataFrame, origin: str) -> pd.DataFrame:
    start, end = events["start"].astype("M8[ns]"), events["end"].astype("M8[ns]")
    kind = events.get("kind", pd.Series(np.where(end > start, "icme", "shock"), events.index))
    table = pd.DataFrame(
        {
            "origin": origin,
            "kind": kind.astype(object).map(KINDS),
            "onset": events.get("disturbance", start).astype("M8[ns]").fillna(start),
            "start": start,
            "end": end,
            "hours": (end - start) / pd.Timedelta("1h"),
        }
    )
    for name in MEASURES:
        if name in events:
            table[name] = pd.to_numeric(events[name], errors="coerce").astype(float)
    return table


def _sources(events: pd.DataFrame, found: WindFindings) -> pd.Series:
    """Say where each event came from: an ICME's candidate regions, and a stream's footpoint."""
    sources = pd.Series(None, events.index, object)
    if found.event_sources is not None:
        sources[events["kind"] == "icme"] = "no candidate"
        ranked = found.event_sources[found.event_sources["rank"].between(1, CANDIDATES)]
        for event, candidates in ranked.sort_values("rank").groupby("event"):
            names = [_candidate(row) for row in candidates.to_dict("records")]
            sources[event] = "; or ".join(names)
    if found.footpoints is not None and "footpoint_latitude" in found.footpoints:
        streams = events[events["kind"] == "stream"]
        sources[streams.index] = _footpoints(streams, found.footpoints)
    return sources


def _candidate(row: dict[str, str | float | pd.Timestamp]) -> str:
    if not pd.to_numeric(row["noaa"]) > 0:
        return f"no candidate: {row['remark']}" if row.get("remark") else "no candidate"
    text = f"NOAA {row['noaa']:.0f}"
    flare, when = row.get("goes_class"), row.get("flare_start")
    if isinstance(flare, str) and flare:
        text += f" ({flare}, {when:%m-%d %H:%M})" if pd.notna(when) else f" ({flare})"
    # A first candidate may still be most unlikely.
    if pd.notna(probability := row.get("probability")):
        text += f", {probability:.0%} likely"
    return text


def _footpoints(streams: pd.DataFrame, footpoints: xr.Dataset) -> list[str | None]:
    """Describe the footpoint of each stream's middle sample that has one."""
    traced = footpoints.isel(time=footpoints["footpoint_latitude"].notnull().to_numpy())
    times = traced["time"].to_numpy()
    firsts = times.searchsorted(streams["start"].to_numpy(times.dtype))
    stops = times.searchsorted(streams["end"].to_numpy(times.dtype), "right")
    latitude = traced["footpoint_latitude"].to_numpy()
    longitude = traced["footpoint_longitude"].to_numpy()
    kinds = np.full(len(times), "footpoint", object)
    if "source_type" in traced:
        words = variables.meanings(traced["source_type"])
        kinds = traced["source_type"].to_series().map(words).str.replace("_", " ").to_numpy()
    described: list[str | None] = []
    for first, stop in zip(firsts, stops, strict=True):
        if first == stop:
            described.append(None)
            continue
        at = (first + stop) // 2
        described.append(
            f"{kinds[at]} at latitude {latitude[at]:.0f}°, Carrington {longitude[at]:.0f}°"
        )
    return described
