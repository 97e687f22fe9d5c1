"""Columns as files write them, each with a model that was fitted on such a file."""

import csv
import tempfile
from functools import cache
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np
import pandas as pd

import skewtree as st
from tests.tables import plain


class Written(NamedTuple):
    #: The cells of class 0, and those of class 1.
    low: list[str]
    high: list[str]
    options: tuple[tuple[str, object], ...] = ()

    @property
    def cells(self):
        return self.low + self.high

    @property
    def classes(self):
        return [0] * len(self.low) + [1] * len(self.high)


WRITTEN = {
    "plain": Written(["1.5", "2", "-3"], ["10", "11.25", ""]),
    "yes_no": Written(["no", "no", ""], ["yes"]),
    "t_f": Written(["f", "f"], ["t"]),
    "true_false": Written(["FALSE", "FALSE"], ["TRUE"]),
    "yes_no_unknown": Written(["no", "no", "no"], ["yes", "unknown"]),
    "zero_one": Written(["0", "0"], ["1"]),
    "question_marks": Written(["1", "2", "3"], ["10", "11", "?"]),
    "code": Written(["1", "2", "3"], ["10", "11", "-999"], (("na", "x=-999"),)),
    "date_code": Written(["2024-01-01", "9999-12-31"], ["2024-03-01"], (("na", "x=9999-12-31"),)),
    "dollars": Written(["$5.10", "$999.00", "($1,200.00)"], ["$5,680.00", "$1,000,000.50", "NA"]),
    "euros": Written(["950 €", "7,25 €"], ["7.670 €", "1.234,5 €"]),
    "grouped": Written(["950", "4.500"], ["12.250", "1.000.000"], (("decimal", ","),)),
    "spaced": Written(["950,5", "7,25"], ["7\xa0670", "1 234,5"]),
    "percent": Written(["1.1%", "7%", "-2%"], ["12%", "33.3%"]),
    "iso": Written(["2024-01-02", "2024-02-03"], ["2024-11-05", ""]),
    "iso_time": Written(["2024-01-02T10:00:00"], ["2024-01-02T10:00:00.5", "2024-01-02T11:00:00"]),
    "zoned": Written(["2024-01-02T12:00:00+02:00"], ["2024-01-02T11:00:00Z"]),
    "day_first": Written(["25/01/2024", "08/04/2024"], ["04/08/2024", "01/12/2024", "?"]),
    "month_first": Written(["1/25/2024", "4/8/2024"], ["8/4/2024", "12/1/2024", "12/13/2024"]),
    "named_month": Written(["16-Mar-40", "16-Dec-55"], ["16-Mar-69", "01-Jan-79"]),
    "month_year": Written(["Dec-2011", "Feb-2012"], ["Apr-2012", "Jan-2013"]),
    "am_pm": Written(
        ["1/25/2024 12:10 AM", "1/25/2024 9:00 AM"], ["1/25/2024 12:10 PM", "1/25/2024 1:00 PM"]
    ),
    "clock": Written(["08:15", "09:59"], ["20:03", "23:00", ""]),
    "clock_am_pm": Written(["12:15 AM", "9:59 AM"], ["12:03 PM", "8:03 PM"]),
    "duration": Written(["-1:00:00", "0:44:00"], ["0:44:00.5", "36:10:00", "900:00:00"]),
    "days": Written(
        ["-1 days +23:00:00", "0 days 00:44:00"], ["1 days 00:10:00", "2 days 00:00:00"]
    ),
    "levels": Written(["car", "car", " car ", "Car"], ["new tv", "?", "é"]),
    "own_word": Written(["a", "a", "a"], ["b", "unknown"], (("na", "unknown"),)),
    "zip_codes": Written(["007", "007", "120"], ["010"]),
}


def write(path, cells):
    with Path(path).open("w", newline="", encoding="utf-8") as stream:
        csv.writer(stream).writerows([("other", "x"), *(("some", cell) for cell in cells)])
    return path


@cache
def fitted(name):
    own = WRITTEN[name]
    with tempfile.TemporaryDirectory() as folder:
        X = st.read_table(write(Path(folder, "train.csv"), own.cells * 3), **dict(own.options))
    model = plain().fit(X[["x"]], own.classes * 3).model_
    assert model.predict(X).tolist() == own.classes * 3
    return model


@cache
def all_in_one(without=()):
    """A tree that splits on every one of these columns, and a table that it was fitted on."""
    names, blocks, kinds = [name for name in WRITTEN if name not in without], [], {}
    with tempfile.TemporaryDirectory() as folder:
        for name in names:
            path, schema = write(Path(folder, "x.csv"), WRITTEN[name].cells), fitted(name).schema
            blocks.append(st.read_table(path, schema=schema)["x"].rename(name))
            kinds[name] = msgspec.structs.replace(schema.columns[0], name=name)
    y = np.concatenate([WRITTEN[name].classes for name in names])
    owner = np.repeat(np.arange(len(names)), list(map(len, blocks)))
    place = np.concatenate([np.arange(len(block)) for block in blocks])
    columns = (block.take(place * (owner == i)) for i, block in enumerate(blocks))
    X = pd.concat([column.reset_index(drop=True) for column in columns], axis=1)
    model = plain(max_leaves=None, column_kinds=kinds).fit(X, y).model_
    assert len(model.tree.used_columns) == len(names)
    return model, X
