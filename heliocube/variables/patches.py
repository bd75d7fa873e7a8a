"""Image patches, what is learned from them, and the simulated Sun's truth."""

from heliocube.variables.sun import Column
from heliocube.variables.variable import Variable

# The columns that only the regions of synoptic maps have.
MAP_COLUMNS = (
    Column("rotation", "", "Carrington rotation of a synoptic map", kind="flag", dtype="i8"),
    Column(
        "log_r_coarse", "", "the sum of log_r, at a synoptic map's resolution", needs="reliable"
    ),
)

VARIABLES: tuple[Variable, ...] = (
    *MAP_COLUMNS,
    Variable("pixels", "", "patch: any continuum over the quiet Sun, then field over 2500 G"),
    Variable("dictionary", "", "the elements of which patches are mixes"),
    Variable("coefficients", "", "weight of each dictionary element in a patch"),
    Variable("hellinger", "", "Hellinger distance, 1 - integral of sqrt(f g)"),
    Variable("grassmann", "", "Grassmann projection distance between dictionaries"),
    Variable("n_patches", "", "number of patches"),
    Variable("counts", "", "number of patches of each kind in a region"),
    Variable("similarity", "", "similarity of two regions, as clustered"),
    Variable("embedding", "", "coordinates in which like regions lie close together"),
    Variable("silhouette", "", "mean silhouette width"),
    Variable(
        "true_stara",
        "",
        "planted sunspots",
        kind="flag",
        meanings=("quiet", "penumbra", "umbra"),
    ),
    Variable("true_noaa", "", "number of the planted group; 0 for none", kind="flag"),
)
