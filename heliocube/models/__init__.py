"""The fitted objects that users hold: labelled, saved as Zarr, and able to plot themselves."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
