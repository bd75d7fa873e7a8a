"""What the reader of each format returns."""

from dataclasses import dataclass, field
from typing import Literal

import pandas as pd

type Kind = Literal["icme", "stream", "shock", "flare"]
# The `spacecraft` of a list that was compiled from whichever ones were near Earth.
EARTH = "Earth"


@dataclass(frozen=True)
class Listing:
    """The rows of one file.

    Attributes
    ----------
    events : pandas.DataFrame
        With `start`, `end` and `kind`.
    typos : dict
        The fault of each row that holds an unreadable time.
    guessed : bool
        Whether `kind` is only what the shape or the name of the list suggests.
    notes : list of str
        What was assumed or changed.
    """

    events: pd.DataFrame
    typos: dict[int, str] = field(default_factory=dict)
    guessed: bool = False
    notes: list[str] = field(default_factory=list)
