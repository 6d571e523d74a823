import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import survsel as ss
from survsel.cohort.leaks import outcome_copies
from tests.synthetic import cohort, tables

OUTCOMES = {
    "years": lambda time, dead: (time / 12).round(2),
    "whole years": lambda time, dead: (time / 12).round(),
    "log days": lambda time, dead: np.log(30.4 * time + 1),
    "z-scored time": lambda time, dead: (time - time.mean()) / time.std(),
    "last contact": lambda time, dead: time.where(dead == 0, 0),
    "days to death": lambda time, dead: (30.4 * time).round().where(dead == 1),
    "time with errors": lambda time, dead: time.mask(np.arange(len(time)) < 2, 7.0),
    "relapse": lambda time, dead: (
        time * np.where(np.arange(len(time)) % 3, 1, np.linspace(0.1, 0.9, len(time)))
    ),
    "alive": lambda time, dead: 2 - dead,
    "cause": lambda time, dead: dead * (1 + np.arange(len(dead)) % 2),
    "status with an error": lambda time, dead: dead.mask(np.arange(len(dead)) == 0, 1 - dead),
}


@pytest.mark.parametrize("form", OUTCOMES)
def test_the_outcome_among_the_genes_is_left_out_and_named(form):
    genes, clinical = tables()
    found = cohort(genes.assign(XQ7=OUTCOMES[form](clinical["months"], clinical["dead"])), clinical)
    assert found.genes == list(genes)
    assert "repeat the outcome: XQ7." in "\n".join(found.notes)


def test_a_response_and_what_defines_it_are_left_out():
    genes, clinical = tables()
    clinical["shrinkage"] = clinical["pcr"] + np.linspace(0, 0.9, 100)
    leaky = genes.assign(A=1 - clinical["pcr"], B=100 * clinical["shrinkage"], C=clinical["dead"])
    assert cohort(leaky, clinical, binary=True).genes == list(genes)


@given(st.integers(0, 1000), st.sampled_from([20, 60, 300]), st.sampled_from([2, 5, 12, 1000]))
def test_a_strong_gene_is_not_taken_for_the_outcome_however_tied_the_times(seed, n, distinct):
    rng = np.random.default_rng(seed)
    X = np.column_stack([rng.normal(size=(n, 100)), rng.random((n, 100)) < 0.05])
    death, censoring = rng.exponential(np.exp(-3 * X[:, 0])), rng.uniform(0, 3, n)
    y = ss.surv(np.ceil(np.minimum(death, censoring) * distinct / 3), death < censoring)
    assert outcome_copies(X, y).tolist() == []


def two_samples_each(ids, correlation, p=200, n=40):
    """Patient k has the samples ids(k, 1) and ids(k, 2), and one outcome."""
    rng = np.random.default_rng(0)
    genes, clinical = tables(n=n, p=p, gene=0)
    noise = rng.normal(size=(2 * n, p))
    values = np.sqrt(correlation) * np.tile(genes - 8, (2, 1)) + np.sqrt(1 - correlation) * noise
    index = pd.Index([ids(k, sample) for sample in (2, 1) for k in range(n)], name="id")
    return pd.DataFrame(values, index, genes.columns), pd.concat([clinical, clinical]).set_axis(index)


def advice(*data, **options):
    with pytest.raises(ss.RefusalError, match="both sides of a split") as refusal:
        cohort(*data, **options)
    return re.search(r"--exclude (\S+)", str(refusal.value))[1]


@pytest.mark.parametrize("binary", [False, True])
@pytest.mark.parametrize("pattern", ["P{}_T{}", "T{1}-P{0}", "{}v{}"])
def test_samples_whose_ids_and_outcomes_pair_up_are_refused(pattern, binary):
    data = two_samples_each(pattern.format, correlation=0.2)
    kept = cohort(*data, binary, exclude=advice(*data, binary=binary)).X.index
    assert set(kept) == {pattern.format(k, 1) for k in range(40)}
    assert "same patient" in cohort(*data, binary, allow_similar=True).warnings[0]


@pytest.mark.parametrize(("binary", "correlation"), [(False, 0.4), (False, 0.7), (True, 0.7)])
def test_samples_with_one_outcome_and_similar_profiles_are_refused_whatever_their_ids(binary, correlation):
    data = two_samples_each(lambda k, sample: f"GSM{100 * sample + k}", correlation)
    assert len(cohort(*data, binary, exclude=advice(*data, binary=binary)).X) == 40


@pytest.mark.parametrize("codes", ["K{}", "{}"])
def test_one_repeated_patient_is_found_in_a_column_of_any_name(codes):
    genes, clinical = tables()
    clinical["months"] += np.random.default_rng(0).random(100)
    clinical["kennung"], clinical["biopsy"] = [codes.format(k) for k in range(100)], "primary"
    clinical.iloc[0] = clinical.iloc[50]
    clinical.iloc[0, -1] = "liver metastasis"
    assert advice(genes, clinical) == "P0-000"


def test_columns_that_repeat_because_the_time_does_are_no_ids():
    genes, clinical = tables(n=200)
    days = (30 * clinical["months"]).round().astype(int)
    began = (pd.Timestamp("2020-01-01") - pd.to_timedelta(days, "D")).dt.strftime("%d/%m/%Y")
    assert not cohort(genes, clinical.assign(days=days, text=days.astype(str) + " d", began=began)).warnings


def test_a_constant_gene_does_not_make_patients_replicates():
    genes, clinical = tables(n=30, p=200)
    assert not cohort(genes.assign(G7=2.3), clinical).warnings


def test_one_likely_pair_among_many_patients_is_named_but_not_refused():
    genes, clinical = tables(n=200)
    clinical.iloc[1] = clinical.iloc[0]
    found = cohort(*(table.rename({"P0-001": "P0-000b"}) for table in (genes, clinical)))
    assert "P0-000 = P0-000b" in found.warnings[0]
