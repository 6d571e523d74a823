"""A fitted model reduced to what it takes to score new patients."""

import hashlib
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import expit

from survsel.checks.outcome import is_survival
from survsel.cohort.cohort import Cohort
from survsel.cohort.covariates import Covariate
from survsel.cohort.names import loose, tcga_patient
from survsel.cohort.notes import Notes
from survsel.cohort.read import read_cohort, read_patients
from survsel.errors import RefusalError
from survsel.methods.baseline_hazards import AdditiveBaseline, CoxBaseline
from survsel.signature.scale import on_training_scale
from survsel.tables.cells import snake
from survsel.tables.sheets import Source
from survsel.wording import count, some

REFERENCE_GENES = 100
BASELINES: dict[str, Any] = {"cox": CoxBaseline, "additive": AdditiveBaseline, "logistic": type(None)}


@dataclass(frozen=True, eq=False, repr=False)
class Signature:
    """A score, ``intercept + sum coef * (x - mean)``, with what is needed to use it on other patients.

    Make one with `from_model`, `select` or `load_signature`.

    Attributes
    ----------
    method : str
    terms : DataFrame indexed by name
        `role`, `coef`, and the training `mean` and `sd`. The role is "gene", "covariate", or "reference" for
        genes outside the score, which only show whether new data is on the training scale.
    baseline, slope, intercept
        What turns the score into a probability. `baseline` is None for a binary outcome.
    cut : float
        A higher score is high risk. It is the training median.
    encoding, reading
        The training cohort's: how its covariates were encoded, its outcome's columns, and ``log2``.
    training : dict
        Its numbers of ``patients`` and ``events``, and its longest ``follow_up``.
    patients : dict
        A ``salt`` and the ``hashes`` of its ids.
    """

    method: str
    terms: pd.DataFrame
    baseline: CoxBaseline | AdditiveBaseline | None
    slope: float
    intercept: float
    cut: float
    encoding: list[Covariate]
    reading: dict[str, Any]
    training: dict[str, Any]
    patients: dict[str, Any]

    @classmethod
    def from_model(cls, model: Any, cohort: Cohort | None = None, *, method: str = "") -> "Signature":
        """From a fitted survsel model, or a Pipeline that imputes means or screens genes before one.

        Without the training `cohort`, the cut is the mean score, and no ids or encoding are kept.
        """
        final, names = _final_step(model)
        terms = pd.DataFrame({"role": "gene", "coef": final.coef_, "mean": final.mean_, "sd": final.scale_})
        terms = terms.set_axis(names.astype(str).rename("name"))
        covariates = names[final.covariates_] if cohort is None else cohort.covariates
        terms["role"] = np.select(
            [names.isin(covariates), final.coef_ == 0], ["covariate", "reference"], "gene"
        )
        spare = terms[(terms["role"] == "reference") & (terms["sd"] > 0) & ~names.duplicated(keep=False)]
        used = terms[terms["role"] != "reference"]
        if len(twice := used.index.intersection(terms.index[terms.index.duplicated()])):
            raise RefusalError(f"More than one column is named {some(twice)}. Give each its own name.")
        terms = pd.concat([used, spare.iloc[:: max(1, len(spare) // REFERENCE_GENES)].head(REFERENCE_GENES)])

        baseline, slope = getattr(final, "baseline_", None), float(getattr(final, "slope_", 1))
        intercept = float(final.intercept_ + final.mean_ @ final.coef_) if baseline is None else 0.0
        head = method or type(final).__name__, terms, baseline, slope, intercept
        if cohort is None:
            training = {} if baseline is None else {"follow_up": float(baseline.times[-1])}
            return cls(*head, intercept, [], {}, training, {"salt": "", "hashes": []})
        if len(absent := used.index.difference(cohort.X.columns)):
            raise RefusalError(
                f"The cohort has no column {some(absent)}. Fit the model on cohort.X, with its names."
            )
        events = cohort.y["event"] if is_survival(cohort.y) else cohort.y
        training = {"patients": len(events), "events": int(events.sum())}
        training |= {} if baseline is None else {"follow_up": float(cohort.y["time"].max())}
        salt = _hash("", "\n".join(map(str, cohort.X.index)))
        patients = {"salt": salt, "hashes": sorted(_hashes(salt, cohort.X.index))}
        cut = float(np.median(intercept + _weighted_sum(cohort.X, used)))
        return cls(*head, cut, cohort.encoding, cohort.reading, training, patients)

    def __repr__(self) -> str:
        return f"Signature({self.method}, genes=[{some(self.genes)}], covariates=[{some(self.covariates)}])"

    @property
    def model(self) -> str:
        return next(name for name, kind in BASELINES.items() if isinstance(self.baseline, kind))

    @property
    def genes(self) -> list[str]:
        return list(self._terms("gene").index)

    @property
    def covariates(self) -> list[str]:
        return list(self._terms("covariate").index)

    def read_patients(self, expression: Source, *clinical: Source, **options: Any) -> Cohort:
        """`survsel.read_patients`, with this signature's genes, encoding and ``log2``."""
        return read_patients(expression, *clinical, **self._reading(options))

    def read_cohort(self, expression: Source, *clinical: Source, **options: Any) -> Cohort:
        """`survsel.read_cohort` likewise. The outcome's columns default to those of training."""
        options = self._reading(options)
        status, other = ("response", "event") if self.baseline is None else ("event", "response")
        if other in options or (self.baseline is None and "time" in options):
            wanted = (
                "--response (response=)" if self.baseline is None else "--time and --event (time=, event=)"
            )
            raise RefusalError(
                f"This signature is for another type of outcome. Name its columns with {wanted}."
            )
        names = ("time", "event", "response", "event_value")
        saved: dict[str, Any] = {name: self.reading.get(name) for name in names}
        if snake(options.get(status, saved[status])) != snake(saved[status]):
            del saved["event_value"]  # another column has its own coding
        elif "event_value" not in options and any(str(code).isdigit() for code in saved["event_value"] or ()):
            raise RefusalError(
                f"In training, {saved[status]} was {some(saved['event_value'])} for an event. "
                "Another cohort may number it otherwise, so give it again with --event-value (event_value=)."
            )
        return read_cohort(expression, *clinical, **saved | options)

    def predict(
        self, X: Any, times: ArrayLike | None = None, *, rescale: bool = False, trust_scale: bool = False
    ) -> pd.DataFrame:
        """Score new patients. Data that is plainly on another scale is refused.

        Parameters
        ----------
        X : Cohort, or DataFrame of shape (n, p)
            Columns are matched by name. A missing value takes the training mean.
        times : list of float, optional
            In the training unit. By default one time, near the middle of the training events.
        rescale : bool
            Z-score each gene within these patients, and put it on the training scale.
        trust_scale : bool
            Score data that looks to be on another scale as it is.

        Returns
        -------
        DataFrame with a row per patient
            `risk`, `group`, `survival_T` for each time or else `probability`, and `n_imputed` values.
        """
        notes = Notes()
        X = on_training_scale(getattr(X, "X", X), self.terms, notes, rescale=rescale, trust=trust_scale)
        risk = self.risk(X)
        table = pd.DataFrame({"risk": risk, "group": self.groups(risk, notes)}, X.index)
        if self.baseline is None:
            if times is not None:
                raise RefusalError("This signature predicts a response, not survival. Drop --times (times=).")
            table["probability"] = expit(risk)
        else:
            at = np.atleast_1d(float(f"{np.median(self.baseline.times):.2g}") if times is None else times)
            survival = self.survival(risk, at)
            table = table.assign(**{f"survival_{time:.10g}": survival[:, k] for k, time in enumerate(at)})
            if at.max() > (end := self.training["follow_up"]):
                notes.warn(f"Training follow-up ended at {end:g}. Later times repeat its last survival.")
        if self.genes:  # an unmeasured patient is not at low risk
            table["group"] = table["group"].mask(X[self.genes].isna().all(axis=1))
        table["n_imputed"] = X.isna().sum(axis=1)
        for warning in notes.warnings:
            warnings.warn(warning, stacklevel=2)
        return table

    def survival(self, risk: ArrayLike, times: ArrayLike) -> np.ndarray:
        """The chance of no event, of shape (n, len(times)), from risk scores of shape (n,)."""
        if self.baseline is None:
            raise RefusalError("This signature predicts a response, not survival.")
        return self.baseline.survival(self.slope * np.asarray(risk), times)

    def shared(self, ids: Iterable[object]) -> np.ndarray:
        """Flags for the ids that the training cohort has too, however R or a spreadsheet altered them."""
        return np.isin(_hashes(self.patients["salt"], ids), self.patients["hashes"])

    def _terms(self, *roles: str) -> pd.DataFrame:
        return self.terms[self.terms["role"].isin(roles)]

    def risk(self, X: pd.DataFrame, roles: Sequence[str] = ("covariate", "gene")) -> np.ndarray:
        """The bare formula, or its part for some `roles`. Unlike `predict`, it checks nothing."""
        return self.intercept + _weighted_sum(X, self._terms(*roles))

    def groups(self, risk: np.ndarray, notes: Notes) -> np.ndarray:
        """Each score's side of the saved cut, with a warning in `notes` if nearly all are on one."""
        high = risk > self.cut + 1e-12 * abs(self.cut)  # the median patient stays low on any processor
        if len(risk) >= 20 and self.genes and not 0.05 < high.mean() < 0.95:
            notes.warn(
                f"{high.sum():,} of {count(len(risk), 'patient')} are high risk, against half in training. "
                "The case mix or the scale differs."
            )
        return np.where(high, "high", "low")

    def _reading(self, options: dict[str, Any]) -> dict[str, Any]:
        # A model saved without its cohort has no encoding, and its covariates are plain numbers.
        encoding = self.encoding or [Covariate(name=name, levels=None) for name in self.covariates]
        saved = {
            "genes": self.genes,
            "spare_genes": list(self._terms("reference").index),
            "encoding": encoding,
        }
        given = {name: value for name, value in options.items() if value is not None}
        return saved | {"log2": self.reading.get("log2", False)} | given


def _weighted_sum(X: pd.DataFrame, terms: pd.DataFrame) -> np.ndarray:
    centred = X[terms.index].to_numpy(float) - terms["mean"].to_numpy()
    return np.nan_to_num(centred) @ terms["coef"].to_numpy()


def _final_step(model: Any) -> tuple[Any, pd.Index]:
    """The linear model and its columns' names, if no step before it changes a measured value."""
    *steps, final = [step for _, step in model.steps] if hasattr(model, "steps") else [model]
    if not hasattr(final, "covariates_"):
        raise RefusalError(
            f"A signature needs a fitted survsel model, which this {type(final).__name__} is not."
        )
    for step in steps:
        name = type(step).__name__
        plain = name == "SimpleImputer" and step.strategy == "mean" and not step.add_indicator
        if not plain and name not in ("MeanImputer", "KeepColumns", "SingleGeneTest"):
            raise RefusalError(
                f"A signature cannot hold the step {name}. Fit with MeanImputer, or no such step."
            )
    if hasattr(final, "feature_names_in_"):
        return final, pd.Index(final.feature_names_in_)
    if steps:
        return final, pd.Index(model[:-1].get_feature_names_out())
    return final, pd.Index([f"x{position}" for position in range(len(final.coef_))])


def _hashes(salt: str, ids: Iterable[object]) -> list[str]:
    return [_hash(salt, tcga_patient(name) or loose(name)) for name in map(str, ids)]


def _hash(salt: str, text: str) -> str:
    return hashlib.sha256(f"{salt}{text}".encode()).hexdigest()[:16]
