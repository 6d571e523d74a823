import json
from pathlib import Path

import pandas as pd
import pytest

import survsel as ss
from tests.synthetic import cohort, fitted, tables

REFERENCE = Path(__file__).parents[1] / "reference"


@pytest.mark.parametrize("version", ["v1", "v2"])
def test_a_file_of_each_format_gives_the_predictions_that_it_gave(version, tmp_path):
    """Both were trained with log2 on synthetic counts, with a symbol twice and a grade of 1 to 3."""
    expected = pd.read_csv(REFERENCE / f"signature-{version}-counts.csv", dtype={"sample": str}, index_col=0)
    stored = ss.load_signature(REFERENCE / f"signature-{version}-counts.json")
    ss.save_signature(stored, tmp_path / "again.json")
    for signature in (stored, ss.load_signature(tmp_path / "again.json")):
        patients = signature.read_patients(
            REFERENCE / "signature_counts.csv", REFERENCE / "signature_clinical.csv"
        )
        found = signature.predict(patients, [12])
        pd.testing.assert_frame_equal(found, expected, check_dtype=False, check_index_type=False, rtol=1e-10)
        assert signature.shared(["100037", "100038"]).tolist() == [True, False]


def test_a_signature_file_is_the_same_whatever_the_patients_ids(tmp_path):
    for prefix in "PQ":
        ss.save_signature(fitted("cox-lasso", cohort(*tables(prefix=prefix)))[1], tmp_path / f"{prefix}.json")
    assert (tmp_path / "P.json").read_bytes() == (tmp_path / "Q.json").read_bytes()
    assert ss.load_signature(tmp_path / "P.json").shared(["P0-000", "Q0-000"]).tolist() == [True, False]
    (tmp_path / "P.private-ids.txt").unlink()
    assert not ss.load_signature(tmp_path / "P.json").shared(["P0-000"]).any()


def test_a_file_may_be_reformatted_and_another_signatures_private_file_is_not_used(tmp_path):
    path, training = tmp_path / "s.json", cohort(*tables())
    model = ss.PenalizedCox().fit(training.X, training.y)
    ss.save_signature(model, path, training)
    fields = json.loads(path.read_text())
    path.write_text(json.dumps(fields, sort_keys=True).replace(": 1.0,", ": 1,"), "utf-8-sig")
    assert ss.load_signature(path).shared(["P0-000"]).all()
    ss.save_signature(model, path, overwrite=True)
    assert not ss.load_signature(path).shared(["P0-000"]).any()
