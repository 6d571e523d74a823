import numpy as np
import pandas as pd
import pytest
from scipy.stats import ttest_1samp

import survsel as ss
from survsel.papers.claims import AGREES, CONTRADICTED, NOT_TESTABLE, UNCERTAIN, Claims, Estimate, published


def claims_on(own_data=True):
    return Claims("simulation", own_data=own_data)


def around(value, margin):
    return Estimate(value, value - margin, value + margin)


@pytest.mark.parametrize(
    ("ours", "verdict"),
    [(around(0.85, 0.3), AGREES), (around(0.8, 0.06), UNCERTAIN), (around(0.8, 0.04), CONTRADICTED)],
)
def test_a_number_is_contradicted_only_if_our_interval_excludes_it(ours, verdict):
    assert claims_on().about("AUC", "auc_200", ours, "tbl-a") == verdict


@pytest.mark.parametrize(
    ("ours", "clearly", "verdict"),
    [
        (around(0.01, 0.1), False, AGREES),  # the paper made no test, so we need none
        (around(0.01, 0.1), True, UNCERTAIN),
        (around(0.2, 0.1), True, AGREES),
        (around(-0.01, 0.1), False, NOT_TESTABLE),
        (around(0, 0.1), False, NOT_TESTABLE),
        (around(-0.2, 0.1), False, CONTRADICTED),
        (Estimate(np.nan), False, NOT_TESTABLE),
    ],
)
def test_a_comparison(ours, clearly, verdict):
    assert claims_on().between("Ridge helps", "ridge", ours, "tbl-a", low=0, clearly=clearly) == verdict


def test_the_reading_that_suits_the_paper_decides_and_is_named():
    claims = claims_on()
    claims.about("AUC", "auc_200", {"all": around(0.7, 0.01), "screened": around(0.9, 0.01)}, "tbl-a")
    row = claims.table().iloc[0]
    assert (row["Paper"], row["Verdict"], row["See"]) == (
        "0.9 (§5)",
        "**agrees** (only for: screened)",
        "@tbl-a",
    )
    assert row["Ours"] == "all: 0.700 ± 0.010<br>screened: 0.900 ± 0.010"
    assert claims.tally()[AGREES] == claims.tally()["by one reading"] == 1


def test_the_tally_tells_a_different_result_from_no_result():
    claims = claims_on(own_data=False)
    claims.about("AUC", "auc_200", around(0.5, 0.01), "tbl-a")
    claims.cannot_test("its genes")
    assert (claims.tally()[NOT_TESTABLE], claims.tally()["differ"]) == (2, 1)


def test_a_wide_interval_of_a_proportion_stays_between_0_and_1():
    assert around(0.49, 0.56).proportion() == "0.49 (0.00 to 1.00)"


def test_other_data_and_counts_of_genes_contradict_nothing():
    assert claims_on(own_data=False).about("AUC", "auc_200", around(0.5, 0.01), "tbl-a") == NOT_TESTABLE
    few = pd.Series(range(2, 13))
    assert claims_on().typical("Genes", "venn_200_false_any", few, "tbl-a") == CONTRADICTED
    assert claims_on().typical("Genes", "venn_200_false_any", few, "tbl-a", decisive=False) == NOT_TESTABLE
    assert claims_on().typical("Genes", "venn_200_true_all", few, "tbl-a") == AGREES


@pytest.mark.parametrize(
    ("cases", "always", "mostly"),
    [
        ([True] * 3, AGREES, AGREES),
        ([True, True, False], UNCERTAIN, AGREES),
        ([True, False], CONTRADICTED, CONTRADICTED),
        ([], NOT_TESTABLE, NOT_TESTABLE),
    ],
)
def test_a_claim_about_several_cases(cases, always, mostly):
    claims = claims_on()
    assert claims.always("It holds", "sign", cases, "tbl-a") == always
    assert claims.mostly("It holds", "sign", cases, "tbl-a") == mostly
    assert len(claims.table()) + len(claims.untested) == 2


def test_intervals_are_students_and_those_of_validate():
    rng = np.random.default_rng(0)
    values = rng.normal(size=9)
    assert Estimate.mean(values)[1:] == pytest.approx(tuple(ttest_1samp(values, 0).confidence_interval()))
    X = rng.normal(size=(60, 3))
    v = ss.validate(
        {"m": ss.PenalizedLogistic(lam=0.01)}, X, X[:, 0] + rng.normal(size=60) > 0, repeats=1, n_jobs=1
    )
    expected = v.compare("null").query("measure == 'auc'")[["difference", "low", "high"]].iloc[0]
    assert tuple(Estimate.difference(v, "m", "null")) == pytest.approx(tuple(expected))


@pytest.mark.parametrize("paper", ["simulation", "opl", "breast"])
def test_every_published_value_has_its_section(paper):
    assert published(paper).ne("").all(axis=None)
