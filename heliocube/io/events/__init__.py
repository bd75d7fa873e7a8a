"""Lists of ICMEs, streams, shocks and flares."""

from heliocube.io.events.listing import Kind
from heliocube.io.events.place import events_at
from heliocube.io.events.read import read_events

__all__ = ["Kind", "events_at", "read_events"]
