"""Names for the kinds of value that calls take in several forms."""

import datetime
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, TypeAlias, Union

import numpy as np

if TYPE_CHECKING:
    from astropy.time import Time
    from astropy.units import Quantity

Duration: TypeAlias = Union[str, datetime.timedelta, np.timedelta64, "Quantity"]
"""A length of time, such as ``"6h"``."""

Instant: TypeAlias = Union[str, datetime.date, np.datetime64, "Time"]
"""A moment, in UTC unless it says otherwise."""

Json: TypeAlias = str | int | float | bool | Sequence["Json"] | Mapping[str, "Json"] | None
"""What a store's attributes and a job's summary can hold."""

Attributes: TypeAlias = dict[str, Json]
"""The attributes of a variable, a cube or a store."""
