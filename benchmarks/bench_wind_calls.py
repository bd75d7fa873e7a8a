"""Every other wind call, at one size and at ten times it, in memory and on Dask.

`python benchmarks/bench_wind_calls.py [WORD ...]` times the calls whose names hold a word. The wind
is simulated, unless a row says OMNI. The maps and the catalogs of regions and flares are real.
"""

import subprocess
import sys
import tempfile
import warnings
from functools import partial
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from harness import DATA, HEADER, Row, best, in_turns

import heliocube as hc

DAYS = 340, 3400
CADENCE = "92s"
CHUNK_ROWS = 2**18


def drawn(axes):
    figure = np.ravel(axes)[0].figure
    figure.canvas.draw()
    plt.close(figure)


def types_against_a_fit(omni):
    calls = [
        lambda: (omni.wind.classify(), omni.wind.events()),
        lambda: omni.wind.fit(random_state=0).predict(omni),
    ]
    for call in calls:
        call()
    (ours, (_, events)), (theirs, _) = in_turns(calls, 5)
    work = f"`classify` and `events`, {omni.sizes['time']:,} hours of OMNI"
    return Row(work, ours, "`fit` and `predict`", theirs, 1, f"{len(events)} events")


def calls_on(days):
    """Return each call by name, for a cube of this length."""
    groups, events = hc.simulate.sun_regions(days, cadence="1D"), hc.simulate.wind_events(days)
    model = hc.simulate.wind(DAYS[0]).compute().wind.fit(random_state=0)
    return {
        "derive": lambda ds: ds.wind.derive().compute(),
        "scheme": lambda ds: ds.wind.scheme("X15").compute(),
        "cross_helicity": lambda ds: ds.wind.cross_helicity().compute(),
        "features": lambda ds: ds.wind.features("amaya2020").compute(),
        "resample": lambda ds: ds.wind.resample("2h").compute(),
        "wind.fit": lambda ds: ds.wind.fit(random_state=0),
        "predict": lambda ds: model.predict(ds).compute(),
        "calibrate": lambda ds: model.calibrate(ds, events),
        "classify": lambda ds: ds.wind.classify().compute(),
        "events": lambda ds: ds.wind.events(),
        "type_shares": lambda ds: ds.wind.type_shares(),
        "icme_rule": lambda ds: ds.wind.icme_rule().compute(),
        "polarity": lambda ds: ds.wind.polarity("6h").compute(),
        "superpose": lambda ds: ds.wind.superpose(events.start).compute(),
        "to_1au": lambda ds: ds.assign_coords(observer_distance=0.5).wind.to_1au().compute(),
        "meanings": lambda ds: hc.meanings(ds.true_family).compute(),
        "skill": lambda ds: hc.skill(ds.true_family, events),
        "matching_matrix": lambda ds: hc.matching_matrix(ds.true_family, ds.Bmag > 8),
        "class_statistics": lambda ds: ds.wind.class_statistics(ds.true_family),
        "backmap": lambda ds: ds.wind.backmap().compute(),
        "link": lambda ds: hc.link(ds, groups).compute(),
        "som.fit": lambda ds: ds.som.fit(random_state=0),
        "embed.pca": lambda ds: ds.embed.pca(),
        "embed.kpca": lambda ds: ds.embed.kpca(),
        "cluster.kmeans": lambda ds: ds.cluster.kmeans(6, random_state=0),
        "cluster.bgm": lambda ds: ds.cluster.bgm(6, random_state=0),
        "plot.event": lambda ds: drawn(hc.plot.event(ds, events.iloc[3])),
        "plot.carrington_stack": lambda ds: drawn(hc.plot.carrington_stack(ds)),
    }


def cube(days):
    return hc.simulate.wind(days, cadence=CADENCE).compute()


def both_ways(call, ds, repeat=2):
    """Return the seconds in memory and on Dask."""
    calls = partial(call, ds), partial(call, ds.chunk(time=CHUNK_ROWS))
    return [seconds for seconds, _ in in_turns(calls, repeat)]


def row(name, size, small, large):
    """Make a row from the seconds that `both_ways` gave at each size."""
    check = f"on Dask {large[1]:.2g} s; a tenth of it {small[0]:.2g} s, on Dask {small[1]:.2g} s"
    return Row(f"`{name}`, {size:,} rows", large[0], check=check)


def tracing(small):
    """Time the way to the footpoints. It solves each rotation's field, so its spans are shorter."""
    maps = hc.read_synoptic(DATA / "sun/synoptic/wso")

    def call(ds):
        return ds.wind.footpoints(maps).compute()

    call(small.isel(time=slice(9)))
    parts = small.isel(time=slice(small.sizes["time"] // 10)), small
    return row("footpoints", small.sizes["time"], *(both_ways(call, ds, 1) for ds in parts))


def on_events(name, call, events):
    """Time a call that takes a table of events, and so has no lazy form."""
    small, large = (best(partial(call, some))[0] for some in (events[::10], events))
    work = f"`{name}`, {len(events):,} events of OMNI"
    return Row(work, large, check=f"a tenth of them {small:.2g} s")


def matching(events):
    return on_events("match_events", lambda e: hc.match_events(e[::2], e, one_to_one=True), events)


def ranking(events):
    with warnings.catch_warnings(action="ignore"):  # A few of the list's lines are cut off.
        flares = hc.read_events(DATA / "catalogs/goes_1996_2011")
    regions = hc.read_srs(DATA / "catalogs/SRS_2008-2011.tar.gz")
    return on_events("find_sources", lambda some: hc.find_sources(some, regions, flares), events)


def command(cubes):
    """Time the job on a store, with a list to calibrate on and to be scored against."""
    seconds = []
    for days, wind in zip(DAYS, cubes, strict=True):
        with tempfile.TemporaryDirectory() as folder:
            hc.ingest(wind, Path(folder, "wind.zarr"))
            hc.simulate.wind_events(days)[["start", "end"]].to_csv(f"{folder}/a.csv", index=False)
            arguments = "wind", f"{folder}/wind.zarr", "--events", f"{folder}/a.csv"
            words = [sys.executable, "-m", "heliocube", *arguments, "--out", f"{folder}/out"]
            run = partial(subprocess.run, words, check=True, capture_output=True)
            seconds.append(best(run, 1, warm=False)[0])
    work = f"`heliocube wind --events`, {cubes[1].sizes['time']:,} rows"
    return Row(work, seconds[1], check=f"a tenth of it {seconds[0]:.2g} s")


def at_both_sizes(calls, cubes):
    calls[0](cubes[0])  # This imports and compiles.
    return map(both_ways, calls, cubes, strict=True)


def rows(words=()):
    plt.switch_backend("agg")
    omni, cubes = hc.read_wind(DATA / "wind/omni2"), [cube(days) for days in DAYS]
    on_small, on_large = map(calls_on, DAYS)

    def wanted(name):
        return not words or any(word in name for word in words)

    if wanted("classify and events"):
        yield types_against_a_fit(omni)
    for name in filter(wanted, on_small):
        seconds = at_both_sizes([on_small[name], on_large[name]], cubes)
        yield row(name, cubes[1].sizes["time"], *seconds)
    if wanted("footpoints"):
        yield tracing(cubes[0])
    if wanted("match_events"):
        yield matching(omni.wind.events())
    if wanted("find_sources"):
        yield ranking(omni.wind.events())
    if wanted("heliocube wind"):
        yield command(cubes)


if __name__ == "__main__":
    print(HEADER)
    for result in rows(sys.argv[1:]):
        print(result, flush=True)
