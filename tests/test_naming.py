import numpy as np
import pandas as pd
import pytest

from emlib import InputError, Network, elementary_modes
from emlib.datasets import load_pichia, pichia_network
from emlib.network.naming import conversions, name_modes


def names(equations):
    return elementary_modes(Network.from_equations(equations.split(";"))).index.tolist()


@pytest.mark.parametrize(
    ("equations", "expected"),
    [
        ("external: O2, CO2, sugar; a: O2 + sugar -> CO2", "sugar + O2 → CO2"),
        ("a: A <-; b: A -> B; c: B ->", "A → B"),
        ("a: -> A + B; b: A + B -> C; c: C ->", "A + B → C"),
        ("external: sugar; a: sugar -> B; c: B ->", "sugar → B"),
        ("external: sugar; a: sugar -> A + B; c: A + B ->", "sugar → ∅"),
        ("a: -> A; b: A -> B + C; Biomass_core: B + C ->", "A → biomass"),
        ("a: -> A; b: A -> B | growth; c: B ->", "A → biomass + B"),
        ("a: -> A; b: A -> B | non-growth maintenance; c: B ->", "A → B"),
        ("a: -> A; b: A -> B + H2O + h_e; c: B ->; d: H2O ->; e: h_e ->", "A → B"),
        ("a: -> H2O; b: H2O -> H+; c: H+ ->", "H2O → H+"),
        ("a: -> A; b: A -> B + H_H; c: B ->; d: H_H ->", "A → B"),
        ("a: -> G; b: G -> H; c: H ->", "G → H"),
        ("a: -> A; b: A ->", "cycle of a, b"),
        ("a: A -> B; b: B -> C; c: C -> D; d: D -> E; e: E -> A", "cycle of a, b, c, d and 1 more"),
    ],
)
def test_name(equations, expected):
    assert names(equations) == [f"1: {expected}"]


def test_metabolites_go_by_their_names():
    net = Network([[1, -1, 0], [0, 1, -1]], 0, 1, metabolite_names=["D-Glucose", "Ethanol"])
    assert elementary_modes(net).index.tolist() == ["1: D-Glucose → Ethanol"]


def test_biomass_species_is_counted_once():
    net = Network.from_equations(["a: -> A", "biomass: 2 A -> Biomass_c", "EX: Biomass_c ->"])
    assert conversions(elementary_modes(net), net).iloc[0].to_dict() == {"biomass": 0.5, "A": -1}


def test_species_that_cancels_has_not_moved():
    net = Network.from_equations(
        ["external: A, B, X", "a: A + 0.3 X -> M", "b: M -> N + 0.1 X", "c: N -> B + 0.2 X"]
    )
    assert elementary_modes(net).index.tolist() == ["1: A → B"]


def test_conversions_conserve_carbon():
    net = pichia_network()
    made = conversions(elementary_modes(net), net)
    carbon = pd.Series(
        {"glucose": 6, "glycerol": 3, "methanol": 1, "CO2": 1, "ethanol": 2, "citrate": 6}
        | {"pyruvate": 3, "O2": 0}
    )
    catabolic = made[made["biomass"] == 0]
    assert len(catabolic) > 10
    np.testing.assert_allclose(catabolic[carbon.index] @ carbon, 0, atol=1e-12)


def test_labels_follow_the_rows_and_not_the_columns():
    net = pichia_network()
    modes = elementary_modes(net)
    labels = name_modes(modes.iloc[::-1, ::-1] * 7, net)
    assert labels.name == "mode"
    assert labels.tolist() == [
        f"{number}: {label.partition(': ')[2]}" for number, label in enumerate(modes.index[::-1], 1)
    ]


def test_published_modes(published):
    study = load_pichia("published")
    assert name_modes(study.modes, study.network)[12] == "13: glucose + O2 → citrate"


def test_bad_modes():
    net = pichia_network()
    modes = elementary_modes(net)
    with pytest.raises(InputError, match="'HK'"):
        name_modes(modes.drop(columns="HK"), net)
    with pytest.raises(InputError, match="finite"):
        name_modes(modes * np.nan, net)
