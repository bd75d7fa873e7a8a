"""Stability and skill of the fitted wind classes on real data: `make validate`."""

from itertools import combinations

import numpy as np
import pandas as pd
from harness import DATA
from sklearn.metrics import adjusted_rand_score

import heliocube as hc

PLASMA = ["proton_speed", "proton_density", "proton_temp", "Bmag"]
QUIET = ["coronal_hole", "slow"]


def agreement(first, second):
    both = (first.label >= 0) & (second.label >= 0)
    return adjusted_rand_score(first.label[both], second.label[both])


def measure(wind, icmes, **settings):
    """Score one preset. Each F1 is on years that neither the fit nor the calibration saw."""
    odd_month, odd_year = wind.time.dt.month % 2 == 1, wind.time.dt.year % 2 == 1

    def fit(part, seed=0):
        return part.wind.fit(random_state=seed, **settings)

    on_odd, on_even = (
        fit(wind.where(half)).calibrate(wind.where(half), icmes).predict(wind)
        for half in (odd_year, ~odd_year)
    )
    held_out = on_even.where(odd_year, on_odd)[["family", "icme"]]
    rules = {"rule": wind.wind.icme_rule()}
    if "O7to6" in wind:
        rules["Z09"] = wind.wind.scheme("Z09")
    f1 = hc.skill(held_out.assign(rules), icmes).f1
    months = [fit(wind.where(half), seed) for seed, half in enumerate((odd_month, ~odd_month))]
    scores = {
        "F1 of the transient family": f1["family"],
        "F1 of the icme flag": f1["icme"],
        "F1 of the simple rule": f1["rule"],
        "F1 of Z09": f1.get("Z09", np.nan),
        "ARI between alternate months": agreement(*(model.predict(wind) for model in months)),
        "Topographic error": months[0].topographic_error(wind.where(~odd_month)),
    }
    if settings:  # The default draws no random number.
        results = [fit(wind, seed).predict(wind) for seed in range(4)]
        pairs = combinations(results, 2)
        scores["ARI between seeds, least of 6"] = min(agreement(*pair) for pair in pairs)
    return scores


def measured(wind):
    return wind[PLASMA].to_dataarray().notnull().all("variable")


def awkward_wind(omni, long):
    """Return the shares that tell how storms, gaps, novelty and other places are classified."""
    omni_model, ace_model = omni.wind.fit(), long.wind.fit()
    shares = {}
    for name, model in (("OMNI", omni_model), ("ACE", ace_model)):
        strong = hc.meanings(model.predict(omni).family[omni.Bmag > 20])
        shares[f"OMNI above 20 nT, by the {name} model: quiet"] = strong.isin(QUIET)
        shares[f"OMNI above 20 nT, by the {name} model: unclassified"] = strong == "unclassified"

    both = omni.assign(O7to6=long.O7to6).sel(time=slice("2001", "2009"))
    family = both.wind.fit().predict(both).family
    shares["OMNI with ACE's O7to6, 2001-2009: classified"] = family[measured(both)] >= 0
    whole, without = (ace_model.predict(ds).family for ds in (long, long.drop_vars("O7to6")))
    shares["ACE without its O7to6: the same family"] = (whole == without)[whole >= 0]

    family = omni.sel(time="2008-10").wind.fit().predict(omni).family
    cloud = family.sel(time=slice("2003-11-20T10", "2003-11-21T08"))
    shares["The ejecta of 2003-11-20, by a model of 2008-10: unclassified"] = cloud < 0
    shares["All of OMNI, by that model: unclassified"] = family[measured(omni)] < 0

    ulysses = hc.read_wind(DATA / "wind/spacecraft/ulysses_1990_2001.parquet")
    ulysses = ulysses.sel(time=slice("1993", "1997"))
    polar = (abs(ulysses.observer_latitude) > 50) & measured(ulysses)
    family = hc.meanings(omni_model.predict(ulysses).family[polar])
    shares["Ulysses beyond 50 degrees, by the OMNI model: coronal hole"] = family == "coronal_hole"
    return pd.DataFrame(
        {
            name: {"share": float(flags.mean()), "hours": flags.size}
            for name, flags in shares.items()
        }
    ).T.astype({"hours": int})


def show(title, table):
    print(f"\n{title}\n{pd.DataFrame(table).round(3).to_string(na_rep='')}", flush=True)


if __name__ == "__main__":
    icmes = hc.read_events(DATA / "catalogs/icme/richardson_cane_2019.csv")
    short = hc.read_wind(DATA / "wind/tables/ace_2002_2004.csv")
    long = hc.read_wind(DATA / "wind/tables/ace_1999_2010.csv")
    omni = hc.read_wind(DATA / "wind/omni2")
    tables = {"ACE 2002-2004": short, "ACE 1999-2010": long, "OMNI 1998-2011": omni}
    show("The default", {name: measure(wind, icmes) for name, wind in tables.items()})
    show("Awkward wind", awkward_wind(omni, long))

    years = set(long.proton_speed.dropna("time").time.dt.year.values)
    firsts = sorted(year for year in years if year + 1 in years)
    spans = {f"{y}-{y + 1}": long.sel(time=slice(str(y), str(y + 1))) for y in firsts}
    show("The default, on two years", {name: measure(part, icmes) for name, part in spans.items()})

    # Only the short table has all 15 of the paper's features.
    show("The paper's preset", {"ACE 2002-2004": measure(short, icmes, preset="amaya2020")})
