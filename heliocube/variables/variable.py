"""One entry of the registry."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from heliocube.aliases import Attributes

UNCLASSIFIED = -1


@dataclass(frozen=True)
class Variable:
    """A named quantity.

    Attributes
    ----------
    name : str
        Its name in a Dataset.
    units : str
        Its units as astropy reads them; empty for a pure number, a flag or text.
    description : str
        A short phrase, used as ``long_name``.
    valid : (float, float), optional
        The range outside which a value is a fault, not a measurement.
    kind : str
        ``"value"``, or ``"angle"`` or ``"flag"``, which a plain mean would spoil.
    log : bool
        Whether it is positive and spans decades, so that features and plots take its logarithm.
    resolution : float, optional
        The smallest step that the archives record.
    meanings : tuple of str
        For a class or mask, the meanings of 0, 1, 2, ...
    """

    name: str
    units: str
    description: str
    valid: tuple[float, float] | None = None
    kind: Literal["value", "angle", "flag"] = "value"
    log: bool = False
    resolution: float | None = None
    meanings: tuple[str, ...] = ()

    def attrs(self) -> Attributes:
        """Return its CF attributes."""
        attrs: Attributes = {"long_name": self.description}
        if self.units:
            attrs["units"] = self.units
        if self.meanings:
            attrs |= flag_attrs(self.meanings)
        return attrs


def classes(name: str, description: str, *meanings: str) -> Variable:
    """Return the entry of a labelling whose values 0, 1, ... have these meanings."""
    return Variable(name, "", description, kind="flag", meanings=meanings)


def flag_attrs(meanings: Sequence[str]) -> Attributes:
    """Return the CF attributes of a class whose values 0, 1, ... have these meanings.

    Examples
    --------
    >>> flag_attrs(["quiet", "spot"])
    {'flag_values': [-1, 0, 1], 'flag_meanings': 'unclassified quiet spot'}
    """
    return {
        "flag_values": list(range(UNCLASSIFIED, len(meanings))),
        "flag_meanings": " ".join(["unclassified", *meanings]),
    }
