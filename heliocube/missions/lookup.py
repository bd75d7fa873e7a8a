"""Find a spacecraft by name, and tell whether a cube's wind is Earth's."""

import functools
import importlib
import pkgutil

import xarray as xr

from heliocube.missions import spacecraft
from heliocube.missions.description import L1, UNKNOWN, Spacecraft

# The attribute by which a reader marks an `observer_distance` as that of a place near Earth.
NEAR_EARTH = "near_earth"
# No place near Earth is outside these distances from the Sun, in AU.
_EARTH_DISTANCES = (0.95, 1.05)


@functools.cache
def all_spacecraft() -> tuple[Spacecraft, ...]:
    """List the spacecraft that the modules in `spacecraft` describe, by name."""
    found: set[Spacecraft] = set()
    for entry in pkgutil.iter_modules(spacecraft.__path__):
        module = importlib.import_module(f"{spacecraft.__name__}.{entry.name}")
        found.update(value for value in vars(module).values() if isinstance(value, Spacecraft))
    return tuple(sorted(found, key=lambda craft: craft.name))


def _letters(name: str) -> str:
    return "".join(filter(str.isalnum, name.lower()))


@functools.lru_cache(256)
def find_spacecraft(name: str) -> Spacecraft | None:
    """Return the spacecraft that has this among its spellings, or None.

    Examples
    --------
    >>> find_spacecraft("parker solar probe").name, find_spacecraft("Helios-A").name
    ('PSP', 'Helios 1')
    """
    for craft in (*all_spacecraft(), UNKNOWN):
        if _letters(name) in map(_letters, (craft.name, *craft.spellings)):
            return craft
    return None


def is_near_earth(source: str) -> bool:
    """Tell whether a spacecraft, or each of several joined by ``+``, is or is taken to be at Earth.

    Examples
    --------
    >>> is_near_earth("ACE+OMNI"), is_near_earth("unknown"), is_near_earth("Juno")
    (True, True, False)
    """
    found = map(find_spacecraft, source.split("+"))
    return all(craft is not None and craft.near_earth for craft in found)


def earth_share(source: str) -> float:
    """Return the distance from the Sun of a source near Earth, as a share of Earth's own."""
    found = map(find_spacecraft, source.split("+"))
    return min((craft.earth_share or L1) if craft else L1 for craft in found)


def near_earth(ds: xr.Dataset | xr.DataArray) -> bool:
    """Tell whether a cube's wind is that of Earth, or is taken to be. Nothing lazy is computed."""
    variables = ds.variables if isinstance(ds, xr.Dataset) else ds.coords.variables
    distance = variables.get("observer_distance")
    if distance is None:
        return is_near_earth(str(ds.attrs.get("source") or UNKNOWN.name))
    if not distance.attrs.get(NEAR_EARTH):
        return False
    if distance.chunks:
        return True
    # Arithmetic keeps attributes, so a distance that the user has changed may still be marked.
    low, high = _EARTH_DISTANCES
    return not ((distance.values < low) | (distance.values > high)).any()
