"""The manual's examples run, in the order of each page, on synthetic data under the names that they use."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot as plt

import survsel as ss
from tests.cli.running import run

ROOT = Path(__file__).parent.parent
BLOCK = re.compile(r"^```(python|sh|bash)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
ANALYSIS = re.compile(r"^survsel ((?:select|predict|evaluate) [^#\n]*)", re.MULTILINE)
GENES = ["ESR1", "MKI67", "XIST", *(f"G{number}" for number in range(22))]


def examples_of(page):
    """Each Python block and each analysis command. One that needs a cluster's address is left out."""
    for language, code in BLOCK.findall(page.read_text("utf-8")):
        if language != "python":
            yield from (("command", line) for line in ANALYSIS.findall(code.replace("\\\n", " ")))
        elif "tcp://" not in code:
            yield "python", code


def cohort(seed, n=120):
    rng = np.random.default_rng(seed)
    ids = pd.Index([f"S{seed}-{number:03}" for number in range(n)], name="sample")
    genes = pd.DataFrame(8 + rng.normal(size=(n, len(GENES))), ids, GENES)
    risk = genes["MKI67"] - genes["ESR1"]
    death, end = rng.exponential(60 * np.exp(-risk)), rng.uniform(70, 120, n)
    months = np.minimum(death, end).round(2) + 1
    clinical = {
        "os_months": months,
        "months": months,
        "os_status": 1 * (death < end),
        "cause": np.where(death < end, rng.choice(["cancer", "other"], n, p=[0.8, 0.2]), "alive"),
        "pcr": 1 * (rng.logistic(size=n) > risk),
        "age": rng.normal(60, 9, n).round(),
        "stage": rng.choice(["I", "II"], n),
    }
    return genes, pd.DataFrame(clinical, ids)


def write_files():
    names = {
        "expr.tsv": "clinical.csv",
        "second.tsv": "second_clinical.csv",
        "new.tsv": "new_clinical.csv",
        **{f"{study}.tsv": f"{study}-clinical.csv" for study in "abc"},
    }
    for seed, (expression, table) in enumerate(names.items()):
        genes, clinical = cohort(seed)
        genes.T.to_csv(expression, sep="\t")
        clinical.to_csv(table)
    Path("paper.csv").write_text("gene,coef\nMKI67,0.4\nESR1,-0.3\n")


def variables():
    genes, clinical = cohort(0)
    X = genes.assign(age=clinical["age"], stage=1 * (clinical["stage"] == "II"))
    time, event = clinical["os_months"], clinical["os_status"]
    y, times, hospital = ss.surv(time, event), [12, 60], np.arange(len(X)) % 2
    model = ss.PenalizedCox(lam=0.05).fit(X, y)
    return {
        **{"X": X, "X_new": X[:3], "y": y, "time": time, "event": event, "times": times},
        **{"entry": time / 10, "hospital": hospital, "new_hospital": hospital[:3]},
        "status": clinical["cause"].replace({"cancer": "relapse", "other": "other cause"}),
        **{"risk": model.predict(X), "survival": model.predict_survival(X, times), "other_risk": X["age"]},
        "responded": clinical["pcr"].to_numpy(bool),
        "cohort": ss.read_cohort(genes, clinical, time="os_months", event="os_status", covariates="age"),
    }


PAGES = [page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))] if any(examples_of(page))]


@pytest.mark.filterwarnings("ignore:Each gene was z-scored")  # what the examples of rescaling are told
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SURVSEL_RESULTS", str(tmp_path / "stored"))
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")  # starting workers would take longer than the run
    write_files()
    namespace = variables()
    for kind, code in examples_of(page):
        if kind == "python":
            exec(code, namespace)
        else:
            run(code + " --repeats 1" * code.startswith("select"))
    plt.close("all")
    if page.name == "worked-example.md":
        assert namespace["result"].verdict[namespace["result"].ADD].startswith("Yes")
        assert len(pd.read_csv("risks.csv")["survival_60"].dropna()) == 200
