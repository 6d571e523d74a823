"""Short runs of the whole chapter, on other cohorts and with another penalty."""

import nbformat
import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

import survsel as ss
from scripts.notebooks import NOTEBOOKS
from tests.mock_geo import mock_cohorts
from tests.papers.chapters import execute


def test_the_pooled_series_get_a_verdict_on_every_number(test_data, apart):
    mock_cohorts(apart, test_data, ["breast"], n_genes=100, title="Series")
    run = execute("breast", bootstraps=3)
    assert "our reconstruction of the paper's cohort" in run.text
    assert "| Pooled | 392 |" in run.text
    assert (run.n_figures, len(run.subtypes)) == (8, 4)
    assert run.claims.untested == ["its comparison with de Ronde's models"]
    verdicts = run.claims.table().set_index("Claim")["Verdict"]
    # The mock cohort misses both by over 0.1, but three folds give the second too wide an interval.
    assert verdicts["MUB: AUCPR, apparent"] == "**contradicted**"
    assert verdicts["MUB: AUC, double loop"] == "**same direction but uncertain**"
    assert not verdicts.filter(like="genes in the bootstrap").str.contains("contradicted").any()
    assert not list((apart / "results").glob("*.parquet"))  # the place of the committed tables


@pytest.mark.filterwarnings("ignore:The model saturates")  # SCAD does, in the smallest subtypes
def test_another_penalty_on_maqc_gets_true_prose(test_data, apart):
    cohort = f"load_breast({str(test_data / 'cohorts/breast')!r})"
    run = execute("breast", study=cohort, penalty="ss.Scad()", bootstraps=3)
    assert "not on the paper's own data" in run.text
    assert "This run has the penalty Scad(a=3.7)" in run.text
    assert "SCAD keeps a median of" in run.text
    assert "| Luminal | 125 | 6 |" in run.text
    assert run.claims.tally()["contradicted"] == 0

    X, y = run.analyses["HER2+"]
    sigma = np.arange(1, 31) / 30
    lasso = ss.PenalizedLogistic(lam=1 / (40 * np.sqrt(sigma)), cv=3).fit(X, y)
    assert run.counts.loc[("HER2+", 0), "Lasso"] == len(lasso.signature_)
    apparent = roc_auc_score(y, lasso.decision_function(X))
    for protocol in ("Tune once", "Nested"):
        assert run.estimate("HER2+", "Lasso", "apparent", protocol=protocol).value == pytest.approx(apparent)

    train, test = run.against_subtype.plan.splits[0]
    group = run.groups.astype(int).astype(str).sum(axis=1).to_numpy()
    rates = [run.y[train][group[train] == own].mean() for own in group[test]]
    predicted = run.against_subtype.predictions.query("model == 'Subtype' and resample == 0")
    assert predicted["probability"].tolist() == pytest.approx(rates)


def test_death_in_the_stand_in_is_never_called_response():
    """nbval holds the notebook to what the chapter prints on the stand-in."""
    cells = nbformat.read(NOTEBOOKS / "breast.ipynb", as_version=4).cells
    text = "\n".join(output.data["text/plain"] for cell in cells for output in cell.get("outputs", []))
    assert "a stand-in, where the outcome is death within five years" in text
    assert "does not record ER, PR and HER2" in text
    assert "respon" not in text
