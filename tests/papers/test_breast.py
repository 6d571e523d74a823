"""The breast study's parts, against direct computations on a small synthetic cohort."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from joblib import parallel_config
from scipy.integrate import quad
from sklearn.metrics import roc_auc_score

import survsel as ss
from survsel.cohort.cohort import Cohort
from survsel.papers.breast import figures, prose, shapes, tables
from survsel.papers.breast.claims import judge
from survsel.papers.breast.results import Results
from survsel.papers.breast.study import BASELINE, DOUBLE_LOOP, NESTED, ONCE
from survsel.papers.claims import published
from survsel.papers.cohorts import StudyCohort


def cohort(effect=1.5):
    """Luminal has three events, which some resamples lose, and HER2+ has one."""
    rng = np.random.default_rng(1)
    group = np.repeat(["Triple negative", "Luminal", "HER2+"], [50, 30, 10])
    y = np.concatenate([np.arange(n) < events for n, events in ((50, 25), (30, 3), (10, 1))]).astype(int)
    X = pd.DataFrame(rng.normal(size=(90, 120))).add_prefix("g")
    X.iloc[:, :3] += effect * y[:, None]
    subtypes = {name: group == name for name in ("HER2+", "Luminal", "Triple negative")}
    data = Cohort(X, y, [], list(X), pd.DataFrame(index=X.index))
    return StudyCohort(data, "Toy", "Synthetic.", "stand-in", "a toy endpoint", subtypes)


def computed(data, folder, replicates):
    with pytest.MonkeyPatch.context() as patch, parallel_config(backend="sequential"):
        patch.setenv("SURVSEL_RESULTS", str(folder))
        patch.setenv("SURVSEL_BREAST_REPLICATES", str(replicates))
        return Results(data).load()


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    return computed(cohort(), tmp_path_factory.mktemp("results"), 14)


@pytest.mark.parametrize(
    ("protocol", "options"),
    [(NESTED, {"scheme": "bootstrap", "repeats": 14}), (DOUBLE_LOOP, {"folds": 3, "repeats": 2})],
)
def test_the_stored_protocols_equal_validate(results, protocol, options):
    a = results.analyses["Triple negative"]
    models = {
        "MUB": ss.PenalizedLogistic(ss.Mub(), n_lams=30, cv=3),
        "LASSO": ss.PenalizedLogistic(n_lams=30, cv=3),
    }
    direct = ss.validate(models, a.X, a.y, n_jobs=1, **options)
    for method in models:
        assert a.estimate(protocol, method) == pytest.approx(
            direct.summary.loc[method, ["auc", "auc_se"]].tolist()
        )
    if protocol == NESTED:
        expected = direct.estimates.set_index(["model", "measure"]).loc["MUB", "auc"]
        for name in ("bootstrap", ".632", ".632+"):
            assert a.estimate(protocol, "MUB", "auc", name)[0] == pytest.approx(expected[name])


def test_tuning_once_reuses_the_values_chosen_on_everyone(results):
    a = results.pooled
    final = a.fit.models["MUB"]
    for k, (train, test) in enumerate(a.validations[ONCE].plan.splits[:4]):
        model = ss.PenalizedLogistic(ss.Mub(final.shape_), lam=final.lam_).fit(a.X.iloc[train], a.y[train])
        expected = roc_auc_score(a.y[test], model.decision_function(a.X.iloc[test]))
        assert a.scores(ONCE).loc[k, "MUB"] == pytest.approx(expected, abs=0.003)
        assert a.scores(ONCE, "n_genes").loc[k, "MUB"] == len(model.signature_)


def test_the_baseline_is_each_subtypes_rate_in_the_training_set(results):
    a, group = results.pooled, np.argmax(list(results.data.subtypes.values()), axis=0)
    for k, (train, test) in enumerate(a.validations[DOUBLE_LOOP].plan.splits):
        rates = pd.Series(a.y[train]).groupby(group[train]).mean()
        assert a.scores(DOUBLE_LOOP).loc[k, BASELINE] == pytest.approx(
            roc_auc_score(a.y[test], rates[group[test]])
        )


def test_poor_resamples_are_counted_for_both_bootstrap_protocols(results):
    a = results.analyses["Luminal"]
    poor = sum(a.y[np.unique(train)].sum() < 2 for train, _ in a.validations[NESTED].plan.splits)
    table = tables.resamples(results)
    start = table.index[table["Analysis"] == "Luminal"][0]
    assert poor > 0
    assert table["Failed"][start : start + 3].tolist() == [poor, poor, 0]
    assert len(a.extra_genes(NESTED)) == 14 - poor


def test_a_subtype_too_small_to_tune_is_named_and_left_out(results):
    assert list(results.analyses) == ["Pooled", "Luminal", "Triple negative"]
    assert "under 3 patients in a class: HER2+" in prose.findings(results)["subtypes"]
    assert tables.patients(results).iloc[1].tolist() == ["HER2+", 10, 1, 9, "10%"]


def test_the_literal_grid_is_in_thirtieths_of_sigma(results):
    for a in results.analyses.values():
        for sigma in a.literal_fit.sigma.values():
            assert 30 * sigma == pytest.approx(np.clip(round(30 * sigma), 1, 30))


def test_numbers_are_judged_on_the_papers_cohort_only(results, monkeypatch):
    def verdicts():
        return judge(results).table().set_index("Claim")["Verdict"]

    assert verdicts()["Pooled, MUB: genes"] == "needs the paper's cohort"
    assert set(verdicts()) == {"needs the paper's cohort", "also seen", "not seen here"}
    monkeypatch.setattr(results, "data", replace(results.data, kind="same-endpoint"))
    assert verdicts()["Pooled, MUB: AUC, apparent"] == "needs the paper's cohort"
    monkeypatch.setattr(results, "data", replace(results.data, kind="paper"))
    assert set(verdicts()) == {"reproduced", "not reproduced"}
    for genes, verdict in ((28, "reproduced"), (29, "not reproduced")):
        monkeypatch.setitem(results.pooled.fit.genes, "MUB", genes)
        assert verdicts()["Pooled, MUB: genes"] == verdict


def test_noise_with_gaps_gives_empty_models_and_no_claim_of_signal(tmp_path):
    data = cohort(effect=0)
    data.cohort.X.iloc[::7, ::5] = np.nan
    results = computed(data, tmp_path, 7)
    said = prose.findings(results)
    assert results.pooled.fit.genes == {"MUB": 0, "LASSO": 0}
    assert said["nesting"] == "The two models share no gene."
    assert "none of them" in said["subtypes"]
    assert "nan" not in " ".join(said.values())
    assert tables.signatures(results)["Genes"][0] == "None"
    figures.coefficients([results.pooled])
    assert figures.plt.gcf().axes[0].texts[0].get_text() == "No gene was selected"
    figures.plt.close()


@pytest.mark.parametrize("setting", ["1", "many", "-3"])
def test_a_bad_number_of_replicates_is_refused(setting, monkeypatch):
    monkeypatch.setenv("SURVSEL_BREAST_REPLICATES", setting)
    with pytest.raises(ValueError, match="SURVSEL_BREAST_REPLICATES must be"):
        Results(cohort())


def test_every_published_value_has_its_section():
    assert published("breast")["section"].str.fullmatch(r"[\d.]+( and [\d.]+)?").all()


def test_the_penalty_is_ridge_at_tau_0_and_the_lasso_at_2():
    values = shapes.penalty_values([0.5, 1.0])
    assert values.loc[0, 1.5].tolist() == pytest.approx([0.1875, 0.75])
    assert values.loc[2, 1.5].tolist() == pytest.approx(np.sqrt(1.5) * values.columns)
    assert values.loc[(10, 1.0), 1.0] == pytest.approx(0.6)


def slope(t, lam, tau=shapes.RULE_TAU):
    """Lee and Oh's t / (sigma u)."""
    return 4 * t * lam**2 / (np.sqrt(8 * tau * (t * lam) ** 2 + (tau - 2) ** 2) + 2 - tau)


def test_the_penalty_is_the_integral_of_its_slope():
    low, high = shapes.penalty_values([0.1, 2.0]).loc[10, 1.0]
    assert high - low == pytest.approx(quad(slope, 0.1, 2.0, args=(1.0,))[0])


@given(st.floats(0, 8))
def test_the_rules_threshold_as_their_formulas_say(x):
    rules = shapes.rule_values([x]).iloc[:, 0]
    for lam in (0.5, 1.0, 2.0):
        lasso, mub = max(x - lam, 0), rules["MUB", lam]
        assert rules["LASSO", lam] == pytest.approx(lasso)
        assert rules["SCAD", lam] == pytest.approx(np.clip((2.7 * x - 3.7 * lam) / 1.7, lasso, x))
        assert mub == 0 or (lasso > 0 and mub + slope(mub, lam) == pytest.approx(x))
        assert x < 4 or lasso < mub < x
