"""Pairing two lists of events, and scoring one against the other."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import xarray as xr

from heliocube.errors import InputError
from heliocube.io.events import events_at

HOUR = pd.Timedelta("1h")


@dataclass(frozen=True)
class EventMatch:
    """How a list of found events compares with a reference list.

    Attributes
    ----------
    pairs : pandas.DataFrame
        A row for each pair: its index in the `found` and the `listed` table, their `overlap`, and
        `start_error` and `end_error`, found less listed, all three in hours.
    found, listed : int
        How many events of each list were scored.
    precision : float
        The share of the found events that are in a pair; NaN if there are none.
    recall : float
        The same share of the listed events.
    """

    pairs: pd.DataFrame
    found: int
    listed: int
    precision: float
    recall: float

    @property
    def f1(self) -> float:
        """The harmonic mean of precision and recall; NaN if both lists are empty."""
        if not len(self.pairs):
            return 0.0 if self.found or self.listed else np.nan
        return 2 * self.precision * self.recall / (self.precision + self.recall)

    def __repr__(self) -> str:
        return (
            f"<EventMatch of {self.found} found and {self.listed} listed: "
            f"precision {self.precision:.2f}, recall {self.recall:.2f}, F1 {self.f1:.2f}>"
        )


def _utc(column: pd.Series, what: str) -> pd.Series:
    try:
        times = pd.to_datetime(column, utc=True, format="ISO8601")
    except (ValueError, TypeError) as error:
        raise InputError(f"{what} must be dates; read the list with read_events") from error
    if times.isna().any():
        raise InputError(f"{what} is missing in row {times.index[times.isna()][0]!r}")
    return times.dt.tz_convert(None).astype("M8[ns]")


def _intervals(events: pd.DataFrame, name: str) -> pd.DataFrame:
    if not isinstance(events, pd.DataFrame) or not {"start", "end"} <= set(events):
        raise InputError(f"{name} must be a table with `start` and `end`, as read_events gives")
    table = events.assign(**{n: _utc(events[n], f"`{n}` of {name}") for n in ("start", "end")})
    if (table["end"] < table["start"]).any():
        raise InputError(f"an event of {name} ends before it starts")
    return table.sort_values("start", kind="stable")


def _kinds(found: pd.DataFrame, listed: pd.DataFrame) -> set[str]:
    """Return the kinds to score: those of both lists, or else those of the reference."""
    stated = [set(events["kind"]) for events in (listed, found) if "kind" in events]
    if len(stated) == 2 and stated[0]:
        return stated[0] & stated[1] or stated[0]
    kinds = set().union(*stated)
    return kinds if len(kinds) == 1 else {"icme"}


def _overlaps(found: pd.DataFrame, listed: pd.DataFrame) -> pd.DataFrame:
    """Return each overlapping pair of one kind, by its rows in two lists in order of start."""
    first = listed["end"].cummax().searchsorted(found["start"], "left")
    counts = (listed["start"].searchsorted(found["end"], "right") - first).clip(min=0)
    rows = np.repeat(np.arange(len(found)), counts)
    others = np.arange(len(rows)) + np.repeat(first - (counts.cumsum() - counts), counts)
    one = found.iloc[rows].reset_index(drop=True)
    other = listed.iloc[others].reset_index(drop=True)
    overlap = np.minimum(one["end"], other["end"]) - np.maximum(one["start"], other["start"])
    pairs = pd.DataFrame({"found": rows, "listed": others, "overlap": overlap / HOUR})
    for name in ("start", "end"):
        pairs[f"{name}_error"] = (one[name] - other[name]) / HOUR
    # Events that only touch do not overlap, but a shock has no length to overlap by.
    instant = (one["start"] == one["end"]) | (other["start"] == other["end"])
    meet = (pairs["overlap"] > 0) | (instant & (pairs["overlap"] == 0))
    return pairs[meet & (one["kind"] == other["kind"])]


def _each_once(pairs: pd.DataFrame) -> pd.DataFrame:
    """Keep pairs, from the longest overlap down, whose events are both still free."""
    found, listed, kept = set(), set(), []
    for pair in pairs.sort_values("overlap", ascending=False, kind="stable").itertuples():
        if pair.found not in found and pair.listed not in listed:
            found.add(pair.found)
            listed.add(pair.listed)
            kept.append(pair.Index)
    return pairs.loc[sorted(kept)]


def match_events(
    found: pd.DataFrame, listed: pd.DataFrame, *, kind: str | None = None, one_to_one: bool = False
) -> EventMatch:
    """Pair the events of two lists that overlap in time, and score the first against the second.

    Parameters
    ----------
    found : pandas.DataFrame
        With `start` and `end`, such as from ``ds.wind.events()``. That list knows its cube, so
        listed events from other times are left out, as are those of other places if the reference
        is of several spacecraft.
    listed : pandas.DataFrame
        The reference, such as from `heliocube.read_events`.
    kind : str, optional
        The kind to score, such as "icme" or "stream". By default, those that both lists hold.
        Events pair only within a kind.
    one_to_one : bool
        Let each event be in one pair at most, taking the longest overlaps first. By default any
        overlap is a hit, as in the literature.

    Returns
    -------
    EventMatch
        With `precision`, `recall`, `f1` and `pairs`.

    Examples
    --------
    >>> import heliocube as hc
    >>> planted = hc.simulate.wind_events(100)
    >>> hc.match_events(planted[::2], planted).precision
    1.0
    """
    found, listed = _intervals(found, "the found list"), _intervals(listed, "the reference list")
    kinds = {kind} if kind else _kinds(found, listed)
    if "source" in found.attrs and "spacecraft" in listed and listed["spacecraft"].nunique() > 1:
        listed = events_at(listed, xr.Dataset(attrs=found.attrs))
    if "span" in found.attrs:
        first, last = map(pd.Timestamp, found.attrs["span"])
        listed = listed[(listed["end"] >= first) & (listed["start"] <= last)]
    found, listed = (
        events[events["kind"].isin(kinds)] if "kind" in events else events.assign(kind=min(kinds))
        for events in (found, listed)
    )
    pairs = _overlaps(found, listed)
    if one_to_one:
        pairs = _each_once(pairs)
    precision = pairs["found"].nunique() / len(found) if len(found) else np.nan
    recall = pairs["listed"].nunique() / len(listed) if len(listed) else np.nan
    pairs = pairs.assign(found=found.index[pairs["found"]], listed=listed.index[pairs["listed"]])
    return EventMatch(pairs.reset_index(drop=True), len(found), len(listed), precision, recall)
