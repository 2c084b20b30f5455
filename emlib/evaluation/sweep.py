"""Repeating the experiment of finding active modes over noise levels and draws."""

from collections.abc import Mapping, Sequence
from copy import copy
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.base import clone
from tqdm import tqdm

from emlib.compiled import one_blas_thread
from emlib.datasets.noise import add_noise, check_noise
from emlib.datasets.simulation import mix_modes
from emlib.datasets.study import Study
from emlib.errors import InputError, check_whole
from emlib.evaluation.ranking import baseline_scores, rank_modes, ranking_metrics
from emlib.evaluation.variance import explained_variance
from emlib.methods.gmf import GMF
from emlib.methods.pca import PCA
from emlib.methods.pema.estimator import PEMA
from emlib.methods.pmfa.estimators import PMFA

_COLUMNS = ["noise_model", "noise", "draw", "method", "AUC", "AP", "variance"]
_CLEAN = "uniform", 0.0


def thesis_methods(study: Study, n_components: int = 3, lam: float | str = 5.0) -> dict[str, Any]:
    """The four methods that the thesis compares, unfitted. `lam` is PMFA's.

    GMF chooses its λ as the thesis does, by the least leave-one-out error. PEMA is exact for up to
    three modes; trying every four would take a third of a second a fit.
    """
    return {
        "PCA": PCA(n_components),
        "PMFA": PMFA(study.network, n_components, lam=lam),
        "PEMA": PEMA(study.modes, n_components, exhaustive=n_components <= 3),
        "GMF": GMF(study.network, n_components, lam="min"),
    }


def noise_sweep(
    study: Study,
    methods: Mapping[str, Any],
    noise: Sequence[float] = (0, 0.1, 0.2, 0.5),
    *,
    draws: int = 50,
    noise_models: Sequence[str] = ("uniform",),
    random_active: bool = False,
    seed: int = 0,
    n_jobs: int | None = None,
    progress: bool = True,
) -> pd.DataFrame:
    """Add fresh noise to a study's true fluxes again and again, and score every method each time.

    Parameters
    ----------
    study
        A study whose truth is known, such as `load_pichia` returns.
    methods
        Unfitted estimators by name. The two `baseline_scores` are always added.
    noise, noise_models
        The levels and kinds of noise; see `add_noise`.
    draws
        Repeats at each level. A draw uses the same random numbers at every level.
    random_active
        Give each draw its own active modes, picked at random and mixed in the study's design.
    seed, n_jobs
        The numbers depend on the seed, and not on the number of joblib workers or their backend.
    progress
        Show a progress bar.

    Returns
    -------
    DataFrame
        A row per ``noise_model``, ``noise``, ``draw`` and ``method``, with ``AUC``, ``AP`` and
        the span ``variance`` of the noisy data. For a method without components, that is the
        variance in the span of its three best modes.

    Examples
    --------
    >>> import emlib
    >>> study = emlib.datasets.load_pichia()
    >>> methods = {"PCA": emlib.PCA()}
    >>> sweep = emlib.noise_sweep(study, methods, [0.1, 0.2], draws=5, progress=False)
    >>> sweep.query("method == 'PCA'").groupby("noise").size().tolist()
    [5, 5]
    """
    if study.design is None:
        raise InputError("A sweep needs a study whose active modes are known.")
    settings = list(product(noise_models, noise))
    check_whole("draws", draws)
    if not settings:
        raise InputError("A sweep needs at least one noise level and noise model.")
    for model, level in settings:
        check_noise(level, model)
    # Without noise all models give the same table, and with fixed active modes so do all draws.
    keys = [(model, level) if level else _CLEAN for model, level in settings]
    distinct = list(dict.fromkeys(keys))
    later = [key for key in distinct if random_active or key != _CLEAN]
    tasks = (
        delayed(_draw)(study, methods, later if draw else distinct, random_active, seed, draw)
        for draw in range(draws)
    )
    results = Parallel(n_jobs, return_as="generator")(tasks)
    rows = []
    latest: dict[tuple[str, float], list[tuple]] = {}
    for draw, scored in enumerate(tqdm(results, "noise draws", draws, disable=not progress)):
        latest |= scored
        for setting, key in zip(settings, keys, strict=True):
            rows += [(*setting, draw, *row) for row in latest[key]]
    return pd.DataFrame(rows, columns=_COLUMNS)


def _draw(
    study: Study,
    methods: Mapping[str, Any],
    settings: list[tuple[str, float]],
    random_active: bool,
    seed: int,
    draw: int,
) -> dict[tuple[str, float], list[tuple]]:
    """For each noise model and level, a row per method: its name, AUC, AP and variance."""
    modes: pd.DataFrame = study.modes
    design: pd.DataFrame = study.design
    truth: pd.DataFrame = study.truth
    mixing, noise_seed = np.random.SeedSequence([seed, draw]).spawn(2)
    if random_active:
        rng = np.random.default_rng(mixing)
        design = design.iloc[:, rng.permutation(len(modes))].set_axis(modes.index, axis=1)
        truth = mix_modes(modes, design, rng)
    active = design.any().to_numpy()
    # A clone copies the modes and the network, so each table gets only a shallow copy of it.
    unfitted = {name: clone(method) for name, method in methods.items()}

    def row(name: str, scores: pd.Series, variance: float = np.nan) -> tuple:
        metrics = ranking_metrics(scores, active)
        return name, metrics.auc, metrics.ap, variance

    def fitted(name: str, X: pd.DataFrame) -> tuple:
        model = copy(unfitted[name]).fit(X)
        scores = rank_modes(model, modes)
        by_activity = hasattr(model, "activity_")
        loadings = modes.loc[scores.nlargest(3).index] if by_activity else model.loadings_
        return row(name, scores, explained_variance(X, loadings)[-1])

    blind = [row(name, scores) for name, scores in baseline_scores(modes).items()]
    scored = {}
    with one_blas_thread():  # so that every worker gives the same numbers
        for model, level in settings:
            X = add_noise(truth, level, model, np.random.default_rng(noise_seed))
            scored[model, level] = [*(fitted(name, X) for name in methods), *blind]
    return scored


def summarise_sweep(sweep: pd.DataFrame, measure: str = "AUC") -> pd.DataFrame:
    """The ``mean`` of a measure over the draws, and the 5th and 95th percentiles.

    The percentiles, ``low`` and ``high``, bound where a single experiment lands nine times in ten.
    """
    groups = sweep.groupby(["noise_model", "method", "noise"], sort=False)[measure]
    summary = {"mean": groups.mean(), "low": groups.quantile(0.05), "high": groups.quantile(0.95)}
    return pd.DataFrame(summary).dropna()
