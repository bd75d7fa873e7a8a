"""The simplest rules that list events, to set the model's scores beside."""

import numpy as np
import pandas as pd
import xarray as xr

from heliocube import variables
from heliocube.wind.types.inputs import runs

VOTE = "13h"
SHORTEST = {"transient": pd.Timedelta("6h"), "coronal_hole": pd.Timedelta("24h")}
RULES = {
    "icme": "Z09 or cool protons, for 6 h",
    "stream": "X15's coronal hole, for a day",
}


def lasting(labels: xr.DataArray, meaning: str) -> pd.DataFrame:
    """List each long run in which most of the 13 h around a sample have this meaning."""
    code = next(code for code, word in variables.meanings(labels).items() if word == meaning)
    codes = labels.to_series()
    votes = (codes == code).where(codes != variables.UNCLASSIFIED)
    starts, stops = runs((votes.rolling(VOTE, center=True).mean() > 0.5).to_numpy())
    times = codes.index
    found = pd.DataFrame({"start": times[starts], "end": times[np.minimum(stops, len(times) - 1)]})
    return found[found["end"] - found["start"] >= SHORTEST[meaning]].reset_index(drop=True)


def covered(listed: pd.DataFrame, typed_times: np.ndarray) -> pd.DataFrame:
    """Keep the listed events that hold a time with data. No method could find the others."""
    first, stop = (typed_times.searchsorted(listed[n].to_numpy("M8[ns]")) for n in ("start", "end"))
    return listed[first < stop]
