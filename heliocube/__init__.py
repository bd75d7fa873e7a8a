"""Solar-wind classes and active-region clusters for whole missions.

Importing the package registers the xarray accessors. The names in ``__init__.pyi`` load on first
use.
"""

import lazy_loader

from heliocube import accessors as accessors

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
