"""The probability of an ICME, learnt from a catalog on top of a finished classification."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
import xarray as xr

from heliocube import variables
from heliocube.errors import InputError
from heliocube.learn.lattice import Lattice
from heliocube.wind.compare import in_events, joint_counts
from heliocube.wind.series import Clock, Columns, along_time
from heliocube.wind.windows import Window

LEVELS = 100


@dataclass
class Calibration:
    """Each node's share of samples inside ICMEs, averaged over a centred `window`."""

    window: str = "12h"

    def fit(
        self, nodes: xr.DataArray, events: pd.DataFrame, count: int, lattice: Lattice | None
    ) -> Self:
        """Learn the shares, and the threshold of best F1, from the `count` nodes' samples."""
        nodes = nodes.persist()  # Both passes need them, and they take two bytes a sample.
        catalog = in_events(nodes, events)
        tallies = _tally(nodes, catalog, count)
        if not tallies.sum(axis=0).all():
            raise InputError("calibration needs classified times both inside and outside the ICMEs")
        if lattice:
            tallies = lattice.smooth(tallies, 1.0)
        # One sample's worth of the overall share keeps a node with few hits from 0 and 1.
        self.shares_ = (tallies[:, 1] + tallies[:, 1].sum() / tallies.sum()) / (tallies.sum(1) + 1)
        self.threshold_ = 0.5
        levels = (self.predict(nodes)["icme_probability"] * LEVELS).fillna(-1).astype(np.int8)
        outside, inside = np.cumsum(_tally(levels, catalog, LEVELS + 1)[::-1], axis=0)[::-1].T
        scores = 2 * inside / (outside + inside + inside[0])
        self.threshold_, self.f1_ = float(scores.argmax() / LEVELS), float(scores.max())
        return self

    def predict(self, nodes: xr.DataArray) -> xr.Dataset:
        """Return `icme_probability` and `icme`; NaN and -1 where there is no node."""
        clock = Clock(nodes.to_dataset(name="node"))
        window, shares = Window.of(clock, self.window, True, 1), np.append(self.shares_, np.nan)

        def kernel(times: np.ndarray, table: Columns) -> list[np.ndarray]:
            own = shares[table["node"].astype(int)]
            return [np.where(np.isnan(own), np.nan, window.mean(own, window.bounds(times)))]

        outputs = {"icme_probability": variables.attrs("icme_probability")}
        result = along_time(clock, ["node"], kernel, outputs, reach=window.before, dtype=np.float32)
        probability = result["icme_probability"]
        flag = (probability >= self.threshold_).astype(np.int8) - probability.isnull()
        return result.assign(icme=flag.drop_attrs(deep=False).assign_attrs(variables.attrs("icme")))


def _tally(units: xr.DataArray, catalog: xr.DataArray, count: int) -> np.ndarray:
    """Return each unit's samples outside and inside the ICMEs."""
    found = joint_counts(xr.Dataset({"unit": units, "catalog": catalog}))
    found = found[(found >= 0).all(axis=1)]
    tallies = np.zeros((count, 2))
    tallies[found["unit"], found["catalog"]] = found["count"]
    return tallies
