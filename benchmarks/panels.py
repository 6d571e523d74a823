"""Tuned ridge and the panel beside cv.glmnet, on one core, and the default `select` on all of them."""

import tempfile
from pathlib import Path

import numpy as np
from sklearn.model_selection import PredefinedSplit

import survsel as ss
from benchmarks import commands, peers
from benchmarks.data import real, synthetic
from benchmarks.measure import Optimality, best_time

CAP = 30.0  # seconds for a peer, whose time is then a lower bound


def beside_glmnet(X: np.ndarray, y: np.ndarray) -> None:
    """The same ten folds. glmnet is timed on its own grid, and gives ridge's answer on ours."""
    X, y = (X - X.mean(axis=0)) / X.std(axis=0), ss.surv(y["time"] + 0.01, y["event"])  # it refuses time 0
    fold = np.random.default_rng(0).permutation(len(y)) % 10
    splits = list(PredefinedSplit(fold).split())
    job = {"model": "cox", "tuned": True, "n": len(X), "p": X.shape[1], "fold": fold + 1}
    job |= {"time": y["time"], "event": y["event"] * 1, "ties": "breslow"}
    ridge, panel = ss.PenalizedCox(ss.Ridge(), ties="breslow", cv=splits), ss.CoxPanel(cv=splits)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        peers.write_matrix(folder, X)
        for name, model, l1_ratio, target in (("ridge", ridge, 0, 100), ("panel", panel, 1, 30)):
            model.fit(X, y)  # so that compiling is not timed
            ours = best_time(lambda model=model: model.fit(X, y))[0]
            theirs = peers.ask("glmnet", folder, job | {"l1_ratio": l1_ratio}, CAP)
            print(
                f"{name}: {ours:.3f} s; cv.glmnet(alpha = {l1_ratio}): {theirs.seconds:.1f} s "
                f"({theirs.status}); {theirs.seconds / ours:.0f}x (target {target}x)",
                flush=True,
            )
        lams = ridge.cv_results_["lam"].loc[lambda lam: lam >= ridge.lam_].to_numpy()
        theirs = peers.ask("glmnet", folder, job | {"tuned": False, "l1_ratio": 0, "lams": lams}, CAP)
    if theirs.status == "done":
        check, coef = Optimality("cox", X, y), theirs.coef[-1]
        gap = np.linalg.norm(coef - ridge.coef_) / np.linalg.norm(coef)
        print(
            f"At ridge's lambda the coefficients differ by {gap:.0e} of their length. Optimality residuals: "
            f"ours {check.residual(ridge.coef_, ridge.lam_, 0):.0e}, "
            f"glmnet's {check.residual(coef, ridge.lam_, 0):.0e}."
        )


def by_number_of_genes() -> None:
    for n_genes in (10_000, 40_000, 160_000):
        X, y = synthetic(200, n_genes, seed=0)
        ridge = best_time(lambda X=X, y=y: ss.PenalizedCox(ss.Ridge()).fit(X, y))[0]
        panel = best_time(lambda X=X, y=y: ss.CoxPanel().fit(X, y))[0]
        print(f"Synthetic 200 x {n_genes:,}: ridge {ridge:.2f} s, panel {panel:.2f} s", flush=True)


if __name__ == "__main__":
    beside_glmnet(*real("DLBCL"))
    by_number_of_genes()
    commands.main(["--cases", "default"])
