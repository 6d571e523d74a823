"""A list of genes, a reference level, the unit of time, and the count of who was left out."""

import numpy as np
import pandas as pd
import pytest

import survsel as ss
from tests.synthetic import cohort, tables

GENES, CLINICAL = tables(n=40)


@pytest.mark.parametrize(
    ("name", "text", "sets"),
    [
        ("list.txt", "G7\ng2\nTP53\n", None),
        ("list.txt", "\ufeffG7\r\n\r\nG2\r\nTP53", None),
        ("list.txt", "G7, G2, TP53\n", None),
        ("list.csv", '"","gene"\n"1","G7"\n"2","G2"\n"3","TP53"\n', None),
        ("one.gmt", "A\tG5\tG7\tG2\tTP53\n", None),
        ("many.gmt", "A\t\tG7\tTP53\nB\t\tG9\nC\t\tG2\tG7\n", "a,C"),
    ],
)
def test_a_list_keeps_its_genes_and_names_the_absent(name, text, sets, tmp_path):
    (tmp_path / name).write_bytes(text.encode())
    found = cohort(GENES, CLINICAL, gene_list=tmp_path / name, gene_set=sets)
    assert found.genes == ["G2", "G7"]
    np.testing.assert_array_equal(found.X, GENES[found.genes])
    assert any("lacks" in line and "TP53" in line for line in found.notes)


def test_a_list_that_is_unclear_or_of_other_ids_is_refused(tmp_path):
    (tmp_path / "many.gmt").write_text("A\t\tG7\nB\t\tG9\n")
    for options, message in [
        ({"gene_list": tmp_path / "many.gmt"}, "has 2 sets.*A, B"),
        ({"gene_list": tmp_path / "many.gmt", "gene_set": "A,Z"}, "no set Z"),
        ({"gene_list": ["TP53"]}, "No gene of the list"),
        ({"gene_set": "A"}, "Give that file"),
    ]:
        with pytest.raises(ss.RefusalError, match=message):
            cohort(GENES, CLINICAL, **options)


def test_counts_are_corrected_for_the_depth_of_all_genes_before_a_list_is_applied():
    rng = np.random.default_rng(0)
    counts = pd.DataFrame(
        rng.poisson(np.exp(GENES - 3 + rng.normal(size=(40, 1)))), GENES.index, GENES.columns
    )
    few = cohort(counts, CLINICAL, gene_list=["G1", "G2"])
    pd.testing.assert_frame_equal(few.X, cohort(counts, CLINICAL).X[few.genes])


def test_a_reference_sets_the_level_that_the_others_are_compared_with():
    found = cohort(GENES, CLINICAL, covariates="stage", categorical="pcr", reference=["Stage=iii", "pcr=1"])
    assert found.covariates == ["stage=I", "stage=II", "pcr=0"]
    for reference, message in [
        ("stage=IV", "one --reference.*III"),
        ("age=60", "--covariates"),
        ("I", "--reference"),
    ]:
        with pytest.raises(ss.RefusalError, match=message):
            cohort(GENES, CLINICAL, covariates="stage", reference=reference)


def test_the_unit_of_time_is_the_users_or_the_cells_or_the_names():
    def unit(name, cells=CLINICAL["months"], **options):
        clinical = CLINICAL.assign(**{name: cells})
        return ss.read_cohort(GENES, clinical, time=name, event="dead", **options).reading.get("time_unit")

    assert [unit(name) for name in ("OS_MONTHS", "days_to_death", "t")] == ["months", "days", None]
    assert unit("t", time_unit="Year") == "years"
    assert unit("t", CLINICAL["months"].astype(str) + " weeks") == "weeks"


def test_every_sample_that_is_left_out_is_counted_once():
    clinical = CLINICAL.iloc[2:].assign(dead=lambda table: table["dead"].mask(np.arange(38) < 3))
    found = cohort(GENES, clinical, exclude=[GENES.index[-1]])
    assert found.exclusions == {"with no clinical row": 2, "on request": 1, "with no dead": 3}
    assert len(found.X) == 34
