"""The type of each hour, and the events, from a series of hourly means."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import xarray as xr

from heliocube import variables
from heliocube.wind.scaling import to_1au
from heliocube.wind.sectors import field_components
from heliocube.wind.series import Columns
from heliocube.wind.types.hourly import NEEDED
from heliocube.wind.types.icmes import Icme, find_icmes
from heliocube.wind.types.inputs import MEASURED, bridged, field_wobble
from heliocube.wind.types.network import AMBIENT, EJECTA, SHEATH, TypeModel, logistic, shipped
from heliocube.wind.types.streams import Stream, find_streams

COMPRESSION_TYPE, SHEATH_TYPE, EJECTA_TYPE = (
    variables.REGISTRY["wind_type"].meanings.index(name)
    for name in ("compression", "sheath", "ejecta")
)
LIKELY_ICME = 0.45
# Without the field's wobble the network is less sure, and that limit would lose many ICMEs.
LIKELY_WITHOUT_WOBBLE = 0.3
# An ICME within this many hours of a stream's leading edge may have made its speed.
ICME_WAKE = 36
# A spacecraft moves little in this many hours.
LONGEST_GAP_IN_PLACE = 240


@dataclass(frozen=True)
class Verdict:
    """What was found in a series of hours. Each event comes with its probability."""

    wind_type: np.ndarray
    confidence: np.ndarray
    ejecta_probability: np.ndarray
    icmes: dict[Icme, float]
    streams: dict[Stream, float]


def columns_at_1au(hourly: xr.Dataset) -> Columns:
    """Return each of `MEASURED`, as it would be at 1 AU. One that a cube lacks is all NaN."""
    place = {
        name: hourly[name].variable.copy(
            data=bridged(hourly[name].to_numpy(), LONGEST_GAP_IN_PLACE)
        )
        for name in ("observer_distance", "observer_latitude")
        if name in hourly
    }
    scaled = to_1au(hourly.assign(place))
    columns = dict.fromkeys(MEASURED, np.full(hourly.sizes["time"], np.nan, np.float32))
    columns |= {name: scaled[name].to_numpy() for name in MEASURED if name in scaled}
    components = field_components(scaled).items()
    for part, (name, sign) in zip(("Br", "Bt", "Bn"), components, strict=False):
        columns[part] = sign * scaled[name].to_numpy()
    return columns


def measured_hours(hours: Columns) -> np.ndarray:
    """Tell which hours have a speed and a field strength, or lie in the briefest gaps."""
    return np.all([~np.isnan(bridged(hours[name], 1)) for name in NEEDED], axis=0)


def _log_odds(probability: float) -> float:
    probability = min(max(probability, 0.005), 0.995)
    return float(np.log(probability / (1 - probability)))


def icme_evidence(icmes: Sequence[Icme], parts: np.ndarray) -> np.ndarray:
    """Return, over (evidence, ICME), the peak of the ejecta's probability and its duration."""
    rows = [
        (_log_odds(parts[EJECTA, icme.start : icme.end].max()), np.log(icme.end - icme.start))
        for icme in icmes
    ]
    return np.reshape(rows, (-1, 2)).T


def stream_evidence(streams: Sequence[Stream], parts: np.ndarray) -> np.ndarray:
    """Return, over (evidence, stream), its height and how likely ejecta are near its rise."""
    rows = [
        (
            np.log(stream.height),
            _log_odds(
                parts[EJECTA, max(stream.start - ICME_WAKE, 0) : stream.peak + ICME_WAKE].max()
            ),
        )
        for stream in streams
    ]
    return np.reshape(rows, (-1, 2)).T


def _clear_of(transient: np.ndarray, streams: Sequence[Stream]) -> list[Stream]:
    """Drop each stream whose rise is an ICME's, and cut the rest back to where no ICME is."""
    kept = []
    for stream in streams:
        inside = stream.start + np.flatnonzero(transient[stream.start : stream.end])
        if not len(inside):
            kept.append(stream)
            continue
        earlier, later = inside[inside < stream.interface], inside[inside >= stream.interface]
        start, end = earlier.max(initial=stream.start - 1) + 1, later.min(initial=stream.end)
        if end > stream.peak:
            kept.append(replace(stream, start=int(start), end=int(end)))
    return kept


def decide(hours: Columns, scores: np.ndarray, model: TypeModel) -> Verdict:
    """Turn the network's scores into events, and into types that agree with those events."""
    parts, ambient = model.probabilities(scores)
    wind_type = ambient.argmax(axis=0).astype(np.int8)
    confidence = ambient.max(axis=0) * parts[AMBIENT]

    measured = measured_hours(hours)
    candidates = find_icmes(parts, measured)
    chances = logistic(model.icme_odds, icme_evidence(candidates, parts))
    limits = np.where(np.isnan(field_wobble(hours)), LIKELY_WITHOUT_WOBBLE, LIKELY_ICME)
    icmes = {
        icme: chance
        for icme, chance in zip(candidates, chances, strict=True)
        if chance >= limits[icme.start : icme.end].max()
    }
    transient = np.zeros(len(wind_type), bool)
    for icme in icmes:
        transient[icme.disturbance : icme.end] = True

    rises = _clear_of(transient, find_streams(hours))
    chances = logistic(model.stream_odds, stream_evidence(rises, parts))
    for stream in rises:
        edge = slice(stream.start, stream.peak + 1)
        wind_type[edge], confidence[edge] = COMPRESSION_TYPE, parts[AMBIENT, edge]
    for icme in icmes:
        sheath, ejecta = slice(icme.disturbance, icme.start), slice(icme.start, icme.end)
        wind_type[sheath], confidence[sheath] = SHEATH_TYPE, parts[SHEATH, sheath]
        wind_type[ejecta], confidence[ejecta] = EJECTA_TYPE, parts[EJECTA, ejecta]
    wind_type[~measured], confidence[~measured] = variables.UNCLASSIFIED, np.nan
    ejecta_probability = np.where(measured, parts[EJECTA], np.nan)
    streams = dict(zip(rises, chances, strict=True))
    return Verdict(wind_type, confidence, ejecta_probability, icmes, streams)


def judge(hourly: xr.Dataset) -> Verdict:
    """Return what the shipped model finds in a cube of hourly means."""
    hours = columns_at_1au(hourly)
    return decide(hours, shipped().scores(hours), shipped())
