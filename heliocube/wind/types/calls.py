"""The ready-made types and events, as users ask for them."""

import numpy as np
import pandas as pd
import xarray as xr

from heliocube import variables
from heliocube.errors import InputError
from heliocube.wind.series import Clock, series
from heliocube.wind.types.survey import Survey


def classify(ds: xr.Dataset) -> xr.Dataset:
    """Give each sample one of six wind types, with no fit and no catalog.

    The types are `coronal_hole`, `streamer_belt`, `sector_reversal`, `compression`, `sheath` and
    `ejecta`. They are decided for each hour, on the wind as it would be at 1 AU, and agree with
    `events`.

    Parameters
    ----------
    ds : xarray.Dataset
        A wind cube with `proton_speed` and `Bmag`, at a cadence of 2 h or finer. Density,
        temperature, helium and the field's components help where they are there. If the cube is
        lazy, so is the result; computing any part of it reads the whole cube once.

    Returns
    -------
    xarray.Dataset
        `wind_type`, which is unclassified where the speed or field strength is missing; its
        probability, `confidence`; and `ejecta_probability`. Compression is set by rule, so its
        confidence is only the probability that the wind is no part of an ICME.

    Examples
    --------
    >>> import heliocube as hc
    >>> list(hc.simulate.wind(days=20).wind.classify())
    ['wind_type', 'confidence', 'ejecta_probability']
    """
    return Survey.of(ds).types()


def events(ds: xr.Dataset) -> pd.DataFrame:
    """List the ICMEs and fast streams in a wind cube, with no fit and no catalog.

    Parameters
    ----------
    ds : xarray.Dataset
        As for `classify`. A lazy cube is read once, in flat memory.

    Returns
    -------
    pandas.DataFrame
        In order of time, to the hour, with these columns. Speeds and fields are hourly means as
        measured, not scaled to 1 AU.

        - `kind`: "icme" or "stream"; and its `probability`.
        - `disturbance`, `start` and `end` of an ICME: its sheath's start, and its ejecta's start
          and end. `start`, `interface` and `end` of a stream, which starts with its compression.
        - `v_max` (km/s), `bz_min` (nT; in GSM, or else GSE or RTN), `dst` (the least, in nT) and
          `gap_share`: over the whole event, sheath included.
        - `v_icme` (km/s) and `b` (nT): the mean speed and field strength from start to end.
        - `spacecraft`, and the observer's place at the start.

    Examples
    --------
    >>> import heliocube as hc
    >>> sorted(set(hc.simulate.wind(days=60).wind.events().kind))
    ['icme', 'stream']
    """
    return Survey.of(ds).events()


def type_shares(ds: xr.Dataset) -> pd.DataFrame:
    """Return the share of each wind type in each year.

    Parameters
    ----------
    ds : xarray.Dataset
        A wind cube, or a result that already holds `wind_type`.

    Returns
    -------
    pandas.DataFrame
        A row for each year that has a typed sample, and a column for each type, which sum to 1.
        `coverage` is the share of that year's samples that have a type: gaps are not random.

    Examples
    --------
    >>> import heliocube as hc
    >>> hc.simulate.wind(days=400).wind.type_shares().index.tolist()
    [2002, 2003]
    """
    types = series(ds if "wind_type" in ds else classify(ds), "wind_type").variable
    codes = types.fillna(variables.UNCLASSIFIED).astype(np.int8).to_numpy()
    times = Clock(ds).times.view("M8[ns]")
    names = list(variables.REGISTRY["wind_type"].meanings)
    if not len(times):
        raise InputError("there are no samples to count")
    first, last = times[[0, -1]].astype("M8[Y]")
    years = np.arange(first, last + np.timedelta64(1, "Y"))
    counts = pd.DataFrame(
        [
            np.bincount(part + 1, minlength=len(names) + 1)
            for part in np.split(codes, times.searchsorted(years))[1:]
        ],
        pd.Index([year.item().year for year in years], name="year"),
        ["unclassified", *names],
    )
    typed = counts[names].sum(axis=1)
    shares = counts[names].div(typed, axis=0).assign(coverage=typed / counts.sum(axis=1))
    return shares[typed > 0]
