"""Which of the training cohort's columns and codes carry over to the next cohort."""

from collections.abc import Mapping
from typing import Any

from survsel.errors import RefusalError
from survsel.tables.cells import snake
from survsel.wording import some

_CODING = ("event_value", "censored", "competing")


def outcome_options(training: Mapping[str, Any], given: Mapping[str, Any], survival: bool) -> dict[str, Any]:
    """The options of `read_cohort` for the outcome, from the `training` cohort's ``reading``."""
    status, other = ("event", "response") if survival else ("response", "event")
    if other in given or (not survival and "time" in given):
        wanted = "--time and --event (time=, event=)" if survival else "--response (response=)"
        raise RefusalError(f"This signature is for another type of outcome. Name its columns with {wanted}.")
    saved: dict[str, Any] = {name: training.get(name) for name in ("time", "event", "response")}
    if "time" not in given:
        saved["start"] = training.get("start")
    same_column = snake(given.get(status, saved[status])) == snake(saved[status])
    if not same_column or set(_CODING) & set(given):  # another has its own coding
        return saved
    coding = {name: training.get(name) for name in _CODING}
    if any(str(code).isdigit() for codes in coding.values() for code in codes or ()):
        if coding["competing"]:
            meaning = f"{some(coding['competing'])} for a competing event"
            options = "--competing (competing=), and any --event-value (event_value=)"
        else:
            named = coding["event_value"] or [f"anything but {some(training['censored'])}"]
            meaning, options = f"{some(named)} for an event", "--event-value (event_value=)"
        raise RefusalError(
            f"In training, {saved[status]} was {meaning}. Another cohort may number it otherwise, so give it "
            f"again with {options}."
        )
    return saved | coding
