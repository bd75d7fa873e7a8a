"""HAPI's CSV, with its JSON header."""

import itertools
import json
import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from heliocube.errors import InputError
from heliocube.io import text
from heliocube.io.wind.formats.cdaweb import trusted_units
from heliocube.io.wind.formats.table import choose_columns, read_table
from heliocube.io.wind.options import Options
from heliocube.io.wind.records import Origin, Records

MAX_COLUMNS = 10_000


def matches(head: list[str]) -> bool:
    """Tell whether a file that starts with these lines is of this kind."""
    return bool(re.match(r'\s*#\s*\{.*"HAPI"', "".join(head[:400])))


def _columns(parameters: list[dict[str, Any]]) -> Iterator[tuple[str, str, Any]]:
    """Yield each column's label, unit and fill. A vector takes several columns."""
    for parameter in parameters:
        size = math.prod(parameter.get("size") or [1])
        if size > MAX_COLUMNS:
            raise InputError(f"its header claims {size:,} columns")
        units = parameter.get("units")
        for i in range(size):
            unit = units[i % len(units)] if isinstance(units, list) else units
            label = f"{parameter['name']}_{i}" if size > 1 else parameter["name"]
            yield str(label), str(unit or ""), parameter.get("fill")


def _origin(path: Path, header: dict[str, Any], labels: tuple[str, ...]) -> Origin:
    """Tell the dataset from the file's name or the labels, if the header does not give it."""
    named = re.search(
        r"(?i)(AC_[HK]\d_(MFI|SWE|SWI|SW2)|OMNI)", f"{header.get('resourceURL')} {path.name}"
    )
    omni = any(label.endswith("1800") or label == "flow_speed" for label in labels)
    return Origin.of_dataset(named[1] if named else "OMNI" * omni)


def read(path: Path, head: list[str], options: Options) -> Iterator[Records]:
    """Read one reply of a HAPI server."""
    lines = list(itertools.takewhile(lambda line: line.lstrip()[:1] in ("#", ""), head))
    try:
        header = json.loads("".join(line.lstrip()[1:] for line in lines))
        labels, units, fills = zip(*_columns(header["parameters"]), strict=True)
    except InputError:
        raise
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError("its HAPI header is cut off or lists no parameters") from error
    table = text.Table(path, list(labels), ",", len(lines), units=units)
    time = {"stamp": 0}
    columns, _ = choose_columns(labels, time, options, cdaweb=True)
    declared = {c.name: str(fills[c.index]) for c in columns}
    origin = _origin(path, header, labels)
    for records in read_table(table, options, origin, time=time, cdaweb=True):
        for name, fill in declared.items():
            if re.fullmatch(r"[-+]?[\d.]+([eE][-+]?\d+)?", fill):
                raw = records.values[name]
                records.values[name] = np.where(np.isclose(raw, float(fill), 1e-6, 0), np.nan, raw)
        yield trusted_units(records)
