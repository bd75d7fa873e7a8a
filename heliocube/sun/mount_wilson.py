"""A region's Mount Wilson class, estimated from its magnetogram alone.

A multinomial logistic regression on a few numbers that describe the region on the coarse grid.
``training/mount_wilson.py`` makes the weights that ship, in ``mount_wilson.json``.
"""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import TYPE_CHECKING, Self

import cv2
import numpy as np
from numpy.typing import ArrayLike

from heliocube.geometry import wrap_longitude
from heliocube.sun.synoptic_grid import CELL_HEIGHT, CELL_SIZE, CELL_WIDTH, COLUMNS_A_DEGREE, Cells
from heliocube.sun.table import Columns

if TYPE_CHECKING:
    from heliocube.sun.scene import Scene

CLASSES = ("alpha", "beta", "complex")
BLANKS: dict[str, str | float] = {"mount_wilson_estimate": "", "complex_probability": np.nan}
# Coarser pixels wash out the strong field, so that every group would pass for an alpha.
COARSEST_PIXEL = 1.5 * CELL_SIZE
WIDE_PATCH = 7  # cells, about 30 by 40 Mm
# In degrees from the central meridian. Farther out, the line of sight takes in so much of a spot's
# horizontal field that its limbward side shows the opposite polarity, and groups pass for complex.
MAX_LONGITUDE = 30


def describe(cells: Cells) -> Columns:
    """Return the model's inputs for each region: its properties, then sums over its patches."""
    return properties(cells) | patch_sums(cells)


def _excess(cells: Cells, values: np.ndarray, level: float) -> np.ndarray:
    """Sum, over each region, what `values` have above `level`."""
    return cells.runs.sum(np.maximum(values - level, 0))


def properties(cells: Cells) -> Columns:
    """Describe each region by its size, and by the flux and peak of each polarity.

    Of two polarities, one is the major and one the minor, so a reversal changes nothing. Each
    number is a logarithm, with an offset that keeps it finite.
    """
    field, runs = cells.field[cells.y, cells.x], cells.runs
    found = {"area": np.log(runs.sizes + 1.0)}
    for level in 100, 400, 700, 1000:
        both = _excess(cells, field, level), _excess(cells, -field, level)
        found[f"major_flux_above_{level}"] = np.log(np.maximum(*both) + 200)
        found[f"minor_flux_above_{level}"] = np.log(np.minimum(*both) + 200)
    both = np.fmax(runs.max(field), 0), np.fmax(-runs.min(field), 0)
    found["major_peak"] = np.log(np.maximum(*both) + 100)
    found["minor_peak"] = np.log(np.minimum(*both) + 100)

    weights = np.maximum(np.abs(field) - 400, 0.001)
    for name, place in ("length", cells.x * CELL_WIDTH), ("width", cells.y * CELL_HEIGHT):
        offsets = place - runs.spread(runs.mean(place, weights))
        found[name] = np.log(np.sqrt(np.nan_to_num(runs.mean(offsets**2, weights))) + 3)
    return found


def patch_sums(cells: Cells) -> Columns:
    """Describe each region by how steep its patches are, and how closely polarities mix in them."""
    at = cells.y * cells.field.shape[1] + cells.x

    def over_patches(image: np.ndarray, across: np.ndarray, up: np.ndarray) -> np.ndarray:
        return cv2.sepFilter2D(image, -1, across, up, borderType=cv2.BORDER_CONSTANT).take(at)

    # The mean and the two gradients, in G/Mm, are what an SVD of 3 x 3 patches finds first.
    even, ramp = np.full(3, 1 / 3), np.array([-0.5, 0, 0.5])
    mean = over_patches(cells.field, even, even)
    west = over_patches(cells.field, ramp / CELL_WIDTH, even)
    north = over_patches(cells.field, even, ramp / CELL_HEIGHT)
    gradient = np.sqrt(west**2 + north**2)
    cancelled = over_patches(np.abs(cells.field), even, even) - np.abs(mean)
    found = {"cancelled_flux": np.log(_excess(cells, cancelled, 0) + 100)}
    for level in 30, 60:
        found[f"gradient_above_{level}"] = np.log(_excess(cells, gradient, level) + 20)

    for name, size, levels in ("near", 3, (50, 150, 300)), ("wide", WIDE_PATCH, (200, 500)):
        most, least = cells.extremes(size)
        weaker = np.minimum(most, -least)
        for level in levels:
            found[f"{name}_bipole_above_{level}"] = np.log(_excess(cells, weaker, level) + 100)
    field = cells.field.take(at)
    facing = np.abs(field) * np.where(field > 0, -least, most)
    found["field_times_opposite"] = np.log(_excess(cells, facing, 0) + 10_000)
    return found


@dataclass(frozen=True)
class Weights:
    """A fitted regression.

    Attributes
    ----------
    features : tuple of str
        Names from `describe`.
    coefficients : numpy.ndarray
        Over (class, feature).
    intercepts : numpy.ndarray
    shares : numpy.ndarray
        Of each class among the regions that it was fitted on.
    """

    features: tuple[str, ...]
    coefficients: np.ndarray
    intercepts: np.ndarray
    shares: np.ndarray

    @classmethod
    def fit(cls, described: Mapping[str, ArrayLike], classes: np.ndarray, penalty: float) -> Self:
        """Fit to regions whose `classes` are indices of `CLASSES`, with each among them."""
        from sklearn.linear_model import LogisticRegression

        inputs = np.column_stack([np.asarray(values) for values in described.values()])
        mean, spread = inputs.mean(axis=0), np.maximum(inputs.std(axis=0), 1e-3)
        regression = LogisticRegression(alpha=penalty, max_iter=1000, tol=1e-8)
        regression.fit((inputs - mean) / spread, classes)
        coefficients = regression.coef_ / spread
        intercepts = regression.intercept_ - coefficients @ mean
        return cls(tuple(described), coefficients, intercepts, np.bincount(classes) / len(classes))

    def estimate(self, described: Mapping[str, ArrayLike]) -> Columns:
        """Return ``mount_wilson_estimate`` and ``complex_probability``.

        The estimate is the class that the pixels favour most over its share, so that rare classes
        are found as often as common ones.
        """
        inputs = np.column_stack([np.asarray(described[name]) for name in self.features])
        scores = inputs @ self.coefficients.T + self.intercepts
        odds = np.exp(scores - scores.max(axis=1, keepdims=True))
        favoured = (odds / self.shares).argmax(axis=1)
        return {
            "mount_wilson_estimate": np.array(CLASSES, object)[favoured],
            "complex_probability": odds[:, CLASSES.index("complex")] / odds.sum(axis=1),
        }

    def to_json(self) -> str:
        """Return the weights as text, as they ship."""
        rounded = self.coefficients.T.round(6).tolist()
        content = {
            "classes": CLASSES,
            "shares": self.shares.round(6).tolist(),
            "intercepts": self.intercepts.round(6).tolist(),
            "coefficients": dict(zip(self.features, rounded, strict=True)),
        }
        return json.dumps(content, indent=1) + "\n"


@cache
def shipped() -> Weights:
    """Return the weights that come with heliocube."""
    content = json.loads(files("heliocube.sun").joinpath("mount_wilson.json").read_bytes())
    by_feature = content["coefficients"]
    arrays = np.array(list(by_feature.values())).T, content["intercepts"], content["shares"]
    return Weights(tuple(by_feature), *map(np.asarray, arrays))


def _is_seen_upright(scene: "Scene") -> np.ndarray:
    """Tell which regions' polarities are free of projection, or nearly so."""
    regions, frame = scene.regions, scene.frame
    if frame.field_component == "radial":
        return np.ones(regions.keys.size, bool)
    flux = np.abs(regions.field) * regions.surface.area
    longitude = regions.runs.mean(regions.surface.longitude, flux)
    return np.abs(wrap_longitude(longitude - frame.observer_longitude)) <= MAX_LONGITUDE


def measure(scene: "Scene") -> Columns:
    """Return the estimate's columns for the regions of a frame.

    They are blank where it cannot be trusted: in coarse pixels, and in the line-of-sight field
    beyond `MAX_LONGITUDE`.
    """
    upright = _is_seen_upright(scene)
    if scene.frame.pixel_size > COARSEST_PIXEL or not upright.any():
        return {}
    # A region's patches reach into its neighbours, so a margin of theirs is gridded too.
    runs, longitude = scene.regions.runs, scene.regions.surface.longitude
    margin = WIDE_PATCH / COLUMNS_A_DEGREE
    reach = runs.min(longitude)[upright].min() - margin, runs.max(longitude)[upright].max() + margin
    found = shipped().estimate(describe(Cells.of_scene(scene, reach)))
    return {name: np.where(upright, found[name], blank) for name, blank in BLANKS.items()}
