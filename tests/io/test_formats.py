"""Workbooks, Parquet, and the formats that declare their columns."""

import datetime
import io
import zipfile

import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest
import xlsxwriter

import skewtree as st
from tests.io.samples import assert_same, cells, loans, read, saved, typed, workbook

NOTES = [["About this file"], ["Loans", "from our books"], ["Ask", "the risk team"]]
ARFF = r"""% A comment, with 'a quote
@RELATION loans
@attribute 'loan size' REAL [0, 9]
@attribute grade{1,2,3} % codes
@attribute note string
@attribute day date "dd/MM/yyyy"
@attribute Class {'it\'s, ok', NA}
@outputs Class
@data
1.125, 2, '5% off', 01/02/2024, 'it\'s, ok' % first
% between rows

<null>,?,x,?,NA
"""
NAMES = """Some prose. More of it.

good, very bad.  | the classes
size:   continuous.
serial: ignore.
grade:  1, 2, 3.
"""


@pytest.mark.parametrize("rows", [typed(), cells()], ids=["values", "text"])
def test_a_sheet(tmp_path, rows):
    assert_same(read(tmp_path, workbook(data=rows))[0])


def test_a_table_among_titles_notes_and_totals(tmp_path):
    rows = [["Loans"], [], *([None, *row] for row in typed()), [None, "Total", 1.5, 7]]
    rows[2] += [None, "Notes"]
    rows[3] += [None, "checked in May"]
    table, notices = read(tmp_path, workbook(about=NOTES, data=rows, empty=[]))
    assert_same(table)
    assert all(word in notices for word in ("'data'", "'Loans'", "'Notes'", "Total"))


def test_two_tables_need_a_choice_and_can_be_joined(tmp_path):
    content = workbook(train=typed(loans()[:50]), test=typed(loans()[50:]), about=NOTES)
    with pytest.raises(st.SkewtreeError, match=r"'train', 'test' could.*--sheet train"):
        read(tmp_path, content)
    assert len(read(tmp_path, content, sheet="TEST")[0]) == 30
    assert_same(read(tmp_path, content, sheet=[1, 2])[0])
    with pytest.raises(st.SkewtreeError, match="Did you mean 'train'"):
        read(tmp_path, content, sheet="trian")
    with pytest.raises(st.SkewtreeError, match="same columns"):
        read(tmp_path, content, sheet=[1, 3], header=1, keep_footer=True)


@pytest.mark.parametrize("options", [{}, {"decimal": ","}])
def test_a_stored_number_is_not_reread_under_a_decimal_comma(tmp_path, options):
    content = workbook(data=[["x", "y"], [1.234, "a"], ["2,5", "b"]])
    assert read(tmp_path, content, **options)[0].x.tolist() == [1.234, 2.5]


def test_parquet_keeps_its_types(tmp_path):
    table = loans().assign(grade=pd.Categorical(["lo", "hi"] * 40, ["lo", "hi"], ordered=True))
    table["serial"] = pd.array([None, *range(2**60, 2**60 + 79)], dtype="Int64")
    assert_same(read(tmp_path, table.set_axis([5, 1] * 40).to_parquet())[0], table)


def test_arff_and_keel(tmp_path):
    table, notices = read(tmp_path, ARFF)
    assert table.iloc[0].tolist() == [1.125, 2, "5% off", pd.Timestamp("2024-02-01"), "it's, ok"]
    assert table.iloc[1].isna().tolist() == [True, True, False, True, False]
    assert (table.attrs["target"], notices) == ("Class", "")
    model = st.TreeClassifier().fit(table.drop(columns="Class"), table.Class).model_
    assert [c.kind for c in model.schema.columns] == ["numeric", "nominal", "nominal", "date"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("1.125, 2", "1.125, 4", "'grade' has '4' in row 10"),
        ("1.125", "much", "'loan size' holds numbers"),
        ("note string", "note relational", "Line 5"),
        ("<null>,?,x,?,NA", "{0 1, 4 NA}", "Sparse"),
        (",?,NA", "", "Row 13"),
    ],
)
def test_arff_that_breaks_its_own_header(tmp_path, old, new, message):
    with pytest.raises(st.SkewtreeError, match=message):
        read(tmp_path, ARFF.replace(old, new))


def test_c45(tmp_path):
    names = saved(tmp_path, NAMES, "loans.names")
    table, _ = read(tmp_path, "| a comment\n1.5,a,2,good.|17\n?, b, 3, very bad\n", "loans.data")
    assert list(table) == ["size", "grade", "class"] and table.grade.dtype == "category"
    assert table["class"].tolist() == ["good", "very bad"]
    assert_same(st.read_table(names), table)
    assert list(read(tmp_path, "1,a,2\n", "loans.test")[0]) == ["size", "grade"]


def test_a_names_file_of_prose_is_not_used(tmp_path):
    saved(tmp_path, "1. Title: Loans.\n2. Source: us, them.\n", "loans.names")
    table, notices = read(tmp_path, "1,a\n2,a\n", "loans.data")
    assert list(table) == ["column_1", "column_2"] and "loans.names" in notices


def test_sparks_timestamps_keep_distant_dates(tmp_path):
    dates = pa.array(
        [datetime.datetime(9999, 12, 31), datetime.datetime(1, 1, 1)], pa.timestamp("us")
    )
    path = tmp_path / "t.parquet"
    pyarrow.parquet.write_table(pa.table({"x": dates}), path, flavor="spark", store_schema=False)
    for given in (path, tmp_path):
        assert st.read_table(given)["x"].dt.year.tolist() == [9999, 1]


def test_a_value_that_is_merged_down_belongs_to_each_row(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "t.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["region", "sales"])
        sheet.write_column(1, 1, range(1, 7))
        sheet.merge_range(1, 0, 4, 0, "North")
        sheet.merge_range(5, 0, 6, 0, "South")
    assert st.read_table(path)["region"].tolist() == ["North"] * 4 + ["South"] * 2


@pytest.mark.parametrize("unsaved", [b"", b"<v/>", b"<v></v>"])
def test_formulas_with_no_saved_value_get_a_notice(tmp_path, unsaved):
    with xlsxwriter.Workbook(stream := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        for number, row in enumerate([["a", "b"], [5, "=A2*2"], [7, 14]]):
            sheet.write_row(number, 0, row)
    with zipfile.ZipFile(stream) as old, zipfile.ZipFile(tmp_path / "t.xlsx", "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b"</f><v>0</v>", b"</f>" + unsaved))
    with pytest.warns(st.DataNotice, match="formulas have no saved value"):
        assert st.read_table(tmp_path / "t.xlsx")["b"].isna().tolist() == [True, False]


def arff(tmp_path, attributes, *rows):
    lines = ["@relation r", *(f"@attribute {each}" for each in attributes), "@data", *rows]
    (tmp_path / "t.arff").write_text("\n".join(lines))
    return st.read_table(tmp_path / "t.arff")


@pytest.mark.filterwarnings("ignore:The two-digit years")
@pytest.mark.parametrize(
    ("form", "cell"),
    [
        ("yy-MM-dd", "21-01-13"),
        ("yyyy-dd-MM", "2021-13-01"),
        ("yyyyMMdd", "20210113"),
        ("\"d MMM yyyy 'at' hh:mm a\"", "'13 Jan 2021 at 12:00 AM'"),
        ("", "2021-01-13T00:00:00"),
    ],
)
def test_arff_dates_follow_their_format(tmp_path, form, cell):
    found = arff(tmp_path, [f"x date {form}", "n numeric"], f"{cell},1", "?,2")["x"]
    assert found[0] == pd.Timestamp("2021-01-13") and pd.isna(found[1])


def test_arff_quotes_escapes_and_tabs(tmp_path):
    attributes = ["x {'a, b',\"it's\",'c\\td'}", "n numeric"]
    table = arff(tmp_path, attributes, '"a, b",1', "'it\\'s'\t2 % a note", "'c\\td',\t3,", "\t?,,4")
    assert table["x"].tolist()[:3] == ["a, b", "it's", "c\td"] and pd.isna(table["x"][3])
    assert table["n"].tolist() == [1, 2, 3, 4]


def test_arff_weights_reach_the_fit(tmp_path, command):
    with pytest.warns(st.DataNotice, match="weights are in the column 'weight'"):
        table = arff(tmp_path, ["x numeric", "y {a,b}"], "1,a, {5}", "1,b")
    assert table["weight"].tolist() == [5, 1]
    command("fit", "t.arff", "--target", "y", "--method", "tree", "--cv", "none", "--out", "m")
    assert st.load("m").tree.weights.tolist() == [[5, 1]]
