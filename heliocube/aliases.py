"""Names for the kinds of value that calls take in several forms."""

import datetime
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from astropy.time import Time
    from astropy.units import Quantity

type Duration = str | datetime.timedelta | np.timedelta64 | Quantity
"""A length of time, such as ``"6h"``."""

type Instant = str | datetime.date | np.datetime64 | Time
"""A moment, in UTC unless it says otherwise."""

type Json = str | int | float | bool | Sequence[Json] | Mapping[str, Json] | None
"""What a store's attributes and a job's summary can hold."""

type Attributes = dict[str, Json]
"""The attributes of a variable, a cube or a store."""
