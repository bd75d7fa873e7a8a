"""Learn dictionaries of patches, compare them, and estimate the rank they need."""

from itertools import combinations_with_replacement
from typing import Literal

import numpy as np
import xarray as xr
from threadpoolctl import threadpool_limits

from heliocube.errors import InputError, choose
from heliocube.learn.dimension import graph_dimension, linear_dimension
from heliocube.learn.grassmann import grassmann_distance
from heliocube.learn.nmf import SimplexNMF
from heliocube.learn.rows import Array, Rows, complete, even_ranks
from heliocube.learn.svd import UncentredSVD, gram
from heliocube.parallel import threaded
from heliocube.patches.cutting import observables
from heliocube.patches.groups import Classes, count_patches, per_patch, sample_groups
from heliocube.variables import attrs

type Factorization = Literal["svd", "nmf"]
RANKS: dict[Factorization, int] = {"svd": 6, "nmf": 8}
NMF_PATCHES = 30_000
_POOL = 100_000  # patches of a class that the repeated draws come from


def pixels_of(patches: xr.Dataset | xr.DataArray) -> xr.DataArray:
    """Return the (patch, feature) pixels of what `extract` gave."""
    return per_patch(patches, "pixels", "patches.extract")


def learn_dictionary(
    pixels: Array, method: Factorization, rank: int | None, max_patches: int = NMF_PATCHES
) -> tuple[np.ndarray, int]:
    """Return an (element, feature) dictionary, and the number of patches it was learned from."""
    choose("method", method, RANKS)
    rank = RANKS[method] if rank is None else rank
    rows = Rows.of(pixels)
    if len(rows) < max(rank, 1):
        raise InputError(f"a dictionary of rank {rank} needs more patches than {len(rows)}")
    if method == "svd":
        grams, counts = zip(*rows.map(_gram_and_count), strict=True)
        if not sum(counts):
            raise InputError("every patch has missing pixels")
        return UncentredSVD(rank).fit_gram(np.sum(grams, axis=0)).components_, sum(counts)
    sample = rows.sample(max_patches, rank)
    continuum = observables(sample.shape[1]).to_numpy() == "continuum"
    return SimplexNMF(rank, continuum).fit(sample).components_, len(sample)


def _gram_and_count(block: np.ndarray) -> tuple[np.ndarray, int]:
    block = complete(block)
    return gram(block), len(block)


def compare_dictionaries(
    patches: xr.Dataset,
    by: Classes,
    method: Factorization = "svd",
    rank: int | None = None,
    *,
    repeats: int = 100,
    max_patches: int = 13_358,
    random_state: int | None = 0,
) -> xr.Dataset:
    """Compare the dictionaries of classes by Grassmann distance (Table 3 of Moon et al. 2016).

    Each repeat draws from every class as many patches as the smallest has. A class is compared
    with itself through the two halves of its draw.

    Parameters
    ----------
    patches : xarray.Dataset
        From `extract`.
    by : xarray.DataArray or xarray.Dataset
        A class for each region, or a region table for its ``mount_wilson``.
    method, rank
        As for `factorize`.
    repeats : int
    max_patches : int
        The largest draw; by default, the paper's.
    random_state : int, optional

    Returns
    -------
    xarray.Dataset
        ``mean`` and ``std`` over ``(group, other_group)``.
    """
    pixels = pixels_of(patches)
    counts = count_patches(pixels, by)
    if counts.empty or repeats < 1:
        raise InputError("this needs at least one repeat, and patches of regions with a class")
    pools = list(sample_groups(pixels, counts, max(_POOL, max_patches), by).values())
    size = min(max_patches, *map(len, pools))

    def repeat(rng: np.random.Generator) -> np.ndarray:
        draws = [rng.choice(pool, size, replace=False) for pool in pools]
        whole, first, second = (
            [learn_dictionary(draw[part], method, rank)[0] for draw in draws]
            for part in np.s_[:, : size // 2, size // 2 :]
        )
        found = np.empty((len(pools), len(pools)))
        for i, j in combinations_with_replacement(range(len(pools)), 2):
            pair = (first[i], second[i]) if i == j else (whole[i], whole[j])
            found[i, j] = found[j, i] = grassmann_distance(*pair)
        return found

    with threadpool_limits(1, "blas"):
        trials = np.array(threaded(repeat, np.random.default_rng(random_state).spawn(repeats)))
    dims = ("group", "other_group")
    return xr.Dataset(
        {
            "mean": (dims, trials.mean(axis=0), attrs("grassmann")),
            "std": (dims, trials.std(axis=0)),
        },
        dict.fromkeys(dims, counts.index.to_numpy()),
        {"method": method, "rank": rank or RANKS[method], "repeats": repeats, "n_patches": size},
    )


def intrinsic_dimension(
    patches: xr.Dataset, *, max_regions: int = 500, max_patches: int = 1000
) -> xr.Dataset:
    """Estimate how many numbers describe a patch, in each region with 50 patches or more.

    Parameters
    ----------
    patches : xarray.Dataset
        From `extract`.
    max_regions, max_patches : int
        Beyond these, regions and the patches of each are sampled evenly.

    Returns
    -------
    xarray.Dataset
        Over ``region``: ``linear``, the principal components that hold 97% of the variance, and
        ``graph``, from the growth of the nearest-neighbour graph. The attribute ``suggested_rank``
        is one standard deviation above the mean of ``linear``, rounded up.
    """
    pixels = pixels_of(patches)
    counts = count_patches(pixels)
    counts = counts[counts >= 50]
    if counts.empty:
        raise InputError("no region has the 50 patches that an estimate of dimension needs")
    samples = sample_groups(pixels, counts.iloc[even_ranks(len(counts), max_regions)], max_patches)
    linear = np.array([linear_dimension(sample) for sample in samples.values()])
    return xr.Dataset(
        {
            "linear": ("region", linear),
            "graph": ("region", threaded(graph_dimension, samples.values())),
        },
        {"region": list(samples)},
        {"suggested_rank": min(int(np.ceil(linear.mean() + linear.std())), pixels.shape[1])},
    )
