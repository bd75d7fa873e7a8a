"""ACE data from CDAWeb's HAPI server.

hapiclient says what a dataset covers. The data are saved as the server's own CSV with its header,
which holds the units and fill values and which hapiclient does not ask for.
"""

import re
import socket
import sys
from functools import partial
from typing import Any
from urllib.parse import urlencode

import pandas as pd

from heliocube.errors import require_extra
from heliocube.io.fetch import transfer
from heliocube.io.fetch.lists import periods
from heliocube.io.fetch.transfer import AbsentError, BadReplyError, Job

_HOURLY_OR_SLOWER = ("AC_H2_MFI", "AC_H2_SWE", "AC_H2_SWI", "AC_H3_SWI", "AC_H3_SW2")


def _info(address: str, dataset: str) -> tuple[Any, pd.Timestamp, pd.Timestamp]:
    """Return the names of the query's arguments, and the dataset's first and last times."""
    client = require_extra("hapiclient", "fetch")
    hook, timeout = sys.excepthook, socket.getdefaulttimeout()
    # hapiclient sets no timeout of its own, and replaces the exception hook when it fails.
    socket.setdefaulttimeout(transfer.TIMEOUT)
    try:
        info = client.hapi(address, dataset, cache=False, usecache=False)
        span = (
            client.hapitime2datetime([info["startDate"]]),
            client.hapitime2datetime([info["stopDate"]]),
        )
    except (client.util.HAPIError, KeyError, AttributeError) as error:
        raise BadReplyError(str(error).partition(" If problem persists")[0]) from error
    finally:
        sys.excepthook = hook
        socket.setdefaulttimeout(timeout)
    names = [client.util.query_name(info, name) for name in ("dataset", "start", "stop")]
    first, last = (pd.Timestamp(times[0]).tz_localize(None) for times in span)
    return names, first, last


def _table(content: bytes) -> bytes:
    code = re.search(rb'"code"\s*:\s*(\d+)', content)
    if code and code[1] == b"1201":  # The specification's "no data for time range".
        raise AbsentError
    if not code or code[1] != b"1200" or not content.startswith(b"#"):
        raise BadReplyError(
            f"the reply is no HAPI table (status {code[1].decode() if code else '?'})"
        )
    if not re.search(rb"(?m)^\d{4}-", content):
        raise AbsentError
    return transfer.whole_lines(content)


def jobs(dataset: str, address: str, start: pd.Timestamp, end: pd.Timestamp) -> list[Job]:
    """List a dataset's files: a calendar year each, or a month for the fine cadences."""
    names, first, last = transfer.retry(partial(_info, address, dataset), address)
    if start >= last or end <= first:
        return []
    unit = "Y" if dataset in _HOURLY_OR_SLOWER else "M"
    found = []
    for period in periods(max(start, first), min(end, last), unit):
        over = (period + 1).start_time
        # A server may refuse times outside the dataset.
        span = [f"{t:%Y-%m-%dT%H:%M:%S}Z" for t in (max(period.start_time, first), min(over, last))]
        query = urlencode({**dict(zip(names, [dataset, *span], strict=True)), "include": "header"})
        # An unfinished period is named by its end, so that it is fetched again when it has grown.
        name = f"{dataset}_{period}" + (f"_until_{last:%Y-%m-%d}" if last < over else "")
        found.append(Job(f"{name}.csv", f"{address}/data?{query}", _table))
    return found
