import numpy as np
import pandas as pd
import pytest
from scipy.special import digamma
from scipy.stats import binom
from sklearn.linear_model import Ridge
from sklearn.model_selection import cross_val_predict

import survsel as ss
from survsel.cohort.counts import log_at_common_depth
from tests.synthetic import cohort, fitted, tables


def sequenced(seed=0, n=100, p=300, level=5.0, spread=0.0):
    """Counts, the clinical sheet and the log depth. G0 and G1 act."""
    genes, clinical = tables(seed, n, p)
    rng = np.random.default_rng(seed)
    depth, levels = rng.normal(size=n), level + spread * np.random.default_rng(0).normal(size=p)
    counts = rng.poisson(np.exp(levels + 0.4 * (genes - 8) + 0.5 * depth[:, None]))
    return pd.DataFrame(counts, genes.index, genes.columns), clinical, depth


@pytest.mark.parametrize("depth", [1.0, 1.3, 4.0, 50.0])
def test_a_count_becomes_the_expected_log_of_its_thinned_reads(depth):
    counts = np.array([0, 1, 2, 7, 40, 3000])
    expected = [binom.pmf(np.arange(c + 1), c, 1 / depth) @ digamma(np.arange(c + 1) + 1) for c in counts]
    np.testing.assert_allclose(log_at_common_depth(counts * 1.0, depth) * np.log(2), expected, atol=1e-9)


def predictability(X, depth):
    return np.corrcoef(cross_val_predict(Ridge(X.shape[1]), X / X.std(), depth), depth)[0, 1]


@pytest.mark.parametrize(("level", "spread"), [(5, 0), (2, 1.5)])
@pytest.mark.parametrize("log2", [None, True])
def test_the_depth_cannot_be_predicted_from_counts_as_read(log2, level, spread):
    counts, clinical, depth = sequenced(n=200, p=1000, level=level, spread=spread)
    found = cohort(counts, clinical, log2=log2)
    assert "sequencing depth" in "\n".join(found.notes)
    assert predictability(found.X, depth) < 0.3 < 0.9 < predictability(np.log2(counts + 1), depth)


def test_estimated_counts_are_corrected_too_and_tpm_is_only_logged():
    counts, clinical, depth = sequenced()
    estimated = counts * 1.0173
    assert predictability(cohort(estimated, clinical).X, depth) < 0.3
    tpm = counts.div(counts.sum(axis=1), axis=0) * 1e5
    np.testing.assert_array_equal(cohort(tpm, clinical).X, np.log2(tpm + 1))


def test_as_given_takes_no_step_but_the_one_asked_for():
    counts, clinical, _ = sequenced()
    np.testing.assert_array_equal(cohort(counts, clinical, as_given=True).X, counts)
    np.testing.assert_array_equal(cohort(counts, clinical, as_given=True, log2=True).X, np.log2(counts + 1))


def test_logs_mutations_and_copy_numbers_stay_as_they_are():
    genes, clinical = tables()
    for values in (genes, 1 * (genes > 9), (genes - 8).round()):
        np.testing.assert_array_equal(cohort(values, clinical).X, values)
    with pytest.raises(ss.RefusalError, match="logged already"):
        cohort(genes - 8, clinical, log2=True)


def test_intensities_with_a_few_negatives_are_logged():
    genes, clinical = tables()
    intensities = 2**genes - 40
    np.testing.assert_array_equal(cohort(intensities, clinical).X, np.log2(intensities.clip(lower=0) + 1))


def test_a_signature_of_counts_scores_one_patient_from_a_file_with_other_genes(tmp_path):
    counts, clinical, _ = sequenced()
    training = cohort(counts, clinical)
    model, signature = fitted("cox-lasso", training)
    ss.save_signature(signature, tmp_path / "s.json")
    signature, expected = ss.load_signature(tmp_path / "s.json"), model.predict(training.X)

    def risk(patient):
        return signature.predict(signature.read_patients(patient.T))["risk"].item()

    patient = counts.iloc[[3]]
    assert risk(patient) == pytest.approx(expected[3], abs=1e-10)
    other_genes = patient[list({*signature.genes, *patient.columns[::2]})].assign(HBB=10**7)
    assert risk(5 * other_genes) == pytest.approx(expected[3], abs=0.1 * expected.std())
    with pytest.raises(ss.RefusalError, match="whole count matrix"):
        risk(patient[signature.genes])
    with pytest.raises(ss.RefusalError, match="--no-log2"):
        risk(np.log2(patient + 1))


def test_new_counts_need_the_training_cohorts_reading():
    counts, clinical, _ = sequenced()
    training = cohort(counts, clinical)
    with pytest.raises(ss.RefusalError, match=r"reading=cohort\.reading"):
        ss.read_patients(counts[:2], genes=["G0"])
    found = ss.read_patients(counts[:2], genes=["G0"], reading=training.reading)
    np.testing.assert_allclose(found.X, training.X[["G0"]][:2])


def test_too_few_genes_and_an_empty_library_are_refused():
    counts, clinical, _ = sequenced()
    with pytest.raises(ss.RefusalError, match="too few to measure sequencing depth"):
        cohort(counts.iloc[:, :4], clinical)
    counts.iloc[2] = 0
    with pytest.raises(ss.RefusalError, match="P0-002 have no reads"):
        cohort(counts, clinical)
