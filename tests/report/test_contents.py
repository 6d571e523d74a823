"""What the reports and their tables say."""

import html
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import survsel as ss
from survsel.analysis.description import subgroup_levels
from survsel.validation.metrics import concordance
from tests.synthetic import cohort, fitted, tables


def labelled(seed, n=101):
    genes, clinical = tables(seed, n)
    return 2**genes, clinical.assign(pcr=clinical["pcr"].map({1: "pCR", 0: "RD"}))


def text_of(folder):
    page = (folder / "report.html").read_text("utf-8").partition("<main>")[2]
    return " ".join(html.unescape(re.sub("<[^>]*>", "", page)).split())


@pytest.fixture(scope="module")
def selected(tmp_path_factory):
    data = cohort(*labelled(0), binary=True, event_value="pCR", covariates="age", exclude="P0-007,P0-008")
    result = ss.select(data, "logistic-enet", by="stage", repeats=2, n_jobs=1)
    result.write(folder := tmp_path_factory.mktemp("selected"))
    return result, folder


@pytest.fixture(scope="module")
def signature():
    return fitted("cox-lasso", cohort(*tables(n=300), covariates="stage"))[1]


@pytest.fixture(scope="module")
def evaluated(signature, tmp_path_factory):
    genes, clinical = (pd.concat([old[:3], new]) for old, new in zip(tables(n=300), tables(1), strict=True))
    second = signature.read_cohort(genes[::-1], clinical.assign(years=clinical["months"] / 12), time="years")
    result = ss.evaluate(signature, second, time_factor=12, times=[12, 36], by="age", rescale=True)
    result.write(folder := tmp_path_factory.mktemp("evaluated"))
    return result, folder


def test_a_code_for_unknown_is_no_subgroup_and_moves_no_median():
    genes, clinical = tables()
    clinical = clinical.assign(size=np.arange(len(clinical)) + 20, grade=np.arange(len(clinical)) % 2)
    clinical.iloc[:30, -2:] = 999
    levels = subgroup_levels(cohort(genes, clinical, missing=999), "size,grade")
    assert levels.isna().sum().tolist() == [30, 30]
    assert levels["size"].cat.categories[0] == f"up to {clinical['size'][30:].median():g}"
    with pytest.raises(ss.RefusalError, match="size holds 999"):
        subgroup_levels(cohort(genes, clinical), "size")


def test_a_response_goes_by_its_own_labels_and_is_never_a_risk(selected):
    text = text_of(selected[1])
    assert "Are the genes prognostic of pCR?" in text
    assert re.search(r"The outcome was pCR in \d+ and RD in \d+", text)
    assert not re.findall("risk|(?<!is )class 1|genes predict|survival|hazard", text, re.IGNORECASE)
    assert not any("risk" in path.read_text("utf-8") for path in selected[1].glob("report-figures/*"))


def test_prose_has_no_python_and_no_markdown(selected, evaluated):
    for _, folder in (selected, evaluated):
        assert not re.findall(r"\w=(?:True|False|\d|\))|\b(?:nan|inf|np\.\w+)\b|[][{}*|\\]", text_of(folder))


def test_the_methods_give_every_step(selected, evaluated):
    (result, folder), lam = selected, selected[0].validation.models["logistic-enet"][-1].lam_
    for step in (
        "log2(x + 1)",
        "elastic net",
        f"lambda was {lam:.4g}",
        f"survsel {ss.__version__}",
        "by stage",
    ):
        assert step in (folder / "methods.txt").read_text("utf-8")
    for step in (
        "multiplied by 12",
        "z-scored within this cohort",
        "risk by 36 months",
        "leaving out 3 samples",
    ):
        assert step in (evaluated[1] / "methods.txt").read_text("utf-8")
    assert "There is no odds ratio" in text_of(folder)
    assert result.calibration["n"].sum() == 99


def test_every_link_has_its_section_and_the_checklist_has_every_item(selected, evaluated):
    items = set()
    for _, folder in (selected, evaluated):
        page = (folder / "report.html").read_text("utf-8")
        assert set(re.findall('href="#([^"]*)"', page)) == set(re.findall('<h2 id="([^"]*)"', page))
        checklist = pd.read_csv(folder / "report-tables/tripod-ai.csv", dtype=str)
        assert checklist[["sections", "authors"]].notna().any(axis=1).all()
        items |= set(checklist["item"].str.extract(r"(\d+)")[0].astype(int))
    assert items == set(range(1, 28))


def test_the_flow_and_the_cohorts_table_count_the_patients(selected, evaluated):
    for (result, folder), counts in ((selected, [101, 99, 99]), (evaluated, [103, 100, 100])):
        assert pd.read_csv(folder / "report-tables/flow.csv")["remaining"].tolist() == counts
        table = result.characteristics.set_index(["characteristic", "group", "level"]).sort_index()["n"]
        assert table["stage", "all"].to_dict() == result.cohort.clinical["stage"].value_counts().to_dict()
        assert table["Patients"].sum() == 2 * counts[-1]
        assert table["age", "all"].sum() == counts[-1]


def test_a_subgroups_score_is_of_its_own_patients(selected, evaluated):
    result = selected[0]
    theirs = result.predictions[result.cohort.clinical["stage"].to_numpy()[result.predictions["row"]] == "I"]
    folds = [fold for _, fold in theirs.groupby("resample") if fold["event"].nunique() == 2]
    expected = np.mean([roc_auc_score(fold["event"], fold["risk"]) for fold in folds])
    assert result.subgroups.set_index("level").loc["I", "auc"] == pytest.approx(expected)

    result = evaluated[0]
    age = result.cohort.clinical["age"].astype(float)
    older, row = result.patients[(age > age.median()).to_numpy()], result.subgroups.iloc[1]
    assert row["c_index"] == pytest.approx(concordance(ss.surv(older["time"], older["event"]), older["risk"]))
    assert row["c_index_low"] < row["c_index"] < row["c_index_high"]


def test_the_verdict_says_when_calibration_or_proportional_hazards_fail(signature):
    second = signature.read_cohort(*tables(1, 400))
    sound = ss.evaluate(signature, second)
    assert list(sound.verdict) == [sound.PROGNOSTIC, sound.ADD]

    time, event = second.y["time"], second.y["event"]
    late = time > np.median(time[event])
    faded = second.X.copy()
    faded.iloc[late] = np.random.default_rng(0).permutation(faded[late])
    hasty = ss.evaluate(signature, replace(second, X=faded, y=ss.surv(time / 2.5, event)), trust_scale=True)
    assert hasty.verdict[hasty.CALIBRATED].startswith("No. The predicted risk by")
    assert "too low" in hasty.verdict[hasty.CALIBRATED]
    assert re.match(r"No. The hazard ratio of the gene score .* months", hasty.verdict[hasty.PROPORTIONAL])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"by": "dead"}, "is the outcome"),
        ({"by": "stag"}, "stage"),
        ({"times": [900]}, "follow-up ends"),
        ({"times": [0.01]}, "Nobody has had the event"),
    ],
)
def test_a_subgroup_or_time_that_cannot_be_scored_is_refused(options, message):
    genes, clinical = tables()
    with pytest.raises(ss.RefusalError, match=message):
        ss.select(cohort(genes, clinical.assign(months=clinical["months"] + 1)), **options)


def test_results_show_as_tables_in_a_notebook_with_names_as_text(selected, evaluated):
    published = ss.Signature.from_table({"<b>": 1.0})
    for result in (selected[0], selected[0].validation, selected[0].signature, evaluated[0], published):
        assert "<table" in result._repr_html_()
    assert "&lt;b&gt;" in published._repr_html_()
