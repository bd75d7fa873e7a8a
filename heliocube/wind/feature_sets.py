"""The features that a classifier sees."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations
from typing import Literal

import numpy as np
import xarray as xr

from heliocube import variables
from heliocube.aliases import Attributes, Duration
from heliocube.errors import InputError, choose
from heliocube.io.times import duration
from heliocube.learn.coverage import Coverage
from heliocube.learn.gaps import LEAST_FEATURES
from heliocube.learn.rows import Rows
from heliocube.wind import derived, helicity
from heliocube.wind.scaling import to_1au
from heliocube.wind.series import Clock, Columns, along_time, lacking, require, series
from heliocube.wind.windows import STATS, Window, stat_attrs

#: A preset, or the names of features.
type Features = Literal["auto", "amaya2020"] | Sequence[str]
#: A window; False for none; None for the features' own default.
type Smoothing = Duration | Literal[False] | None

AMAYA2020 = (
    *("proton_speed", "proton_density", "O7to6", "C6to5", "FetoO", "avqFe", "proton_temp"),
    *("sigmac", "Sp", "Va", "Tratio"),
    *("proton_speed_range", "Bn_range", "FetoO_range", "O7to6_range"),
)
# Two groups, each along one physical axis, so that two components span the same plane in any year.
AUTO = ("proton_speed", "O7to6", "Sp", "hole_index", "oxygen_excess", "beta", "Tratio")
AUTO_SMOOTHING = "12h"
HELICITY_WINDOW = "3h"
_HELICITIES = ("sigmac", "abs_sigmac", "sigmar")
# A spread can be exactly zero. Where the registry gives no resolution, it is floored here.
_FINEST = 1e-4


@dataclass(frozen=True)
class Feature:
    """How one feature comes from the variables of a Dataset."""

    name: str
    base: str
    inputs: tuple[str, ...]
    stat: str | None = None
    frame: tuple[str, ...] | None = None

    @classmethod
    def plan(cls, name: str, ds: xr.Dataset) -> Feature:
        """Work out how to get `name`. Its `inputs` may not all be there."""
        base, _, stat = name.rpartition("_")
        # What the Dataset holds wins, as it may come from finer data, unless it is a plain formula.
        if name in derived.FORMULAS:
            inputs = derived.needs([name])
            held = name in ds and not all(column in ds for column in inputs)
            return cls(name, name, (name,) if held else tuple(inputs))
        if name in ds:
            return cls(name, name, (name,))
        if name == "abs_sigmac" and "sigmac" in ds:
            return cls(name, "sigmac", ("sigmac",))
        if name in _HELICITIES:
            frame = helicity.vector_frame(ds) or helicity.FRAMES[0]
            return cls(name, name.removeprefix("abs_"), (*frame, "proton_density"), frame=frame)
        if stat in STATS and base not in _HELICITIES:
            return cls(name, base, cls.plan(base, ds).inputs, stat)
        return cls(name, name, (name,))

    def _parts(self) -> tuple[variables.Variable | None, str]:
        base, _, stat = self.name.rpartition("_")
        known = variables.lookup(base) if stat in STATS else None
        return (known, stat) if known else (variables.lookup(self.name), "")

    @property
    def floor(self) -> float | None:
        """The least value before the logarithm, or None if no logarithm is taken."""
        known, stat = self._parts()
        if known and stat in ("range", "std", "var"):
            return (known.resolution or _FINEST) ** (2 if stat == "var" else 1)
        return 0.0 if known and known.log and stat not in ("acor", "count") else None

    def attrs(self, window: str) -> Attributes:
        """Return the feature's attributes."""
        known, stat = self._parts()
        if known is None:
            return {}
        attrs = variables.attrs(known.name)
        attrs = stat_attrs(known.name, known.units, stat, window) if stat else attrs
        if self.floor is None:
            return attrs
        units = f"log10({attrs.get('units', '1')})"
        return {"long_name": f"log10 of {attrs['long_name']}", "units": units}


def _kernel(
    times: np.ndarray, table: Columns, plans: Sequence[Feature], windows: Sequence[Window | None]
) -> list[np.ndarray]:
    table, results = dict(table), []
    long, short, smoothing = windows
    bounds = {window: window.bounds(times) for window in (long, smoothing) if window}
    for plan in plans:
        if short and plan.frame and plan.base not in table:
            table["sigmac"], table["sigmar"] = helicity.helicity(times, table, plan.frame, short)
        values = derived.quantity(plan.base, table)
        if long and plan.stat:
            values = long.statistics(values, bounds[long], [plan.stat])[0]
        if plan.name == "abs_sigmac":
            values = np.abs(values)
        if (floor := plan.floor) is not None:
            values = np.log10(np.maximum(values, floor))
        measured = np.isfinite(values)
        if smoothing:
            values = smoothing.mean(values, bounds[smoothing])
        results.append(np.where(measured, values, np.nan))
    return results


@dataclass(frozen=True)
class FeatureSet:
    """Named features, with the durations of their statistics and of their smoothing.

    Attributes
    ----------
    optional : bool
        Whether a feature is all gaps, and no error, when a cube lacks its inputs.
    at_1au : bool
        Whether the wind is first scaled to 1 AU. Models of format 1 did not do that.
    """

    names: Sequence[str]
    window: str = "6h"
    smooth: str | None = None
    optional: bool = False
    at_1au: bool = True

    @classmethod
    def of(
        cls, ds: xr.Dataset, features: Features, window: Duration = "6h", smooth: Smoothing = None
    ) -> FeatureSet:
        """Return the set that a user's arguments mean. It reads no data."""
        if not isinstance(features, str):
            names = list(dict.fromkeys(features))
        elif choose("features, unless a list,", features, ("auto", "amaya2020")) == "auto":
            names = [name for name in AUTO if not _lacking(ds, [name])] or list(AUTO)
            smooth = AUTO_SMOOTHING if smooth is None else smooth
        else:
            names = list(AMAYA2020)
        if not names:
            raise InputError("the list of features is empty")
        return cls(
            names,
            duration_text(window),
            None if smooth is None or smooth is False else duration_text(smooth),
        )

    def inputs(self, ds: xr.Dataset) -> list[str]:
        """Return the variables that the features come from. `ds` may lack some."""
        return list(dict.fromkeys(i for name in self.names for i in Feature.plan(name, ds).inputs))

    def absent(self, ds: xr.Dataset) -> list[str]:
        """Return the features whose inputs `ds` lacks."""
        plans = [Feature.plan(name, ds) for name in self.names]
        return [plan.name for plan in plans if any(name not in ds for name in plan.inputs)]

    def compute(self, ds: xr.Dataset) -> xr.Dataset:
        """Return the features, lazily if `ds` is lazy."""
        absent = self.absent(ds)
        if absent and (not self.optional or len(self.names) - len(absent) < LEAST_FEATURES):
            missing = [name for name in self.inputs(ds) if name not in ds]
            raise InputError(
                f"the data lack {', '.join(missing)}, for the features {', '.join(absent)}; "
                f"presets that would work: {', '.join(_workable_presets(ds)) or 'none'}"
            )
        present = replace(self, names=[name for name in self.names if name not in absent])
        found = present._compute(to_1au(ds) if self.at_1au else ds)
        for name in absent:
            gaps = xr.full_like(found[present.names[0]], np.nan).drop_attrs(deep=False)
            found[name] = gaps.assign_attrs(Feature.plan(name, ds).attrs(self.window))
        return found[list(self.names)]

    def _compute(self, ds: xr.Dataset) -> xr.Dataset:
        plans, inputs = [Feature.plan(name, ds) for name in self.names], self.inputs(ds)
        require(ds, inputs, "a feature")
        clock = Clock(ds)
        windows = [
            Window.of(clock, self.window, True, None) if any(p.stat for p in plans) else None,
            Window.of(clock, HELICITY_WINDOW, True, None) if any(p.frame for p in plans) else None,
            Window.of(clock, self.smooth, True, 1) if self.smooth else None,
        ]
        # Cross-helicity applies its window twice.
        reach = sum(w.before * uses for w, uses in zip(windows, (1, 2, 1), strict=True) if w)
        kernel = partial(_kernel, plans=plans, windows=windows)
        outputs = {plan.name: plan.attrs(self.window) for plan in plans}
        return along_time(clock, inputs, kernel, outputs, reach=reach)


def duration_text(span: Duration) -> str:
    """Return a duration as text that a saved model can hold."""
    nanoseconds = duration(span, "a window")
    return span if isinstance(span, str) else f"{nanoseconds / 1e9:.15g}s"


def _lacking(ds: xr.Dataset, names: Sequence[str]) -> list[str]:
    return lacking(ds, FeatureSet(names).inputs(ds))


def _workable_presets(ds: xr.Dataset) -> list[str]:
    presets = []
    if any(not _lacking(ds, [name]) for name in AUTO):
        presets.append("auto")
    if not _lacking(ds, AMAYA2020):
        presets.append("amaya2020")
    return presets


def best_covered(ds: xr.Dataset, offered: FeatureSet) -> tuple[FeatureSet, list[str]]:
    """Drop the `auto` features whose inputs cost too many rows, and say what was left out.

    It keeps the inputs that maximise rows times the square of the number of features. So
    composition stays unless it costs about half the rows.
    """
    inputs = offered.inputs(ds)
    if lacking(ds, inputs):
        return offered, []
    coverage = Coverage(Rows.stack([series(ds, name).data for name in inputs]))

    def rows(names: Sequence[str]) -> int:
        return coverage.count([inputs.index(name) for name in FeatureSet(names).inputs(ds)])

    subsets = (kept for size in range(len(inputs)) for kept in combinations(inputs, size + 1))
    choices = [
        [n for n in offered.names if set(Feature.plan(n, ds).inputs) <= set(kept)]
        for kept in subsets
    ]
    names = max(reversed(choices), key=lambda names: rows(names) * len(names) ** 2)
    notes = [
        f"The feature {name} is left out: the data lack {', '.join(_lacking(ds, [name]))}."
        if name not in offered.names
        else f"The feature {name} is left out: it would cost "
        f"{rows(names) - rows([*names, name]):,} of the {rows(names):,} complete samples."
        for name in AUTO
        if name not in names
    ]
    chosen = replace(offered, names=names)
    for name in chosen.inputs(ds):
        others = [inputs.index(other) for other in chosen.inputs(ds) if other != name]
        if others and (cost := coverage.count(others) - rows(names)):
            notes.append(f"{cost:,} samples lack only {name}.")
    return chosen, notes


def features(
    ds: xr.Dataset,
    features: Features = "auto",
    *,
    window: Duration = "6h",
    smooth: Smoothing = None,
) -> xr.Dataset:
    """Return the features of a classification, ready to scale.

    They are those of the wind as it would be at 1 AU. A quantity that spans decades comes as its
    base-10 logarithm, with ``log10(...)`` as its units. A range of exactly zero is first raised to
    the variable's resolution.

    Parameters
    ----------
    ds : xarray.Dataset
        A wind cube. If it is lazy, so is the result.
    features : {"auto", "amaya2020"} or sequence of str
        ``"auto"`` is those of seven that the cube has the inputs for; ``"amaya2020"`` is the
        paper's 15. A list may name variables, derived quantities, `sigmac`, `abs_sigmac`,
        `sigmar`, and rolling statistics such as `Bn_range`. If the cube already holds one of
        the last four kinds, as after taking it at a finer cadence, that is used.
    window : str
        The centred window of the rolling statistics.
    smooth : str or False, optional
        Average each feature over this centred window, leaving its gaps as gaps. By default
        ``"12h"`` for ``"auto"``, and otherwise not at all.

    Returns
    -------
    xarray.Dataset

    Examples
    --------
    >>> import heliocube as hc
    >>> len(hc.simulate.wind(days=5).wind.features("amaya2020"))
    15
    """
    return FeatureSet.of(ds, features, window, smooth).compute(ds)
