"""Cut patches of both observables out of each region."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
import xarray as xr

from heliocube import store as stores
from heliocube.errors import InputError, choose
from heliocube.geometry import Frame
from heliocube.learn.rows import even_ranks
from heliocube.sun.region_table import BATCH, map_regions
from heliocube.sun.region_table import regions as find_regions
from heliocube.sun.scene import Scene
from heliocube.sun.settings import Settings
from heliocube.variables import attrs

ROIS = ("sunspot", "neutral_line", "r_value")
FIELD_SCALE = 2500.0  # gauss
MAX_SIZE = 51
Source = xr.Dataset | xr.DataTree


def feature_coords(n_features: int) -> dict[str, Any]:
    """Label the features: the continuum row by row from the south-east, then the field."""
    return {"observable": ("feature", np.repeat(["continuum", "magnetogram"], n_features // 2))}


def kind_of(frame: Frame) -> dict[str, Any]:
    """Return what frames must share for their patches to be pooled."""
    return {
        "instrument": frame.instrument,
        "field_component": frame.field_component,
        "pixel_arcsec": round(frame.pixel_arcsec, 2),
    }


def same_kind(first: Mapping[str, Any], second: Mapping[str, Any]) -> bool:
    """Tell whether patches of two kinds may be pooled. Those of no stated kind may."""
    if "pixel_arcsec" not in first or "pixel_arcsec" not in second:
        return True
    same = all(first[name] == second[name] for name in ("instrument", "field_component"))
    return same and math.isclose(first["pixel_arcsec"], second["pixel_arcsec"], rel_tol=0.12)


def require_same_kind(first: Mapping[str, Any], second: Mapping[str, Any]) -> None:
    """Refuse to pool patches of different instruments, field components or pixel scales."""
    if not same_kind(first, second):
        told = "{instrument} ({field_component} field, {pixel_arcsec} arcsec a pixel)".format_map
        raise InputError(f"patches from {told(first)} cannot be compared with {told(second)}")


@dataclass(frozen=True)
class Cutter:
    """How patches are cut. `extract` describes the fields."""

    rois: Sequence[str]
    size: int = 3
    mirror: bool = False
    max_patches: int | None = None

    def __post_init__(self) -> None:
        if self.size not in range(1, MAX_SIZE + 1, 2):
            raise InputError(f"size must be an odd number up to {MAX_SIZE}, not {self.size}")
        if self.max_patches is not None and self.max_patches < 1:
            raise InputError(f"max_patches must be at least 1, not {self.max_patches}")

    def __call__(self, scene: Scene, keys: np.ndarray) -> tuple[dict, dict]:
        """Return a frame's kind, and its patches by region of interest and key."""
        found = {
            roi: {int(key): self._cut(scene, int(key), roi) for key in keys} for roi in self.rois
        }
        return kind_of(scene.frame), found

    def _cut(self, scene: Scene, key: int, roi: str) -> np.ndarray:
        if scene.continuum is None or scene.quiet is None or scene.field is None:
            return np.empty((0, 2 * self.size**2), np.float32)
        y, x = scene.pixels(key, roi)
        half, (height, width) = self.size // 2, scene.frame.shape
        inside = (half <= y) & (y < height - half) & (half <= x) & (x < width - half)
        rows, columns = _offsets(scene.frame, half)
        at = y[inside, None] + rows, x[inside, None] + columns
        patches = np.hstack([scene.continuum[at] / scene.quiet[at], scene.field[at] / FIELD_SCALE])
        patches = patches[np.isfinite(patches).all(axis=1)]
        patches = patches[even_ranks(len(patches), self.max_patches or len(patches))]
        if self.mirror:
            patches[np.random.default_rng(key).random(len(patches)) < 0.5, self.size**2 :] *= -1
        return patches

    def batches(
        self, source: Source, table: xr.Dataset, **options: Any
    ) -> Iterator[dict[str, xr.Dataset]]:
        """Yield the patches of each region of interest, some frames at a time; always once."""
        if "spot_area" in table and "region" in table.dims:  # Skip frames without continuum.
            table = table.isel(region=table["spot_area"].notnull().to_numpy())
        settings = {k: v for k, v in options.items() if k not in ("mask", "debrecen")}
        parameters = Settings.recorded(table.attrs, **settings).record()
        parameters |= {"size": self.size, "mirror": self.mirror, "max_patches": self.max_patches}
        results = map_regions(source, table, self, **options)
        batch = list(islice(results, BATCH))
        kind = batch[0][0] if batch else {}
        while True:
            for other, _ in batch:
                require_same_kind(kind, other)
            yield {
                roi: self._dataset({k: v for _, found in batch for k, v in found[roi].items()})
                .assign_attrs(kind, heliocube_kind="patches")
                .assign_attrs(
                    stores.provenance(parameters | {"roi": roi}, table.attrs.get("inputs"))
                )
                for roi in self.rois
            }
            if not (batch := list(islice(results, BATCH))):
                return

    def collect(self, source: Source, table: xr.Dataset, **options: Any) -> dict[str, xr.Dataset]:
        """Return all the patches of each region of interest, in memory."""
        batches = list(self.batches(source, table, **options))
        return {roi: xr.concat([batch[roi] for batch in batches], "patch") for roi in self.rois}

    def _dataset(self, found: dict[int, np.ndarray]) -> xr.Dataset:
        pixels = np.concatenate([np.empty((0, 2 * self.size**2), np.float32), *found.values()])
        region = np.repeat(np.array(list(found), np.int64), [len(each) for each in found.values()])
        return xr.Dataset(
            {"pixels": (("patch", "feature"), pixels, attrs("pixels"))},
            {"region": ("patch", region, attrs("region")), **feature_coords(pixels.shape[1])},
        )


def north_up(frame: Frame) -> np.ndarray:
    """Return the matrix from steps (north, west) to (row, column), to the nearest right angle."""
    quarter = np.linalg.matrix_power(np.array([[0, -1], [1, 0]]), round(frame.roll_angle / 90) % 4)
    return np.sign([[frame.scale_y], [frame.scale_x]]).astype(int) * quarter


def _offsets(frame: Frame, half: int) -> np.ndarray:
    return north_up(frame) @ np.mgrid[-half : half + 1, -half : half + 1].reshape(2, -1)


def extract(
    source: Source,
    roi: str | xr.DataArray = "sunspot",
    regions: xr.Dataset | None = None,
    *,
    size: int = 3,
    mirror: bool = False,
    max_patches: int | None = None,
    store: stores.Location | None = None,
    **options: Any,
) -> xr.Dataset:
    """Cut a patch around each pixel in each region's region of interest.

    Patches are turned north up. The continuum is divided by the local quiet Sun, and the field by
    2500 G. A patch with a missing pixel is left out, so a frame needs both observables.

    Parameters
    ----------
    source : xarray.Dataset or xarray.DataTree
        An image cube, or cutouts, of one instrument and pixel scale.
    roi : {"sunspot", "neutral_line", "r_value"} or xarray.DataArray
        The region of interest. A mask on the cube's pixels counts where it is above 0.
    regions : xarray.Dataset, optional
        Any rows of the source's region table; only their frames are read. By default, all.
    size : int
        The side of a patch in pixels: odd, and at most 51.
    mirror : bool
        Reverse the field in a random half of each region's patches, so that a region and its
        opposite in polarity come out alike.
    max_patches : int, optional
        Keep at most this many of each region, evenly spread.
    store : str or path, optional
        Stream the patches to this Zarr store, and return them lazily.
    **options
        Those of the masks. By default, the ones that made `regions`.

    Returns
    -------
    xarray.Dataset
        ``pixels`` over ``(patch, feature)``, and each patch's ``region``.

    Examples
    --------
    >>> import heliocube as hc
    >>> hc.simulate.sun(1).patches.extract().sizes["feature"]
    18
    """
    if isinstance(roi, xr.DataArray):
        name, mask = "mask", roi
    elif isinstance(roi, str):
        name, mask = choose("roi", roi, ROIS), None
    else:
        raise InputError("a mask must be a DataArray on the cube's y and x")
    cutter = Cutter([name], size, mirror, max_patches)
    table = find_regions(source, **options) if regions is None else regions
    if "spot_area" in table and table["spot_area"].size and table["spot_area"].isnull().all():
        raise InputError("patches need both observables, and no region's frame has a continuum")
    if store is None:
        return cutter.collect(source, table, mask=mask, **options)[name]
    with stores.replacing(store, "patches") as target:
        for batch in cutter.batches(source, table, mask=mask, **options):
            stores.append(batch[name], target, "patch")
    return stores.read(store)
