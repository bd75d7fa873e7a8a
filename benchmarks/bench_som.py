"""Maps, against fastersom, faiss and MiniSom. No real table is this long, so rows are simulated."""

import faiss
import fastersom
import numpy as np
import xarray as xr
from harness import Row, best, in_turns
from minisom import MiniSom

import heliocube as hc


def wind_rows(count, width):
    """Features of simulated wind in [0, 1]; past the paper's 15, the same ones at earlier times."""
    wind = hc.simulate.wind((count + 9000) / 24 / 6, cadence="10min", gaps=False)
    base = wind.wind.features("amaya2020").to_dataarray().to_numpy()[:, 100:-100]
    x = np.vstack([base[:, lag : lag + count] for lag in (8000, 4000, 0)])[:width].T
    return np.ascontiguousarray((x - x.min(axis=0)) / np.ptp(x, axis=0))


def labelled(x):
    return xr.DataArray(x, dims=("time", "feature"))


def batch(x, side, target, repeat):
    options = {"shape": (side, side), "topology": "rectangular", "method": "batch", "epochs": 10}
    peer = fastersom.SOM(side, side, n_epochs=10, init="sample", random_state=0, device="cpu")
    # The same neighbourhood schedule as the peer's, so that the errors can be compared.
    first = np.ceil(side / 2) / 2
    options |= {"sigma": first, "final_sigma": first * 0.1**0.9, "scale": None}
    labelled(x[:999]).som.fit(**options)
    peer.fit(x[:999])
    calls = [lambda: labelled(x).som.fit(**options), lambda: peer.fit(x)]
    (seconds, som), (peer_seconds, _) = in_turns(calls, repeat)
    ratio = som.quantization_error(labelled(x)) / peer.quantization_error(x)
    work = f"Batch SOM, {len(x):,} x {x.shape[1]}, {side} x {side}, 10 epochs"
    check = f"quantization error {ratio:.3f} of the peer's"
    return som, Row(work, seconds, "fastersom", peer_seconds, target, check)


def predictions(som, x):
    weights = som.weights.to_numpy().astype("f4")
    peer = fastersom.SOM.from_weights(weights, *som.lattice.shape, device="cpu")
    index = faiss.IndexFlatL2(x.shape[1])
    index.add(weights)
    # Neighbours in a series are alike, which the search uses, so both orders are timed.
    for order, rows in (
        ("in time order", x),
        ("shuffled", np.random.default_rng(0).permutation(x)),
    ):
        calls = [
            lambda rows=rows: som.predict(labelled(rows)).node.values,
            lambda rows=rows: index.search(rows, 1)[1][:, 0],
            lambda rows=rows: peer.predict(rows),
        ]
        (seconds, found), *peers = in_turns(calls, 9)
        for name, (peer_seconds, nodes) in zip(("faiss", "fastersom"), peers, strict=True):
            work = f"`predict`, {len(x):,} x {x.shape[1]}, {order}"
            yield Row(
                work, seconds, name, peer_seconds, 2, f"{np.mean(found == nodes):.3%} the same"
            )


def rows(count=1_000_000):
    x = wind_rows(count, 10)
    som, row = batch(x, 10, 4, 5)
    yield row
    yield from predictions(som, x)
    lazy = labelled(x).chunk(time=2**18)
    yield Row("`predict` in time order, on Dask", best(lambda: som.predict(lazy).compute())[0])

    few = x[::20]
    peer = MiniSom(10, 10, 10, sigma=2.5, topology="hexagonal", random_seed=0)
    peer.pca_weights_init(few)
    peer_seconds = best(lambda: peer.train(few, len(few), random_order=True), 1, warm=False)[0]
    for method in ("online", "dynamic"):
        seconds, som = best(
            lambda m=method: labelled(few).som.fit(method=m, epochs=10, random_state=0)
        )
        ratio = som.quantization_error(labelled(few)) / peer.quantization_error(few)
        yield Row(
            f"SOM, {method}, 10 x 10, a million steps",
            seconds * 1e6 / (10 * len(few)),
            "MiniSom",
            peer_seconds * 1e6 / len(few),
            40,
            f"quantization error {ratio:.2f} of the peer's",
        )
    yield batch(wind_rows(count * 48 // 100, 34), 30, 3, 2)[1]
