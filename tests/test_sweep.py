import os
import signal

import joblib
import pandas as pd
import pytest

import emlib
from emlib import evaluation


@pytest.fixture(scope="module")
def study():
    return emlib.datasets.load_pichia()


def sweep(study, methods=None, **options):
    methods = methods or evaluation.thesis_methods(study) | {"MA": emlib.ModeActivity(study.modes)}
    return emlib.noise_sweep(study, methods, [0, 0.2], draws=6, progress=False, **options)


def test_the_sweep_is_tidy_and_draws_differ(study):
    table = sweep(study, {"PCA": emlib.PCA()}, noise_models=["uniform", "proportional"])
    assert not table.duplicated(["noise_model", "noise", "draw", "method"]).any()
    assert len(table) == 2 * 2 * 6 * 3
    pca = table.query("method == 'PCA'")
    scores = emlib.score_modes(emlib.PCA().fit(study.truth).loadings_, study.modes)
    assert set(pca.query("noise == 0")["AUC"]) == {emlib.ranking_metrics(scores, study.active).auc}
    assert pca.query("noise > 0")["variance"].nunique() == 12
    summary = evaluation.summarise_sweep(table, "variance").xs(0.2, level="noise")
    assert (summary["low"] < summary["mean"]).all()
    assert (summary["mean"] < summary["high"]).all()


def test_blind_rankings_fall_to_chance_on_random_active_sets(study):
    table = emlib.noise_sweep(study, {}, [0], draws=200, random_active=True, progress=False)
    assert table.groupby("method")["AUC"].mean().tolist() == pytest.approx([0.5, 0.5], abs=0.02)


def test_the_numbers_do_not_depend_on_the_workers(study):
    serial = sweep(study, random_active=True)
    pd.testing.assert_frame_equal(
        sweep(study, random_active=True, n_jobs=2), serial, check_exact=True
    )
    assert not sweep(study, random_active=True, seed=1).equals(serial)


def test_a_dask_cluster_gives_the_same_numbers_when_a_worker_is_killed(study, tmp_path):
    from distributed import Client, LocalCluster

    parent, calls, killed = os.getpid(), tmp_path / "calls", tmp_path / "killed"

    class Fatal(emlib.PCA):
        def fit(self, X, y=None):
            if os.getpid() != parent:
                with calls.open("a") as log:
                    log.write(".")
                if calls.stat().st_size > 5 and not killed.exists():
                    killed.touch()
                    os.kill(os.getpid(), signal.SIGKILL)
            return super().fit(X)

    methods = {"PCA": Fatal(), "PMFA": emlib.PMFA(study.network, lam=5)}
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_port": 0}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster,
        Client(cluster),
        joblib.parallel_config(backend="dask"),
    ):
        distributed = sweep(study, methods, n_jobs=-1)
    assert killed.exists()
    pd.testing.assert_frame_equal(distributed, sweep(study, methods), check_exact=True)
