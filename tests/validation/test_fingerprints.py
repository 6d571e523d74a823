from types import ModuleType

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.base import BaseEstimator
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import Ridge, RidgeCV
from sklearn.metrics import make_scorer, max_error, r2_score
from sklearn.model_selection import KFold
from sklearn.preprocessing import FunctionTransformer, StandardScaler

import survsel
from survsel.validation.store.fingerprints import code_fingerprint, data_fingerprint

FRAME = pd.DataFrame(np.random.default_rng(0).normal(size=(6, 3)), columns=["a", "b", "c"])


def test_equal_data_has_one_key_whatever_its_layout_or_last_bit():
    twins = [FRAME, pd.DataFrame(FRAME.to_dict()), np.nextafter(FRAME, 9)]
    assert len({data_fingerprint(twin) for twin in twins}) == 1


def test_any_change_of_data_or_settings_changes_the_key():
    values = [
        FRAME,
        FRAME + 1e-5,
        FRAME[::-1],
        FRAME.rename(columns={"a": "z"}),
        FRAME.assign(site="x"),
        FRAME.assign(site="y"),
        survsel.surv([1.0, 2.0], [1, 0]),
        survsel.surv([1.0, 2.0], [1, 1]),
        Ridge(1.0),
        Ridge(2.0),
        {"folds": 5},
        {"repeats": 5},
        [[1], 2],
        [[1, 2]],
    ]
    assert len({data_fingerprint(value) for value in values}) == len(values)


def test_data_that_single_precision_would_blur_has_its_own_key():
    values = [1.7e9 + FRAME, 1.7e9 - FRAME, FRAME * 1e60, FRAME * 2e60, FRAME * 1e-60, FRAME * 2e-60]
    assert len({data_fingerprint(value) for value in values}) == len(values)


def notebook(source):
    """The object called `step` after running a cell."""
    names = {"__name__": "__main__", "np": np, "BaseEstimator": BaseEstimator}
    exec(source, names)
    return names["step"]


CELLS = [
    "step = lambda X: X + 1",
    "step = lambda X: X + 2",
    "step = lambda X: X - 2",
    "step = lambda X, k=1: X + k",
    "step = lambda X, k=2: X + k",
    "step = (lambda k: lambda X: X + k)(1)",
    "step = (lambda k: lambda X: X + k)(2)",
    "k = 1\ndef step(X): return [step(x) + k for x in X]",
    "k = 2\ndef step(X): return [step(x) + k for x in X]",
    "class Mine(BaseEstimator):\n def fit(self, X, w=None): return super().fit(np.log(X))\nstep = Mine()",
    "class Mine(BaseEstimator):\n def fit(self, X, w=None): return super().fit(np.exp(X))\nstep = Mine()",
]


def test_the_users_own_code_counts_by_what_it_does():
    keys = [data_fingerprint(notebook(cell)) for cell in CELLS]
    assert len(set(keys)) == len(CELLS)
    assert keys == [data_fingerprint(notebook("\n# A comment\n" + cell)) for cell in CELLS]


def test_an_edit_to_a_module_that_the_users_code_names_counts(tmp_path):
    helpers = ModuleType("helpers")
    helpers.__file__ = str(tmp_path / "helpers.py")
    keys = set()
    for source in ("SHIFT = 1", "SHIFT = 1.0001"):
        (tmp_path / "helpers.py").write_text(source)
        keys.add(data_fingerprint(lambda X: X + helpers.SHIFT))
    assert len(keys) == 2


def test_everything_that_a_model_holds_counts():
    def models():
        return [
            *(FunctionTransformer(function) for function in (np.log, np.exp, expit)),
            *(Ridge(random_state=np.random.RandomState(seed)) for seed in (0, 1)),
            *(RidgeCV(cv=KFold(folds)) for folds in (3, 4)),
            *(RidgeCV(scoring=make_scorer(score)) for score in (max_error, r2_score)),
            *(FrozenEstimator(Ridge().fit(FRAME, FRAME[column])) for column in "ab"),
            *(FunctionTransformer(StandardScaler().fit(FRAME + k).transform) for k in (0, 1)),
            *(survsel.PenalizedCox(penalty) for penalty in (survsel.Scad(), survsel.Scad(3), survsel.Mcp(3))),
            StandardScaler(),
            StandardScaler().set_output(transform="pandas"),
        ]

    keys = [data_fingerprint(model) for model in models()]
    assert len(set(keys)) == len(keys)
    assert keys == [data_fingerprint(model) for model in models()]


def test_inputs_that_cannot_be_keyed_are_refused():
    with pytest.raises(survsel.RefusalError, match="cannot tell one generator from another"):
        data_fingerprint({"genes": (gene for gene in "ab")})


@pytest.mark.parametrize(("file", "matters"), [("solver/path.py", True), ("plots/style.py", False)])
def test_an_edit_outside_the_plots_and_reports_stops_a_run_from_resuming(
    tmp_path, monkeypatch, file, matters
):
    monkeypatch.setattr("survsel.validation.store.fingerprints._PACKAGE", tmp_path)
    before = code_fingerprint(notebook)
    (tmp_path / file).parent.mkdir()
    (tmp_path / file).write_text("STEP = 2")
    assert (code_fingerprint(notebook) != before) == matters
