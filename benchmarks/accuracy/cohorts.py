"""The benchmark's cohorts and folds.

SurvSet's eight install with the project. The others are read from ``$SURVSEL_TEST_DATA/survival``.
"""

import os
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.model_selection import RepeatedStratifiedKFold

import survsel as ss
from survsel.papers.accuracy.study import Patients
from survsel.papers.cohorts import SURVSET, load_survset

COVARIATES = {
    "bladder_gse1827": ["age", "sex", "t_stage"],
    "bladder_gse5479": ["age", "female", "T1", "gradehigh"],
    "bladder_imvigor210": ["sex", "ecog", "metastases"],
    "breast_gse42568": [],
    "breast_scanb": ["age", "er_status", "grade"],
    "colorectal_gse24549": ["stage"],
    "glioma_gse4412": ["age", "grade"],
    "leukaemia_all": ["age", "sex", "lineage"],
    "lung_harvard": ["stage"],
    "ovarian_gse26712": [],
    "ovarian_gse51088": ["age", "stage", "grade"],
    "tcga_brca": ["age", "stage"],
    "tcga_gbmlgg": ["age", "project"],
    "tcga_kirc": ["age", "stage"],
    "tcga_lihc": ["age", "stage"],
    "tcga_lusc": ["age", "stage"],
    "tcga_skcm": ["age", "stage"],
}
NAMES = sorted([*SURVSET, *COVARIATES], key=str.lower)
KEPT_ASIDE = NAMES[2::3]  # every third by name: no method was scored on them until the panel was fixed
MOST_PATIENTS = 450
FOLDS, REPEATS = 5, 3


def data_folder() -> Path:
    return Path(os.environ.get("SURVSEL_TEST_DATA", "data/cohorts"))


def is_present(name: str) -> bool:
    return name in SURVSET or (data_folder() / "survival" / name).is_dir()


def load(name: str) -> Patients:
    """A cohort with no missing values, cut at random to `MOST_PATIENTS`."""
    if name in SURVSET:
        genes, covariates, y = Patients.of(load_survset(name).cohort)
    else:
        folder = data_folder() / "survival" / name
        clinical = pd.read_csv(folder / "clinical.csv", index_col="sample")
        genes = pd.read_csv(folder / "expression.csv.gz", index_col="sample").loc[clinical.index]
        covariates = clinical[COVARIATES.get(name, [])]
        if covariates.shape[1]:
            covariates = pd.get_dummies(covariates, drop_first=True, dtype=float)
        y = ss.surv(clinical["time"], clinical["event"])
    rows = np.sort(np.random.default_rng(0).permutation(len(y))[:MOST_PATIENTS])
    genes, covariates = (table.fillna(table.mean()).iloc[rows] for table in (genes, covariates))
    return Patients(genes, covariates, y[rows])


def folds(event: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    splitter = RepeatedStratifiedKFold(n_splits=FOLDS, n_repeats=REPEATS, random_state=0)
    return list(splitter.split(event, event))
