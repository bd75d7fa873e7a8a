"""Cut patches out of each region: of both observables, or of the field alone."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Literal, get_args

import numpy as np
import xarray as xr

from heliocube import store as stores
from heliocube.aliases import Attributes
from heliocube.errors import InputError, choose
from heliocube.geometry import Frame, Images
from heliocube.learn.rows import even_ranks
from heliocube.patches.kinds import PatchKind, require_same_kind
from heliocube.patches.views import (
    View,
    cells_of,
    coarse_kind,
    is_maps,
    map_views,
    origin_of,
    regions_of,
)
from heliocube.sun.filters import shrink
from heliocube.sun.grid import bin_step
from heliocube.sun.region_table import BATCH
from heliocube.sun.scene import Scene
from heliocube.sun.settings import Option, Settings
from heliocube.variables import attrs

type Roi = Literal["sunspot", "neutral_line", "r_value", "strong_field"]
type Grid = Literal["native", "working", "coarse"]
FIELD_ALONE = "strong_field"  # the one region of interest that needs no continuum
FIELD_SCALE = 2500.0  # gauss
MAX_SIZE = 51


def observables(n_features: int) -> xr.Variable:
    """Label the features: the continuum row by row from the south-east, then the field.

    A patch's side is odd, so an odd number of features is the field alone.
    """
    names = ["magnetogram"] if n_features % 2 else ["continuum", "magnetogram"]
    return xr.Variable("feature", np.repeat(names, n_features // len(names)))


@dataclass(frozen=True)
class Cut:
    """The patches of one frame or map, by region of interest and then by region."""

    instrument: str
    kind: PatchKind
    patches: dict[str, dict[int, np.ndarray]]


@dataclass(frozen=True)
class Cutter:
    """How patches are cut. `extract` describes the fields."""

    rois: Sequence[str]
    size: int = 3
    mirror: bool = False
    max_patches: int | None = None
    grid: Grid = "native"

    def __post_init__(self) -> None:
        if self.size not in range(1, MAX_SIZE + 1, 2):
            raise InputError(f"size must be an odd number up to {MAX_SIZE}, not {self.size}")
        if self.max_patches is not None and self.max_patches < 1:
            raise InputError(f"max_patches must be at least 1, not {self.max_patches}")
        if choose("grid", self.grid, get_args(Grid.__value__)) == "coarse" and self.needs_continuum:
            raise InputError(
                'synoptic maps and the coarse grid have no continuum: use roi="strong_field"'
            )

    @property
    def needs_continuum(self) -> bool:
        """Whether a frame gives patches only if it has both observables."""
        return set(self.rois) != {FIELD_ALONE}

    def kind_of(self, frame: Frame) -> PatchKind:
        """Return the kind of a frame's patches."""
        if self.grid == "coarse":
            return coarse_kind(frame.pixel_size)
        return PatchKind(frame.field_component, round(frame.pixel_size * self._step(frame), 2))

    def _step(self, frame: Frame) -> int:
        return bin_step(frame) if self.grid == "working" else 1

    def __call__(self, view: View, keys: np.ndarray) -> Cut:
        """Cut the patches of some regions of a frame or map."""
        instrument, pixel_size = origin_of(view)
        if isinstance(view, Scene) and self.grid != "coarse":
            kind = self.kind_of(view.frame)
            found = {roi: self._from_frame(view, keys, roi) for roi in self.rois}
        else:
            kind = coarse_kind(pixel_size)
            cells, numbers = cells_of(view, keys)
            fields = [cells.around(self.size, cells.of_region(number)) for number in numbers]
            found = {FIELD_ALONE: [field / np.float32(FIELD_SCALE) for field in fields]}
        weakest = float(view.settings.smart_threshold.value) / FIELD_SCALE
        patches: dict[str, dict[int, np.ndarray]] = {roi: {} for roi in found}
        for roi, of_regions in found.items():
            for key, each in zip(keys.tolist(), of_regions, strict=True):
                if roi == FIELD_ALONE:
                    each = each[np.abs(each).max(axis=1) >= weakest]
                patches[roi][key] = self._thinned_and_mirrored(each, key)
        return Cut(instrument, kind, patches)

    def _from_frame(self, scene: Scene, keys: np.ndarray, roi: str) -> list[np.ndarray]:
        images = _normalised(scene, roi)
        if not images:
            return [self._nothing(roi)] * len(keys)
        step, half = self._step(scene.frame), self.size // 2
        images = [shrink(image, step) for image in images]
        height, width = images[0].shape
        rows, columns = _offsets(scene.frame, half)
        found = []
        for key in keys.tolist():
            y, x = scene.pixels(key, None if roi == FIELD_ALONE else roi)
            y, x = np.divmod(np.unique(y // step * width + x // step), width)
            inside = (half <= y) & (y < height - half) & (half <= x) & (x < width - half)
            at = y[inside, None] + rows, x[inside, None] + columns
            patches = np.hstack([image[at] for image in images])
            found.append(patches[np.isfinite(patches).all(axis=1)])
        return found

    def _thinned_and_mirrored(self, patches: np.ndarray, key: int) -> np.ndarray:
        patches = patches[even_ranks(len(patches), self.max_patches or len(patches))]
        if self.mirror:
            reversed_ = np.random.default_rng(key).random(len(patches)) < 0.5
            patches[reversed_, -(self.size**2) :] *= -1
        return patches

    def _nothing(self, roi: str) -> np.ndarray:
        n_observables = 1 if roi == FIELD_ALONE else 2
        return np.empty((0, n_observables * self.size**2), np.float32)

    def batches(
        self,
        source: Images,
        table: xr.Dataset,
        mask: xr.DataArray | None = None,
        **options: Option,
    ) -> Iterator[dict[str, xr.Dataset]]:
        """Yield the patches of each region of interest, some frames at a time; always once."""
        if self.needs_continuum and "spot_area" in table and "region" in table.dims:
            table = table.isel(region=table["spot_area"].notnull().to_numpy())
        parameters = Settings.recorded(table.attrs, **options).record()
        parameters |= {"size": self.size, "mirror": self.mirror, "max_patches": self.max_patches}
        parameters |= {"grid": self.grid}
        inputs = table.attrs.get("inputs")
        cuts = map_views(source, table, self, mask, **options)
        batch = list(islice(cuts, BATCH))
        kind = batch[0].kind if batch else None
        instruments: set[str] = set()
        while True:
            for cut in batch:
                require_same_kind(kind, cut.kind)
                instruments.add(cut.instrument)
            record: Attributes = {"heliocube_kind": "patches"}
            if kind is not None:
                record |= kind.attrs() | {"instrument": ", ".join(sorted(instruments))}
            yield {
                roi: self._dataset(batch, roi).assign_attrs(
                    record | stores.provenance(parameters | {"roi": roi}, inputs)
                )
                for roi in self.rois
            }
            if not (batch := list(islice(cuts, BATCH))):
                return

    def collect(
        self,
        source: Images,
        table: xr.Dataset,
        mask: xr.DataArray | None = None,
        **options: Option,
    ) -> dict[str, xr.Dataset]:
        """Return all the patches of each region of interest, in memory."""
        batches = list(self.batches(source, table, mask, **options))
        return {
            roi: xr.concat([batch[roi] for batch in batches], "patch").assign_attrs(last.attrs)
            for roi, last in batches[-1].items()
        }

    def _dataset(self, batch: Sequence[Cut], roi: str) -> xr.Dataset:
        found = {key: each for cut in batch for key, each in cut.patches[roi].items()}
        pixels = np.concatenate([self._nothing(roi), *found.values()])
        region = np.repeat(np.array(list(found), np.int64), [len(each) for each in found.values()])
        return xr.Dataset(
            {"pixels": (("patch", "feature"), pixels, attrs("pixels"))},
            {
                "region": ("patch", region, attrs("region")),
                "observable": observables(pixels.shape[1]),
            },
        )


def _normalised(scene: Scene, roi: str) -> list[np.ndarray]:
    """Return the images that a patch holds; none if the frame lacks any."""
    if scene.field is None:
        return []
    if roi == FIELD_ALONE:
        return [scene.field / FIELD_SCALE]
    if scene.continuum is None or scene.quiet is None:
        return []
    with np.errstate(divide="ignore", invalid="ignore"):
        return [scene.continuum / scene.quiet, scene.field / FIELD_SCALE]


def north_up(frame: Frame) -> np.ndarray:
    """Return the matrix from steps (north, west) to (row, column), to the nearest right angle."""
    quarter = np.linalg.matrix_power(np.array([[0, -1], [1, 0]]), round(frame.roll_angle / 90) % 4)
    return np.sign([[frame.scale_y], [frame.scale_x]]).astype(int) * quarter


def _offsets(frame: Frame, half: int) -> np.ndarray:
    return north_up(frame) @ np.mgrid[-half : half + 1, -half : half + 1].reshape(2, -1)


def extract(
    source: Images,
    roi: Roi | xr.DataArray = "sunspot",
    regions: xr.Dataset | None = None,
    *,
    size: int = 3,
    mirror: bool = False,
    max_patches: int | None = None,
    grid: Grid | None = None,
    store: stores.Location | None = None,
    **options: Option,
) -> xr.Dataset:
    """Cut a patch around each pixel in each region's region of interest.

    Patches are turned north up. The continuum is divided by the local quiet Sun, and the field by
    2500 G. A patch with a missing pixel is left out.

    Parameters
    ----------
    source : xarray.Dataset or xarray.DataTree
        An image cube, cutouts, or synoptic maps.
    roi : {"sunspot", "neutral_line", "r_value", "strong_field"} or xarray.DataArray
        The region of interest. A mask on the cube's pixels counts where it is above 0.
        "strong_field" takes those patches of a region that hold a field of ``smart_threshold``.
        They are of the magnetogram alone; the others need both observables.
    regions : xarray.Dataset, optional
        Any rows of the source's region table; only their frames are read. By default, all.
    size : int
        The side of a patch in pixels: odd, and at most 51.
    mirror : bool
        Reverse the field in a random half of each region's patches, so that a region and its
        opposite in polarity come out alike.
    max_patches : int, optional
        Keep at most this many of each region, evenly spread.
    grid : {"native", "working", "coarse"}, optional
        The pixels of a patch: the image's own; binned to MDI's size, so that instruments can be
        pooled; or the radial field in cells of 6 by 4 Mm. By default "native", but "working" for
        the strong field. Synoptic maps are always "coarse".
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
    name: str
    if isinstance(roi, xr.DataArray):
        name, mask = "mask", roi
    elif isinstance(roi, str):
        name, mask = choose("roi", roi, get_args(Roi.__value__)), None
    else:
        raise InputError("a mask must be a DataArray on the cube's y and x")
    if is_maps(source):
        grid = "coarse"
    elif grid is None:
        grid = "working" if name == FIELD_ALONE else "native"
    cutter = Cutter([name], size, mirror, max_patches, grid)
    table = regions_of(source, regions, **options)
    spots = table.get("spot_area")
    if cutter.needs_continuum and spots is not None and spots.size and spots.isnull().all():
        raise InputError(
            "these patches need both observables, and no region's frame has a continuum; "
            'roi="strong_field" needs none'
        )
    if store is None:
        return cutter.collect(source, table, mask, **options)[name]
    with stores.replacing(store, "patches") as target:
        for batch in cutter.batches(source, table, mask, **options):
            stores.append(batch[name], target, "patch")
    return stores.read(store)
