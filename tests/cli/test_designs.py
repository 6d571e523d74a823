"""Each study design the whole way: select, its report, predict and evaluate."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from typer.testing import CliRunner

import survsel as ss
from survsel import plots
from survsel.cli import app
from survsel.validation.incidence import incidence_curve
from survsel.validation.metrics import concordance
from tests.synthetic import cohort, design_tables, fitted

EVERY_DESIGN = (
    "--time months --event cause --event-value cancer --competing other --entry joined --strata arm"
)
FAST = {"methods": "cox-lasso", "repeats": 1, "n_jobs": 1}


def run(command):
    result = CliRunner().invoke(app, command.split(), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


def test_pooled_files_with_every_design_go_from_select_to_a_new_study(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (genes, clinical), (new_genes, new_clinical) = design_tables(n=180), design_tables(1, n=240)
    for site, rows in genes.groupby(clinical["site"]):
        rows.to_csv(f"{site}.csv")
    clinical.drop(columns="site").to_csv("c.csv")
    (3 * new_genes[:80] - 20).to_csv("new.csv")
    new_clinical[:80].drop(columns="site").to_csv("new-c.csv")

    said = run(
        f"select north.csv c.csv --pool south.csv --pool west.csv {EVERY_DESIGN} --covariates age "
        "--methods cox-panel --jobs 1 -o out"
    )
    assert "prognostic? Yes" in said
    assert "For each of 3 studies left out" in said
    studies = pd.read_csv("out/report-tables/studies.csv")
    assert studies["study"].tolist() == ["north", "south", "west"]
    assert studies["c_index"].mean() == pytest.approx(pd.read_csv("out/performance.csv")["c_index"][0])
    methods = Path("out/methods.txt").read_text()
    for words in (
        "stratified by study and arm",
        "only after their entry",
        "cumulative incidences",
        "each study in turn",
    ):
        assert words in methods
    assert "Kaplan-Meier curves" not in Path("out/report.qmd").read_text()

    run("predict out/signature-cox-panel.json new.csv new-c.csv --times 20 -o p.csv")
    assert "prognostic? Yes" in run(
        "evaluate out/signature-cox-panel.json new.csv new-c.csv --horizon 20 -o again"
    )
    predicted, new = pd.read_csv("p.csv"), new_clinical[:80]
    y = ss.surv(new["months"], new["cause"], new["joined"], new["arm"], "other", event_value="cancer")
    measures = pd.read_csv("again/report-tables/calibration-measures.csv", index_col=0)["estimate"]
    assert_allclose(measures[:2], [incidence_curve(y).at(20), predicted["incidence_20"].mean()])
    assert pd.read_csv("again/performance.csv")["estimate"][0] == pytest.approx(
        concordance(y, predicted["risk"])
    )


@pytest.mark.parametrize("binary", [False, True])
def test_genes_that_only_tell_studies_apart_are_no_evidence(binary):
    genes, clinical = design_tables(n=150, gene=0)
    number = pd.factorize(clinical["site"])[0]
    genes = genes.add(3 * number, axis=0)
    clinical = clinical.assign(
        months=clinical["months"] * 0.25**number, pcr=1 * (np.arange(150) % 10 < 1 + 4 * number)
    )
    options, method = {"time_unit": "months"}, "logistic-lasso" if binary else "cox-lasso"
    unnamed, named = (
        ss.select(cohort(genes, clinical, binary, **options, **study), **FAST | {"methods": method})
        for study in ({}, {"study": "site"})
    )
    assert unnamed.verdict[unnamed.PROGNOSTIC].startswith("Yes")
    assert named.verdict[named.PROGNOSTIC].startswith("No evidence")
    assert not named.discoveries["discovery"].any()
    assert named.discoveries["gene"].isin(genes.columns).all()


def test_a_method_that_cannot_take_a_design_is_refused_by_name():
    competing = ss.read_cohort(
        *design_tables(), time="months", event="cause", event_value="cancer", competing="other"
    )
    with pytest.raises(ss.RefusalError, match="AdditiveHazards cannot allow for competing events"):
        ss.select(competing, "additive-lasso")


def test_evaluate_scores_each_of_several_studies_and_refuses_an_unknown_stratum():
    signature, (genes, clinical) = (
        fitted("cox-lasso", cohort(*design_tables(), strata="arm"))[1],
        design_tables(1),
    )
    found = ss.evaluate(signature, signature.read_cohort(genes, clinical, study="site"))
    assert found.studies["n"].tolist() == [40] * 3
    assert found.rescaled
    clinical.loc["P1-007", "arm"] = "other"
    with pytest.raises(ss.RefusalError, match="--exclude P1-007"):
        ss.evaluate(signature, signature.read_cohort(genes, clinical), rescale=True)


def test_an_event_among_the_first_few_to_enter_is_warned_of():
    case = Path(__file__).parents[1] / "cases/delayed-entry"
    late = ss.read_cohort(case / "expr.tsv", case / "clinical.csv", entry="entry", time="exit", event="died")
    assert any("before many others had entered" in line for line in ss.select(late, **FAST).cautions)


def test_curves_under_competing_events_are_cumulative_incidences():
    groups = pd.DataFrame(
        {"time": [1, 2, 3, 4], "event": [0, 1, 0, 1], "competing": [1, 0, 0, 0], "group": "low"}
    )
    assert_allclose(plots.kaplan_meier(groups).lines[-1].get_ydata(), [0, 0, 0.25, 0.25, 0.75])


def test_penalty_factors_reach_the_model_or_are_refused(tmp_path):
    training = cohort(*design_tables())
    (tmp_path / "f.csv").write_text("gene,factor\ng0,inf\nG7,0\nabsent,2\n")
    genes = ss.select(training, penalty_factor=tmp_path / "f.csv", **FAST).signature.genes
    assert "G7" in genes
    assert "G0" not in genes
    with pytest.raises(ss.RefusalError, match="cox-panel cannot take"):
        ss.select(training, penalty_factor={"G0": 2})
    with pytest.raises(ss.RefusalError, match="G0 one penalty factor"):
        ss.select(training, penalty_factor={"G0": -1}, **FAST)
