"""The chapter's two studies, at the paper's sizes."""

from survsel.papers.claims import published
from survsel.papers.cohorts import StudyCohort, load_opl
from survsel.papers.opl.noise import noise_outcome, run_noise
from survsel.papers.opl.study import run_replicate
from survsel.papers.store import Study, replicates_from

REPLICATES = 100
SIZES = [1, 2, 3, 5, 10, 15, 20, 25]


def studies(source: StudyCohort | None = None) -> list[Study]:
    """The study of the cohort (by default `load_opl`'s), and the control on noise.

    ``$SURVSEL_OPL_REPLICATES`` sets another number of replicates, for a trial whose tables are kept apart.
    """
    source, replicates = source or load_opl(), replicates_from("SURVSEL_OPL_REPLICATES", REPLICATES)
    cohort, whole = source.cohort, replicates == REPLICATES
    paper = published("opl")["value"][["patients", "events", "median_follow_up", "features"]]
    n, n_events, years, n_genes = map(int, paper)
    noise = {"y": noise_outcome(n, n_events, years), "n_genes": n_genes, "sizes": SIZES}
    return [
        Study(
            "opl",
            run_replicate,
            replicates,
            {"X": cohort.X, "y": cohort.y, "covariates": list(cohort.covariates)},
            default=whole and source.name == "gse4335",
            summed={"apparent": ["method", "measure", "at"]},
            spot_checks=1,  # a replicate tunes 18 models
        ),
        Study("opl_noise", run_noise, replicates, noise, default=whole),
    ]
