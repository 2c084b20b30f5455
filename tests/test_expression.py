import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from emlib import InputError, LimitError, Network, map_expression
from emlib.datasets import load_genome
from emlib.network.expression import guess_scale
from emlib.network.rules import MAX_RULE_NESTING, genes_in

NAN = np.nan


def network(*rules):
    return Network(np.zeros((1, len(rules))), 0, 1, rules=rules)


def value(rule, scale="auto", **genes):
    return map_expression(pd.DataFrame([genes]), network(rule), scale).iloc[0, 0]


def test_the_published_reaction_values(published):
    study = load_genome("published")
    with pytest.warns(UserWarning, match="looks like logarithms"):
        X = map_expression(study.genes, study.network)
    assert X.shape == (50, 2303)
    pd.testing.assert_frame_equal(X, study.X, rtol=1e-12)
    assert guess_scale(study.genes) == "log2"


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ("a and b", 2),
        ("a OR b", 5),
        ("a or b and c", 5),
        ("(a or b)AND(c)", 5),
        ("a && b || c", 9),
        ("a or a", 2),
        ("c and absent", 7),
        ("c and empty", 7),
        ("(absent or empty) and c", 7),
        ("(absent and empty) or c", 7),
    ],
)
def test_rules(rule, expected):
    assert value(rule, a=2, b=3, c=7, empty=NAN) == expected


def test_only_reactions_with_a_value_come_back():
    genes = pd.DataFrame({"a": [1, NAN], "b": [NAN, NAN], "note": ["x", "y"]}, ["s", "t"])
    before = genes.copy()
    X = map_expression(genes, network("a or b", "b", "", "c", "a and b"))
    assert X.columns.tolist() == ["R1", "R5"]
    np.testing.assert_array_equal(X, [[1, 1], [NAN, NAN]])
    pd.testing.assert_frame_equal(genes, before)


TREES = st.recursive(
    st.sampled_from("abcde"),
    lambda parts: st.tuples(st.sampled_from([min, sum]), st.lists(parts, min_size=2, max_size=3)),
    max_leaves=8,
)


@given(TREES, st.integers(0, 1000))
def test_any_rule_agrees_with_plain_recursion_on_every_scale(tree, seed):
    def text(tree):
        if isinstance(tree, str):
            return tree
        return "(" + (" and " if tree[0] is min else " or ").join(map(text, tree[1])) + ")"

    def distinct(tree):
        if isinstance(tree, str):
            return tree
        parts = tuple(dict.fromkeys(map(distinct, tree[1])))
        return parts[0] if len(parts) == 1 else (tree[0], parts)

    def plain(tree, row):
        if isinstance(tree, str):
            return row[tree]
        known = [found for part in tree[1] if not np.isnan(found := plain(part, row))]
        return tree[0](known) if known else NAN

    rng = np.random.default_rng(seed)
    genes = pd.DataFrame(rng.lognormal(0, 2, (6, 5)), columns=list("abcde"))
    genes.iloc[1:] = genes.iloc[1:].mask(rng.random((5, 5)) < 0.4)
    expected = np.array([plain(distinct(tree), row) for _, row in genes.iterrows()])
    scales = {"linear": np.abs, "log2": np.log2, "log10": np.log10, "ln": np.log, "log1p": np.log1p}
    for scale, transform in scales.items():
        X = map_expression(transform(genes), network(text(tree)), scale)
        np.testing.assert_allclose(X["R1"], transform(expected), atol=1e-12)


def test_negative_values_are_taken_for_logarithms():
    assert value("a or b", a=-1, b=-1) == pytest.approx(0)


def test_silent_isoenzymes_stay_silent_with_a_pseudocount():
    assert value("a or b", "log2p1", a=0, b=0) == 0


def test_guess_scale():
    abundances = np.random.default_rng(0).lognormal(3, 2, (5, 1000))
    for linear in (abundances, abundances / abundances.max() * 20, abundances * 1e-9):
        assert guess_scale(linear) == "linear"
    for logarithms in (np.log2(abundances), np.log2(abundances + 1)):
        assert guess_scale(logarithms) == "log2"


def test_odd_gene_ids():
    ids = ["tL(CAA)A", "HGNC:12.1", "4-b", "26", "import", "a'b", "oregano", "<b>"]
    rule = f"({' or '.join(ids)})"
    assert genes_in([rule]) == ids
    assert value(rule, **dict.fromkeys(ids, 1)) == len(ids)


@pytest.mark.parametrize(
    ("rule", "scale", "genes", "message"),
    [
        ("a or", "auto", {"a": 1}, "'R1'.*ends too early"),
        ("(a", "auto", {"a": 1}, "ends too early"),
        ("a)", "auto", {"a": 1}, "never opened"),
        ("a b", "auto", {"a": 1}, "before 'b'"),
        ("", "auto", {"a": 1}, "no gene rules"),
        ("a", "auto", {"x": 1}, "table has 'x'.*model has 'a'"),
        ("a", "auto", {"a": np.inf}, "infinite"),
        ("a", "log", {"a": 1}, "scale must be"),
        ("a", "linear", {"a": -1}, "cannot be negative"),
        ("a", "log2", {"a": 5000}, "too large"),
        ("a or b", "auto", {"a": -999, "b": 5000}, "neither"),
    ],
)
def test_bad_input(rule, scale, genes, message):
    with pytest.raises(InputError, match=message):
        value(rule, scale, **genes)


def test_nesting_limit():
    def nested(depth):
        return "(a or b and " * depth + "a" + ")" * depth

    assert value(nested(MAX_RULE_NESTING), a=1, b=1) == 2
    with pytest.raises(LimitError, match="nest"):
        value(nested(MAX_RULE_NESTING + 1), a=1)


def test_a_gap_does_not_pass_for_a_change_when_samples_must_be_comparable():
    net = Network([[1, 1, 1]], 0, 1, rules=["major or minor", "minor or trace", "minor and absent"])
    genes = pd.DataFrame(
        {"major": [90, 90, np.nan], "minor": [10, 10, 10], "trace": [1, 1, np.nan]}
    )
    assert map_expression(genes, net).iloc[2].tolist() == [10, 10, 10]
    X = map_expression(genes, net, comparable=True)
    np.testing.assert_array_equal(X, [[100, 11, 10], [100, 11, 10], [np.nan, 10, 10]])
