"""The report of the ``wind`` job."""

from heliocube.report.findings import WindFindings
from heliocube.report.page import Report


def wind_report(found: WindFindings) -> str:
    """Return the page."""
    page = Report("The solar wind", found.observer, simulated=found.record.simulated)
    page.bullets(found.record.headline)
    page.record(found.record)
    return page.render()
