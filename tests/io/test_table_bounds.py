"""Finding the table: delimiters, encodings, titles, headers and footers."""

import csv
import gzip

import pandas as pd
import pytest

import skewtree as st
from skewtree.io import delimited
from tests.io.samples import assert_same, cells, loans, read, text

HEADER, *ROWS = cells()
TOTAL = ["Total", "81000000.5", "200000", "", "", ""]
UNCHANGED = {
    "clean": text(),
    "semicolons": text(delimiter=";"),
    "tabs": text(delimiter="\t"),
    "bars": text(delimiter="|"),
    "quoted": text(quoting=csv.QUOTE_ALL),
    "crlf": text(lineterminator="\r\n"),
    "cr": text(lineterminator="\r"),
    "mixed line ends": text().replace("\n", "\r\n", 7),
    "no last line end": text().rstrip(),
    "byte-order mark": text().encode("utf-8-sig"),
    "utf-16": text(delimiter="\t").encode("utf-16"),
    "utf-16 without a mark": text().encode("utf-16-le"),
    "separate accents": text().replace("é", "e\u0301", 5),
    "gzip": gzip.compress(text().encode()),
    "padded": text([[f" {cell}\xa0 " for cell in row] for row in cells()]),
    "space before quotes": text(quoting=csv.QUOTE_ALL).replace('","', '", "'),
    "trailing delimiter": text([[*row, ""] for row in cells()]),
    "trailing delimiter in the rows": text([HEADER, *([*row, ""] for row in ROWS)]),
    "blank columns": text([["", *row[:2], "", *row[2:]] for row in cells()]),
    "blank rows around": "\n,,,,,\n" + text() + ",,,,,\n\n",
}
WITH_NOTICE = {
    "windows": (text().encode("cp1252"), "1252"),
    "title": ("Loans, as of May\n\n" + text(), "Loans"),
    "padded title": ("Loans,,,,,\n,,,,,\n" + text(), "Loans"),
    "details": ("Exported,2024-05-01\nRows,80\n" + text(), "2 rows above"),
    "delimiter line": ("sep=;\n" + text(delimiter=";"), "sep="),
    "group names": (text([["who", "money", "money", "when", "", "outcome"], *cells()]), "who"),
    "column numbers": (text([list("123456"), *cells()]), "1 row above"),
    "blank rows": (text([HEADER, *ROWS[:5], [], ["  "], [""] * 6, *ROWS[5:]]), "3 blank"),
    "header again": (text([HEADER, *ROWS[:40], HEADER, *ROWS[40:]]), "repeated header"),
    "totals": (text([*cells(), TOTAL]), "footer of 1 row from row 82"),
    "totals and source": (text([*cells(), [], TOTAL, ["Source: our books"]]), "footer of 2"),
    "bare figures": (text([*cells(), [], ["", "5", "", "", "", ""]]), "footer"),
    "sums": (text([*cells(), ["", "", str(loans().visits.sum()), "", "", ""]]), "sums"),
}


@pytest.fixture(params=[2**22, 300], autouse=True)
def block(request, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK", request.param)


@pytest.mark.parametrize("kind", UNCHANGED)
def test_other_ways_to_save_give_the_clean_table(tmp_path, kind):
    table, notices = read(tmp_path, UNCHANGED[kind])
    assert_same(table)
    assert not notices


@pytest.mark.parametrize("kind", WITH_NOTICE)
def test_what_is_left_out_or_guessed_gets_a_notice(tmp_path, kind):
    content, expected = WITH_NOTICE[kind]
    table, notices = read(tmp_path, content)
    assert_same(table.astype({"insured": bool}))
    assert expected in notices


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_the_first_accent_may_come_late(tmp_path, encoding):
    content = "word,n\n" + "plain and rather long words,1\n" * 9000 + "café,2\n"
    assert read(tmp_path, content.encode(encoding))[0].word.iloc[-1] == "café"


def test_a_named_encoding_is_used_or_refused(tmp_path):
    content = "town,n\nŁódź,1\n".encode("cp1250")
    assert read(tmp_path, content, encoding="cp1250")[0].town[0] == "Łódź"
    with pytest.raises(st.SkewtreeError, match="--encoding"):
        read(tmp_path, content, encoding="utf-8")


def test_no_header(tmp_path):
    table, notices = read(tmp_path, text(ROWS))
    assert_same(table, loans().set_axis([f"column_{i}" for i in range(1, 7)], axis=1))
    assert "no header" in notices


@pytest.mark.parametrize(
    ("content", "names", "n_rows"),
    [
        ("a,b\nx,u\ny,v\nx,v\n", ["a", "b"], 3),
        ("x,u\ny,v\nx,v\ny,u\n", ["column_1", "column_2"], 4),
        ("id,2019,2020\n7,5,1\n8,2,9\n", ["id", "2019", "2020"], 2),
        ("0,1,class\n" + "5.5,1,a\n2.5,9,b\n" * 4, ["0", "1", "class"], 8),
        ("a,a,a.1,\n1,2,3,4\n", ["a", "a.2", "a.1", "Unnamed: 3"], 1),
        ('"a" "b"\n"1" 5 7\n"2" 6 8\n"3" 1 1\n', ["Unnamed: 0", "a", "b"], 3),
        ("1  2.5\t7\n 3 ?   8 \n4 1.5\t9\n", ["column_1", "column_2", "column_3"], 3),
        ("7,,,x\n" + "1,2,3,y\n1,5,3,x\n" * 9, [f"column_{i}" for i in range(1, 5)], 19),
        ("x,u\ny,v\n" * 9, ["column_1", "column_2"], 18),
        ("# made by us, in May\n# a note\na,b\n1,x\n2,y\n", ["a", "b"], 2),
        ("a,b\n", ["a", "b"], 0),
        ("a\n1\n\n3\n", ["a"], 3),
    ],
)
def test_headers(tmp_path, content, names, n_rows):
    table, _ = read(tmp_path, content, "table.data")
    assert (list(table), len(table)) == (names, n_rows)


def test_a_first_row_that_could_be_either_needs_the_option(tmp_path):
    content = "oops,5,9\n" + "1,7,3\n" * 5
    with pytest.raises(st.SkewtreeError, match=r"--header 1 \(header=1\) or --header none"):
        read(tmp_path, content)
    assert read(tmp_path, content, header=1)[0].shape == (5, 3)
    assert read(tmp_path, content, header=False, na="oops")[0].shape == (6, 3)


def test_a_row_of_units_is_named_and_can_be_skipped(tmp_path):
    content = text([HEADER, ["", "EUR", "times", "", "", ""], *ROWS])
    with pytest.raises(st.SkewtreeError, match=r"Row 2 \('EUR, times'\).*--skip-row 2"):
        read(tmp_path, content)
    assert_same(read(tmp_path, content, skip_rows=2)[0])


def test_data_that_resembles_a_footer_stays(tmp_path):
    assert len(read(tmp_path, "loss,n\npartial,1\nnone,7\npartial,2\ntotal,5\n")[0]) == 4
    assert len(read(tmp_path, text([*cells(), ["Köln", "", "", "", "", ""]]))[0]) == 81
    assert len(read(tmp_path, text([*cells(), TOTAL]), keep_footer=True)[0]) == 81


def test_cells_may_hold_line_ends_and_quotes(tmp_path):
    table = pd.DataFrame({"note": ['a\n"b",\nc', '5" pipe', "x"] * 40, "n": range(120)})
    assert_same(read(tmp_path, text(cells(table)))[0], table)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (text([*cells()[:50], [*ROWS[0], "more"], *ROWS]), "Row 51 .* 7 cells"),
        (text([*cells()[:50], ROWS[0][:3], *ROWS]), "Row 51 .* 3 cells"),
        (text([*cells(), ROWS[0][:3]]), "Row 82 .*cut short"),
        ("a,b\n" + "x,1,5\ny,2,5\n" * 4, "Row 2 .* 3 cells"),
        ("a,b\n" + "1,x\n" * 1500 + '2,"y\n' + "3,z\n" * 9, "Row 1502 .*quote"),
        ("a,b\n" + "1,x\n" * 1500 + '2,"y\n3,z\n4,"w"\n', "Row 1502 .*quote"),
        ("", "empty"),
        ("\n,,\n", "empty"),
        ('[{"a": 1}]', "JSON"),
        (bytes(range(256)) * 9, "not text"),
        (gzip.compress(text().encode())[:-40], "cut short"),
    ],
    ids=range(11),
)
def test_broken_files_are_refused(tmp_path, content, message):
    with pytest.raises(st.SkewtreeError, match=message):
        read(tmp_path, content)
