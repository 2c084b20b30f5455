import numpy as np
import pandas as pd
import pytest
from scipy.integrate import quad
from scipy.io import loadmat
from scipy.optimize import linprog
from scipy.stats import norm
from sklearn.metrics import roc_auc_score

from emlib import LimitError, ModeActivity, ranking_metrics
from emlib.datasets import NOISE_MODELS, add_noise, load_pichia, load_saccharomyces, reported
from emlib.datasets.simulation import mix_modes
from emlib.methods.activity import estimator as activity
from emlib.methods.activity import relevance as activity_relevance
from emlib.methods.activity import status as activity_status
from emlib.methods.activity.weights import Problem, Span, fit_weights

UPTAKE_AND_RELEASE = ["EX_O2", "EX_glc", "EX_CO2", "EX_gol", "EX_meoh", "GROWTH"]


@pytest.fixture(scope="module")
def study():
    return load_pichia()


def experiment(modes, design, seed, noise=0.2, model="uniform", shuffle=False):
    """Noisy fluxes, the true ones, and which modes were active."""
    rng = np.random.default_rng(seed)
    design = design.set_axis(range(design.shape[1]), axis=1)
    design = design.reindex(columns=range(len(modes)), fill_value=False)
    if shuffle:
        design = design.iloc[:, rng.permutation(len(modes))]
    design = design.set_axis(modes.index, axis=1)
    truth = mix_modes(modes, design, rng)
    return add_noise(truth, noise, model, rng), truth, design.any()


def mean_auc(modes, design, draws, **settings):
    runs = (experiment(modes, design, seed, **settings) for seed in range(draws))
    fits = ((active, ModeActivity(modes).fit(X).activity_) for X, _, active in runs)
    return np.mean([roc_auc_score(*fit) for fit in fits])


@pytest.mark.parametrize("model", NOISE_MODELS)
def test_finds_the_thesis_pathways_under_any_noise(study, model):
    assert mean_auc(study.modes, study.design, 50, model=model) >= 0.95


def test_finds_pathways_drawn_at_random(study):
    assert mean_auc(study.modes, study.design, 50, shuffle=True) >= 0.62


def test_precise_samples_of_a_few_modes_give_those_modes(study):
    design = pd.DataFrame(np.ones((10, 3), bool))
    assert mean_auc(study.modes, design, 10, noise=0, shuffle=True) >= 0.99


@pytest.mark.parametrize("noise", [0, 0.02, 0.2])
@pytest.mark.parametrize("model", NOISE_MODELS)
def test_order_and_scale_of_the_modes_change_nothing(study, noise, model):
    X, rng = add_noise(study.truth, noise, model), np.random.default_rng(0)
    factors = pd.Series(10 ** rng.uniform(-4, 4, len(study.modes)), study.modes.index)
    plain = ModeActivity(study.modes).fit(X)
    other = ModeActivity(study.modes.mul(factors, axis=0).sample(frac=1, random_state=0)).fit(X)
    labels = study.modes.index
    assert other.activity_[labels].values == pytest.approx(plain.activity_.values, abs=1e-6)
    assert other.activity_[labels].rank().equals(plain.activity_.rank())
    weights = other.weights_[labels] * factors
    assert weights.values == pytest.approx(plain.weights_.values, abs=1e-5)
    if model == "uniform":
        assert other.status_[labels].equals(plain.status_)
        assert other.stability_.loc[labels].values == pytest.approx(
            plain.stability_.values, abs=1e-5
        )


def test_modes_that_the_data_cannot_tell_apart_tie(study):
    modes = pd.concat([study.modes, 3 * study.modes.add_suffix(" again", axis=0)])
    scores = ModeActivity(modes).fit(add_noise(study.truth, 0.1)).activity_.values
    assert (scores[:98] == scores[98:]).all()


def test_the_units_of_the_fluxes_change_only_weights_and_noise(study):
    X = add_noise(study.truth, 0.1)
    plain, small = (ModeActivity(study.modes).fit(X * unit) for unit in (1, 1e-9))
    assert small.activity_.values == pytest.approx(plain.activity_.values, abs=1e-6)
    assert small.noise_ * 1e9 == pytest.approx(plain.noise_)
    assert small.weights_.values * 1e9 == pytest.approx(plain.weights_.values, abs=1e-6)


@pytest.mark.parametrize("model", NOISE_MODELS)
def test_activity_is_the_share_of_flux_in_the_weights(study, model):
    X = add_noise(study.truth, 0.1, model)
    fitted = ModeActivity(study.modes).fit(X)
    assert fitted.weights_.index.equals(X.index)
    assert (fitted.weights_ >= 0).all(axis=None)
    assert fitted.transform(X) == pytest.approx(fitted.weights_.values)
    carried = fitted.weights_.sum() * study.modes.abs().sum(axis=1)
    assert fitted.activity_.values == pytest.approx((carried / carried.sum()).values)
    error = np.linalg.norm(fitted.weights_ @ study.modes - study.truth)
    assert error < 0.7 * np.linalg.norm(X - study.truth)


@pytest.mark.parametrize("model", NOISE_MODELS)
@pytest.mark.parametrize("level", [0.01, 0.2])
def test_estimates_the_size_and_kind_of_the_noise(study, model, level):
    X = add_noise(study.truth, level, model)
    fitted = ModeActivity(study.modes).fit(X)
    tolerance = 0.3 if model == "proportional" else 0.05
    assert fitted.noise_ == pytest.approx(np.std((X - study.truth).values), rel=tolerance)
    assert np.isfinite(fitted._noise.knee) == (model == "proportional")


@pytest.mark.parametrize("level", [0.02, 0.2])
def test_estimates_the_noise_when_the_modes_span_all_that_is_measured(study, level):
    assert np.linalg.matrix_rank(study.modes[UPTAKE_AND_RELEASE]) == len(UPTAKE_AND_RELEASE)
    ratios = []
    for seed in range(10):
        X, truth, _ = experiment(study.modes, study.design, seed, level, "gaussian")
        noise = ModeActivity(study.modes).fit(X[UPTAKE_AND_RELEASE]).noise_
        ratios.append(noise / np.std((X - truth).values))
    assert np.median(ratios) == pytest.approx(1, abs=0.25)


def test_weights_satisfy_the_conditions_for_an_optimum():
    rng = np.random.default_rng(0)
    modes, values = rng.normal(size=(30, 5)), rng.normal(size=(4, 5))
    trust, prior = rng.uniform(0.5, 2, values.shape), rng.dirichlet(np.ones(30))
    trust[0, 0] = 0
    problem = Problem(Span(modes, trust), values, trust, 0.01)
    weights, size = fit_weights(problem, prior), problem.size[:, None]
    pull = (trust**2 * (values - weights @ modes)) @ modes.T / 0.01
    assert np.log(weights / (prior * size)) / size == pytest.approx(pull, abs=1e-4)


def test_relevance_is_the_exact_posterior_for_a_lone_mode():
    curvature, slope = np.array([4.0, 9.0, 0.0, 1.0]), np.array([5.0, -3.0, 0.0, 2.0])
    scale, chance, use = np.array([1.0, 0.5, 1.0, 2.0]), 0.1, activity_relevance.USE
    odds = chance / (1 - chance)
    for c, b, s in zip(curvature, slope, scale, strict=True):
        slab = quad(
            lambda t, c, b, s: 2 * norm.pdf(t, 0, s) * np.exp(b * t - c * t**2 / 2),
            0,
            30,
            (c, b, s),
        )
        odds *= 1 - use + use * slab[0]
    means, variances, found = np.zeros((4, 1)), np.zeros((4, 1)), np.empty(1)
    data = curvature.reshape(4, 1), slope.reshape(4, 1)
    activity_relevance._update_sites(*data, scale, chance, means, variances, found, 0)
    assert found[0] == pytest.approx(odds / (1 + odds))


@pytest.mark.parametrize("seed", range(6))
def test_status_equals_a_linear_program_for_every_mode_and_sample(seed, monkeypatch):
    # Small batches, so that the programs have to take in modes as they go.
    monkeypatch.setattr(activity_status, "BATCH", 1)
    rng = np.random.default_rng(seed)
    modes = rng.uniform(-0.3, 1, (25, 10)) * (rng.random((25, 10)) < 0.4) + np.eye(25, 10)
    modes[~modes.any(axis=1), 0] = 1
    modes /= abs(modes).sum(axis=1, keepdims=True)
    weights = np.zeros((2, 25))
    weights[:, rng.choice(25, 3, replace=False)] = rng.dirichlet(np.ones(3), 2)
    tolerance = np.where(np.eye(2, 10), np.inf, 10.0 ** -(2.5 + seed % 2))
    low, high = weights @ modes - tolerance, weights @ modes + tolerance
    least, most = np.zeros((2, 25))
    for lower, upper in zip(low, high, strict=True):
        seen = np.isfinite(lower)
        bounds = np.vstack([modes.T[seen], -modes.T[seen]]), np.r_[upper[seen], -lower[seen]]
        least = np.maximum(least, [linprog(c, *bounds, bounds=(0, 99)).fun for c in np.eye(25)])
        most = np.maximum(most, [-linprog(-c, *bounds, bounds=(0, 99)).fun for c in np.eye(25)])
    expected = np.select([least > 1e-6, most > 0.01], ["required", "possible"], "excluded")
    assert activity_status.classify(modes, low, high, weights).tolist() == expected.tolist()


def test_a_search_that_is_cut_short_excludes_no_more(study, monkeypatch):
    full = ModeActivity(study.modes).fit(study.truth).status_
    monkeypatch.setattr(activity_status, "BUDGET", len(study.modes))
    short = ModeActivity(study.modes).fit(study.truth).status_
    assert set(zip(full[full != short], short[full != short], strict=True)) == {
        ("excluded", "possible")
    }


@pytest.mark.parametrize("model", NOISE_MODELS)
@pytest.mark.parametrize("noise", [0.001, 0.05])
def test_status_never_contradicts_the_truth(study, model, noise):
    for shuffle in (False, True):
        X, _, active = experiment(study.modes, study.design, 0, noise, model, shuffle)
        status = ModeActivity(study.modes).fit(X).status_
        assert active[status == "required"].all()
        assert not active[status == "excluded"].any()


def test_less_is_proved_with_more_noise(study):
    fits = [
        ModeActivity(study.modes).fit(add_noise(study.truth, noise)) for noise in (0, 0.02, 0.5)
    ]
    undecided = [(model.status_ == "possible").sum() for model in fits]
    assert undecided[0] < 16 < undecided[1] < undecided[2] == 98


def test_stability_follows_the_noise_and_the_latest_fit(study):
    model, widths = ModeActivity(study.modes), []
    for noise in (0, 0.02, 0.2):
        table = model.fit(add_noise(study.truth, noise)).stability_
        assert model.activity_.between(table.low, table.high).all()
        assert (
            table.frequency[study.active].mean() > 0.7 > 0.2 > table.frequency[~study.active].mean()
        )
        widths.append((table.high - table.low).mean())
    assert 10 * widths[0] < widths[1] < widths[2] / 2


@pytest.mark.parametrize(
    ("noise", "model", "shuffle"),
    [(0.02, "uniform", False), (0.2, "gaussian", True), (0.2, "proportional", False)],
)
def test_intervals_match_the_spread_of_repeated_experiments(study, noise, model, shuffle):
    truth = experiment(study.modes, study.design, 7, shuffle=shuffle)[1]
    fits = [ModeActivity(study.modes).fit(add_noise(truth, noise, model, i)) for i in range(40)]
    low, median, high = np.quantile([fit.activity_ for fit in fits], [0.05, 0.5, 0.95], axis=0)
    lows, highs = np.array([fit.stability_[["low", "high"]] for fit in fits[:4]]).transpose(2, 0, 1)
    assert np.mean(highs - lows) / np.mean(high - low) == pytest.approx(1, abs=0.25)
    assert np.mean((lows <= median) & (median <= highs)) == pytest.approx(0.9, abs=0.08)


def test_refitting_minor_modes_in_groups_keeps_the_leading_intervals(study, monkeypatch):
    X = add_noise(study.truth, 0.05)
    model = ModeActivity(study.modes).fit(X)
    leading = model.stability_.loc[model.activity_.nlargest(8).index]
    monkeypatch.setattr(activity, "LEADING", 15)
    monkeypatch.setattr(activity, "COARSENING", 8)
    grouped = model.fit(X).stability_
    assert np.isfinite(grouped.values).all()
    assert grouped.loc[leading.index].values == pytest.approx(leading.values, rel=0.25)


def test_too_many_dimensions_are_refused():
    with pytest.raises(LimitError, match="span 700 dimensions"):
        ModeActivity(np.eye(700)).fit(np.ones((1, 700)))


def test_published_pichia_without_noise(published):
    study = load_pichia("published")
    model = ModeActivity(study.modes).fit(study.X)
    assert roc_auc_score(study.active, model.activity_) >= 0.99
    assert study.active[model.status_ == "required"].all()
    assert (model.status_[~study.active] == "excluded").mean() > 0.9


def test_published_pichia_with_noise_beats_the_thesis(published):
    study = load_pichia("published", 0.2)
    scores = ModeActivity(study.modes).fit(study.X).activity_
    found, thesis = ranking_metrics(scores, study.active), reported.RANKING.loc[0.2].max()
    assert 1 - found.auc <= (1 - thesis["AUC"]) / 2
    assert 1 - found.aupr <= (1 - thesis["AUPR"]) / 2


def test_published_pichia_under_fresh_noise(published):
    study, aucs = load_pichia("published"), []
    for seed in range(50):
        model = ModeActivity(study.modes).fit(add_noise(study.truth, 0.2, random_state=seed))
        aucs.append(roc_auc_score(study.active, model.activity_))
    assert np.mean(aucs) >= 0.95


def test_simulations_on_the_saccharomyces_network(published, study):
    modes = load_saccharomyces().modes
    modes = modes.div(modes.abs().max(axis=1), axis=0)
    assert mean_auc(modes, study.design, 20, shuffle=True) >= 0.62


def test_blocks_of_modes_change_nothing(study):
    copies = pd.concat([study.modes] * 60, ignore_index=True)
    assert len(copies) > activity_relevance.BLOCK
    scores = ModeActivity(copies).fit(study.X).activity_.to_numpy().reshape(60, -1)
    np.testing.assert_allclose(scores, scores[[0] * 60], 1e-6)


def test_measured_escherichia_fluxes_are_rebuilt(user_data):
    data = loadmat(user_data / "pema" / "ecoli.mat")
    assert ModeActivity(data["EM"].T).fit(data["X"]).score(data["X"]) > 0.99
