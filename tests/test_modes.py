import _thread
import copy
from importlib.resources import files
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from emlib import InputError, LimitError, Network, elementary_modes, read_network
from emlib.datasets import load_pichia, load_saccharomyces, pichia_network
from emlib.network.enumeration import adjacency, budget

BUNDLED = files("cobra") / "data"


def patterns(modes):
    """The signed supports as a sorted list, so that a duplicate would show."""
    return sorted(map(bytes, np.sign(np.asarray(modes)).astype(np.int8)))


def brute_force(net):
    """Try every set of reactions: a mode is the only steady state on its own support."""
    S = net.stoichiometry.toarray()
    found = []
    for size in range(1, min(len(S) + 1, S.shape[1]) + 1):
        supports = np.array(list(combinations(range(S.shape[1]), size)))
        _, singular, axes = np.linalg.svd(S.T[supports].mT)
        single = (singular > 1e-13).sum(axis=1) == size - 1
        for support, kernel in zip(supports[single], axes[single, -1], strict=True):
            if (np.abs(kernel) > 1e-10).all():
                v = np.zeros(S.shape[1])
                v[support] = kernel / np.abs(kernel).max()
                found += [
                    u for u in (v, -v) if net.forward[u > 0].all() & net.backward[u < 0].all()
                ]
    return np.reshape(found, (-1, S.shape[1]))


def random_network(rng, coefficients):
    shape = rng.integers(1, 6), rng.integers(4, 11)
    S = rng.choice(coefficients, shape) * rng.choice([-1, 0, 1], shape, p=[0.25, 0.5, 0.25])
    bounds = rng.choice([(0, 9), (-9, 9), (-9, 0), (0, 0)], shape[1], p=[0.5, 0.3, 0.15, 0.05])
    return Network(S, *bounds.T)


def with_matrix(net, S):
    return Network(S, net.lower, net.upper, net.reactions)


def parallel_steps(count):
    """A pathway of `count` steps with two enzymes each, which has 2 ** count modes."""
    return Network(np.repeat(np.eye(count - 1, count) - np.eye(count - 1, count, 1), 2, 1), 0, 1)


@pytest.fixture(scope="module")
def core():
    return read_network(BUNDLED / "textbook.xml.gz")


@pytest.fixture(scope="module")
def anaerobic(core):
    closed = core.reactions.isin(["EX_o2_e", "EX_acald_e", "EX_pyr_e"])
    return Network(core.to_frame(), core.lower * ~closed, core.upper * ~closed)


@pytest.mark.parametrize(
    "coefficients", [[1], [1, 2, 3], [0.1, 0.2, 0.3, 1 / 3, 1, 5.981], [1, np.pi, np.sqrt(2)]]
)
def test_matches_brute_force(coefficients):
    rng = np.random.default_rng(0)
    total = 0
    for _ in range(60):
        net = random_network(rng, coefficients)
        modes, expected = elementary_modes(net).to_numpy(), brute_force(net)
        assert patterns(modes) == patterns(expected)
        ours, theirs = (m[np.lexsort(np.sign(m).T)] for m in (modes, expected))
        np.testing.assert_allclose(ours, theirs, rtol=1e-8)
        total += len(modes)
    assert total > 300


@given(st.integers(0, 10**6), st.booleans())
def test_scaling_rows_and_columns_changes_no_support(seed, decimal):
    rng = np.random.default_rng(seed)
    net = random_network(rng, [1, 1, 2, 0.5, 0.0709])
    rows, columns = (rng.uniform(-12, 12, size) for size in net.stoichiometry.shape)
    if decimal:
        rows, columns = rows.round(), columns.round()
    scaled = with_matrix(net, 10 ** rows[:, None] * net.stoichiometry.toarray() * 10**columns)
    assert patterns(elementary_modes(scaled)) == patterns(elementary_modes(net))


def test_scaled_biomass_network_has_the_same_modes(anaerobic):
    rng = np.random.default_rng(0)
    rows, columns = 10 ** rng.uniform(-8, 8, (72, 1)), 10 ** rng.uniform(-8, 8, 95)
    scaled = with_matrix(anaerobic, rows * anaerobic.stoichiometry.toarray() * columns)
    modes = elementary_modes(scaled).to_numpy() * columns
    modes /= np.abs(modes).max(axis=1, keepdims=True)
    np.testing.assert_allclose(modes, elementary_modes(anaerobic), rtol=1e-9)


def test_rounded_redundant_rows_add_no_constraint():
    net = pichia_network()
    S = net.stoichiometry.toarray()
    sums = np.random.default_rng(0).random((3, len(S))) @ S
    assert patterns(elementary_modes(with_matrix(net, np.vstack([sums, S])))) == patterns(
        elementary_modes(net)
    )


def test_order_of_reactions_and_metabolites_changes_no_mode(anaerobic):
    rng = np.random.default_rng(0)
    order = rng.permutation(95)
    S = anaerobic.to_frame().iloc[rng.permutation(72), order]
    shuffled = elementary_modes(Network(S, anaerobic.lower[order], anaerobic.upper[order]))
    assert patterns(shuffled[anaerobic.reactions]) == patterns(elementary_modes(anaerobic))


@pytest.mark.parametrize(("a", "b"), [(0.1, 0.2), (1 / 3, 1 / 7), (np.pi, np.e / 10)])
def test_conserved_carrier_survives_rounding(a, b):
    # Growth takes two loaded carriers and returns the free one.
    S = [[1, 0, -a], [0, 1, -b], [-1, -1, a + b]]
    (mode,) = elementary_modes(Network(S, 0, 1)).to_numpy()
    np.testing.assert_allclose(mode / mode[2], [a, b, 1])


@pytest.mark.parametrize("gap", [1e-6, 1e-10, 1e-13])
def test_tiny_written_differences_count(gap):
    net = Network([[1, -1, 0], [1 + gap, -1, -1]], 0, 1)
    np.testing.assert_allclose(elementary_modes(net), [[1, 1, gap]], rtol=1e-2)
    assert elementary_modes(Network([[1, -1], [1 + gap, -1]], 0, 1)).empty


def test_refuses_to_let_rounding_decide():
    with pytest.raises(InputError, match="rounding would decide"):
        elementary_modes(Network([[1, -1], [1 + np.pi * 1e-11, -1]], 0, 1))


def test_refuses_rounding_that_cancellation_has_amplified():
    # The last balance is the sum of the others. Its rounding error is 1e-8 of the trace term.
    bulk, trace = 20 * np.pi, np.e * 1e-7
    S = [[0, 1, -trace], [1, 0, -bulk], [1, 1, -(bulk + trace)]]
    with pytest.raises(InputError, match="rounding would decide"):
        elementary_modes(Network(S, 0, 1))


@pytest.mark.parametrize("factor", [1e-20, 1e20])
def test_refuses_fluxes_beyond_floats(factor):
    with pytest.raises(InputError, match="orders of magnitude"):
        elementary_modes(Network(np.eye(20, 21) * factor - np.eye(20, 21, 1), 0, 1))


def test_directions():
    net = Network.from_equations("""
        uptake: A <-
        isomerase: B <-> A
        export: B ->
        no_source: C -> A
        dead_end: A <-> D
        left: E <->
        right: E <->
    """)
    expected = [[0, 0, 0, 0, 0, 1, -1], [0, 0, 0, 0, 0, -1, 1], [-1, -1, 1, 0, 0, 0, 0]]
    np.testing.assert_array_equal(elementary_modes(net), expected)


@pytest.mark.parametrize(("S", "upper"), [([[1, 1]], 1), ([[1, -1]], 0), (np.eye(2), 1)])
def test_no_modes(S, upper):
    modes = elementary_modes(Network(S, 0, upper))
    assert modes.shape == (0, 2)
    assert modes.index.name == "mode"


def test_no_metabolites():
    modes = elementary_modes(Network(np.empty((0, 2)), [0, -1], 1))
    np.testing.assert_array_equal(modes, [[1, 0], [0, 1], [0, -1]])


def test_form_of_the_result():
    net = pichia_network()
    before = copy.deepcopy(net)
    modes = elementary_modes(net)
    assert modes.shape == (98, 44)
    assert modes.columns.equals(net.reactions)
    assert (modes.abs().max(axis=1) == 1).all()
    assert (modes != 0).sum(axis=1).is_monotonic_increasing
    assert not np.signbit(modes.to_numpy()[modes == 0]).any()
    assert net.to_frame().equals(before.to_frame())
    assert net.external == before.external


def test_threads_and_chunks_change_nothing(anaerobic, monkeypatch):
    expected = elementary_modes(anaerobic)
    monkeypatch.setattr(adjacency, "_PAIRS_PER_CALL", 50_000)
    monkeypatch.setattr(adjacency.numba.config, "NUMBA_NUM_THREADS", 3)
    pd.testing.assert_frame_equal(elementary_modes(anaerobic), expected, check_exact=True)


def test_published_networks(published):
    for study, count in [(load_pichia("published"), 98), (load_saccharomyces(), 1182)]:
        modes = elementary_modes(study.network)
        assert len(modes) == count
        assert patterns(modes) == patterns(study.modes.round(9))
    assert len(elementary_modes(load_pichia("published", corrected=False).network)) == 1
    assert len(elementary_modes(load_saccharomyces(corrected=False).network)) == 717


def test_e_coli_core(core):
    modes = elementary_modes(core).to_numpy()
    S = core.stoichiometry.toarray()
    assert len(set(patterns(modes))) == len(modes) == 100_274
    assert np.abs(modes @ S.T).max() < 1e-12
    assert (modes[:, ~core.backward] >= 0).all()
    for mode in modes[::1000]:
        assert np.linalg.matrix_rank(S[:, mode != 0]) == np.count_nonzero(mode) - 1


def test_supports_longer_than_a_word():
    net = Network(sparse.block_diag([pichia_network().stoichiometry] * 5), 0, 1)
    net.lower = np.tile(pichia_network().lower, 5)
    expected = sparse.block_diag([elementary_modes(pichia_network()).to_numpy()] * 5).toarray()
    assert patterns(elementary_modes(net)) == patterns(expected)


def test_max_modes_is_inclusive():
    assert len(elementary_modes(parallel_steps(10), max_modes=1024)) == 1024
    with pytest.raises(LimitError, match="has more than 1,023 elementary modes"):
        elementary_modes(parallel_steps(10), max_modes=1023)


@pytest.mark.parametrize("max_modes", [0, -1, 2.5, None, "10"])
def test_bad_max_modes(max_modes):
    with pytest.raises(InputError, match="max_modes"):
        elementary_modes(parallel_steps(2), max_modes=max_modes)


def test_genome_scale_is_refused(ijo):
    with pytest.raises(LimitError, match=r"at most 1,000.*PMFA.*emlib analyze"):
        elementary_modes(ijo)


def test_closed_reactions_do_not_count_toward_the_limit():
    net = Network(np.resize([1, -1], (1, 3000)), 0, np.arange(3000) < 4)
    assert len(elementary_modes(net)) == 4


def test_hopeless_search_is_refused():
    with pytest.raises(LimitError, match=r"passes through more than.*emlib analyze"):
        elementary_modes(parallel_steps(60), max_modes=1000)


def test_work_is_limited(core, monkeypatch):
    monkeypatch.setattr(budget, "_WORK_PER_MODE", 1_000)
    with pytest.raises(LimitError, match="limit on work"):
        elementary_modes(core, max_modes=110_000)


def test_ctrl_c_abandons_the_rest_of_a_step(core, monkeypatch):
    search, calls = adjacency._search, []

    def interrupted(rays, opposites, supports, *rest):
        if len(supports) > 20_000:
            calls.append(len(supports))
            if len(calls) == 1:
                _thread.interrupt_main()
        return search(rays, opposites, supports, *rest)

    monkeypatch.setattr(adjacency, "_search", interrupted)
    monkeypatch.setattr(adjacency, "_PAIRS_PER_CALL", 2**20)
    with pytest.raises(KeyboardInterrupt):
        elementary_modes(core)
    assert len(set(calls)) == 1


def test_progress(capsys):
    elementary_modes(pichia_network())
    assert capsys.readouterr() == ("", "")
    elementary_modes(pichia_network(), progress=True)
    assert "100%" in capsys.readouterr().err
