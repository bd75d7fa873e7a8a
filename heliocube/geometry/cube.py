"""Between the coordinates of an image cube and one `Frame` per time."""

from collections.abc import Sequence
from dataclasses import MISSING, fields, replace
from typing import Literal, get_type_hints

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from heliocube.aliases import Attributes
from heliocube.errors import InputError
from heliocube.geometry.ephemeris import earth_ephemeris
from heliocube.geometry.frame import Frame
from heliocube.variables.frames import attrs

type Observable = Literal["continuum", "magnetogram"]
OBSERVABLES: tuple[Observable, ...] = ("continuum", "magnetogram")
DIMS = ("time", "y", "x")
_FIELDS = [field for field in fields(Frame) if field.name != "shape"]
_TYPES = {name: kind for name, kind in get_type_hints(Frame).items() if name != "shape"}
_DTYPES = {"str": "O", "int": "int64", "float": "float64", "bool": "bool", "datetime64": "M8[ns]"}
_FIELD_OF_VIEW = 1024 * 1.986  # arcsec

type Images = xr.Dataset | xr.DataTree
"""One image cube, or a tree of cubes that differ in shape or instrument."""


def cubes_in(images: Images) -> dict[str, xr.Dataset]:
    """Return the cubes of a tree by their paths, such as ``"/MDI"``. A lone cube's is ``"/"``."""
    if isinstance(images, xr.Dataset):
        return {"/": images}
    return {node.path: node.to_dataset() for node in images.subtree if node.data_vars}


def standard_images(cube: xr.Dataset) -> xr.Dataset:
    """Return a cube with its images over ``(time, y, x)`` and its field in gauss, or refuse it."""
    if "time" in cube.coords and "time" not in cube.dims:
        cube = cube.expand_dims("time")
    changed = {}
    for name in set(OBSERVABLES).intersection(cube.data_vars):
        given = image = cube.variables[name]
        if extra := [dim for dim in image.dims if dim not in DIMS]:
            if any(image.sizes[dim] != 1 for dim in extra):
                raise InputError(
                    f"{name} has the dimension {extra[0]} as well as time, y and x; "
                    f"select one {extra[0]} first"
                )
            image = image.squeeze(extra)
        if missing := [dim for dim in DIMS if dim not in image.dims]:
            raise InputError(f"{name} is no stack of images: it lacks the dimension {missing[0]}")
        if image.dims != DIMS:
            image = image.transpose(*DIMS)
        if name == "magnetogram":
            image = _in_gauss(image)
        if image is not given:
            changed[name] = image
    return cube.assign(changed) if changed else cube


def _in_gauss(field: xr.Variable) -> xr.Variable:
    unit = str(field.attrs.get("units", "G"))
    if unit in ("G", "") or unit.lower() in ("gauss", "mx/cm^2"):
        return field
    from astropy import units

    try:
        factor = units.Unit(unit).to(units.G)
    except ValueError as error:
        raise InputError(f"magnetogram is in {unit!r}, which is no unit of field") from error
    return xr.Variable(field.dims, field.data * np.float32(factor), field.attrs | {"units": "G"})


def _axis(ds: xr.Dataset | xr.DataArray, name: str) -> tuple[float, float]:
    """Return the first position on an axis, and its step."""
    positions = ds.coords.variables[name].to_numpy().astype(float)
    if not positions.size:
        raise InputError(f"the cube has no pixels along {name}")
    steps = np.diff(positions) if positions.size > 1 else np.ones(1)
    if not steps[0] or not np.allclose(steps, steps[0], rtol=1e-6):
        raise InputError(f"{name} is not evenly spaced, so the pixels no longer form an image")
    return float(positions[0]), float(steps[0])


def frames(ds: xr.Dataset | xr.DataArray) -> list[Frame]:
    """Return the `Frame` of each time in an image cube, or in any array that came from one.

    It reads no pixels. A scalar ``time`` gives a list of one.

    Raises
    ------
    InputError
        If the geometry is missing, or ``x`` or ``y`` is unevenly spaced.
    """
    needed = [field.name for field in _FIELDS if field.default is MISSING]
    missing = [name for name in needed if name not in ds.coords]
    missing += [name for name in ("y", "x") if name not in ds.xindexes]
    if missing:
        raise InputError(f"not an image cube as read_images gives: it lacks {', '.join(missing)}")
    coords = ds.coords.variables  # A DataArray of each would copy all the others.
    columns = {
        field.name: np.broadcast_to(coords[field.name].to_numpy(), coords["time"].size)
        for field in _FIELDS
        if field.name in coords
    }
    for name in ("x", "y"):
        first, step = _axis(ds, name)
        columns[f"reference_{name}"] = (columns[f"reference_{name}"] - first) / step
        columns[f"scale_{name}"] = columns[f"scale_{name}"] * step
    # Python's own floats leave float32 arrays float32.
    values = [list(v) if v.dtype.kind == "M" else v.tolist() for v in columns.values()]
    shape = (ds.sizes["y"], ds.sizes["x"])
    rows = zip(*values, strict=True)
    return [Frame(shape=shape, **dict(zip(columns, row, strict=True))) for row in rows]


def cube_coords(series: Sequence[Frame]) -> xr.Coordinates:
    """Return all the coordinates of a cube with these frames, which share one shape.

    Examples
    --------
    >>> series = view_from_earth(["2002-03-31", "2002-04-01"], size=64)
    >>> cube = xr.Dataset(coords=cube_coords(series))
    >>> frames(cube.isel(x=slice(None, None, 2)))[1].shape
    (64, 32)
    """
    coords: dict[str, tuple[str, np.ndarray, Attributes]] = {}
    for name, kind in _TYPES.items():
        values = np.array([getattr(frame, name) for frame in series], _DTYPES[kind.__name__])
        coords[name] = ("time", values, {} if name == "time" else attrs(name))
    if not any(frame.source_file for frame in series):
        del coords["source_file"]
    for name, size in zip("yx", series[0].shape, strict=True):
        coords[name] = (name, np.arange(size), attrs(name))
    return xr.Coordinates(coords)


def view_from_earth(times: ArrayLike, size: int = 1024, **changes: str | float) -> list[Frame]:
    """Return centred full-disk frames 34 arcminutes wide, as seen from Earth.

    Parameters
    ----------
    times : array_like of datetime64
        In UTC.
    size : int
        The side of the image, in pixels.
    **changes
        Other fields of `Frame`, such as ``roll_angle``.
    """
    times = np.atleast_1d(np.asarray(times, "datetime64[ns]"))
    earth = earth_ephemeris(times)
    centre, scale = (size - 1) / 2, _FIELD_OF_VIEW / size
    series = [
        Frame(
            time=time,
            shape=(size, size),
            reference_x=centre,
            reference_y=centre,
            scale_x=scale,
            scale_y=scale,
            observer_latitude=float(latitude),
            observer_longitude=0.0,
            observer_carrington_longitude=float(longitude),
            observer_distance=float(distance),
        )
        for time, latitude, longitude, _, distance in zip(times, *earth, strict=True)
    ]
    # mypy cannot match keywords to fields.
    return [replace(frame, **changes) for frame in series]  # type: ignore[arg-type]
