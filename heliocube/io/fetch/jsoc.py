"""MDI images from JSOC, without an export request or an e-mail address.

A query gives each record's keywords and the path of its image. That file holds no keywords, so
they are merged into it.
"""

import io
import json
import math
import re
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any, TypeVar

import pandas as pd

from heliocube.errors import InputError, require_extra
from heliocube.io.fetch.lists import periods
from heliocube.io.fetch.transfer import BadReplyError, Job, retry
from heliocube.io.images.cards import image_in

T = TypeVar("T")
MISSION = (pd.Timestamp("1996-01-01"), pd.Timestamp("2011-05-01"))
_SLOT = "%Y.%m.%d_%H:%M:%S"
# What describes the file's own layout must not be overwritten.
_LAYOUT = re.compile(
    r"SIMPLE|BITPIX|NAXIS\d*|EXTEND|XTENSION|[PG]COUNT|BLANK|BZERO|BSCALE|CHECKSUM|DATASUM|END"
    r"|COMMENT|HISTORY|CONTINUE|TFIELDS|THEAP|T(TYPE|FORM)\d+|Z\w+"
)


def _value(text: str, kind: str) -> Any:
    """Return a keyword's value in its own type, or None if JSOC has none."""
    try:
        if kind in ("short", "int", "longlong"):
            return int(text, 16 if text.startswith("0x") else 10)
        if kind in ("float", "double"):
            return float(text) if math.isfinite(float(text)) else None
    except ValueError:
        return None
    return None if text in ("", "MISSING") else re.sub(r"[^ -~]", " ", text)


def _cards(record: Mapping[Any, str], kinds: Mapping[str, str]) -> dict[str, Any]:
    cards = {}
    for name, text in record.items():
        key = name.upper().replace("__", "-")  # JSOC spells DATE-OBS as DATE__OBS.
        value = _value(text, kinds.get(name, "string"))
        if (
            value is not None
            and re.fullmatch(r"[A-Z0-9_-]{1,8}", key)
            and not _LAYOUT.fullmatch(key)
        ):
            cards[key] = value
    return cards


def _merge(cards: dict[str, Any], content: bytes) -> bytes:
    from astropy.io import fits

    try:
        image = image_in(io.BytesIO(content), len(content))
    except InputError as error:
        raise BadReplyError(f"the reply {error}") from error
    header = fits.Header.fromstring(content[image.start : image.offset])
    header.remove("CHECKSUM", ignore_missing=True)
    header.update(cards)
    return content[: image.start] + header.tostring().encode("ascii") + content[image.offset :]


def _ask(address: str, call: Callable[[], T]) -> T:
    drms = require_extra("drms", "fetch")

    def attempt() -> T:
        try:
            return call()
        except drms.DrmsError as error:
            raise InputError(f"{address}: {' '.join(str(error).split())}") from error
        except (json.JSONDecodeError, KeyError) as error:
            raise BadReplyError("the reply is not a list of records") from error

    return retry(attempt, address)


def jobs(
    series: str, every: pd.Timedelta | None, address: str, start: pd.Timestamp, end: pd.Timestamp
) -> Iterator[Job]:
    """List a series' images whose slot is in the span, asking for a month at a time."""
    drms = require_extra("drms", "fetch")
    server = {"cgi_baseurl": f"{address}/cgi-bin/ajax/", "cgi_jsoc_info": "jsoc_info"}
    client = drms.Client(drms.ServerConfig(name="JSOC", **server))
    months = periods(max(start, MISSION[0]), min(end, MISSION[1]), "M")
    if months.empty:
        return
    info = _ask(address, partial(client.info, series))
    if len(info.segments) != 1:
        raise InputError(f"{series} has {len(info.segments)} images a record; only one is fetched")
    segment, kinds = info.segments.index[0], info.keywords["type"].to_dict()
    taken = set()
    for month in months:
        first, over = max(start, month.start_time), min(end, (month + 1).start_time)
        query = partial(client.query, f"{series}[{first:{_SLOT}}_TAI-{over:{_SLOT}}_TAI]")
        # Numbers are left as text, since drms reads the hexadecimal QUALITY as NaN under pandas 3.
        ask = partial(query, key=drms.JsocInfoConstants.all, seg=segment, convert_numeric=False)
        keys, paths = _ask(address, ask)
        for record, path in zip(keys.to_dict("records"), paths.get(segment, ()), strict=False):
            slot = pd.to_datetime(record.get("T_REC", "")[:19], format=_SLOT, errors="coerce")
            # An empty slot has a word such as NoDataDirectory in place of a path.
            if not (first <= slot < over and path.startswith("/")):
                continue
            if (step := (slot - start) // every if every else slot) not in taken:
                taken.add(step)
                name = f"{slot:%Y}/{series}.{slot:%Y%m%d_%H%M%S}_TAI.data.fits"
                yield Job(name, address + path, partial(_merge, _cards(record, kinds)))
