"""Every refusal names an option that then works, and `inspect` shows them all at once."""

import re
import shlex
from pathlib import Path

import pytest
import xlsxwriter

ROWS = [f"{i},{i % 7}.5,{'ab'[i % 2]}" for i in range(100, 140)]


def with_column(*cells):
    return ["n,x,y,z", *(f"{row},{cells[min(i, len(cells) - 1)]}" for i, row in enumerate(ROWS))]


FILES = {
    "a stray word": with_column("it's odd", *range(40)),
    "a stray with digits": with_column("1O5x", *range(40)),
    "a stray with an equals sign": with_column("a=b", *range(40)),
    "a decimal mark": ["n,x", *(f'{i},"1,{i}"' for i in range(100, 140))],
    "two decimal marks": with_column('"2,5"', 1.5),
    "a date order": with_column("01/02/2024"),
    "a wrong date": with_column("2024-02-31", "2024-02-01"),
    "time zones": with_column("2024-01-01T10:00Z", "2024-01-01T10:00"),
    "units": with_column("5%", 6),
    "currencies": with_column("$5", "€6"),
    "Namibia": with_column("NA", "DE", "FR"),
    "spellings": with_column("m", "M", "F"),
    "a long row": ["n,x,y", *ROWS[:20], "1,,2,x", *ROWS[20:]],
    "a short row": ["n,x,y", *ROWS[:20], "1,2", *ROWS[20:]],
    "a row of units": ["n,x,y", "count,kg,kind", *ROWS],
    "a doubtful header": ["1,2,3", *(f"{i},{i * 3},{i % 5}" for i in range(10, 40))],
}
ADVICE = re.compile(r"(--[a-z-]+(?: (?:'.*?'|[^\s(]+))*?) \([a-z_]+=")


def advice(message):
    return [shlex.split(each) for each in ADVICE.findall(message)]


def read(command, path, *words):
    """Whether a command that refuses doubts reads the file, and its message."""
    run = command("fit", path, *words)
    return "Name the column to predict" in run.err, run.err.rpartition("Cannot read")[2]


@pytest.mark.parametrize("lines", FILES.values(), ids=FILES)
def test_each_option_that_a_refusal_names_works(command, lines):
    Path("t.csv").write_text("\n".join(lines), "utf-8")
    is_read, message = read(command, "t.csv")
    assert not is_read and advice(message)
    for words in advice(message):
        is_read, again = read(command, "t.csv", *words)
        # A row of units that is read as data has a stray word in each column.
        assert is_read or (words[0] == "--header" and "--skip-row 2" in again), words
    shown = command("inspect", "t.csv")
    assert shown.status == 0 and advice(shown.out) == advice(message)


def test_inspect_lists_every_doubt(command):
    columns = [with_column(*cells)[1:] for cells in (["01/02/2024"], ["5%", 6], ["m", "M"])] * 3
    rows = [
        ",".join(line.rpartition(",")[2] for line in lines) for lines in zip(*columns, strict=True)
    ]
    with xlsxwriter.Workbook("t.xlsx") as book:
        for _ in range(2):
            sheet = book.add_worksheet()
            for number, row in enumerate(["a,b,c,d,e,f,g,h,i", *rows]):
                sheet.write_row(number, 0, row.split(","))
    shown = command("inspect", "t.xlsx").out
    assert "could each be the table" in shown
    assert re.findall(r"Column '(.)'", shown) == list("abcdefghi")


def test_inspect_marks_a_level_that_it_cuts_short(command):
    Path("t.csv").write_text("x,n\n" + "a very long level that goes on and on,1\n" * 5)
    assert "a very long level tha..." in command("inspect", "t.csv").out
