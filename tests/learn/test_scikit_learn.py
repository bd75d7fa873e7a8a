import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn import datasets
from sklearn.base import clone
from sklearn.linear_model import LinearRegression, RidgeClassifier
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import heliocube as hc
from heliocube.learn.agreement import adjusted_rand
from heliocube.learn.gaps import GapFiller
from heliocube.learn.som import SOM

X, Y = datasets.load_iris(return_X_y=True)


def test_the_map_works_in_pipelines_and_searches():
    som = SOM([4, 5], epochs=5, random_state=0)
    pipeline = clone(make_pipeline(StandardScaler(), som)).fit(X)
    distances = cdist(pipeline[0].transform(X), pipeline[-1].weights_)
    np.testing.assert_array_equal(pipeline.predict(X), distances.argmin(axis=1))
    np.testing.assert_allclose(pipeline.transform(X), distances)
    assert make_pipeline(som, RidgeClassifier()).fit(X, Y).score(X, Y) > 0.9
    search = GridSearchCV(pipeline, {"som__shape": [(1, 2), (5, 5)]}, cv=2).fit(X)
    assert search.best_params_ == {"som__shape": (5, 5)}


def test_a_frames_columns_go_by_name():
    frame = pd.DataFrame(X, columns=list("abcd"))
    with pytest.raises(hc.InputError, match="not fitted"):
        SOM().predict(frame)
    som = SOM(method="batch").fit(frame)
    np.testing.assert_array_equal(som.predict(frame[list("dcba")]), som.predict(X))
    with pytest.raises(hc.InputError, match="lack the column d"):
        som.predict(frame[list("abc")])
    with pytest.raises(hc.InputError, match="takes 4 columns, not 3"):
        som.predict(X[:, :3])


def test_the_default_map_sorts_the_digits_best():
    x, digit = datasets.load_digits(return_X_y=True)

    def score(**options):
        som = hc.models.som.fit(x, random_state=0, **options).cluster(10, n_init=20)
        return adjusted_rand_score(digit, som.predict(x).label)

    assert score() > max(0.6, score(method="dynamic"))


@given(st.integers(1, 60), st.integers(1, 5), st.integers(0, 99))
def test_the_adjusted_rand_index_is_scikit_learns(count, classes, seed):
    first, second = np.random.default_rng(seed).integers(-1, classes - 1, (2, count), "i1")
    assert adjusted_rand(first, second) == pytest.approx(adjusted_rand_score(first, second))


@given(st.integers(0, 99))
def test_gaps_are_filled_by_linear_regression(seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(300, 4)) + rng.normal(size=(300, 1)) + 5
    gappy = np.where(rng.random((12, 4)) < 0.4, np.nan, x[:12])
    for row, filled in zip(gappy, GapFiller().fit(x).transform(gappy), strict=True):
        known, expected = np.isfinite(row), row.copy()
        if 2 <= known.sum() < 4:
            regression = LinearRegression().fit(x[:, known], x[:, ~known])
            expected[~known] = regression.predict([row[known]])[0]
        np.testing.assert_allclose(filled, expected, atol=0.01)
