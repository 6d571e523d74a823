"""The two small synthetic cohorts of ``survsel select --example``."""

import os
import shlex
import subprocess
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

import survsel as ss
from survsel.analysis.models import file_name
from survsel.output import check_free, write_together

FOLDER = Path("survsel-example")
PATIENTS, GENES, PROGRAMME = 200, 300, 15
FIRST = ("synthetic-1-expression.csv", "synthetic-1-clinical.csv")
SECOND = ("synthetic-2-expression.csv", "synthetic-2-clinical.csv")
NOTE = f"These data are synthetic. The outcome depends on age, stage and the genes SYN1 to SYN{PROGRAMME}."


def read_first(folder: Path, overwrite: bool, options: dict[str, Any]) -> ss.Cohort:
    """The first cohort, read from files as a user's would be. `options` come before the example's own."""
    check_free(folder, FIRST + SECOND, overwrite)
    outcome = {} if "response" in options else {"time": "os_months", "event": "os_status"}
    options = {**outcome, "covariates": "age,stage", **options}
    with TemporaryDirectory() as scratch:
        write_together(Path(scratch), dict(zip(FIRST, _draw(1), strict=True)))
        paths = (Path(scratch, name) for name in FIRST)
        cohort = ss.read_cohort(*paths, **options)
    return replace(cohort, notes=[NOTE, *cohort.notes], reading=cohort.reading | {"synthetic": True})


def write_files(folder: Path, method: str) -> str:
    """Put both cohorts beside the results. Returns the lines that say what to try next."""
    write_together(folder, dict(zip(FIRST + SECOND, _draw(1) + _draw(2), strict=True)))
    signature, *files, second = (
        str(folder / name) for name in (f"signature-{file_name(method)}.json", *SECOND, "second")
    )
    join = subprocess.list2cmdline if os.name == "nt" else shlex.join
    command = join(["survsel", "evaluate", signature, *files, "-o", second])
    return f"The synthetic files are beside it. To test the signature on their second cohort:\n{command}"


def _draw(seed: int) -> tuple[bytes, bytes]:
    """The expression and clinical files. The first genes follow one programme, which raises the hazard."""
    rng = np.random.default_rng(seed)
    ids = pd.Index([f"synthetic-{seed}-{number:03}" for number in range(1, PATIENTS + 1)], name="sample")
    programme, age, stage = (
        rng.normal(size=PATIENTS),
        rng.normal(62, 10, PATIENTS),
        rng.choice(3, PATIENTS, p=[0.5, 0.3, 0.2]),
    )
    z = rng.normal(size=(GENES, PATIENTS))
    z[:PROGRAMME] = 0.7 * programme + 0.7 * z[:PROGRAMME]
    levels = np.linspace(6, 11, GENES)[:, None]
    expression = pd.DataFrame(levels + z, [f"SYN{number}" for number in range(1, GENES + 1)], ids)

    risk = 1.1 * programme + 0.03 * (age - 62) + 0.4 * (stage - 1)
    death, censoring = rng.exponential(70 * np.exp(-risk)), rng.uniform(36, 120, PATIENTS)
    clinical = {
        "os_months": np.ceil(10 * np.minimum(death, censoring)) / 10,
        "os_status": np.where(death < censoring, "dead", "alive"),
        "response": np.where(rng.logistic(size=PATIENTS) > 0.5 + 1.2 * risk, "yes", "no"),
        "age": age.round().astype(int),
        "stage": np.array(["I", "II", "III"])[stage],
        "sex": rng.choice(["female", "male"], PATIENTS),
    }
    return expression.round(2).to_csv(index_label="gene").encode(), pd.DataFrame(
        clinical, ids
    ).to_csv().encode()
