"""What a job hands to its report. A page shows whatever is filled in, and computes no summary."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd
import xarray as xr

from heliocube.summary import Summary

if TYPE_CHECKING:
    from heliocube.models.region_classifier import RegionClassifier
    from heliocube.models.wind import WindClassifier
    from heliocube.sun.settings import Settings


@dataclass(frozen=True, kw_only=True)
class Record:
    """What went into a job, and what was left out.

    Attributes
    ----------
    start, end : numpy.datetime64
        The first and last time of the data.
    headline : sequence of str
        What was found, in the lines that the job prints at its end.
    model : str or None
        Where a saved model was read from, if one was applied.
    """

    start: np.datetime64
    end: np.datetime64
    headline: Sequence[str] = ()
    inputs: Sequence[str] = ()
    notes: Sequence[str] = ()
    skipped: Sequence[str] = ()
    simulated: bool = False
    model: str | None = None

    @classmethod
    def of(cls, summary: Summary) -> Self:
        """Take it from a job's summary."""
        return cls(
            start=np.datetime64(summary["start"]),
            end=np.datetime64(summary["end"]),
            headline=summary["headline"],
            inputs=summary["inputs"],
            notes=summary["notes"],
            skipped=summary["skipped"],
            simulated=summary["simulated"],
            model=summary["model"],
        )


@dataclass(frozen=True)
class Scores:
    """A table of scores, with a caption that says against what, and on which data."""

    table: pd.DataFrame
    caption: str


@dataclass(frozen=True, kw_only=True)
class WindFindings:
    """All that the ``wind`` job found: exact counts, and an even sample of the series.

    `sample`, `labels`, `features` and `footpoints` are in memory, and on the same times.

    Attributes
    ----------
    cadence : str
        In words, such as "1 h".
    observer : str
        The spacecraft, as in the cube's ``source``.
    scaled_to_1au : bool
        Whether the labels are those of the wind as it would be at 1 AU.
    sample : xarray.Dataset
        Those of `SHOWN` that the cube has, as measured, with the observer's coordinates.
    labels : xarray.Dataset
        Any of ``wind_type``, ``label``, ``family``, ``icme`` and the schemes, with ``node``.
    counts : pandas.DataFrame
        The joint counts of the labellings, over all the samples.
    coverage : pandas.DataFrame
        Each variable's ``units`` and ``coverage``.
    yearly_shares : pandas.DataFrame or None
        The share, from 0 to 1, of each wind type (columns) in each year (rows).
    found_events, listed_events : pandas.DataFrame or None
        From ``wind.events()``, and from the user's lists.
    model : WindClassifier or None
        None if there is no fit; `why_no_model` then gives the cause.
    features : xarray.Dataset or None
        The model's features.
    scores : sequence of Scores
        Shown under "How far to trust them", in this order.
    cautions : sequence of str
        Sentences that follow the scores.
    stability : mapping
        Adjusted Rand indices between fits, by what differs: "months" or "seeds".
    regions : pandas.DataFrame or None
        NOAA's region summaries.
    maps : xarray.Dataset or None
        Synoptic maps.
    footpoints : xarray.Dataset or None
        From ``wind.footpoints(maps)`` or ``hc.link``.
    event_sources : pandas.DataFrame or None
        From ``hc.find_sources``. Its ``event`` is an index of `found_events`.
    """

    record: Record
    cadence: str
    observer: str = "unknown"
    scaled_to_1au: bool = False
    sample: xr.Dataset
    labels: xr.Dataset
    counts: pd.DataFrame
    coverage: pd.DataFrame
    yearly_shares: pd.DataFrame | None = None
    found_events: pd.DataFrame | None = None
    listed_events: pd.DataFrame | None = None
    model: "WindClassifier | None" = None
    why_no_model: str = ""
    features: xr.Dataset | None = None
    scores: Sequence[Scores] = ()
    cautions: Sequence[str] = ()
    stability: Mapping[str, float] = field(default_factory=dict)
    regions: pd.DataFrame | None = None
    maps: xr.Dataset | None = None
    footpoints: xr.Dataset | None = None
    event_sources: pd.DataFrame | None = None


DESCRIBED = ("proton_speed", "proton_density", "proton_temp", "Bmag", "O7to6", "C6to5", "FetoO")
"""The measured variables whose medians describe a class."""

SHOWN = (*DESCRIBED, "Bgsm_z", "Bn")
"""The measured variables that the wind page draws."""


@dataclass(frozen=True, kw_only=True)
class ClusterFindings:
    """How the regions were clustered. Each region's ``label`` is in the table.

    Attributes
    ----------
    method : sequence of str
        Sentences on which regions were chosen, how they were compared, and how many clusters
        there are and why. If there are none, the cause.
    model : RegionClassifier or None
        For its dictionary and distances, if it has them.
    embedding : xarray.DataArray or None
        Over ``region`` and at least two axes.
    coefficients : xarray.Dataset or None
        The patches' coefficients, if regions were compared on their distributions.
    agreement : float or None
        The adjusted Rand index against alpha, beta and complex. None for a handful of regions.
    """

    method: Sequence[str] = ()
    model: "RegionClassifier | None" = None
    embedding: xr.DataArray | None = None
    coefficients: xr.Dataset | None = None
    agreement: float | None = None


@dataclass(frozen=True, kw_only=True)
class SunFindings:
    """All that the ``sun`` job found.

    Attributes
    ----------
    frames : int
        The number of frames, or of synoptic maps.
    images : xarray.Dataset or xarray.DataTree
        The lazy input: full disks, cutouts or synoptic maps. Only the frames shown are read.
    masks : xarray.Dataset, xarray.DataTree or None
        The saved masks, lazy, and laid out as `images` is.
    settings : Settings or None
        Those that made the masks. None for synoptic maps.
    table : xarray.Dataset
        A row for every region, with its ``track`` and ``label``.
    spots : xarray.Dataset or None
        A row for every spot.
    flares : pandas.DataFrame or None
        The flare list, as `heliocube.read_events` gives.
    missed_groups : sequence of str
        The NOAA groups on the disk that got no row.
    """

    record: Record
    frames: int
    images: xr.Dataset | xr.DataTree
    masks: xr.Dataset | xr.DataTree | None = None
    settings: "Settings | None" = None
    table: xr.Dataset
    spots: xr.Dataset | None = None
    flares: pd.DataFrame | None = None
    missed_groups: Sequence[str] = ()
    clusters: ClusterFindings = ClusterFindings()
