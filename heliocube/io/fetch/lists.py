"""Archives that are plain files at known addresses: OMNI and the catalogs."""

import csv
import io
import re

import pandas as pd

from heliocube.io.fetch.transfer import BadReplyError, Job, Order, now, plain_text, whole_lines

# How long after its year OMNI may still add to a file.
_SETTLING = pd.Timedelta("180D")
_GOES_NAMES = {2015: "2015_modifiedreplacedmissingrows", 2017: "2017-ytd"}
# A shock's year, month, day, day of the year and time: "2002,3,18,77,12:37".
_SHOCK = re.compile(r"\d{4}(,[\w.:]+){4}")


def periods(start: pd.Timestamp, end: pd.Timestamp, unit: str) -> pd.PeriodIndex:
    """List the calendar years (``"Y"``) or months (``"M"``) that ``start <= t < end`` touches."""
    last = end - pd.Timedelta(1, "ns")
    return pd.period_range(start, last, freq=unit)


def _years(order: Order, first: int, last: int = 9999) -> list[int]:
    years = periods(order.start, order.end, "Y").year
    return [year for year in years if first <= year <= min(last, now().year)]


def omni2(order: Order) -> list[Job]:
    """List the yearly files of hourly OMNI data."""
    names = {f"omni2_{year}.dat": pd.Timestamp(year + 1, 1, 1) for year in _years(order, 1963)}
    return [
        Job(name, f"{order.address}/{name}", whole_lines, over + _SETTLING)
        for name, over in names.items()
    ]


def srs(order: Order) -> list[Job]:
    """List the daily region summaries, with the midnight on each side of the span."""
    first = max(order.start.floor("D"), pd.Timestamp("1996-01-01"))
    days = pd.date_range(first, min(order.end.ceil("D"), now()))
    return [
        Job(f"srs/{day:%Y%m%d}SRS.txt", f"{order.address}/{day:%Y/%m/%Y%m%d}SRS.txt", plain_text)
        for day in days
    ]


def _icme_page(content: bytes) -> bytes:
    if b"ICME" not in content or b"</table" not in content.lower():
        raise BadReplyError("the reply is not the whole ICME table")
    return content


def icme(order: Order) -> list[Job]:
    """List Richardson and Cane's table, which covers all years and keeps growing."""
    url = f"{order.address}/icmetable2.htm"
    return [Job("icme/richardson_cane.html", url, _icme_page, pd.Timestamp.max)]


def _shock_table(content: bytes) -> bytes:
    """Take the first five columns of the table of shocks out of the page around it."""
    import lxml.html

    page = lxml.html.fromstring(content)
    rows = [[cell.text_content().strip() for cell in row.findall("td")] for row in page.iter("tr")]
    shocks = [row[:5] for row in rows if _SHOCK.fullmatch(",".join(row[:5]))]
    if not shocks:
        raise BadReplyError("the reply holds no table of shocks")
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(
        [["Year", "Month", "Day", "DOY", "UT"], *shocks]
    )
    return text.getvalue().encode()


def shocks(order: Order) -> list[Job]:
    """List the CfA's yearly pages of shocks at ACE."""
    return [
        Job(f"shocks/cfa_shocks_{year}.csv", f"{order.address}/ac_master_{year}.html", _shock_table)
        for year in _years(order, 1998, 2014)
    ]


def goes(order: Order) -> list[Job]:
    """List the yearly reports of X-ray flares."""
    return [
        Job(
            f"goes/goes-xrs-report_{year}.txt",
            f"{order.address}/goes-xrs-report_{_GOES_NAMES.get(year, year)}.txt",
            plain_text,
        )
        for year in _years(order, 1975, 2017)
    ]


def debrecen(order: Order) -> list[Job]:
    """List the yearly files of Debrecen's spot rows."""
    return [
        Job(f"debrecen/sDPD{year}.txt", f"{order.address}/sDPD{year}.txt", plain_text)
        for year in _years(order, 1974, 2018)
    ]
