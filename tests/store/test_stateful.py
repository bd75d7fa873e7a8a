"""Any run of ingests, corrections and open readers agrees with a dictionary."""

import os
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, precondition, rule, run_state_machine_as_test

import heliocube as hc

DAYS, SPEEDS = st.integers(1, 5), st.sampled_from([300, 400, 500])


def table(day, speed):
    times = pd.date_range(f"2003-01-{day:02}", periods=24, freq="h", name="time")
    return pd.DataFrame({"proton_speed": speed + np.arange(24.0)}, times)


class WindStore(RuleBasedStateMachine):
    """The model is the speed that was last ingested for each day."""

    def __init__(self):
        super().__init__()
        self.scratch = tempfile.TemporaryDirectory()
        self.store = Path(self.scratch.name, "wind.zarr")
        self.model, self.readers, self.ingests = {}, [], 0

    def teardown(self):
        self.scratch.cleanup()

    def expected(self):
        days = pd.concat(table(*item) for item in sorted(self.model.items()))
        return days.proton_speed.asfreq("h")

    def ingested(self, source, day, speed):
        hc.ingest(source, self.store)
        self.model[day] = speed
        self.ingests += 1
        self.assert_holds(xr.open_zarr(self.store, chunks=None), self.expected())

    @staticmethod
    def assert_holds(ds, expected):
        np.testing.assert_array_equal(ds.time, expected.index)
        np.testing.assert_array_equal(ds.proton_speed, expected)

    @rule(day=DAYS, speed=SPEEDS)
    def ingest_a_table(self, day, speed):
        self.ingested(table(day, speed), day, speed)

    @rule(day=DAYS, speed=SPEEDS, modified=st.sampled_from([1e9, 1.5e9]))
    def write_a_file_and_ingest_it(self, day, speed, modified):
        path = Path(self.scratch.name, f"{day}.csv")
        table(day, speed).to_csv(path)
        os.utime(path, (modified, modified))
        self.ingested(path, day, speed)

    @precondition(lambda self: self.model)
    @rule()
    def open_a_reader(self):
        self.readers.append((hc.open(self.store), self.expected(), self.ingests))

    @precondition(lambda self: self.readers)
    @rule(which=st.integers(0, 9))
    def read_through_a_reader(self, which):
        ds, expected, ingests = self.readers[which % len(self.readers)]
        try:
            self.assert_holds(ds.compute(), expected)
        except hc.InputError as error:
            assert "reopen" in str(error)
            assert ingests < self.ingests


def test_ingests_corrections_and_readers(monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)
    quick = settings(
        max_examples=8,
        stateful_step_count=10,
        derandomize=True,
        deadline=None,
        database=None,
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(WindStore, settings=quick)
