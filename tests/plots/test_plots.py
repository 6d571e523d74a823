import io
from itertools import combinations

import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest
from lifelines import KaplanMeierFitter
from matplotlib import pyplot as plt
from sklearn.linear_model import LogisticRegression
from sksurv.linear_model import CoxPHSurvivalAnalysis

import survsel as ss
from survsel import plots

mpl.use("agg")
NAME, GENE = "_$a^$", r"$\x$"  # Matplotlib would hide the one and fail to parse both


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


@pytest.fixture(scope="module")
def results():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(80, 2)), columns=[GENE, "b"])
    y = ss.surv(rng.exponential(np.exp(-X[GENE])), rng.random(80) < 0.7)
    survival = ss.validate({NAME: CoxPHSurvivalAnalysis()}, X, y, scheme="subsample", repeats=4, n_jobs=1)
    return survival, ss.validate({NAME: LogisticRegression()}, X, y["time"] < 0.5, repeats=1, n_jobs=1)


def drawn_text(ax):
    page = io.StringIO()
    with mpl.rc_context({"svg.fonttype": "none"}):
        ax.figure.savefig(page, format="svg")
    return page.getvalue()


def test_every_plot_draws_names_as_text_and_leaves_settings_alone(results):
    survival, binary = results
    grid = mpl.rcParams["axes.grid"]
    for ax in (
        plots.auc_curves(survival.curves),
        plots.brier_curves(survival.curves, "brier_632_plus"),
        plots.calibration(binary.calibration()),
        plots.differences(survival.differences, "c_index"),
        plots.roc(binary.predictions),
        plots.precision_recall(binary.predictions),
        plots.kaplan_meier(survival.risk_groups, time_label=NAME),
    ):
        assert f">{NAME}" in drawn_text(ax)
    assert f">{GENE}<" in drawn_text(plots.selection(survival.selection))
    assert mpl.rcParams["axes.grid"] == grid


@pytest.mark.parametrize(("plot", "measure"), [(plots.roc, "auc"), (plots.precision_recall, "auc_pr")])
def test_the_area_under_the_mean_curve_is_the_reported_score(results, plot, measure):
    x, y = plot(results[1].predictions).lines[0].get_data()
    assert np.trapezoid(y[1:], x[1:]) == pytest.approx(results[1].summary.loc[NAME, measure], abs=0.005)


def test_kaplan_meier_shows_lifelines_curve_and_the_numbers_at_risk(results):
    groups = results[0].risk_groups.query("model == @NAME")
    ax, low = plots.kaplan_meier(groups), groups[groups["group"] == "low"]
    expected = KaplanMeierFitter().fit(low["time"], low["event"]).survival_function_
    np.testing.assert_allclose(ax.lines[1].get_ydata(), expected.iloc[:, 0])
    at_risk = [str((low["time"] >= tick).sum()) for tick in ax.get_xticks()]
    assert [text.get_text() for text in ax.texts[1 : len(at_risk) + 2]] == ["Low risk", *at_risk]


def test_a_model_without_genes_still_plots(results):
    survival = results[0]
    assert "No gene was selected" in drawn_text(plots.selection(survival.selection[:0]))
    assert "High risk" not in drawn_text(plots.kaplan_meier(survival.risk_groups, "null"))


def test_a_method_has_one_colour_under_any_name_and_its_variants_differ_in_dashes():
    for method, names in {
        "lasso": ["LASSO", "cox-lasso", "clinical + Lasso", "enet_1"],
        "enet": ["enet_0.7", "Elastic net"],
        "sgt": ["sgt_0.05", "single-gene"],
        "fdr": ["fdr_0.1_screened"],
    }.items():
        assert {plots.color(name) for name in names} == {plots.COLORS[method]}
    styles = plots.line_styles(["mine", "cox-lasso", "additive-lasso"]).values()
    assert len({(style["color"], style["linestyle"]) for style in styles}) == 3
    assert plots.palette(["mine", "lasso"])["mine"] != plots.COLORS["lasso"]


@pytest.mark.parametrize(
    "methods",
    ["sgt fdr lasso enet marsa", "null clinical lasso scad sica coxboost", "null lasso scad mcp sica mub"],
)
@pytest.mark.parametrize("red_share", [0.112, 0.293], ids=["protanopia", "deuteranopia"])
def test_methods_that_share_a_figure_stay_apart_without_red_and_green(methods, red_share):
    def seen(method):
        red, green, blue = np.power(mpl.colors.to_rgb(plots.COLORS[method]), 2.2)
        return np.power([red_share * red + (1 - red_share) * green, blue], 1 / 2.2)

    assert min(np.linalg.norm(seen(a) - seen(b)) for a, b in combinations(methods.split(), 2)) > 0.08


def test_the_area_under_a_survival_roc_curve_is_auc_at_the_horizon():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 2))
    death, censoring = rng.exponential(np.exp(-X[:, 0])), rng.exponential(1, 200)
    y = ss.surv(np.minimum(death, censoring), death < censoring)
    v = ss.validate(CoxPHSurvivalAnalysis(), X, y, repeats=1, times=[0.3, 0.9], horizon=0.9, n_jobs=1)
    for horizon, expected in zip((0.3, None), v.curves["auc"], strict=False):
        x, sensitivity = plots.roc(v.predictions, horizon=horizon).lines[0].get_data()
        assert np.trapezoid(sensitivity, x) == pytest.approx(expected, abs=0.003)
    # With everyone called a case, the precision is the risk by the horizon.
    precision = plots.precision_recall(v.risk_groups.query("model == 'null'").drop(columns="resample"))
    risk = 1 - KaplanMeierFitter().fit(y["time"], y["event"]).predict(0.9)
    assert precision.lines[0].get_ydata()[-1] == pytest.approx(risk)


def test_a_patient_who_was_tested_many_times_is_at_risk_once(results):
    drawn = [plots.kaplan_meier(table).texts for table in (results[0].predictions, results[0].risk_groups)]
    assert [text.get_text() for text in drawn[0]] == [text.get_text() for text in drawn[1]]


def test_a_table_that_a_plot_would_misread_is_refused(results):
    survival, binary = results
    for draw, message in [
        (lambda: plots.roc(survival.predictions.drop(columns="horizon")), "horizon="),
        (lambda: plots.roc(survival.predictions, horizon=999), "follow-up ends"),
        (lambda: plots.kaplan_meier(binary.risk_groups), "need a survival outcome"),
        (lambda: plots.differences(binary.differences, "c_index"), "no measure 'c_index'"),
    ]:
        with pytest.raises(ss.RefusalError, match=message):
            draw()


def test_later_plots_still_show_in_jupyter():
    nbformat, nbclient = pytest.importorskip("nbformat"), pytest.importorskip("nbclient")
    cells = [
        "import pandas as pd; from survsel import plots\n"
        "plots.auc_curves(pd.DataFrame({'time': [1, 2], 'auc': 0.6}));",
        "from matplotlib import pyplot; pyplot.plot([1, 2]);",
    ]
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(cell) for cell in cells])
    nbclient.execute(notebook)
    for cell in notebook.cells:
        assert any("image/png" in output.get("data", {}) for output in cell.outputs)
