"""OMNIWeb's and COHOWeb's listings: bare rows in a .lst file, and their columns in a .fmt."""

import re
from collections.abc import Iterator
from pathlib import Path

from heliocube.errors import InputError
from heliocube.io import files, headers
from heliocube.io.wind.columns import Header, find_time
from heliocube.io.wind.formats.table import read_table
from heliocube.io.wind.names import recognise
from heliocube.io.wind.options import Options
from heliocube.io.wind.records import Origin, Records
from heliocube.missions.spacecraft.omni import OMNI

# A column's number, label and Fortran format: " 4 Scalar B, nT      F6.1"
_ITEM = re.compile(r"\s*\d+\s+(?P<label>.*?)\s+[IFE](?P<width>\d+)(?:\.(?P<decimals>\d+))?\s*")
_FIRST_ROW = r"(19|20)\d\d\s"


def description_of(path: Path) -> Path | None:
    """Return the .fmt file that stands beside a listing."""
    for suffix in (".fmt", ".FMT"):
        description = path.with_name(Path(path.name.removesuffix(".gz")).stem + suffix)
        if description != path and description.is_file():
            return description
    return None


def without_descriptions(paths: list[Path]) -> list[Path]:
    """Leave out the .fmt files that are read with their listings."""
    if not any(path.suffix.lower() == ".fmt" for path in paths):
        return paths
    descriptions = set(map(description_of, paths))
    return [path for path in paths if path not in descriptions]


def _fill(item: re.Match[str]) -> float:
    """Return the nines that fill a column but for one blank: 999.9 for F6.1, 99999 for I6."""
    width = int(item["width"]) - 1
    if item["decimals"] is None:
        return float("9" * width)
    decimals = int(item["decimals"])
    return float("9" * (width - decimals - 1) + "." + "9" * decimals)


def _origin(labels: list[str], options: Options) -> Origin:
    """Tell OMNI's listings from those of other spacecraft, which give their distance."""
    meanings = [recognise(label, options.columns, archived=True)[0] for label in labels]
    if options.spacecraft or any(m and m.name == "observer_distance" for m in meanings):
        return Origin()
    return Origin(OMNI.name)


def read(path: Path, head: list[str], options: Options) -> Iterator[Records]:
    """Read a listing by its description."""
    description = description_of(path) or path
    items = [item for item in map(_ITEM.fullmatch, files.read_head(description)) if item]
    labels = [item["label"] for item in items]
    table = headers.headerless(path, head, _FIRST_ROW)
    if table is None or len(table.names) != len(labels):
        raise InputError(f"its rows do not have the {len(labels)} columns of {description.name}")
    header = Header(labels, origin=_origin(labels, options), archived=True)
    fills = dict(enumerate(map(_fill, items)))
    return read_table(table, header, find_time(labels, options), options, fills=fills)
