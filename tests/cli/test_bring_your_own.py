"""The example, and the options for a user's own lists, levels and signatures."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import survsel as ss
from tests.cli.running import SELECT, run, save
from tests.synthetic import tables


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save(*tables())


def test_the_example_runs_as_typed_and_so_does_the_command_that_it_suggests():
    said = run("select --example --repeats 1 --jobs 1")
    assert "These data are synthetic" in said
    assert "Are the genes prognostic? Yes." in said
    run(said.splitlines()[-1].removeprefix("survsel "))
    for folder in ("survsel-example", "survsel-example/second"):
        assert "synthetic" in Path(folder, "report.html").read_text("utf-8").partition('"verdict">')[0]
    assert "--overwrite" in run("select --example", status=2)
    assert "or else --example" in run("select x.csv --example", status=2)
    assert "with -o" in run(SELECT, status=2)


def test_a_gene_set_a_reference_level_and_a_unit_reach_the_report():
    Path("sets.gmt").write_text("FIRST\t-\tG0\tG1\tG5\tABSENT\nSECOND\t-\tG7\n")
    options = "--genes sets.gmt --gene-set FIRST --covariates stage --reference stage=III --time-unit weeks"
    assert "Kept 100 samples and 3 genes" in run(
        f"{SELECT} {options} --methods fdr --times 12 --times 24 -o out"
    )
    assert ss.load_signature("out/signature-fdr.json").covariates == ["stage=I", "stage=II"]
    assert "a given list of genes" in Path("out/methods.txt").read_text("utf-8")
    assert "| By 12 weeks | By 24 weeks |" in Path("out/report.qmd").read_text("utf-8")


def test_a_table_of_coefficients_serves_as_a_signature():
    Path("paper.csv").write_text("gene,coef\nG0,0.5\nG1,-0.5\n")
    assert "Name the outcome" in run("evaluate paper.csv x.csv c.csv -o out", status=2)
    assert "prognostic of pcr = 1? Yes." in run("evaluate paper.csv x.csv c.csv --response pcr -o out")
    run("predict paper.csv x.csv -o p.csv")
    genes = tables()[0]
    np.testing.assert_allclose(pd.read_csv("p.csv")["risk"], (genes["G0"] - genes["G1"]) / 2)
