"""Every other wind call, small and large, in memory and on Dask. The wind is simulated."""

import matplotlib.pyplot as plt
import numpy as np
from harness import Row, best

import heliocube as hc


def drawn(axes):
    figure = np.ravel(axes)[0].figure
    figure.canvas.draw()
    plt.close(figure)


def rows():
    plt.switch_backend("agg")
    days = 1500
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
