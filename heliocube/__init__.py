"""Solar-wind classes and active-region clusters for whole missions.

Importing the package registers the xarray accessors. All else loads on first use.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from heliocube import accessors as accessors
from heliocube.errors import HeliocubeWarning, InputError
from heliocube.version import __version__

if TYPE_CHECKING:
    from heliocube import plot, simulate
    from heliocube.io.cubes import ingest, open
    from heliocube.io.debrecen import read_debrecen
    from heliocube.io.events import read_events
    from heliocube.io.fetch import fetch
    from heliocube.io.images import read_cutouts, read_images
    from heliocube.io.info import info
    from heliocube.io.srs import read_srs
    from heliocube.io.wind import read_wind
    from heliocube.models.base import load_model
    from heliocube.sources import link
    from heliocube.wind.compare import matching_matrix, skill
    from heliocube.workflows.progress import progress

_HOMES = {
    "fetch": "io.fetch",
    "info": "io.info",
    "ingest": "io.cubes",
    "link": "sources",
    "load_model": "models.base",
    "matching_matrix": "wind.compare",
    "open": "io.cubes",
    "progress": "workflows.progress",
    "read_cutouts": "io.images",
    "read_debrecen": "io.debrecen",
    "read_events": "io.events",
    "read_images": "io.images",
    "read_srs": "io.srs",
    "read_wind": "io.wind",
    "skill": "wind.compare",
}

__all__ = [
    "HeliocubeWarning",
    "InputError",
    "__version__",
    "fetch",
    "info",
    "ingest",
    "link",
    "load_model",
    "matching_matrix",
    "open",
    "plot",
    "progress",
    "read_cutouts",
    "read_debrecen",
    "read_events",
    "read_images",
    "read_srs",
    "read_wind",
    "simulate",
    "skill",
]


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"heliocube.{_HOMES[name]}"), name)
    if name in __all__:
        return import_module(f"heliocube.{name}")
    raise AttributeError(f"module 'heliocube' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
