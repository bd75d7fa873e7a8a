"""The working grid. The algorithms are defined on pixels of one size on the Sun."""

from dataclasses import dataclass, field, replace

import numpy as np
from astropy.units import Quantity

from heliocube.geometry import Frame
from heliocube.sun.filters import contact, shrink
from heliocube.sun.kernels import keep_finite, nearest_valid

WORKING_PIXEL = 1.45  # Mm: 2 arcsec from 1 AU, on which SMART and the R-value were defined
COARSEST = 1.25  # working pixels: binning makes none larger, and log R needs none larger


def bin_step(frame: Frame) -> int:
    """Return the pixels along one side of a working pixel. Coarser ones stay as they are."""
    step = WORKING_PIXEL / frame.pixel_size
    return max(1, min(round(step), int(COARSEST * step)))


@dataclass(frozen=True)
class Image:
    """One observable on the working grid.

    Attributes
    ----------
    frame : Frame
        The geometry of the binned pixels.
    values : numpy.ndarray
        float32, and 0 where not `valid`.
    valid : numpy.ndarray
        The pixels that have data and lie far enough inside the limb.
    missing : numpy.ndarray
        Those inside it that have none.
    """

    frame: Frame
    values: np.ndarray
    valid: np.ndarray
    missing: np.ndarray
    _contacts: dict[float, np.ndarray] = field(default_factory=dict, repr=False)

    @classmethod
    def of(cls, pixels: np.ndarray, frame: Frame, limb: float, factor: float = 1) -> Image:
        """Bin an image, keep what lies within `limb` radii, and multiply it by `factor`."""
        step = bin_step(frame)
        values = shrink(pixels, step)
        frame = replace(
            frame,
            shape=values.shape,
            reference_x=(frame.reference_x - (step - 1) / 2) / step,
            reference_y=(frame.reference_y - (step - 1) / 2) / step,
            scale_x=frame.scale_x * step,
            scale_y=frame.scale_y * step,
        )
        disk = frame.disk(limb)
        kept, valid = keep_finite(values, disk, np.float32(factor))
        return cls(frame, kept, valid, disk ^ valid)

    @property
    def coarseness(self) -> float:
        """A pixel's side over `WORKING_PIXEL`; rounded, so that kernels hold all year."""
        return round(self.frame.pixel_size / WORKING_PIXEL, 1)

    def pixels(self, length: Quantity) -> float:
        """Turn a length in megametres into pixels."""
        return round(float(length.value) / WORKING_PIXEL / self.coarseness, 9)

    def contact(self, threshold: float) -> np.ndarray:
        """Return the pixels where both polarities meet, each beyond `threshold`."""
        if threshold not in self._contacts:
            self._contacts[threshold] = contact(self.values, threshold)
        return self._contacts[threshold]

    def sample(self, image: np.ndarray, y: np.ndarray, x: np.ndarray, fill: float) -> np.ndarray:
        """Return the nearest pixels of `image`, which is on this grid; `fill` where no data."""
        at = nearest_valid(self.valid, y.astype(float).ravel(), x.astype(float).ravel())
        values = image.take(at)
        values[at < 0] = fill
        return values.reshape(y.shape)
