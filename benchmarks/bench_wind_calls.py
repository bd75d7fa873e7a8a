"""Every other wind call, small and large, in memory and on Dask. All but OMNI is simulated."""

import matplotlib.pyplot as plt
import numpy as np
from harness import DATA, Row, best, in_turns

import heliocube as hc
from heliocube.wind.types.verdict import _judge_values


def drawn(axes):
    figure = np.ravel(axes)[0].figure
    figure.canvas.draw()
    plt.close(figure)


def afresh(call):
    """Forget the last verdict, which would otherwise serve every repeat."""

    def run(ds):
        _judge_values.cache_clear()
        return call(ds)

    return run


def types_against_a_fit(omni):
    both = afresh(lambda ds: (ds.wind.classify(), ds.wind.events()))
    calls = [lambda: both(omni), lambda: omni.wind.fit(random_state=0).predict(omni)]
    for call in calls:
        call()
    (ours, (_, events)), (theirs, _) = in_turns(calls, 5)
    work = f"`classify` and `events`, {omni.sizes['time']:,} hours of OMNI"
    return Row(work, ours, "`fit` and `predict`", theirs, 1, f"{len(events)} events")


def rows(days=1500, omni="omni2"):
    plt.switch_backend("agg")
    yield types_against_a_fit(hc.read_wind(DATA / "wind" / omni))
    groups, events = hc.simulate.sun_regions(days, cadence="1D"), hc.simulate.wind_events(days)
    small, large = (hc.simulate.wind(days, cadence=step).compute() for step in ("1h", "64s"))
    model = small.wind.fit(random_state=0)
    calls = {
        "`derive`": lambda ds: ds.wind.derive().compute(),
        "`scheme`": lambda ds: ds.wind.scheme("X15").compute(),
        "`cross_helicity`": lambda ds: ds.wind.cross_helicity().compute(),
        "`features`, the paper's": lambda ds: ds.wind.features("amaya2020").compute(),
        "`resample`": lambda ds: ds.wind.resample("2h").compute(),
        "`wind.fit`": lambda ds: ds.wind.fit(random_state=0),
        "`predict`": lambda ds: model.predict(ds).compute(),
        "`calibrate`": lambda ds: model.calibrate(ds, events),
        "`classify`": afresh(lambda ds: ds.wind.classify().compute()),
        "`events`": afresh(lambda ds: ds.wind.events()),
        "`polarity`": lambda ds: ds.wind.polarity().compute(),
        "`superpose`": lambda ds: ds.wind.superpose(events.start).compute(),
        "`to_1au`": lambda ds: ds.assign_coords(observer_distance=0.5).wind.to_1au().compute(),
        "`backmap`": lambda ds: ds.wind.backmap().compute(),
        "`link`": lambda ds: hc.link(ds, groups).compute(),
        "`som.fit`": lambda ds: ds.som.fit(random_state=0),
        "`embed.pca`": lambda ds: ds.embed.pca(),
        "`embed.kpca`": lambda ds: ds.embed.kpca(),
        "`cluster.kmeans`": lambda ds: ds.cluster.kmeans(6, random_state=0),
        "`cluster.bgm`": lambda ds: ds.cluster.bgm(6, random_state=0),
        "`plot.carrington_stack`": lambda ds: drawn(hc.plot.carrington_stack(ds)),
    }
    for name, call in calls.items():
        little = best(lambda call=call: call(small), 1)[0]
        memory, lazy = (
            best(lambda call=call, ds=ds: call(ds), 1, warm=False)[0]
            for ds in (large, large.chunk(time=2**18))
        )
        check = f"on Dask {lazy:.2g} s; {small.sizes['time']:,} rows {little:.2g} s"
        yield Row(f"{name}, {large.sizes['time']:,} rows", memory, check=check)
