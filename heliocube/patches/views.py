"""One way through the regions of disks, cutouts and synoptic maps."""

from collections.abc import Callable, Iterator

import numpy as np
import xarray as xr

from heliocube.errors import InputError
from heliocube.geometry import Images
from heliocube.io.synoptic import is_maps
from heliocube.patches.kinds import PatchKind
from heliocube.sun import region_table, synoptic
from heliocube.sun.scene import Scene
from heliocube.sun.settings import Option
from heliocube.sun.synoptic_grid import CELL_SIZE, Cells
from heliocube.sun.synoptic_scene import MapScene

type View = Scene | MapScene


def regions_of(source: Images, table: xr.Dataset | None, **options: Option) -> xr.Dataset:
    """Return `table`, or if there is none, all the regions of `source`."""
    return region_table.regions(source, **options) if table is None else table


def map_views[R](
    source: Images,
    table: xr.Dataset,
    func: Callable[[View, np.ndarray], R],
    mask: xr.DataArray | None = None,
    **options: Option,
) -> Iterator[R]:
    """Yield ``func(view, keys)`` for each frame or map that the rows of `table` come from."""
    if is_maps(source):
        return synoptic.map_regions(source, table, func, **options)
    return region_table.map_regions(source, table, func, mask=mask, **options)


def cells_of(view: View, keys: np.ndarray) -> tuple[Cells, list[int]]:
    """Return a view's regions on the coarse grid, and which of them have these keys."""
    numbers = {key: number for number, key in enumerate(view.regions.keys.tolist())}
    if missing := [key for key in keys.tolist() if key not in numbers]:
        raise InputError(
            f"the images have no region {missing[0]}: "
            "the table was made from others, or with other options"
        )
    cells = view.cells() if isinstance(view, MapScene) else Cells.of_scene(view)
    return cells, [numbers[key] for key in keys.tolist()]


def coarse_kind(pixel_size: float) -> PatchKind:
    """Return the kind of an image's patches on the coarse grid, which cannot add detail."""
    return PatchKind("radial", round(max(pixel_size, CELL_SIZE), 2))


def origin_of(view: View) -> tuple[str, float]:
    """Return a view's instrument, and its pixel size in megametres."""
    if isinstance(view, MapScene):
        return view.instrument, view.pixel_size
    return view.frame.instrument, view.frame.pixel_size
