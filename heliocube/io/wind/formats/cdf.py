"""CDAWeb's CDF files, which follow the ISTP conventions."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from heliocube.errors import InputError
from heliocube.io import times
from heliocube.io.wind.formats.cdaweb import trusted_units
from heliocube.io.wind.formats.table import choose_columns
from heliocube.io.wind.names import Column
from heliocube.io.wind.options import Options
from heliocube.io.wind.records import Origin, Records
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
        whole = times.from_fields(dict(zip(names, parts[:6], strict=True)))
        return whole + fraction.astype("m8[ns]"), timed
    milliseconds = raw.real * 1000 + raw.imag / 1e9 if raw.dtype.kind == "c" else raw
    timed = milliseconds > 0
    since_1970 = milliseconds[timed] - EPOCH_1970
    if (np.abs(since_1970) > 9e12).any():
        raise InputError("one of its times is impossible")
    return np.rint(since_1970 * 1000).astype("M8[us]").astype("M8[ns]"), timed


def _masked(raw: np.ndarray, attrs: dict[str, Any]) -> np.ndarray:
    """Apply a variable's own fill value and valid range, compared in its own precision."""
    bad = np.zeros(raw.shape, bool)
    for name, fails in (("FILLVAL", np.equal), ("VALIDMIN", np.less), ("VALIDMAX", np.greater)):
        limit = np.asarray(attrs.get(name, ""))
        if limit.dtype.kind in "iuf" and limit.size in (1, raw.shape[1]):
            with np.errstate(over="ignore"):
                bad |= fails(raw, limit.astype(raw.dtype) if raw.dtype.kind == "f" else limit)
    return np.where(bad, np.nan, raw)


class _File:
    """A CDF's time series, flattened to one label for each component."""

    def __init__(self, path: Path) -> None:
        import cdflib

        self.cdf = cdflib.CDF(path, string_encoding="latin-1")
        info = self.cdf.cdf_info()
        self.about = {name: self.cdf.varinq(name) for name in info.zVariables + info.rVariables}
        self.clocks = [
            name
            for name, about in self.about.items()
            if about.Data_Type_Description.startswith(("CDF_EPOCH", "CDF_TIME"))
        ]
        self.parts: dict[str, tuple[str, int]] = {}
        # The longest come first, so that a virtual variable never hides the real one.
        for name, about in sorted(self.about.items(), key=lambda item: -item[1].Last_Rec):
            if about.Last_Rec > MAX_RECORDS_PER_BYTE * path.stat().st_size:
                raise InputError(f"its header claims {about.Last_Rec + 1:,} records of {name}")
            numeric = "CHAR" not in about.Data_Type_Description and name not in self.clocks
            shape = [
                n for n, varies in zip(about.Dim_Sizes, about.Dim_Vary, strict=False) if varies
            ]
            if numeric and about.Rec_Vary and about.Last_Rec >= 0 and shape in ([], [1], [3]):
                labels = [f"{name}_{i}" for i in range(3)] if shape == [3] else [name]
                self.parts |= {label: (name, i) for i, label in enumerate(labels)}

    def origin(self) -> Origin:
        attrs = self.cdf.globalattsget()
        source, version = (
            str((attrs.get(n) or [""])[0]) for n in ("Logical_source", "Data_version")
        )
        return Origin.of_dataset(source, version)

    def clock_of(self, attrs: dict[str, Any]) -> str:
        """Name a variable's time. A virtual one holds no records, and a real one stands in."""
        real = [name for name in self.clocks if self.about[name].Last_Rec >= 0]
        if not real:
            raise InputError("it has no time variable with records")
        return attrs["DEPEND_0"] if attrs.get("DEPEND_0") in real else real[0]

    def get(self, name: str, rows: slice) -> np.ndarray:
        """Read records as (row, component)."""
        if self.about[name].Last_Rec < rows.stop - 1:
            raise InputError(f"{name} has fewer records than there are times")
        data = self.cdf.varget(name, startrec=rows.start, endrec=rows.stop - 1)
        return np.asarray(data).reshape(rows.stop - rows.start, -1)


def read(path: Path, options: Options) -> Iterator[Records]:
    """Read the variables that we know, with their quality flags."""
    with _damage():
        file = _File(path)
        origin, labels = file.origin(), list(file.parts)
        columns, _ = choose_columns(labels, {}, options, cdaweb=True)
        parts = {column.name: file.parts[labels[column.index]] for column in columns}
        attrs = {name: file.cdf.varattsget(name) for name, _ in parts.values()}
        ignored = sorted({name for name, _ in file.parts.values()} - attrs.keys())
        by_clock: dict[str, list[Column]] = {}
        for column in columns:
            by_clock.setdefault(file.clock_of(attrs[parts[column.name][0]]), []).append(column)
        for clock, group in by_clock.items():
            units = {c.name: c.unit or str(attrs[parts[c.name][0]].get("UNITS", "")) for c in group}
            for rows in spans(file.about[clock].Last_Rec + 1, BLOCK_ROWS):
                time, timed = _time(file.get(clock, rows)[:, 0])
                wanted = {parts[name][0] for name in units}
                arrays = {name: _masked(file.get(name, rows), attrs[name]) for name in wanted}
                values = {name: arrays[parts[name][0]][:, parts[name][1]][timed] for name in units}
                if not len(time):
                    raise InputError("none of its records has a time")
                yield trusted_units(Records(time, values, units, origin, ignored))
