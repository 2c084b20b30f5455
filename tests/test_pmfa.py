import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from benchmarks.reference import Reference
from emlib import (
    PCA,
    PMFA,
    SPMFA,
    InputError,
    Network,
    explained_variance,
    ranking_metrics,
    score_modes,
)
from emlib.datasets import load_genome, load_pichia, load_saccharomyces

STUDY = load_pichia(noise=0.1)
NET, X = STUDY.network, STUDY.X
CENTRED = (X - X.mean()).to_numpy()
S = NET.stoichiometry.toarray()


@pytest.fixture(scope="module")
def yeast(published):
    return load_genome("published")


def assert_feasible(model):
    W, net = model.components_, model.network
    assert_allclose(np.linalg.norm(W, axis=1), 1)
    assert (W[:, ~net.forward] <= 0).all() and (W[:, ~net.backward] >= 0).all()
    assert abs(W).sum(axis=1).max() <= getattr(model, "l1_bound_", np.inf) + 1e-9


def test_without_network_it_is_pca():
    model = PMFA(NET, 5, lam=0, directional=False).fit(X)
    assert_allclose(model.components_, PCA(5).fit(X).components_, atol=1e-6)


@pytest.mark.parametrize("lam", [0.1, 10, 1e4])
def test_without_directions_it_is_an_eigenproblem(lam):
    model = PMFA(NET, lam=lam, directional=False).fit(X.iloc[:, 10:])
    covariance = np.cov(CENTRED.T * model.measured_[:, None], ddof=0)
    for w, objective in zip(model.components_, model.objective_, strict=True):
        values, vectors = np.linalg.eigh(covariance - lam * S.T @ S)
        assert objective == pytest.approx(values[-1], rel=1e-7)
        assert abs(w @ vectors[:, -1]) == pytest.approx(1)
        covariance -= np.outer(covariance @ w, covariance @ w) / (w @ covariance @ w)


@pytest.mark.parametrize("penalty", ["l2", "l1"])
@pytest.mark.parametrize("bound", [np.inf, 3.0])
@pytest.mark.parametrize("lam", [0.5, 10])
def test_the_convex_concave_procedure_finds_nothing_better(penalty, bound, lam):
    model = PMFA(NET) if bound == np.inf else SPMFA(NET, l1_bound=bound)
    model.set_params(n_components=2, lam=lam, penalty=penalty).fit(X)
    assert_feasible(model)
    reference = Reference(NET, CENTRED, lam, penalty, bound, ball=True)
    for w, objective in zip(model.components_, model.objective_, strict=True):
        assert objective == pytest.approx(reference.objective(w))
        starts = [w, *np.random.default_rng(0).normal(size=(4, len(w)))]
        assert max(reference.climb(start)[0] for start in starts) < objective + 1e-5
        if bound == np.inf:  # under a bound, the reference's steps can leave the sphere
            assert reference.climb(w)[0] == pytest.approx(objective, rel=1e-5)
        reference.deflate(w)


@given(st.integers(0, 10**6), st.sampled_from(["l2", "l1"]), st.sampled_from([0, 0.1, 3]))
def test_random_networks_give_feasible_components_that_beat_random_ones(seed, penalty, lam):
    rng = np.random.default_rng(seed)
    stoichiometry = rng.integers(-2, 3, (3, 7)) * (rng.random((3, 7)) < 0.5)
    net = Network(stoichiometry, -rng.integers(0, 2, 7), np.r_[1, rng.integers(0, 2, 6)])
    data = rng.normal(size=(rng.integers(3, 12), 7))
    model = PMFA(net, 2, lam, penalty).fit(data)
    assert_feasible(model)
    assert_feasible(SPMFA(net, 2, lam, rng.uniform(1, 2), penalty).fit(data))
    trials = np.clip(rng.normal(size=(7, 2000)).T, net.lower * 9, net.upper * 9).T
    trials = trials[:, trials.any(axis=0)]
    trials /= np.linalg.norm(trials, axis=0)
    cost = (abs(stoichiometry @ trials) ** (1 if penalty == "l1" else 2)).sum(axis=0)
    assert model.objective_[0] >= ((data @ trials).var(axis=0) - lam * cost).max() - 1e-7


def test_backward_reactions_keep_the_users_signs():
    flip = np.where(np.arange(44) % 3, 1, -1)
    bounds = np.sort([NET.lower * flip, NET.upper * flip], axis=0)
    flipped = PMFA(Network(S * flip, *bounds, NET.reactions), lam=5).fit(X * flip)
    assert_allclose(flipped.components_ * flip, PMFA(NET, lam=5).fit(X).components_, atol=1e-5)


def test_lambda_trades_variance_for_balance():
    fits = [PMFA(NET, 1, lam).fit(X) for lam in (0, 1, 100, 1e4, 1e8)]
    assert (np.diff([fit.imbalance_[0] for fit in fits]) < 0).all()
    assert (np.diff([fit.objective_[0] for fit in fits]) < 0).all()
    assert PMFA(NET, 1, 1e20).fit(X).imbalance_[0] < 1e-15


@pytest.mark.parametrize("lam", [1e3, 1e9])
def test_a_network_that_cannot_balance_has_a_negative_optimum(lam):
    net = Network.from_equations(["a: -> A", "b: A -> 2 B", "c: B -> C"])
    data = np.random.default_rng(0).normal(size=(6, 3))
    model = PMFA(net, 2, lam).fit(data)
    square = net.stoichiometry.toarray()
    best = np.linalg.eigvalsh(np.cov(data.T, ddof=0) - lam * square.T @ square)[-1]
    assert best < 0 and model.objective_[0] == pytest.approx(best)
    assert_feasible(model)


def test_the_tightest_bound_picks_the_most_variable_reaction():
    model = SPMFA(NET, 1, lam=0, l1_bound=1).fit(X)
    assert model.loadings_.loc[1, X.var().idxmax()] == pytest.approx(1)


def test_identical_reactions_do_not_break_the_bound():
    data = np.outer([1.0, 2, 4], np.ones(10))
    model = SPMFA(Network(np.zeros((1, 10)), 0, 1), 1, lam=0, l1_bound=2).fit(data)
    assert_feasible(model)
    assert model.objective_[0] == pytest.approx(4 * data[:, 0].var())


def test_closed_reactions_alone_are_refused():
    net = Network([[1, -1]], 0, [0, 1])
    with pytest.raises(InputError, match="bounds"):
        PMFA(net, 1, lam=1).fit(pd.DataFrame({"R1": [1, 2]}))


@pytest.mark.parametrize(
    ("noise", "corrected", "best"),
    [
        (0, False, [22.091007, 6.291202, 1.790419]),
        (0.2, False, [23.952438, 7.717941, 1.614500]),
        (0, True, [22.378825, 7.611390, 1.829726]),
    ],
)
def test_best_known_objectives_on_pichia(published, noise, corrected, best):
    study = load_pichia("published", noise, corrected=corrected)
    assert_allclose(PMFA(study.network, lam=5).fit(study.X).objective_, best, atol=2e-6)


@pytest.mark.parametrize(
    ("lam", "best", "shares"),
    [
        (5, [110.145418, 1.671021, 0.417235], [0.9636, 0.9790, 0.9840]),
        (7, [109.852180, 1.638040, 0.359240], [0.9623, 0.9774, 0.9816]),
    ],
)
def test_best_known_objectives_on_saccharomyces(published, lam, best, shares):
    study = load_saccharomyces(corrected=False)
    model = PMFA(study.network, lam=lam).fit(study.X)
    assert_allclose(model.objective_, best, atol=2e-6)
    assert_allclose(explained_variance(study.X, model.loadings_, "adjusted"), shares, atol=6e-5)


@pytest.mark.parametrize(
    ("lam", "best"), [(1, 191.78145), (10, 95.20298), (100, 32.05088), (1000, 16.51499)]
)
def test_best_known_objectives_on_the_yeast_genome(yeast, lam, best):
    model = PMFA(yeast.network, 1, lam).fit(yeast.X)
    assert model.objective_[0] == pytest.approx(best, abs=1e-5)
    assert_feasible(model)


@pytest.mark.parametrize(
    ("lam", "noise", "expected"),
    [
        (5, 0, [0.63537, 0.56660, 0.74695]),
        (5, 0.2, [0.21627, 0.19529, 0.55335]),
        (None, 0, [0.35168, 0.32225, 0.72409]),
        (None, 0.2, [0.48112, 0.39885, 0.73857]),
    ],
    ids=["PMFA", "PMFA, noisy", "PCA", "PCA, noisy"],
)
def test_ranking_of_the_published_modes(published, lam, noise, expected):
    study = load_pichia("published", noise, corrected=False)
    model = (PMFA(study.network, lam=lam) if lam else PCA()).fit(study.X)
    metrics = ranking_metrics(score_modes(model.loadings_, study.modes), study.active, "thesis")
    assert_allclose([metrics.ap, metrics.aupr, metrics.auc], expected, atol=1e-5)


def test_spmfa_beats_the_published_first_component(yeast):
    model = SPMFA(yeast.network, 1, lam=1.2, l1_bound=12.57).fit(yeast.X)
    assert_feasible(model)
    assert explained_variance(yeast.X, model.loadings_, "adjusted")[0] > 0.2739
    assert model.imbalance_[0] < 32.12
