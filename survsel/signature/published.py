"""A signature from a paper: genes and coefficients, with no baseline and no training cohort."""

import warnings
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from survsel.cohort.cohort import Cohort
from survsel.cohort.names import match_names
from survsel.cohort.new_patients import read_patients
from survsel.cohort.notes import Notes
from survsel.cohort.pooling import Sources
from survsel.cohort.read import read_cohort
from survsel.errors import RefusalError
from survsel.signature.coefficients import read_coefficients
from survsel.signature.formula import Signature
from survsel.signature.scale import FEWEST_FOR_SPREAD
from survsel.signature.training_patients import NO_PATIENTS
from survsel.tables.sheets import Source
from survsel.wording import count, some


class Published(Signature):
    """The score ``sum coef * x``, for a survival outcome or a response. It ranks patients, and no more."""

    @classmethod
    def read(cls, table: Source | pd.Series | Mapping[str, float], method: str) -> Self:
        """See `Signature.from_table`."""
        coef, notes = read_coefficients(table)
        unknown = {"mean": 0.0, "sd": np.nan, "lower": -np.inf, "upper": np.inf, "fill": np.nan}
        return cls(
            method=method,
            terms=pd.DataFrame({"role": "gene", "coef": coef, **unknown}).rename_axis("name"),
            baselines=None,
            slope=1.0,
            intercept=0.0,
            cut=np.nan,
            encoding=[],
            reading={"notes": notes},
            training={},
            patients=NO_PATIENTS,
        )

    @property
    def model(self) -> str:
        return "published"

    @property
    def absent(self) -> list[str]:
        """The table's genes that `for_cohort` had to leave out."""
        return self.reading.get("absent", [])

    def read_cohort(self, expression: Sources, *clinical: Source, **options: Any) -> Cohort:
        """`survsel.read_cohort`, keeping to those of these genes that the file has."""
        return read_cohort(expression, *clinical, gene_list=self.genes, **options)

    def read_patients(self, expression: Sources, *clinical: Source, **options: Any) -> Cohort:
        """`survsel.read_patients`. The file must have every gene."""
        return read_patients(expression, *clinical, genes=self.genes, reading={}, **options)

    def for_cohort(self, X: pd.DataFrame, notes: Notes, *, rescale: bool) -> Self:
        """The formula on the genes that `X` has, under its names for them, and cut at its median score.

        With `rescale`, the coefficients apply to z-scores within `X`.
        """
        notes.lines += self.reading["notes"]
        names = match_names(self.genes, [name for name in X.columns if X[name].notna().any()])
        absent = [gene for gene in self.genes if gene not in names]
        fact = f"The cohort lacks {len(absent):,} of the signature's {count(len(self.genes), 'gene')}"
        if len(absent) > len(names):
            raise RefusalError(
                f"{fact}: {some(absent, 20)}. Use the same kind of id in both, or turn probe ids into "
                "symbols with --gene-map (gene_map=)."
            )
        if absent:
            size = self.terms["coef"].abs()
            notes.warn(
                f"{fact}, with {size[absent].sum() / size.sum():.0%} of the total size of its coefficients: "
                f"{some(absent, 50)}. The score is of the rest, so it is not quite the published one."
            )
        terms = self.terms.drop(index=absent).rename(index=names)
        values = X[terms.index].astype(float)
        if len(infinite := values.columns[np.isinf(values).any()]):
            raise RefusalError(f"Expression is infinite for {some(infinite)}. Take log(x + 1), not log(x).")
        terms = terms.assign(fill=values.mean(), sd=values.std(ddof=0))
        if rescale:
            if len(X) < FEWEST_FOR_SPREAD:
                raise RefusalError(f"--rescale (rescale=True) needs at least {FEWEST_FOR_SPREAD} patients.")
            spread = terms["sd"].where(values.nunique() > 1, np.inf)
            terms = terms.assign(mean=terms["fill"], coef=terms["coef"] / spread)
        adapted = replace(self, terms=terms, reading=self.reading | {"absent": absent})
        return replace(adapted, cut=float(np.median(adapted.risk(X))))

    def on_training_scale(self, X: Any, notes: Notes, *, rescale: bool, trust_scale: bool) -> pd.DataFrame:
        """The formula's columns. Nothing is known of the training scale, so nothing can be checked."""
        return X[self.genes]

    def probability(
        self,
        X: pd.DataFrame,
        times: ArrayLike,
        strata: ArrayLike | None = None,
        study: np.ndarray | None = None,
    ) -> np.ndarray:
        """NaN, since there is no baseline."""
        return np.full((len(X), np.size(times)), np.nan)

    def shared_profiles(self, X: pd.DataFrame) -> np.ndarray:
        """None can be recognised."""
        return np.zeros(len(X), bool)

    def is_mostly_training(self, X: pd.DataFrame) -> bool:
        """That cannot be told."""
        return False

    def predict(
        self,
        X: Any,
        times: ArrayLike | None = None,
        *,
        strata: ArrayLike | None = None,
        rescale: bool = False,
        trust_scale: bool = False,
    ) -> pd.DataFrame:
        """Each patient's `risk` score, and `n_imputed` values, which take these patients' means."""
        if times is not None or strata is not None:
            raise RefusalError(
                "A table of coefficients has no baseline, so it takes no --times (times=) or strata."
            )
        X, notes = getattr(X, "X", X), Notes()
        adapted = self.for_cohort(X, notes, rescale=rescale)
        for warning in notes.warnings:
            warnings.warn(warning, stacklevel=2)
        risk = np.where(adapted.unscorable(X) == "", adapted.risk(X), np.nan)
        return pd.DataFrame({"risk": risk, "n_imputed": X[adapted.genes].isna().sum(axis=1)})
