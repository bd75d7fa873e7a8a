import numpy as np
import pytest
import xarray as xr

import heliocube as hc
from heliocube.variables import flag_attrs


@pytest.fixture
def flags():
    codes = np.array([1, -1, 0, 1], np.int8)
    return xr.DataArray(codes, dims="time", name="kind", attrs=flag_attrs(["slow", "fast"]))


def test_flags_become_their_words(flags, no_compute):
    expected = ["fast", "unclassified", "slow", "fast"]
    assert hc.meanings(flags).values.tolist() == expected
    with no_compute():
        lazy = hc.meanings(flags.chunk(1))
    assert lazy.values.tolist() == expected
    assert hc.meanings(flags[0]).item() == "fast"


def test_masked_flags_are_unclassified(flags):
    assert hc.meanings(flags.where(flags == 0)).values.tolist()[2:] == ["slow", "unclassified"]


def test_what_has_no_words_is_refused(flags):
    with pytest.raises(hc.InputError, match="kind has no flag_values"):
        hc.meanings(flags.drop_attrs())
    with pytest.raises(hc.InputError, match="one variable"):
        hc.meanings(flags.to_dataset())
    with pytest.raises(hc.InputError, match="holds 7"):
        hc.meanings(flags.copy(data=[7, 0, 0, 0]))
