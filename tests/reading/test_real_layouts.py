import numpy as np
import pandas as pd
import pytest

from survsel import read_cohort
from survsel.tables.clinical import read_table
from survsel.tables.grid import read_grid
from tests.mock_geo import series_matrix


@pytest.mark.parametrize("name", ["GSE42872", "GSE14520-GPL571"])
def test_a_series_matrix_equals_pandas_reading(test_data, name):
    path = test_data / f"geo/{name}_series_matrix.txt.gz"
    expected = pd.read_csv(path, sep="\t", comment="!", index_col=0)
    grid = read_grid(path)
    np.testing.assert_array_equal(grid.values, expected)
    assert grid.labels["ID_REF"].tolist() == expected.index.astype(str).tolist()
    assert grid.columns == read_table(path)["geo_accession"].tolist() == expected.columns.tolist()


def test_a_series_is_its_own_clinical_file_and_its_real_replicates_are_found(test_data):
    path = test_data / "geo/GSE14520-GPL571_series_matrix.txt.gz"
    others = set(read_table(path)["tissue"]) - {"Liver Tumor Tissue"}
    options = {"response": "tissue", "censored": others}
    with pytest.raises(
        ValueError, match=r"profiles: GSM363450 = GSM363451\."
    ):  # one pool of donors, run twice
        read_cohort(path, path, **options)
    assert read_cohort(path, path, exclude="GSM363451", **options).X.shape == (42, 22_268)


def test_a_series_with_an_empty_table_is_clinical_data_only(test_data):
    path = test_data / "geo/GSE99709_series_matrix.txt.gz"
    assert read_table(path)["treated with"][0] == "Vehicle"
    with pytest.raises(ValueError, match="supplementary file"):
        read_grid(path)


def test_ragged_characteristics_are_read_by_key(tmp_path):
    cells = {"GSM1": ["Age: 50", "note: 1:2"], "GSM2": ["note: x", "NA"], "GSM3": ["age: NA"]}
    (tmp_path / "s").write_bytes(series_matrix("GSE1", cells, np.ones((1, 3)), ["a"]))
    table = read_table(tmp_path / "s")[["age", "note"]].fillna("")
    assert table.to_numpy().tolist() == [["50", "1:2"], ["", "x"], ["", ""]]


def test_a_cbioportal_study_is_read_as_it_is(test_data):
    folder = test_data / "cbioportal/study_es_0"
    files = [
        folder / f"data_{name}.txt" for name in ("expression_median", "clinical_patients", "clinical_samples")
    ]
    cohort = read_cohort(*files, time="os_months", event="os_status", covariates="subtype")
    patients = pd.read_csv(files[1], sep="\t", skiprows=4, index_col=0).loc[cohort.X.index.str[:12]]
    assert cohort.X[cohort.genes].shape == (524, 6)
    assert cohort.y["time"].tolist() == patients["OS_MONTHS"].map(float).tolist()
    assert cohort.y["event"].tolist() == (patients["OS_STATUS"] == "1:DECEASED").tolist()


def test_the_bladder_tables_negative_time_is_refused_with_an_exclude_that_works(test_data):
    files = [
        test_data / f"cbioportal/blca_tcga_pub_2017/data_clinical_{name}.txt"
        for name in ("patient", "sample")
    ]
    ids = pd.read_csv(files[1], sep="\t", skiprows=4)["SAMPLE_ID"]
    expression = pd.DataFrame(np.random.default_rng(0).normal(size=(20, len(ids))), columns=ids)
    expression.index = [f"G{at}" for at in range(20)]
    options = {"time": "OS_MONTHS", "event": "OS_STATUS", "covariates": "age,sex"}
    with pytest.raises(ValueError, match="negative") as error:
        read_cohort(expression, *files, **options)
    exclude = str(error.value).split("--exclude ")[1].split()[0]
    cohort = read_cohort(expression, *files, exclude=exclude, **options)
    assert len(cohort.X) > 400
    assert cohort.clinical["PATIENT_ID"].is_unique


def test_xena_tables_are_read_as_they_are(study):
    patients = [f"TCGA-AB-{at:04}" for at in range(40)]
    study.rename([f"{patient}-01" for patient in patients])
    clinical = study.clinical.rename(columns={"months": "OS.time", "status": "OS"}).assign(_PATIENT=patients)
    files = (
        study.save("HiSeqV2", study.expression.T, sep="\t"),
        study.save("s", clinical, sep="\t", index=False),
    )
    np.testing.assert_array_equal(study.read(*files, time="OS.time", event="OS").X, study.expression)
