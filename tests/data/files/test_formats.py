"""Workbooks, Parquet, and the formats that declare their columns."""

import pandas as pd
import pytest

import skewtree as st
from tests.data.files.samples import assert_same, cells, loans, read, saved, typed, workbook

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
