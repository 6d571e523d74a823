import pytest


@pytest.fixture
def apart(tmp_path, monkeypatch):
    """A folder for cohorts and results, so that a short run leaves the book's own alone."""
    monkeypatch.setenv("SURVSEL_COHORTS", str(tmp_path))
    monkeypatch.setenv("SURVSEL_RESULTS", str(tmp_path / "results"))
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")  # starting workers would take longer than the run
    return tmp_path
