name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  everything:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # the wheel check clones this checkout
      - uses: actions/setup-python@v5
        with:
          # The newest is for .ci/check-newest. The last one listed becomes python3.
          python-version: |
            3.15
            3.14
          cache: pip
          cache-dependency-path: requirements.lock
      - run: .ci/run

  library:
    strategy:
      fail-fast: false
      matrix:
        os: [macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version-file: .python-version
          cache: pip
          cache-dependency-path: requirements.lock
      - run: python -m pip install --requirement requirements.lock --editable .
      - run: python -m pytest --ignore tests/notebooks
