import contextlib
import os
import shutil
from dataclasses import replace
from pkgutil import resolve_name

import pytest
from playwright.sync_api import sync_playwright

import heliocube as hc

QUIET = [
    *("--disable-background-networking", "--disable-component-update", "--disable-sync"),
    *("--no-first-run", "--disable-gpu", "--disable-quic"),
]
MODEL = "Bokeh.documents[0].get_model_by_name"
PIXEL = f"""([name, x, y]) => {{
  const view = Bokeh.index.get_one({MODEL}(name))
  view.el.scrollIntoView({{block: "nearest"}})
  const box = view.el.getBoundingClientRect()
  return [box.x + view.frame.x_scale.compute(x), box.y + view.frame.y_scale.compute(y)]
}}"""


class Shown:
    """A report in the browser, with its Bokeh models by name."""

    def __init__(self, page):
        self.page = page

    def get(self, name, attribute):
        return self.page.evaluate(f"name => {MODEL}(name).{attribute}", name)

    def column(self, name, column):
        return self.page.evaluate(f"([n, c]) => [...{MODEL}(n).data[c]]", [name, column])

    def wait(self, name, condition):
        """Wait until the condition holds of `it`, the model of that name."""
        self.page.wait_for_function(f"name => (it => {condition})({MODEL}(name))", arg=name)
        self.page.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done, 50)))")

    def pixel(self, plot, x, y):
        return self.page.evaluate(PIXEL, [plot, float(x), y if isinstance(y, str) else float(y)])

    def click(self, plot, x, y):
        self.page.mouse.click(*self.pixel(plot, x, y))

    def tooltip(self, plot, x, y, text):
        self.page.mouse.move(*self.pixel(plot, x, y))
        return self.page.locator(".bk-tooltip-content", has_text=text).inner_text()

    def sort_by(self, heading):
        self.page.locator(".slick-header-column", has_text=heading).first.click()

    def first_row(self):
        return self.page.locator(".slick-row").first


@pytest.fixture(scope="module")
def browser():
    program = next(filter(None, map(shutil.which, ["chromium", "chromium-browser"])), None)
    if program is None:
        if os.environ.get("CI"):
            pytest.fail("CI needs chromium on the PATH")
        pytest.skip("there is no chromium on the PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=QUIET)
        yield browser
        browser.close()


@pytest.fixture
def show(browser, tmp_path):
    """`with show(html) as shown:` fails on any error of the page, dialog or request."""

    @contextlib.contextmanager
    def opened(html):
        path, faults = tmp_path / "report.html", []
        path.write_text(html, encoding="utf-8")
        page = browser.new_page(viewport={"width": 1280, "height": 900}, offline=True)
        page.on("console", lambda line: line.type == "error" and faults.append(line.text))
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("dialog", lambda dialog: faults.append(dialog.message) or dialog.dismiss())
        page.on("request", lambda asked: asked.url.startswith("http") and faults.append(asked.url))
        with contextlib.closing(page):
            page.goto(path.as_uri())
            page.wait_for_function("() => Bokeh.documents[0]?.is_idle")
            assert page.evaluate("document.documentElement.scrollWidth") <= 1280
            assert page.evaluate("explorer.scrollWidth <= explorer.clientWidth")
            yield Shown(page)
        assert not faults

    return opened


@pytest.fixture(scope="session")
def findings_of(tmp_path_factory):
    """Run a job, and return what it handed to its report, and the page."""

    def run(job, inputs, **options):
        out, caught = tmp_path_factory.mktemp(job), []
        report = resolve_name(f"heliocube.report.{job}_page:{job}_report")
        with pytest.MonkeyPatch.context() as patch:
            target = f"heliocube.workflows.{job}.{job}_report"
            patch.setattr(target, lambda found: caught.append(found) or report(found))
            getattr(hc, f"run_{job}")(inputs, out, **options)
        (found,) = caught
        if job == "sun":  # The masks have since been published, under another address.
            found = replace(found, masks=hc.open(out / "result.zarr", group="masks"))
        return found, (out / "report.html").read_text("utf-8")

    return run
