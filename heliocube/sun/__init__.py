"""Sunspots and active regions, from images to a tracked catalog.

``stara``, ``smart``, ``neutral`` and ``rvalue`` hold the algorithms, on plain arrays. A ``scene``
runs them on one frame, and ``apply`` maps scenes over a cube for ``masks`` and ``regions``.
"""
