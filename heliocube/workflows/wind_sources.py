"""The part of the ``wind`` job that ``--synoptic``, ``--srs`` and ``--flares`` ask for."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import xarray as xr

from heliocube import sources, variables
from heliocube.aliases import Attributes
from heliocube.errors import InputError
from heliocube.io import cubes
from heliocube.io.events import read_events
from heliocube.io.paths import Paths
from heliocube.io.srs import Summaries, read_srs
from heliocube.io.synoptic import read_synoptic
from heliocube.sources.sightings import KEYS
from heliocube.workflows.progress import step

# What `classes.csv` takes, of those that there are. `result.zarr` holds the rest.
CSV_COLUMNS = (
    *("launch_time", "carrington_longitude", "footpoint_latitude", "footpoint_longitude"),
    *("footpoint_error", "model_polarity", "sector_mismatch", "expansion_factor", "edge_distance"),
    *("source_type", "noaa", "source_distance"),
)
# What `events.csv` takes of each ICME's first candidate, and under which names.
EVENT_COLUMNS = {
    "noaa": "source_noaa",
    "probability": "source_probability",
    "flare_start": "source_flare_start",
    "goes_class": "source_goes_class",
}
SOURCE_TYPES = variables.REGISTRY["source_type"].meanings
# These types do not follow field lines.
TRANSIENT = ("sheath", "ejecta")


@dataclass(frozen=True)
class Sources:
    """What the job was given of the Sun. Each may be None."""

    regions: pd.DataFrame | None
    flares: pd.DataFrame | None
    maps: xr.Dataset | None

    @classmethod
    def read(
        cls,
        srs: pd.DataFrame | Summaries | None,
        flares: pd.DataFrame | Paths | None,
        synoptic: xr.Dataset | Paths | None,
    ) -> Sources:
        """Read them, so that a mistake shows before the job starts."""
        if srs is not None and not isinstance(srs, pd.DataFrame):
            srs = read_srs(srs)
        listed = (
            flares if flares is None or isinstance(flares, pd.DataFrame) else read_events(flares)
        )
        if listed is not None and "peak_flux" not in listed:
            raise InputError("the flare list holds no flares with a GOES class")
        if synoptic is not None:
            from heliocube.sources.corona import require_solver  # Most jobs need not load it.

            require_solver()
            if not isinstance(synoptic, xr.Dataset):
                synoptic = cubes.open_if_store(synoptic, "synoptic") or read_synoptic(synoptic)
        return cls(srs, listed, synoptic)

    def of_samples(self, wind: xr.Dataset, wind_type: xr.DataArray) -> xr.Dataset:
        """Return each sample's link, for ``result.zarr``; nothing without maps or regions.

        Sheaths and ejecta keep the footpoint of the ambient field, but it is not their source.
        """
        if self.maps is None and self.regions is None:
            return xr.Dataset()
        linked = sources.link(wind, self.regions, maps=self.maps)
        if self.maps is not None and not wind.chunks:
            # The maps are lazy even then, and each use of a lazy result would solve them again.
            with step("Tracing the wind to the Sun"):
                linked = linked.compute()
        if self.regions is None:
            linked = linked.drop_vars([*KEYS, "source_distance"], errors="ignore")
        if self.maps is not None:
            meanings = variables.meanings(wind_type)
            ambient = ~wind_type.isin([code for code in meanings if meanings[code] in TRANSIENT])
            blanks = dict.fromkeys(KEYS, -1) | {"source_type": SOURCE_TYPES.index("unknown")}
            for name in blanks.keys() & set(linked):
                linked[name] = linked[name].where(ambient.variable, blanks[name])
        return linked.reset_coords(drop=True).drop_attrs(deep=False)

    def of_events(
        self, events: pd.DataFrame, wind: xr.Dataset
    ) -> tuple[pd.DataFrame, pd.DataFrame | None]:
        """Return the events with each ICME's first candidate, and all the candidates, if any."""
        if self.flares is None:
            return events, None
        candidates = sources.find_sources(events, self.regions, self.flares, observer=wind)
        first = candidates[candidates["rank"] == 1].set_index("event")
        columns = first[list(EVENT_COLUMNS)].astype({"noaa": "Int64"}).rename(columns=EVENT_COLUMNS)
        joined = events.join(columns)
        joined.attrs = events.attrs
        return joined, candidates


def summary(result: xr.Dataset, candidates: pd.DataFrame | None) -> Attributes:
    """Return the figures on sources for ``summary.json``, from the stored result."""
    found: Attributes = {}
    if "footpoint_latitude" in result:
        counts = xr.Dataset(
            {
                "traced": result["footpoint_latitude"].count(),
                "agreeing": (result["sector_mismatch"] == 0).sum(),
                "compared": (result["sector_mismatch"] >= 0).sum(),
                **{name: (result["source_type"] == n).sum() for n, name in enumerate(SOURCE_TYPES)},
            }
        ).compute()
        found["samples_with_footpoint"] = int(counts["traced"])
        found["source_types"] = {name: int(counts[name]) for name in SOURCE_TYPES}
        if counts["compared"]:
            found["sector_agreement"] = round(float(counts["agreeing"] / counts["compared"]), 3)
    if candidates is not None:
        first = candidates[candidates["rank"] == 1]
        found["icmes"] = len(first)
        found["icmes_with_candidate"] = int(np.isfinite(first["probability"]).sum())
    return found


def cautions(figures: Attributes) -> list[str]:
    """Return what the reader should be told of the figures from `summary`."""
    said = []
    if figures.get("samples_with_footpoint") == 0:
        said.append("The synoptic maps cover none of this wind, so no sample has a footpoint.")
    if figures.get("icmes") and not figures["icmes_with_candidate"]:
        said.append("No ICME has a candidate source; sources.csv gives the cause for each.")
    return said
