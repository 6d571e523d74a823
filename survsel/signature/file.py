"""Signatures as JSON files. docs/signature-files.md describes the format."""

import hashlib
import json
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from survsel import __version__
from survsel.cohort.cohort import Cohort
from survsel.errors import RefusalError
from survsel.methods.strata import NO_STRATA, Stratum
from survsel.output import check_free, write_together
from survsel.signature.baselines import KINDS, Baselines
from survsel.signature.formula import Signature
from survsel.signature.training_patients import NO_PATIENTS

FORMAT_VERSION = 2
PRIVATE_ENDING = ".private-ids.txt"
_PRIVATE_NOTICE = "PRIVATE: do not share. The training patients' ids can be guessed from these hashes."
_AS_THEY_ARE = ("method", "slope", "intercept", "cut", "encoding", "reading", "training")
_NUMBERS = ["coef", "mean", "sd", "lower", "upper", "fill"]


def save_signature(
    signature: Any, path: str | PathLike[str], cohort: Cohort | None = None, *, overwrite: bool = False
) -> None:
    """Write a signature as JSON, which holds no trace of the patients' ids.

    Hashes of the ids go in a second file beside it, ending in ``.private-ids.txt``. `evaluate` uses that to
    leave out patients whom training had too. Do not share it.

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
    if signature.model == "published":
        raise RefusalError("A signature from a table has no baseline to save. Keep the table as its file.")
    path, fields = Path(path), _to_fields(signature)
    files = {path.name: _json(fields)}
    if signature.patients["hashes"]:
        patients = {"notice": _PRIVATE_NOTICE, "signature": fields["checksum"], **signature.patients}
        files[private_file(path).name] = _json(patients)
    check_free(path.parent, files, overwrite)
    write_together(path.parent, files)


def load_signature(path: str | PathLike[str]) -> Signature:
    """Read a signature file of any released format, and its private file if that lies beside it."""
    fields = _read_json(Path(path))
    match fields:
        case {"format": "survsel-signature", "format_version": int(found)} if found > FORMAT_VERSION:
            raise RefusalError(
                f"{path} has format version {found}, and this survsel reads up to {FORMAT_VERSION}. "
                "Upgrade survsel."
            )
        case {"format": "survsel-signature", "checksum": checksum} if checksum != _checksum(fields):
            raise _damaged(path, "its contents do not match its checksum")
        case {"format": "survsel-signature", "checksum": _, "format_version": 1}:
            return _from_fields(_from_version_1(fields), fields.get("patients"))
        case {"format": "survsel-signature", "checksum": checksum}:
            return _from_fields(fields, _private_patients(private_file(path), checksum))
    raise _damaged(path, "it does not name that format")


def private_file(path: str | PathLike[str]) -> Path:
    """Where the hashes of a signature's training patients are kept."""
    return Path(path).with_name(Path(path).name.removesuffix(".json") + PRIVATE_ENDING)


def _to_fields(signature: Signature) -> dict[str, Any]:
    terms = signature.terms.reset_index()
    fields = {
        "format": "survsel-signature",
        "format_version": FORMAT_VERSION,
        "survsel_version": __version__,
        "model": signature.model,
        **{name: getattr(signature, name) for name in _AS_THEY_ARE},
        "terms": terms.astype(object).mask(terms.isin([-np.inf, np.inf]), None).to_dict("records"),
        **_baseline_fields(signature.baselines),
    }
    return fields | {"checksum": _checksum(fields)}


def _from_fields(fields: dict[str, Any], patients: Any) -> Signature:
    numbers = _NUMBERS + ["competing_coef" for term in fields["terms"][:1] if "competing_coef" in term]
    terms = pd.DataFrame(fields["terms"], columns=["name", "role", *numbers]).set_index("name")
    terms = terms.astype(dict.fromkeys(numbers, float)).fillna({"lower": -np.inf, "upper": np.inf})
    patients = patients if isinstance(patients, dict) else {}
    return Signature(
        terms=terms,
        baselines=_baselines_of(fields),
        patients={name: patients.get(name, empty) for name, empty in NO_PATIENTS.items()},
        **{name: fields[name] for name in _AS_THEY_ARE},
    )


def _baseline_fields(baselines: Baselines | None) -> dict[str, Any]:
    """One plain `baseline` where that says it all; otherwise `strata`, and any `studies`."""

    def arrays(baseline: Any) -> dict[str, list[float]] | None:
        return baseline and {name: part.tolist() for name, part in baseline._asdict().items()}

    def records(strata: dict[str, Stratum]) -> dict[str, Any]:
        return {
            name: own._asdict() | {"baseline": arrays(own.baseline), "competing": arrays(own.competing)}
            for name, own in strata.items()
        }

    if baselines is None:
        return {"baseline": None}
    if not (
        baselines.is_stratified or baselines.is_pooled or baselines.has_competing or baselines.longest.start
    ):
        return {"baseline": arrays(baselines.longest.baseline)}
    studies = {} if baselines.studies is None else {"studies": records(baselines.studies)}
    return {"baseline": None, "strata": records(baselines.strata), **studies}


def _baselines_of(fields: dict[str, Any]) -> Baselines | None:
    def baseline(arrays: dict[str, Any] | None, model: str = fields["model"]) -> Any:
        return arrays and KINDS[model](**{name: np.array(part, float) for name, part in arrays.items()})

    def strata(records: dict[str, Any]) -> dict[str, Stratum]:
        return {
            name: Stratum(
                baseline(own["baseline"]), own["follow_up"], own["start"], baseline(own["competing"], "cox")
            )
            for name, own in records.items()
        }

    if "strata" in fields:
        return Baselines(strata(fields["strata"]), strata(fields["studies"]) if "studies" in fields else None)
    if fields["baseline"] is None:
        return None
    return Baselines({NO_STRATA: Stratum(baseline(fields["baseline"]), fields["training"]["follow_up"])})


def _from_version_1(fields: dict[str, Any]) -> dict[str, Any]:
    """Version 1 took plain logs or none, and told repeated symbols apart by their place in the file."""
    terms = [term | {"lower": None, "upper": None, "fill": term["mean"]} for term in fields["terms"]]
    reading = fields["reading"] | {"as_given": True, "genes_named_by_place": True}
    return fields | {"terms": terms, "reading": reading}


def _private_patients(path: Path, checksum: str) -> dict[str, Any] | None:
    """None if there is no such file, or it was left by an earlier signature of the same name."""
    patients = _read_json(path) if path.is_file() else None
    return patients if isinstance(patients, dict) and patients.get("signature") == checksum else None


def _read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except ValueError:
        raise _damaged(path, "it is not complete JSON") from None


def _json(fields: dict[str, Any]) -> bytes:
    return (json.dumps(fields, indent=1, ensure_ascii=False, allow_nan=False) + "\n").encode()


def _damaged(path: object, why: str) -> RefusalError:
    return RefusalError(f"{path} is damaged, or is not a signature file: {why}. Use a fresh copy of it.")


def _checksum(fields: dict[str, Any]) -> str:
    """Of the values, not their layout. It leaves out the `patients` of version 1, which may be deleted."""
    covered = {name: value for name, value in fields.items() if name not in ("checksum", "patients")}
    as_floats = json.loads(json.dumps(covered), parse_int=float)
    return hashlib.sha256(json.dumps(as_floats, sort_keys=True).encode()).hexdigest()
