import io
import zipfile

import pandas as pd
import pytest
from python_calamine import CalamineWorkbook

import skewtree as st
from skewtree.io import write
from skewtree.io.write import write_table
from tests.io.samples import assert_same, loans

RISKY = ["=1+1", "@SUM(A1)", "+cmd|' /C calc'!A0", "-2+HYPERLINK(1)"]
HARMLESS = ["+", "-1", "<=50K", "+44 (20) 1", "007", "{=A1}", "<r>x</r>", "http://a.example"]


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".xlsx", ".PARQUET"])
def test_parts_read_back_as_the_whole(tmp_path, suffix):
    write_table([loans()[:30], loans()[30:]], tmp_path / f"out{suffix}")
    assert_same(st.read_table(tmp_path / f"out{suffix}"))


def test_text_stays_text_in_a_workbook(tmp_path):
    path = tmp_path / "out.xlsx"
    write_table(pd.DataFrame({"=name": RISKY + HARMLESS, "n": 2**60 + 1}), path)
    rows = (
        CalamineWorkbook.from_path(path).get_sheet_by_index(0, load_merged_cells=False).to_python()
    )
    assert rows == [["=name", "n"], *([cell, str(2**60 + 1)] for cell in RISKY + HARMLESS)]
    assert b"</f>" not in zipfile.ZipFile(path).read("xl/worksheets/sheet1.xml")


def test_csv_marks_only_what_would_run(tmp_path):
    with pytest.warns(st.DataNotice, match="apostrophe"):
        write_table(pd.DataFrame({"=name": RISKY + HARMLESS}), tmp_path / "out.csv")
    lines = (tmp_path / "out.csv").read_text().splitlines()
    assert lines == [f"'{cell}" for cell in ["=name", *RISKY]] + HARMLESS


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".parquet"])
def test_a_failure_halfway_leaves_the_old_file(tmp_path, suffix):
    def parts():
        yield loans()
        raise KeyboardInterrupt

    (path := tmp_path / f"out{suffix}").write_text("old")
    with pytest.raises(KeyboardInterrupt):
        write_table(parts(), path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_what_does_not_fit_is_refused(tmp_path, monkeypatch):
    with pytest.raises(st.SkewtreeError, match="must end in"):
        write_table(loans(), tmp_path / "out.xls")
    with pytest.raises(st.SkewtreeError, match="longer than"):
        write_table(pd.DataFrame({"x": ["a" * 40_000]}), tmp_path / "out.xlsx")
    monkeypatch.setattr(write, "_SHEET_ROWS", 80)
    with pytest.raises(st.SkewtreeError, match="CSV or Parquet"):
        write_table(loans(80), tmp_path / "out.xlsx")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("delimiter", [",", "\t"])
def test_text_is_spelt_as_pandas_spells_it(delimiter, tmp_path):
    table = pd.DataFrame(
        {
            "a,b": [0.0, -0.0, 1e-7, None, 1e22, 0.1 + 0.2],
            "single": pd.array([0.1, 2, None, 4, 5, 6], "float32"),
            "mixed": [1, 1.0, True, None, "x", ""],
            "text": ['say "hi"', "a\nb", "a,b", "a\tb", "é", None],
            "level": pd.Categorical(["u", None, "v", "u", "v", "u"]),
            "unused": pd.Categorical([2, None, 7, 2, 2, 7], [9, 7, 2]),
            "none": pd.Categorical([None] * 6, ["=1"]),
            "count": pd.array([1, None, 3, 2**60, 5, 6], "Int64"),
            "flag": [True, False] * 3,
            "day": pd.to_datetime(["2020-01-02", None] * 3),
            "moment": pd.date_range("2020-01-01", periods=6, freq="7h", tz="UTC"),
            "empty": None,
        }
    )
    for part in (table, table[["text"]], table[:0]):
        write.write_csv([part], text := io.StringIO(), delimiter)
        assert text.getvalue() == part.to_csv(sep=delimiter, index=False, lineterminator="\n")
        write_table(part, path := tmp_path / ("out.csv" if delimiter == "," else "out.tsv"))
        assert path.read_bytes() == text.getvalue().encode()
