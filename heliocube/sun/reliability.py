"""How far from the disk's centre a measurement can be trusted."""

import math

import numpy as np

from heliocube.geometry import Frame

# Farther out, a spot's inclined field shows false polarities, and so false neutral lines.
RELIABLE_MU = math.cos(math.radians(60))
# Farther out, 1/mu multiplies mostly noise and horizontal field, and the limb cuts the region.
MEASURABLE_MU = math.cos(math.radians(68))


def mu_at(frame: Frame, latitude: np.ndarray, longitude: np.ndarray) -> np.ndarray:
    """Return mu at Stonyhurst positions."""
    return frame.mu(*frame.to_pixel(latitude, longitude))


def is_reliable(frame: Frame, mu: np.ndarray) -> np.ndarray:
    """Tell where the layout of the polarities can be trusted."""
    return (mu >= RELIABLE_MU) & (not frame.corrupt)


def is_measurable(frame: Frame, mu: np.ndarray) -> np.ndarray:
    """Tell where the field's strength can be measured."""
    return (mu >= MEASURABLE_MU) & (not frame.corrupt)
