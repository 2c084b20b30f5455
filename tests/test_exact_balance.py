"""λ = ∞, and the promise that by default no component of partly measured fluxes creates mass."""

import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import null_space
from scipy.optimize import nnls

from emlib import (
    GMF,
    PMFA,
    SPMFA,
    InputError,
    Network,
    explained_variance,
    read_table,
)
from emlib.datasets import load_pichia

STUDY = load_pichia(noise=0.1)
NET, X = STUDY.network, STUDY.X
S = NET.stoichiometry.toarray()
METHODS = [PMFA, SPMFA, GMF]


def test_without_directions_it_is_pca_in_the_null_space():
    basis = null_space(S)
    values, vectors = np.linalg.eigh(np.cov((X @ basis).T, ddof=0))
    model = PMFA(NET, 1, np.inf, directional=False).fit(X)
    assert model.objective_[0] == pytest.approx(values[-1])
    assert abs(model.components_[0] @ basis @ vectors[:, -1]) == pytest.approx(1)


@pytest.mark.parametrize("penalty", ["l2", "l1"])
def test_no_mixture_of_modes_varies_more(penalty):
    """The oracle is the power method, projected on the cone that the elementary modes span."""
    model = PMFA(NET, 1, np.inf, penalty).fit(X)
    covariance, modes, best = np.cov(X.T, ddof=0), STUDY.modes.to_numpy(), 0
    for w in modes[::7]:
        for _ in range(60):
            w = nnls(modes.T, covariance @ w)[0] @ modes
            w /= np.linalg.norm(w)
        best = max(best, w @ covariance @ w)
    assert model.objective_[0] == pytest.approx(best, rel=1e-6)
    assert nnls(modes.T, model.components_[0])[1] < 1e-9


@pytest.mark.parametrize("method", METHODS)
def test_one_unmeasured_flux_calls_for_exact_balance(method):
    model = method(NET).fit(X.iloc[:, 1:])
    assert model.lam_ == np.inf and model.cv_ is None
    assert abs(S @ model.components_.T).max() < 1e-10
    for asked in (method(NET, lam="1se"), method(NET, lam_grid=[1, 2])):
        assert asked.fit(X.iloc[:, 1:]).lam_ in asked.cv_.index


@pytest.mark.parametrize("method", METHODS)
def test_genome_wide_expression_is_not_forced_to_balance(method):
    net = Network(S, NET.lower, NET.upper, NET.reactions, rules=[""] * 10 + ["gene"] * 34)
    assert method(net).fit(X.iloc[:, 10:]).cv_ is not None
    assert method(net).fit(X.iloc[:, 9:]).lam_ == np.inf
    # A ¹³C study of a small network: many reactions, and all of them have genes.
    assert method(net).fit(X.iloc[:, 10:30]).lam_ == np.inf


@pytest.mark.parametrize("method", METHODS)
def test_a_long_route_is_completed_and_repeats_if_it_is_the_only_one(method):
    net = Network(np.eye(39, 40) - np.eye(39, 40, 1), 0, 1)
    ends = pd.DataFrame({"R1": [1, 2, 4, 3], "R40": [1.1, 1.9, 4, 3.2]})
    assert_allclose(method(net, 2).fit(ends).components_, 40**-0.5)
    with pytest.raises(InputError, match="l1_bound"):
        SPMFA(net, 1, np.inf, l1_bound=3).fit(ends)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("rest", [[], ["d: -> D", "e: D ->"]], ids=["no flux", "flux elsewhere"])
def test_a_dead_end_cannot_be_balanced(method, rest):
    net = Network.from_equations(["a: -> A", "b: A -> B", "c: B -> C", *rest])
    data = pd.DataFrame({"a": [1, 2, 4], "c": [1, 3, 4]})
    with pytest.raises(InputError, match="No steady state"):
        method(net, 1, np.inf).fit(data)
    with pytest.warns(UserWarning, match="leak"):
        assert method(net, 1).fit(data).lam_ < np.inf


def carbon_made(net):
    """The carbon that each reaction adds to the balanced metabolites."""
    found = (re.search(r"C(?![a-z])(\d*)", net.formulas[key]) for key in net.metabolites)
    return np.array([int(atoms[1] or 1) if atoms else 0 for atoms in found]) @ net.stoichiometry


def assert_conserves_carbon(model):
    flows = model.components_ * carbon_made(model.network)
    taken, given = np.maximum(flows, 0).sum(axis=1), np.maximum(-flows, 0).sum(axis=1)
    assert_allclose(given, taken, rtol=1e-8)
    assert taken[0] > 0.1


def test_ishii_follows_growth_along_a_route_that_conserves_carbon(user_data, iaf):
    fluxes = read_table(user_data / "ishii" / "fluxomics_mmol_per_gDW_per_h.csv", iaf)
    for method in METHODS[::-1]:
        assert_conserves_carbon(model := method(iaf).fit(fluxes))
    assert explained_variance(fluxes, model.loadings_)[0] == pytest.approx(0.75, abs=0.01)
    by_growth = fluxes.loc[["WT_0.1h-1", "REF", "WT_0.4h-1", "WT_0.5h-1", "WT_0.7h-1"]]
    assert (np.diff(model.transform(by_growth)[:, 0]) > 0).all()


def test_gerosa_separates_sugars_from_acids_and_conserves_carbon(user_data, ijo):
    fluxes = read_table(user_data / "gerosa" / "MFA_Gerosa_et_al_2015.csv", ijo)
    deviations = read_table(user_data / "gerosa" / "MFA_Gerosa_et_al_2015_deviations.csv", ijo)
    assert_conserves_carbon(sparse := SPMFA(ijo, 1).fit(fluxes))
    assert np.count_nonzero(sparse.components_) < 100
    for model in (PMFA(ijo), GMF(ijo)):
        scores = model.fit_transform(fluxes, deviations=deviations)[:, 0]
        assert_conserves_carbon(model)
        side = pd.Series(np.sign(scores), fluxes.index)
        side *= side["GLUCOSE"]
        assert side[["FRUCTOSE", "ACETATE", "PYRUVATE", "SUCCINATE"]].tolist() == [1, -1, -1, -1]
