"""The browser for the tests of the book and of the reports."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

PHONE, DESKTOP = 390, 1280
BROWSERS = ["chromium", "chromium-browser", "google-chrome"]
OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
]


@contextmanager
def launched():
    path = next(filter(None, map(shutil.which, BROWSERS)), None)
    assert path, f"none of {BROWSERS} is on PATH"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=OFFLINE)
