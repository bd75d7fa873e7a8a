import pytest

import heliocube as hc


@pytest.fixture(scope="package")
def cube():
    return hc.simulate.sun(3, cadence="5D").compute()


@pytest.fixture(scope="package")
def regions(cube):
    return cube.sun.regions(hc.simulate.sun_regions(3, cadence="5D")).sun.select("60 deg")


@pytest.fixture(scope="package")
def patches(cube, regions):
    return cube.patches.extract(regions=regions)
