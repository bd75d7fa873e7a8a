"""Lazy simulated missions that carry their own truth."""

from heliocube.simulate.sun_mission import sun, sun_regions
from heliocube.simulate.wind_mission import wind, wind_events

__all__ = ["sun", "sun_regions", "wind", "wind_events"]
