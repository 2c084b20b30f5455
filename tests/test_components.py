"""What PCA, PMFA, SPMFA and GMF have in common."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import decomposition
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from emlib import (
    GMF,
    PCA,
    PEMA,
    PMFA,
    SPMFA,
    InputError,
    LimitError,
    Network,
    explained_variance,
    map_expression,
    read_table,
)
from emlib.datasets import load_pichia, load_saccharomyces
from emlib.methods.samples import Samples, cell_weights, centre

STUDY = load_pichia(noise=0.05)
NET, X = STUDY.network, STUDY.X
MODELS = [PCA(), PMFA(NET, lam=5), SPMFA(NET, lam=5), GMF(NET, lam=5), PMFA(NET), GMF(NET)]


@pytest.fixture(params=MODELS, ids=lambda m: f"{type(m).__name__}-{getattr(m, 'lam', '')}")
def model(request):
    return clone(request.param)


def low_rank():
    """Twelve exact mixes of three pathways."""
    return pd.DataFrame(
        np.random.default_rng(0).random((12, 3)) @ STUDY.truth[:3].to_numpy()
    ).set_axis(X.columns, axis=1)


@pytest.mark.parametrize("shape", [(30, 5), (5, 30), (700, 650)])
def test_pca_is_scikit_learns(shape):
    data = np.random.default_rng(0).normal(size=shape)
    ours, theirs = PCA().fit(data), decomposition.PCA(3, svd_solver="full").fit(data)
    assert_allclose(ours.components_, theirs.components_, atol=1e-8)
    assert_allclose(ours.transform(data), theirs.transform(data), atol=1e-7)
    assert ours.score(data) == pytest.approx(theirs.explained_variance_ratio_.sum())


def test_pca_gives_the_published_variance(published):
    data = load_saccharomyces().X
    shares = explained_variance(data, PCA().fit(data).components_, "adjusted")
    assert_allclose(shares, [0.965893, 0.990138, 0.999593], atol=1e-6)


def test_components_are_labelled_unit_rows(model):
    model.fit(X)
    assert_allclose(np.linalg.norm(model.components_, axis=1), 1)
    assert_array_equal(model.loadings_, model.components_)
    assert model.loadings_.index.tolist() == [1, 2, 3]
    assert model.loadings_.columns.equals(NET.reactions)


def test_a_complete_sample_is_rebuilt_by_least_squares(model):
    model.fit(X.iloc[1:])
    centred = X.iloc[0] - model.mean_
    best, (residual,), *_ = np.linalg.lstsq(model.components_.T, centred)
    assert_allclose(model.transform(X[:1]), [best])
    assert_allclose(model.inverse_transform([best]), [model.mean_ + best @ model.components_])
    assert model.score(X[:1]) == pytest.approx(1 - residual / (centred @ centred))
    residual = np.linalg.lstsq(model.components_[:, 10:].T, centred[10:])[1][0]
    assert model.score(X.iloc[:1, 10:]) == pytest.approx(1 - residual / sum(centred[10:] ** 2))


@pytest.mark.parametrize("model", [*MODELS[:4], PEMA(STUDY.modes)], ids=type)
def test_scores_shrink_as_the_evidence_thins(model):
    many = pd.concat([X] * 30)
    whole = (model := clone(model).fit(X)).transform(many)
    places = np.random.default_rng(0).random(many.shape).argsort(axis=1)
    thinned = [model.transform(many.where(places < cells)) for cells in (40, 10, 5, 1)]
    assert (np.diff([np.linalg.norm(scores) for scores in thinned[1:]]) < 0).all()
    assert np.linalg.norm(thinned[0] - whole) < 0.1 * np.linalg.norm(whole)
    assert max(np.linalg.norm(scores - whole) for scores in thinned) < np.linalg.norm(whole)
    assert abs(np.array(thinned)).max() < 2 * abs(whole).max()
    blank = model.transform(X.reindex([X.index[0], "blank"]))
    assert_allclose(blank, [whole[0], [np.nan] * 3])


def test_filled_cells_cannot_lead_a_component():
    rng = np.random.default_rng(0)
    level = np.r_[rng.normal(0, 0.1, 10), -5, -5, 5, 5]
    data = np.outer(level, [1, 1, 1, 10]) + rng.normal(0, 0.01, (14, 4))
    data[10:, 3] = np.nan  # measured only where next to nothing happens
    w = abs(PCA(1).fit(data).components_[0])
    assert w[3] < 0.5 * w[:3].min()


def test_very_unequal_deviations_reach_the_fixed_point():
    """A cell is its value and its shrunk PCA estimate, mixed by its weight: here down to 0.004."""
    values = X.to_numpy()
    weights = cell_weights(values, 0.1 * abs(values))
    centred, mean = centre(Samples(values, weights), 3)
    U, singular, Vt = np.linalg.svd(centred, full_matrices=False)
    shrunk = singular[:3] - np.sum(singular[3:] ** 2) / 8 / singular[:3]
    mixed = weights * (values - mean) + (1 - weights) * (U[:, :3] * shrunk @ Vt[:3])
    assert np.linalg.norm(mixed - centred) < 1e-5 * np.linalg.norm(centred)


def test_gerosas_leading_proteins_were_measured(user_data, ijo):
    genes = read_table(user_data / "gerosa" / "protein_abundance_mmol_gCDW.csv", ijo)
    levels = map_expression(genes, ijo, "linear", comparable=True)
    logs = np.log2(levels + np.quantile(levels.to_numpy()[levels.to_numpy() > 0], 0.1))
    leading = PCA().fit(logs).loadings_.loc[1].abs().nlargest(50).index
    assert logs.isna().mean().max() > 0.5 > logs[leading].isna().mean().max()


def test_fits_repeat_pickle_and_leave_their_input_alone(model):
    data, deviations = X.mask(X.stack().quantile(0.98) < X), 0.1 * X.abs()
    copies = data.copy(), deviations.copy()
    first = clone(model).fit(data, deviations=deviations)
    second = pickle.loads(pickle.dumps(model.fit(data, deviations=deviations)))
    assert_array_equal(first.transform(X), second.transform(X))
    assert data.equals(copies[0]) and deviations.equals(copies[1])


def test_columns_and_deviations_are_matched_by_name(model):
    deviations = 0.1 * X.abs()
    straight = clone(model).fit(X, deviations=deviations).loadings_
    model.fit(X.iloc[:, ::-1], deviations=deviations.iloc[::-1])
    assert_allclose(model.loadings_[X.columns], straight, atol=1e-5)


@pytest.mark.parametrize("method", [PMFA, SPMFA, GMF])
@pytest.mark.parametrize("unit", [1e-8, 1e8])
def test_the_unit_of_the_data_does_not_matter_by_default(method, unit):
    assert_allclose(
        method(NET).fit(X * unit).components_, method(NET).fit(X).components_, atol=1e-5
    )


def test_pipelines_and_grid_searches():
    target = X.iloc[:, 0]
    pipeline = make_pipeline(PMFA(NET, lam=1), Ridge()).set_output(transform="pandas")
    assert pipeline.fit(X, target).score(X, target) > 0.5
    search = GridSearchCV(GMF(NET, lam=1), {"n_components": [1, 3]}, cv=3).fit(X)
    assert search.best_params_ == {"n_components": 3}


def test_an_absent_column_is_an_empty_one_and_not_a_zero(model):
    name = X.columns[3]
    empty = clone(model).fit(X.assign(**{name: np.nan}))
    absent = clone(model).fit(X.drop(columns=name))
    assert_allclose(absent.loadings_, empty.loadings_[absent.loadings_.columns])
    assert np.flatnonzero(~empty.measured_).tolist() == [3]
    assert np.isnan(empty.mean_[3]) and np.isnan(empty.inverse_transform(np.zeros((1, 3)))[0, 3])


def test_empty_cells_are_inferred_from_the_rest(model):
    data = low_rank() + 100  # far from zero, so that a zero in a gap would show
    gappy = data.mask(np.random.default_rng(1).random(data.shape) < 0.1)
    if hasattr(model, "lam"):
        model.set_params(lam=5)
    whole = clone(model).fit(data)
    model.fit(gappy)
    assert_allclose(model.mean_, whole.mean_, atol=1e-2)
    assert_allclose(model.components_, whole.components_, atol=1e-2)


def test_a_blank_sample_is_ignored(model):
    padded = X.reindex([*X.index, "blank"])
    assert_array_equal(clone(model).fit(padded).components_, model.fit(X).components_)


@pytest.mark.parametrize("error", [100, 1e6])
def test_a_large_deviation_disarms_an_outlier(model, error):
    spoilt, deviations = X.copy(), 0 * X
    spoilt.iloc[0, 0] += error
    deviations.iloc[0, 0], deviations.iloc[1, 1] = error, np.nan
    clean = clone(model).fit(X)
    scores = model.fit_transform(spoilt, deviations=deviations)
    assert abs(model.components_[0] @ clean.components_[0]) > 0.99
    assert abs(PCA().fit(spoilt).components_[0] @ clean.components_[0]) < 0.9
    assert_allclose(scores[:, 0], clean.transform(X)[:, 0], atol=0.3)
    assert_allclose(model.transform(spoilt[:1], deviations[:1]), scores[:1])
    assert model.score(spoilt, deviations=deviations) == pytest.approx(clean.score(X), abs=0.01)
    for kind in ("span", "adjusted"):
        weighted = explained_variance(spoilt, model.loadings_, kind, deviations=deviations)
        assert_allclose(weighted, explained_variance(X, clean.loadings_, kind), atol=0.01)


@pytest.mark.parametrize("deviation", [0.0, 3.0])
def test_equal_deviations_change_nothing(model, deviation):
    weighted = clone(model).fit(X, deviations=np.full(X.shape, deviation))
    assert_allclose(weighted.components_, model.fit(X).components_)
    assert_allclose(weighted.transform(X, np.full(X.shape, deviation)), model.transform(X))


def test_data_of_rank_one_give_sane_components(model):
    data = pd.DataFrame(np.outer([1, 1, 1, 1, 2], STUDY.truth.iloc[0]), columns=X.columns)
    model.fit(data)
    assert_allclose(np.linalg.norm(model.components_, axis=1), 1)
    assert 0.8 < model.score(data) <= 1
    assert abs(model.transform(data)).max() < 10 * np.linalg.norm(data)


@pytest.mark.parametrize("method", [PMFA, SPMFA, GMF])
def test_a_network_without_metabolites(method):
    net = Network(np.zeros((0, 4)), -1, 1)
    data = np.random.default_rng(0).normal(size=(9, 4))
    assert_allclose(method(net).fit(data).components_, PCA().fit(data).components_, atol=1e-5)


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (X[:1], {}, "at least 2 samples"),
        (X * np.nan, {}, "at least 2 samples"),
        (X[:3], {}, "from 1 to 2, the most"),
        (X.iloc[:, :2], {}, "from 1 to 2, the most"),
        (0 * X + 0.1, {}, "constant"),
        (X * np.inf, {}, "infinite"),
        (X.iloc[0].to_numpy(), {}, "table"),
        (X, {"deviations": -X.abs()}, "negative"),
        (X, {"deviations": X[1:].abs()}, "samples"),
        (X, {"deviations": X.abs().reset_index(drop=True)}, "samples"),
        (X, {"deviations": X * np.nan}, "no value"),
        (X, {"deviations": 0.1}, "table"),
    ],
)
def test_bad_data(model, data, options, message):
    with pytest.raises(InputError, match=message):
        model.fit(data, **options)


@pytest.mark.parametrize(
    ("method", "name", "value"),
    [
        (PMFA, "network", "model.xml"),
        *[(PMFA, "n_components", value) for value in (0, 1.5, "3")],
        *[(PMFA, "lam", value) for value in (-1, np.nan, -np.inf, "best", None, [1, 2])],
        *[(GMF, "lam_grid", value) for value in ([], [1, -1], 3, ["a"])],
        (PMFA, "penalty", "l0"),
        (PMFA, "directional", "no"),
        (PMFA, "random_state", "seed"),
        (SPMFA, "l1_bound", 0.5),
        *[(GMF, "mu", value) for value in (0, -1, "none")],
        (GMF, "laplacian", "normalised"),
    ],
)
def test_bad_parameters(method, name, value):
    with pytest.raises(InputError, match=name):
        method(NET).set_params(**{name: value}).fit(X)


def test_an_unfitted_model_says_so(model):
    with pytest.raises(NotFittedError):
        model.transform(X)


@pytest.mark.parametrize(
    ("method", "rows", "columns", "each"),
    [(PMFA, 3000, 3, 3000), (GMF, 3000, 6000, 5), (PMFA, 30_000, 60_000, 2)],
)
def test_a_network_too_dense_to_factorise_is_refused(method, rows, columns, each):
    places = np.random.default_rng(0).integers(rows, size=each * columns)
    S = sparse.coo_array((np.ones(len(places)), (places, np.arange(len(places)) // each)))
    with pytest.raises(LimitError, match="densely linked"):
        method(Network(S, 0, 1), 1).fit(np.eye(3, columns))


def test_a_large_network_with_few_links_is_not_refused():
    size = 12_000
    S = sparse.eye_array(size, size + 1) - sparse.eye_array(size, size + 1, k=1)
    ends = pd.DataFrame({"R1": [1, 2, 4], f"R{size + 1}": [1, 2, 4]})
    assert_allclose(GMF(Network(S, 0, 1), 1).fit(ends).components_, (size + 1) ** -0.5, rtol=1e-5)


def test_a_sample_with_bounds_of_its_own_shrinks_too():
    model = PEMA(STUDY.network, 4).fit(X)
    many = pd.concat([X] * 10, ignore_index=True)
    thin = many.where(np.random.default_rng(0).random(many.shape).argsort(axis=1) < 5)
    weights = model.transform(thin, bounds={sample: {"EX_gol": (0, 0)} for sample in thin.index})
    assert not (weights @ model.loadings_)["EX_gol"].any()
    assert weights.max() < 2 * model.transform(X).max()
