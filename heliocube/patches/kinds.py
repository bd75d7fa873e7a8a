"""Which patches may be compared with which."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

from heliocube.aliases import Attributes, Json
from heliocube.errors import InputError
from heliocube.missions.imagers import imager_named
from heliocube.sun.settings import MM_PER_ARCSEC


@dataclass(frozen=True)
class PatchKind:
    """What patches must share to be pooled. The instrument is not among it.

    Attributes
    ----------
    field_component : str
    pixel_size : float
        In megametres on the Sun.
    """

    field_component: str
    pixel_size: float

    @classmethod
    def recorded(cls, attrs: Mapping[str, Json]) -> Self | None:
        """Return the kind that the attributes of patches or of a model state, if they do."""
        size = attrs.get("pixel_size")
        if isinstance(angle := attrs.get("pixel_arcsec"), float):  # format 1
            size = round(angle * MM_PER_ARCSEC, 2)
        return cls(str(attrs["field_component"]), size) if isinstance(size, float) else None

    def attrs(self) -> Attributes:
        """Return the attributes that `recorded` reads."""
        return {"field_component": self.field_component, "pixel_size": self.pixel_size}

    def fits(self, other: PatchKind) -> bool:
        """Tell whether patches of the two kinds may be pooled."""
        alike = math.isclose(self.pixel_size, other.pixel_size, rel_tol=0.12)
        return alike and self.field_component == other.field_component

    def __str__(self) -> str:
        angle = self.pixel_size / MM_PER_ARCSEC
        size = f"{self.pixel_size:.2g} Mm, which at 1 AU is {angle:.2g} arcsec a pixel"
        return f"the {self.field_component} field at {size}"


def require_same_kind(first: PatchKind | None, second: PatchKind | None) -> None:
    """Refuse to pool patches of two kinds. Those of no stated kind may be pooled with any."""
    if first is not None and second is not None and not first.fits(second):
        raise InputError(
            f"patches of {first} cannot be compared with those of {second}; "
            "extract's grid= can bring finer images to a common size"
        )


def parameters_of(attrs: Mapping[str, Json]) -> Attributes:
    """Return the parameters that a product's attributes record."""
    parameters = attrs.get("parameters")
    return dict(parameters) if isinstance(parameters, Mapping) else {}


def factor_to_common_scale(attrs: Mapping[str, Json]) -> float:
    """Return what would bring the field of some patches, or of a model, to the common scale."""
    if parameters_of(attrs).get("common_scale") or attrs.get("field_component") != "line_of_sight":
        return 1.0
    return imager_named(str(attrs["instrument"])).line_of_sight_factor
