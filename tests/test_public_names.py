"""The names that users and their editors rely on."""

import os
import pkgutil
import re
import subprocess
import sys
from pathlib import Path

import pytest

import survsel as ss

ROOT = Path(__file__).parents[1]

# What the documentation of version 0.1.0 showed. Programs that follow it must keep working.
RELEASED = {
    "survsel": """AdditiveHazards Cohort CoxBoost ElasticNet Lasso Marsa Mcp MeanImputer Mub PenalizedCox
        PenalizedLogistic Scad Sica Signature SingleGeneTest delong_test evaluate load_signature read_cohort
        read_patients save_signature select single_gene_cox surv validate""",
    "survsel.plots": """auc_curves brier_curves calibration color differences kaplan_meier line_styles palette
        plain precision_recall roc selection use_style""",
    "survsel.validation.baselines": "with_baselines",
    "survsel.validation.calibration": "calibration",
    "survsel.validation.evaluate": "evaluate_apparent evaluate_resample",
    "survsel.validation.metrics": "auc auc_curve auc_pr brier_curve concordance status_at",
    "survsel.validation.plan": "plan_resamples",
    "survsel.validation.result": "Validation",
    "survsel.papers.cohorts": "load_survset",
    "survsel.papers.download": "download_cohorts",
    "survsel.papers.reproduce": "main",
    "survsel.papers.store": "Study load",
}


@pytest.mark.parametrize("module", RELEASED)
def test_every_released_name_still_imports(module):
    for name in RELEASED[module].split():
        assert callable(pkgutil.resolve_name(f"{module}:{name}"))


@pytest.mark.parametrize("page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda p: p.name)
def test_every_name_in_todays_docs_exists(page):
    text = page.read_text("utf-8")
    assert set(re.findall(r"\bss\.(\w+)", text)) <= {*ss.__all__, "__version__"}
    for statement in re.findall(r"^from survsel[\w.]* import [\w, ]+$", text, re.MULTILINE):
        exec(statement, {})


def test_every_public_name_has_a_docstring():
    assert [name for name in ss.__all__ if not getattr(ss, name).__doc__] == []


def test_mypy_sees_every_public_name_and_rejects_a_misspelt_one(tmp_path):
    pytest.importorskip("mypy")
    lines = [f"reveal_type(ss.{name})" for name in [*ss.__all__, "__version__"]]
    (tmp_path / "user.py").write_text("\n".join(["import survsel as ss", *lines, "ss.PenalisedCox"]))
    # Without the other libraries' types this takes seconds, not a minute.
    options = ["--no-site-packages", "--ignore-missing-imports", "--follow-imports=silent"]
    command = [sys.executable, "-m", "mypy", *options, "user.py"]
    environment = os.environ | {"MYPYPATH": str(Path(ss.__file__).parents[1])}
    said = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True).stdout
    types = re.findall(r'Revealed type is "(.*)"', said)
    assert len(types) == len(lines)
    assert "Any" not in types
    (error,) = re.findall("error: .*", said)
    assert 'no attribute "PenalisedCox"' in error
