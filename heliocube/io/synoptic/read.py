"""Open synoptic maps as one lazy cube."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from statistics import mode
from typing import TYPE_CHECKING, TypeGuard

import dask.array as da
import numpy as np
import xarray as xr
from dask import delayed
from dask.tokenize import tokenize

from heliocube.errors import InputError
from heliocube.io.files import naming
from heliocube.io.images.cards import Cards, find_image, is_fits
from heliocube.io.paths import PathLike, Paths, expand, reusable
from heliocube.io.synoptic.carrington import meridian_time
from heliocube.io.synoptic.chart import Chart
from heliocube.io.synoptic.fits import chart_of_file, chart_of_map, is_whole_sun
from heliocube.io.synoptic.text import chart_of_text, is_text_chart
from heliocube.notes import Remarks, first_few
from heliocube.store.datasets import encoded
from heliocube.variables import attrs

if TYPE_CHECKING:
    from sunpy.map import GenericMap

type MapInputs = Paths | GenericMap | Iterable[GenericMap]
DIMS = ("rotation", "latitude", "longitude")
FILES_ASKED = 5  # by `is_synoptic`, before it gives up on files of other kinds


def read_synoptic(paths: MapInputs) -> xr.Dataset:
    """Open synoptic maps of HMI, GONG or WSO as one lazy cube.

    Parameters
    ----------
    paths : path, sunpy Map, or a list of them
        Files, folders or glob patterns.

    Returns
    -------
    xarray.Dataset
        ``Br``, the radial field in gauss on the observatory's own scale, over ``(rotation,
        latitude, longitude)``, one map to a chunk. Rows are even in sine latitude, and longitudes
        are Carrington's. Each rotation has its middle ``time``, ``instrument`` and
        ``source_file``. The attribute ``skipped`` lists each refused file with its cause, and
        ``credit`` says how the observatory asks to be acknowledged.

    Raises
    ------
    InputError
        If no map can be read.

    Warns
    -----
    HeliocubeWarning
        If a file is skipped, as are those of another observatory or shape than the commonest.
    """
    paths, remarks = reusable(paths), Remarks()
    maps = cube_of(scan(paths, remarks), remarks, names_of(paths))
    remarks.warn_of_skipped()
    return maps


def _split(paths: MapInputs, remarks: Remarks) -> tuple[list[Path], list["GenericMap"]]:
    """Return the files, and the sunpy Maps, among the inputs."""
    given: list[PathLike | GenericMap]
    given = [paths] if isinstance(paths, str) or not isinstance(paths, Iterable) else list(paths)
    maps = [item for item in given if hasattr(item, "meta")]
    others = [item for item in given if not hasattr(item, "meta")]
    return (expand(others, remarks) if others or not maps else []), maps


def names_of(paths: MapInputs) -> list[str]:
    """Name the inputs, for a product's record."""
    given = paths if isinstance(paths, list | tuple) else [paths]
    names = [os.fspath(item) for item in given if isinstance(item, str | os.PathLike)]
    return [first_few(names, 100)] if len(names) > 100 else names


def scan(paths: MapInputs, remarks: Remarks, kind: str | None = None) -> list[Chart]:
    """Describe one map for each rotation, in order: those of `kind`, or of the commonest."""
    files, maps = _split(paths, remarks)
    found = []
    for path in files:
        with remarks.skipping(), naming(path):
            found.append(chart_of_file(path) if is_fits(path) else chart_of_text(path))
    for number, source in enumerate(maps):
        with remarks.skipping(), naming(f"Map {number}"):
            found.append(chart_of_map(f"Map {number}", source))
    if found and kind is None:
        kind = mode(chart.kind for chart in found)
    charts: dict[int, Chart] = {}
    for chart in found:
        if chart.kind != kind:
            remarks.skip(chart.name, f"is {chart.kind}, but the cube is {kind}")
        elif (first := charts.setdefault(chart.rotation, chart)) is not chart:
            remarks.skip(chart.name, f"rotation {chart.rotation} is in {first.name}")
        elif chart.turn:
            remarks.note(f"{chart.name}: spans two rotations, and is filed under {chart.rotation}")
    if not charts:
        raise remarks.nothing_readable()
    return [charts[rotation] for rotation in sorted(charts)]


def cube_of(charts: Sequence[Chart], remarks: Remarks, inputs: list[str]) -> xr.Dataset:
    """Stack maps of one kind, lazily."""
    first, rotations = charts[0], np.array([chart.rotation for chart in charts])
    fields = []
    for chart in charts:
        key = f"read-map-{tokenize(chart.token, chart.turn, chart.line_of_sight)}"
        task = delayed(chart.radial_field, pure=False)(dask_key_name=key)
        fields.append(da.from_delayed(task, chart.shape, np.float32))
    coords = {
        "rotation": ("rotation", rotations, attrs("rotation")),
        "latitude": ("latitude", first.latitude, {"long_name": "latitude", "units": "deg"}),
        "longitude": ("longitude", first.longitude, attrs("carrington_longitude")),
        "time": ("rotation", meridian_time(rotations)),
        "instrument": ("rotation", [chart.observatory.name for chart in charts]),
        "source_file": ("rotation", [encoded(chart.name).decode() for chart in charts]),
    }
    field = DIMS, da.stack(fields), {"long_name": "radial magnetic field", "units": "G"}
    record = {"source": first.observatory.name, "inputs": inputs, **remarks.attrs()}
    record["credit"] = first.observatory.credit
    return xr.Dataset({"Br": field}, coords, record)


def is_maps(source: xr.Dataset | xr.DataTree) -> TypeGuard[xr.Dataset]:
    """Tell whether this is a cube of synoptic maps."""
    return isinstance(source, xr.Dataset) and "rotation" in source.coords


def as_maps(maps: xr.Dataset) -> xr.Dataset:
    """Return a cube of maps with its axes in order, even if one rotation was selected from it."""
    if "Br" not in maps or not set(DIMS) <= set(maps.coords):
        raise InputError("this needs synoptic maps, as read_synoptic gives them")
    if "rotation" not in maps.dims:
        alone = [name for name, coordinate in maps.coords.items() if not coordinate.dims]
        maps = maps.reset_coords(set(alone) - {"rotation"}).expand_dims("rotation")
        maps = maps.set_coords(alone)
    return maps.transpose(*DIMS)


def is_synoptic(paths: MapInputs) -> bool:
    """Tell whether the first image or chart among some files or Maps is a synoptic map."""
    files, maps = _split(paths, Remarks())
    if maps:
        return is_whole_sun(Cards.from_meta(maps[0].meta), maps[0].data.shape)
    for path in files[:FILES_ASKED]:
        try:
            if is_fits(path):
                hdu = find_image(str(path))
                return is_whole_sun(hdu.cards, hdu.shape)
            if is_text_chart(path):
                return True
        except InputError, OSError:
            continue  # The reader that is chosen reports it.
    return False
