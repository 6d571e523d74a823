import os
import signal
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", derandomize=True, deadline=None, database=None, max_examples=25)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def test_data():
    """The folder of third-party files, which the project does not carry."""
    if "SURVSEL_TEST_DATA" not in os.environ:
        pytest.skip("SURVSEL_TEST_DATA does not name the folder of third-party test data")
    return Path(os.environ["SURVSEL_TEST_DATA"]).resolve()


def pytest_configure():
    # A shell's background job starts with Ctrl-C ignored, and some tests press it.
    signal.signal(signal.SIGINT, signal.default_int_handler)
