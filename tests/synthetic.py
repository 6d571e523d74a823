"""Synthetic cohorts for the tests of signatures, reports and commands."""

import numpy as np
import pandas as pd

import survsel as ss


def tables(seed=0, n=100, p=30, gene=1.2, age=0.0, prefix="P"):
    """Log intensities and a clinical sheet. G0 and G1 act with strength `gene`, and age with `age`."""
    rng = np.random.default_rng(seed)
    ids = pd.Index([f"{prefix}{seed}-{number:03}" for number in range(n)], name="id")
    z, years = rng.normal(size=(n, p)), rng.normal(size=n)
    risk = gene * (z[:, 0] - z[:, 1]) + age * years
    death, censoring = rng.exponential(30 * np.exp(-risk)), rng.uniform(10, 120, n)
    clinical = {
        "months": np.minimum(death, censoring).round(1),
        "dead": 1 * (death < censoring),
        "pcr": 1 * (rng.logistic(size=n) < 1.5 * risk),
        "age": (60 + 10 * years).round(),
        "stage": rng.choice(["I", "II", "III"], n, p=[0.5, 0.3, 0.2]),
    }
    return pd.DataFrame(8 + z, ids).add_prefix("G"), pd.DataFrame(clinical, ids)


def design_tables(seed=0, n=120, gene=1.2):
    """`tables` from three sites that differ in genes and outcome, with arms, entry times and other deaths."""
    (genes, clinical), rng = tables(seed, n, gene=gene, age=0.3), np.random.default_rng([seed, 1])
    site = np.arange(n) * 3 // n
    months = (clinical["months"] + 0.1) * np.array([1, 1.6, 2.5])[site]
    cause = np.where(clinical["dead"], rng.choice(["cancer", "other"], n, p=[0.75, 0.25]), "alive")
    clinical = clinical.assign(
        months=months.round(2),
        joined=(months * rng.uniform(-0.8, 0.5, n)).clip(0).round(2),
        site=np.array(["north", "south", "west"])[site],
        arm=np.resize(["drug", "placebo"], n),
        cause=cause,
    )
    return genes + rng.normal(0, 0.4, (3, genes.shape[1]))[site], clinical


def cohort(genes, clinical, binary=False, **options):
    outcome = {"response": "pcr"} if binary else {"time": "months", "event": "dead"}
    return ss.read_cohort(genes, clinical, **outcome, **options)


def fitted(method, training):
    """The imputer and model, and their signature."""
    from sklearn.pipeline import make_pipeline

    from survsel.methods.catalog import make_method

    model = make_pipeline(ss.MeanImputer(), make_method(method, training.covariates)).fit(
        training.X, training.y
    )
    return model, ss.Signature.from_model(model, training, method=method)
