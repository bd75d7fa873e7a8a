"""What the network sees of each hour: values that stay the same if the field is reversed."""

from functools import reduce

import numpy as np

from heliocube.wind.series import Columns

MEASURED = (
    *("proton_speed", "Bmag", "proton_density", "proton_temp", "He4toprotons"),
    *("Br", "Bt", "Bn"),
)
# Gaps of up to this many hours are bridged, which also makes 2-hour data hourly.
BRIDGED = 3
ROTATION = 655
# A rotation's mean is drawn towards the usual wind with the weight of this many hours.
PRIOR_HOURS = 48
# Less wobble than this over a rotation means that `Bmag` is only the length of the mean vector.
LEAST_WOBBLE = 0.004
# How far an input depends on other hours: the wobble's mean over a rotation is taken twice.
REACH = ROTATION + 2 * BRIDGED
# Up to this many rows, adding them is quicker than a cumulative sum.
SHORT_WINDOW = 16


def bridged(values: np.ndarray, longest: int = BRIDGED) -> np.ndarray:
    """Interpolate across gaps of at most `longest` rows."""
    missing = np.isnan(values)
    starts, stops = runs(missing)
    short = (starts > 0) & (stops < len(values)) & (stops - starts <= longest)
    if not short.any():
        return values
    gaps = np.flatnonzero(missing)[np.repeat(short, stops - starts)]
    ends = np.column_stack([starts[short] - 1, stops[short]]).ravel()
    filled = values.copy()
    filled[gaps] = np.interp(gaps, ends, values[ends])
    return filled


def runs(flags: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the first row of each run of True, and the row after its last."""
    padded = np.concatenate([[False], flags, [False]])
    edges = np.flatnonzero(padded[1:] != padded[:-1])
    return edges[::2], edges[1::2]


def _running_sum(values: np.ndarray, before: int, after: int) -> np.ndarray:
    """Return the sum over each row, `before` rows earlier and `after` later."""
    length, width = len(values), before + 1 + after
    padded = np.zeros(length + width, np.float32)
    padded[before + 1 : before + 1 + length] = values
    if width <= SHORT_WINDOW:
        return reduce(np.add, (padded[shift : shift + length] for shift in range(1, width + 1)))
    totals = np.cumsum(padded, dtype=np.float64)
    return (totals[width:] - totals[:length]).astype(np.float32)


def running_mean(values: np.ndarray, before: int, after: int, prior: float = 0) -> np.ndarray:
    """Return the mean of the known values around each row, with `prior` zeros added."""
    known = ~np.isnan(values)
    total = _running_sum(np.where(known, values, 0), before, after)
    with np.errstate(invalid="ignore"):
        return total / (_running_sum(known, before, after) + prior)


def _log(values: np.ndarray, usual: float) -> np.ndarray:
    return bridged(np.log(np.where(values > 0, values, np.nan) / usual))


def _step(values: np.ndarray) -> np.ndarray:
    return np.concatenate([values[:1] * np.nan, values[1:] - values[:-1]])


def _anomaly(values: np.ndarray) -> np.ndarray:
    return values - running_mean(values, ROTATION // 2, ROTATION // 2, PRIOR_HOURS)


def _length(vectors: np.ndarray) -> np.ndarray:
    return np.sqrt((vectors * vectors).sum(axis=0))


def _plasma(hours: Columns) -> list[np.ndarray]:
    speed, field = _log(hours["proton_speed"], 420), _log(hours["Bmag"], 5.5)
    density, heat = _log(hours["proton_density"], 5), _log(hours["proton_temp"], 8e4)
    helium = _log(hours["He4toprotons"], 0.035)
    excess_heat = heat - 3.113 * speed
    beta = density + heat - 2 * field
    levels = [4 * speed, 2 * field, 1.5 * density, heat, 1.5 * excess_heat, beta, 1.5 * helium]
    steps = [25 * _step(speed), 6 * _step(field), 4 * _step(density), 3 * _step(heat)]
    return [
        *levels,
        *(_anomaly(levels[index]) for index in (0, 1, 2, 4, 5, 6)),
        *(np.arcsinh(step) for step in steps),
        *(1 + 0 * values for values in (speed, field, density, heat, helium)),
    ]


def field_wobble(hours: Columns) -> np.ndarray:
    """Return how far the mean vector falls short of the mean strength; NaN if not recorded."""
    with np.errstate(all="ignore"):
        length = _length(np.array([hours[name] for name in ("Br", "Bt", "Bn")]))
        wobble = (1 - length / hours["Bmag"]).clip(0, 1)
    recorded = running_mean(wobble, ROTATION // 2, ROTATION // 2) > LEAST_WOBBLE
    return np.where(recorded, wobble, np.nan)


def _direction(hours: Columns) -> list[np.ndarray]:
    wobble = _log(field_wobble(hours) + 0.01, 0.08)
    vector = np.array([hours[name] for name in ("Br", "Bt", "Bn")])
    unit = np.array([bridged(part) for part in vector / _length(vector)])
    unit /= _length(unit)
    known = 1 + 0 * unit[0]
    turn = _log(_length(np.array([_step(part) for part in unit])) + 0.05, 0.45)
    along_spiral = (unit[0] - unit[1]) * 0.5**0.5
    earlier, later = (
        np.array([running_mean(part, before, after) for part in unit])
        for before, after in ((5, 0), (0, 5))
    )
    return [
        *(wobble, _anomaly(wobble), 1.5 * turn, 1.5 * _anomaly(turn)),
        3 * (np.abs(along_spiral) - 0.7),
        3 * (np.abs(unit[2]) - 0.3),
        3 * (np.abs(running_mean(unit[2], 3, 3)) - 0.2) * known,
        3 * (np.abs(running_mean(along_spiral, 18, 18)) - 0.5) * known,
        3 * (_length(later - earlier) - 0.5) * known,
        3 * (_length(later + earlier) - 1.5) * known,
        known,
        1 + 0 * wobble,
    ]


def network_inputs(hours: Columns) -> np.ndarray:
    """Return (input, hour) from the hourly means of `MEASURED`, at 1 AU.

    Each input is about 0 in the usual wind, with a spread of about 1. An unknown one is 0, and
    the inputs that are 1 or 0 say what is known.
    """
    hours = {name: hours[name].astype(np.float32) for name in MEASURED}
    with np.errstate(all="ignore"):  # Gaps give NaN, as they should.
        inputs = np.array([*_plasma(hours), *_direction(hours)])
    inputs[np.isnan(inputs)] = 0
    return inputs.clip(-6, 6, out=inputs)
