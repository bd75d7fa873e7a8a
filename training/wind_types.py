"""Train the model behind ``ds.wind.classify()`` and ``ds.wind.events()``, and score it.

    python training/wind_types.py DATA [--seed 0] [--out heliocube/wind/types/model.npz]

DATA holds the files named in `read_archive`; docs/wind-types.md says where they come from. First
a network is trained for each fold of whole years left out. The scores on those years give the
calibration and the printed tables. The network that is saved is then trained on all the years.
"""

import argparse
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
import torch
import xarray as xr
from sklearn.linear_model import LogisticRegression
from torch import nn
from wind_type_scores import VECTOR, are_listed, print_scores, two_hourly

import heliocube as hc
from heliocube.wind.types import verdict
from heliocube.wind.types.icmes import find_icmes
from heliocube.wind.types.inputs import MEASURED, network_inputs, runs
from heliocube.wind.types.network import AMBIENT, EJECTA, SHEATH, SHIPPED, TypeModel

# Each spacecraft's file, and the share of its time that an epoch uses. OMNI has the best labels.
SPACECRAFT = {
    "STEREO-A": ("stereo_a_2014_2021.parquet", 0.7),
    "Solar Orbiter": ("solar_orbiter_2020_2022.parquet", 1.0),
    "Ulysses": ("ulysses_1990_2001.parquet", 0.5),
    "PSP": ("psp_2018_2024.parquet", 0.5),
}
AMBIENT_TYPES = ("coronal_hole", "streamer_belt", "sector_reversal")
UNLABELLED, NOT_EJECTA = -1, 3

CHANNELS = 24
DILATIONS = (1, 2, 4, 8, 16, 32, 1)
DROPOUT, WEIGHT_DECAY, LEARNING_RATE = 0.15, 0.1, 6e-3
CROP_HOURS, BATCH = 256, 16
# The three tasks, and their weights. The second, ICMECAT's stricter list, only guides the training.
PART, OBSTACLE, AMBIENT_TYPE = range(3)
TASK_WEIGHTS = (1.0, 0.3, 0.7)
# Each ICME also counts as this many hours, whatever its length, so that short ones are found.
EVENT_WEIGHT = 4

PLASMA = ("proton_speed", "proton_density", "proton_temp", "He4toprotons")
FIELD = ("Bmag", *VECTOR)
# How far instruments differ in scale, as a standard deviation of the logarithm.
GAINS = {
    ("proton_speed",): 0.03,
    ("proton_density",): 0.2,
    ("proton_temp",): 0.2,
    ("He4toprotons",): 0.25,
    FIELD: 0.12,
}
# How often a stretch of the training data loses each group of inputs.
LOSSES = {
    ("He4toprotons",): 0.4,
    ("proton_density",): 0.08,
    ("proton_temp",): 0.06,
    ("proton_density", "proton_temp"): 0.04,
    VECTOR: 0.1,
    ("proton_density", "proton_temp", "He4toprotons", *VECTOR): 0.05,
}


@dataclass(frozen=True)
class Mission:
    """One spacecraft's hourly cube, its list of ICMEs, and its labels over (task, hour)."""

    name: str
    cube: xr.Dataset
    hours: dict
    icmes: pd.DataFrame
    labels: np.ndarray
    share: float

    @property
    def years(self):
        return self.cube.time.dt.year.to_numpy()

    @property
    def measured(self):
        return (self.hours["proton_speed"] > 0) & (self.hours["Bmag"] > 0)


def parts_of(cube, icmes):
    """Label each hour by where its middle lies: in ambient wind, a sheath or ejecta."""
    middles = cube.indexes["time"] + pd.Timedelta("30min")
    labels = np.full(len(middles), AMBIENT)
    # A list that never gives a sheath leaves it among the other hours.
    if not (icmes.disturbance < icmes.start).any():
        labels[:] = NOT_EJECTA
    for first, last, part in (("disturbance", "start", SHEATH), ("start", "end", EJECTA)):
        rows = (middles.searchsorted(icmes[name].fillna(icmes.start)) for name in (first, last))
        for start, stop in zip(*rows, strict=True):
            labels[start:stop] = part
    return labels


def read_archive(data):
    """Return the missions, OMNI first; the hours of known type; and the list of streams."""
    icmecat = data / "catalogs/icme_other/HELIO4CAST_ICMECAT_v23.csv"
    typed = pd.read_csv(data / "wind/labelled/camporeale2017.csv", parse_dates=["time"])
    typed = typed.dropna(subset="time").drop_duplicates("time").set_index("time").label

    omni = hc.read_wind(data / "wind/omni2")
    icmes = hc.read_events(data / "catalogs/icme/richardson_cane_2021.html")
    codes = typed.map({name: code for code, name in enumerate(AMBIENT_TYPES)})
    labels = [
        parts_of(omni, icmes),
        parts_of(omni, hc.read_events(icmecat, spacecraft="Wind")),
        codes.reindex(omni.indexes["time"]).fillna(UNLABELLED),
    ]
    missions = [Mission("OMNI", omni, verdict.columns_at_1au(omni), icmes, np.int8(labels), 1)]
    for name, (file, share) in SPACECRAFT.items():
        cube = hc.read_wind(data / "wind/spacecraft" / file)
        icmes = hc.read_events(icmecat, spacecraft=name)
        parts = parts_of(cube, icmes)
        labels = np.int8([parts, parts, np.full(len(parts), UNLABELLED)])
        missions.append(Mission(name, cube, verdict.columns_at_1au(cube), icmes, labels, share))
    return missions, typed, hc.read_events(data / "catalogs/streams/collin_hss_list.csv")


def read_others(data, omni):
    """Return ACE's tables, which are only scored: OMNI's events, by gappier instruments."""
    others = []
    for years in ("2002_2004", "1999_2010"):
        cube = hc.read_wind(data / f"wind/tables/ace_{years}.csv", cadence="1h")
        hours, labels = verdict.columns_at_1au(cube), np.int8([parts_of(cube, omni.icmes)])
        others.append(Mission(f"ACE {years}", cube, hours, omni.icmes, labels, 0))
    return others


def spoiled(hours, rng):
    """Return a stretch of hours as another instrument, or a worse one, might have measured it."""
    hours = {name: values.copy() for name, values in hours.items()}
    for names, spread in GAINS.items():
        gain = rng.lognormal(0, spread)
        hours |= {name: hours[name] * gain for name in names}
    if rng.random() < 0.06:
        hours = {name: two_hourly(values) for name, values in hours.items()}
    if rng.random() < 0.15:  # A field strength that is only the length of the mean vector.
        hours["Bmag"] = np.linalg.norm([hours[name] for name in VECTOR], axis=0)
    if rng.random() < 0.12:  # ACE's loss of density in slow wind.
        hours["proton_density"][hours["proton_speed"] < rng.uniform(330, 450)] = np.nan
    for names, chance in LOSSES.items():
        if rng.random() < chance:
            hours |= {name: np.nan * hours[name] for name in names}
    if rng.random() < 0.25:
        cut_gaps(hours, rng)
    return hours


def cut_gaps(hours, rng):
    length = len(hours["Bmag"])
    for start in rng.integers(length, size=length // rng.choice([100, 100, 12])):
        gap = slice(start, start + 1 + int(rng.exponential(6)))
        for name in (MEASURED, PLASMA, FIELD)[rng.integers(3)]:
            hours[name][gap] = np.nan


def stretches(mission, allowed, rng):
    """Cut the allowed hours into stretches of days to months, and yield the mission's share."""
    good = mission.measured
    for start, stop in zip(*runs(allowed), strict=True):
        while start < stop:
            length = rng.integers(72, 240) if rng.random() < 0.3 else rng.integers(600, 1500)
            rows = slice(start, min(start + length, stop))
            start = rows.stop
            quiet = mission.name != "OMNI" and EJECTA not in mission.labels[PART, rows]
            if good[rows].mean() > 0.1 and rng.random() < mission.share * (0.4 if quiet else 1):
                yield rows


def epoch(missions, allowed, rng):
    """Return one epoch's inputs and labels, as shuffled crops."""
    inputs, labels = [], []
    for mission, hours_allowed in zip(missions, allowed, strict=True):
        for rows in stretches(mission, hours_allowed, rng):
            hours = spoiled({name: values[rows] for name, values in mission.hours.items()}, rng)
            known = np.where(verdict.measured_hours(hours), mission.labels[:, rows], UNLABELLED)
            gap = ((0, 0), (0, rng.integers(8, 48)))
            inputs.append(np.pad(network_inputs(hours), gap))
            labels.append(np.pad(known, gap, constant_values=UNLABELLED))
    first = rng.integers(CROP_HOURS)
    inputs, labels = (
        torch.from_numpy(np.hstack(parts)[:, first:]).unfold(1, CROP_HOURS, CROP_HOURS)
        for parts in (inputs, labels)
    )
    order = rng.permutation(inputs.shape[1])
    return inputs.transpose(0, 1)[order], labels.transpose(0, 1)[order].long()


class Network(nn.Module):
    """What `TypeModel` runs, with a third task and dropout."""

    def __init__(self, inputs):
        super().__init__()
        self.entry = nn.Conv1d(inputs, CHANNELS, 1)
        self.layers = nn.ModuleList(
            nn.Conv1d(CHANNELS, CHANNELS, 3, dilation=step, padding=step) for step in DILATIONS
        )
        self.dropout = nn.Dropout1d(DROPOUT)
        self.exit = nn.Conv1d(CHANNELS, 9, 1)

    def forward(self, inputs):
        state = self.entry(inputs).relu()
        for layer in self.layers:
            state = state + self.dropout(layer(state).relu())
        return self.exit(state).unflatten(1, (3, 3))


def event_loss(logs, inside):
    """Return the sum over ICMEs of how far each one's likeliest hours are from being ejecta."""
    begins = inside & ~nn.functional.pad(inside, (1, 0))[:, :-1]
    numbers = begins.flatten().cumsum(0)[inside.flatten()] - 1
    hours = torch.bincount(numbers)
    cubes = torch.zeros(len(hours)).index_add(0, numbers, (3 * logs[inside]).exp())
    return -(cubes / hours + 1e-9).log()[hours >= 4].sum() / 3


def loss(scores, labels):
    """Return the weighted cross-entropy, from scores over (crop, task, class, hour)."""
    logs = scores.log_softmax(2)
    not_ejecta = torch.logaddexp(logs[:, :, AMBIENT], logs[:, :, SHEATH])
    logs = torch.cat([logs, not_ejecta[:, :, None]], 2)
    right = logs.gather(2, labels.clamp(min=0)[:, :, None])[:, :, 0]
    of_hours = -(right * (labels != UNLABELLED)).mean((0, 2)) @ torch.tensor(TASK_WEIGHTS)
    inside = labels[:, PART] == EJECTA
    return of_hours + EVENT_WEIGHT * event_loss(logs[:, PART, EJECTA], inside) / inside.numel()


def train(missions, allowed, epochs, rng):
    torch.manual_seed(rng.integers(2**31))
    network = Network(len(network_inputs(missions[0].hours)))
    optimizer = torch.optim.AdamW(network.parameters(), weight_decay=WEIGHT_DECAY, fused=True)
    for number in range(epochs):
        inputs, labels = epoch(missions, allowed, rng)
        for first in range(0, len(inputs) - BATCH + 1, BATCH):
            done = (number + first / len(inputs)) / epochs
            optimizer.param_groups[0]["lr"] = LEARNING_RATE * min(0.02 + 20 * done, 1 - done)
            optimizer.zero_grad()
            crops = slice(first, first + BATCH)
            loss(network(inputs[crops]), labels[crops]).backward()
            nn.utils.clip_grad_norm_(network.parameters(), 1)
            optimizer.step()
    return network.eval()


@torch.no_grad()
def as_model(network, missions):
    """Return a network as plain arrays, not yet calibrated."""

    def with_bias(layer):
        return np.column_stack([layer.weight[:, :, 0], layer.bias])

    def stacked(layer):
        return layer.weight.permute(2, 0, 1).flatten(0, 1).numpy()

    kept = np.arange(9).reshape(3, 3)[[PART, AMBIENT_TYPE]].ravel()
    years = [(m.name, m.years[m.measured].min(), m.years[m.measured].max()) for m in missions]
    return TypeModel(
        entry=with_bias(network.entry),
        layers=np.array([stacked(layer) for layer in network.layers]),
        layer_biases=np.array([layer.bias[:, None].numpy() for layer in network.layers]),
        dilations=np.array(DILATIONS),
        exit=with_bias(network.exit)[kept],
        calibration=np.eye(6, 7, dtype=np.float32),
        icme_odds=np.zeros(3),
        stream_odds=np.zeros(3),
        training_years=np.array(years, [("source", "U16"), ("first", "i2"), ("last", "i2")]),
    )


def fit(missions, allowed, options, seed):
    (rng,) = np.random.default_rng(seed).spawn(1)
    return as_model(train(missions, allowed, options.epochs, rng), missions)


@dataclass(frozen=True)
class Folds:
    """A model for each fold of years, which saw those years at no spacecraft."""

    models: list

    @classmethod
    def fit(cls, missions, options):
        models = []
        for fold in range(options.folds):
            print(f"Leaving out fold {fold + 1} of {options.folds}", flush=True)
            allowed = [mission.years % options.folds != fold for mission in missions]
            models.append(fit(missions, allowed, options, [options.seed, fold + 1]))
        return cls(models)

    def scores(self, hours, years):
        """Score each hour by the model that left its year out."""
        folds = years % len(self.models)
        scores = np.zeros((6, len(years)), np.float32)
        for fold in np.unique(folds):
            scores[:, folds == fold] = self.models[fold].scores(hours)[:, folds == fold]
        return scores


def log_odds(evidence, truth):
    """Return the weights and bias of a logistic regression, from (evidence, sample)."""
    regression = LogisticRegression(max_iter=1000).fit(np.float64(evidence.T), truth)
    return np.column_stack([regression.coef_, regression.intercept_])


def calibrated(model, omni, scores, streams):
    """Fit the probabilities of hours, and then of events, to OMNI's scores on left-out years."""
    calibration = np.zeros((6, 7), np.float32)
    for task, rows in ((PART, [0, 1, 2]), (AMBIENT_TYPE, [3, 4, 5])):
        known = omni.measured & (omni.labels[task] != UNLABELLED)
        weights = log_odds(scores[rows][:, known], omni.labels[task, known])
        calibration[np.ix_(rows, [*rows, 6])] = weights
    model = replace(model, calibration=calibration)

    parts, _ = model.probabilities(scores)
    icmes = find_icmes(parts, verdict.measured_hours(omni.hours))
    odds = log_odds(verdict.icme_evidence(icmes, parts), are_listed(omni, icmes, omni.icmes))
    model = replace(model, icme_odds=odds[0])

    found = verdict.decide(omni.hours, scores, model).streams
    found = [stream for stream in found if omni.years[stream.start] >= streams.start.min().year]
    odds = log_odds(verdict.stream_evidence(found, parts), are_listed(omni, found, streams))
    return replace(model, stream_odds=odds[0])


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--out", type=Path, default=SHIPPED)
    for name, default in {"seed": 0, "folds": 5, "epochs": 80}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    options = parser.parse_args()
    torch.set_num_threads(1)  # Sums on several threads are not repeatable.

    missions, typed, streams = read_archive(options.data)
    omni, folds = missions[0], Folds.fit(missions, options)
    everything = [np.ones(len(mission.years), bool) for mission in missions]
    model = fit(missions, everything, options, [options.seed, 0])
    model = calibrated(model, omni, folds.scores(omni.hours, omni.years), streams)
    np.savez_compressed(options.out, allow_pickle=False, **asdict(model))
    print_scores(model, folds, missions, typed, streams, read_others(options.data, omni))


if __name__ == "__main__":
    main()
