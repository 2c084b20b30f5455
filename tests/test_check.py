from importlib.resources import files

import cobra
import numpy as np
import pandas as pd
import pytest
from scipy.optimize import linprog

from emlib import InputError, Network, check_input, read_network, read_table
from emlib.analysis import balance
from emlib.datasets import load_pichia, load_saccharomyces
from emlib.io.tables import read_deviations

DATA = files("cobra") / "data"
CHAIN = Network.from_equations(["in: -> A", "ab: A <-> B", "bc: B -> C", "out: C ->"])


def warnings(check):
    return set(check.findings.query("status == 'warning'")["check"])


def random_network(rng, rows, columns):
    S = rng.integers(-2, 3, (rows, columns)) * (rng.random((rows, columns)) < 0.3)
    return Network(S, -1.0 * (rng.random(columns) < 0.4), 1.0 * (rng.random(columns) < 0.85))


def test_blocked_reactions_agree_with_flux_variability():
    reasons = set()
    for seed in range(25):
        net = random_network(np.random.default_rng(seed), 7, 11)
        cone = {
            "A_eq": net.stoichiometry,
            "b_eq": np.zeros(7),
            "bounds": np.c_[net.lower, net.upper],
        }
        reach = [max(-linprog(c, **cone).fun for c in (unit, -unit)) for unit in np.eye(11)]
        blocked = check_input(net).blocked
        assert blocked.index.tolist() == net.reactions[np.array(reach) < 1e-9].tolist()
        reasons.update(blocked["reason"])
    assert reasons == {"bounds", "dead end", "steady state"}


def test_blocked_reactions_agree_with_cobra():
    model = cobra.io.read_sbml_model(str(DATA / "textbook.xml.gz"))
    expected = cobra.flux_analysis.find_blocked_reactions(model, processes=1)
    assert set(check_input(read_network(model)).blocked.index) == set(expected)


@pytest.mark.parametrize("seed", range(10))
def test_residuals_are_those_of_least_squares_on_the_unmeasured_reactions(seed):
    rng = np.random.default_rng(seed)
    net = random_network(rng, 8, 14)
    values = np.where(rng.random((3, 14)) < 0.3, np.nan, rng.normal(size=(3, 14)))
    S = net.stoichiometry.toarray()
    for row, found in zip(values, balance.residuals(net, values), strict=True):
        excess, free = S @ np.nan_to_num(row), S[:, np.isnan(row)]
        expected = excess - free @ np.linalg.lstsq(free, excess)[0]
        np.testing.assert_allclose(np.nan_to_num(found), expected, atol=1e-6)


def test_a_balance_is_checked_across_unmeasured_reactions(monkeypatch):
    X = pd.DataFrame({"in": [1, 2, 3], "out": [1, 4, np.nan]}, ["fine", "off", "open"])
    check = check_input(CHAIN, X)
    np.testing.assert_allclose(check.imbalance[["fine", "open"]], [0, np.nan], atol=1e-9)
    assert check.imbalance["off"] > 0.2
    assert check.coverage.tolist() == [0.5, 0.5, 0.25]
    assert warnings(check) == {"balance"}
    assert "'off'" in repr(check)
    assert not warnings(check_input(CHAIN, X, deviations=X * 0 + 1))
    monkeypatch.setattr(balance, "_FACTORISED_REACTIONS", 0)
    assert check_input(CHAIN, X).imbalance.isna().all()


def test_directions_constants_and_signs():
    X = pd.DataFrame({"in": [1.0, 2], "ab": [-1.0, -2], "bc": [1.0, 2], "out": [-5.0, -5]})
    before = X.copy()
    check = check_input(CHAIN, X)
    assert check.against_direction.to_numpy().tolist() == [["out", 0, -5], ["out", 1, -5]]
    assert check.constant.to_dict() == {"out": -5}
    assert check.doubtful_signs.index.tolist() == ["ab"]
    assert not warnings(check_input(CHAIN, X, kind="expression"))
    pd.testing.assert_frame_equal(X, before)


def test_modes_against_balances_and_bounds():
    modes = pd.DataFrame([[1, 1, 1, 1], [1, 1, 2, 2]], ["good", "bad"], CHAIN.reactions)
    assert check_input(CHAIN, modes=modes).mode_violations.to_dict() == {"B": {"bad": -1}}
    assert not warnings(check_input(CHAIN, modes=modes[:1]))
    assert warnings(check_input(CHAIN, modes=-modes[:1])) == {"modes"}


def test_bad_input():
    with pytest.raises(InputError, match="kind"):
        check_input(CHAIN, kind="genes")
    with pytest.raises(InputError, match="no measurement"):
        check_input(CHAIN, np.full((2, 4), np.nan))
    with pytest.raises(InputError, match="a row for each of 2 samples"):
        check_input(CHAIN, np.ones((2, 4)), deviations=np.ones((1, 4)))


def test_the_faults_of_the_published_matrices(published):
    right, wrong = (load_pichia("published", corrected=flag) for flag in (True, False))
    assert not warnings(check_input(right.network, right.X, right.modes))
    check = check_input(wrong.network, wrong.X, wrong.modes)
    assert warnings(check) == {"balance", "blocked reactions", "modes"}
    changed = (right.network.to_frame() - wrong.network.to_frame()).abs().max(axis=1) > 2e-3
    assert set(check.mode_violations) == set(changed.index[changed])
    assert check.mode_violations["O2_in"].abs().max() == pytest.approx(1.6, abs=0.01)
    assert warnings(check_input(wrong.network)) == {"blocked reactions"}
    yeast = load_saccharomyces(corrected=False)
    violations = check_input(yeast.network, modes=yeast.modes).mode_violations
    assert set(violations) == {"AcAl", "DHAP", "E4P", "S7P"}


def test_gerosas_acetate_and_signs(user_data, ijo):
    path = user_data / "gerosa" / "MFA_Gerosa_et_al_2015.csv"
    X = read_table(path, ijo)
    deviations = read_deviations(path.with_stem(f"{path.stem}_deviations"), ijo, X)
    check = check_input(ijo, X, deviations=deviations)
    assert check.against_direction.to_numpy().tolist() == [["EX_ac_e", "ACETATE", -13.584]]
    assert set(check.doubtful_signs.index) == {"RPI", "SUCOAS"}
    assert check.blocked.loc["FRUpts2pp", "active"]
    mended = read_table(path, ijo, rename={"RPI": "-RPI", "SUCOAS": "-SUCOAS"})
    assert "signs" not in warnings(check_input(ijo, mended))


def test_ishiis_fluxes_raise_no_alarm(user_data, iaf):
    X = read_table(user_data / "ishii" / "fluxomics_mmol_per_gDW_per_h.csv", iaf)
    assert not warnings(check_input(iaf, X))
