"""One analysis, in memory."""

import numpy as np
import pandas as pd
import pytest

import emlib
from emlib import InputError, Network, run_analysis
from emlib.analysis.strength import correlations, strength
from emlib.analysis.units import refuse_mixed_units
from emlib.datasets import load_pichia

YEAST = Network.from_equations("""
    external: glucose, O2, CO2, ethanol, glycerol
    uptake: glucose -> 2 PYR
    ferment: PYR -> ethanol + CO2
    spill: PYR -> glycerol
    respire: PYR + 3 O2 -> 3 CO2
""")


def oxygen_series(count=12, seed=0):
    """Glycerol and ethanol are made only as oxygen runs out."""
    rng = np.random.default_rng(seed)
    air = np.linspace(0, 1, count)
    X = pd.DataFrame({"ferment": 2 * (1 - air), "spill": 0.4 * (1 - air), "respire": 9 * air})
    X["uptake"] = X.sum(axis=1) / 2
    X *= 1 + 0.01 * rng.normal(size=X.shape)
    X.index = [f"s{number}" for number in range(count)]
    sheet = pd.DataFrame({"air": air, "group": np.where(air > 0.5, "high", "low")}, X.index)
    return X, sheet


def gerosa(user_data):
    stem = user_data / "gerosa/MFA_Gerosa_et_al_2015"
    return pd.read_csv(f"{stem}.csv", index_col=0).T, f"{stem}_deviations.csv"


def ishii(user_data):
    return pd.read_csv(user_data / "ishii/fluxomics_mmol_per_gDW_per_h.csv", index_col=0).T


def test_a_dataframe_keeps_every_sample_and_every_digit():
    X = oxygen_series(4)[0].set_axis(["average", "SD", "1,5", "pvalue"])
    before = X.copy()
    analysis = run_analysis(YEAST, X)
    assert (analysis.X[X.columns].to_numpy() == X.to_numpy()).all()
    assert list(analysis.scores.index) == list(X.index)
    pd.testing.assert_frame_equal(X, before)


@pytest.mark.parametrize("factor", [1000, 1 / 1000])
def test_a_sample_in_other_units_is_refused_by_name(factor):
    study = load_pichia(noise=0.02)
    for name in study.X.index[::3]:
        X = study.X.mul(np.where(study.X.index == name, factor, 1), axis=0)
        way = "larger" if factor > 1 else "smaller"
        with pytest.raises(InputError, match=rf"of '{name}' are about .* {way}.*same_units"):
            run_analysis(study.network, X)
    assert len(run_analysis(study.network, X, same_units=True).X) == len(X)


def test_a_batch_in_other_units_is_refused_and_a_thin_sample_is_not():
    X = load_pichia(noise=0.02).X.copy()
    thin = X.copy()
    thin.iloc[0] = np.where(X.columns == X.iloc[0].abs().idxmin(), X.iloc[0], np.nan)
    thin.iloc[1] = 0
    refuse_mixed_units(thin)
    X.iloc[:5] *= 1000
    with pytest.raises(InputError, match="and 1 more are about"):
        refuse_mixed_units(X)


def test_growth_rates_and_substrates_are_no_slip_of_units(user_data):
    for X in ishii(user_data), gerosa(user_data)[0]:
        refuse_mixed_units(X)
        sizes = X.abs().sum(axis=1)
        refuse_mixed_units(X.loc[[sizes.idxmin(), sizes.idxmax()]])
        for name in X.index:
            for factor in 1000, 0.001:
                with pytest.raises(InputError, match=f"of '{name}' are"):
                    refuse_mixed_units(X.mul(np.where(X.index == name, factor, 1), axis=0))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_components": 0}, "`n_components=` must be a whole"),
        ({"n_components": 5}, "`n_components=` must be a whole number from 1 to 4"),
        ({"n_pathways": 1.5}, "`n_pathways=` must be a whole"),
        ({"lam": -1}, "`lam=`"),
        ({"lam": "0,1"}, "`lam=`"),
        ({"scale": "log2"}, "holds fluxes"),
        ({"compare": "strain"}, "with the column 'strain'. It has 'air', 'group'"),
        ({"compare": "air", "samples": None}, "Give one with `samples=`"),
    ],
)
def test_bad_choices(options, message):
    X, sheet = oxygen_series()
    with pytest.raises(InputError, match=message):
        run_analysis(YEAST, X, **{"samples": sheet} | options)


def test_correlations_are_pearsons_over_the_samples_that_have_both():
    rng = np.random.default_rng(0)
    values = pd.DataFrame(rng.normal(size=(9, 5))).mask(rng.random((9, 5)) < 0.2).assign(flat=0.1)
    scores = pd.DataFrame(rng.normal(size=(9, 2))).mask(np.eye(9, 2) > 0)
    found = correlations(values, scores)
    for number in scores:
        expected = values.drop(columns="flat").corrwith(scores[number])
        np.testing.assert_allclose(found[number].drop("flat"), expected)
    assert found.loc["flat"].isna().all()


@pytest.mark.parametrize("shape", [(3, 20), (6, 40), (30, 8)])
def test_the_best_component_of_pure_noise_is_seldom_above_noise(shape):
    rng, findings = np.random.default_rng(1), 0
    for _ in range(100):
        noise = rng.standard_t(4, shape) * rng.lognormal(size=shape[1])
        best = np.linalg.svd(noise - noise.mean(0))[0][:, :1]
        findings += strength(pd.DataFrame(noise), pd.DataFrame(best))["above noise"].any()
    assert findings <= 5


def test_two_patterns_are_above_noise_and_a_third_is_not():
    rng, found = np.random.default_rng(2), []
    for _ in range(20):
        X = rng.normal(size=(15, 2)) @ rng.normal(size=(2, 40)) + 0.4 * rng.normal(size=(15, 40))
        scores = np.linalg.svd(X - X.mean(0))[0][:, :3]
        found.append(strength(pd.DataFrame(X), pd.DataFrame(scores))["above noise"])
    assert (np.sum(found, axis=0) >= [20, 20, 0]).all() and np.sum(found, axis=0)[2] <= 2


def test_glycerol_is_on_the_side_without_oxygen():
    X, sheet = oxygen_series()
    analysis = run_analysis(YEAST, X, n_components=1)
    assert analysis.scores[1].corr(sheet["air"]) > 0.99
    trends = analysis.trends(1)
    assert trends["trend"].to_dict() == {
        "respire": "rises", "uptake": "rises", "ferment": "falls", "spill": "falls"
    }  # fmt: skip
    assert trends["loading"]["spill"] >= 0  # which is why the loading cannot be read as a trend


def assert_trends_are_true(analysis):
    for number, score in analysis.scores.items():
        for reaction, trend in analysis.trends(number)["trend"].items():
            flux = analysis.X[reaction]
            size = flux * np.sign(flux.sum())
            r = {"rises": size, "falls": -size, "shifts forward": flux, "shifts backward": -flux}
            assert r[trend].corr(score) > 0.499 if trend in r else abs(flux.corr(score)) < 0.501


def test_each_trend_agrees_with_its_correlation():
    study = load_pichia(noise=0.05)
    assert_trends_are_true(run_analysis(study.network, study.X.iloc[:, ::2]))


def warnings(analysis):
    return set(analysis.check.findings.query("status == 'warning'")["check"])


def test_pathways_weights_and_sets_rebuild_the_fluxes():
    X, sheet = oxygen_series()
    sets = {"no air": ["ferment", "spill"], "air": ["respire"]}
    analysis = run_analysis(YEAST, X, samples=sheet, compare="group", pathways=sets)
    names = analysis.pathways.index
    assert [name.split(" → ")[1] for name in names] == ["CO2", "ethanol + CO2", "glycerol"]
    np.testing.assert_allclose(analysis.pathways["uptake"], 1)
    np.testing.assert_allclose(analysis.weights[names[0]], X["respire"] / 2, 0.03, 0.02)
    np.testing.assert_allclose(analysis.set_fluxes["air"], X["respire"], 0.05)
    np.testing.assert_allclose(analysis.shares.sum(axis=1), 1)
    assert analysis.explained["pathways"] > 0.999 > 0.96 > analysis.explained["one profile"]
    found = analysis.comparison.loc["high against low"]
    assert np.sign(found.loc["pathway", "effect"]).tolist() == [1, -1, -1]
    assert (found["q"] < 0.01).all() and analysis.misfits.empty and not warnings(analysis)


def test_shuffled_labels_seldom_give_a_finding():
    study = load_pichia(noise=0.02)
    analysis = run_analysis(study.network, study.X, samples=study.samples, compare="substrate")
    assert (analysis.comparison["q"] <= 0.05).any()
    rng, findings = np.random.default_rng(0), 0
    for run in range(100):
        labels = [study.samples["substrate"], ["a", "b"] * 6, np.arange(12.0)][run % 3]
        analysis.groups = pd.Series(rng.permutation(labels), study.X.index, name="label")
        del analysis.comparison
        findings += (analysis.comparison["q"] <= 0.05).any()
    assert findings <= 5


def test_pure_noise_seldom_gives_a_finding():
    rng, findings = np.random.default_rng(0), 0
    sheet = oxygen_series(8)[1]
    for _ in range(40):
        X = pd.DataFrame(rng.normal(5, 1, (8, 3)), sheet.index, ["ferment", "spill", "respire"])
        analysis = run_analysis(YEAST, X, samples=sheet, compare="group", n_pathways=3)
        strong = analysis.strength["above noise"].any()
        findings += np.array([strong, (analysis.comparison["q"] <= 0.05).any()], int)
    assert (findings <= 2).all()


MEDIA = Network.from_equations("""
    EX_glc: glc <->
    EX_ac: ac ->
    glycolysis: glc -> 2 accoa
    acs: ac <-> accoa
    tca: accoa ->
""")
GROWN = pd.DataFrame({"glycolysis": [1, 0, 2], "acs": [-0.5, 3, 0]}, ["glc", "ac", "ko"])


def test_a_closed_uptake_is_opened_for_the_samples_that_need_it():
    analysis = run_analysis(MEDIA, GROWN)
    assert {key: list(own) for key, own in analysis.opened.items()} == {"ac": ["EX_glc", "EX_ac"]}
    assert (
        "opened: EX_ac for 'ac'" in analysis.check.findings.set_index("check")["detail"]["uptakes"]
    )
    assert "were closed: EX_glc for 'ac'" in repr(analysis.check).replace("\n" + 8 * " ", "")
    assert analysis.completed["EX_ac"].tolist() == pytest.approx([0.5, -3, 0], abs=1e-6)


def test_the_users_bounds_hold():
    closed = run_analysis(MEDIA, GROWN, bounds={"EX_ac": (0, 1000)})
    assert not closed.opened and (closed.completed["EX_ac"] >= 0).all()
    assert closed.misfits[["sample", "reaction"]].to_numpy().tolist() == [["ac", "acs"]]
    rows = pd.DataFrame({"sample": ["ko"], "reaction": ["tca"], "lower": [0], "upper": [0]})
    analysis = run_analysis(MEDIA, GROWN.replace({"acs": {0: np.nan}}), bounds=rows)
    rebuilt = analysis.weights @ analysis.pathways
    for fluxes in analysis.completed, rebuilt:
        assert fluxes["tca"]["ko"] == 0 < fluxes["tca"]["glc"]
    assert "bounds" not in warnings(analysis) and set(analysis.inferred) == {"ac", "accoa"}
    assert "bounds" in warnings(run_analysis(MEDIA, GROWN, bounds={"glc": {"acs": (0, 0)}}))
    assert analysis.settings["bounds set"] == "tca from 0 to 0 in ko"


def test_bounds_as_dicts_and_samples_on_two_levels():
    X = GROWN.set_axis(pd.MultiIndex.from_tuples([("wt", 1), ("wt", 2), ("ko", 1)]))
    analysis = run_analysis(MEDIA, X, bounds={"acs": (-np.inf, 9), "ko 1": {"tca": (0, 0)}})
    assert analysis.experiment.bounds == {None: {"acs": (-np.inf, 9)}, "ko 1": {"tca": (0, 0)}}
    assert run_analysis(MEDIA, X, bounds={}).experiment.bounds == {}
    with pytest.raises(InputError, match="two numbers"):
        run_analysis(MEDIA, X, bounds={"tca": 0})


def test_a_sample_with_no_value_gets_no_result():
    X = oxygen_series()[0]
    X.iloc[3] = np.nan
    analysis = run_analysis(YEAST, X)
    assert "gaps" in warnings(analysis)
    for table in analysis.scores, analysis.weights, analysis.shares, analysis.completed:
        assert table.isna().all(axis=1).tolist() == [row == 3 for row in range(12)]


@pytest.mark.parametrize("seed", range(4))
def test_the_example_raises_no_warning(tmp_path, seed):
    files = emlib.datasets.write_example(tmp_path, seed)
    assert not warnings(run_analysis(files["model"], files["fluxes"], rename=files["rename"]))


def assert_no_mass_is_made(analysis):
    for table in analysis.loadings, analysis.pathways:
        atoms = emlib.element_balance(table, analysis.net)
        np.testing.assert_allclose(atoms["C out"], atoms["C in"], 1e-3, 1e-4)


def test_gerosa_grows_on_its_substrates_despite_two_signs(user_data, ijo):
    X, deviations = gerosa(user_data)
    analysis = run_analysis(ijo, X, deviations=deviations, n_pathways=8)
    assert {"uptakes", "signs"} <= warnings(analysis)
    assert set(analysis.check.doubtful_signs.index) == {"RPI", "SUCOAS"}
    assert "EX_ac_e" in analysis.opened["ACETATE"] and "GLUCOSE" not in analysis.opened
    for sample, name in analysis.shares.idxmax(axis=1).items():
        taken, made = name.upper().split(" → ")
        assert sample in taken and "BIOMASS" in made
    first = analysis.scores[1]
    sugars, acids = first[["GLUCOSE", "FRUCTOSE"]], first[["ACETATE", "PYRUVATE", "SUCCINATE"]]
    assert sugars.min() > acids.max() or sugars.max() < acids.min()
    assert analysis.strength["above noise"][1]
    assert_no_mass_is_made(analysis)
    assert_trends_are_true(analysis)


def test_ishiis_gas_rates_invent_no_product(user_data, iaf):
    X = ishii(user_data)
    analysis = run_analysis(iaf, X, n_pathways=5)
    assert set(analysis.set_aside) == {"EX_o2_e_", "EX_co2_e_"} and warnings(analysis) == {"fit"}
    assert analysis.explained["pathways"] > 0.995
    rebuilt, growth = analysis.weights @ analysis.pathways, X["R_Ec_biomass_iAF1260_core_59p81M"]
    assert not rebuilt["EX_succ_e_"].any()
    assert any("Acetate" in name for name in analysis.pathways.index)
    assert rebuilt[growth.name[2:]].corr(growth) > 0.95
    assert analysis.scores[1].corr(growth) > 0.9
    assert_no_mass_is_made(analysis)
    assert_trends_are_true(analysis)


def test_a_reaction_in_two_subsystems_counts_in_both():
    net = emlib.Network([[1, -1]], 0, 1, ["in", "out"], subsystems=["Uptake; Sugars", "Sugars"])
    analysis = emlib.run_analysis(net, pd.DataFrame({"in": [1.0, 2.0], "out": [1.0, 2.0]}))
    assert analysis.sets == {"Sugars": ["in", "out"], "Uptake": ["in"]}
    shares = emlib.evaluation.subsystem_shares(analysis.loadings, net)[1]
    assert shares.to_dict() == pytest.approx({"Sugars": 1, "Uptake": 0.5})
