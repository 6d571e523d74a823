"""The cohorts that the chapters analyse, each with the words that describe it truthfully."""

import os
import re
import warnings
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

import survsel as ss
from survsel.tables.cells import numbers
from survsel.wording import count, some

Kind = Literal["paper", "same-endpoint", "stand-in"]

# How source.txt begins in a folder that `survsel data` assembled.
COHORT_NAMES = {"opl": "GSE26549", "breast": "Pooled GEO breast series", "maqc": "MAQC-II breast cohort"}
SYNTHETIC = r"(?i)\b(synthetic|mock|simulated)\b"
OPL_COVARIATES = ["age", "histology", "p63", "podoplanin"]

# name: disease, endpoint, time units in a year, {covariate: SurvSet's column}
SURVSET: dict[str, tuple[str, str, float, dict[str, str]]] = {
    "gse4335": ("breast cancer", "death", 12, {
        "age": "num_age", "er": "fac_er_status", "nodes": "fac_node_status", "grade": "fac_grade",
        "size": "fac_tumor_size",
    }),
    "gse1992": ("breast cancer", "relapse", 12, {
        "age": "num_age", "er": "fac_er_positive", "nodes": "fac_node_status", "grade": "fac_grade",
        "size": "fac_size",
    }),
    "gse3143": ("breast cancer", "death", 12, {"er_level": "fac_erlev"}),
    "DBCD": ("breast cancer", "death", 1, {}),
    "vdv": ("breast cancer", "distant metastasis", 1, {}),
    "DLBCL": ("diffuse large B-cell lymphoma", "death", 1, {}),
    "chop": ("diffuse large B-cell lymphoma", "death", 1, {}),
    "AML_Bull": ("acute myeloid leukaemia", "death", 365.25, {}),
}  # fmt: skip


@dataclass(frozen=True, eq=False)
class StudyCohort:
    """A cohort and its description. Survival times are in years.

    Attributes
    ----------
    cohort : Cohort
    name : str
        Short, for captions.
    source : str
        A sentence or two on where the data comes from.
    kind : {"paper", "same-endpoint", "stand-in"}
        The paper's cohort, another real one with the paper's endpoint, or a stand-in (synthetic data too).
    endpoint : str
        What the event, or class 1, is.
    subtypes : dict of boolean arrays of shape (n,)
        ``HER2+``, ``Luminal``, ``Triple negative`` and ``HER2+/ER-``. Empty without ER, PR and HER2.
    """

    cohort: ss.Cohort
    name: str
    source: str
    kind: Kind
    endpoint: str
    subtypes: dict[str, np.ndarray] = field(default_factory=dict, repr=False)

    @property
    def label(self) -> str:
        """The name, with how the cohort stands to the paper's."""
        forms = {"paper": "{}", "same-endpoint": "{} (not the paper's)", "stand-in": "the {} stand-in"}
        return forms[self.kind].format(self.name)


def cohorts_folder() -> Path:
    """``$SURVSEL_COHORTS``, or ``data/cohorts``."""
    return Path(os.environ.get("SURVSEL_COHORTS") or "data/cohorts")


def load_survset(name: str) -> StudyCohort:
    """One of the real expression cohorts of the SurvSet package, with its covariates as numbers."""
    if name not in SURVSET:
        raise ss.RefusalError(f"{name!r} is not one of the cohorts {some(SURVSET, len(SURVSET))}.")
    from SurvSet.data import SurvLoader

    disease, endpoint, per_year, sources = SURVSET[name]
    # SurvSet's pickles name modules that NumPy has since moved.
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        table = SurvLoader().load_dataset(name)["df"]
    table.index = pd.Index(table["pid"].astype(str), name="sample")
    prefix = "num_HS_" if sources else "num_"  # beside covariates, only the genes are marked HS
    is_gene = table.columns.str.startswith(prefix)
    genes = table.columns[is_gene].str.removeprefix(prefix).tolist()
    clinical = pd.DataFrame({key: numbers(table[column]) for key, column in sources.items()}, table.index)
    clinical = clinical.assign(time=table["time"] / per_year, event=table["event"].astype(int))
    y = ss.surv(clinical["time"], clinical["event"])
    source = (
        f"The {name} cohort of the SurvSet package: {len(y)} patients with {disease}, "
        f"{count(y['event'].sum(), 'event')} ({endpoint}) and {count(len(genes), 'gene')}."
    )
    values = np.hstack([clinical[list(sources)].to_numpy(float), table.loc[:, is_gene].to_numpy(float)])
    X = pd.DataFrame(np.ascontiguousarray(values), table.index, [*sources, *genes], copy=False)
    encoding: list[Any] = [{"name": covariate, "levels": None} for covariate in sources]  # all are numbers
    cohort = ss.Cohort(X, y, list(sources), genes, clinical, notes=[source], encoding=encoding)
    return StudyCohort(cohort, name, source, "stand-in", endpoint)


def load_opl(folder: str | Path | None = None) -> StudyCohort:
    """The cohort in `folder`. By default ``opl/`` of `cohorts_folder`, or else the gse4335 stand-in."""
    if folder is None and not (cohorts_folder() / "opl").exists():
        return load_survset("gse4335")
    folder = _checked(folder or cohorts_folder() / "opl")
    clinical = pd.read_csv(folder / "clinical.csv")
    covariates = [name for name in OPL_COVARIATES if name in clinical and clinical[name].nunique() > 1]
    return _read_folder(folder, "opl", "oral cancer", time="time", event="event", covariates=covariates)


def load_breast(folder: str | Path | None = None) -> StudyCohort:
    """The pCR cohort in `folder`, genes only.

    By default that in ``breast/`` or else ``maqc/`` of `cohorts_folder`, or else five-year death in DBCD.
    """
    present = [path for path in (cohorts_folder() / "breast", cohorts_folder() / "maqc") if path.exists()]
    if folder is None and not present:
        return _five_year_death(load_survset("DBCD"))
    folder = _checked(folder or present[0])
    study = _read_folder(folder, "breast", "pathological complete response", response="response")
    if not {"er", "pr", "her2"} <= set(study.cohort.clinical):
        return study
    er, pr, her2 = (numbers(study.cohort.clinical[name]).to_numpy() for name in ("er", "pr", "her2"))
    subtypes = {
        "HER2+": her2 == 1,
        "Luminal": (her2 == 0) & (er == 1),
        "Triple negative": (her2 == 0) & (er == 0) & (pr == 0),
        "HER2+/ER-": (her2 == 1) & (er == 0),
    }
    return replace(study, subtypes=subtypes)


def _checked(name: str | Path) -> Path:
    folder = Path(name)
    files = ("expression.csv.gz", "clinical.csv", "source.txt")
    if absent := [name for name in files if not (folder / name).is_file()]:
        raise ss.RefusalError(
            f"{folder} lacks {some(absent)}. Run `survsel data`, or remove the folder to use the stand-in."
        )
    return folder


def _read_folder(folder: Path, paper: str, endpoint: str, **outcome: Any) -> StudyCohort:
    # A paper's cohort is analysed as published, so similar profiles are a warning here.
    files = folder / "expression.csv.gz", folder / "clinical.csv"
    cohort = ss.read_cohort(*files, allow_similar=True, as_given=True, **outcome)
    text = (folder / "source.txt").read_text(encoding="utf-8-sig").strip()
    source = " ".join(text.split("\n\n")[0].split())
    name = re.split(r" \(|[:,]|\.( |$)", source)[0]
    if re.search(SYNTHETIC, source):
        return StudyCohort(cohort, f"Synthetic data ({name})", source, "stand-in", endpoint)
    kind: Kind = "paper" if name == COHORT_NAMES[paper] else "same-endpoint"
    return StudyCohort(cohort, name, source, kind, endpoint)


def _five_year_death(study: StudyCohort) -> StudyCohort:
    full = study.cohort
    died = full.y["event"] & (full.y["time"] <= 5)
    known = died | (full.y["time"] >= 5)
    source = (
        f"The {study.name} breast cancer cohort of the SurvSet package: {known.sum()} patients, of whom "
        f"{died.sum()} died within five years, and {count(len(full.genes), 'gene')}. "
        f"The {(~known).sum()} patients censored earlier are left out."
    )
    cohort = replace(
        full, X=full.X[known], y=died[known].astype(int), clinical=full.clinical[known], notes=[source]
    )
    return StudyCohort(cohort, study.name, source, "stand-in", "death within five years")
