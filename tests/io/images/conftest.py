import numpy as np
import pandas as pd
import pytest
from astropy.io import fits
from astropy.utils import iers

from heliocube.io.images import pixels

UNITS = {"magnetogram": "Gauss", "continuum": "Arbitrary intensity units"}


@pytest.fixture(autouse=True)
def offline():
    with iers.conf.set_temp("auto_download", False), iers.conf.set_temp("auto_max_age", None):
        yield


@pytest.fixture(scope="session")
def keywords():
    """`keywords(minutes, observable, size, KEY=value)` gives an MDI header; None drops a card."""

    def make(minutes=0, observable="magnetogram", size=16, **changes):
        time = pd.Timestamp("2002-03-31 00:00:32") + pd.Timedelta(minutes=minutes)
        cards = {
            "INSTRUME": "MDI",
            "BUNIT": UNITS[observable],
            "T_OBS": f"{time:%Y.%m.%d_%H:%M:%S.%f}_TAI",
            "DATE-OBS": (time - pd.Timedelta("32s")).isoformat(),
            "CTYPE1": "HPLN-TAN", "CTYPE2": "HPLT-TAN", "CUNIT1": "arcsec", "CUNIT2": "arcsec",
            "CRPIX1": (size + 1) / 2, "CRPIX2": (size + 1) / 2, "CRVAL1": 0.0, "CRVAL2": 0.0,
            "CDELT1": 2048 / size, "CDELT2": 2048 / size, "CROTA2": 0.0,
            "CRLN_OBS": (347.2 - 13.2 * minutes / 1440) % 360, "CRLT_OBS": -6.6,
            "DSUN_OBS": 1.478e11, "RSUN_REF": 696e6,
            **changes,
        }  # fmt: skip
        return {key: value for key, value in cards.items() if value is not None}

    return make


@pytest.fixture
def write(tmp_path, keywords):
    """Write a FITS file under ``tmp_path / "in"``. Its pixels default to its minutes."""

    def make(minutes=0, observable="magnetogram", size=16, image=None, name=None, **changes):
        path = tmp_path / "in" / (name or f"{observable}_{minutes}.fits")
        path.parent.mkdir(exist_ok=True, parents=True)
        image = np.full((size, size), minutes, np.float32) if image is None else image
        header = fits.Header(keywords(minutes, observable, len(image), **changes))
        fits.PrimaryHDU(image, header).writeto(path, overwrite=True)
        return path

    return make


@pytest.fixture
def reads(monkeypatch):
    """The paths whose pixels have been read."""
    paths, read_file = [], pixels.read_file

    def counted(path, shape):
        paths.append(path)
        return read_file(path, shape)

    monkeypatch.setattr(pixels, "read_file", counted)
    return paths
