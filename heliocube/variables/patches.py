"""Image patches, what is learned from them, and the simulated Sun's truth."""

from heliocube.variables.variable import Variable

VARIABLES: tuple[Variable, ...] = (
    Variable("rotation", "", "Carrington rotation of a synoptic map", kind="flag"),
    Variable("pixels", "", "patch: continuum over the quiet Sun, then field over 2500 G"),
    Variable("dictionary", "", "the elements of which patches are mixes"),
    Variable("coefficients", "", "weight of each dictionary element in a patch"),
    Variable("hellinger", "", "Hellinger distance, 1 - integral of sqrt(f g)"),
    Variable("grassmann", "", "Grassmann projection distance between dictionaries"),
    Variable("n_patches", "", "number of patches"),
    Variable("similarity", "", "similarity of two regions, as clustered"),
    Variable("embedding", "", "similarity projected on the eigenvectors of its Laplacian"),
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
