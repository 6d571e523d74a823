"""Matching sample ids and gene names that other programs have altered."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence

from survsel.tables.cells import folded

PUNCTUATION = re.compile(r"[\W_]")
PADDING = re.compile(r"^(x0*|0+)(?=\d)|(?<=\d)\.0$")
BARCODE = re.compile(r"(TCGA[-._]\w\w[-._]\w{4})(?:[-._](\d\d)([A-Z].*|[-._].*)?)?", re.IGNORECASE)


def loose(name: str) -> str:
    """What is left of a name after R's ``make.names``, a spreadsheet or a change of case."""
    return PADDING.sub("", PUNCTUATION.sub(".", folded(name)))


def natural_order(name: object) -> tuple[str, str]:
    """A key that sorts the numbers in ids as numbers: P2 comes before P10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(30), str(name)), str(name)


def tcga_patient(name: str) -> str | None:
    """The patient part of a TCGA barcode."""
    return loose(name[:12]) if BARCODE.fullmatch(name) else None


def tcga_sample(name: str) -> str | None:
    """A TCGA barcode up to its two digits for the type of sample."""
    return loose(name[:15]) if (parts := BARCODE.fullmatch(name)) and parts[2] else None


def match_names(names: Iterable[str], others: Iterable[str]) -> dict[str, str]:
    """Pair each name with its equal among `others`, or else with an altered form that only it can mean."""
    left, right = dict.fromkeys(names), dict.fromkeys(others)
    pairs = {name: name for name in left if name in right}
    if len(pairs) < min(len(left), len(right)):
        ours = _unique_by(loose, [name for name in left if name not in pairs])
        theirs = _unique_by(loose, [other for other in right if other not in pairs])
        pairs |= {name: theirs[key] for key, name in ours.items() if key in theirs}
    return pairs


def match_samples(samples: Sequence[str], others: Iterable[str]) -> dict[str, str]:
    """As `match_names`, and a TCGA barcode also finds its sample's or its patient's shorter id."""
    others = list(dict.fromkeys(others))
    pairs = match_names(samples, others)
    by_sample = _unique_by(tcga_sample, others)
    by_patient = _unique_by(tcga_patient, [other for other in others if not tcga_sample(other)])
    for sample in samples if by_sample or by_patient else ():
        if found := by_sample.get(tcga_sample(sample)) or by_patient.get(tcga_patient(sample)):
            pairs.setdefault(sample, found)
    if barcodes := [other for other in others if tcga_sample(other)]:
        # Expression named by patient, beside a table of samples: sorted, the primary tumour comes first.
        first = {tcga_patient(other): other for other in sorted(barcodes, reverse=True)}
        for sample in samples:
            if not tcga_sample(sample) and (found := first.get(tcga_patient(sample))):
                pairs.setdefault(sample, found)
    return pairs


def _unique_by(key: Callable[[str], str | None], names: Sequence[str]) -> dict[str | None, str]:
    keys = [key(name) for name in names]
    uses = Counter(keys)
    return {key: name for key, name in zip(keys, names, strict=True) if key and uses[key] == 1}
