from .clustering import sweep as sweep
from .cutting import extract as extract
from .dictionaries import compare_dictionaries as compare_dictionaries
from .dictionaries import intrinsic_dimension as intrinsic_dimension
from .distances import hellinger as hellinger
from .distances import mean_by as mean_by
from .distances import mix as mix
