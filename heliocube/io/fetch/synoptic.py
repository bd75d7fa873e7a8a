"""Synoptic maps, one file for each Carrington rotation."""

import numpy as np
import pandas as pd

from heliocube.geometry import earth_ephemeris
from heliocube.io.fetch.jsoc import whole_image
from heliocube.io.fetch.transfer import BadReplyError, Job, Order, now, whole_lines
from heliocube.io.synoptic import meridian_time

WSO_ACKNOWLEDGEMENT = (
    "WSO asks to be told of any use of its data, and to be acknowledged: "
    '"Wilcox Solar Observatory data used in this study were obtained via the web site '
    'http://wso.stanford.edu courtesy of J.T. Hoeksema." '
    "See http://wso.stanford.edu/DataPolicy.html"
)
FIRST_OF_WSO, FIRST_OF_HMI = 1642, 2096
_LONGITUDES_OF_WSO = 72
# The wind at 1 AU left the Sun up to this long before.
_TRAVEL = pd.Timedelta("7D")
# How long after its rotation a map may still be filled in.
_SETTLING = pd.Timedelta("60D")


def _rotations(order: Order, first: int) -> dict[int, pd.Timestamp]:
    """Return the rotations that the span needs, each with the time when its map is final."""
    earliest = pd.Timestamp(meridian_time(first, 360)[()])
    start, end = max(order.start - _TRAVEL, earliest), min(order.end, now())
    if start >= end:
        return {}
    low, high = earth_ephemeris(np.array([start, end], "datetime64[s]")).carrington_rotation
    numbers = range(max(int(low), first), int(high) + 1)
    ends = pd.to_datetime(meridian_time(numbers, 0))
    return dict(zip(numbers, ends + _SETTLING, strict=True))


def _whole_chart(content: bytes) -> bytes:
    if whole_lines(content).count(b"\nCT") < _LONGITUDES_OF_WSO:
        raise BadReplyError("the reply is not a whole chart")
    return content


def wso(order: Order) -> list[Job]:
    """List the Wilcox Solar Observatory's filled charts of the photospheric field."""
    return [
        Job(f"wso/WSO.{number}.F.txt", f"{order.address}/WSO.{number}.F.txt", _whole_chart, final)
        for number, final in _rotations(order, FIRST_OF_WSO).items()
    ]


def hmi(order: Order) -> list[Job]:
    """List HMI's maps of the radial field, in the size of 720 by 360 pixels."""
    jobs = []
    for number, final in _rotations(order, FIRST_OF_HMI).items():
        name = f"hmi.Synoptic_Mr_small.{number}.fits"
        jobs.append(Job(f"hmi/{name}", f"{order.address}/{name}", whole_image, final))
    return jobs
