"""The report of the ``sun`` job."""

from heliocube.report.findings import SunFindings
from heliocube.report.page import Report


def sun_report(found: SunFindings) -> str:
    """Return the page."""
    page = Report("Sunspots and active regions", simulated=found.record.simulated)
    page.bullets([*found.record.headline, *found.clusters.method])
    if not found.table.sizes["region"]:
        page.text("No frame holds an active region.")
    page.record(found.record)
    return page.render()
