"""The polarity separation lines of a frame's regions, and their R-values."""

import numpy as np

from heliocube.sun import flux, rvalue
from heliocube.sun.filters import box, thin, where
from heliocube.sun.runs import Runs, ratio
from heliocube.sun.scene import Scene
from heliocube.sun.table import Columns

STRONG_GRADIENT = 50.0  # G/Mm


def measure(scene: Scene) -> Columns:
    """Return the columns that describe where opposite polarities meet."""
    regions, image, settings = scene.regions, scene.current, scene.settings
    count, length = regions.keys.size, image.frame.pixel_size
    low, high = float(settings.smart_threshold.value), float(settings.r_threshold.value)
    inside = regions.image >= 0
    weak, gradient = _line(scene, inside, low)
    strong, steep = _line(scene, inside, high)
    strong, steep = strong[steep >= STRONG_GRADIENT], steep[steep >= STRONG_GRADIENT]

    order = np.lexsort((gradient, weak))
    lines, ranked = Runs.of_labels(weak[order], count), np.append(gradient[order], np.nan)

    def at_rank(rank: np.ndarray) -> np.ndarray:
        return ranked[np.where(lines.sizes > 0, lines.starts + rank, -1)]

    def log_r(r: rvalue.RValue) -> np.ndarray:
        return rvalue.logarithm(regions.runs.sum(r.shares(regions.at)), image)

    total = lines.sum(ranked[:-1])
    columns = {
        "psl_length": lines.sizes * length,
        "strong_psl_length": np.bincount(strong, minlength=count) * length,
        "wl_sg": np.bincount(strong, steep, count) * length,
        "wl_sg_weak": total * length,
        "gradient_max": at_rank(lines.sizes - 1),
        "gradient_mean": ratio(total, lines.sizes),
        "gradient_median": (at_rank((lines.sizes - 1) // 2) + at_rank(lines.sizes // 2)) / 2,
        "log_r_weak": log_r(rvalue.schrijver(image, low, inside)),
    }
    if scene.r is not None:
        columns["log_r"] = log_r(scene.r)
    return columns


def _line(scene: Scene, inside: np.ndarray, threshold: float) -> tuple[np.ndarray, np.ndarray]:
    """Return the region, and the gradient in G/Mm, at each pixel of a thinned separation line."""
    image, frame = scene.current, scene.current.frame
    contact = image.contact(threshold) & inside
    rows, columns = window = box(contact)
    # Thinning leans to one side, so it is done with north up, as for an unrolled frame.
    upright = 1 if np.cos(np.radians(frame.roll_angle)) > 0 else -1
    turn = np.s_[:: upright * int(np.sign(frame.scale_y)), :: upright * int(np.sign(frame.scale_x))]
    y, x = where(thin(contact[window][turn])[turn])
    y, x = y + rows.start, x + columns.start

    # The neighbours above, below, to the right and to the left.
    near_y = np.clip(y + np.array([[1], [-1], [0], [0]]), 0, frame.shape[0] - 1)
    near_x = np.clip(x + np.array([[0], [0], [1], [-1]]), 0, frame.shape[1] - 1)
    field = image.values[near_y, near_x]
    field *= np.abs(field) >= threshold
    step = np.hypot(field[0] - field[1], field[2] - field[3]) / 2
    correction = flux.to_vertical(frame, frame.mu(y, x))
    return scene.regions.image[y, x], step * correction / frame.pixel_size
