"""What each value of a status column means."""

import re
from collections.abc import Collection

import numpy as np
import pandas as pd

from survsel.errors import RefusalError
from survsel.wording import some

NAME_THE_EVENT = "Name the value that means an event with --event-value (event_value=)."

_PLAIN = {"1": True, "true": True, "dead": True, "deceased": True}
_PLAIN |= {"0": False, "false": False, "alive": False, "living": False}
_EVENT_WORDS = re.compile("event|dead|death|died|deceased|relapse|recur|progress|metasta")
_NO_EVENT_WORDS = re.compile(r"alive|living|cens|free|surviv(ed|or)|without|(?<![a-z])(no|non|not)(?![a-z])")


def says_event(text: object) -> bool | None:
    """Whether words such as "Died of disease" or "Relapse-free" state an event. None if they do not say."""
    text = str(text).lower()
    if _NO_EVENT_WORDS.search(text):
        return False
    return True if _EVENT_WORDS.search(text) else None


def event_flags(status: pd.Series, event_value: object = None, censored: object = None) -> np.ndarray:
    """Read a status column as booleans, refusing any coding that could be read two ways."""
    labels = _labels(status)
    if event_value is None and censored is None:
        events = _plain_events(set(labels), status)
    else:
        events = _named_events(set(labels), status, event_value, censored)
    return labels.isin(events).to_numpy()


def competing_flags(
    status: pd.Series, competing: object, event_value: object = None, censored: object = None
) -> np.ndarray:
    """Whether each status is one of those named as `competing`."""
    labels = _labels(status)
    named = _find(competing, set(labels))
    if not named:
        raise RefusalError(f"No sample has the status {competing!r}. The values are {_values(status)}.")
    if both := named & (_find(event_value, named) | _find(censored, named)):
        raise RefusalError(
            f"The status {some(both)} is named as competing, and has another part. Choose one."
        )
    return labels.isin(named).to_numpy()


def _labels(status: pd.Series) -> pd.Series:
    if status.isna().any():
        raise RefusalError(
            f"The status is missing for samples {some(status.index[status.isna()])}. "
            "Leave them out: a blank does not mean censored."
        )
    return status.map({value: _label(value) for value in status.unique()}).astype(object)


def _label(value: object) -> str:
    """Text without case or stray spaces, and one spelling of each number."""
    text = " ".join(str(value).lower().split())
    return f"{float(text):.15g}" if re.fullmatch(r"-?\d+(\.\d*)?(e[-+]?\d+)?", text) else text


def _values(status: pd.Series) -> str:
    return some(sorted(map(str, status.unique())), 8)


def _plain_events(labels: set[str], status: pd.Series) -> set[str]:
    name, meanings = str(status.name).lower(), dict(_PLAIN)
    is_flag = labels <= {"0", "1", "true", "false", "yes", "no"}
    if "cens" in name or (is_flag and re.search("alive|living|survived|survivor|free$", name)):
        raise RefusalError(
            f"A column named {status.name!r} may mark the censored. It holds {_values(status)}. "
            f"{NAME_THE_EVENT}"
        )
    if says_event(name):
        meanings |= {"yes": True, "no": False}

    # In a label such as 1:DECEASED, the words must bear the code out.
    codes = {label: meanings.get(label.partition(":")[0].strip()) for label in labels}
    words = {label: says_event(label.partition(":")[2]) for label in labels if ":" in label}
    agree = [words[label] == codes[label] for label in words if words[label] is not None]
    unconfirmed = len(agree) < len(words) and (not agree or len(labels) > 2)
    if None in codes.values() or not all(agree) or unconfirmed:
        raise RefusalError(
            f"The status holds {_values(status)}, so which value is the event is unclear. {NAME_THE_EVENT}"
        )
    return {label for label, is_event in codes.items() if is_event}


def _named_events(labels: set[str], status: pd.Series, event_value: object, censored: object) -> set[str]:
    """The labels named as events. One other label may go unnamed, and takes the part that is left."""
    events, not_events = _find(event_value, labels), _find(censored, labels)
    if event_value is not None and not events:
        raise RefusalError(f"No sample has the status {event_value!r}. The values are {_values(status)}.")
    if both := events & not_events:
        raise RefusalError(f"The status {some(both)} is named both as an event and as censored. Choose one.")
    rest = labels - events - not_events
    if event_value is None and len(rest) <= 1 and not_events:
        return rest
    synonyms = rest <= {"alive", "living"} or rest <= {"dead", "deceased"}
    if not rest or (censored is None and (len(rest) == 1 or synonyms)):
        return events
    raise RefusalError(
        f"The status holds {_values(status)}. Give a part to each of {some(sorted(rest), 8)}: "
        "--event-value (event_value=) for an event, --censored (censored=) for no event, --competing "
        "(competing=) for another cause, or --missing (missing=) to leave the patient out. "
        "Censoring a competing event overstates absolute risks."
    )


def _find(named: object, labels: Collection[str]) -> set[str]:
    """The labels that the user named: whole, by a side of their colon, or in a list with commas."""
    if named is None:
        return set()
    wanted = set()
    for value in map(_label, named if isinstance(named, list | tuple | set) else [named]):
        wanted |= {value} if value in labels else {value, *map(_label, value.split(","))}
    return {label for label in labels if wanted & {label, *map(str.strip, label.split(":", 1))}}
