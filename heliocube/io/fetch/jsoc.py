"""MDI images from JSOC, without an export request or an e-mail address.

A query gives each record's keywords and the path of its image. That file holds no keywords, so
they are merged into it.
"""

import http.client
import io
import json
import math
import re
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import NamedTuple
from urllib.error import HTTPError

import pandas as pd

from heliocube.errors import InputError, require_extra
from heliocube.io.fetch.lists import periods
from heliocube.io.fetch.status import PASSING
from heliocube.io.fetch.transfer import BadReplyError, Job, Order, one_line, retry
from heliocube.io.images.cards import Hdu, image_in
from heliocube.notes import counted

type CardValue = int | float | str
MISSION = (pd.Timestamp("1996-01-01"), pd.Timestamp("2011-05-01"))
_SLOT = "%Y.%m.%d_%H:%M:%S"
# A slot in which nothing was recorded has this bit of QUALITY set.
_NO_IMAGE = 1 << 31
# A name that a FITS card can take, such as "DATE-OBS"; and a character that its text cannot.
_KEYWORD = re.compile(r"[A-Z0-9_-]{1,8}")
_NOT_ASCII = re.compile(r"[^ -~]")
# The cards that describe the file's own layout, such as "NAXIS1", which must not be overwritten.
_LAYOUT = re.compile(
    r"SIMPLE|BITPIX|NAXIS\d*|EXTEND|XTENSION|[PG]COUNT|BLANK|BZERO|BSCALE|CHECKSUM|DATASUM|END"
    r"|COMMENT|HISTORY|CONTINUE|TFIELDS|THEAP|T(TYPE|FORM)\d+|Z\w+"
)


def _value(text: str, kind: str) -> CardValue | None:
    """Return a keyword's value in its own type, or None if JSOC has none."""
    try:
        if kind in ("short", "int", "longlong"):
            return int(text, 16 if text.startswith("0x") else 10)
        if kind in ("float", "double"):
            return float(text) if math.isfinite(float(text)) else None
    except ValueError:
        return None
    return None if text in ("", "MISSING") else _NOT_ASCII.sub(" ", text)


def _cards(record: Mapping[str, str], kinds: Mapping[str, str]) -> dict[str, CardValue]:
    cards = {}
    for name, text in record.items():
        key = name.upper().replace("__", "-")  # JSOC spells DATE-OBS as DATE__OBS.
        value = _value(text, kinds.get(name, "string"))
        if value is not None and _KEYWORD.fullmatch(key) and not _LAYOUT.fullmatch(key):
            cards[key] = value
    return cards


def _image(content: bytes) -> Hdu:
    try:
        return image_in(io.BytesIO(content), len(content))
    except InputError as error:
        raise BadReplyError(f"the reply {error}") from error


def whole_image(content: bytes) -> bytes:
    """Pass a FITS file that holds all of an image."""
    _image(content)
    return content


def _merge(cards: dict[str, CardValue], content: bytes) -> bytes:
    from astropy.io import fits

    image = _image(content)
    header = fits.Header.fromstring(content[image.start : image.offset])
    header.remove("CHECKSUM", ignore_missing=True)
    header.update(cards)
    return content[: image.start] + header.tostring().encode("ascii") + content[image.offset :]


def _ask[T](address: str, call: Callable[[], T]) -> T:
    """Make a query through drms, which has connections of its own and retries none."""
    drms = require_extra("drms", "fetch")

    def attempt() -> T:
        try:
            return call()
        except drms.DrmsError as error:
            raise InputError(f"{address}: {one_line(str(error))}") from error
        except HTTPError as error:
            error.close()
            if error.code in PASSING:
                raise BadReplyError(f"the server answered HTTP {error.code}") from error
            raise InputError(f"{address}: the server answered HTTP {error.code}") from error
        except (OSError, http.client.HTTPException) as error:
            raise BadReplyError("the connection failed or was cut") from error
        except (json.JSONDecodeError, KeyError) as error:
            raise BadReplyError("the reply is not a list of records") from error

    return retry(attempt, address)


class _Record(NamedTuple):
    """One slot of a series: its time in TAI, its keywords, and where its image is."""

    slot: pd.Timestamp
    cards: dict[str, CardValue]
    path: str
    is_empty: bool


def _is_empty(quality: str | None) -> bool:
    """Tell by a record's QUALITY whether nothing was recorded in its slot."""
    if quality is None:
        return False
    bits = _value(quality, "int")
    # JSOC stores a missing integer as the top bit alone.
    return not isinstance(bits, int) or bool(bits & _NO_IMAGE)


def _records(series: str, order: Order) -> Iterator[_Record]:
    """List a series' records whose slot is in the span, asking for a month at a time."""
    drms = require_extra("drms", "fetch")
    server = {"cgi_baseurl": f"{order.address}/cgi-bin/ajax/", "cgi_jsoc_info": "jsoc_info"}
    client = drms.Client(drms.ServerConfig(name="JSOC", **server))
    months = periods(max(order.start, MISSION[0]), min(order.end, MISSION[1]), "M")
    if months.empty:
        return
    info = _ask(order.address, partial(client.info, series))
    if len(info.segments) != 1:
        raise InputError(f"{series} has {len(info.segments)} images a record; only one is fetched")
    segment, kinds = info.segments.index[0], info.keywords["type"].to_dict()
    for month in months:
        first, over = max(order.start, month.start_time), min(order.end, (month + 1).start_time)
        query = partial(client.query, f"{series}[{first:{_SLOT}}_TAI-{over:{_SLOT}}_TAI]")
        # As text, since one missing value would turn a column of integers into floats.
        ask = partial(query, key=drms.JsocInfoConstants.all, seg=segment, convert_numeric=False)
        keys, paths = _ask(order.address, ask)
        for record, path in zip(keys.to_dict("records"), paths.get(segment, ()), strict=False):
            slot = pd.to_datetime(record.get("T_REC", "")[:19], format=_SLOT, errors="coerce")
            if first <= slot < over:
                yield _Record(slot, _cards(record, kinds), path, _is_empty(record.get("QUALITY")))


def jobs(series: str, order: Order) -> Iterator[Job]:
    """List a series' images, and note those that JSOC holds but has taken offline."""
    taken: set[int | pd.Timestamp] = set()
    offline: dict[int | pd.Timestamp, pd.Timestamp] = {}
    for slot, cards, path, is_empty in _records(series, order):
        interval = (slot - order.start) // order.every if order.every else slot
        if interval in taken:
            continue
        if path.startswith("/"):
            taken.add(interval)
            offline.pop(interval, None)
            name = f"{slot:%Y}/{series}.{slot:%Y%m%d_%H%M%S}_TAI.data.fits"
            yield Job(name, order.address + path, partial(_merge, cards))
        elif not is_empty:
            # Like an empty slot, it has a word such as NoDataDirectory in place of a path.
            offline.setdefault(interval, slot)
    if offline:
        order.remarks.note(
            f"JSOC has {counted(len(offline), 'record')} of {series} offline, from "
            f"{min(offline.values())} to {max(offline.values())}, which could not be fetched; "
            "an export request at JSOC brings records back"
        )
