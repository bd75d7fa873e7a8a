"""HAPI's CSV, with its JSON header."""

import contextlib
import itertools
import json
import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple, NotRequired, TypedDict

from heliocube.errors import InputError
from heliocube.io import delimited
from heliocube.io.wind.columns import Header
from heliocube.io.wind.formats.table import marked_origin, read_table
from heliocube.io.wind.options import Options
from heliocube.io.wind.records import Origin, Records
from heliocube.missions import find_spacecraft

MAX_COLUMNS = 10_000
_START = re.compile(r'\s*#\s*\{.*"HAPI"')
# What may be the id of a dataset, in an address or a file's name: AC_H2_MFI
_DATASET = re.compile(r"[A-Za-z][A-Za-z0-9]*(?:_[A-Za-z][A-Za-z0-9-]*)*")


class Parameter(TypedDict):
    """One entry of a header's parameters."""

    name: str
    size: NotRequired[list[int]]
    units: NotRequired[str | list[str] | None]
    fill: NotRequired[str | None]


class Described(NamedTuple):
    """One column, of the several that a vector takes."""

    label: str
    unit: str
    fill: str | None


def matches(head: list[str]) -> bool:
    """Tell whether a file that starts with these lines is of this kind."""
    return bool(_START.match("".join(head[:400])))


def _columns(parameters: list[Parameter]) -> Iterator[Described]:
    for parameter in parameters:
        size = math.prod(parameter.get("size") or [1])
        if size > MAX_COLUMNS:
            raise InputError(f"its header claims {size:,} columns")
        units = parameter.get("units")
        for i in range(size):
            unit = units[i % len(units)] if isinstance(units, list) else units
            label = f"{parameter['name']}_{i}" if size > 1 else parameter["name"]
            yield Described(str(label), str(unit or ""), parameter.get("fill"))


def _origin(dataset: str, address: str, path: Path, lines: list[str]) -> Origin:
    """Tell the dataset from its address, the file's name or the labels, if it is not given."""
    if dataset:
        return Origin.of_dataset(dataset)
    for word in _DATASET.findall(f"{address} {path.name}"):
        spacecraft = find_spacecraft(word.split("_")[0])
        # A bare word, such as "wind", is no id, unless it is the name of a merged product.
        if spacecraft and (word.count("_") > 1 or spacecraft.shifted):
            return Origin.of_dataset(word)
    return marked_origin(lines)


def read(path: Path, head: list[str], options: Options) -> Iterator[Records]:
    """Read one reply of a HAPI server."""
    lines = list(itertools.takewhile(lambda line: line.lstrip()[:1] in ("#", ""), head))
    try:
        about = json.loads("".join(line.lstrip()[1:] for line in lines))
        columns = list(_columns(about["parameters"]))
    except InputError:
        raise
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError("its HAPI header is cut off or lists no parameters") from error
    fills = {}
    for index, column in enumerate(columns):
        with contextlib.suppress(ValueError):
            fills[index] = float(str(column.fill))
    dataset = str(about.get("id") or about.get("x_dataset") or "")
    origin = _origin(dataset, str(about.get("resourceURL")), path, lines)
    labels, units = [column.label for column in columns], [column.unit for column in columns]
    table = delimited.Table(path, labels, ",", len(lines))
    header = Header(labels, units, origin, archived=True)
    return read_table(table, header, {"stamp": 0}, options, fills=fills)
