"""`validate(store=)`. tests/papers/test_store.py tests the store under kills and a full disk."""

import numpy as np
import pandas as pd
import pytest
from joblib import parallel_config
from sklearn.linear_model import LogisticRegression
from sksurv.linear_model import CoxPHSurvivalAnalysis

import survsel as ss
from survsel.validation.store import resamples
from survsel.validation.store.folder import recomputing

TABLES = ["summary", "scores", "selection", "curves", "differences", "estimates", "predictions", "problems"]


@pytest.fixture
def computed(monkeypatch):
    """The numbers of the resamples that have been computed for a store."""
    numbers, evaluate = [], resamples.evaluate_resample
    monkeypatch.setattr(
        resamples, "evaluate_resample", lambda *job: numbers.append(job[-1]) or evaluate(*job)
    )
    return numbers


def run(X, y, store, model=None, **settings):
    settings = {"repeats": 1, "folds": 4, "n_jobs": 1} | settings
    return ss.validate({"m": model or LogisticRegression()}, X, y, store=store, **settings)


def files(folder):
    return {path: path.read_bytes() for path in folder.glob("*.*")}


def test_stored_results_equal_the_unstored_and_are_reused_after_a_spot_check(make_cohort, tmp_path, computed):
    X, y, _ = make_cohort(40, 3)
    settings = {"model": CoxPHSurvivalAnalysis(), "scheme": "bootstrap", "repeats": 4}
    plain, first, second = (run(X, y, store, **settings) for store in (None, tmp_path, tmp_path))
    assert len(computed) == 4 + 2
    for name in TABLES:
        pd.testing.assert_frame_equal(getattr(first, name), getattr(plain, name))
        pd.testing.assert_frame_equal(getattr(second, name), getattr(first, name), check_exact=True)
    np.testing.assert_array_equal(second.models["m"].coef_, plain.models["m"].coef_)


def test_an_interrupted_validation_resumes(make_cohort, tmp_path, computed, monkeypatch):
    X, _, y = make_cohort()
    evaluate = resamples.evaluate_resample

    def interrupt(*job):
        if job[-1] == 2:
            raise KeyboardInterrupt
        return evaluate(*job)

    with monkeypatch.context() as patch:
        patch.setattr(resamples, "evaluate_resample", interrupt)
        with pytest.raises(KeyboardInterrupt):
            run(X, y, tmp_path)
    pd.testing.assert_frame_equal(run(X, y, tmp_path).scores, run(X, y, None).scores)
    assert computed == [0, 1, 2, 3]


def test_other_data_models_or_settings_get_their_own_results_and_replace_nothing(make_cohort, tmp_path):
    X, _, y = make_cohort()
    (tmp_path / "notes.txt").write_text("mine")
    run(X, y, tmp_path)
    before = files(tmp_path)
    for data, settings in [
        ((X.assign(g1=X["g1"] + 1e-4 * (X.index == 3)), y), {}),
        ((X, y ^ (X.index == 3)), {}),
        ((X, y), {"model": LogisticRegression(class_weight={True: 1.001})}),
        ((X, y), {"random_state": 1}),
    ]:
        found, expected = (run(*data, store, **settings).predictions for store in (tmp_path, None))
        pd.testing.assert_frame_equal(found, expected, rtol=1e-12, atol=1e-12)
    assert files(tmp_path) == before


def test_results_of_changed_code_are_refused_until_recomputed(make_cohort, tmp_path, monkeypatch):
    X, _, y = make_cohort()
    old = run(X, y, tmp_path)
    monkeypatch.setattr(LogisticRegression, "decision_function", lambda self, X: np.array(X)[:, 2])
    with pytest.raises(ss.RefusalError, match=r"m differed repeatedly.*Name another store"):
        run(X, y, tmp_path)
    before = files(tmp_path)
    with recomputing():
        run(X, y, tmp_path, folds=3)
        assert files(tmp_path) == before
        run(X, y, tmp_path)
    assert files(tmp_path) != before
    assert run(X, y, tmp_path).summary.loc["m", "auc"] < old.summary.loc["m", "auc"]


def test_a_store_that_cannot_work_is_refused(make_cohort, tmp_path):
    X, _, y = make_cohort()
    with pytest.raises(ss.RefusalError, match="Give random_state a number"):
        run(X, y, tmp_path, random_state=None)
    with pytest.raises(ss.RefusalError, match="is a file"):
        run(X, y, __file__)


def test_a_dask_cluster_with_one_worker_does_the_work(make_cohort, tmp_path):
    distributed = pytest.importorskip("distributed")
    X, _, y = make_cohort()
    options = {"processes": False, "dashboard_address": None, "protocol": "tcp://", "host": "127.0.0.1"}
    with distributed.Client(n_workers=1, threads_per_worker=1, **options) as client:
        with parallel_config(backend="dask"):
            found = [run(X, y, store, n_jobs=-1) for store in (None, tmp_path)]
        assert client.cluster.workers[0].state.executed_count >= 8
    for validation in found:
        pd.testing.assert_frame_equal(validation.scores, run(X, y, None).scores)
