"""Matching sample ids and gene names that other programs have altered."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence

from survsel.tables.cells import folded

PUNCTUATION = re.compile(r"[\W_]")
PADDING = re.compile(r"^(x0*|0+)(?=\d)|(?<=\d)\.0$")
# A TCGA or TARGET barcode: the patient, two digits for the type of sample, the vial, and the aliquot.
BARCODE = re.compile(
    r"(TCGA[-._]\w\w[-._]\w{4}|TARGET[-._]\d\d[-._][A-Z0-9]{6})(?:[-._](\d\d)([A-Z](?![A-Z]))?([-._].*)?)?",
    re.IGNORECASE,
)
PRIMARY_TYPES = ("01", "03", "05", "09")
ENSEMBL_VERSION = re.compile(r"^(ens[a-z]*\d{11})\.\d+$")


def loose(name: str) -> str:
    """What is left of a name after R's ``make.names``, a spreadsheet, a change of case or a new version."""
    plain = PADDING.sub("", PUNCTUATION.sub(".", folded(name)))
    return ENSEMBL_VERSION.sub(r"\1", plain) if plain.startswith("ens") else plain


def natural_order(name: object) -> tuple[str, str]:
    """A key that sorts the numbers in ids as numbers: P2 comes before P10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(30), str(name)), str(name)


def tcga_patient(name: str) -> str | None:
    """The patient part of a barcode."""
    return _barcode_up_to(name, 1)


def tcga_sample(name: str) -> str | None:
    """A barcode up to its two digits for the type of sample."""
    return _barcode_up_to(name, 2)


def tcga_vial(name: str) -> str | None:
    """A barcode up to the letter of its vial."""
    return _barcode_up_to(name, 3)


def primary_first(barcode: str) -> tuple[bool, str]:
    """A key that sorts a patient's primary tumour before their other samples."""
    return (tcga_sample(barcode) or "")[-2:] not in PRIMARY_TYPES, loose(barcode)


def file_stems(names: Sequence[str]) -> list[str]:
    """Names such as ``aligned/S01.sorted.bam`` without their folders and their common ending."""
    files = [re.split(r"[/\\]", name)[-1] for name in names]
    endings = (files[0][start.start() :] for start in re.finditer(r"[._-][A-Za-z]", files[0]))
    common = next((ending for ending in endings if all(name.endswith(ending) for name in files)), "")
    return [name.removesuffix(common) for name in files]


def _barcode_up_to(name: str, part: int) -> str | None:
    parts = BARCODE.fullmatch(name)
    return loose(name[: parts.end(part)]) if parts and parts[part] else None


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
    """As `match_names`. A file's name also finds its stem, and a barcode its sample's or patient's id."""
    others = list(dict.fromkeys(others))
    pairs = match_names(samples, others)
    if not pairs and len(set(stems := file_stems(samples))) == len(samples):
        found = match_names(stems, others)
        pairs = {sample: found[stem] for sample, stem in zip(samples, stems, strict=True) if stem in found}
    barcodes = [other for other in others if tcga_sample(other)]
    patients = [other for other in others if tcga_patient(other) and not tcga_sample(other)]
    for shorten, ids in ((tcga_vial, barcodes), (tcga_sample, barcodes), (tcga_patient, patients)):
        unique = _unique_by(shorten, ids)
        for sample in samples if unique else ():
            if shorten(sample) in unique:
                pairs.setdefault(sample, unique[shorten(sample)])
    # Expression named by patient, beside a table of samples, takes the primary tumour's row.
    primary = {tcga_patient(other): other for other in sorted(barcodes, key=primary_first, reverse=True)}
    for sample in samples if primary else ():
        if not tcga_sample(sample) and tcga_patient(sample) in primary:
            pairs.setdefault(sample, primary[tcga_patient(sample)])
    return pairs


def _unique_by(key: Callable[[str], str | None], names: Sequence[str]) -> dict[str | None, str]:
    keys = [key(name) for name in names]
    uses = Counter(keys)
    return {key: name for key, name in zip(keys, names, strict=True) if key and uses[key] == 1}
