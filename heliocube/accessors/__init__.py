"""The xarray accessors. Importing this registers them; each function loads on first use."""

from heliocube.accessors import learning, patches, sun, wind

__all__ = ["learning", "patches", "sun", "wind"]
