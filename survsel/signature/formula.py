"""A fitted model reduced to what it takes to score new patients."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import expit

from survsel.checks.inputs import check_same_order
from survsel.checks.outcome import check_binary, is_survival
from survsel.cohort.cohort import UNSCORABLE, WITHIN_STUDY, Cohort
from survsel.cohort.covariates import Covariate
from survsel.cohort.new_patients import read_patients
from survsel.cohort.notes import Notes
from survsel.cohort.pooling import Sources
from survsel.cohort.read import read_cohort
from survsel.errors import RefusalError
from survsel.methods.baseline_hazards import AdditiveBaseline, CoxBaseline
from survsel.signature import training_patients
from survsel.signature.baselines import Baselines, chances
from survsel.signature.next_cohort import outcome_options
from survsel.signature.predictions import NewPatients, prediction_table
from survsel.signature.scale import Training, on_training_scale, within_one_study
from survsel.signature.terms import final_step, intercept_of, mean_score, terms_of, weighted_sum
from survsel.tables.sheets import Source
from survsel.wording import as_html, count, some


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
        genes outside the score, which only show whether new data is on the training scale. With competing
        events, `competing_coef` gives the other cause's score.
    baselines, slope, intercept
        What turns the score into a probability. `baselines` is None for a binary outcome.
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
    baselines: Baselines | None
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
        baselines = Baselines(final.strata_) if hasattr(final, "strata_") else None
        training = {} if baselines is None else {"follow_up": final.follow_up_}
        signature = cls(
            method=method or type(final).__name__,
            terms=terms,
            baselines=baselines,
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
        if baselines is not None and baselines.is_stratified and cohort.study is not None:
            baselines = Baselines.pooled(baselines.strata, cohort, *signature.scores(cohort.X))
        return replace(
            signature,
            baselines=baselines,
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
        return "logistic" if self.baselines is None else self.baselines.model

    @property
    def baseline(self) -> CoxBaseline | AdditiveBaseline | None:
        """The baseline hazard, where there is only one. None for a binary outcome."""
        if self.baselines is not None and self.baselines.is_stratified:
            raise AttributeError("A stratified signature has no one baseline. See baselines.strata.")
        return None if self.baselines is None else self.baselines.longest.baseline

    @property
    def within_study(self) -> bool:
        """Whether the genes of the formula are z-scores within each study."""
        return bool(self.reading.get(WITHIN_STUDY))

    @property
    def genes(self) -> list[str]:
        return list(self._terms("gene").index)

    @property
    def covariates(self) -> list[str]:
        return list(self._terms("covariate").index)

    def read_patients(self, expression: Sources, *clinical: Source, **options: Any) -> Cohort:
        """`survsel.read_patients`, with this signature's genes, encoding and normalisation."""
        return read_patients(expression, *clinical, **self._reading(options))

    def read_cohort(self, expression: Sources, *clinical: Source, **options: Any) -> Cohort:
        """`survsel.read_cohort` likewise. The outcome's columns default to those of training."""
        options = self._reading(options)
        saved = outcome_options(self.reading, options, self.baselines is not None)
        return read_cohort(expression, *clinical, **saved | options)

    def predict(
        self,
        X: Any,
        times: ArrayLike | None = None,
        *,
        strata: ArrayLike | None = None,
        rescale: bool = False,
        trust_scale: bool = False,
    ) -> pd.DataFrame:
        """Score new patients. Data that is plainly on another scale is refused.

        Parameters
        ----------
        X : Cohort, or DataFrame of shape (n, p)
            Columns are matched by name. A missing value takes the training mean.
        times : list of float, optional
            In the training unit. By default one time, near the middle of the training events.
        strata : array of shape (n,) or one label, optional
            For a stratified signature. By default those of the Cohort.
        rescale : bool
            Z-score each gene within these patients, and put it on the training scale.
        trust_scale : bool
            Score data that looks to be on another scale as it is.

        Returns
        -------
        DataFrame with a row per patient
            `risk`, `group`, `survival_T` for each time or else `probability`, and `n_imputed` values.
            With competing events, `incidence_T` and `event_free_T` take the place of `survival_T`.
            What cannot be predicted is blank, and a further column, `note`, then says why.
        """
        notes, given, study = Notes(), getattr(X, "X", X), X.study if isinstance(X, Cohort) else None
        check_same_order(given, strata=strata)
        if strata is not None and not (self.baselines and self.baselines.is_stratified):
            raise RefusalError("This signature has no strata. Leave them out.")
        strata = X.strata if strata is None and isinstance(X, Cohort) else strata
        X = self.on_training_scale(given, notes, rescale=rescale, trust_scale=trust_scale)
        was_rescaled = rescale or self.within_study or study is not None
        patients = NewPatients(X, self.unscorable(given).to_numpy(), strata, study, was_rescaled)
        table = prediction_table(self, patients, times, notes)
        for warning in notes.warnings:
            warnings.warn(warning, stacklevel=2)
        return table

    def probability(
        self,
        X: pd.DataFrame,
        times: ArrayLike,
        strata: ArrayLike | None = None,
        study: np.ndarray | None = None,
    ) -> np.ndarray:
        """The chance of the event by each time, or of class 1, from an `X` that is on the training scale.

        It has shape (n, len(times)), and is NaN past the follow-up and in a stratum that training lacked.
        """
        if self.baselines is None:
            return expit(self.risk(X))[:, None]
        return chances(self.baselines.assign(len(X), strata, study), *self.scores(X), times)[1]

    def survival(self, risk: ArrayLike, times: ArrayLike, strata: ArrayLike | None = None) -> np.ndarray:
        """The chance of no event, of shape (n, len(times)), from risk scores. NaN past the follow-up."""
        if self.baselines is None:
            raise RefusalError("This signature predicts a response, not survival.")
        if self.baselines.has_competing:
            raise RefusalError("With competing events a risk score alone gives no chance. Use predict.")
        score = self.slope * np.asarray(risk)
        return chances(self.baselines.assign(len(score), strata, None), score, 0 * score, times)[0]

    def on_training_scale(self, X: Any, notes: Notes, *, rescale: bool, trust_scale: bool) -> pd.DataFrame:
        """The columns of `X` that the formula uses, checked or rescaled as `predict` describes."""
        X = _named(X)
        training = Training(self.terms, self.training.get("patients", len(X)), self._probabilities)
        are_z_scores = bool(X.attrs.get(WITHIN_STUDY))
        if self.within_study:
            as_they_are = are_z_scores or (trust_scale and not rescale)
            return within_one_study(X, training, notes, rescale=not as_they_are, trust=trust_scale)
        return on_training_scale(X, training, notes, rescale=rescale or are_z_scores, trust=trust_scale)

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
        if self.within_study:  # every study has the same means and SDs
            return bool(same_median)
        return bool(same_median) or training_patients.has_training_moments(X, self.terms, n_training)

    def _probabilities(self, X: pd.DataFrame) -> np.ndarray:
        """Of class 1, or of the event by each quartile of the training times."""
        if self.baselines is None:
            return expit(self.risk(X))[:, None]
        (score, other), quartiles = self.scores(X), np.quantile(self.baselines.times, [0.25, 0.5, 0.75])
        return self.baselines.longest.chances(score, quartiles, other)[1]

    def scores(self, X: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        """What the baselines take: the linear predictors of the event, and of any competing one."""
        terms = self._terms("covariate", "gene")
        return self.slope * self.risk(X), weighted_sum(X, terms.assign(coef=terms.get("competing_coef", 0.0)))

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
            "strata": self.reading.get("strata"),
        }
        given = {name: value for name, value in options.items() if value is not None}
        # Nor does it know of any normalisation.
        return saved | {"reading": self.reading or {"as_given": True}} | given


def _named(X: Any) -> pd.DataFrame:
    table = X if isinstance(X, pd.DataFrame) else pd.DataFrame(X).add_prefix("x")
    return table.set_axis(table.columns.astype(str), axis=1)
