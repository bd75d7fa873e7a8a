"""Time series from a HAPI server, such as CDAWeb's.

The data are saved as the server's own CSV with its header, which holds the units and fill values.
"""

import json
import re
from dataclasses import dataclass
from functools import partial
from urllib.parse import urlencode

import pandas as pd

from heliocube.errors import InputError
from heliocube.io.fetch.lists import periods
from heliocube.io.fetch.status import status_in
from heliocube.io.fetch.transfer import (
    AbsentError,
    BadReplyError,
    EmptyReplyError,
    Job,
    Order,
    Renamed,
    one_line,
    plain_text,
    retry,
    whole_lines,
)

OK, NO_DATA = 1200, 1201
USERS_FAULTS = range(1400, 1500)
# Rows that end this long before the end asked for are not named as the whole period.
FAR_SHORT = pd.Timedelta("7D")
# The ids of the datasets that are fetched by the year: "AC_H2_MFI", "UY_COHO1HR_MERGED_MAG_PLASMA".
_HOURLY_OR_SLOWER = re.compile(r"AC_H2_\w+|AC_H3_SW[I2]|\w+_COHO1HR_\w+")
# The start of a row, "1997-09-02T00:00:00.000Z,...", and of any other line that is not blank.
_ROW = re.compile(rb"^\d{4}-", re.MULTILINE)
_NOT_A_ROW = re.compile(rb"^(?!\d{4}-)[^\r\n]", re.MULTILINE)
# HAPI's other way to write a date, by the day of the year: "1997-245T00:00Z".
_DAY_OF_YEAR = re.compile(r"(?P<year>\d{4})-(?P<day>\d{3})(?P<clock>T.*)?")


def _time(text: str) -> pd.Timestamp:
    text = text.strip().removesuffix("Z")
    if match := _DAY_OF_YEAR.fullmatch(text):
        new_year = pd.Timestamp(f"{match['year']}-01-01{match['clock'] or ''}")
        return new_year + pd.Timedelta(days=int(match["day"]) - 1)
    return pd.Timestamp(text).tz_localize(None)


def _require_success(content: bytes) -> None:
    """Raise with the server's own message, if its reply holds the status of a failure."""
    status = status_in(content)
    if status is None or status.code in (OK, NO_DATA):
        return
    if status.code in USERS_FAULTS:
        raise InputError(f"the server refused ({one_line(str(status))})")
    raise BadReplyError(f"the server failed ({status})")


def _table(content: bytes) -> tuple[bytes, list[pd.Timestamp]]:
    """Return a reply's header and rows, and the times of the last two rows, if it has any."""
    first_row = _ROW.search(plain_text(content))
    header = content[: first_row.start()] if first_row else content
    _require_success(header)
    if status_in(header) is None or (first_row and not header.startswith(b"#")):
        raise BadReplyError("the reply is no HAPI table")
    if first_row is None:
        _require_success(header.partition(b'"status"')[2])  # A failure may follow the header.
        return header, []
    if after := _NOT_A_ROW.search(content, first_row.start()):
        content, trailer = content[: after.start()], content[after.start() :]
        _require_success(trailer)
        if status_in(trailer) is None:
            raise BadReplyError(f"the rows end with {trailer[:200].decode(errors='replace')!r}")
    rows = whole_lines(content)[first_row.start() :].rstrip().rsplit(b"\n", 2)[-2:]
    _require_success(rows[-1])  # It may also break into a row.
    try:
        if rows[0].count(b",") != rows[-1].count(b",") and b'"' not in b"".join(rows):
            raise ValueError
        return content, [_time(row.partition(b",")[0].decode()) for row in rows]
    except ValueError as error:
        raise BadReplyError("the last row is not whole") from error


@dataclass(frozen=True)
class _Dataset:
    """A dataset on a server, with the times that it covers."""

    name: str
    order: Order
    version: str
    first: pd.Timestamp
    last: pd.Timestamp

    def url(self, start: pd.Timestamp, end: pd.Timestamp) -> str:
        is_old = self.version.startswith(("1", "2"))
        keys = ("id", "time.min", "time.max") if is_old else ("dataset", "start", "stop")
        values = (self.name, f"{start:%Y-%m-%dT%H:%M:%S}Z", f"{end:%Y-%m-%dT%H:%M:%S}Z")
        query = urlencode({**dict(zip(keys, values, strict=True)), "include": "header"})
        return f"{self.order.address}/data?{query}"

    def file_name(self, period: pd.Period, end: pd.Timestamp) -> str:
        """Name an unfinished period by its end, so that it is fetched again when it has grown."""
        if end < (period + 1).start_time:
            return f"{self.name}_{period}_until_{end:%Y-%m-%d}.csv"
        return f"{self.name}_{period}.csv"

    def checked(self, period: pd.Period, end: pd.Timestamp, reply: bytes) -> bytes | Renamed:
        """Return the file for a reply, which must hold all that the server has until `end`."""
        content, times = _table(reply)
        if not times:
            raise AbsentError
        missing = end - times[-1]
        if missing <= max(2 * (times[-1] - times[0]), pd.Timedelta("1s")) and missing < FAR_SHORT:
            return content
        # A stream that the server gave up looks like one that ended, so only it can tell.
        if self._has_rows_after(times[-1], end):
            raise BadReplyError(f"the reply stops at {times[-1]}, before the data do")
        if missing < FAR_SHORT:
            return content
        self.order.remarks.note(
            f"the archive gave no {self.name} data from {times[-1]} to {end}; "
            "another run will ask again"
        )
        return Renamed(self.file_name(period, times[-1]), content)

    def _has_rows_after(self, time: pd.Timestamp, end: pd.Timestamp) -> bool:
        try:
            _, times = _table(self.order.connection.reader(self.url(time, end))())
        except EmptyReplyError, AbsentError:
            return False
        return bool(times) and times[-1] > time


def _describe(name: str, order: Order, reply: bytes) -> _Dataset:
    _require_success(reply)
    try:
        info = json.loads(reply)
        span = _time(info["startDate"]), _time(info["stopDate"])
        return _Dataset(name, order, str(info.get("HAPI", "2")), *span)
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise BadReplyError("the reply does not describe a dataset") from error


def jobs(name: str, order: Order) -> list[Job]:
    """List a dataset's files: a calendar year each, or a month for the fine cadences."""
    # Every version of HAPI takes "id"; from version 3 it is also called "dataset".
    url = f"{order.address}/info?{urlencode({'id': name})}"
    read = order.connection.reader(url)
    dataset = retry(lambda: _describe(name, order, read()), url)
    if order.start >= dataset.last or order.end <= dataset.first:
        return []
    unit = "Y" if _HOURLY_OR_SLOWER.fullmatch(name) else "M"
    found = []
    for period in periods(max(order.start, dataset.first), min(order.end, dataset.last), unit):
        # A server may refuse times outside the dataset.
        start = max(period.start_time, dataset.first)
        end = min((period + 1).start_time, dataset.last)
        check = partial(dataset.checked, period, end)
        file = dataset.file_name(period, end)
        found.append(Job(file, dataset.url(start, end), check, may_be_empty=True))
    return found
