"""The definitions, written plainly without the library, and synthetic data to try them on."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit, logsumexp

import survsel as ss

REFERENCE = Path(__file__).parent / "reference"
MODELS = ["efron", "breslow", "additive", "logistic"]
DESIGNS = [("stratum",), ("entry",), ("stratum", "entry")]
PENALTIES = [ss.Lasso(), ss.ElasticNet(0.5), ss.Scad(), ss.Mcp(), ss.Sica(1.0), ss.Sica(1e-4)]


def stored(name):
    return json.loads((REFERENCE / f"{name}.json").read_text())


def case_id(case):
    return "-".join(str(value) for value in case.values() if not isinstance(value, list))


def reference_data():
    table = pd.read_csv(REFERENCE / "models_data.csv")
    return table.iloc[:, 4:], table


def synthetic(seed, n=60, p=40, *, tied=True):
    rng = np.random.default_rng(seed)
    z = rng.normal(size=(n, p)) + 0.5 * rng.normal(size=(n, 1))
    death, end = rng.exponential(2 * np.exp(-z[:, :3] @ [0.9, -0.8, 0.6][:p])), rng.uniform(0.5, 5, n)
    time = np.minimum(death, end)
    return z * rng.uniform(0.5, 2, p) + rng.normal(size=p), ss.surv(
        np.ceil(4 * time) if tied else time, death <= end
    )


def with_designs(y, designs, seed=0):
    """The outcome with those of "entry", "stratum" and "competing" that are named. Entries tie with exits."""
    rng, n = np.random.default_rng(seed), len(y)
    entry = y["time"] * rng.random(n) * (rng.random(n) < 0.7)
    entry = np.floor(entry) if (y["time"] % 1 == 0).all() else entry
    strata, competing = rng.choice(["a", "b", "c"], n), ~y["event"] & (rng.random(n) < 0.6)
    return ss.surv(
        y["time"],
        y["event"],
        entry if "entry" in designs else None,
        strata if "stratum" in designs else None,
        competing if "competing" in designs else None,
    )


def strata(y):
    """For each stratum: a mask of its rows, and the times at which its risk set changes."""
    labels = y["stratum"] if "stratum" in y.dtype.names else np.zeros(len(y))
    for label in np.unique(labels):
        own = labels == label
        yield own, np.union1d(y["time"][own], np.maximum(entries(y)[own], 0))


def entries(y):
    return y["entry"] if "entry" in y.dtype.names else np.full(len(y), -1.0)


def in_time_units(y, unit):
    y = y.copy()
    for name in {"time", "entry"} & set(y.dtype.names):
        y[name] /= unit
    return y


def estimator(model, *args, **parameters):
    if model == "logistic":
        return ss.PenalizedLogistic(*args, **parameters)
    if model == "additive":
        return ss.AdditiveHazards(*args, **parameters)
    return ss.PenalizedCox(*args, ties=model, **parameters)


def outcome(model, y):
    return y["event"] if model == "logistic" else y


def loss_and_gradient(model, X, y, coef, intercept=0.0, weight=None):
    """Per unit of weight."""
    weight = np.ones(len(y)) if weight is None else weight
    X, y, eta, weight = (values[weight > 0] for values in (X, y, X @ coef + intercept, weight))
    time, event = y["time"], y["event"]
    if model == "additive":
        V, b = additive_terms(X, y, weight)
        return coef @ V @ coef / 2 - b @ coef, V @ coef - b
    value, slope = -(weight * event) @ eta, -weight * event
    if model == "logistic":
        value, slope = value + weight @ np.logaddexp(0, eta), slope + weight * expit(eta)
    else:
        for own, t in ((own, t) for own, times in strata(y) for t in times):
            dying = own & event & (time == t)
            for gone in np.arange(dying.sum()) / max(dying.sum(), 1) * (model == "efron"):
                presence = weight * ((own & (entries(y) < t) & (time >= t)) - gone * dying)
                log_sum = logsumexp(eta, b=presence)
                value += weight[dying].mean() * log_sum
                slope = slope + weight[dying].mean() * presence * np.exp(np.minimum(eta - log_sum, 50))
    return value / weight.sum(), slope @ X / weight.sum()


def additive_terms(X, y, weight):
    V, b = 0.0, 0.0
    for own, times in strata(y):
        for t, duration in zip(times, np.diff(times, prepend=0), strict=True):
            at_risk = weight * (own & (entries(y) < t) & (y["time"] >= t))
            centred = X - at_risk @ X / (at_risk.sum() or 1)
            V = V + duration * (centred.T * at_risk) @ centred
            b = b + (weight * (own & y["event"] & (y["time"] == t))) @ centred
    return V / weight.sum(), b / weight.sum()


def spread(X, weight):
    return np.sqrt(np.average((X - np.average(X, axis=0, weights=weight)) ** 2, axis=0, weights=weight))


def penalty_slope(penalty, t, lam, n):
    a = penalty.shapes[0]
    if isinstance(penalty, ss.Scad):
        return np.where(t <= lam, lam, np.maximum(a * lam - t, 0) / (a - 1))
    if isinstance(penalty, ss.Mcp):
        return np.maximum(lam - t / a, 0)
    if isinstance(penalty, ss.Sica):
        return lam * a * (a + 1) / (a + t) ** 2
    if isinstance(penalty, ss.Mub):
        sigma, t = 1 / (n * lam) ** 2, np.maximum(t, 1e-100)
        return (np.sqrt(8 * a * t**2 / sigma + (a - 2) ** 2) + a - 2) / (2 * a * t) / n
    return lam * (a + (1 - a) * t)


def optimality_residual(
    model, penalty, X, y, lam, coef, intercept=0.0, weight=None, free=(), standardize=True, factor=1.0
):
    """The worst breach of the first-order conditions, as a share of lambda."""
    weight = np.ones(len(y)) if weight is None else weight
    sd = spread(X, weight) if standardize else np.ones(X.shape[1])
    X, coef = X / sd, coef * sd
    if model == "additive" and standardize:
        unit = np.average(y["time"] - np.maximum(entries(y), 0), weights=weight)
        y, coef = in_time_units(y, unit), coef * unit
    gradient = loss_and_gradient(model, X, y, coef, intercept * (model == "logistic"), weight)[1]
    if model == "logistic":  # of centred genes, as the intercept has a condition of its own
        offset = loss_and_gradient(model, np.ones((len(y), 1)), y, np.zeros(1), X @ coef + intercept, weight)[
            1
        ]
        assert abs(offset[0]) < 1e-4 * lam
        gradient = gradient - offset * np.average(X, axis=0, weights=weight)
    if model == "additive":
        gradient = gradient / np.diag(additive_terms(X[weight > 0], y[weight > 0], weight[weight > 0])[0])
    slope = factor * penalty_slope(penalty, np.abs(coef), lam, weight.sum())
    slope[list(free)] = 0
    return np.where(coef != 0, np.abs(gradient + np.sign(coef) * slope), np.abs(gradient) - slope).max() / lam


def refitted_criterion(model, penalty, X, y, lam, splits, unpenalized):
    """The criterion from separate fits to copies of each training part."""
    total = 0.0
    for train, test in splits:
        fit = estimator(model, penalty, lam=lam, unpenalized=unpenalized).fit(
            X[train], outcome(model, y[train])
        )

        def loss(rows, fit=fit):
            return loss_and_gradient(model, X[rows], y[rows], fit.coef_, getattr(fit, "intercept_", 0))[0]

        if model in ("efron", "breslow"):
            total += len(y) * loss(slice(None)) - len(train) * loss(train)
        else:
            total += loss(test) * (len(test) if model == "logistic" else 1 / len(splits))
    return total
