"""Which archive serves what, and the call that fetches it."""

import os
import re
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Literal, NamedTuple

import pandas as pd

from heliocube import missions
from heliocube.aliases import Duration, Instant
from heliocube.errors import InputError, choose, require_extra
from heliocube.io.fetch import hapi, jsoc, lists, synoptic
from heliocube.io.fetch.run import Downloads, showing
from heliocube.io.fetch.transfer import Job, Order
from heliocube.io.times import duration, to_time
from heliocube.notes import Remarks, first_few, warn

type What = Literal["ace", "omni", "coho", "mdi", "synoptic", "catalogs"]
_NOAA = "https://www.ngdc.noaa.gov/stp/space-weather"
ADDRESSES = {
    "ace": "https://cdaweb.gsfc.nasa.gov/hapi",
    "coho": "https://cdaweb.gsfc.nasa.gov/hapi",
    "omni2": "https://spdf.gsfc.nasa.gov/pub/data/omni/low_res_omni",
    "mdi": "http://jsoc.stanford.edu",
    "wso": "http://wso.stanford.edu/synoptic",
    "hmi": "http://jsoc.stanford.edu/data/hmi/synoptic",
    "srs": f"{_NOAA}/swpc-products/daily_reports/solar_region_summaries",
    "icme": "https://izw1.caltech.edu/ACE/ASC/DATA/level3",
    "shocks": "https://lweb.cfa.harvard.edu/shocks/ac_master_data",
    "goes": f"{_NOAA}/solar-data/solar-features/solar-flares/x-rays/goes/xrs",
    "debrecen": "http://fenyi.solarobs.epss.hun-ren.hu/ftp/pub/DPD/data",
}
# What is fetched by default. For "coho", the spacecraft decides.
PRODUCTS: dict[str, tuple[str, ...]] = {
    "ace": ("AC_H2_MFI", "AC_H2_SWE", "AC_H2_SWI"),
    "omni": ("omni2",),
    "coho": (),
    "mdi": ("mdi.fd_M_96m_lev182", "mdi.fd_Ic_06h"),
    "synoptic": ("wso",),
    "catalogs": ("srs", "icme", "shocks", "goes", "debrecen"),
}
CONNECTIONS = 4
# JSOC asks for one connection at a time.
_AT_JSOC = ("mdi", "hmi")
_PLAIN_FILES: dict[str, dict[str, Callable[[Order], Iterable[Job]]]] = {
    "omni": {"omni2": lists.omni2},
    "synoptic": {"wso": synoptic.wso, "hmi": synoptic.hmi},
    "catalogs": {
        "srs": lists.srs,
        "icme": lists.icme,
        "shocks": lists.shocks,
        "goes": lists.goes,
        "debrecen": lists.debrecen,
    },
}
# "AC_H2_MFI" or "mdi.fd_Ic_06h". The name goes into queries and file names.
_DATASET = re.compile(r"\w[\w.@]*")


class _Product(NamedTuple):
    """A product, the key of its archive's address, and the call that lists its files."""

    name: str
    archive: str
    jobs: Callable[[Order], Iterable[Job]]


def _product(what: str, name: str) -> _Product:
    if what in _PLAIN_FILES:
        listers = _PLAIN_FILES[what]
        return _Product(name, name, listers[choose("a product", name, listers)])
    if not _DATASET.fullmatch(name):
        raise InputError(f"{name!r} is not the name of a dataset, such as {PRODUCTS[what][0]}")
    return _Product(name, what, partial(jsoc.jobs if what == "mdi" else hapi.jobs, name))


def _coho_dataset(spacecraft: str | None) -> str:
    craft = missions.find_spacecraft(spacecraft or "")
    if craft is not None and craft.coho_dataset:
        return craft.coho_dataset
    names = ", ".join(each.name for each in missions.all_spacecraft() if each.coho_dataset)
    given = f", not {spacecraft!r}" if spacecraft else ""
    raise InputError(f"coho needs a spacecraft, one of {names}{given}")


def _products(
    what: str, names: str | Iterable[str] | None, spacecraft: str | None
) -> list[_Product]:
    choose("what", what, PRODUCTS)
    if what == "coho":
        if names:
            raise InputError("coho has one product for each spacecraft; give only the spacecraft")
        return [_product(what, _coho_dataset(spacecraft))]
    if spacecraft is not None:
        raise InputError("spacecraft applies only to coho")
    chosen = [names] if isinstance(names, str) else names or PRODUCTS[what]
    return [_product(what, name) for name in dict.fromkeys(chosen)]


def default_folder(what: str, spacecraft: str | None = None) -> Path:
    """Return where files go unless a folder is given."""
    if what == "catalogs":
        return Path("catalogs")
    # Apart, since a folder that mixes spacecraft cannot be read as one series.
    if craft := missions.find_spacecraft(spacecraft or ""):
        return Path("downloads", what, craft.name.lower().replace(" ", "-"))
    return Path("downloads", what)


def fetch(
    what: What,
    start: Instant,
    end: Instant,
    folder: str | os.PathLike[str] | None = None,
    *,
    spacecraft: str | None = None,
    products: str | Iterable[str] | None = None,
    every: Duration | None = None,
    addresses: Mapping[str, str] | None = None,
    progress: bool = True,
) -> list[Path]:
    """Download the files that cover a span of time, passing over those already there.

    A run that was stopped is finished by running it again.

    Parameters
    ----------
    what : {"ace", "omni", "coho", "mdi", "synoptic", "catalogs"}
    start, end : str, datetime, numpy.datetime64 or astropy.time.Time
        `start` is included and `end` is not. Yearly and monthly files come whole.
    folder : path, optional
        By default ``catalogs`` for the catalogs, and otherwise ``downloads/<what>``, in which
        each spacecraft of ``"coho"`` has a folder.
    spacecraft : str, optional
        For ``"coho"``, whose merged hourly data to fetch, such as ``"PSP"`` or ``"Ulysses"``.
    products : str or list of str, optional
        CDAWeb datasets for ``"ace"``; JSOC series for ``"mdi"``; ``"wso"`` or ``"hmi"`` for
        ``"synoptic"``; or some of ``"srs"``, ``"icme"``, ``"shocks"``, ``"goes"`` and
        ``"debrecen"``. By default hourly MAG, SWEPAM and SWICS; the 96 min magnetograms and 6 h
        continuum images; WSO's charts, for which WSO asks to be acknowledged; and every catalog.
    every : str or timedelta, optional
        For ``"mdi"``, take only the first image in each such interval, for example ``"1D"``.
    addresses : dict, optional
        Other base addresses, such as a mirror's, by the keys of ``ADDRESSES``.
    progress : bool
        Whether to show progress bars in a terminal or notebook.

    Returns
    -------
    list of pathlib.Path
        The files that cover the span, new or not.

    Raises
    ------
    InputError
        If the archive has nothing for the span, or a file still fails after four retries. The
        other files are kept.

    Warns
    -----
    HeliocubeWarning
        If the archive lacks some of the files, or has them offline.
    """
    wanted = _products(what, products, spacecraft)
    first, over = pd.Timestamp(to_time(start)), pd.Timestamp(to_time(end))
    if not first < over:
        raise InputError(f"the end ({over}) must come after the start ({first})")
    if every is not None and what != "mdi":
        raise InputError("every applies only to mdi")
    step = None if every is None else pd.Timedelta(duration(every, "every"))
    mirrors = {choose("address", name, ADDRESSES): url for name, url in (addresses or {}).items()}
    place = Path(folder or default_folder(what, spacecraft)).expanduser()
    if place.is_file():
        raise InputError(f"{place} is a file, not a folder")
    require_extra("requests", "fetch")
    from heliocube.io.fetch.session import Session

    remarks = Remarks()
    with Session() as session, showing(progress) as display:
        downloads = Downloads(place, session, display)
        for product in wanted:
            address = (ADDRESSES | mirrors)[product.archive].rstrip("/")
            order = Order(address, first, over, step, session, remarks)
            connections = 1 if product.archive in _AT_JSOC else CONNECTIONS
            downloads.get(product.name, partial(product.jobs, order), connections)
        if progress and any(path.parent == place / "wso" for path in downloads.files):
            display.console.out(synoptic.WSO_ACKNOWLEDGEMENT, highlight=False)
    _conclude(downloads, remarks, f"{what} data from {first} to {over}")
    return downloads.files


def _conclude(downloads: Downloads, remarks: Remarks, wanted: str) -> None:
    """Raise if the run failed or found nothing, and otherwise warn of what it left out."""
    if downloads.failures:
        causes = first_few(list(dict.fromkeys(downloads.failures)), 2)
        outcome = (
            f"could not fetch {causes}; {len(downloads.files):,} files are in "
            f"{downloads.folder}, and running again fetches the rest"
        )
        raise InputError("; ".join([outcome, *remarks.notes]))
    if not downloads.files:
        raise InputError("; ".join(remarks.notes) or f"the archive has no {wanted}")
    if downloads.absent:
        remarks.note(f"the archive lacks {first_few(downloads.absent)}")
    for note in remarks.notes:
        warn(note)
