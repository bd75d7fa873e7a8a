"""What scikit-learn asks of an estimator, without the second that it takes to import."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from heliocube.aliases import Json
from heliocube.errors import InputError, choose
from heliocube.learn.rows import Rows

if TYPE_CHECKING:
    from sklearn.utils import Tags


def _as_rows(data: Rows | ArrayLike) -> Rows:
    if isinstance(data, Rows):
        return data
    if np.ndim(data) != 2:
        raise InputError(f"the data must be (sample, feature), not of shape {np.shape(data)}")
    if isinstance(data, pd.DataFrame):
        if text := [name for name, kind in data.dtypes.items() if kind.kind not in "biuf"]:
            raise InputError(f"the column {text[0]} must hold numbers")
        return Rows.of(data.to_numpy(float, na_value=np.nan))
    return Rows.of(data)


@dataclass
class Estimator(ABC):
    """A clusterer whose fields are its parameters, for pipelines, searches and ``clone``."""

    @property
    @abstractmethod
    def centres(self) -> np.ndarray:
        """The (unit, feature) centres."""

    @abstractmethod
    def fit(self, data: Rows | ArrayLike, y: ArrayLike | None = None) -> Self:
        """Learn from the rows."""

    @abstractmethod
    def predict(self, data: Rows | ArrayLike) -> np.ndarray:
        """Return each row's unit."""

    @abstractmethod
    def transform(self, data: Rows | ArrayLike) -> np.ndarray:
        """Return each row's distance to each unit."""

    def fit_predict(self, data: Rows | ArrayLike, y: ArrayLike | None = None) -> np.ndarray:
        """Fit, and return each row's unit."""
        return self.fit(data).predict(data)

    def fit_transform(self, data: Rows | ArrayLike, y: ArrayLike | None = None) -> np.ndarray:
        """Fit, and return each row's distance to each unit."""
        return self.fit(data).transform(data)

    def get_params(self, deep: bool = True) -> dict[str, Json]:
        """Return the parameters."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def set_params(self, **parameters: Json) -> Self:
        """Change parameters, for the next fit."""
        for name, value in parameters.items():
            setattr(self, choose("each parameter", name, self.get_params()), value)
        return self

    def __sklearn_tags__(self) -> "Tags":
        from sklearn.utils import InputTags, Tags, TargetTags, TransformerTags

        return Tags(
            estimator_type="clusterer",
            target_tags=TargetTags(required=False),
            transformer_tags=TransformerTags(),
            input_tags=InputTags(allow_nan=True),
        )

    def _training_rows(self, data: Rows | ArrayLike) -> Rows:
        """Return the rows, and note a DataFrame's columns."""
        self.columns_ = list(data.columns) if isinstance(data, pd.DataFrame) else None
        return _as_rows(data)

    def _rows(self, data: Rows | ArrayLike) -> Rows:
        """Return new rows, with a DataFrame's columns in the order of training."""
        if not hasattr(self, "centres"):
            raise InputError(f"this {type(self).__name__} is not fitted yet; call fit first")
        columns = getattr(self, "columns_", None)
        if columns and isinstance(data, pd.DataFrame):
            if missing := [name for name in columns if name not in data]:
                raise InputError(f"the data lack the column {missing[0]}")
            data = data[columns]
        rows, width = _as_rows(data), self.centres.shape[1]
        if not isinstance(data, Rows) and len(rows.columns) != width:
            raise InputError(f"the model takes {width} columns, not {len(rows.columns)}")
        return rows
