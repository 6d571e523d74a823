"""Signatures as JSON files. docs/signature-files.md describes the format."""

import hashlib
import json
from importlib.metadata import version
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from survsel.cohort.cohort import Cohort
from survsel.errors import RefusalError
from survsel.output import write_file
from survsel.signature.formula import BASELINES, Signature

FORMAT_VERSION = 1
_AS_THEY_ARE = ("method", "slope", "intercept", "cut", "encoding", "reading", "training", "patients")


def save_signature(
    signature: Any, path: str | PathLike[str], cohort: Cohort | None = None, *, overwrite: bool = False
) -> None:
    """Write a signature as JSON.

    Parameters
    ----------
    signature : Signature, or a fitted model that `Signature.from_model` takes
    path : path
    cohort : Cohort, optional
        The training cohort, if `signature` is a model.
    overwrite : bool
        Replace a file that exists.
    """
    if not isinstance(signature, Signature):
        signature = Signature.from_model(signature, cohort)
    baseline = signature.baseline
    fields = {
        "format": "survsel-signature",
        "format_version": FORMAT_VERSION,
        "survsel_version": version("survsel"),
        "model": signature.model,
        **{name: getattr(signature, name) for name in _AS_THEY_ARE},
        "terms": signature.terms.reset_index().to_dict("records"),
        "baseline": baseline and {name: part.tolist() for name, part in baseline._asdict().items()},
    }
    fields["checksum"] = _checksum(fields)
    write_file(path, json.dumps(fields, indent=1, ensure_ascii=False, allow_nan=False) + "\n", overwrite)


def load_signature(path: str | PathLike[str]) -> Signature:
    """Read a signature file. A damaged file, or one in a newer format, is a ``ValueError``."""
    try:
        fields = json.loads(Path(path).read_bytes())
    except ValueError:
        raise _damaged(path, "it is not complete JSON") from None
    match fields:
        case {"format": "survsel-signature", "format_version": int(found)} if found > FORMAT_VERSION:
            raise RefusalError(
                f"{path} has format version {found}, and this survsel reads up to {FORMAT_VERSION}. "
                "Upgrade survsel."
            )
        case {"format": "survsel-signature", "checksum": checksum} if checksum == _checksum(fields):
            return _from_fields(fields)
        case {"format": "survsel-signature"}:
            raise _damaged(path, "its contents do not match its checksum")
    raise _damaged(path, "it does not name that format")


def _damaged(path: object, why: str) -> RefusalError:
    return RefusalError(f"{path} is damaged, or is not a signature file: {why}. Use a fresh copy of it.")


def _from_fields(fields: dict[str, Any]) -> Signature:
    terms = pd.DataFrame(fields["terms"], columns=["name", "role", "coef", "mean", "sd"]).set_index("name")
    parts = {name: np.array(part, float) for name, part in (fields["baseline"] or {}).items()}
    match fields.get("patients"):
        case {"salt": str(), "hashes": list()}:
            pass
        case _:
            fields["patients"] = {"salt": "", "hashes": []}
    return Signature(
        terms=terms.astype({"coef": float, "mean": float, "sd": float}),
        baseline=BASELINES[fields["model"]](**parts),
        **{name: fields[name] for name in _AS_THEY_ARE},
    )


def _checksum(fields: dict[str, Any]) -> str:
    """Of the values, not their layout. It leaves out `patients`, which may be deleted before sharing."""
    covered = {name: value for name, value in fields.items() if name not in ("checksum", "patients")}
    as_floats = json.loads(json.dumps(covered), parse_int=float)
    return hashlib.sha256(json.dumps(as_floats, sort_keys=True).encode()).hexdigest()
