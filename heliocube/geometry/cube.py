"""Between the coordinates of an image cube and one `Frame` per time."""

from collections.abc import Sequence
from dataclasses import MISSING, fields
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from heliocube.errors import InputError
from heliocube.geometry.ephemeris import earth_ephemeris
from heliocube.geometry.frame import Frame
from heliocube.variables.frames import attrs

_FIELDS = [field for field in fields(Frame) if field.name != "shape"]
_DTYPES: dict[Any, Any] = {str: object, int: np.int64, np.datetime64: "datetime64[ns]"}
_MDI_FIELD_OF_VIEW = 1024 * 1.986


def _axis(ds: xr.Dataset | xr.DataArray, name: str) -> tuple[float, float]:
    """Return the first position on an axis, and its step."""
    positions = ds[name].to_numpy().astype(float)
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
    missing += [name for name in ("y", "x") if name not in ds.indexes]
    if missing:
        raise InputError(f"not an image cube as read_images gives: it lacks {', '.join(missing)}")
    columns = {
        field.name: np.broadcast_to(ds.coords[field.name].to_numpy(), ds["time"].size)
        for field in _FIELDS
        if field.name in ds.coords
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
    coords: dict[str, Any] = {}
    for field in _FIELDS:
        name = field.name
        values = np.array([getattr(f, name) for f in series], _DTYPES.get(field.type, field.type))
        coords[name] = ("time", values, {} if name == "time" else attrs(name))
    for name, size in zip("yx", series[0].shape, strict=True):
        coords[name] = (name, np.arange(size), attrs(name))
    return xr.Coordinates(coords)


def view_from_earth(times: ArrayLike, size: int = 1024, **changes: Any) -> list[Frame]:
    """Return centred full-disk frames with MDI's field of view, as seen from Earth.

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
    common: dict[str, Any] = {
        "shape": (size, size),
        "observer_longitude": 0.0,
        **dict.fromkeys(("reference_x", "reference_y"), (size - 1) / 2),
        **dict.fromkeys(("scale_x", "scale_y"), _MDI_FIELD_OF_VIEW / size),
        **changes,
    }
    return [
        Frame(
            time=time,
            observer_latitude=float(latitude),
            observer_carrington_longitude=float(longitude),
            observer_distance=float(distance),
            **common,
        )
        for time, latitude, longitude, _, distance in zip(times, *earth, strict=True)
    ]
