from .maps import to_map as to_map
from .maps import to_sequence as to_sequence
from .wind import resample as resample
