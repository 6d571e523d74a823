"""What `select` found, and the tables that follow from it."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from survsel.analysis import models
from survsel.analysis.discoveries import mark_discoveries
from survsel.analysis.effects import hazards_over_time
from survsel.analysis.flaws import flaws_of
from survsel.analysis.models import ADDITIVE_CLINICAL, ALONE
from survsel.analysis.random_signatures import score_random_signatures
from survsel.analysis.result import Request, Result, Statistic
from survsel.analysis.selection_verdict import verdict_on
from survsel.cohort.cohort import Cohort
from survsel.methods.association import GlobalTest
from survsel.signature.formula import Signature
from survsel.validation.estimates import overlap_interval, overlap_term, study_interval
from survsel.validation.evaluate import APPARENT
from survsel.validation.result import Validation

_LARGEST_RANDOM = 500


class Findings(NamedTuple):
    """All that was fitted and tested. The global tests are of the genes alone, and given the covariates."""

    validation: Validation
    signatures: dict[str, Signature]
    global_tests: tuple[GlobalTest, GlobalTest | None]
    gene_tests: pd.DataFrame


class Selection(Result):
    """What `select` found. Print it for the verdict.

    Attributes
    ----------
    methods : dict
        By name, each method as it was given: a name, or an estimator.
    signatures : dict of method to Signature
        Each method's model, fitted on all patients, if a signature can hold it. `validation.models` has all.
    best, signature
        The method that leads the report, and its signature or None: the candidate with the highest score.
    candidates : list of str
        The methods asked for; by default the panel alone, so that nothing is chosen after the fact.
    global_test, adjusted_global_test : GlobalTest
        Of the genes alone, and given the covariates (None if there are none).
    comparators : dict of name to Signature
        If there are covariates, the other models behind the verdict: the covariates alone (``"clinical"``),
        and each method without them (such as ``"cox-lasso, genes alone"``).
    discoveries : DataFrame
        The table of `discover`, strongest gene first, with `discovery` (q up to 0.1) and `in_signature`.
    validation : Validation
        Of all these models. Its row numbers are those of `cohort`.
    """

    HOW_WELL = "How well does the signature rank patients?"
    RANDOM = "Would random genes do as well?"

    def __init__(
        self,
        cohort: Cohort,
        methods: dict[str, Any],
        candidates: list[str],
        findings: Findings,
        request: Request,
        cautions: list[str],
    ) -> None:
        self.validation, fitted, (self.global_test, self.adjusted_global_test), gene_tests = findings
        super().__init__(cohort, self.validation.plan, request, cohort.notes, cautions)
        self.methods, self.candidates, self.best = methods, candidates, self._best_of(candidates)
        self.signatures = {name: fitted[name] for name in methods if name in fitted}
        self.comparators = {name: signature for name, signature in fitted.items() if name not in methods}
        self.signature, self.predictions = self.signatures.get(self.best), self._predictions_of(self.best)
        self.discoveries = mark_discoveries(gene_tests, self.genes_of(self.best)["gene"])
        self.verdict = verdict_on(self, flaws_of(self))

    @property
    def best_of_genes_alone(self) -> str | None:
        """The name of the model with the highest score among those that have no covariate, if any."""
        if not self.cohort.covariates:
            return self.best
        alone = [ALONE.format(name) for name in self.candidates if ALONE.format(name) in self.comparators]
        return self._best_of(alone) if alone else None

    @property
    def clinical(self) -> str:
        """The name of the model of the covariates alone that is of the same kind as the best method."""
        is_additive = models.is_additive(self.validation.models[self.best])
        return ADDITIVE_CLINICAL if is_additive and ADDITIVE_CLINICAL in self.comparators else "clinical"

    @cached_property
    def random_scores(self) -> np.ndarray | None:
        """The scores of random signatures as large as `best_of_genes_alone`, on the same resamples.

        None if that is empty, or has over half of the genes or over 500.
        """
        size = len(self.genes_of(self.best_of_genes_alone)) if self.best_of_genes_alone else 0
        if not 0 < size <= min(len(self.cohort.genes) / 2, _LARGEST_RANDOM):
            return None
        return score_random_signatures(self.cohort.X[self.cohort.genes], size, self.validation)

    @cached_property
    def genes(self) -> pd.DataFrame:
        """A row per method and term of its formula, with the share of resamples that selected each gene."""
        return pd.concat(map(self._terms, self.methods), ignore_index=True)

    @cached_property
    def comparator_terms(self) -> pd.DataFrame | None:
        """As `genes`, for the `comparators`. None if there are no covariates."""
        return pd.concat(map(self._terms, self.comparators), ignore_index=True) if self.comparators else None

    def genes_of(self, model: str) -> pd.DataFrame:
        """One model's rows of `genes` or of `comparator_terms`, without the covariates."""
        terms = (
            self.genes if model in self.methods or self.comparator_terms is None else self.comparator_terms
        )
        return terms[(terms["method"] == model) & (terms["role"] == "gene")]

    def combines_genes(self, model: str) -> bool:
        """Whether the model's inputs are made from the genes, as principal components are."""
        inputs = self.validation.selection.loc[self.validation.selection["model"] == model, "gene"]
        return not inputs.isin(self.cohort.X.columns.astype(str)).all()

    @cached_property
    def performance(self) -> pd.DataFrame:
        """`Validation.summary`, with a name for the null model that is not read back as missing."""
        return self.validation.summary.rename({"null": "null model"}).reset_index()

    @cached_property
    def proportional_hazards(self) -> pd.DataFrame | None:
        """`hazards_over_time` of the out-of-fold score. None unless the best method is a Cox model.

        Where the method was also run on the genes alone, that score and the covariates are checked together.
        """
        if self.signature is None or self.signature.model != "cox":
            return None
        alone = ALONE.format(self.best)
        apart = alone in self.comparators
        risk = self._predictions_of(alone if apart else self.best).groupby("row")["risk"].first()
        columns = self.cohort.X[self.cohort.covariates if apart else []].reset_index(drop=True)
        columns.insert(0, "the gene score" if apart else "the risk score", risk, allow_duplicates=True)
        return hazards_over_time(columns, self.cohort.y)

    def gain(self, model: str, reference: str) -> tuple[float, float, float]:
        """The paired difference in `measure`, and its interval, widened (Bonferroni) for the candidates."""
        row = self.validation.compare(reference).set_index(["model", "measure"]).loc[model, self.measure]
        margin = stdtrit(row["n"] - 1, 1 - 0.025 / len(self.candidates)) * row["se"]
        return row["difference"], max(row["difference"] - margin, -1), min(row["difference"] + margin, 1)

    def with_mean(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Rows of a forest plot, and a last one for the best method's mean score."""
        own = self.validation.summary.loc[self.best]
        mean = {end: own[f"{self.measure}_{end}"] for end in ("low", "high")} | {
            "estimate": own[self.measure]
        }
        return pd.concat([rows, pd.DataFrame([{"term": "Mean of the studies", **mean}])], ignore_index=True)

    def describe(self, method: str) -> str:
        """A method in words, with its tuning on all patients."""
        return models.describe(
            self.methods[method], self.validation.models[method], bool(self.cohort.covariates)
        )

    def _predictions_of(self, model: str) -> pd.DataFrame:
        table = self.validation.predictions
        return table[table["model"] == model].sort_values("resample", kind="stable", ignore_index=True)

    def _estimate(self, statistic: Statistic) -> tuple[float, float, float]:
        folds = [
            (fold["row"].to_numpy(), fold["risk"].to_numpy())
            for _, fold in self.predictions.groupby("resample")
        ]
        scores = pd.DataFrame([statistic(*fold) for fold in folds])
        if self.plan.groups is None:
            found = overlap_interval(scores, overlap_term(self.plan.splits)).iloc[0]
            return tuple(found[["mean", "low", "high"]].clip(0, 1))
        scored = [folds[number] for number in scores.dropna().index]
        drawn = pd.DataFrame(
            [statistic(rows[draw], risk[draw]) for draw in self.plan.draws(len(rows))]
            for rows, risk in scored
        )
        if len(scored) == 1:  # patients of one study, who have no spread between studies
            return scores[0].mean(), *drawn.iloc[0].quantile([0.025, 0.975])
        found = study_interval(scores, drawn.var(axis=1).mean()).iloc[0]
        return tuple(found[["mean", "low", "high"]].clip(0, 1))

    def _rivals(self) -> dict[str, pd.DataFrame]:
        names = [self.best, self.clinical] if self.cohort.covariates else [self.best]
        return {name: self._predictions_of(name) for name in names}

    def _main_tables(self) -> list[pd.DataFrame]:
        scores = self.performance.set_index("model")[[*self.plan.measures, "n_genes"]]
        return [scores, self.genes_of(self.best).set_index("gene")[["coef", "per_sd", "frequency"]]]

    def _best_of(self, models: list[str]) -> str:
        return self.validation.summary.loc[models, self.measure].fillna(0).idxmax()

    def _sd_as_used(self, terms: pd.DataFrame) -> np.ndarray:
        """Each term's standard deviation, after any clipping."""
        sd, is_clipped = terms["sd"].to_numpy(copy=True), np.isfinite(terms["upper"])
        clipped = terms[is_clipped]
        values = self.cohort.X[clipped["gene"]].to_numpy(float)
        values = np.where(np.isnan(values), clipped["fill"], values)
        sd[is_clipped] = np.clip(values, clipped["lower"].to_numpy(), clipped["upper"].to_numpy()).std(axis=0)
        return sd

    def _terms(self, model: str) -> pd.DataFrame:
        """The covariates come first, and then the genes with the largest effects."""
        if signature := (self.signatures | self.comparators).get(model):
            terms = signature.terms[signature.terms["role"] != "reference"].rename_axis("gene").reset_index()
            terms["per_sd"] = terms["coef"] * self._sd_as_used(terms)
        else:
            terms = self._inputs_of(model)
        selection = self.validation.selection
        shares = selection[selection["model"] == model].set_index("gene")["frequency"]
        terms = terms.join(shares, on="gene")
        terms.insert(0, "method", model)
        keys = -terms["frequency"], -terms["coef"].abs(), -terms["per_sd"].abs(), terms["role"] == "gene"
        return terms.iloc[np.lexsort(keys)]

    def _inputs_of(self, model: str) -> pd.DataFrame:
        """The genes that reach the last step of a model with no signature, and any coefficients they have.

        Columns that an earlier step made, such as principal components, are not genes and are left out.
        """
        rows = self.validation.rows
        final = rows[(rows["method"] == model) & (rows["measure"] == "coef") & (rows["resample"] == APPARENT)]
        final = final[final["name"].isin(self.cohort.genes)]
        return pd.DataFrame({"gene": final["name"], "role": "gene", "coef": final["value"], "per_sd": np.nan})
