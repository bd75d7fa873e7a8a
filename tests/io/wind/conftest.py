import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def table():
    """`table(rows, cadence, start, names)` gives seeded values in every variable's valid range."""

    def make(rows=48, cadence="1h", start="2003-10-12", names=("proton_speed", "Bmag"), seed=0):
        values = np.random.default_rng(seed).uniform(2, 400, (rows, len(names))).round(2)
        time = pd.date_range(start, periods=rows, freq=cadence, name="time", unit="ns")
        return pd.DataFrame(values, time, list(names))

    return make


@pytest.fixture
def save(tmp_path):
    """`save(name, text or DataFrame)` gives the path of a new file."""

    def write(name, content):
        content = content if isinstance(content, str) else content.to_csv(lineterminator="\n")
        (tmp_path / name).write_bytes(content.encode())
        return tmp_path / name

    return write
