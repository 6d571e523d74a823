import os
import sys

import pytest
import yaml

from survsel.papers import book, sources
from survsel.report import quarto


def test_the_written_book_has_every_file_that_its_settings_name(tmp_path):
    book.write_book(tmp_path)
    settings = yaml.safe_load((tmp_path / "_quarto.yml").read_text())
    named = [*settings["book"]["chapters"], *settings["filters"], settings["bibliography"]]
    named += [
        settings["format"]["html"]["theme"][1],
        *(v for k, v in settings["format"]["typst"].items() if "include" in k),
    ]
    assert [name for name in named if not (tmp_path / name).is_file()] == []


def test_no_cohort_and_no_local_result_travels_with_the_book(tmp_path, monkeypatch):
    public = {"data/published/opl.csv", "data/results/opl.parquet"}
    for name in [*public, "data/cohorts/opl/clinical.csv", "data/results/local/opl-1/opl.parquet"]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    monkeypatch.setattr(sources, "source_folder", lambda: tmp_path)
    assert {name.as_posix() for name in sources.source_files()} == public


def test_an_edited_file_is_not_overwritten_unasked(tmp_path):
    book.write_book(tmp_path)
    book.write_book(tmp_path)
    (tmp_path / "index.qmd").write_text("mine")
    (tmp_path / "references.bib").unlink()
    with pytest.raises(ValueError, match=r"index\.qmd.*--overwrite"):
        book.write_book(tmp_path)
    assert (tmp_path / "index.qmd").read_text() == "mine"
    assert not (tmp_path / "references.bib").exists()
    book.write_book(tmp_path, overwrite=True)
    assert (tmp_path / "index.qmd").read_bytes() == (sources.source_folder() / "index.qmd").read_bytes()


def test_without_quarto_the_sources_are_written_and_one_line_says_how_to_render(tmp_path, monkeypatch):
    monkeypatch.setattr(quarto, "find_quarto", lambda: None)
    (line,) = book.make_book(tmp_path / "my book").splitlines()
    assert line.endswith(f'quarto render "{tmp_path / "my book"}"')
    assert (tmp_path / "my book/_quarto.yml").is_file()


@pytest.mark.skipif(os.name == "nt", reason="the mock Quarto is a shell script")
def test_quarto_is_given_this_interpreter_and_its_failure_is_raised(tmp_path, monkeypatch):
    program = tmp_path / "quarto"
    program.write_text('#!/bin/sh\necho "$QUARTO_PYTHON" > python\ntest -f "$2"\n')
    program.chmod(0o755)
    monkeypatch.setattr(quarto, "find_quarto", lambda: str(program))
    (tmp_path / "my report.qmd").touch()
    assert quarto.render(tmp_path / "my report.qmd")
    assert (tmp_path / "python").read_text().strip() == sys.executable
    with pytest.raises(RuntimeError, match=r"could not render .*absent\.qmd"):
        quarto.render(tmp_path / "absent.qmd")
