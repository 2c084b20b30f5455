"""What PEMA and ModeActivity share: input, weighting and the scikit-learn interface."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from emlib import PEMA, InputError, LimitError, ModeActivity
from emlib.methods import mixture

both = pytest.mark.parametrize("method", [PEMA, ModeActivity])


@pytest.fixture
def modes():
    values = np.random.default_rng(0).uniform(-0.5, 2, (7, 20))
    return pd.DataFrame(values, list("abcdefg"), [f"r{number}" for number in range(20)])


@pytest.fixture
def weights(modes):
    weights = pd.DataFrame(0.0, list("stuvwxyz"), modes.index)
    weights[["b", "c", "f"]] = np.random.default_rng(1).uniform(0.5, 2, (8, 3))
    return weights


@pytest.fixture
def X(modes, weights):
    return weights @ modes


@both
def test_recovers_an_exact_mixture(method, modes, weights, X):
    model = method(modes).fit(X)
    assert model.transform(X) == pytest.approx(weights[model.loadings_.index].values, abs=1e-3)
    assert model.inverse_transform(model.transform(X)) == pytest.approx(X.values, abs=1e-3)
    assert model.score(X) == pytest.approx(1)


@both
def test_unmeasured_fluxes_are_predicted_rather_than_taken_for_zero(method, modes, X):
    holes = X.mask(np.random.default_rng(2).random(X.shape) < 0.2).drop(columns=["r3", "r4"])
    model = method(modes).fit(holes)
    assert model.inverse_transform(model.transform(holes)) == pytest.approx(X.values, abs=5e-3)
    assert model.score(holes) == pytest.approx(1)


@both
def test_a_sample_with_no_measurement_gets_no_weights(method, modes, X):
    padded = X.reindex([*X.index, "blank"])
    weights = method(modes).fit_transform(padded)
    assert np.isnan(weights[-1]).all()
    assert weights[:-1] == pytest.approx(method(modes).fit_transform(X), abs=1e-3)


@both
def test_an_uncertain_cell_gives_way(method, modes, X):
    spoilt, deviations = X.copy(), X * 0 + 0.01
    spoilt.iloc[0, 0] += 100
    deviations.iloc[0, 0], deviations.iloc[1, 1], deviations.iloc[2, 2] = 100, 0, np.nan
    errors = []
    for given in (deviations.iloc[::-1, ::-1], None):
        model = method(modes)
        fluxes = model.inverse_transform(model.fit_transform(spoilt, deviations=given))
        errors.append(abs(fluxes - X.values).max())
    assert errors[0] < 0.01 < 1 < errors[1]


@both
def test_deviations_that_are_all_zero_weigh_cells_equally(method, modes, X):
    one = X[:1]
    weights = method(modes).fit_transform(one, deviations=one * 0)
    assert weights == pytest.approx(method(modes).fit_transform(one), abs=1e-3)


@both
def test_tables_and_arrays_agree(method, modes, X):
    X = X + np.random.default_rng(3).normal(0, 0.3, X.shape)
    expected = method(modes).fit_transform(X)
    for given, data in [(modes, X.iloc[:, ::-1]), (modes, X.values), (modes.values, X)]:
        assert method(given).fit_transform(data) == pytest.approx(expected)
    assert method(modes.values.tolist()).fit_transform(X.values) == pytest.approx(expected)


@both
def test_each_sample_is_transformed_by_itself(method, modes, X):
    X = X + np.random.default_rng(3).normal(0, 0.3, X.shape)
    model = method(modes).fit(X)
    assert model.transform(X[2:3]) == pytest.approx(model.transform(X)[2:3], abs=1e-4)


@both
def test_inputs_are_left_unchanged_and_not_shared(method, modes, X):
    X.iloc[0, 0], deviations = np.nan, abs(X) / 10
    before = [table.copy() for table in (modes, X, deviations)]
    model = method(modes).fit(X, deviations=deviations)
    for table, copy in zip((modes, X, deviations), before, strict=True):
        pd.testing.assert_frame_equal(table, copy)
    assert not np.shares_memory(model.components_, modes.values)


@both
def test_scikit_learn_interface(method, modes, weights, X):
    with pytest.raises(NotFittedError):
        method(modes).transform(X)
    model = clone(method(modes)).set_output(transform="pandas").fit(X)
    table = pickle.loads(pickle.dumps(model)).transform(X)
    pd.testing.assert_frame_equal(table, model.transform(X))
    assert table.columns.tolist() == model.loadings_.index.tolist()
    pipeline = make_pipeline(method(modes), LinearRegression()).fit(X, weights["c"])
    assert pipeline.score(X, weights["c"]) == pytest.approx(1)


def test_grid_search_finds_the_number_of_modes(modes, X):
    search = GridSearchCV(PEMA(modes), {"n_components": [1, 2, 3]}, cv=2).fit(X)
    assert search.best_estimator_.selected_.tolist() == ["b", "c", "f"]


@both
@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda modes, X: (modes[:0], X), "at least one"),
        (lambda modes, X: (modes.iloc[0], X), "modes × reactions"),
        (lambda modes, X: (modes.values[:, 1:], X), "X has 20 reactions and the modes have 19"),
        (lambda modes, X: (modes.rename({"a": "b"}), X), "more than one mode: 'b'"),
        (lambda modes, X: (modes.reindex([*modes.index, "h"]), X), "empty cells: 'h'"),
        (lambda modes, X: (modes.mul(modes.index != "d", axis=0), X), "no flux: 'd'"),
        (lambda modes, X: (modes.assign(r0=0), X[["r0"]]), "No mode uses"),
        (lambda modes, X: (modes, X.assign(other=1)), "'other'"),
        (lambda modes, X: (modes, X.assign(r5=np.inf)), "infinite"),
        (lambda modes, X: (modes, X * np.nan), "no measurement"),
        (lambda modes, X: (modes, X[:0]), "no measurement"),
        (lambda modes, X: (modes, X * 0), "is zero"),
    ],
)
def test_bad_input_is_named(method, modes, X, spoil, message):
    modes, X = spoil(modes, X)
    with pytest.raises(InputError, match=message):
        method(modes).fit(X)


@both
def test_bad_deviations_and_weights_are_refused(method, modes, X):
    with pytest.raises(InputError, match="negative"):
        method(modes).fit(X, deviations=-abs(X))
    with pytest.raises(InputError, match="samples ×"):
        method(modes).fit(X).inverse_transform(np.ones((1, 2)))


@both
def test_limits(method):
    with pytest.raises(LimitError, match="1,000,001 modes"):
        method(np.ones((mixture.MAX_MODES + 1, 1))).fit([[1]])
    with pytest.raises(LimitError, match="samples ×"):
        method(np.ones((10_000, 1))).fit(np.ones((2001, 1)))
