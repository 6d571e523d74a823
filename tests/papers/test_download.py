import gzip
import hashlib
import io
import time
from email.utils import formatdate

import numpy as np
import pandas as pd
import pytest

from survsel.papers.cohorts import load_breast, load_opl
from survsel.papers.download import download_cohorts
from tests.mock_geo import MockGeo, metapath_file, mock_cohorts, mock_series


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("SURVSEL_COHORTS", str(tmp_path / "cohorts"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    return tmp_path / "cohorts"


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    """The seconds that the code would have slept."""
    slept = []
    monkeypatch.setattr("time.sleep", slept.append)
    return slept


@pytest.fixture(scope="module")
def small():
    return mock_series(None, ["GSE26549"], n_genes=30)


@pytest.fixture
def closed_port():
    with MockGeo({}) as geo:
        return geo.url


def fetch(files, faults=(), **options):
    with MockGeo(files, faults) as geo:
        download_cohorts(cohorts=["opl"], base_url=geo.url, **options)
    return geo.requests


def edited(files, old, new):
    return {name: gzip.compress(gzip.decompress(file).replace(old, new)) for name, file in files.items()}


def matrix(file):
    return pd.read_csv(io.BytesIO(gzip.decompress(file)), sep="\t", comment="!", index_col=0).T


def leftovers(folder):
    return [path.name for path in folder.rglob("*") if path.is_file() and path.suffix != ".lock"]


def test_the_full_size_opl_series_arrives_whole_and_is_called_synthetic(folder, test_data):
    files = mock_series(test_data, ["GSE26549"])
    assert fetch(files) == ["/series/GSE26nnn/GSE26549/matrix/GSE26549_series_matrix.txt.gz"]
    study, real = load_opl(), pd.read_csv(test_data / "geo/GSE26549_clinical.csv")
    assert study.cohort.X.shape == (86, 33_297 + 4)
    np.testing.assert_array_equal(study.cohort.X[study.cohort.genes], matrix(files["GSE26549"]))
    assert study.cohort.y.tolist() == list(zip(real["event"], real["time_years"], strict=True))
    assert study.cohort.X["histology=dysplasia"].isna().sum() == 1
    assert study.kind == "stand-in"
    assert "Synthetic" in study.name
    assert hashlib.sha256(files["GSE26549"]).hexdigest() in (folder / "opl/source.txt").read_text()


def test_a_series_that_does_not_say_synthetic_is_the_papers_cohort(folder):
    mock_cohorts(folder, None, ["opl"], n_genes=30, title="Oral premalignant lesions")
    assert (load_opl().name, load_opl().kind) == ("GSE26549", "paper")


def test_the_breast_series_are_pooled_by_the_rule(folder, test_data):
    said = "\n".join(mock_cohorts(folder, test_data, ["breast"], n_genes=60))
    assert "The rule gives 394 patients, 86 with pCR" in said
    for part in (
        "48 samples of GSE20194",
        "87 samples of GSE20271",
        "33 samples of GSE20271",
        "ER-/PR+/HER2-",
    ):
        assert part in said
    study = load_breast()
    X, series = study.cohort.X, study.cohort.clinical["series"]
    assert X.shape == (392, 54)
    assert sum(study.subtypes[name].sum() for name in ("HER2+", "Luminal", "Triple negative")) == 392
    twins = pd.read_csv(test_data / "geo/duplicates_GSE20194_GSE20271.tsv", sep="\t")["sample2"].str[9:]
    assert not twins.isin(X.index).any()
    for name, file in mock_series(test_data, series.unique(), n_genes=60).items():
        raw = matrix(file).loc[X.index[series == name], X.columns]
        raw = np.log2(raw + 1) if name == "GSE20271" else raw
        np.testing.assert_allclose(X[series == name], (raw - raw.mean()) / raw.std(), atol=1e-6)


def test_failed_transfers_are_retried_and_a_finished_one_is_reused(folder, small):
    assert len(fetch(small, ["cut", 503, "page"])) == 4
    (folder / "opl/mine.txt").write_text("my notes")
    assert fetch(small) == []
    assert (folder / "opl/mine.txt").read_text() == "my notes"
    assert len(load_opl().cohort.X) == 86


@pytest.mark.parametrize(("fault", "cause"), [("cut", "interrupted"), ("page", "not a whole"), (404, "404")])
def test_a_download_that_keeps_failing_leaves_nothing(folder, small, fault, cause):
    with pytest.raises(ValueError, match=cause):
        fetch(small, [fault] * 4)
    assert leftovers(folder) == []


def test_offline_it_says_what_to_fetch_and_where_to_put_it(folder, closed_port):
    with pytest.raises(ValueError, match="could not be reached") as error:
        download_cohorts(base_url=closed_port)
    assert str(folder / "geo") in str(error.value)
    assert str(error.value).count(closed_port) == 4
    assert leftovers(folder) == []


def test_a_file_downloaded_by_hand_needs_no_network(folder, small, tmp_path, closed_port):
    file, content = tmp_path / "download (1).txt", gzip.decompress(small["GSE26549"])
    file.write_bytes(content)
    assert download_cohorts(files=[file], base_url=closed_port) == [folder / "opl"]
    for spoiled, cause in ((content[:-200], "cut short"), (content.replace(b"GSE26549", b"GSE1"), "is GSE1")):
        file.write_bytes(spoiled)
        with pytest.raises(ValueError, match=cause):
            download_cohorts(files=[file], base_url=closed_port)
    assert len(load_opl().cohort.X) == 86


def test_wrong_counts_are_refused_unless_waived(folder, small):
    wrong = edited(small, b"no oral cancer", b"oral cancer")
    with pytest.raises(ValueError, match="Expected 35 oral cancers in GSE26549, but found 86"):
        fetch(wrong)
    assert not (folder / "opl").exists()
    fetch(wrong, check_counts=False)
    assert "but found 86" in (folder / "opl/source.txt").read_text()


def test_an_absent_marker_is_said_and_done_without(folder, small, capsys):
    fetch(edited(small, b"p63 expression", b"other"))
    assert "no 'p63 expression'" in capsys.readouterr().out
    assert [covariate["name"] for covariate in load_opl().cohort.encoding] == [
        "age",
        "histology",
        "podoplanin",
    ]


def test_another_cohorts_folder_is_never_overwritten(folder, small):
    (folder / "opl").mkdir(parents=True)
    (folder / "opl/source.txt").write_text("Our own lesions.")
    with pytest.raises(ValueError, match="another cohort"):
        fetch(small)
    assert (folder / "opl/source.txt").read_text() == "Our own lesions."


@pytest.mark.parametrize("as_date", [False, True])
def test_a_retry_waits_as_long_as_the_server_asks(folder, small, waits, as_date):
    asked = formatdate(time.time() + 120, usegmt=True) if as_date else "120"
    assert len(fetch(small, [(429, asked), (503, "soon")])) == 3
    assert 100 < max(waits) <= 120
    assert sum(wait > 10 for wait in waits) == 1
    assert len(load_opl().cohort.X) == 86


def test_a_server_that_asks_for_hours_is_left_alone(folder, small, waits):
    with MockGeo(small, [(503, "7200")]) as geo, pytest.raises(ValueError, match="wait 120 minutes"):
        download_cohorts(base_url=geo.url)
    assert len(geo.requests) == 1  # nor is it asked for the other cohort
    assert max(waits) < 10


@pytest.fixture(scope="module")
def maqc_sources(test_data):
    """GSE20194 with its real labels, and the copy's expression laid out as MetaPath has it."""
    labels = pd.read_csv(test_data / "geo/GSE20194_raw_characteristics.tsv", sep="\t", index_col=0)
    patient = labels["source_name_ch1"].str.split(",").str[0].str.removeprefix("Sample ID -- ")
    expression = pd.read_csv(test_data / "cohorts/breast/expression.csv.gz", index_col=0)
    batch = pd.read_csv(test_data / "cohorts/breast/clinical.csv", index_col=0)["batch"]
    training, validation = (part.rename(index=patient) for _, part in expression.groupby(batch))
    batches = {"training": training.copy().assign(ONLY_HERE=1.0), "validation": validation.iloc[::-1, ::-1]}
    files = mock_series(test_data, ["GSE20194"], n_genes=20, title="Breast cancer")
    return files | {"MAQC.rda": metapath_file(batches)}


def fetch_maqc(files, monkeypatch):
    with MockGeo(files) as geo:
        monkeypatch.setattr("survsel.papers.download.METAPATH_URL", f"{geo.url}/MAQC.rda")
        download_cohorts(cohorts=["maqc"], base_url=geo.url)


def test_maqc_is_built_as_the_published_book_has_it(folder, maqc_sources, test_data, monkeypatch):
    fetch_maqc(maqc_sources, monkeypatch)
    built, copy = load_breast(), load_breast(test_data / "cohorts/breast")
    assert (built.name, built.kind, built.source) == (copy.name, "same-endpoint", copy.source)
    pd.testing.assert_frame_equal(built.cohort.X, copy.cohort.X, check_exact=True)
    pd.testing.assert_frame_equal(built.cohort.clinical, copy.cohort.clinical)


def test_a_cut_metapath_file_is_not_kept(folder, maqc_sources, monkeypatch):
    with pytest.raises(ValueError, match="Could not download MetaPath: what arrived is not a whole"):
        fetch_maqc(maqc_sources | {"MAQC.rda": maqc_sources["MAQC.rda"][:5000]}, monkeypatch)
    assert leftovers(folder) == ["GSE20194_series_matrix.txt.gz"]
