import os

import pytest


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    """The notebooks hold the stand-in cohorts' results, whatever the user's own settings are."""
    for name in ("COHORTS", "RESULTS", "OPL_REPLICATES", "BREAST_REPLICATES"):
        os.environ.pop(f"SURVSEL_{name}", None)
