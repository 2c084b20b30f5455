import pickle

import numba
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import clone

import emlib
from benchmarks.bench_pathways import faults, flip_trial, plant, simulate, with_all_uptakes
from emlib import PEMA, InputError, Network, complete_fluxes, decompose, misfits
from emlib.datasets import bundled_model, load_genome, load_pichia

GROWTH = "Biomass_Ecoli_core"
FORK = Network.from_equations("""
    in: -> A
    fast: A -> B
    slow: A -> C
    join: C -> B
    back: B -> A
    out: B ->
""")


@pytest.fixture(scope="module")
def core():
    return emlib.read_network(bundled_model("textbook"))


@pytest.fixture(scope="module")
def pichia():
    return load_pichia(noise=0.02)


@pytest.fixture(scope="module")
def gerosa(user_data, ijo):
    path = user_data / "gerosa" / "MFA_Gerosa_et_al_2015.csv"
    X = emlib.read_table(path, ijo, rename={"RPI": "-RPI", "SUCOAS": "-SUCOAS"})
    return X, emlib.needed_uptakes(ijo, X)


def signs(modes):
    return {row.tobytes() for row in np.sign(modes.to_numpy()).astype(np.int8)}


def organic_products(V, net):
    made = emlib.conversions(V, net).drop(columns="biomass")
    formulas = emlib.network.compounds.formulas_by_name(net)
    carbon = emlib.network.compounds.content(made.columns, formulas, "C")
    return (made.clip(lower=0) * carbon).drop(columns="CO2")


def test_a_steady_state_is_its_own_completion():
    study = load_pichia()
    assert np.allclose(complete_fluxes(study.network, study.X), study.X, atol=1e-9)


def test_a_completion_takes_the_short_way_and_no_loop():
    V = complete_fluxes(FORK, pd.DataFrame({"in": [2.0, 0.0, np.nan]}))
    assert np.allclose(V, [[2, 2, 0, 0, 0, 2], [0] * 6, [0] * 6])


def test_deviations_decide_between_measurements_and_gaps_are_left_out():
    X = pd.DataFrame({"in": [10, 10, np.nan], "out": [14, 14, 14]})
    deviations = pd.DataFrame({"in": [0, 3, 1], "out": [3, 0.1, 1]})
    V = complete_fluxes(FORK, X, deviations)
    assert np.allclose(V["out"], [10, 14, 14])
    misfit = misfits(FORK, X, V[::-1], deviations)
    assert np.allclose(misfit, [[0, 4 / 3], [-4 / 3, 0], [np.nan, 0]], atol=0.01, equal_nan=True)


def test_bounds_hold_even_against_a_measurement():
    X = pd.DataFrame({"in": 2.0, "fast": 2.0, "out": 2.0}, ["wild", "mutant"])
    bounds = {"mutant": {"fast": (0, 0)}}
    V = complete_fluxes(FORK, X, bounds=bounds)
    assert np.allclose(V[["fast", "slow"]], [[2, 0], [0, 2]])
    model = PEMA(FORK, 2).fit(X, bounds=bounds)
    fitted = model.transform(X[::-1]) @ model.loadings_
    assert np.allclose(fitted[["fast", "slow"]], [[0, 2], [2, 0]])
    assert model.score(X) == pytest.approx(model.explained_) == pytest.approx(5 / 6)
    assert model.score(X, bounds={}) == pytest.approx(1)


@pytest.mark.parametrize("known", ["formulas", "metabolite_names", None])
def test_by_products_appear_only_where_the_data_force_them(core, known):
    ids = [f"m{number}" for number in range(len(core.metabolites))]
    facts = {
        "formulas": dict(zip(ids, core.metabolites.map(core.formulas), strict=True)),
        "metabolite_names": core.metabolite_names,
    }
    facts = {known: facts[known]} if known else {}
    net = Network(core.stoichiometry, core.lower, core.upper, core.reactions, ids, **facts)
    X = pd.DataFrame(
        {"EX_glc__D_e": -10.0, GROWTH: [0.5, 0.2], "EX_o2_e": [np.nan, 0]}, ["air", "no air"]
    )
    V = complete_fluxes(net, X)
    assert misfits(net, X, V).abs().max(axis=None) < 1e-6
    secreted = organic_products(V, core).sum(axis=1)
    assert secreted["air"] == 0 and secreted["no air"] > 25
    balance = emlib.element_balance(V, core)
    assert np.allclose(balance["C in"], balance["C out"], rtol=1e-3)


def test_growth_alone_is_kept_at_genome_scale(ijo):
    X = pd.DataFrame({"BIOMASS_Ec_iJO1366_core_53p95M": [0.01, 0.7]})
    V = complete_fluxes(ijo, X)
    assert np.allclose(V[X.columns], X)
    assert (organic_products(V, ijo).sum(axis=1) < -0.01 * V["EX_glc__D_e"]).all()


@pytest.mark.parametrize("metabolite", ["coa_c", "nadh_c"])
@pytest.mark.parametrize(("error", "grows"), [(4e-8, True), (-1e-6, True), (1e-2, False)])
def test_rounded_coefficients_do_not_stop_growth(core, metabolite, error, grows):
    S = core.to_frame()
    S.loc[metabolite, GROWTH] += error  # of a conserved pool, so that exact growth is impossible
    net = Network(S, core.lower, core.upper, formulas=core.formulas)
    X = pd.DataFrame({"EX_glc__D_e": [-10.0], GROWTH: 0.5})
    V = complete_fluxes(net, X)
    weights, modes = decompose(net, V)
    assert np.allclose((weights @ modes)[GROWTH], 0.5 * grows)
    assert (abs(S @ modes.T) <= 1e-6 * (abs(S) @ abs(modes.T))).all(axis=None)


@settings(max_examples=40)
@given(st.integers(0, 10**6))
def test_any_steady_state_is_a_sum_of_listed_modes(seed):
    rng = np.random.default_rng(seed)
    S = rng.choice([0, 0, 0, 1, -1, 2, -0.1, 0.3], (4, 10))
    net = Network(S, -rng.integers(2, size=10), 1)
    listed = emlib.elementary_modes(net)
    V = pd.DataFrame(rng.integers(3, size=(3, len(listed))) @ listed.to_numpy())
    V = V.where(V.abs() > 1e-9, 0.0).set_axis(net.reactions, axis=1)
    weights, modes = decompose(net, V)
    assert np.allclose(weights.to_numpy() @ modes.to_numpy(), V)
    assert signs(modes) <= signs(listed) and (weights >= 0).all(axis=None)
    assert np.allclose(weights.to_numpy() @ modes.abs().to_numpy(), V.abs())  # nothing cancels
    assert np.allclose(complete_fluxes(net, V), V)


def test_decompose_refuses_what_is_no_steady_state():
    with pytest.raises(InputError, match="'B' does not balance"):
        decompose(FORK, [[1, 1, 0, 0, 0, 2]])
    with pytest.raises(InputError, match="against the bounds"):
        decompose(FORK, [[-1, -1, 0, 0, 0, -1]])
    with pytest.raises(InputError, match="no value for 'fast'"):
        decompose(FORK, pd.DataFrame({"in": [1.0]}))


def test_decompose_takes_a_table_with_six_digits(pichia):
    V = complete_fluxes(pichia.network, pichia.X).map(lambda value: float(f"{value:.6g}"))
    weights, modes = decompose(pichia.network, V)
    assert np.allclose(weights @ modes, V, atol=1e-4) and signs(modes) <= signs(pichia.modes)


def test_decompositions_are_exact_and_elementary_at_genome_scale(published):
    net = load_genome("published").network
    X = simulate(net, "r_2111", seed=1, samples=3)
    V = complete_fluxes(net, X)
    assert np.allclose(V["r_2111"], X["r_2111"], rtol=0.1)
    weights, modes = decompose(net, V)
    assert np.allclose(weights @ modes, V, atol=1e-7) and not faults(modes[::8], net)


def test_a_solvers_error_is_not_taken_for_rounded_coefficients(user_data):
    net = emlib.read_network(user_data / "human" / "Human-GEM.mat")
    V = complete_fluxes(net, simulate(net, "MAR13082", seed=0, samples=60)[8:9])
    V *= 1 + 1e-10 * np.random.default_rng(0).normal(size=V.shape)
    weights, modes = decompose(net, V)
    assert np.allclose(weights @ modes, V, atol=1e-7) and not faults(modes[::30], net)


@pytest.mark.parametrize("size", [3, 5, 8])
def test_no_list_is_as_good_as_the_list(pichia, size):
    ours = listed = 0
    for seed in range(3):
        X = plant(pichia.modes, size, seed)
        model = PEMA(pichia.network, size).fit(X)
        assert signs(model.loadings_) <= signs(pichia.modes)
        ours += 1 - model.explained_
        listed += 1 - PEMA(pichia.modes, size).fit(X).explained_
    assert ours <= 1.03 * listed


def test_units_and_order_do_not_matter(pichia):
    X = pichia.X.iloc[:, ::2]
    first = PEMA(pichia.network, 4).fit(X, deviations=0.1 * X.abs())
    for other in 1e-6 * X.iloc[::-1, ::-1], 1e5 * X.sample(frac=1, random_state=0):
        second = PEMA(pichia.network, 4).fit(other, deviations=0.1 * other.abs())
        pd.testing.assert_frame_equal(first.loadings_, second.loadings_)
        ratio = other.abs().max(axis=None) / X.abs().max(axis=None)
        assert np.allclose(second.completed_.loc[X.index] / ratio, first.completed_)


def test_hundreds_of_samples_give_the_planted_modes(pichia):
    planted = one_mode_a_substrate(pichia)
    model = PEMA(pichia.network, 3).fit(plant(planted, 3, seed=0, samples=200))
    assert signs(model.loadings_) == signs(planted)


def test_the_number_of_cores_changes_no_digit(coli, monkeypatch):
    def run(cores):
        monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", cores)
        model = PEMA(coli.network, 2).fit(coli.X[:4])
        return model.loadings_, model.completed_, *decompose(coli.network, model.completed_)

    for one, many in zip(run(1), run(3), strict=True):
        pd.testing.assert_frame_equal(one, many, check_exact=True)


def test_samples_together_need_the_uptakes_that_each_needs_alone(core):
    rng = np.random.default_rng(0)
    reactions = ["GLCpts", "FRUpts2", "ACt2r", "SUCCt2_2", "PYRt2"]
    X = pd.DataFrame(rng.choice([5, 8, np.nan], (12, 5)), columns=reactions).assign(CS=4)
    alone = [emlib.needed_uptakes(core, X.loc[[sample]]) for sample in X.index]
    together = emlib.needed_uptakes(core, X)
    assert together == {sample: own for found in alone for sample, own in found.items()}
    assert len({frozenset(own) for own in together.values()}) > 3


def test_a_loop_is_decomposed_but_never_offered():
    X = pd.DataFrame({"in": [1.0, 2], "fast": [9.0, 7], "back": [8.0, 5]})
    assert decompose(FORK, complete_fluxes(FORK, X))[1].index[0] == "1: cycle of fast, back"
    assert PEMA(FORK, 5).fit(X).selected_.tolist() == ["1: A → B"]
    with pytest.raises(InputError, match="No pathway"):
        PEMA(FORK).fit(pd.DataFrame({"in": [0.0], "fast": 1.0, "back": 1.0}))


def one_mode_a_substrate(study):
    uses = study.modes[["EX_glc", "EX_gol", "EX_meoh"]] > 0
    return study.modes.loc[uses[uses.sum(axis=1) == 1].idxmax()]


def test_auto_finds_the_number_of_modes(pichia):
    X = plant(one_mode_a_substrate(pichia), 3, seed=0)
    assert len(PEMA(pichia.network, "auto").fit(X).selected_) == 3


def test_routes_are_less_firm_than_conversions_and_noise_loosens_both(pichia):
    clean, noisy = (
        PEMA(pichia.network, 3).fit(plant(one_mode_a_substrate(pichia), 3, 0, noise)).stability_
        for noise in (0.001, 0.6)
    )
    assert (clean == 1).all(axis=None) and (noisy.route <= noisy.conversion).all()
    assert noisy.route.mean() < 1


def test_a_fit_can_be_stored_and_repeated(pichia):
    model = PEMA(pichia.network).fit(pichia.X)
    for other in pickle.loads(pickle.dumps(model)), clone(model).fit(pichia.X):
        assert np.array_equal(other.transform(pichia.X), model.transform(pichia.X))
    assert not hasattr(PEMA(pichia.modes).fit(pichia.X), "stability_")


def test_clear_errors():
    X = pd.DataFrame({"in": [1.0]})
    with pytest.raises(InputError, match="No reaction of the network can carry"):
        complete_fluxes(Network.from_equations(["in: -> A", "f: A -> B"]), X)
    with pytest.raises(InputError, match="No pathway"):
        PEMA(FORK).fit(-X)
    with pytest.raises(InputError, match="samples that X does not have"):
        complete_fluxes(FORK, X, bounds={"other": {"in": (0, 0)}})
    with pytest.raises(InputError, match="with_bounds"):
        complete_fluxes(FORK, X, bounds={"in": (0, 0)})
    with pytest.raises(InputError, match="negative"):
        complete_fluxes(FORK, X, -X)
    with pytest.raises(InputError, match="n_components"):
        PEMA(FORK, 0).fit(X)


def test_a_needed_uptake_is_opened_unless_the_user_closed_it(core):
    X = pd.DataFrame({"GLCpts": [10.0, 0], "FRUpts2": [0, 8.0], "PFK": 7.0}, ["glc", "fru"])
    needed = {"EX_fru_e": (-1000, 1000), "EX_glc__D_e": (0, 1000)}
    assert emlib.needed_uptakes(core, X) == {"fru": needed}
    assert not emlib.needed_uptakes(core, X[:1])
    assert not emlib.needed_uptakes(core, X[1:], bounds={"fru": {"EX_fru_e": (0, 1)}})


@pytest.mark.parametrize("noise", [0, 0.02, 0.05])
def test_flipped_signs_are_named(noise):
    named, flipped, false = flip_trial(noise)
    assert flipped == 17 and named >= 16 and not false


def test_gerosa(ijo, gerosa):
    X, needed = gerosa
    substrates = {"ACETATE": "ac", "FRUCTOSE": "fru", "GALACTOSE": "gal", "GLYCEROL": "glyc"}
    for sample, name in substrates.items():
        assert set(needed[sample]) == {f"EX_{name}_e", "EX_glc__D_e"}
    assert "GLUCOSE" not in needed
    rich = with_all_uptakes(ijo, needed)
    model = PEMA(rich, 8).fit(X)
    assert model.explained_ >= 0.985 and not faults(model.loadings_, rich)
    for name in "Acetate", "Fructose", "Glucose", "Glycerol", "Pyruvate", "Succinate":
        assert model.selected_.str.contains(f"{name}.*→ biomass").any()
    made = organic_products(model.completed_, ijo).drop(columns=["Acetate", "Succinate"])
    assert made.sum(axis=1).max() < 0.1
    balance = emlib.element_balance(model.loadings_, ijo)
    assert np.allclose(balance["C in"], balance["C out"], rtol=0.01)


def test_ishii(user_data, iaf):
    X = emlib.read_table(user_data / "ishii" / "fluxomics_mmol_per_gDW_per_h.csv", iaf)
    gases, growth = ["EX_co2_e_", "EX_o2_e_"], "Ec_biomass_iAF1260_core_59p81M"
    V = complete_fluxes(iaf, X)
    misfit = misfits(iaf, X, V).abs().mean()
    assert sorted(misfit.index[misfit > 3]) == gases
    assert np.allclose(V[growth], X[growth], rtol=0.05)
    model = PEMA(iaf, 5).fit(X.drop(columns=gases))
    assert model.explained_ >= 0.998 and "→ biomass" in model.selected_[0]
