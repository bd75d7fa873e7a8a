"""Stability and skill of the wind classes on the two real ACE tables: `make validate`."""

from itertools import combinations

import numpy as np
import pandas as pd
import xarray as xr
from harness import DATA
from sklearn.metrics import adjusted_rand_score

import heliocube as hc

TARGETS = {
    "ARI between seeds (least of 6 pairs)": "at least 0.90",
    "ARI between alternate months": "at least 0.75",
    "Topographic error": "at most 0.10",
    "F1 of the transient family": "above Z09's",
    "F1 of Z09, same hours": "",
    "F1 of the icme flag, odd and even years swapped": "at least 0.70 (long table)",
}


def agreement(first, second):
    both = (first.label >= 0) & (second.label >= 0)
    return adjusted_rand_score(first.label[both], second.label[both])


def measure(ace, icmes, **settings):
    def fit(part, seed=0):
        return part.wind.fit(random_state=seed, **settings)

    models = [fit(ace, seed) for seed in range(4)]
    results = [model.predict(ace) for model in models]
    odd_month, odd_year = ace.time.dt.month % 2 == 1, ace.time.dt.year % 2 == 1
    months = [fit(ace.where(half)).predict(ace) for half in (odd_month, ~odd_month)]
    flags = [
        fit(ace.where(half)).calibrate(ace.where(half), icmes).predict(ace).icme
        for half in (odd_year, ~odd_year)
    ]
    held_out = xr.where(odd_year, flags[1], flags[0]).assign_attrs(flags[0].attrs)
    f1 = hc.skill(results[0].assign(Z09=ace.wind.scheme("Z09"), icme=held_out), icmes).f1
    return [
        min(agreement(*pair) for pair in combinations(results, 2)),
        agreement(*months),
        models[0].topographic_error(ace),
        *f1[["family", "Z09", "icme"]],
    ]


if __name__ == "__main__":
    icmes = hc.read_events(DATA / "catalogs/icme/richardson_cane_2019.csv")
    short = hc.read_wind(DATA / "wind/tables/ace_2002_2004.csv")
    long = hc.read_wind(DATA / "wind/tables/ace_1999_2010.csv")
    # The long table has no vectors and no avqFe, so it gives 12 of the paper's 15 features.
    twelve = [
        n for n in short.wind.features("amaya2020") if n not in ("avqFe", "sigmac", "Bn_range")
    ]
    columns = {
        "default, 2002-2004": measure(short, icmes),
        "default, 1999-2010": measure(long, icmes),
        "paper, 2002-2004": measure(short, icmes, preset="amaya2020"),
        "paper, 1999-2010": measure(long, icmes, preset="amaya2020", features=twelve),
    }
    table = pd.DataFrame({name: np.round(values, 3) for name, values in columns.items()}, TARGETS)
    print(table.assign(target=TARGETS.values()).to_string())

    years = set(long.proton_speed.dropna("time").time.dt.year.values)
    firsts = sorted(year for year in years if year + 1 in years)
    spans = {f"{y}-{y + 1}": long.sel(time=slice(str(y), str(y + 1))) for y in firsts}
    columns = {name: np.round(measure(part, icmes), 3) for name, part in spans.items()}
    print(f"\nThe default, on two years at a time\n{pd.DataFrame(columns, TARGETS).to_string()}")
