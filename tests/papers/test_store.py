import dataclasses
import errno
import os
import subprocess
import sys
import time
from importlib import import_module
from pathlib import Path
from threading import Timer

import numpy as np
import pandas as pd
import psutil
import pytest

from survsel.papers import reproduce
from survsel.papers.store import Study, load, recompute, stored, unchecked
from survsel.validation.store.spot_check import StaleResultsError


@pytest.fixture
def toys(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parent)
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parent))
    monkeypatch.setenv("SURVSEL_RESULTS", str(tmp_path / "results"))
    monkeypatch.setenv("TOY_LOG", str(tmp_path / "log"))
    return import_module("toy_studies")


@pytest.fixture
def calls(tmp_path):
    """The replicates computed since the last look."""

    def take():
        lines = (tmp_path / "log").read_text().split()
        (tmp_path / "log").write_text("")
        return sorted(map(int, lines))

    return take


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return result


def start_render(**environment):
    code = "import toy_studies as t, survsel.papers.store as s; s.load(t.toy(), n_jobs=1, check=False)"
    return subprocess.Popen([sys.executable, "-c", code], env=os.environ | environment)


def assert_identical(ours, theirs):
    assert list(ours) == list(theirs)
    for name in ours:
        pd.testing.assert_frame_equal(ours[name], theirs[name], check_exact=True)


def committed(tmp_path):
    return {path.name: path.read_bytes() for path in (tmp_path / "results").glob("*.*")}


def test_tables_equal_a_plain_loop(toys):
    study = toys.toy(5)
    tables = load(study, n_jobs=1)
    direct = [toys.draw(replicate, **study.inputs) for replicate in range(5)]
    assert tables["scores"]["score"].tolist() == [x for one in direct for x in one["scores"]["score"]]
    assert tables["scores"]["replicate"].tolist() == [0, 0, 1, 1, 2, 2, 3, 3, 4, 4]
    assert (tables["scores"]["rho"] == 0.4).all()
    np.testing.assert_allclose(tables["genes"]["coef"], sum(one["genes"]["coef"] for one in direct))
    assert tables["genes"]["replicates"].tolist() == [5, 5, 5]


def test_a_second_load_recomputes_only_the_spot_check(toys, calls):
    first = load(toys.toy(), n_jobs=1)
    assert calls() == list(range(12))
    assert_identical(load(toys.toy()), first)
    assert len(calls()) == 2
    with unchecked():
        assert_identical(load(toys.toy()), first)
    assert calls() == []


def test_workers_share_the_matrix_use_one_thread_and_change_nothing(toys, monkeypatch):
    monkeypatch.setattr("survsel.validation.store.folder.CHUNKS", 5)
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "2")
    parallel = load(toys.toy(), n_jobs=2)
    study = Study("workers", toys.describe_worker, 4, {"X": np.ones((500, 500))}, unchecked=["clock"])
    workers = load(study, n_jobs=2)["results"]
    assert workers["shared"].all()
    assert (workers["threads"] == 1).all()
    monkeypatch.setenv("SURVSEL_RESULTS", os.environ["SURVSEL_RESULTS"] + "-serial")
    assert_identical(load(toys.toy(), n_jobs=1), parallel)


@pytest.mark.parametrize("same_code", [True, False])
def test_a_killed_run_resumes_only_with_the_code_that_began_it(toys, calls, tmp_path, monkeypatch, same_code):
    with start_render(TOY_HOLD="7") as process:
        wait_for(lambda: list(tmp_path.glob("held-*")))
        process.kill()
    assert calls() == list(range(7))
    if not same_code:
        monkeypatch.setattr(Study, "code", "edited")
    resumed = load(toys.toy(), n_jobs=1)
    assert calls() == list(range(7 if same_code else 0, 12))
    assert_identical(resumed, recompute(toys.toy(), n_jobs=1))


def test_two_renders_compute_each_replicate_once(toys, calls, tmp_path):
    with start_render(TOY_HOLD="3") as other:
        wait_for(lambda: list(tmp_path.glob("held-*")))
        Timer(0.3, (tmp_path / "go").touch).start()
        tables = load(toys.toy(), n_jobs=1, check=False)
    assert other.returncode == 0
    assert calls() == list(range(12))
    assert len(tables["scores"]) == 24


@pytest.mark.parametrize("writes_that_fit", [4, 12, 13])
def test_a_full_disk_damages_nothing(toys, calls, tmp_path, monkeypatch, writes_that_fit):
    study = toys.toy(default=True)
    load(study, n_jobs=1)
    before, space = committed(tmp_path), iter(range(writes_that_fit))

    def sync(_):
        if next(space, None) is None:
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setenv("TOY_DRIFT", "0")
    with monkeypatch.context() as full:
        full.setattr(os, "fsync", sync)
        with pytest.raises(OSError, match="No space"):
            recompute(study, n_jobs=1)
    assert committed(tmp_path) == before
    calls()
    recompute(study, n_jobs=1)
    assert calls() == list(range(writes_that_fit, 12))
    assert committed(tmp_path) != before


def test_other_settings_never_touch_the_committed_tables(toys, tmp_path):
    load(toys.toy(default=True), n_jobs=1)
    before = committed(tmp_path)
    assert set(before) == {"toy.parquet", "toy.genes.parquet"}
    recompute(toys.toy(shift=1.0), n_jobs=1)
    load(toys.toy(shift=2.0, default=True), n_jobs=1)
    assert committed(tmp_path) == before
    means = [stored(toys.toy(shift=shift))["scores"]["score"].mean() for shift in (0.0, 1.0, 2.0)]
    np.testing.assert_allclose(np.diff(means), 1)


def test_tables_of_different_runs_are_never_mixed(toys, tmp_path):
    recompute(toys.toy(default=True), n_jobs=1)
    old = committed(tmp_path)
    recompute(toys.toy(shift=1.0, default=True), n_jobs=1)
    (tmp_path / "results/toy.genes.parquet").write_bytes(old["toy.genes.parquet"])
    assert stored(toys.toy(shift=1.0, default=True)) is None


def test_a_damaged_table_is_named(toys, tmp_path):
    load(toys.toy(default=True), n_jobs=1)
    (tmp_path / "results/toy.parquet").write_bytes(b"not a table")
    with pytest.raises(ValueError, match=r"toy\.parquet is damaged"):
        load(toys.toy(default=True))


def test_a_stray_difference_passes_and_a_repeated_one_stops_the_render(toys, calls, monkeypatch):
    tables = load(toys.toy(), n_jobs=1)
    monkeypatch.setattr(Study, "code", "edited")
    calls()
    load(toys.toy())
    monkeypatch.setenv("TOY_DRIFT", str(calls()[0]))
    assert_identical(load(toys.toy()), tables)
    assert len(calls()) > 2
    monkeypatch.setenv("TOY_DRIFT", " ".join(map(str, range(12))))
    with pytest.raises(StaleResultsError, match=r": b differed.*`make reproduce`"):
        load(toys.toy())


def test_a_new_column_stops_the_render_but_a_timing_does_not(toys):
    study = Study("clock", toys.describe_worker, 4, {"X": np.ones(2)}, unchecked=["clock"])
    load(study, n_jobs=1)
    load(study)
    with pytest.raises(StaleResultsError, match="differed"):
        load(dataclasses.replace(study, unchecked=()))
    with pytest.raises(StaleResultsError, match="columns have changed"):
        load(dataclasses.replace(study, function=lambda r, X: pd.DataFrame({"method": ["a"], "new": 1})))


def test_measurements_are_kept_to_single_precision(toys):
    values = np.random.default_rng(0).normal(size=5000)
    study = Study("many", lambda r: pd.DataFrame({"method": "a", "rho": 0.4, "value": values}), 1)
    table = load(study, n_jobs=1)["results"]
    assert table["value"].tolist() == values.astype("float32").tolist()
    assert table["rho"].tolist() == [0.4] * 5000
    assert_identical(load(study), {"results": table})


def test_reproduce_starts_from_nothing_yet_resumes_across_studies(toys, calls, monkeypatch, capsys):
    studies = [toys.toy(default=True), Study("broken", lambda replicate: 1 / 0, 1)]
    monkeypatch.setattr(reproduce, "run_analysis", lambda chapter: [load(study) for study in studies])
    load(studies[0], n_jobs=1)
    calls()
    with pytest.raises(ZeroDivisionError):
        reproduce.main(["opl", "--jobs", "1"])
    assert calls() == list(range(12))
    studies.pop()
    for expected in [], list(range(12)):
        reproduce.main(["opl", "--jobs", "1"])
        assert calls() == expected
    assert "opl: " in capsys.readouterr().out


def test_a_dask_cluster_gives_identical_results_though_a_worker_is_killed(toys, tmp_path, monkeypatch):
    distributed = pytest.importorskip("distributed")
    expected = load(toys.toy(), n_jobs=1)
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    with distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, env={"TOY_HOLD": "5"}, **options
    ) as cluster:
        code = "import sys, toy_studies as t, survsel.papers.reproduce as r, survsel.papers.store as s\n"
        code += "r.run_analysis = lambda chapter: s.load(t.toy())\n"
        code += "r.reproduce(['opl'], scheduler=sys.argv[1])"
        monkeypatch.setenv("SURVSEL_RESULTS", str(tmp_path / "killed"))
        with subprocess.Popen([sys.executable, "-c", code, cluster.scheduler_address]) as run:
            try:
                (held,) = wait_for(lambda: list(tmp_path.glob("held-*")))
                victim = int(held.name.removeprefix("held-"))
                assert victim in [worker.pid for worker in cluster.workers.values()]
                psutil.Process(victim).kill()
                (tmp_path / "go").touch()
                assert run.wait(timeout=120) == 0
            finally:
                run.kill()
        assert_identical(stored(toys.toy()), expected)
        cluster.scale(1)
        wait_for(lambda: len(cluster.scheduler.workers) == 1)
        monkeypatch.setenv("SURVSEL_RESULTS", str(tmp_path / "one-worker"))
        monkeypatch.setattr(reproduce, "run_analysis", lambda chapter: load(toys.toy()))
        reproduce.reproduce(["opl"], scheduler=cluster.scheduler_address)
        assert_identical(stored(toys.toy()), expected)
