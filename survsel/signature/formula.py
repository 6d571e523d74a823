"""A fitted model reduced to what it takes to score new patients."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import expit

from survsel.checks.outcome import check_binary, is_survival
from survsel.cohort.cohort import UNSCORABLE, Cohort
from survsel.cohort.covariates import Covariate
from survsel.cohort.new_patients import read_patients
from survsel.cohort.notes import Notes
from survsel.cohort.read import read_cohort
from survsel.errors import RefusalError
from survsel.methods.baseline_hazards import AdditiveBaseline, CoxBaseline
from survsel.signature import training_patients
from survsel.signature.scale import Training, on_training_scale
from survsel.signature.terms import final_step, intercept_of, mean_score, terms_of, weighted_sum
from survsel.tables.cells import snake
from survsel.tables.sheets import Source
from survsel.wording import as_html, count, some

RESCALED = "rescaled: probabilities assume a case mix similar to that of training"
BASELINES: dict[str, Any] = {"cox": CoxBaseline, "additive": AdditiveBaseline, "logistic": type(None)}


@dataclass(frozen=True, eq=False, repr=False)
class Signature:
    """A score, ``intercept + sum coef * (x - mean)``, with what is needed to use it on other patients.

    Make one with `from_model`, `from_table`, `select` or `load_signature`.

    Attributes
    ----------
    method : str
    terms : DataFrame indexed by name
        `role` and `coef`; the training `mean` and `sd`; the limits `lower` and `upper` to which x is clipped;
        and `fill`, which stands in for a missing x. The role is "gene", "covariate", or "reference" for
        genes outside the score, which only show whether new data is on the training scale.
    baseline, slope, intercept
        What turns the score into a probability. `baseline` is None for a binary outcome.
    cut : float
        A higher score is high risk. It is the training median.
    encoding, reading
        The training cohort's: how its covariates were encoded, its outcome's columns, and its normalisation.
    training : dict
        Its numbers of ``patients`` and ``events``, and its longest ``follow_up``.
    patients : dict
        Private: a ``salt``, and the ``hashes`` of its ids and of its ``profiles``.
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
    def from_model(cls, model: Any, cohort: Cohort | None = None, *, method: str = "") -> Signature:
        """From a fitted survsel model, or a Pipeline that imputes or screens genes before one.

        A model whose predictions the formula would not give is refused. Without the training `cohort`, the
        cut is the mean score, and no ids, encoding or normalisation are kept.
        """
        final, terms = final_step(model), terms_of(model, None if cohort is None else cohort.covariates)
        baseline = getattr(final, "baseline_", None)
        training = {} if baseline is None else {"follow_up": getattr(final, "follow_up_", baseline.times[-1])}
        signature = cls(
            method=method or type(final).__name__,
            terms=terms,
            baseline=baseline,
            slope=float(getattr(final, "slope_", 1)),
            intercept=intercept_of(final),
            cut=mean_score(final),
            encoding=[],
            reading={},
            training=training,
            patients=training_patients.NO_PATIENTS,
        )
        if cohort is None:
            return signature
        if len(absent := pd.Index(signature.covariates + signature.genes).difference(cohort.X.columns)):
            raise RefusalError(
                f"The cohort has no column {some(absent)}. Fit the model on cohort.X, with its names."
            )
        events = cohort.y["event"] if is_survival(cohort.y) else check_binary(cohort.y)[1]
        if is_survival(cohort.y):
            training = {"follow_up": float(cohort.y["time"].max())}
        return replace(
            signature,
            cut=float(np.median(signature.risk(cohort.X))),
            encoding=cohort.encoding,
            reading=cohort.reading,
            training={"patients": len(events), "events": int(events.sum()), **training},
            patients=training_patients.remember(cohort.X, terms),
        )

    @staticmethod
    def from_table(
        table: Source | pd.Series | Mapping[str, float], *, method: str = "the published signature"
    ) -> Signature:
        """From a paper's genes and coefficients: a file, a DataFrame, a Series or a dict.

        The score is the sum of each coefficient times its gene. With no baseline it gives no probabilities,
        but `evaluate` can test how it ranks patients, for a survival outcome or a response.
        """
        from survsel.signature.published import Published  # which extends this class

        return Published.read(table, method)

    def _repr_html_(self) -> str:
        terms = self._terms("covariate", "gene")[["role", "coef", "mean", "sd"]]
        return as_html(f"{self.method}, with {count(len(self.genes), 'gene')}", terms)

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
        """`survsel.read_patients`, with this signature's genes, encoding and normalisation."""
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
        saved: dict[str, Any] = {name: self.reading.get(name) for name in ("time", "event", "response")}
        if "time" not in options:
            saved["start"] = self.reading.get("start")
        same_column = snake(options.get(status, saved[status])) == snake(saved[status])
        if same_column and not {"event_value", "censored"} & set(options):  # another has its own coding
            coding = {name: self.reading.get(name) for name in ("event_value", "censored")}
            if any(str(code).isdigit() for codes in coding.values() for code in codes or ()):
                named = coding["event_value"] or [f"anything but {some(self.reading['censored'])}"]
                raise RefusalError(
                    f"In training, {saved[status]} was {some(named)} for an event. Another cohort may number "
                    "it otherwise, so give it again with --event-value (event_value=)."
                )
            saved |= coding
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
            What cannot be predicted is blank, and a further column, `note`, then says why.
        """
        notes, given = Notes(), getattr(X, "X", X)
        X = self.on_training_scale(given, notes, rescale=rescale, trust_scale=trust_scale)
        risk = self.risk(X)
        table = pd.DataFrame({"risk": risk, "group": self.groups(risk, notes)}, X.index)
        remarks = [RESCALED] if rescale and self.genes else []
        if self.baseline is None:
            if times is not None:
                raise RefusalError("This signature predicts a response, not survival. Drop --times (times=).")
            table["probability"] = expit(risk)
        else:
            end = self.training["follow_up"]
            middle = min(float(f"{np.median(self.baseline.times):.2g}"), end)
            at = np.atleast_1d(middle if times is None else times)
            for time, survival in zip(at, self.survival(risk, at).T, strict=True):
                table[f"survival_{time:.10g}"] = survival
            if at.max() > end:
                remarks.append(f"training follow-up ended at {end:g}, so later times are blank")
                notes.warn(f"Training follow-up ended at {end:g}. Predictions for later times are blank.")

        unscorable = self.unscorable(given).to_numpy()
        table[unscorable != ""] = np.nan
        table["n_imputed"] = X.isna().sum(axis=1)
        if remarks or any(unscorable):
            table["note"] = [reason or "; ".join(remarks) for reason in unscorable]
        if any(unscorable):
            notes.warn(f"{some(X.index[unscorable != ''])} could not be scored. The column note says why.")
        for warning in notes.warnings:
            warnings.warn(warning, stacklevel=2)
        return table

    def survival(self, risk: ArrayLike, times: ArrayLike) -> np.ndarray:
        """The chance of no event, of shape (n, len(times)), from risk scores. NaN past the follow-up."""
        if self.baseline is None:
            raise RefusalError("This signature predicts a response, not survival.")
        survival = self.baseline.survival(self.slope * np.asarray(risk), times)
        return np.where(np.atleast_1d(times) <= self.training["follow_up"], survival, np.nan)

    def on_training_scale(self, X: Any, notes: Notes, *, rescale: bool, trust_scale: bool) -> pd.DataFrame:
        """The columns of `X` that the formula uses, checked or rescaled as `predict` describes."""
        X = _named(X)
        training = Training(self.terms, self.training.get("patients", len(X)), self._probabilities)
        return on_training_scale(X, training, notes, rescale=rescale, trust=trust_scale)

    def unscorable(self, X: Any) -> pd.Series:
        """For each patient, why the formula does not apply to them; blank if it does."""
        X = _named(X)
        unmeasured = X[self.genes].isna().sum(axis=1) > len(self.genes) / 2
        reasons = pd.Series(X.index.map(X.attrs.get(UNSCORABLE, {})), X.index, object).fillna("")
        return reasons.mask(unmeasured.to_numpy(), "most of the signature's genes are missing")

    def shared(self, ids: Iterable[object]) -> np.ndarray:
        """Flags for the ids that the training cohort has too, however R or a spreadsheet altered them."""
        return training_patients.has_ids(self.patients, ids)

    def shared_profiles(self, X: pd.DataFrame) -> np.ndarray:
        """Flags for the patients whose very values the training cohort has too, under whatever id."""
        hashes = training_patients.profile_hashes(self.patients["salt"], X, self.terms)
        return np.isin(hashes, self.patients["profiles"])

    def is_mostly_training(self, X: pd.DataFrame) -> bool:
        """Whether the saved means, SDs or median risk show these patients to be those of training."""
        if not self.genes or not set(self.covariates + self.genes) <= set(X.columns):
            return False
        risk = self.risk(X)
        same_median = abs(np.median(risk) - self.cut) < 1e-9 * risk.std() and len(set(risk)) > 0.9 * len(X)
        n_training = self.training.get("patients", len(X))
        return bool(same_median) or training_patients.has_training_moments(X, self.terms, n_training)

    def _probabilities(self, X: pd.DataFrame) -> np.ndarray:
        """Of class 1, or of surviving to each quartile of the training times."""
        if self.baseline is None:
            return expit(self.risk(X))[:, None]
        return self.survival(self.risk(X), np.quantile(self.baseline.times, [0.25, 0.5, 0.75]))

    def _terms(self, *roles: str) -> pd.DataFrame:
        return self.terms[self.terms["role"].isin(roles)]

    def risk(self, X: pd.DataFrame, roles: Sequence[str] = ("covariate", "gene")) -> np.ndarray:
        """The bare formula, or its part for some `roles`. Unlike `predict`, it checks nothing."""
        return self.intercept + weighted_sum(X, self._terms(*roles))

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
        # Nor does it know of any normalisation.
        return saved | {"reading": self.reading or {"as_given": True}} | given


def _named(X: Any) -> pd.DataFrame:
    table = X if isinstance(X, pd.DataFrame) else pd.DataFrame(X).add_prefix("x")
    return table.set_axis(table.columns.astype(str), axis=1)
