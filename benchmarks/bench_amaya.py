"""The paper's comparison on the long ACE table, against the same steps written plainly.

Both sides use the `auto` features, six classes, 100 k-means restarts and 30 of the mixture. The
plain side gives kernel PCA 10,000 rows, as all of them would need 30 GB. It takes minutes.
"""

import time
import warnings

import numpy as np
import pandas as pd
import torch
import xarray as xr
from harness import DATA, Row, best
from minisom import MiniSom
from sklearn.cluster import KMeans
from sklearn.decomposition import KernelPCA
from sklearn.mixture import BayesianGaussianMixture

import heliocube as hc

TABLE = DATA / "wind/tables/ace_1999_2010.csv"
WIDTH, CLASSES = 4, 6
SOM = {"method": "online", "sigma": 2.5, "final_sigma": 2.5 / 3, "scale": None, "random_state": 0}


def ours():
    features = hc.read_wind(TABLE).wind.features("auto")
    encoder = features.embed.autoencoder(WIDTH, random_state=0)
    for reducer in (features.embed.kpca(), encoder):
        scores = reducer.transform(features)
        scores.cluster.kmeans(CLASSES, scale=None, random_state=0).predict(scores)
        scores.cluster.bgm(CLASSES, scale=None, random_state=0).predict(scores)
    scores.som.fit(**SOM).cluster(CLASSES).predict(scores)


def plain_features():
    table = pd.read_csv(TABLE, parse_dates=["time"], index_col="time")
    v, n, b, oxygen = (table[c] for c in ("proton_speed", "proton_density", "Bmag", "O7to6"))
    ev = table.proton_temp * 8.617333e-5
    entropy, alfven, ratio = ev / n ** (2 / 3), 21.812 * b / n**0.5, (v / 258) ** 3.113 / ev
    hole = entropy * alfven**0.676 * ratio**0.525
    columns = [v, oxygen, entropy, hole, oxygen * np.exp(0.00578 * v), n * ev / b**2, ratio]
    x = np.log10(pd.concat(columns, axis=1)).rolling("12h", center=True).mean().dropna().to_numpy()
    return (x - x.min(axis=0)) / np.ptp(x, axis=0)


def plain_autoencoder(x):
    torch.manual_seed(0)
    nn, rows = torch.nn, torch.tensor(x, dtype=torch.float32)
    net = nn.Sequential(nn.Linear(7, WIDTH), nn.GELU(), nn.Linear(WIDTH, 7), nn.Sigmoid())
    optimizer = torch.optim.Adam(net.parameters(), 0.003)
    for _ in range(500):
        for batch in rows[torch.randperm(len(rows))].split(512):
            optimizer.zero_grad()
            nn.functional.mse_loss(net(batch), batch).backward()
            optimizer.step()
    with torch.no_grad():
        return net[:2](rows).double().numpy(), nn.functional.mse_loss(net(rows), rows).item()


def plain():
    x = plain_features()
    kpca = KernelPCA(4, kernel="poly", degree=8, eigen_solver="arpack").fit(x[::6][:10_000])
    kernel_scores = np.vstack([kpca.transform(part) for part in np.array_split(x, 20)])
    latent, error = plain_autoencoder(x)
    for scores in (kernel_scores, latent):
        kmeans = KMeans(CLASSES, n_init=100, random_state=0).fit(scores)
        with warnings.catch_warnings(action="ignore"):
            mixture = BayesianGaussianMixture(n_components=CLASSES, n_init=30, random_state=0)
            mixture.fit_predict(scores)
    som = MiniSom(10, 10, WIDTH, sigma=2.5, topology="hexagonal", random_seed=0)
    som.pca_weights_init(latent)
    som.train(latent, 10 * len(latent), random_order=True)
    KMeans(CLASSES, n_init=100, random_state=0).fit(som.get_weights().reshape(100, -1))
    return latent, error, kmeans.inertia_, mixture.score(latent), som.quantization_error(latent)


def rows():
    seconds, _ = best(ours, 1)
    start = time.perf_counter()
    latent, peer_error, inertia, likelihood, quantization = plain()
    peer_seconds = time.perf_counter() - start
    # The features' ranges and the latent spaces differ, so each step is given the peer's input.
    features = xr.DataArray(plain_features(), dims=("time", "feature"))
    error = features.embed.autoencoder(WIDTH, random_state=0).reconstruction_error(features)
    x = xr.DataArray(latent, dims=("time", "component"))
    kmeans = x.cluster.kmeans(CLASSES, scale=None, random_state=0).predict(x)
    mixture = x.cluster.bgm(CLASSES, scale=None, random_state=0)
    ratios = {
        "reconstruction error": error / peer_error,
        "inertia": float((kmeans.distance**2).sum()) / inertia,
        "log likelihood": mixture.estimator.score_samples(latent - latent.mean(0)).mean()
        / likelihood,
        "quantization error": x.som.fit(**SOM).quantization_error(x) / quantization,
    }
    check = "ours over the peer's: " + ", ".join(f"{name} {r:.3f}" for name, r in ratios.items())
    peer = "pandas, torch, MiniSom, scikit-learn"
    yield Row("The paper's comparison, 61,000 real rows", seconds, peer, peer_seconds, 10, check)
