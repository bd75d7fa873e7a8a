"""The xarray accessors: ``wind``, ``som``, ``embed``, ``cluster``, ``sun`` and ``patches``."""

from heliocube.accessors import learn, patches, sun, wind

__all__ = ["learn", "patches", "sun", "wind"]
