"""The tables of docs/wind-types.md, which wind_types.py prints: all on years left out."""

import numpy as np
import pandas as pd

from heliocube import variables
from heliocube.wind import match_events
from heliocube.wind.types import baselines
from heliocube.wind.types.inputs import running_mean, runs
from heliocube.wind.types.network import EJECTA, SHEATH
from heliocube.wind.types.verdict import COMPRESSION_TYPE, EJECTA_TYPE, SHEATH_TYPE, decide

TYPES = variables.REGISTRY["wind_type"].meanings
VECTOR = ("Br", "Bt", "Bn")
WITHOUT = {
    "no helium": ("He4toprotons",),
    "no helium or density": ("He4toprotons", "proton_density"),
    "no helium or vectors": ("He4toprotons", *VECTOR),
    "speed and field strength alone": ("He4toprotons", "proton_density", "proton_temp", *VECTOR),
}


def f1(found, truth):
    return 2 * (found & truth).sum() / (found.sum() + truth.sum())


def as_table(mission, spans):
    hours = pd.DataFrame(list(spans), columns=["start", "end"])
    return hours.map(lambda hour: mission.cube.indexes["time"][0] + pd.Timedelta(hours=hour))


def long_runs(flags, shortest):
    return [
        (start, end) for start, end in zip(*runs(flags), strict=True) if end - start >= shortest
    ]


def covered(mission, listed):
    """Keep the listed events in which some hour has a speed and a field strength."""
    return baselines.covered(listed, mission.cube.time.to_numpy()[mission.measured])


def are_listed(mission, events, listed):
    """Tell which of the events, given by their hours, overlap a listed one."""
    found = as_table(mission, [(event.start, event.end) for event in events])
    return found.index.isin(match_events(found, listed).pairs.found)


def cool_protons(mission):
    """Return the rule's types: ejecta where protons are cool, and the 10 h before as sheath.

    Cool is under half the expected temperature (Richardson and Cane 1995), for most of 13 h.
    """
    cool = mission.cube.wind.to_1au().wind.derive("Tratio").Tratio.to_numpy() > 2
    spans = long_runs(running_mean(np.float32(cool), 6, 6) > 0.5, 6)
    types = np.full(len(cool), -1)
    for start, _ in spans:
        types[max(start - 10, 0) : start] = SHEATH_TYPE
    for start, end in spans:
        types[start:end] = EJECTA_TYPE
    return spans, types


def event_scores(found, listed):
    loose, strict = (match_events(found, listed, one_to_one=flag) for flag in (False, True))
    return {
        "listed": len(listed),
        "precision": loose.precision,
        "recall": loose.recall,
        "event F1": loose.f1,
        "one to one": strict.f1,
        "start (h)": strict.pairs.start_error.abs().median(),
        "end (h)": strict.pairs.end_error.abs().median(),
    }


def icme_scores(mission, spans, types):
    types, truth = types[mission.measured], mission.labels[0, mission.measured]
    return {
        **event_scores(as_table(mission, spans), covered(mission, mission.icmes)),
        "ejecta F1": f1(types == EJECTA_TYPE, truth == EJECTA),
        "sheath F1": f1(types == SHEATH_TYPE, truth == SHEATH),
    }


def model_scores(mission, found):
    return icme_scores(mission, [(icme.start, icme.end) for icme in found.icmes], found.wind_type)


def stream_scores(omni, spans, streams):
    found, listed = as_table(omni, spans), covered(omni, streams)
    return event_scores(found[found.start.dt.year >= listed.start.min().year], listed)


def two_hourly(values):
    means = values.copy()
    means[:-1:2], means[1::2] = (values[:-1:2] + values[1::2]) / 2, np.nan
    return means


def in_pieces(omni, model, folds, length):
    """Score the model as if each `length` hours were all the data."""
    spans, types = [], []
    for first in range(0, len(omni.years), length):
        hours = {name: values[first : first + length] for name, values in omni.hours.items()}
        found = decide(hours, folds.scores(hours, omni.years[first : first + length]), model)
        spans += [(first + icme.start, first + icme.end) for icme in found.icmes]
        types.append(found.wind_type)
    return icme_scores(omni, spans, np.concatenate(types))


def reliability(probability, right):
    bins = pd.cut(probability, np.linspace(0, 1, 6))
    table = pd.DataFrame({"said": probability, "true": right}).groupby(bins, observed=True)
    return table.mean().assign(count=table.size()).T


def show(title, table):
    print(f"\n{title}\n{pd.DataFrame(table).T.round(3).to_string()}")


def print_types(omni, found, typed):
    rows = omni.cube.indexes["time"].get_indexer(typed.index)
    truth = np.array([TYPES.index(name) for name in typed])
    x15 = omni.cube.wind.scheme("X15").to_numpy()[rows]
    x15 = np.where(x15 == 3, EJECTA_TYPE, x15)
    ours = found.wind_type[rows]
    kept = ~np.isin(ours, [SHEATH_TYPE, COMPRESSION_TYPE])
    print(
        f"\nRight type on the {kept.mean():.1%} of {len(rows):,} labelled hours that are neither "
        f"sheath nor compression: {(ours == truth)[kept].mean():.3f}. X15 on the same hours: "
        f"{(x15 == truth)[kept].mean():.3f}; on all: {(x15 == truth).mean():.3f}"
    )
    confidence = found.confidence[rows][kept]
    show("Confidence on those hours", reliability(confidence, (ours == truth)[kept]))
    good, parts = omni.measured, omni.labels[0]
    show("Ejecta probability", reliability(found.ejecta_probability[good], parts[good] == EJECTA))
    sheath = good & (found.wind_type == SHEATH_TYPE)
    show("Confidence of sheath", reliability(found.confidence[sheath], parts[sheath] == SHEATH))
    listed = are_listed(omni, found.icmes, omni.icmes)
    show("ICME probability", reliability(np.array(list(found.icmes.values())), listed))


def print_scores(model, folds, missions, typed, streams, others):
    def judged(mission, hours):
        return decide(hours, folds.scores(hours, mission.years), model)

    table = {}
    for mission in [*missions, *others]:
        table[mission.name] = model_scores(mission, judged(mission, mission.hours))
        table[f"{mission.name}, cool protons"] = icme_scores(mission, *cool_protons(mission))
    show("ICMEs", table)

    omni = missions[0]
    found = judged(omni, omni.hours)
    holes = long_runs(running_mean(np.float32(omni.cube.wind.scheme("X15") == 0), 6, 6) > 0.5, 24)
    spans = {"model": [(s.start, s.end) for s in found.streams], "a day of X15's holes": holes}
    show("Streams", {name: stream_scores(omni, s, streams) for name, s in spans.items()})
    print_types(omni, found, typed)

    poorer = {
        title: omni.hours | {name: np.nan * omni.hours[name] for name in names}
        for title, names in WITHOUT.items()
    }
    poorer["2-hour means"] = {name: two_hourly(values) for name, values in omni.hours.items()}
    table = {title: model_scores(omni, judged(omni, hours)) for title, hours in poorer.items()}
    table["five days at a time"] = in_pieces(omni, model, folds, 120)
    show("OMNI with poorer data", table)
