"""How soon the reports can be used, and how large they are. It needs chromium on the PATH."""

import shutil
import tempfile
import time
from pathlib import Path

from harness import DATA, Row
from playwright.sync_api import sync_playwright

import heliocube as hc

QUIET = [
    *("--disable-background-networking", "--disable-component-update", "--disable-sync"),
    *("--no-first-run", "--disable-gpu", "--disable-quic"),
]
# The page has drawn its first view when the script has filled this model, and a frame has passed.
FILLED = """name => window.Bokeh?.documents[0]?.is_idle
    && Bokeh.documents[0].get_model_by_name(name).text"""
PAINTED = "new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))"


def until_usable(browser, path, name):
    page = browser.new_page(viewport={"width": 1280, "height": 900}, offline=True)
    start = time.perf_counter()
    page.goto(path.as_uri())
    page.wait_for_function(FILLED, arg=name)
    page.evaluate(PAINTED)
    seconds = time.perf_counter() - start
    page.close()
    return seconds


def rows(years="*"):
    with tempfile.TemporaryDirectory() as folder:
        wind, sun = Path(folder, "wind"), Path(folder, "sun")
        events = DATA / "catalogs/icme/richardson_cane_2019.csv"
        hours = hc.run_wind(DATA / f"wind/omni2/omni2_{years}.dat", wind, events=events)["samples"]
        hc.run_sun(DATA / "sun/mdi", sun, srs=DATA / "catalogs/srs")
        pages = {
            f"Wind report of {hours:,} hours": (wind / "report.html", "status"),
            "Sun report of the MDI frames": (sun / "report.html", "about"),
        }
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(
                executable_path=shutil.which("chromium"), args=QUIET
            )
            for work, (path, name) in pages.items():
                seconds = min(until_usable(browser, path, name) for _ in range(3))
                size = f"{path.stat().st_size / 1e6:.1f} MB, of at most 12"
                yield Row(f"{work}, until usable", seconds, "the bound", 3, 1, size)
            browser.close()
