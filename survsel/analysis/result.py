"""What the results of `select` and `evaluate` have in common."""

from os import PathLike

from survsel.cohort.cohort import Cohort
from survsel.validation.metrics import MEASURE_NAMES
from survsel.validation.plan import Plan


class Result:
    """The numbers of an analysis, and the verdict on them.

    Attributes
    ----------
    verdict : dict
        Each question with its answer. Printing the result shows them.
    notes, cautions : list of str
        What was read or left out, and what the reader should beware of.
    measure : str
        The score that the verdict rests on: ``"c_index"`` for survival, otherwise ``"auc"``.
    """

    PREDICT = "Do the genes predict?"
    ADD = "Do they add to the clinical covariates?"
    NO_COVARIATES = "Not tested: no covariates were given."
    verdict: dict[str, str]

    def __init__(self, cohort: Cohort, plan: Plan, notes: list[str], cautions: list[str]) -> None:
        self.cohort, self.plan, self.notes, self.cautions = cohort, plan, notes, cautions
        self.measure = "c_index" if plan.survival else "auc"
        self.measure_name = MEASURE_NAMES[self.measure]

    def __repr__(self) -> str:
        lines = [f"{question} {answer}" for question, answer in self.verdict.items()]
        return "\n".join(lines + [f"Warning: {line}" for line in self.cautions])

    def label(self, measure: str) -> str:
        """A measure of `performance` in words, as the heading of a row or column."""
        name = MEASURE_NAMES[measure]
        return name[0].upper() + name[1:]

    def write(self, folder: str | PathLike[str], *, overwrite: bool = False) -> str:
        """Write the report and its files, all or none. Returns a line that says where the report is."""
        # The one import that runs upward. It waits until here, so that an analysis loads no plotting.
        from survsel.report.folder import write_results

        return write_results(self, folder, overwrite)
