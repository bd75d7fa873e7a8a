"""Which archive serves what, and the run over their files."""

import os
import re
import warnings
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

from heliocube.errors import HeliocubeWarning, InputError, choose, require_extra
from heliocube.io.fetch import hapi, jsoc, lists
from heliocube.io.fetch.transfer import AbsentError, Job, save
from heliocube.io.times import duration, to_time
from heliocube.notes import first_few

_NOAA = "https://www.ngdc.noaa.gov/stp/space-weather"
ADDRESSES = {
    "ace": "https://cdaweb.gsfc.nasa.gov/hapi",
    "omni2": "https://spdf.gsfc.nasa.gov/pub/data/omni/low_res_omni",
    "mdi": "http://jsoc.stanford.edu",
    "srs": f"{_NOAA}/swpc-products/daily_reports/solar_region_summaries",
    "icme": "https://izw1.caltech.edu/ACE/ASC/DATA/level3",
    "shocks": "https://lweb.cfa.harvard.edu/shocks/ac_master_data",
    "goes": f"{_NOAA}/solar-data/solar-features/solar-flares/x-rays/goes/xrs",
    "debrecen": "http://fenyi.solarobs.epss.hun-ren.hu/ftp/pub/DPD/data",
}
PRODUCTS = {
    "ace": ("AC_H2_MFI", "AC_H2_SWE", "AC_H2_SWI"),
    "omni": ("omni2",),
    "mdi": ("mdi.fd_M_96m_lev182", "mdi.fd_Ic_06h"),
    "catalogs": ("srs", "icme", "shocks", "goes", "debrecen"),
}
CONNECTIONS = 4
# A product is given up when this many files in a row fail: its server is down.
MAX_FAILURES = 4
_QUEUE = 512

_Lister = Callable[[pd.Timestamp, pd.Timestamp], Iterable[Job]]


@dataclass
class _Run:
    folder: Path
    display: Progress
    files: list[Path] = field(default_factory=list)
    absent: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)

    def get(self, product: str, jobs: Iterable[Job]) -> None:
        bar, jobs = self.display.add_task(product, total=0), iter(jobs)
        total = in_a_row = 0
        pool = ThreadPoolExecutor(CONNECTIONS)
        try:
            while queue := list(islice(jobs, _QUEUE)):
                self.display.update(bar, total=(total := total + len(queue)))
                futures = [pool.submit(save, job, self.folder) for job in queue]
                for job, future in zip(queue, futures, strict=True):
                    try:
                        self.files.append(future.result())
                        in_a_row = 0
                    except AbsentError:
                        self.absent.append(Path(job.name).name)
                    except InputError as error:
                        self.failures.append(str(error))
                        if (in_a_row := in_a_row + 1) == MAX_FAILURES:
                            return
                    self.display.advance(bar)
        finally:
            pool.shutdown(cancel_futures=True)
        if not total:
            self.absent.append(product)


def _lister(what: str, product: str, addresses: Mapping[str, str], every: Any) -> _Lister:
    if what in ("omni", "catalogs"):
        lister = getattr(lists, choose("a product", product, PRODUCTS[what]))
        return partial(lister, addresses[product].rstrip("/"))
    # The name goes into queries and file names.
    if not re.fullmatch(r"\w[\w.@]*", product):
        raise InputError(f"{product!r} is not the name of a dataset, such as {PRODUCTS[what][0]}")
    if what == "ace":
        return partial(hapi.jobs, product, addresses[what].rstrip("/"))
    return partial(jsoc.jobs, product, every, addresses[what].rstrip("/"))


def fetch(
    what: str,
    start: Any,
    end: Any,
    folder: str | os.PathLike[str] | None = None,
    *,
    products: str | Iterable[str] | None = None,
    every: Any = None,
    addresses: Mapping[str, str] | None = None,
    progress: bool = True,
) -> list[Path]:
    """Download the files that cover a span of time, passing over those already there.

    A run that was stopped is finished by running it again.

    Parameters
    ----------
    what : {"ace", "omni", "mdi", "catalogs"}
    start, end : str, datetime, numpy.datetime64 or astropy.time.Time
        `start` is included and `end` is not. Yearly and monthly files come whole.
    folder : path, optional
        By default ``catalogs`` for the catalogs, and otherwise ``downloads/<what>``.
    products : str or list of str, optional
        CDAWeb datasets for ``"ace"``, JSOC series for ``"mdi"``, or some of ``"srs"``, ``"icme"``,
        ``"shocks"``, ``"goes"`` and ``"debrecen"``. By default hourly MAG, SWEPAM and SWICS; the
        96 min magnetograms and 6 h continuum images; and every catalog.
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
        If the archive lacks some of the files.
    """
    choose("what", what, PRODUCTS)
    first, over = pd.Timestamp(to_time(start)), pd.Timestamp(to_time(end))
    if not first < over:
        raise InputError(f"the end ({over}) must come after the start ({first})")
    if every is not None and what != "mdi":
        raise InputError("every applies only to mdi")
    bases = ADDRESSES | {choose("address", k, ADDRESSES): v for k, v in (addresses or {}).items()}
    names = [products] if isinstance(products, str) else products or PRODUCTS[what]
    step = None if every is None else pd.Timedelta(duration(every, "every"))
    listers = {name: _lister(what, name, bases, step) for name in names}
    require_extra("requests", "fetch")
    default = "catalogs" if what == "catalogs" else f"downloads/{what}"
    console = Console(stderr=True)
    columns = ("{task.description}", BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
    shown = progress and (console.is_terminal or console.is_jupyter)
    with Progress(*columns, console=console, disable=not shown) as display:
        run = _Run(Path(folder or default).expanduser(), display)
        if run.folder.is_file():
            raise InputError(f"{run.folder} is a file, not a folder")
        for name, lister in listers.items():
            try:
                run.get(name, lister(first, over))
            except InputError as error:
                run.failures.append(str(error))
            except AbsentError as error:
                run.failures.append(f"{error}: the server answered that there is no such address")
    if run.failures:
        raise InputError(
            f"could not fetch {first_few(list(dict.fromkeys(run.failures)), 2)}; {len(run.files):,} "
            f"files are in {run.folder}, and running again fetches the rest"
        )
    if not run.files:
        raise InputError(f"the archive has no {what} data from {first} to {over}")
    if run.absent:
        warnings.warn(f"the archive lacks {first_few(run.absent)}", HeliocubeWarning, stacklevel=2)
    return run.files
