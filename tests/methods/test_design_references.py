"""Strata, delayed entry, competing events and penalty factors, against R's stored values."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import survsel as ss
from survsel.methods.concordance import concordance
from tests import brute_force as bf

R = bf.stored("designs")
X, TABLE = bf.reference_data()
TABLE = TABLE.join(pd.read_csv(bf.REFERENCE / "designs_data.csv"))


def outcome(design, time="time"):
    entry, strata, competing = (
        TABLE[name] if name in design else None for name in ("entry", "stratum", "competing")
    )
    return ss.surv(TABLE[time], TABLE["event"], entry, strata, competing)


def first_strata(design):
    return TABLE["stratum"][:6] if "stratum" in design else None


@pytest.mark.parametrize("case", R["cox"], ids=bf.case_id)
def test_fits_curves_and_concordance_equal_survivals(case):
    y, ties, genes = outcome(case["design"]), case["ties"], X.iloc[:, :4]
    model = ss.PenalizedCox(lam=0, ties=ties).fit(genes, y, sample_weight=TABLE["weight"])
    assert_allclose(model.coef_, case["coef"], atol=1e-6, rtol=0)
    curves = model.predict_survival(genes[:6], R["times"], first_strata(case["design"]))
    assert_allclose(curves, case["curves"], atol=1e-6, rtol=0)
    assert concordance(y, X["g001"]) == pytest.approx(case["concordance"])
    one_gene = ss.single_gene_cox(X.iloc[:, :10], y, ties=ties)[["coef", "se", "p_value"]]
    assert_allclose(one_gene, case["single_gene"], atol=1e-7, rtol=0)


@pytest.mark.parametrize("case", R["penalised"], ids=bf.case_id)
def test_objective_is_no_worse_than_glmnets(case):
    y, a, values = outcome(case["design"]), case["l1_ratio"], X.to_numpy()
    given, factor = None, np.ones(X.shape[1])
    if case["factored"]:
        given, factor = [0, np.inf, *R["factors"]], np.array([0, 1, *R["factors"]])

    def objective(lam, coef):
        t = np.abs(coef * values.std(axis=0))
        penalty = lam * factor / factor.mean() @ (a * t + (1 - a) * t**2 / 2)
        return bf.loss_and_gradient(case["ties"], values, y, coef)[0] + penalty

    model = ss.PenalizedCox(ss.ElasticNet(a), lam=case["lam"], ties=case["ties"], penalty_factor=given)
    for lam, ours, theirs in zip(case["lam"], model.path(X, y).coef, np.array(case["coef"]), strict=True):
        assert objective(lam, ours) <= objective(lam, theirs) + 1e-7
        assert_allclose(ours, theirs, atol=1e-2)


@pytest.mark.parametrize("case", R["incidence"], ids=bf.case_id)
def test_cumulative_incidence_equals_cscs(case):
    y, genes = outcome(case["design"], "untied" if case["ties"] == "efron" else "time"), X[["g005", "g006"]]
    model = ss.PenalizedCox(lam=0, ties=case["ties"]).fit(genes, y)
    assert_allclose([model.coef_, model.competing_coef_], case["coef"], atol=1e-6, rtol=0)
    patients = genes[:6], R["times"], first_strata(case["design"])
    assert_allclose(model.predict_incidence(*patients), case["incidence"], atol=1e-6, rtol=0)
    assert_allclose(model.predict_survival(*patients), case["survival"], atol=1e-6, rtol=0)


def test_a_model_without_genes_gives_aalen_and_johansens_curves():
    model = ss.PenalizedCox(lam=10).fit(X, outcome("entry+competing"))
    ours = [predict(X[:1], R["times"])[0] for predict in (model.predict_survival, model.predict_incidence)]
    assert_allclose(ours, R["aalen_johansen"], atol=1e-9)
