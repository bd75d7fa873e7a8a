"""Patches: the Hellinger matrix and NMF against their peers, then every other call."""

import tempfile
import warnings
from math import gamma

import numpy as np
import xarray as xr
from harness import DATA, Row, best
from scipy.spatial import cKDTree
from sklearn.decomposition import NMF

import heliocube as hc
from heliocube.parallel import threaded

REGIONS, PATCHES = 424, 250_000
NMF_STRIDE = 4


def sample():
    """Return 250,000 patches in 424 regions of unequal size.

    They are real HMI sunspot patches, drawn from runs that differ by region, with a little noise
    so that none repeats. Without the real data they are simulated.
    """
    folder = DATA / "sun" / "sharp"
    images = hc.read_cutouts(folder) if folder.is_dir() else hc.simulate.sun(20, cadence="4D")
    pool = images.patches.extract().pixels.values
    rng = np.random.default_rng(0)
    shares = rng.lognormal(0, 0.7, REGIONS)
    region = np.repeat(
        range(REGIONS), 20 + rng.multinomial(PATCHES - 20 * REGIONS, shares / shares.sum())
    )
    rows = rng.integers(len(pool), size=REGIONS)[region] + rng.integers(
        len(pool) // 4, size=PATCHES
    )
    pixels = pool[rows % len(pool)] + rng.normal(0, 0.005, (PATCHES, 18)).astype(np.float32)
    return xr.Dataset({"pixels": (("patch", "feature"), pixels)}, {"region": ("patch", region)})


def kd_tree_hellinger(points, region, k=5):
    """The same estimator, with one SciPy tree for each region, on every core."""
    sizes = np.bincount(region)
    samples = np.split(points.astype(float), np.cumsum(sizes)[:-1])
    trees = [cKDTree(each) for each in samples]
    rho = np.concatenate([tree.query(tree.data, [k + 1])[0][:, 0] for tree in trees])

    def column(tree):
        nu = tree.query(points, [k])[0][:, 0]
        ratio = (sizes[region] - 1) / tree.n * (rho / nu) ** points.shape[1]
        return np.bincount(region, np.sqrt(ratio)) / sizes

    overlap = np.array(threaded(column, trees)) * gamma(k) ** 2 / gamma(k + 0.5) / gamma(k - 0.5)
    return (1 - (overlap + overlap.T) / 2).clip(0, 1) * (1 - np.eye(len(sizes)))


def hellinger_row(scores):
    scores.isel(patch=slice(2000)).patches.hellinger()
    seconds, ours = best(lambda: scores.patches.hellinger(max_patches=PATCHES), 1, warm=False)
    arrays = scores.coefficients.values, scores.region.values
    peer, theirs = best(lambda: kd_tree_hellinger(*arrays), 1, warm=False)
    check = f"largest difference {abs(ours.values - theirs).max():.0e}"
    work = f"Hellinger matrix, {len(ours)} regions, {scores.sizes['patch']:,} patches"
    return Row(work, seconds, "SciPy k-d trees", peer, 4, check)


def nmf_row(patches):
    """Both sides learn from the same rows, and give the coefficients of them all."""
    patches = patches.isel(patch=slice(None, None, NMF_STRIDE))
    patches = patches.assign(pixels=abs(patches.pixels))  # The peer takes no negative values.
    X = patches.pixels.values

    def ours():
        basis = patches.patches.factorize("nmf", 8, max_patches=len(X))
        return basis.transform(patches).coefficients.values, basis.dictionary.values

    def theirs():
        nmf = NMF(8, random_state=0)
        with warnings.catch_warnings(action="ignore"):  # It stops at its limit of 200 steps.
            return nmf.fit_transform(X), nmf.components_

    (seconds, a), (peer, b) = best(ours, 2), best(theirs, 1, warm=False)
    errors = [np.linalg.norm(X - h @ w) / np.linalg.norm(X) for h, w in (a, b)]
    check = "relative error {:.4f}, against {:.4f}".format(*errors)
    return Row(
        f"NMF, {len(X):,} x 18, rank 8, all rows on both sides",
        seconds,
        "scikit-learn",
        peer,
        2,
        check,
    )


def analysis_rows(patches, scores):
    classes = xr.DataArray(np.arange(REGIONS) % 4, {"region": np.arange(REGIONS)})
    lazy = xr.concat([patches.chunk()] * 40, "patch")
    basis = patches.patches.factorize()
    fifth = scores.isel(patch=scores.region < REGIONS // 5)
    calls = {
        "SVD, 250,000 patches in memory": patches.patches.factorize,
        "SVD, 10M patches on Dask": lazy.patches.factorize,
        "NMF, 10M patches on Dask": lambda: lazy.patches.factorize("nmf"),
        "SVD coefficients, 10M patches on Dask": lambda: basis.transform(lazy).mean().compute(),
        "Intrinsic dimension, 424 regions": patches.patches.intrinsic_dimension,
        "Grassmann comparison, SVD, 100 draws": lambda: patches.patches.compare_dictionaries(
            classes
        ),
        "Hellinger between 4 classes": lambda: scores.patches.hellinger(by=classes),
        "Ensemble Hellinger, 84 regions": lambda: fifth.patches.hellinger("ensemble"),
    }
    for count in 424, 3000:
        points = np.random.default_rng(0).normal(size=(count, 1))
        distances = xr.DataArray(abs(points - points.T), dims=("region", "other_region"))
        calls[f"EAC-DC, {count:,} regions"] = distances.cluster.eacdc
        calls[f"Spectral clustering, {count:,} regions"] = distances.cluster.spectral
    for work, call in calls.items():
        yield Row(work, best(call, 1, warm=False)[0])


def image_rows():
    yield Row("Simulate: open 80,000 frames", best(lambda: hc.simulate.sun(80_000), 1, False)[0])
    lazy = hc.simulate.sun(20, cadence="1D")[["continuum", "magnetogram"]]
    seconds, cube = best(lazy.compute, 1)
    yield Row("Simulate: 20 full frames", seconds)
    regions = cube.sun.regions()
    for roi in "sunspot", "neutral_line", "r_value":
        seconds, _ = best(lambda roi=roi: cube.patches.extract(roi, regions), 1, warm=False)
        yield Row(f"Extract {roi} patches, 20 frames in memory", seconds)
    model = cube.patches.fit(regions)
    calls = {
        "The estimate's inputs": lambda: cube.patches.describe(regions),
        "Default clusters": lambda: cube.patches.fit(regions),
        "Default clusters applied": lambda: model.predict(cube, regions),
    }
    for work, call in calls.items():
        yield Row(f"{work}, 20 frames in memory", best(call, 1, warm=False)[0])
    with tempfile.TemporaryDirectory() as folder:
        seconds, _ = best(lambda: lazy.patches.extract(regions=regions, store=folder), 1, False)
    yield Row("Extract sunspot patches to a store, 20 simulated frames on Dask", seconds)


def magnetogram_rows():
    folder = DATA / "sun" / "synoptic" / "hmi"
    if not folder.is_dir():
        return
    maps = hc.read_synoptic(folder).isel(rotation=slice(None, None, 4))
    count, srs = maps.sizes["rotation"], hc.read_srs(DATA / "catalogs/mount_wilson_1996_2026.csv")
    seconds, regions = best(lambda: maps.sun.regions(srs), 1)
    yield Row(f"Regions and estimates of {count} synoptic maps, from their files", seconds)
    yield Row(f"Default clusters of {count} maps", best(lambda: maps.patches.fit(regions), 1)[0])


def rows():
    patches = sample()
    scores = patches.patches.factorize().transform(patches)
    yield hellinger_row(scores.isel(patch=scores.region < REGIONS // 2))
    yield nmf_row(patches)
    yield from analysis_rows(patches, scores)
    yield from image_rows()
    yield from magnetogram_rows()
