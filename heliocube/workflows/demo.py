"""Both jobs on a simulated mission."""

from heliocube import simulate, store
from heliocube.store.folder import Folder
from heliocube.summary import Summary
from heliocube.workflows.sun import run_sun
from heliocube.workflows.wind import run_wind

WIND_DAYS = 730
FRAMES, CADENCE = 30, "2D"


def run_demo(out: store.Location) -> list[Summary]:
    """Write the wind job to ``out/wind`` and the sun job to ``out/sun``; return their summaries."""
    base = Folder(out).name.rstrip("/")
    groups = simulate.sun_regions(WIND_DAYS, cadence="1D")
    wind = simulate.wind(WIND_DAYS, regions=groups)
    events = simulate.wind_events(WIND_DAYS, regions=groups)
    return [
        run_wind(wind, f"{base}/wind", events=events, srs=groups, restart=True),
        run_sun(simulate.sun(FRAMES, cadence=CADENCE), f"{base}/sun", srs=groups, restart=True),
    ]
