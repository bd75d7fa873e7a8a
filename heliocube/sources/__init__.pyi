from .ambient import footpoints as footpoints
from .eruptions import find_sources as find_sources
from .linking import link as link
