import datetime
import gzip
import io
import re
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from survsel import read_cohort
from survsel.tables import grid, limits, sheets
from survsel.tables.clinical import read_table


def text(change=str, encoding="utf-8", **options):
    return lambda table: change(table.to_csv(**options)).encode(encoding)


def workbook(table):
    table.to_excel(buffer := io.BytesIO(), startrow=2)
    return buffer.getvalue()


FORMS = {
    "csv": text(),
    "tsv": text(sep="\t"),
    "decimal commas": text(sep=";", decimal=","),
    "tabs and decimal commas": text(sep="\t", decimal=","),
    "quoted decimal commas": text(decimal=","),
    "gzip": lambda table: gzip.compress(table.to_csv().encode()),
    "xlsx": workbook,
    "parquet": lambda table: table.to_parquet(),
    "bom": text(encoding="utf-8-sig"),
    "utf-16": text(encoding="utf-16", sep="\t"),
    "windows-1252": text(encoding="cp1252"),
    "crlf": text(lineterminator="\r\n"),
    "blank rows": text(lambda s: "\n" + s.replace("\n", "\n\n,,,\n", 3)),
    "title": text(lambda s: "Our cohort, 2024\n\n" + s),
    "comments": text(lambda s: "# made by a, b, c\n#1,2\n" + s + "# end\n"),
    "commented header": text(lambda s: "#" + s),
    "R's short header": text(lambda s: s.split("\t", 1)[1], sep="\t", quoting=2),
    "R's spaces": text(lambda s: s.split(" ", 1)[1], sep=" ", quoting=2),
    "row numbers": lambda table: table.reset_index().to_csv().encode(),
    "all quoted": text(quoting=1),
    "ids last": lambda table: table.assign(key=table.index).to_csv(index=False).encode(),
    "padded": text(lambda s: s.replace(",", " , ")),
    "trailing separators": text(lambda s: s.replace("\n", ",,\n")),
}


@pytest.mark.parametrize("genes_in_rows", [False, True])
@pytest.mark.parametrize("form", FORMS)
def test_a_file_as_people_save_it_reads_as_the_clean_one(study, form, genes_in_rows):
    study.expression = study.expression.round(12)  # a workbook holds 15 digits
    expression = study.expression.T.rename_axis("gene") if genes_in_rows else study.expression
    (study.folder / "e").write_bytes(FORMS[form](expression))
    (study.folder / "c").write_bytes(FORMS[form](study.clinical.infer_objects().set_index("sample")))
    cohort = study.read(study.folder / "e", study.folder / "c", covariates=["age", "stage"])
    assert cohort.covariates == ["age", "stage=III", "stage=Ré"]
    assert cohort.X.index.tolist() == study.ids
    assert cohort.genes == study.expression.columns.tolist()
    np.testing.assert_array_equal(cohort.X[cohort.genes], study.expression)
    assert cohort.y.tolist() == list(zip(study.clinical["status"], study.clinical["months"], strict=True))


def test_dataframes_are_read_like_files_and_left_unchanged(study):
    before = study.expression.copy()
    cohort = read_cohort(study.expression, study.clinical, time="months", event="status", log2=True)
    np.testing.assert_array_equal(cohort.X, np.log2(before + 1))
    pd.testing.assert_frame_equal(study.expression, before)


@given(values=arrays(float, (4, 3), elements=st.floats(allow_infinity=False)), decimal=st.sampled_from(".,"))
def test_every_float_survives_the_round_trip(tmp_path_factory, values, decimal):
    path = tmp_path_factory.getbasetemp() / "floats.csv"
    pd.DataFrame(values, list("abcd"), list("xyz")).to_csv(path, sep=";", decimal=decimal)
    np.testing.assert_array_equal(grid.read_grid(path).values, values)


def test_a_file_of_many_blocks_reads_as_one(study, monkeypatch):
    monkeypatch.setattr(grid, "BLOCK_CHARACTERS", 500)
    monkeypatch.setattr("survsel.cohort.matrix.BLOCK_VALUES", 1)
    np.testing.assert_array_equal(study.read().X, study.expression)


def test_annotation_is_not_a_sample_and_names_a_gene_with_no_symbol(study):
    table = study.expression.T.rename(index={"G1": ""}).rename_axis("Hugo_Symbol")
    table.insert(0, "Entrez_Gene_Id", range(100, 112))
    table["about"] = 'kinase, "putative"\nsee notes'
    cohort = study.read(study.save("e.csv", table))
    assert cohort.genes[:3] == ["G0", "101", "G2"]
    np.testing.assert_array_equal(cohort.X, study.expression)
    assert "not as samples: Entrez_Gene_Id, about" in "\n".join(cohort.notes)


@pytest.mark.parametrize("marker", ["", "NA", "N/A", "ND", "missing", "[Not Available]", "[Discrepancy]"])
def test_markers_are_missing(study, marker):
    study.expression = study.expression.astype(object)
    study.expression.iloc[3, 2] = study.clinical.loc[4, "age"] = study.clinical.loc[5, "stage"] = marker
    X = study.read(covariates=["age", "stage"]).X
    assert X.isna().stack().loc[lambda cells: cells].index.tolist() == [
        ("P-03", "G2"),
        ("P-04", "age"),
        ("P-05", "stage=III"),
        ("P-05", "stage=Ré"),
    ]


@pytest.mark.parametrize("genes_in_rows", [False, True])
@pytest.mark.parametrize("pattern", ["{:03}", "81269{:02}", "P#{}", "#{}"])
def test_ids_and_names_stay_text(study, pattern, genes_in_rows):
    study.rename(ids := [pattern.format(at) for at in range(40)])
    names = ["NA", "007", "<b>", "=1+1", "$x$", "`a`", "{{< x >}}"]
    study.expression.columns = [*names, *study.expression.columns[len(names) :]]
    cohort = study.read(study.save("e.csv", study.expression.T if genes_in_rows else study.expression))
    assert cohort.X.index.tolist() == ids
    assert cohort.genes[: len(names)] == names


def test_names_and_labels_match_in_any_case_and_near_names_are_offered(study):
    study.clinical.loc[0, "stage"] = " ii "
    study.clinical = study.clinical.rename(columns={"months": " Months "})
    assert study.read(covariates="STAGE").covariates == ["stage=III", "stage=Ré"]
    assert "Did you mean Months?" in study.refusal(time="month")


@pytest.mark.parametrize("name", ["e.csv", "e.csv.gz", "e.parquet"])
def test_too_many_values_are_refused(study, monkeypatch, name):
    monkeypatch.setattr(limits, "MOST_VALUES", 400)
    monkeypatch.setattr(grid, "_floats", None)  # it is refused before any number is read
    (study.expression.to_parquet if "parquet" in name else study.expression.to_csv)(study.folder / name)
    assert "over 400 values" in study.refusal(study.folder / name)


def test_blank_lines_do_not_count_towards_the_limit(study, monkeypatch):
    monkeypatch.setattr(limits, "MOST_VALUES", 480)
    assert study.read(study.save("e.csv", study.expression, lineterminator="\r\n\r\n\n")).X.shape == (40, 12)


def test_formatted_blank_cells_far_from_a_workbooks_table_add_no_rows_and_few_columns(study):
    study.clinical.to_excel(path := study.folder / "c.xlsx", index=False)
    book = openpyxl.load_workbook(path)
    for cell in ("XFD1", "XFD5000"):
        book.active[cell].number_format = "0.00"
    book.save(path)
    assert study.read(None, path).clinical.shape <= (40, 13)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda content: content[:-60], "row 'P-39' has 10 of 13 cells"),
        (lambda content: gzip.compress(content)[:-60], "file is whole"),
        (lambda content: content.replace(b"P-07,", b"P-07,1,"), "row 'P-07' has 14 cells"),
        (lambda content: content.replace(b"P-07,", b"P-07,oops"), "row 'P-07', column 'G0' holds 'oops"),
        (lambda content: b"", "holds no table"),
        (lambda content: bytes(range(256)) * 3, "not a table"),
    ],
)
def test_a_damaged_file_is_refused_with_the_place(study, spoil, message):
    (study.folder / "e").write_bytes(spoil(study.expression.to_csv().encode()))
    assert message in study.refusal(study.folder / "e")


@pytest.mark.parametrize("level", ["≥65", "€"])
def test_a_lone_symbol_in_utf_8_is_not_taken_for_windows_1252(study, level):
    study.clinical["stage"] = [level] + ["II"] * 39
    assert study.read(covariates="stage").encoding[0]["levels"] == ["II", level]


def test_an_accent_too_late_to_decide_the_encoding_is_refused_with_the_remedy(study, monkeypatch):
    monkeypatch.setattr(sheets, "DECODED_AHEAD", 100)
    path = study.save("c.csv", study.clinical.assign(stage=["II"] * 39 + ["Ré"]), encoding="cp1252")
    assert "c.csv has characters that cannot be decoded. Save it as UTF-8" in study.refusal(None, path)


def test_a_character_cut_by_the_look_ahead_does_not_change_the_encoding(study, monkeypatch):
    path = study.save("c.csv", study.clinical, index=False)
    monkeypatch.setattr(sheets, "DECODED_AHEAD", path.read_bytes().rindex("é".encode()) + 1)
    assert any("Ré" in name for name in study.read(None, path, covariates=["stage"]).covariates)


def test_an_absent_file_is_refused_by_name(study):
    assert "nowhere.csv cannot be read" in study.refusal(study.folder / "nowhere.csv")


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ('id,t\na,"1,234.5"\nb,"2,000"', ["1234.5", "2000"]),
        ("id;t\na;1.234,5\nb;2.000", ["1234.5", "2000"]),
        ("id;t;u\na;1.234;0,5\nb;856;1", ["1234", "856"]),
        ('id,t\na,"1,234"\nb,856', ["1,234", "856"]),
        ("id;t\na;1.405\nb;856", ["1.405 or 1405", "856"]),
        ("id;t\na;1.405\nb;856\nc;2.5", ["1.405", "856", "2.5"]),
        ("id,t\na,1.405\nb,856", ["1.405 or 1405", "856"]),
        ("id\tt\tu\na\t1.405\t0,5\nb\t856\t1", ["1.405 or 1405", "856"]),
        ("id,t\na,1.405\nb,856\nc,0.125", ["1.405", "856", "0.125"]),
        ("id;t\na;1.405\nb;7", ["1.405", "7"]),
        ("id;t\na;1 234,5\nb;2\u00a0000", ["1234.5", "2000"]),
    ],
)
def test_thousands_separators_are_read_only_where_they_are_certain(tmp_path, content, expected):
    (tmp_path / "c").write_text(content, encoding="utf-8")
    assert read_table(tmp_path / "c")["t"].tolist() == expected


@pytest.mark.parametrize("sep", ";,\t")
def test_counts_whose_points_may_group_thousands_are_refused_and_logs_are_not(study, sep):
    counts = (2**study.expression).round().astype(int)
    counts.iloc[0, 0] = 1405
    path = study.save("e.csv", counts.map(lambda count: f"{count:,}".replace(",", ".")), sep=sep)
    assert "'1.405 or 1405', which is not clearly a number. Save the numbers without" in study.refusal(path)
    path = study.save("e.csv", study.expression, sep=sep, float_format="%.3f")
    np.testing.assert_allclose(study.read(path).X, study.expression, atol=5e-4)


def test_a_gene_that_a_workbook_holds_as_a_date_is_kept_as_shown(study):
    study.expression.T.to_excel(path := study.folder / "e.xlsx")
    book = openpyxl.load_workbook(path)
    book.active["A2"] = datetime.datetime(2024, 9, 2)
    book.active["A2"].number_format = "d-mmm"
    book.save(path)
    assert study.read(path).genes[0] == "2-Sep"


def test_the_table_is_found_behind_a_cover_sheet_and_named(study):
    with pd.ExcelWriter(path := study.folder / "c.xlsx") as book:
        pd.DataFrame({"Exported": ["today"]}).to_excel(book, sheet_name="About")
        study.clinical.to_excel(book, sheet_name="Data", index=False)
    assert "Joined 40 samples to c.xlsx (sheet Data)" in study.notes(None, path)


def test_a_matrix_saved_without_its_names_is_refused(study):
    assert "no column of gene names" in study.refusal(study.save("e.csv", study.expression.T, index=False))
    counts = study.save("e.csv", (2**study.expression.T).astype(int), index=False)
    assert "begins with the sample P-00, not with gene names" in study.refusal(counts)


def test_a_total_row_is_not_a_gene(study):
    table = study.expression.assign(Total=study.expression.sum(axis=1)).T
    assert study.read(study.save("e.csv", table)).genes == study.expression.columns.tolist()


def test_levels_keep_their_script_and_accents_match_in_either_spelling(study):
    study.clinical["stage"] = ["剂怖窖括", "Re\u0301", "R\u00e9", "R\u00e9"] * 10
    assert study.read(covariates="stage").encoding[0]["levels"] == ["R\u00e9", "剂怖窖括"]


def test_a_workbook_is_read_whole_whatever_size_it_states(study):
    study.expression.iloc[5, -1] = np.nan
    study.expression.to_excel(buffer := io.BytesIO())
    with zipfile.ZipFile(buffer) as source, zipfile.ZipFile(path := study.folder / "e.xlsx", "w") as stale:
        for name in source.namelist():
            content = re.sub(rb'<dimension ref="[^"]*"', b'<dimension ref="A1:F20"', source.read(name))
            stale.writestr(name, content)
    np.testing.assert_allclose(study.read(path).X, study.expression)
