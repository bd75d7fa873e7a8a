"""The features that a classifier sees."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from heliocube import variables
from heliocube.wind import derived, helicity
from heliocube.wind.series import Clock, Columns, along_time, in_our_units, require
from heliocube.wind.windows import STATS, Window, stat_attrs

AMAYA2020 = (
    *("proton_speed", "proton_density", "O7to6", "C6to5", "FetoO", "avqFe", "proton_temp"),
    *("sigmac", "Sp", "Va", "Tratio"),
    *("proton_speed_range", "Bn_range", "FetoO_range", "O7to6_range"),
)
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
    def plan(cls, name: str, ds: xr.Dataset) -> "Feature":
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

    def missing(self, ds: xr.Dataset) -> list[str]:
        """Return the inputs that `ds` lacks, or holds in other units."""
        return [name for name in self.inputs if name not in ds or not in_our_units(ds, name)]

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

    def attrs(self, window: Any) -> dict[str, Any]:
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
    times: np.ndarray, table: Columns, plans: Sequence[Feature], window: Window, short: Window
) -> list[np.ndarray]:
    table, results = dict(table), []
    bounds = window.bounds(times) if any(plan.stat for plan in plans) else None
    for plan in plans:
        if plan.frame and plan.base not in table:
            table["sigmac"], table["sigmar"] = helicity.helicity(times, table, plan.frame, short)
        values = derived.quantity(plan.base, table)
        if plan.stat and bounds:
            values = window.statistics(values, bounds, [plan.stat])[0]
        if plan.name == "abs_sigmac":
            values = np.abs(values)
        if (floor := plan.floor) is not None:
            values = np.log10(np.maximum(values, floor))
        results.append(np.where(np.isfinite(values), values, np.nan))
    return results


def compute(ds: xr.Dataset, names: Sequence[str], window: Any = "6h") -> xr.Dataset:
    """Return the named features, in one pass over the data."""
    plans = [Feature.plan(name, ds) for name in dict.fromkeys(names)]
    for plan in plans:
        require(ds, plan.inputs, f"the feature {plan.name}")
    clock = Clock(ds)
    long, short = (Window.of(clock, span, True, None) for span in (window, HELICITY_WINDOW))
    reach = max(long.before if p.stat else 2 * short.before if p.frame else 0 for p in plans)
    inputs = list(dict.fromkeys(name for plan in plans for name in plan.inputs))
    kernel = partial(_kernel, plans=plans, window=long, short=short)
    outputs = {plan.name: plan.attrs(window) for plan in plans}
    return along_time(clock, inputs, kernel, outputs, reach=reach)
