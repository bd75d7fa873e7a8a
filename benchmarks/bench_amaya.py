"""The paper's other methods on the long ACE table, against scikit-learn doing the same work."""

import warnings

import numpy as np
from harness import DATA, Row, in_turns
from scipy.linalg import subspace_angles
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA, KernelPCA
from sklearn.kernel_approximation import Nystroem
from sklearn.mixture import BayesianGaussianMixture
from sklearn.pipeline import make_pipeline

import heliocube as hc
from heliocube.learn.kmeans import RESTART_ROWS
from heliocube.wind.feature_sets import AMAYA2020

PAPER_ROWS = 51_374
LANDMARKS, COMPONENTS, CLASSES = 400, 6, 6


def scaled_features():
    """The 12 of the paper's 15 features that the table gives, in [0, 1]."""
    ace = hc.read_wind(DATA / "wind/tables/ace_1999_2010.csv")
    names = [name for name in AMAYA2020 if name not in ("avqFe", "sigmac", "Bn_range")]
    x = ace.wind.features(names).dropna("time").to_dataarray().T[:PAPER_ROWS].astype(float)
    return (x - x.min("time")) / (x.max("time") - x.min("time"))


def kernel_pca(x):
    kernel = {"kernel": "poly", "degree": 8, "gamma": 1 / x.shape[1]}

    def ours(rows):
        model = rows.embed.kpca(COMPONENTS, n_landmarks=LANDMARKS, scale=None, **kernel)
        return model.transform(rows).values

    def peer(rows):
        mapping = Nystroem(n_components=LANDMARKS, coef0=1, random_state=0, **kernel)
        return make_pipeline(mapping, PCA(COMPONENTS)).fit_transform(rows.values)

    few = x[:: len(x) // 2000]
    exact = KernelPCA(COMPONENTS, eigen_solver="arpack", **kernel).fit_transform(few.values)
    own, theirs = (np.cos(subspace_angles(call(few), exact)).min() for call in (ours, peer))
    (seconds, _), (peer_seconds, _) = in_turns([lambda: ours(x), lambda: peer(x)], 3)
    check = f"least canonical correlation with the exact scores {own:.5f}; the peer's {theirs:.5f}"
    work = f"Kernel PCA, {len(x):,} real rows, {LANDMARKS} landmarks"
    return Row(work, seconds, "scikit-learn's Nystroem and PCA", peer_seconds, None, check)


def k_means(x):
    def ours():
        return x.cluster.kmeans(CLASSES, n_init=100, scale=None, random_state=0)

    peer = KMeans(CLASSES, n_init=100, random_state=0)
    ours()
    (seconds, model), (peer_seconds, _) = in_turns([ours, lambda: peer.fit(x.values)], 3)
    ratio = float((model.predict(x).distance ** 2).sum()) / peer.inertia_
    work = f"k-means, {len(x):,} real rows, 100 restarts"
    return Row(
        work, seconds, "scikit-learn", peer_seconds, None, f"inertia {ratio:.3f} of the peer's"
    )


def mixture(x):
    def ours():
        return x.cluster.bgm(CLASSES, n_init=10, scale=None, random_state=0)

    # The peer's tolerance is on a sum over the rows, and ours on their mean.
    peer = BayesianGaussianMixture(
        n_components=CLASSES, n_init=10, tol=1e-4 * len(x), max_iter=500, random_state=0
    )
    with warnings.catch_warnings(action="ignore"):
        (seconds, model), (peer_seconds, _) = in_turns([ours, lambda: peer.fit(x.values)], 2)
    likelihood = model.estimator.score_samples(x.values - x.values.mean(axis=0)).mean()
    check = f"mean log likelihood {likelihood:.3f}; the peer's {peer.score(x.values):.3f}"
    work = f"Bayesian mixture, {len(x):,} real rows, 10 restarts"
    return Row(work, seconds, "scikit-learn", peer_seconds, None, check)


def rows():
    x = scaled_features()
    yield kernel_pca(x)
    # On more rows than these our restarts would take a sample, and the peer's would not.
    few = x[:: len(x) // RESTART_ROWS][:RESTART_ROWS]
    yield k_means(few)
    yield mixture(few)
