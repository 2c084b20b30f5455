import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from emlib import InputError, LimitError, Network
from emlib.network import records

SPECIES = st.sampled_from(["A", "G6P", "3PG", "NAD+", "H+", "glc[e]", "C16:0", "α-KG", "1,3BPG"])
VALUES = {"": 1, "2": 2, "0.5": 0.5, ".25": 0.25, "1/4": 0.25, "1e-3": 1e-3}
SIDES = st.lists(st.tuples(st.sampled_from(list(VALUES)), SPECIES), max_size=3)
ARROWS = {"->": (0, 1), "=>": (0, 1), "→": (0, 1), "<->": (1, 1), "⇌": (1, 1), "<-": (1, 0)}
EQUATIONS = st.tuples(SIDES, st.sampled_from(list(ARROWS)), SIDES).filter(lambda e: e[0] or e[2])


@given(
    st.lists(EQUATIONS, min_size=1, max_size=5),
    st.sampled_from([" ", "   ", "\t", "\u00a0"]),
    st.sampled_from(["\n", "\r\n", "  # a remark\n\n"]),
)
def test_written_equations_parse_to_their_coefficients(equations, space, end):
    def side(terms):
        return " + ".join(f"{amount} {species}" for amount, species in terms)

    lines = [f"R{i}: {side(a)} {arrow} {side(b)}" for i, (a, arrow, b) in enumerate(equations)]
    net = Network.from_equations(end.join(lines).replace(" ", space))
    expected = net.to_frame() * 0
    for column, (left, arrow, right) in enumerate(equations):
        for sign, terms in ((-1, left), (1, right)):
            for amount, species in terms:
                expected.loc[species, f"R{column}"] += sign * VALUES[amount]
        assert (net.backward[column], net.forward[column]) == ARROWS[arrow]
    np.testing.assert_allclose(net.to_frame(), expected, atol=1e-12)


@given(st.text() | st.lists(st.sampled_from([*"AB2.0/+:|#[]\n ", "->", " + ", "R: "])).map("".join))
def test_any_text_gives_a_network_or_an_input_error(text):
    try:
        net = Network.from_equations(text)
    except InputError as error:
        assert len(str(error)) < 1500
    else:
        assert len(net.reactions) <= text.count(":")


def test_names_subsystems_rules_and_external_species():
    net = Network.from_equations(
        "\ufeffexternal: glc, CO2\n[Uptake]\nin: glc -> 2 A | import | a | b\n[Rest]\nout: A -> CO2"
    )
    assert net.to_frame().to_dict() == {"in": {"A": 2}, "out": {"A": -1}}
    assert net.external == {"in": {"glc": -1}, "out": {"CO2": 1}}
    assert net.names.tolist() == ["import", "out"]
    assert net.subsystems.tolist() == ["Uptake", "Rest"]
    assert net.rules.tolist() == ["a | b", ""]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("R: A+B -> C", "Line 2.*'A\\+B' is not a term"),
        ("R: A + -> C", "Line 2.*not a term"),
        ("R: 0,5 A -> C", "Line 2.*not a term"),
        ("R: 2 + A -> C", "Line 2.*not a term"),
        ("R: A ->> C", "Line 2.*not a term"),
        ("R: -1 A -> C", "Line 2.*not a term"),
        ("R: 2A -> C", "write '2 A'"),
        ("R: A -> B -> C", "Line 2.*one arrow"),
        ("A -> B", "Line 2.*id: left"),
        ("R: ->", "Line 2.*empty"),
        ("in: A -> B", "Line 2.*id of its own"),
        ("external: a", "external but occur nowhere: 'a'"),
    ],
)
def test_slips_are_refused(line, message):
    with pytest.raises(InputError, match=message):
        Network.from_equations(["in: -> A", line])


def test_too_many_reactions_are_refused():
    with pytest.raises(LimitError, match="100,000"):
        Network.from_equations(f"R{i}: -> A" for i in range(records.MAX_REACTIONS + 1))
