VERSION := $(shell cat .python-version)
PYTHON ?= python$(VERSION)
BIN := .venv/bin
READY := .venv/.installed
export PATH := $(CURDIR)/$(BIN):$(PATH)
export QUARTO_PYTHON := $(CURDIR)/$(BIN)/python

.PHONY: book test data reproduce bench accuracy notebooks lint quarto lock

book: quarto
	quarto render && echo "The book is at _book/index.html and _book/survsel.pdf."

test: $(READY)
	$(BIN)/pytest --nbval --numprocesses auto --maxprocesses 4 --dist loadfile

data: $(READY)
	$(BIN)/survsel data

reproduce: quarto
	$(BIN)/python -m survsel.papers.reproduce $(if $(SCHEDULER),--scheduler "$(SCHEDULER)") $(PAPERS)
	$(MAKE) book

bench: $(READY)
	$(BIN)/python -m benchmarks

accuracy: $(READY)
	$(BIN)/python -m benchmarks.accuracy $(PARTS)

notebooks: $(READY)
	$(BIN)/python scripts/notebooks.py $(CHAPTERS)

lint: $(READY)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

quarto: $(READY)
	$(BIN)/python scripts/install_quarto.py

lock: | $(READY)
	$(BIN)/uv pip compile pyproject.toml --quiet --all-extras --universal --python-version $(VERSION) \
		--no-header --no-annotate --output-file requirements.lock $(if $(UPGRADE),--upgrade)

$(BIN)/python:
	@command -v $(PYTHON) >/dev/null || { echo "The book needs Python $(VERSION): make PYTHON=/path/to/python" >&2; exit 1; }
	$(PYTHON) -m venv .venv

$(READY): requirements.lock pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --requirement requirements.lock --editable .
	touch $@
