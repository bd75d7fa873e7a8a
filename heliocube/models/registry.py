"""The reducers and clusterers: their names, and the fields that each is saved as.

To add one, give it the methods of a protocol in `heliocube.learn.protocols`, and an entry here.
"""

from collections.abc import Mapping
from typing import Literal

from heliocube.aliases import Json
from heliocube.errors import InputError, choose
from heliocube.learn.autoencoder import Autoencoder
from heliocube.learn.kmeans import KMeans
from heliocube.learn.kpca import KernelPCA
from heliocube.learn.mixture import BayesianMixture
from heliocube.learn.pca import PCA
from heliocube.learn.protocols import Clusterer, Reducer
from heliocube.learn.som import SOM
from heliocube.models.saved import SavedFields

type ReducerName = Literal["pca", "kpca", "autoencoder", "none"]
type ClustererName = Literal["som", "kmeans", "bgm"]


class Registry[T](dict[str, SavedFields[T]]):
    """Estimators of one role, by the name under which users ask for them and files hold them."""

    def name_of(self, estimator: T) -> str:
        """Return the name of an estimator's own class."""
        for name, entry in self.items():
            if type(estimator) is entry.cls:
                return name
        raise InputError(f"{type(estimator).__name__} is not registered, so it has no saved form")


def unfitted[T](entry: SavedFields[T], options: Mapping[str, Json], random_state: int | None) -> T:
    """Return an estimator with a user's options, and with the seed if it takes one."""
    for option in options:
        choose(f"each option of {entry.cls.__name__}", option, entry.parameters)
    if "random_state" in entry.parameters:
        options = {"random_state": random_state, **options}
    return entry.build(options)


PRINCIPAL_COMPONENTS = SavedFields(
    PCA,
    parameters=("n_components",),
    fitted=("n_components_", "mean_", "components_", "explained_variance_ratio_"),
)
KERNEL_COMPONENTS = SavedFields(
    KernelPCA,
    parameters=("n_components", "kernel", "degree", "gamma", "n_landmarks"),
    fitted=(
        *("n_components_", "gamma_", "landmarks_", "projection_", "offset_"),
        *("explained_variance_ratio_", "spread_", "centres_", "inverse_"),
    ),
)
AUTOENCODER = SavedFields(
    Autoencoder,
    parameters=(
        *("n_components", "hidden", "epochs", "learning_rate", "optimizer", "batch_size"),
        *("init", "test_share", "device", "random_state", "polish"),
    ),
    fitted=("n_components_", "sizes_", "parameters_", "history_"),
)
MAP = SavedFields(
    SOM,
    parameters=(
        *("shape", "topology", "method", "epochs", "learning_rate", "elasticity"),
        *("sigma", "final_sigma", "init", "random_state"),
    ),
    fitted=("weights_", "start_", "hits_", "history_", "diameter_", "quantization_error_"),
)
K_MEANS = SavedFields(
    KMeans,
    parameters=("n_clusters", "n_init", "random_state"),
    fitted=("n_clusters_", "means_"),
)
MIXTURE = SavedFields(
    BayesianMixture,
    parameters=("n_clusters", "n_init", "random_state"),
    fitted=(
        *("n_clusters_", "centre_", "prior_", "coefficients_"),
        *("means_", "covariances_", "weights_"),
    ),
)

REDUCERS = Registry[Reducer](
    pca=PRINCIPAL_COMPONENTS, kpca=KERNEL_COMPONENTS, autoencoder=AUTOENCODER
)
CLUSTERERS = Registry[Clusterer](som=MAP, kmeans=K_MEANS, bgm=MIXTURE)
