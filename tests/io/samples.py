"""A small table of mixed kinds, and ways to save it."""

import csv
import io
import warnings

import numpy as np
import pandas as pd
import xlsxwriter

import skewtree as st


def loans(n=80):
    random = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "town": random.choice(["Orléans", "Köln", "St. John's, NL"], n),
            "amount": random.uniform(1, 2e6, n).round(2),
            "visits": random.integers(0, 5000, n),
            "opened": (np.datetime64("2023-01-01") + random.integers(0, 700, n)).astype("M8[us]"),
            "insured": random.random(n) < 0.5,
        }
    )
    table["class"] = np.where((table.amount > 1e6) & (table.town != "Köln"), "bad", "good")
    table.loc[[3, 9], "amount"] = np.nan
    return table


def cells(table=None, **formats):
    """The header and the rows as text. `formats` spell the values of some columns."""
    table = loans() if table is None else table
    formats = {"opened": "{:%Y-%m-%d}".format} | formats
    columns = [
        ["" if pd.isna(value) else formats.get(name, str)(value) for value in column]
        for name, column in table.items()
    ]
    return [list(table), *map(list, zip(*columns, strict=True))]


def text(rows=None, **dialect):
    stream = io.StringIO()
    csv.writer(stream, **{"lineterminator": "\n"} | dialect).writerows(rows or cells())
    return stream.getvalue()


def typed(table=None):
    table = loans() if table is None else table
    return [list(table), *table.astype(object).where(table.notna(), None).to_numpy().tolist()]


def workbook(**sheets):
    stream = io.BytesIO()
    with xlsxwriter.Workbook(stream, {"default_date_format": "dd/mm/yyyy"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
    return stream.getvalue()


def saved(folder, content, name="table.csv"):
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder / name


def read(folder, content, name="table.csv", **options):
    """The table, and its notices as one text."""
    with warnings.catch_warnings(record=True, action="always", category=st.DataNotice) as notices:
        table = st.read_table(saved(folder, content, name), **options)
    return table, " ".join(str(notice.message) for notice in notices)


def assert_same(table, expected=None):
    pd.testing.assert_frame_equal(
        table, loans() if expected is None else expected, check_exact=True
    )
