"""One data set of each simulation scenario, beside R doing the same job with survival and glmnet."""

import sys
import tempfile
from functools import partial
from pathlib import Path

from scipy.stats import gmean

from benchmarks import peers
from benchmarks.measure import best_time
from survsel.papers.simulation.scenarios import SCENARIOS, Scenario
from survsel.papers.simulation.study import select

REPLICATE = 5000  # outside the study


def one_data_set(scenario: Scenario) -> None:
    rng = scenario.generator(REPLICATE)
    select(*scenario.simulate(rng), scenario.n_candidates, rng)


def main(cap_ratio: float = 60) -> None:
    """R is stopped at `cap_ratio` times our time."""
    one_data_set(SCENARIOS[0])
    print("| Case, n, p, rho | Ours (s) | R (s) | Times faster |\n|---|---|---|---|")
    ratios = []
    with tempfile.TemporaryDirectory() as folder:
        for scenario in SCENARIOS:
            seconds, _ = best_time(partial(one_data_set, scenario))
            X, y = scenario.simulate(scenario.generator(REPLICATE))
            peers.write_matrix(Path(folder), X)
            job = {"model": "simulation", "time": y["time"], "event": y["event"] * 1, **scenario._asdict()}
            answer = peers.ask(
                "glmnet", Path(folder), job | {"n_candidates": scenario.n_candidates}, cap_ratio * seconds
            )
            if answer.status not in ("done", "capped"):
                print(f"Skipped: glmnet: {answer.status}")
                return
            ratios.append(answer.seconds / seconds)
            bound = "> " * (answer.status == "capped")
            cells = (
                ", ".join(map(str, scenario)),
                f"{seconds:.3f}",
                f"{bound}{answer.seconds:.1f}",
                f"{bound}{ratios[-1]:.0f}",
            )
            print(f"| {' | '.join(cells)} |", flush=True)
    print(
        f"\nLeast {min(ratios):.0f}x (target 25); geometric mean at least {gmean(ratios):.0f}x (target 50)."
    )


if __name__ == "__main__":
    main(*map(float, sys.argv[1:]))
