import numpy as np
import pandas as pd
import pytest

from survsel import read_cohort


class Study:
    """A clean cohort that a test spoils in one way, saves and reads back."""

    def __init__(self, folder, n=40, p=12):
        rng = np.random.default_rng(1)
        self.folder = folder
        self.ids = [f"P-{at:02}" for at in range(n)]
        self.expression = pd.DataFrame(
            rng.normal(8, 1, (n, p)), pd.Index(self.ids, name="sample"), [f"G{at}" for at in range(p)]
        )
        self.clinical = pd.DataFrame(
            {
                "sample": self.ids,
                "months": rng.uniform(1, 90, n).round(2),
                "status": np.arange(n) % 2,
                "age": rng.integers(30, 80, n),
                "stage": np.resize(["II", "II", "Ré", "II", "III"], n),
            }
        ).astype(object)

    def rename(self, expression_ids, clinical_ids=None):
        self.expression.index = pd.Index(expression_ids, name="sample")
        self.clinical["sample"] = clinical_ids or expression_ids

    def save(self, name, table, **options):
        table.to_csv(self.folder / name, **options)
        return self.folder / name

    def read(self, expression=None, *clinical, **options):
        expression = expression or self.save("expression.csv", self.expression)
        clinical = clinical or [self.save("clinical.csv", self.clinical, index=False)]
        outcome = {} if "response" in options else {"time": "months", "event": "status"}
        return read_cohort(expression, *clinical, **outcome | options)

    def refusal(self, *files, **options):
        with pytest.raises(ValueError, match=r"\.") as error:
            self.read(*files, **options)
        return str(error.value)

    def notes(self, *files, **options):
        return "\n".join(self.read(*files, **options).notes)


@pytest.fixture
def study(tmp_path):
    return Study(tmp_path)


@pytest.fixture
def wide_study(tmp_path):
    return Study(tmp_path, p=400)
