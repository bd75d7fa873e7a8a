"""Fit the numbers by which `find_sources` ranks flares, and score them with each year left out.

python training/flare_sources.py ICMES REGIONS FLARES

ICMES is Richardson and Cane's list. An event's true source is the largest flare with a NOAA number
that starts from 90 minutes before to 10 minutes after its CME's time. The fit has no random part.
"""

import argparse
from dataclasses import asdict, replace

import numpy as np
import pandas as pd
from scipy.optimize import minimize, minimize_scalar

import heliocube as hc
from heliocube.sources.eruptions import RANKING, arrivals, in_windows, placed_flares, ranked
from heliocube.sources.sightings import Sightings, in_days

SLOPES = ("flux", "duration", "mistiming", "angle")
RIDGE = 0.05


def true_source(launch, flares):
    near = flares["start"].between(launch - pd.Timedelta("90min"), launch + pd.Timedelta("10min"))
    numbered = flares[near & (flares["noaa"] > 0)]
    return numbered["noaa"][numbered["peak_flux"].idxmax()] if len(numbered) else 0


def fit_transit(arrived):
    sheath = np.log1p(((arrived["start"] - arrived["front"]) * 24).clip(0, 24))
    share = np.log((arrived["front"] - arrived["launch"]) / arrived["journey"])
    slope, middle = np.polyfit(sheath, share, 1)
    spread = np.std(share - middle - slope * sheath)
    return replace(RANKING, transit=middle, transit_by_sheath=slope, transit_spread=spread)


def fit_slopes(ranking, pairs):
    """Make the true region as likely as can be, among the candidates of events that have one."""
    pairs = pairs[pairs.groupby("row")["right"].transform("any")]
    evidence, event = ranking.evidence(pairs), pd.factorize(pairs["row"])[0]

    def loss(slopes):
        weight = np.exp(evidence @ slopes)
        right = np.bincount(event, weight * pairs["right"]) / np.bincount(event, weight)
        return -np.log(right).sum() + RIDGE * slopes @ slopes

    slopes = minimize(loss, np.zeros(len(SLOPES))).x
    return replace(ranking, **dict(zip(SLOPES, slopes, strict=True)))


def fit_none(ranking, pairs):
    """Set the odds of no flare, from all events with a listed CME."""

    def loss(none):
        weight = pd.Series(replace(ranking, none=none).weight(pairs), pairs.index)
        right = (weight * pairs["right"]).groupby(pairs["row"]).sum()
        total = 1 + weight.groupby(pairs["row"]).sum()
        return -np.log(right.where(right > 0, 1) / total).sum()

    return replace(ranking, none=minimize_scalar(loss, bounds=(-10, 10)).x)


def fit(arrived, pairs):
    pairs = pairs[pairs["row"].isin(arrived.index)]
    return fit_none(fit_slopes(fit_transit(arrived[arrived["truth"] > 0]), pairs), pairs)


def by_rule(pairs, weight):
    """Rank regions by their best flare within 0.55 to 1.15 of the transit at v_max."""
    pairs = pairs.assign(weight=weight)[pairs["transit_share"].between(0.55, 1.15)]
    best = pairs.sort_values("weight", ascending=False).drop_duplicates(["row", "noaa"])
    return best.assign(rank=best.groupby("row").cumcount() + 1)


def score(name, found, arrived):
    known = arrived.index[arrived["truth"] > 0]
    ranks = found["rank"][found["right"] & found["row"].isin(known)]
    first, three = (ranks == 1).sum(), (ranks <= 3).sum()
    print(f"  {name:<32} first {first} ({first / len(known):.0%}), among three {three}")


def main(args):
    flares, events = hc.read_events(args.flares), hc.read_events(args.icmes)
    events = events[events["launch_time"].between(flares["start"].min(), flares["start"].max())]
    arrived = arrivals(events, None).assign(
        launch=in_days(events["launch_time"].to_numpy()),
        year=events["start"].dt.year.to_numpy(),
        truth=[true_source(launch, flares) for launch in events["launch_time"]],
    )
    pairs = in_windows(arrived, placed_flares(flares, Sightings(args.regions)))
    pairs["right"] = pairs["noaa"] == arrived["truth"].to_numpy()[pairs["row"]]
    year = arrived["year"].to_numpy()[pairs["row"]]
    left_out = pd.concat(
        ranked(pairs[year == one], fit(arrived[arrived["year"] != one], pairs))
        for one in np.unique(year)
    )
    gaussian = np.exp(-0.5 * (pairs["angle"] / 40) ** 2)
    rules = {
        "largest flare": pairs["peak_flux"],
        "peak x duration x Gaussian": pairs["peak_flux"] * pairs["flare_minutes"] * gaussian,
    }
    for title, chosen in (("All", arrived), ("From 2006", arrived[arrived["year"] >= 2006])):
        print(f"{title}: {(chosen['truth'] > 0).sum()} of {len(chosen)} CMEs have a true source")
        score("fitted, each year left out", left_out, chosen)
        for name, weight in rules.items():
            score(name, by_rule(pairs, weight), chosen)
    first = left_out[left_out["rank"] == 1]
    bins = pd.cut(first["probability"], [0, 0.2, 0.5, 0.8, 1])
    print("\nFirst candidates of all those CMEs:")
    print(first.groupby(bins)[["probability", "right"]].agg(["size", "mean"]).round(2))
    print({name: round(float(value), 3) for name, value in asdict(fit(arrived, pairs)).items()})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for name in ("icmes", "regions", "flares"):
        parser.add_argument(name)
    main(parser.parse_args())
