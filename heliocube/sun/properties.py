"""The rows of the region table for one frame: SMART's properties, spot areas and NOAA's labels."""

import numpy as np

from heliocube.geometry import Frame
from heliocube.sun import rvalue
from heliocube.sun.filters import thin, where
from heliocube.sun.grid import bin_step
from heliocube.sun.scene import Scene

MX = 1e16  # in a gauss over a square megametre
MAX_CORRECTION = 15.6
STRONG_GRADIENT = 50.0  # G/Mm
UNIPOLAR, BIG = 0.9, 1e21

_MEASURES = (
    *("latitude", "longitude", "carrington_longitude", "area", "spot_area", "umbra_area"),
    *("unsigned_flux", "positive_flux", "negative_flux", "flux_imbalance", "emergence_rate"),
    *("log_r", "log_r_weak", "b_min", "b_max", "b_mean", "b_std", "b_kurtosis"),
    *("psl_length", "strong_psl_length", "wl_sg", "wl_sg_weak"),
    *("gradient_max", "gradient_mean", "gradient_median", "area_latitude", "area_longitude"),
)
NOAA_COLUMNS = (("noaa", "i4"), ("mount_wilson", "O"), ("mcintosh", "O"), ("split", "O"))
ROW = np.dtype(
    [
        *(("region", "i8"), ("time", "M8[ns]")),
        *((name, "f8") for name in _MEASURES),
        *(("smart", "i2"), ("smart_class", "i1"), ("transient_test", "i1")),
        *NOAA_COLUMNS,
    ]
)

Columns = dict[str, np.ndarray]


def rows(scene: Scene) -> np.ndarray:
    """Return a frame's rows, in the order of their keys."""
    if scene.magnetogram is None or not scene.regions.keys.size:
        return np.empty(0, ROW)
    regions = scene.regions
    table = np.empty(regions.keys.size, ROW)
    for part in _magnetic, _separation_lines, _spots, _noaa:
        for name, values in part(scene).items():
            table[name] = values
    table["region"], table["time"] = regions.keys, scene.time
    table["smart"] = np.minimum.reduceat(scene.numbers[regions.y, regions.x], regions.starts)
    table["transient_test"] = scene.transient_test
    return table[regions.keys.argsort()]


def _total(scene: Scene, values: np.ndarray) -> np.ndarray:
    """Sum values at the regions' pixels, region by region."""
    return np.add.reduceat(values, scene.regions.starts, dtype=float)


def _ratio(top: np.ndarray, bottom: np.ndarray, fill: np.ndarray | float) -> np.ndarray:
    return np.divide(top, bottom, out=np.full(top.shape, fill, float), where=bottom != 0)


def _correction(frame: Frame, mu: np.ndarray) -> np.ndarray:
    """Return the factor from the recorded field to a vertical one."""
    if frame.field_component == "radial":
        return np.ones_like(mu)
    return 1 / np.fmax(mu, 1 / MAX_CORRECTION)


def _floored(field: np.ndarray, threshold: float) -> np.ndarray:
    return field * (np.abs(field) >= threshold)


def _magnetic(scene: Scene) -> Columns:
    regions, frame = scene.regions, scene.current.frame
    latitude, longitude, mu, area = regions.surface
    raw = scene.current.values[regions.y, regions.x]
    field = _floored(raw, float(scene.settings.smart_threshold.value)) * _correction(frame, mu)
    flux = np.abs(field) * area
    extent, unsigned = _total(scene, area), _total(scene, flux)
    positive, negative = _total(scene, flux * (field > 0)), _total(scene, flux * (field < 0))
    imbalance = _ratio(np.abs(positive - negative), unsigned, 0)
    rate = _emergence(scene, flux)

    sizes = np.diff(regions.starts, append=raw.size)
    mean = _total(scene, raw) / sizes
    squares = (raw - mean.repeat(sizes)) ** 2
    variance = _total(scene, squares) / sizes

    columns = {}
    for name, angle in ("latitude", latitude), ("longitude", longitude):
        columns[f"area_{name}"] = middle = _total(scene, angle * area) / extent
        columns[name] = _ratio(_total(scene, angle * flux), unsigned, middle)
    trend = np.select([rate > 0, rate <= 0], [0, 1], 2)
    return columns | {
        "carrington_longitude": frame.carrington_longitude(columns["longitude"]),
        "area": extent / frame.hemisphere_area * 1e6,
        "unsigned_flux": unsigned * MX,
        "positive_flux": positive * MX,
        "negative_flux": negative * MX,
        "flux_imbalance": imbalance,
        "emergence_rate": rate,
        "b_min": np.minimum.reduceat(field, regions.starts),
        "b_max": np.maximum.reduceat(field, regions.starts),
        "b_mean": mean,
        "b_std": np.sqrt(variance),
        "b_kurtosis": _ratio(_total(scene, squares**2) / sizes, variance**2, np.nan) - 3,
        "smart_class": 6 * (imbalance >= UNIPOLAR) + 3 * (unsigned * MX < BIG) + trend,
    }


def _emergence(scene: Scene, flux: np.ndarray) -> np.ndarray:
    """Return the change of unsigned flux a second, over the pixels that both frames saw."""
    regions, previous = scene.regions, scene.previous
    if previous is None:
        return np.full(regions.keys.size, np.nan)
    now = regions.y.astype("f4"), regions.x.astype("f4")
    y, x = scene.current.frame.rotate_pixels(previous.frame, *now)
    before = np.abs(previous.sample(previous.values, y, x, np.nan))
    strong = before >= scene.settings.smart_threshold.value
    before *= strong
    before[strong] *= _correction(previous.frame, previous.frame.locate(y[strong], x[strong]).mu)
    seen = np.isfinite(before)
    change = _total(scene, np.where(seen, flux - before * regions.surface.area, 0))
    seconds = (scene.time - previous.frame.time) / np.timedelta64(1, "s")
    return np.where(_total(scene, seen) > 0, change * MX / seconds, np.nan)


def _line(scene: Scene, contact: np.ndarray, threshold: float) -> tuple[np.ndarray, np.ndarray]:
    """Return the region, and the gradient in G/Mm, at each pixel of a thinned separation line."""
    image, index = scene.current, scene.regions.image
    frame = image.frame
    # Thinning leans to one side, so it is done with north up, as for an unrolled frame.
    upright = 1 if np.cos(np.radians(frame.roll_angle)) > 0 else -1
    turn = np.s_[:: upright * int(np.sign(frame.scale_y)), :: upright * int(np.sign(frame.scale_x))]
    y, x = where(thin(contact[turn])[turn])

    def field(dy: int, dx: int) -> np.ndarray:
        at = np.clip(y + dy, 0, frame.shape[0] - 1), np.clip(x + dx, 0, frame.shape[1] - 1)
        return _floored(image.values[at], threshold)

    step = np.hypot(field(1, 0) - field(-1, 0), field(0, 1) - field(0, -1)) / 2
    return index[y, x], step * _correction(frame, frame.locate(y, x).mu) / frame.pixel_size


def _separation_lines(scene: Scene) -> Columns:
    regions, image, settings = scene.regions, scene.current, scene.settings
    count, length, at = regions.keys.size, image.frame.pixel_size, (regions.y, regions.x)
    low, high = float(settings.smart_threshold.value), float(settings.r_threshold.value)
    inside = regions.image >= 0
    weak = rvalue.contact(image.values, low) & inside
    region, gradient = _line(scene, weak, low)
    strong, steep = _line(scene, rvalue.contact(image.values, high) & inside, high)
    strong, steep = strong[steep >= STRONG_GRADIENT], steep[steep >= STRONG_GRADIENT]

    sizes = np.bincount(region, minlength=count)
    ranked = np.append(gradient[np.lexsort((gradient, region))], np.nan)

    def at_rank(rank: np.ndarray) -> np.ndarray:
        return ranked[np.where(sizes > 0, np.cumsum(sizes) - sizes + rank, -1)]

    weak_r = rvalue.line_weight(image, weak)[at] * np.abs(image.values[at]) * image.coarseness**2
    r = np.full(count, np.nan) if scene.r is None else _total(scene, scene.r.share[at])
    return {
        "psl_length": sizes * length,
        "strong_psl_length": np.bincount(strong, minlength=count) * length,
        "wl_sg": np.bincount(strong, steep, count) * length,
        "wl_sg_weak": np.bincount(region, gradient, count) * length,
        "gradient_max": at_rank(sizes - 1),
        "gradient_mean": _ratio(np.bincount(region, gradient, count), sizes, np.nan),
        "gradient_median": (at_rank((sizes - 1) // 2) + at_rank(sizes // 2)) / 2,
        "log_r": rvalue.logarithm(r),
        "log_r_weak": rvalue.logarithm(_total(scene, weak_r)),
    }


def _spots(scene: Scene) -> Columns:
    regions, step = scene.regions, bin_step(scene.frame)
    count = regions.keys.size
    if scene.continuum is None:
        return dict.fromkeys(("spot_area", "umbra_area"), np.full(count, np.nan))
    y, x = where(scene.stara > 0)
    region = regions.image[y // step, x // step] + 1
    area = np.nan_to_num(scene.frame.locate(y, x).area) / scene.frame.hemisphere_area * 1e6
    examined = scene.stara[regions.y * step, regions.x * step] >= 0
    known = _total(scene, examined) >= _total(scene, ~examined)
    return {
        name: np.where(known, np.bincount(region, part, count + 1)[1:], np.nan)
        for name, part in (("spot_area", area), ("umbra_area", area * (scene.stara[y, x] == 2)))
    }


def _noaa(scene: Scene) -> Columns:
    # A region with no group has the index -1, which takes the value put at the end.
    blanks = {"noaa": -1 if scene.srs is None else 0, "mount_wilson": "", "mcintosh": ""}
    return {"split": np.array(scene.regions.split, object)} | {
        name: np.append(scene.groups[name], blank)[scene.regions.group]
        for name, blank in blanks.items()
    }
