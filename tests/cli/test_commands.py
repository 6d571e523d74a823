import html
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import survsel as ss
from survsel.report import quarto
from tests.cli.running import SELECT, run, save
from tests.mock_geo import MockGeo, mock_series
from tests.synthetic import cohort, fitted, tables

FIND_QUARTO = quarto.find_quarto


def files(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(quarto, "find_quarto", lambda: None)
    save(*tables())
    save(*tables(1), "2")


def test_help_imports_no_numerical_library():
    code = "import sys, survsel.cli; survsel.cli.app(['--help'], standalone_mode=False); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert "evaluate" in loaded
    assert not {"numpy", "pandas", "rich"} & set(loaded.split())


def test_every_option_that_a_message_names_exists():
    package = Path(ss.__file__).parent
    sources = [*package.glob("[acst]*/*.py"), package / "output.py", package / "papers/download.py"]
    named = {
        name
        for path in sources
        for name in re.findall(r"(?<![\w\"-])--[a-z][a-z0-9-]+", path.read_text("utf-8"))
    }
    helps = "".join(run(f"{command} --help") for command in ("select", "predict", "evaluate", "data"))
    assert len(named) > 15
    assert named <= set(re.findall(r"--[a-z0-9-]+", helps))


def test_select_then_predict_equals_the_model_fitted_in_python():
    said = run(f"{SELECT} --covariates age --covariates stage -o out")
    assert f"The report is at {Path('out/report.html')}." in said
    names = {"report.html", "report.qmd", "report-figures", "report-tables", "methods.txt"}
    names |= {"genes.csv", "performance.csv", "signature-cox-lasso.json"}
    names |= {"discoveries.csv", "signature-cox-panel.json", "signature-cox-panel-genes-alone.json"}
    names |= {"comparators.csv", "signature-cox-lasso-genes-alone.json", "signature-clinical.json"}
    assert {path.name for path in Path("out").glob("[!.]*") if "private" not in path.name} == names
    assert pd.read_csv("out/performance.csv")["model"].notna().all()
    run("predict out/signature-cox-lasso.json x2.csv c2.csv --times 12,60 -o p.csv")
    training = cohort(*tables(), covariates="age,stage")
    model, X = fitted("cox-lasso", training)[0][-1], cohort(*tables(1), encoding=training.encoding).X
    expected = np.column_stack([model.predict(X), model.predict_survival(X, [12, 60])])
    found = pd.read_csv("p.csv", index_col="sample").loc[X.index, ["risk", "survival_12", "survival_60"]]
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-10)
    assert "age, stage are needed" in run("predict out/signature-cox-lasso.json x2.csv -o q.csv", status=2)


def test_results_are_kept_unless_asked_and_an_interrupted_run_changes_nothing(monkeypatch):
    run(f"{SELECT} --methods marsa -o out")
    before = files(".")
    assert "--overwrite" in run(f"{SELECT} -o out", status=2)
    assert "--overwrite" in run("predict out/signature-marsa.json x2.csv -o c2.csv", status=2)
    assert "--overwrite" in run("evaluate out/signature-marsa.json x2.csv c2.csv -o out", status=2)

    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr("survsel.report.page.to_html", interrupt)
        run(f"{SELECT} --overwrite -o out", status=130)
        run(f"{SELECT} -o other", status=130)
    assert files(".") == before
    assert not Path("other").exists()
    run(f"{SELECT} --overwrite -o out")
    written = {path.name for path in Path("out").glob("*.json")}
    assert written == {"signature-cox-lasso.json", "signature-cox-panel.json"}


def test_max_genes_sets_the_size_of_the_panel():
    assert "or all, not '0'" in run(f"{SELECT} --max-genes 0 -o out", status=2)
    run(f"{SELECT} --max-genes 3 -o out")
    assert len(ss.load_signature("out/signature-cox-panel.json").genes) == 3


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("select x.csv c.csv -o out", "Name the outcome"),
        (f"{SELECT} --covariates agee -o out", "age"),
        (f"{SELECT} --methods additive-mub -o out", "no method additive-mub"),
        (f"{SELECT} --event pcr -o out", "--event takes one value"),
        (f"{SELECT} --horizon 900 -o out", "follow-up ends"),
        (f"{SELECT} -o x.csv", "is a file"),
        ("predict c.csv x.csv -o out", "not a signature file"),
        ("book x.csv", "is a file"),
    ],
)
def test_a_refusal_is_one_message_and_writes_nothing(command, message):
    before = files(".")
    assert message in run(command, status=2).split("Error: ")[1].splitlines()[0]
    assert files(".") == before


def test_an_empty_signature_is_saved_predicts_and_evaluates():
    save(*tables(gene=0))
    assert "selects none" in run(f"{SELECT} --methods fdr -o out")
    run("predict out/signature-fdr.json x2.csv -o p.csv")
    assert pd.read_csv("p.csv")["risk"].tolist() == [0] * 100
    assert "The signature has no gene" in run("evaluate out/signature-fdr.json x2.csv c2.csv -o second")


def test_probes_on_another_scale_need_the_gene_map_and_rescaling():
    genes, clinical = tables(1)
    save((genes.drop(columns="G1") - 8).add_suffix("_at"), clinical, "2")
    pd.DataFrame({"probe": genes.columns + "_at", "symbol": genes.columns}).to_csv("map.csv", index=False)
    run(f"{SELECT} -o all")
    said = run("predict all/signature-cox-lasso.json x2.csv --gene-map map.csv -o p.csv", status=2)
    assert re.search("lacks 1 gene.*: G1.*--genes-in", said)
    save((genes.drop(columns="G1") - 8), clinical, "3")
    run(f"{SELECT} --genes-in x3.csv -o out")
    for command in ("predict", "evaluate"):
        command = f"{command} out/signature-cox-lasso.json x2.csv c2.csv --gene-map map.csv -o {command}"
        assert "--rescale" in run(command, status=2)
        assert "case mix" in run(f"{command} --rescale")
    assert "case mix" in Path("predict").read_text()
    assert "case mix" in Path("evaluate/report.qmd").read_text("utf-8")


def test_log2_is_remembered_and_a_numbered_event_is_asked_for_again():
    genes, clinical = tables()
    save(2**genes - 1, clinical.assign(dead=1 - clinical["dead"]))
    run(f"{SELECT} --log2 --event-value 0 -o out")
    run("predict out/signature-cox-lasso.json x.csv -o p.csv")
    expected = fitted("cox-lasso", cohort(genes, clinical))[0].predict(genes)
    np.testing.assert_allclose(pd.read_csv("p.csv")["risk"], expected, atol=1e-8)
    evaluate = "evaluate out/signature-cox-lasso.json x.csv c.csv --keep-shared -o e"
    assert "dead was 0 for an event" in run(evaluate, status=2)
    assert "0 is an event" in run(f"{evaluate} --event-value 0")
    assert "--no-log2" in run("predict out/signature-cox-lasso.json x2.csv -o q.csv", status=2)


@pytest.mark.parametrize("edited", [False, True])
def test_users_text_stays_text_in_a_self_contained_report_that_can_be_edited(monkeypatch, edited):
    if edited and not FIND_QUARTO():
        pytest.skip("Quarto is not installed")
    monkeypatch.setattr(quarto, "find_quarto", FIND_QUARTO)
    names = ["<b>=1+1 $x$ `r 1` a|b", "=1+1 {{< meta title >}} *遺* @fig-a"]
    genes, clinical = tables(prefix="<i>$y$")
    clinical["stage"] = clinical["stage"].replace({"II": "{{< meta lang >}}", "III": "<u>--'x'"})
    genes.rename(columns={"G0": names[0], "G1": names[1]}).T.to_csv("`x` $1$.csv")
    clinical.iloc[1:].rename(columns={"months": "$t^$"}).to_csv("c.csv")
    run(
        "select --time $t^$ --event dead --covariates stage --by stage --repeats 1 --jobs 1 -o out",
        "`x` $1$.csv",
        "c.csv",
    )
    if edited:
        with Path("out/report.qmd").open("a") as source:
            source.write("\n## My own remark\n")
        quarto.render("out/report.qmd", "--quiet")
    page = Path("out/report.html").read_text("utf-8")
    assert ("My own remark</h2>" in page) == edited
    shown = html.unescape(re.sub("<[^>]*>", "", page))
    for text in [*names, "stage={{< meta lang >}}", "stage=<u>--'x'", "`x` $1$.csv", "<i>$y$0-000"]:
        assert text in shown
    assert not re.search(r'<(b|i|u)>|class="math|(src|href)="(?!data:|#)', page)
    assert page.count("<table") == 14
    assert not re.search(r"\*\*|:::|## ", shown)
    drawn = html.unescape(Path("out/report-figures/2-selection.svg").read_text("utf-8"))
    assert all(name in drawn for name in names)
    assert f"'{names[1]}" in pd.read_csv("out/genes.csv")["gene"].tolist()


@pytest.mark.parametrize(
    ("folder", "arguments"),
    [
        ("cohorts/breast", "expression.csv.gz clinical.csv --response response --covariates er,her2"),
        (
            "cbioportal/study_es_0",
            "data_expression_median.txt data_clinical_patients.txt data_clinical_samples.txt "
            "--time OS_MONTHS --event OS_STATUS --covariates subtype",
        ),
    ],
)
def test_real_layouts_go_from_files_to_a_report(folder, arguments, test_data, tmp_path, monkeypatch):
    monkeypatch.chdir(test_data / folder)
    assert "Are the genes prognostic" in run(f"select {arguments} --repeats 1 --jobs 1 -o", tmp_path / "out")
    assert "## Methods" in (tmp_path / "out/report.qmd").read_text("utf-8")


def test_data_downloads_from_a_mirror_and_book_writes_its_sources(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with MockGeo(mock_series(None, ["GSE26549"], n_genes=30)) as geo:
        run("data --cohort opl --no-check-counts -o cohorts --base-url", geo.url)
    assert len(pd.read_csv("cohorts/opl/clinical.csv")) == 86
    assert "quarto render" in run("book mine")
    assert Path("mine/_quarto.yml").is_file()


def test_an_input_is_never_overwritten():
    Path("x.csv").rename("genes.csv")
    before = files(".")
    assert "replace the input" in run(f"{SELECT.replace('x.csv', 'genes.csv')} -o . --overwrite", status=2)
    assert files(".") == before


def test_evaluate_refuses_a_patient_with_no_expression():
    run(f"{SELECT} -o out")
    genes, clinical = tables(1)
    genes.iloc[0] = np.nan
    save(genes, clinical, "2")
    assert f"--exclude {genes.index[0]}" in run(
        "evaluate out/signature-cox-lasso.json x2.csv c2.csv -o e", status=2
    )


def test_options_that_take_lists_add_up_when_repeated():
    genes, clinical = tables(1)
    save(genes.iloc[:, :20], clinical, "3")
    save(genes.iloc[:, 1:], clinical, "4")
    assert "of 19 genes" in run(f"{SELECT} --methods cox-lasso --genes-in x3.csv --genes-in x4.csv -o out")
    run("predict out/signature-cox-lasso.json x2.csv --times 6 --times 12,24 -o p.csv")
    assert list(pd.read_csv("p.csv").filter(like="survival")) == ["survival_6", "survival_12", "survival_24"]


def test_a_bug_keeps_its_traceback(monkeypatch):
    monkeypatch.setattr("survsel.cohort.read.read_inputs", lambda *_, **__: int("a bug"))
    with pytest.raises(ValueError, match="a bug"):
        run(f"{SELECT} -o out")


def test_a_verdict_prints_where_the_output_lacks_its_characters():
    code = "from survsel.cli.command import say; say('\\u22120.03 \\u907a')"
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, env=environment, check=True)
    assert done.stdout.split() == [b"-0.03", rb"\u907a"]
