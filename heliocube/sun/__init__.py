"""Sunspots and active regions, from images to a tracked catalog.

``sunspots``, ``strong_field``, ``neutral`` and ``rvalue`` hold the algorithms, on plain arrays. A
``scene`` runs them on one frame, and ``apply`` maps scenes over a cube for masks and tables.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
