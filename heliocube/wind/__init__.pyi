from .ballistic import backmap as backmap
from .compare import class_statistics as class_statistics
from .derived import derive as derive
from .feature_sets import features as features
from .helicity import cross_helicity as cross_helicity
from .scaling import to_1au as to_1au
from .schemes import scheme as scheme
from .windows import rolling as rolling
