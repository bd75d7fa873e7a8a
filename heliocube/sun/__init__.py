"""Sunspots and active regions, from images to a tracked catalog.

``sunspots``, ``strong_field``, ``neutral`` and ``rvalue`` hold the algorithms, on plain arrays. A
``scene`` runs them on one frame, ``partition`` makes its regions, and ``properties`` their rows.
``surveying`` is the one pass over the frames, behind ``masks``, ``region_table`` and the job.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
