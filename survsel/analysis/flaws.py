"""The verdict's lines on a model that does not fit. They appear only then, to keep it short."""

from survsel.analysis.phrases import interval
from survsel.analysis.result import Result
from survsel.wording import some


def flaws_of(result: Result) -> dict[str, str]:
    """Each question that the model fails, with its answer."""
    answers = {result.CALIBRATED: _miscalibration(result), result.PROPORTIONAL: _changing_hazards(result)}
    return {question: answer for question, answer in answers.items() if answer}


def _miscalibration(result: Result) -> str | None:
    table = result.calibration_measures
    if table is None or not table["fails"].any():
        return None
    rows, faults = table.set_index("measure"), []
    observed, expected, ratio, slope = rows["estimate"]
    if rows.loc["observed_to_expected", "fails"]:
        faults.append(
            f"too {'low' if ratio > 1 else 'high'} ({expected:.0%} on average, where {observed:.0%} was seen)"
        )
    if rows.loc["slope", "fails"]:
        shown = interval(*rows.loc["slope", ["estimate", "low", "high"]])
        faults.append(
            f"too {'extreme' if slope < 1 else 'close to the average'}: the calibration slope is {shown}"
        )
    return f"No. The predicted {result.labels.chance(result.plan.horizon)} is {', and '.join(faults)}."


def _changing_hazards(result: Result) -> str | None:
    table = result.proportional_hazards
    if table is None or table.empty or not table["differs"].any():
        return None
    return (
        f"No. The hazard ratio of {some(table.loc[table['differs'], 'term'].unique())} differs "
        f"before and after {result.labels.time(table['split'].iloc[0], 3)}, so one ratio is only an average."
    )
