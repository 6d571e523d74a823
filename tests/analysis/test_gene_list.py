import pandas as pd
import pytest

import survsel as ss
from tests.synthetic import cohort, tables


@pytest.fixture
def write(tmp_path):
    """Select, and return the result, `discoveries.csv` and the report's section."""

    def run(data):
        result = ss.select(data, repeats=1, n_jobs=1)
        result.write(tmp_path)
        section = (tmp_path / "report.qmd").read_text().split("## Discoveries")[1].split("\n## ")[0]
        return result, pd.read_csv(tmp_path / "discoveries.csv", index_col="gene"), section

    return run


@pytest.mark.parametrize("binary", [False, True])
def test_the_list_is_discovers_and_names_the_signatures_genes(write, binary):
    genes, clinical = tables(n=150, age=0.5)
    data = cohort(genes.rename(columns={"G0": "<b>|G0"}), clinical, binary, covariates="age")
    result, table, section = write(data)
    expected = ss.discover(data.X, data.y, covariates=["age"]).sort_values("p_value")
    assert table["q_value"].to_numpy() == pytest.approx(expected["q_value"].to_numpy(), rel=1e-4)
    assert set(table.index[:2]) == {"<b>|G0", "G1"}
    assert table["discovery"].equals(table["q_value"] <= 0.1)
    assert set(table.index[table["in_signature"]]) == set(result.signature.genes)
    assert f"It shares {(table['discovery'] & table['in_signature']).sum()} genes with " in section
    assert "| &#60;b&#62;&#124;G0 | higher " in section
    assert "| G1 | lower " in section
    assert "-discoveries.svg" in section


def test_an_empty_list_is_an_answer(write):
    result, table, section = write(cohort(*tables(gene=0)))
    assert len(table) == 30
    assert not table["discovery"].any()
    assert "The list is empty" in section
    assert "no single gene stands out" in str(result)
