"""One Python peer, serving the requests of peers.py. It may run in an environment without survsel."""

import json
import multiprocessing
import sys
import time
import warnings
from importlib.metadata import version
from pathlib import Path

import numpy as np


def adelie(job, X, times, event, entry, stratum):
    import adelie as ad

    cox = job["model"] == "cox"
    strata = stratum.astype(int)
    loss = (
        ad.glm.cox(entry, times, event, strata=strata, tie_method=job["ties"])
        if cox
        else ad.glm.binomial(event)
    )
    settings = {"intercept": not cox, "early_exit": False, "progress_bar": False, "n_threads": 1}
    return ad.grpnet(X, loss, lmda_path=np.array(job["lams"]), alpha=job["l1_ratio"], **settings).betas


def scikit_survival(job, X, times, event, *_):
    from sksurv.linear_model import CoxnetSurvivalAnalysis
    from sksurv.util import Surv

    model = CoxnetSurvivalAnalysis(alphas=job["lams"], l1_ratio=job["l1_ratio"])
    return model.fit(X, Surv.from_arrays(event > 0, times)).coef_.T


def skglm(job, X, times, event, *_):
    from skglm import datafits, penalties, solvers

    solver, y = solvers.ProxNewton(fit_intercept=False), np.c_[times, event]
    path = [np.zeros(X.shape[1])]
    for lam in job["lams"]:
        penalty = penalties.L1_plus_L2(float(lam), float(job["l1_ratio"]))
        path.append(solver.solve(X, y, datafits.Cox(False), penalty, path[-1].copy(), X @ path[-1])[0])
    return np.array(path[1:])


def answer(path_of, folder, job, X):
    """Tuning is a path for each fold and one for everyone. In the peer's favour, nothing is scored."""
    names, zeros = ("fold", "time", "event", "entry", "stratum"), np.zeros(len(X))
    fold, *outcome = (np.array(job.get(name, zeros), dtype=float) for name in names)
    seconds = []
    while sum(seconds) < job["patience"] and len(seconds) < 20:
        start = time.perf_counter()
        for held_out in np.unique(fold) if job["tuned"] else ():
            rows = fold != held_out
            path_of(job, X.T.compress(rows, axis=1).T, *(column[rows] for column in outcome))
        coef = path_of(job, X, *outcome)
        seconds.append(time.perf_counter() - start)
    np.append(min(seconds), coef.toarray() if hasattr(coef, "toarray") else coef).tofile(
        folder / "answer.bin"
    )


def main(peer):
    warnings.simplefilter("ignore")
    path_of, rng = globals()[peer.replace("-", "_")], np.random.default_rng(0)
    warm_up = {"model": "cox", "lams": [0.1, 0.05], "l1_ratio": 1.0, "ties": "breslow"}
    path_of(warm_up, rng.normal(size=(9, 30)).T, rng.random(30), np.ones(30), *np.zeros((2, 30)))
    print(version(peer), flush=True)
    for line in sys.stdin:
        folder = Path(line.strip())
        job = json.loads((folder / "job.json").read_text())
        X = np.fromfile(folder / "x.bin").reshape(job["p"], job["n"]).T
        child = multiprocessing.get_context("fork").Process(target=answer, args=(path_of, folder, job, X))
        child.start()
        child.join(job["cap"] + job["patience"])
        print({None: "capped", 0: "done"}.get(child.exitcode, "it raised an error"), flush=True)
        child.kill()


if __name__ == "__main__":
    main(sys.argv[1])
