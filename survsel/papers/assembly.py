"""The papers' cohorts, assembled from their public files."""

import warnings
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

import survsel as ss
from survsel.cohort.normalisation import looks_unlogged
from survsel.tables.cells import find_column, label, matching_columns, numbers
from survsel.tables.clinical import read_table
from survsel.tables.grid import read_grid
from survsel.wording import count, some

SAMPLES = {"GSE26549": 86, "GSE20194": 278, "GSE20271": 178, "GSE32646": 115}
METAPATH = "MetaPath"
OPL_KEYS = {
    "age": "age",
    "histology": "histology at baseline (hyperplasia versus dysplasia)",
    "p63": "p63 expression",
    "podoplanin": "podoplanin expression",
}
OPL_OUTCOMES = {"oral cancer development": 1, "no oral cancer development": 0}

FLAGS = ("response", "er", "pr", "her2")
STAGING = ("age", "t", "n", "grade")
BREAST_KEYS = {
    "GSE20194": ("pcr_vs_rd", "er_status", "pr_status", "her2 status", "age", "tbefore", "nbefore", "bmngrd"),
    "GSE20271": (
        "pcr or rd",
        "er status",
        "pr status",
        "her 2 status",
        "age",
        "prechemo t",
        "prechemo n",
        "bmn grade",
    ),
    "GSE32646": ("pathologic response pcr ncr", "er status ihc", "pr status ihc", "her2 status fish"),
}
BREAST_CODES = {"pcr": 1, "rd": 0, "ncr": 0, "p": 1, "n": 0, "positive": 1, "negative": 0}
# GSE20271 arrays that the curated breast cancer data sets of Nwosu, Piccolo et al. match on expression to
# another array, and that the clinical rule misses. The second's twin has other clinical values.
EXPRESSION_DUPLICATES = ("GSM508128", "GSM508147")


@dataclass
class Assembled:
    """What a cohort folder holds. `summary` completes the sentence that its name begins."""

    expression: pd.DataFrame
    clinical: pd.DataFrame
    summary: str


@dataclass
class Checks:
    """Counts that the files must give, and notes on what was done. If not `strict`, a mismatch is a note."""

    strict: bool = True
    notes: list[str] = field(default_factory=list)

    def expect(self, what: str, found: int, expected: int) -> None:
        if found == expected:
            return
        fact = f"Expected {expected} {what}, but found {found}."
        if self.strict:
            raise ss.RefusalError(
                f"{fact} The file may be another one, or may have changed. Delete it to download it "
                "again, or go on with --no-check-counts (check_counts=False)."
            )
        self.notes.append(fact)


def assemble_opl(files: dict[str, Path], checks: Checks) -> Assembled:
    """GSE26549: the time to oral cancer in years, and those of the paper's covariates that it has."""
    expression, samples = _read_series("GSE26549", files, checks)
    clinical = pd.DataFrame(
        {
            "time": numbers(_key(samples, "oral cancer-free survival time (years)")),
            "event": _coded(_key(samples, "outcome"), OPL_OUTCOMES),
        }
    )
    for name, key in OPL_KEYS.items():
        if found := matching_columns(key, samples.columns):
            clinical[name] = samples[found[0]]
        else:
            checks.notes.append(f"GSE26549 has no {key!r}, so the clinical model goes without it.")
    clinical = _without(
        clinical, clinical[["time", "event"]].isna().any(axis=1), "with no outcome", checks.notes
    )
    clinical["event"] = clinical["event"].astype(int)
    checks.expect("patients with an outcome in GSE26549", len(clinical), 86)
    checks.expect("oral cancers in GSE26549", clinical["event"].sum(), 35)
    summary = (
        f"(GEO; Saintigny et al. 2011): {len(clinical)} patients with oral premalignant lesions, "
        f"{clinical['event'].sum()} of whom developed oral cancer, and "
        f"{count(expression.shape[1], 'feature')}."
    )
    return Assembled(expression.loc[clinical.index], clinical, summary)


def assemble_breast(files: dict[str, Path], checks: Checks) -> Assembled:
    """Pool the three series on their common probe sets, each z-scored within its series."""
    series = {name: _read_series(name, files, checks) for name in BREAST_KEYS}
    clinical = _pool_patients({name: samples for name, (_, samples) in series.items()}, checks)
    probes = series["GSE20194"][0].columns
    for expression, _ in series.values():
        probes = probes.intersection(expression.columns, sort=False)
    if probes.empty:
        raise ss.RefusalError(
            "The three breast series share no probe set. Delete the files to download them again."
        )
    parts = []
    for name, (expression, _) in series.items():
        part = expression.loc[clinical.index[clinical["series"] == name], probes]
        if looks_unlogged(part.to_numpy()):
            checks.notes.append(f"{name} is on a linear scale: took log2(x + 1).")
            part = np.log2(np.maximum(part, 0) + 1)
        spread = part.std()
        parts.append(((part - part.mean()) / spread.where(spread > 1e-12, np.inf)).round(6))
    summary = (
        f"({', '.join(series)}): {len(clinical)} patients, {clinical['response'].sum()} with pathological "
        f"complete response, and {count(len(probes), 'probe set')}, each z-scored within its series. "
        "The pooling rule is ours, so this is close to the cohort of Collignon et al. but is not their file."
    )
    return Assembled(pd.concat(parts), clinical, summary)


def assemble_maqc(files: dict[str, Path], checks: Checks) -> Assembled:
    """MAQC-II: the genes that the R package MetaPath carries, with the labels of GSE20194."""
    samples = read_table(files["GSE20194"]).set_index("geo_accession")
    clinical = _maqc_patients(samples, checks.notes)
    described = samples.loc[clinical.index]
    is_training = _key(described, "description").str.contains("MAQC_T")
    clinical = clinical[[*FLAGS, "age"]].assign(batch=np.where(is_training, "training", "validation"))
    expression = pd.concat(read_metapath(files[METAPATH]), join="inner")
    # MetaPath knows a patient by the study's own number, which GEO gives in the sample's source.
    patient = _key(described, "source_name_ch1").str.extract(r"Sample ID -- ([^,]+)", expand=False)
    if unknown := sorted(set(patient) - set(expression.index), key=str):
        raise ss.RefusalError(
            f"{files[METAPATH]} lacks the patients {some(unknown)}. Delete it to download it again."
        )
    checks.expect("MAQC-II patients", len(clinical), 230)
    checks.expect("MAQC-II patients with pCR", clinical["response"].sum(), 48)
    checks.expect("genes in both of MetaPath's matrices", expression.shape[1], 1251)
    summary = (
        f"(GEO GSE20194; Popovici et al. 2010): {len(clinical)} patients, {clinical['response'].sum():.0f} "
        f"with pathological complete response, and the {count(expression.shape[1], 'gene')} shared by the "
        "training and validation matrices of the R package MetaPath. "
        "It is one of the three series that Collignon et al. used."
    )
    return Assembled(expression.loc[patient].set_axis(clinical.index), clinical.convert_dtypes(), summary)


def read_metapath(file: Path) -> list[pd.DataFrame]:
    """The training and the validation matrix of MetaPath's MAQC.rda, with a row per patient."""
    import rdata

    try:
        with warnings.catch_warnings(action="ignore"):  # it names each R class that it does not know
            batches = rdata.read_rda(file)["MAQC"]
        return [batches[name].assayData["exprs"].to_pandas().T for name in ("training", "validation")]
    except Exception as error:  # a damaged file can fail anywhere in the parser
        raise ss.RefusalError(
            f"{file.name} is cut short, or is not MetaPath's. Download it again."
        ) from error


def _breast_patients(name: str, samples: pd.DataFrame) -> pd.DataFrame:
    table = pd.DataFrame({"series": name}, samples.index)
    for column, key in zip(FLAGS + STAGING, BREAST_KEYS[name], strict=False):
        cells = _key(samples, key)
        table[column] = _coded(cells, BREAST_CODES) if column in FLAGS else numbers(cells)
    return table


def _maqc_patients(samples: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    used = _key(samples, "description").str.contains("MAQC_[TV]", na=False)
    why = "of GSE20194 outside MAQC-II's training and validation sets"
    return _without(_breast_patients("GSE20194", samples), ~used, why, notes)


def _pool_patients(samples: dict[str, pd.DataFrame], checks: Checks) -> pd.DataFrame:
    notes = checks.notes
    maqc = _maqc_patients(samples["GSE20194"], notes)
    trial, osaka = (_breast_patients(name, samples[name]) for name in ("GSE20271", "GSE32646"))
    treatment = numbers(_key(samples["GSE20271"], "treatment received (1=fac, 2=t/fac)"))
    trial = _without(trial, treatment != 2, "of GSE20271 not treated with T/FAC", notes)

    pool = pd.concat([maqc, trial, osaka])
    pool = _without(pool, pool[list(FLAGS)].isna().any(axis=1), "with no response or receptor status", notes)
    profile = pool[list(FLAGS + STAGING)].fillna(-1).apply(tuple, axis=1)
    again = (pool["series"] == "GSE20271") & profile.isin(profile[pool["series"] == "GSE20194"].tolist())
    why = "of GSE20271 who equal a MAQC-II patient in age, ER, PR, HER2, response, T, N and grade"
    pool = _without(pool, again, why, notes).astype(dict.fromkeys(FLAGS, int))
    no_subtype = (pool["er"] == 0) & (pool["pr"] == 1) & (pool["her2"] == 0)
    pool = _without(pool, no_subtype, "who are ER-/PR+/HER2-, which is none of the subtypes", notes)
    notes.append(
        f"The rule gives {len(pool)} patients, {pool['response'].sum()} with pCR (the paper: 394 and 87)."
    )
    checks.expect("pooled breast patients", len(pool), 394)
    checks.expect("pooled patients with pCR", pool["response"].sum(), 86)
    why = "of GSE20271 whose expression matches another array's"
    return _without(pool, pool.index.isin(EXPRESSION_DUPLICATES), why, notes)


def _read_series(name: str, files: dict[str, Path], checks: Checks) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Expression (samples x features) and characteristics, both indexed by accession."""
    grid, samples = read_grid(files[name]), read_table(files[name]).set_index("geo_accession")
    checks.expect(f"samples in {files[name]}", len(grid.columns), SAMPLES[name])
    if odd := set(grid.columns) ^ set(samples.index):
        raise ss.RefusalError(
            f"{files[name]} has only half of the samples {some(odd)}. Delete it to download it again."
        )
    return pd.DataFrame(grid.values.T, grid.columns, grid.labels.iloc[:, 0].tolist()), samples


def _key(samples: pd.DataFrame, key: str) -> pd.Series:
    # GEO's keys differ from the published tables' in spacing and hyphens (pre-chemo t, prechemo_t).
    letters = {"".join(filter(str.isalnum, column)): column for column in samples}
    return samples[letters.get("".join(filter(str.isalnum, key))) or find_column(key, samples.columns)]


def _coded(cells: pd.Series, codes: dict[str, int]) -> pd.Series:
    values = cells.map(label).map(codes)
    if len(unknown := cells[values.isna()].dropna()):
        raise ss.RefusalError(
            f"GEO's {cells.name!r} holds {some(unknown.unique())} for {some(unknown.index)}, but only "
            f"{some(codes, 8)} are understood. Correct a copy of the file, and give that instead."
        )
    return values


def _without(table: pd.DataFrame, out: pd.Series | np.ndarray, why: str, notes: list[str]) -> pd.DataFrame:
    """Leave patients out, naming every one, so that the pool can be audited."""
    if out.any():
        notes.append(f"Left out {count(out.sum(), 'sample')} {why}: {', '.join(table.index[out])}.")
    return table[~out].copy()
