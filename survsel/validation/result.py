"""The tables of a validation, all derived from its plan and its rows."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from survsel.checks.outcome import unpack
from survsel.errors import RefusalError
from survsel.validation.baselines import BASELINES
from survsel.validation.calibration import calibration
from survsel.validation.estimates import (
    estimate_632,
    estimate_632_plus,
    overlap_interval,
    overlap_term,
    study_interval,
)
from survsel.validation.evaluate import APPARENT
from survsel.validation.metrics import integrate
from survsel.validation.plan import Plan
from survsel.wording import as_html


class Validation:
    """What `validate` found. docs/validation.md lists the columns of each table.

    Parameters
    ----------
    plan : Plan
    rows : DataFrame
        The rows of `evaluate_resample` and `evaluate_apparent`, stacked.
    models : dict, optional
        The models fitted on everyone.
    """

    def __init__(self, plan: Plan, rows: pd.DataFrame, models: Mapping[str, Any] | None = None) -> None:
        self.plan, self.models = plan, dict(models or {})
        self.rows = rows.astype({"method": str, "measure": str, "name": str})
        self.names = list(self.rows["method"].unique())
        self._overlap = overlap_term(plan.splits)

    def __repr__(self) -> str:
        shown = self.summary[[*self.plan.measures, "n_genes"]].round(3)
        return f"Out of sample, over {len(self.plan)} resamples ({self.plan.scheme}):\n{shown}"

    def _repr_html_(self) -> str:
        return as_html(repr(self).partition("\n")[0], self.summary[[*self.plan.measures, "n_genes"]])

    @cached_property
    def scores(self) -> pd.DataFrame:
        """A row per resample and model: the test set's scores, which are missing if undefined or failed."""
        measures = [*self.plan.measures, "n_genes"]
        found = self._select(*measures, "failed")
        table = found.pivot(index=["resample", "model"], columns="measure", values="value")
        every = pd.MultiIndex.from_product(
            [np.unique(found["resample"]), self.names], names=table.index.names
        )
        table = table.reindex(index=every, columns=[*measures, "failed"]).rename_axis(columns=None)
        return table.assign(failed=table["failed"].notna()).reset_index()

    @cached_property
    def summary(self) -> pd.DataFrame:
        """A row per model: mean out-of-sample scores, their uncertainty, and what could not be scored."""
        columns = {}
        for measure in self.plan.measures:
            found = self._estimate(measure)
            columns[measure], columns[f"{measure}_se"] = found["mean"], found["se"]
            columns |= {f"{measure}_{end}": found[end].clip(0, 1) for end in ("low", "high")}
        genes, failed = self._by_model("n_genes"), self._by_model("failed").sum()
        columns |= {"n_genes": genes.mean(), "n_genes_sd": genes.std(), "n_resamples": len(genes)}
        columns |= {"n_failed": failed, "n_undefined": self._by_model("auc").isna().sum() - failed}
        return pd.DataFrame(columns).rename_axis("model")

    def compare(self, reference: str) -> pd.DataFrame:
        """A row per measure and model: its score less that of `reference` on the same resamples."""
        tables = []
        for measure in self.plan.measures:
            # A random ranking has a higher average precision than a constant one, so noise would win.
            if (measure, reference) != ("auc_pr", "null"):
                found = self._estimate(measure, reference)
                better = found["high"] < 0 if measure == "brier" else found["low"] > 0
                tables.append(found.assign(reference=reference, measure=measure, better=better))
        table = pd.concat(tables).rename(columns={"mean": "difference"}).rename_axis("model").reset_index()
        return table[["model", "reference", "measure", "difference", "se", "low", "high", "n", "better"]]

    @cached_property
    def differences(self) -> pd.DataFrame:
        """`compare` with the null model and with the clinical one."""
        table = pd.concat(self.compare(name) for name in BASELINES if name in self.names)
        return table[table["model"] != "null"].reset_index(drop=True)

    @cached_property
    def studies(self) -> pd.DataFrame:
        """A row per left-out study, model and measure: the score there, with its bootstrap interval."""
        if self.plan.groups is None:
            raise RefusalError('Scores by study need validate(groups=, scheme="study").')
        sizes = pd.Series(self.plan.event).groupby(self.plan.groups).agg(n="size", events="sum")
        table = self.scores.melt(["resample", "model"], self.plan.measures, "measure", "estimate")
        draws = pd.concat({name: self._draws(name).stack() for name in self.plan.measures}, names=["measure"])
        keys = ["measure", "resample", "model"]
        for end, share in (("low", 0.025), ("high", 0.975)):
            table = table.join(draws.groupby(keys).quantile(share).rename(end), on=keys)
        table = sizes.rename_axis("study").reset_index().join(table.set_index("resample"))
        return table.reset_index(drop=True)

    @cached_property
    def selection(self) -> pd.DataFrame:
        """A row per model and gene ever selected: how often, its mean coefficient then, and its final one."""
        found = self._select("coef").groupby(["model", "name"])["value"]
        table = found.agg(frequency="size", mean_coef="mean")
        final = self._select("coef", apparent=True).set_index(["model", "name"])["value"].rename("coef")
        table = table.join(final, how="outer").reset_index().rename(columns={"name": "gene"})
        fitted = self._by_model("n_genes").count()[table["model"]].to_numpy()
        table["frequency"] = table["frequency"].fillna(0) / fitted
        table = table.sort_values("frequency", ascending=False, kind="stable")
        return self._in_model_order(table)

    @cached_property
    def curves(self) -> pd.DataFrame:
        """A row per model and time: AUC(t) and Brier(t), out of sample and apparent. Empty if binary."""
        columns: dict[str, pd.Series] = {}
        for measure in ("auc", "brier"):
            found = self._select(f"{measure}_t").pivot(
                index="resample", columns=["model", "at"], values="value"
            )
            mean = self._interval(found)
            columns |= {measure: mean["mean"], f"{measure}_median": found.median()}
            columns |= {f"{measure}_{end}": mean[end].clip(0, 1) for end in ("low", "high")}
            columns[f"{measure}_apparent"] = self._apparent(f"{measure}_t", ["model", "at"])
            if measure == "auc":
                columns["n_undefined"] = found.isna().sum()
        table = pd.DataFrame(columns)
        table["brier_no_information"] = self._apparent("no_information_t", ["model", "at"]).reindex(
            table.index
        )
        if self._leaves_out_a_third:
            pair = table["brier_apparent"], table["brier"]
            table["brier_632"] = estimate_632(*pair)
            table["brier_632_plus"] = estimate_632_plus(*pair, table["brier_no_information"])
        table = table.sort_index().reset_index()
        table.insert(1, "time", self.plan.times[table.pop("at").to_numpy(int)])
        return self._in_model_order(table)

    @cached_property
    def estimates_by_resample(self) -> pd.DataFrame:
        """A row per resample, model and measure: the estimates that this resample alone would give."""
        keys = ["resample", "model", "measure"]
        table = self._select(*self.plan.measures)[[*keys, "value"]].rename(columns={"value": "out_of_sample"})
        apparent = pd.concat({name: self._apparent(name, ["model"]) for name in self.plan.measures})
        of_each_row = apparent.reindex(pd.MultiIndex.from_frame(table[["measure", "model"]]))
        table.insert(3, "apparent", of_each_row.to_numpy())
        if self.plan.scheme == "bootstrap":
            optimism = self._select(*(f"{name}_optimism" for name in self.plan.measures))
            optimism = optimism.assign(measure=optimism["measure"].str.removesuffix("_optimism"))
            table["bootstrap"] = table["apparent"] - table.join(optimism.set_index(keys), on=keys)["value"]
        return self._with_632(table.reset_index(drop=True))

    @cached_property
    def estimates(self) -> pd.DataFrame:
        """A row per model and measure: apparent, out-of-sample and, where they apply, corrected estimates."""
        grouped = self.estimates_by_resample.drop(columns="resample").groupby(
            ["model", "measure"], sort=False
        )
        table = self._with_632(grouped.mean().reset_index())
        if self.plan.survival and self._leaves_out_a_third:  # corrected at each time, then integrated
            for name, curve in self.curves.groupby("model"):
                row = (table["model"] == name) & (table["measure"] == "brier")
                table.loc[row, ".632+"] = integrate(curve["brier_632_plus"].to_numpy(), self.plan.times)
        return table

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """A row per resample, model and test patient: outcome, centred risk, probability and risk group."""
        keys = ["resample", "model", "at"]
        table = self._select("risk")[[*keys, "value"]].rename(columns={"value": "risk"})
        table = table.join(
            self._select("probability").set_index(keys)["value"].rename("probability"), on=keys
        )
        cut = table.join(self._select("cut").set_index(keys[:2])["value"], on=keys[:2])["value"]
        table["group"] = np.where(table["risk"] > cut, "high", "low")
        patients = unpack(self.plan.outcome[table["at"]])._asdict()
        outcome: dict[str, Any] = {"event": patients["event"]}
        if self.plan.survival:
            outcome = {name: column for name, column in patients.items() if column is not None}
            outcome["horizon"] = self.plan.horizon
        return table.assign(**outcome).rename(columns={"at": "row"}).reset_index(drop=True)

    @cached_property
    def risk_groups(self) -> pd.DataFrame:
        """Each patient's first row of `predictions`. A vote over repeats would flatter the single model."""
        first = self.predictions.sort_values(["row", "resample"]).drop_duplicates(["model", "row"])
        return self._in_model_order(first)

    def calibration(self, groups: int = 5) -> pd.DataFrame:
        """A row per model and group of out-of-sample predictions: risk at the horizon, and as observed."""
        tables = {}
        for name, found in self.predictions.dropna().groupby("model", sort=False):
            share = 1 / found.groupby("row")["row"].transform("size").to_numpy()  # each patient counts once
            y, cuts = self.plan.outcome[found["row"]], 1 if name == "null" else groups
            tables[name] = calibration(y, found["probability"], self.plan.horizon, groups=cuts, weights=share)
        return pd.concat(tables, names=["model", "group"]).reset_index()

    @cached_property
    def problems(self) -> pd.DataFrame:
        """A row per failed resample and per warning raised inside one."""
        found = self._select("failed", "warning").rename(columns={"measure": "kind", "name": "message"})
        warned = found["kind"] == "warning"
        found["message"] = found["message"].mask(warned, found["model"] + ": " + found["message"])
        return found[["resample", "kind", "message"]].drop_duplicates().reset_index(drop=True)

    def joined(self, other: Validation) -> Validation:
        """This validation with the further models of `other`, which must have had the same resamples."""
        further = other.rows[~other.rows["method"].isin(self.names)]
        models = self.models | {name: fit for name, fit in other.models.items() if name not in self.models}
        return Validation(self.plan, pd.concat([self.rows, further], ignore_index=True), models)

    def renumbered(self, numbers: np.ndarray) -> Validation:
        """The same results, with the patient in row i moved to row ``numbers[i]``."""
        at, of_a_patient = (
            self.rows["at"].to_numpy(copy=True),
            self.rows["measure"].isin(["risk", "probability"]),
        )
        at[of_a_patient] = numbers[at[of_a_patient]]
        return Validation(self.plan.renumbered(numbers), self.rows.assign(at=at), self.models)

    @property
    def _leaves_out_a_third(self) -> bool:
        return self.plan.scheme in ("subsample", "bootstrap")

    def _with_632(self, table: pd.DataFrame) -> pd.DataFrame:
        if not self._leaves_out_a_third:
            return table
        curves = self._apparent("no_information_t", ["model", "at"]).sort_index().groupby("model")
        brier = table["model"].map({name: integrate(c.to_numpy(), self.plan.times) for name, c in curves})
        chance = table["measure"].map({"auc": 0.5, "c_index": 0.5, "auc_pr": self.plan.event.mean()})
        # The estimate is defined for an error, so a score where higher is better is negated, and back again.
        sign = np.where(table["measure"] == "brier", 1, -1)
        pair = table["apparent"], table["out_of_sample"]
        plus = sign * estimate_632_plus(*(sign * score for score in (*pair, chance.fillna(brier))))
        return table.assign(**{".632": estimate_632(*pair), ".632+": plus})

    def _select(self, *measures: str, apparent: bool = False) -> pd.DataFrame:
        wanted = self.rows["measure"].isin(measures) & ((self.rows["resample"] == APPARENT) == apparent)
        return self.rows[wanted].rename(columns={"method": "model"})

    def _apparent(self, measure: str, keys: list[str]) -> pd.Series:
        return self._select(measure, apparent=True).set_index(keys)["value"]

    def _by_model(self, measure: str) -> pd.DataFrame:
        return self.scores.pivot(index="resample", columns="model", values=measure)[self.names]

    def _draws(self, measure: str) -> pd.DataFrame:
        return self._select(f"{measure}_draw").pivot(
            index=["resample", "at"], columns="model", values="value"
        )

    def _estimate(self, measure: str, reference: str | None = None) -> pd.DataFrame:
        """Each model's mean score, or that less the `reference`'s, with its interval."""

        def contrast(scores: pd.DataFrame) -> pd.DataFrame:
            scores = scores.reindex(columns=self.names)
            return (
                scores if reference is None else scores.drop(columns=reference).sub(scores[reference], axis=0)
            )

        scores = contrast(self._by_model(measure))
        if self.plan.groups is None:
            return self._interval(scores)
        return study_interval(scores, contrast(self._draws(measure)).groupby("resample").var().mean())

    def _interval(self, scores: pd.DataFrame) -> pd.DataFrame:
        return overlap_interval(scores, self._overlap) if self.plan.groups is None else study_interval(scores)

    def _in_model_order(self, table: pd.DataFrame) -> pd.DataFrame:
        rank = {name: position for position, name in enumerate(self.names)}
        return table.sort_values("model", key=lambda names: names.map(rank), kind="stable", ignore_index=True)
