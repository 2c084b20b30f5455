"""Whole fits of PMFA, SPMFA and GMF against their peers, cross-validation, and certificates."""

from functools import partial

import numpy as np
from sklearn.base import clone

import emlib
from benchmarks.harness import Row, data_folder, measure
from emlib.datasets import bundled_model, load_genome, load_pichia, load_saccharomyces
from emlib.methods.selection import choose

PAPERS_STARTS = 100


def fitting(model, X):
    """Time a fit. A first one, on three samples, loads or compiles the solver."""
    clone(model).set_params(n_components=1, lam=1.0).fit(X[:3])
    return partial(model.fit, X)


def centred(network, X):
    return (X - X.mean()).reindex(columns=network.reactions, fill_value=0).to_numpy()


def published(loader, **options):
    data_folder("EMLIB_DATA")
    return loader(**options)


def numbers(values):
    return ", ".join(f"{value:.6g}" for value in values)


def _reference_fit(study, lam, starts, ball):
    from benchmarks.reference import Reference

    reference = Reference(study.network, centred(study.network, study.X), lam, ball=ball)
    return partial(reference.fit, 3, starts)


def pmfa():
    """Three components at λ = 3, against the paper's 100 starts for each."""
    for name, load, starts in [
        ("simulated Pichia, 10% noise", partial(load_pichia, noise=0.1, seed=7), 10),
        ("simulated iJO1366", partial(load_genome, seed=7), 1),
        ("Pichia", partial(published, load_pichia, data="published"), 10),
        ("the yeast genome", partial(published, load_genome, data="published"), 2),
    ]:
        study = load()
        ours = measure(fitting, emlib.PMFA(study.network, lam=3), study.X, repeat=3)
        # The ball reaches true optima. At genome scale only the authors' box is dependable.
        ball = starts == 10
        peer = measure(_reference_fit, study, 3, starts, ball)
        yield Row(
            f"PMFA, 3 components, λ = 3, {name}",
            ours,
            f"objectives {numbers(ours.value.objective_)} against {numbers(peer.value)}",
            f"cvxpy, {'ball' if ball else 'box'}, 100 starts (extrapolated from {starts})",
            peer.times(PAPERS_STARTS / starts),
        )


def _pca(shape, ours):
    from sklearn.decomposition import PCA

    rng = np.random.default_rng(7)
    X = rng.normal(size=(shape[0], 5)) @ rng.normal(size=(5, shape[1])) + rng.normal(size=shape)
    model = emlib.PCA(3) if ours else PCA(3, random_state=0)
    return lambda: (model.fit(X).components_, X)


def pca():
    for shape in (12, 44), (50, 3500), (500, 13_000):
        ours, peer = (measure(_pca, shape, side, repeat=3) for side in (True, False))
        a, b = (emlib.explained_variance(*side.value[::-1])[-1] for side in (ours, peer))
        title = f"PCA, {shape[0]} samples × {shape[1]:,} reactions"
        yield Row(title, ours, f"variance {a:.5f} against {b:.5f}", "scikit-learn", peer)


def _sparse_pca(X, alpha):
    from sklearn.decomposition import SparsePCA

    return partial(SparsePCA(1, alpha=alpha, random_state=0).fit, X.to_numpy())


def sparse_pca():
    """One component with no network, at no more non-zeros than scikit-learn's has."""
    study = published(load_genome, data="published")
    for alpha in (1, 3, 6):
        peer = measure(_sparse_pca, study.X, alpha, repeat=3)
        theirs = peer.value.components_
        model = emlib.SPMFA(study.network, 1, lam=0, directional=False)
        low, high = 1.0, np.count_nonzero(theirs) ** 0.5
        for _ in range(20):
            model.set_params(l1_bound=(low + high) / 2).fit(study.X)
            fits = np.count_nonzero(model.components_) <= np.count_nonzero(theirs)
            low, high = (model.l1_bound, high) if fits else (low, model.l1_bound)
        ours = measure(fitting, model.set_params(l1_bound=low), study.X, repeat=3)
        yield Row(
            "SPMFA, λ = 0, no directions, the yeast genome",
            ours,
            f"variance {ours.value.score(study.X):.5f} with "
            f"{np.count_nonzero(ours.value.components_)} non-zeros, against "
            f"{emlib.explained_variance(study.X.to_numpy(), theirs)[0]:.5f} with "
            f"{np.count_nonzero(theirs)}",
            f"scikit-learn's SparsePCA, α = {alpha}",
            peer,
        )


def _cold_fits(model, X, grid):
    import pandas as pd

    fitting(model, X)

    def work():
        errors = pd.DataFrame(
            {
                lam: [
                    1 - model.set_params(lam=lam).fit(X.drop(sample)).score(X.loc[[sample]])
                    for sample in X.index
                ]
                for lam in grid
            }
        )
        return pd.DataFrame({"error": errors.mean(), "standard_error": errors.sem()})

    return work


def leave_one_out():
    """Twenty values of λ. Our time includes the final fit."""
    grid = np.geomspace(0.01, 1000, 20)
    genome = load_genome(seed=7)
    for name, study, rows in [
        ("simulated Pichia, 20% noise", load_pichia(noise=0.2, seed=7), slice(None)),
        ("simulated iJO1366, 6 samples", genome, slice(None, None, 8)),
    ]:
        for method in (emlib.PMFA, emlib.GMF):
            X = study.X[rows]
            ours = measure(fitting, method(study.network, lam_grid=grid), X)
            peer = measure(_cold_fits, method(study.network), X, grid)
            a, b = ([choose(cv, r) for r in ("min", "auto")] for cv in (ours.value.cv_, peer.value))
            yield Row(
                f"{method.__name__}, leave-one-out over 20 λ, {name}",
                ours,
                f"least-error and one-standard-error λ: {numbers(a)} against {numbers(b)}",
                "separate cold fits",
                peer,
            )


def defaults():
    """λ chosen by cross-validation."""
    for name, study in [("Pichia", load_pichia(noise=0.2, seed=7)), ("iJO1366", load_genome())]:
        for method in (emlib.PMFA, emlib.SPMFA, emlib.GMF):
            ours = measure(fitting, method(study.network), study.X, repeat=2)
            quality = f"λ = {ours.value.lam_:.3g}, variance {ours.value.score(study.X):.3f}"
            yield Row(f"{method.__name__}, default options, simulated {name}", ours, quality)


def _certifying(network, X):
    import cvxpy  # noqa: F401  (so that its import is not timed)

    return partial(emlib.certify, emlib.PMFA(network, lam=5).fit(X), X)


def _certificate(name, network, X):
    ours = measure(_certifying, network, X)
    quality = f"largest relative gap {(ours.value.gap / ours.value.objective).max():.0e}"
    return Row(f"certify, per component, {name}", ours.times(1 / 3), quality)


def certificates():
    core = emlib.read_network(bundled_model("textbook"))
    rng = np.random.default_rng(7)
    yield _certificate("e_coli_core", core, rng.normal(size=(20, 4)) @ rng.normal(size=(4, 95)))
    for name, study in [
        ("Pichia", published(load_pichia, data="published")),
        ("Saccharomyces", published(load_saccharomyces)),
    ]:
        yield _certificate(name, study.network, study.X)


CASES = [pmfa, pca, sparse_pca, leave_one_out, defaults, certificates]
