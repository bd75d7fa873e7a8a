"""CDAWeb's CDF files, which follow the ISTP conventions."""

import contextlib
import dataclasses
import functools
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from heliocube.errors import InputError
from heliocube.io import time_fields
from heliocube.io.wind.columns import Header, Selection, select
from heliocube.io.wind.formats.cdaweb import version_number
from heliocube.io.wind.names import recognise
from heliocube.io.wind.options import Options
from heliocube.io.wind.records import Origin, Records
from heliocube.missions.description import Flag
from heliocube.parallel import spans

BLOCK_ROWS = 2**18
# No compression packs more records than this into a byte.
MAX_RECORDS_PER_BYTE = 200
# CDF_EPOCH counts milliseconds from the year 0.
EPOCH_1970 = 62_167_219_200_000.0


@contextlib.contextmanager
def _damage() -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # cdflib has no error of its own, and fails in many ways.
        raise InputError("the CDF file is cut off or damaged") from error


def _time(raw: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the times of the records that have one, and which those are."""
    from cdflib import cdfepoch

    if raw.dtype.kind == "i":
        timed = raw > np.iinfo(np.int64).min + 3
        parts = np.atleast_2d(cdfepoch.breakdown_tt2000(raw[timed])).T
        names = ("year", "month", "day", "hour", "minute", "second")
        fraction = parts[6] * 10**6 + parts[7] * 1000 + parts[8]
        whole = time_fields.from_fields(dict(zip(names, parts[:6], strict=True)))
        return whole + fraction.astype("m8[ns]"), timed
    milliseconds = raw.real * 1000 + raw.imag / 1e9 if raw.dtype.kind == "c" else raw
    timed = milliseconds > 0
    since_1970 = milliseconds[timed] - EPOCH_1970
    if (np.abs(since_1970) > 9e12).any():
        raise InputError("one of its times is impossible")
    return np.rint(since_1970 * 1000).astype("M8[us]").astype("M8[ns]"), timed


class Limits(NamedTuple):
    """A variable's fill and valid range, in its own precision: one value or one per component."""

    fill: np.ndarray | None
    low: np.ndarray | None
    high: np.ndarray | None

    def outside(self, raw: np.ndarray) -> np.ndarray:
        """Tell which values of (row, component) are outside the valid range."""
        outside = np.zeros(raw.shape, bool)
        if self.low is not None:
            outside |= raw < self.low
        if self.high is not None:
            outside |= raw > self.high
        return outside


class Component(NamedTuple):
    """One time series of a file: a variable, and which of its components."""

    label: str
    variable: str
    axis: int


class _File:
    """A CDF's time series, flattened to one label for each component."""

    def __init__(self, path: Path) -> None:
        import cdflib

        self.cdf = cdflib.CDF(path, string_encoding="latin-1")
        info = self.cdf.cdf_info()
        self.about = {name: self.cdf.varinq(name) for name in info.zVariables + info.rVariables}
        self.attrs = functools.cache(self.cdf.varattsget)
        self.clocks: list[str] = []
        self.components: list[Component] = []
        for name, about in self.about.items():
            if about.Last_Rec > MAX_RECORDS_PER_BYTE * path.stat().st_size:
                raise InputError(f"its header claims {about.Last_Rec + 1:,} records of {name}")
            kind, sizes = about.Data_Type_Description, about.Dim_Sizes
            shape = [size for size, varies in zip(sizes, about.Dim_Vary, strict=False) if varies]
            if about.Last_Rec < 0 or "CHAR" in kind:
                continue
            if kind.startswith(("CDF_EPOCH", "CDF_TIME")):
                self.clocks.append(name)
            elif about.Rec_Vary and shape == [3]:
                self.components += [Component(f"{name}_{i}", name, i) for i in range(3)]
            elif about.Rec_Vary and shape in ([], [1]):
                self.components.append(Component(name, name, 0))
        # The longest come first, so that a virtual variable never hides the real one.
        self.components.sort(key=lambda component: -self.length(component.variable))

    def length(self, name: str) -> int:
        return int(self.about[name].Last_Rec) + 1

    def _global(self, name: str) -> str:
        """Read one global attribute. All of them would take longer than a day of data."""
        try:
            return str(self.cdf.attget(name, 0).Data)
        except KeyError, ValueError:
            return ""

    def header(self, options: Options) -> Header:
        dataset, version = map(self._global, ("Logical_source", "Data_version"))
        origin = Origin.of_dataset(dataset)
        labels = [component.label for component in self.components]
        spacecraft = origin.taken_by(options.spacecraft).spacecraft
        # Attributes are slow to read, and only a known variable's unit is needed.
        units = [
            str(self.attrs(component.variable).get("UNITS", ""))
            if recognise(component.label, options.columns, spacecraft, archived=True)[0]
            else ""
            for component in self.components
        ]
        return Header(labels, units, origin, archived=True, version=version_number(version))

    def clock_of(self, index: int) -> str:
        """Name a component's time. A virtual one holds no records, and a real one stands in."""
        if not self.clocks:
            raise InputError("it has no time variable with records")
        named = self.attrs(self.components[index].variable).get("DEPEND_0")
        return str(named) if named in self.clocks else self.clocks[0]

    def get(self, name: str, rows: slice) -> np.ndarray:
        """Read records as (row, component)."""
        if self.length(name) < rows.stop:
            raise InputError(f"{name} has fewer records than there are times")
        data = self.cdf.varget(name, startrec=rows.start, endrec=rows.stop - 1)
        return np.asarray(data).reshape(rows.stop - rows.start, -1)

    def limits(self, name: str, raw: np.ndarray) -> Limits:
        limits: list[np.ndarray | None] = []
        for attribute in ("FILLVAL", "VALIDMIN", "VALIDMAX"):
            limit = np.asarray(self.attrs(name).get(attribute, ""))
            if limit.dtype.kind not in "iuf" or limit.size not in (1, raw.shape[1]):
                limits.append(None)
                continue
            with np.errstate(over="ignore"):
                limits.append(limit.astype(raw.dtype) if raw.dtype.kind == "f" else limit)
        return Limits(*limits)


def _flag(file: _File, index: int, flag: Flag, clock: str, rows: slice) -> tuple[Flag, np.ndarray]:
    """Read a flag for some rows of a clock. One with times of its own holds until its next."""
    name, own_clock = file.components[index].variable, file.clock_of(index)
    if own_clock == clock:
        raw = file.get(name, rows)
    else:
        whole = slice(0, file.length(own_clock))
        starts, wanted = file.get(own_clock, whole)[:, 0], file.get(clock, rows)[:, 0]
        raw = file.get(name, whole)[np.maximum(starts.searchsorted(wanted, "right") - 1, 0)]
    _, low, high = file.limits(name, raw)
    if flag.valid is None and low is not None and high is not None:
        flag = dataclasses.replace(flag, valid=(int(low.min()), int(high.max())))
    return flag, raw[:, 0]


def _block(file: _File, selection: Selection, clock: str, rows: slice) -> Records:
    """Read some rows of the variables that have this clock."""
    time, timed = _time(file.get(clock, rows)[:, 0])
    if not len(time):
        raise InputError("none of its records has a time")
    own = {n: c for n, c in selection.variables.items() if file.clock_of(c.index) == clock}
    components = {name: file.components[column.index] for name, column in own.items()}
    values, outside = {}, {}
    for variable in {component.variable for component in components.values()}:
        raw = file.get(variable, rows)[timed]
        limits = file.limits(variable, raw)
        values[variable] = raw if limits.fill is None else np.where(raw == limits.fill, np.nan, raw)
        outside[variable] = limits.outside(raw)

    def numbers(index: int) -> np.ndarray:
        _, variable, axis = file.components[index]
        return values[variable][:, axis]

    records = dataclasses.replace(selection, variables=own, flags={}).records(time, numbers)
    for name, (_, variable, axis) in components.items():
        # A range for the distance was set before the mission flew, and some have flown nearer.
        if name != "observer_distance" and outside[variable][:, axis].any():
            records.outside[name] = outside[variable][:, axis]
    for index, declared in selection.flags.items():
        flag, column = _flag(file, index, declared, clock, rows)
        records.flags.append((flag, column[timed]))
    return records


def read(path: Path, options: Options) -> Iterator[Records]:
    """Read the variables that we know, with their quality flags."""
    with _damage():
        file = _File(path)
        selection = select(file.header(options), (), options)
        clocks = [file.clock_of(column.index) for column in selection.variables.values()]
        for clock in dict.fromkeys(clocks):
            for rows in spans(file.length(clock), BLOCK_ROWS):
                yield _block(file, selection, clock, rows)
