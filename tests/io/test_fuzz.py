"""Damaged files give a table or a clear error.

Refusing every file would do that too, so each test also has files that must be read.
"""

import contextlib
import gzip
import io
import random
import warnings
import zipfile
from typing import NamedTuple

import pytest

import skewtree as st
from skewtree.data.schema import Column, Schema
from skewtree.io.read import read_chunks
from tests.damage import TRIALS, damaged
from tests.io.samples import cells, loans, saved, text, typed, workbook
from tests.io.test_formats import ARFF, NAMES
from tests.shared import SHARED, needs_shared

SMALL = loans(12)
SCHEMA = Schema(
    (
        Column("town", "nominal", ("Köln",)),
        Column("amount", "numeric"),
        Column("opened", "date"),
        Column("insured", "boolean"),
    )
)
CELLS = ["", " ", "NA", "1", "0", "-1", "007", "1,5", "1.234", "1,234", "5%", "$3", "1e999",
         "x", "X", "true", "Total", "amount", "é", "٣", "9" * 25, "a\nb", '"', "\0",
         "2024-01-31", "1/2/24", "0001-01-01", "2024-01-01T10:00Z", "31 Feb 2024",
         "2024-01-01 00:00:00.000000001"]  # fmt: skip


class Outcome(NamedTuple):
    """The rows that were read, whole and in chunks. A refusal is 0."""

    whole: int
    chunked: int


def survive(path, **options):
    whole = chunked = 0
    with warnings.catch_warnings(action="ignore", category=st.DataNotice):
        with contextlib.suppress(st.SkewtreeError):
            table = st.read_table(path, **options)
            assert table.columns.is_unique
            whole = len(table)
        with contextlib.suppress(st.SkewtreeError):
            chunks = list(read_chunks(path, SCHEMA, range(4), ["town"], **options))
            assert chunks
            chunked = sum(len(chunk.features) for chunk in chunks)
    return Outcome(whole, chunked)


def n_read(outcomes):
    return sum(outcome.whole > 0 for outcome in outcomes)


@pytest.mark.parametrize(
    "content",
    [
        text(cells(SMALL)).encode(),
        text([["Title"], *cells(SMALL, opened="{:%d.%m.%y}".format)], delimiter=";").encode(
            "utf-16"
        ),
        gzip.compress(text(cells(SMALL)).encode(), mtime=0),
        ARFF.encode(),
        SMALL.to_parquet(),
        workbook(data=typed(SMALL)),
    ],
    ids=["csv", "utf-16", "gzip", "arff", "parquet", "xlsx"],
)
def test_damaged_bytes(tmp_path, content):
    intact = survive(saved(tmp_path, content))
    assert intact.whole > 0
    assert intact.chunked == len(SMALL) or content == ARFF.encode()  # which has other columns
    outcomes = [survive(saved(tmp_path, damaged(content, seed))) for seed in range(TRIALS)]
    has_checksum = content.startswith((b"\x1f\x8b", b"PK"))
    assert n_read(outcomes) >= TRIALS // 20 or has_checksum


def test_damaged_names(tmp_path):
    data = saved(tmp_path, "1.5,a,2,good.\n", "table.data")
    outcomes = []
    for seed in range(TRIALS):
        saved(tmp_path, damaged(NAMES.encode(), seed), "table.names")
        outcomes.append(survive(data))
    assert n_read(outcomes) >= TRIALS // 4


def test_damage_inside_a_workbook(tmp_path):
    whole = zipfile.ZipFile(io.BytesIO(workbook(data=typed(SMALL))))
    parts = ["xl/worksheets/sheet1.xml", "xl/sharedStrings.xml", "xl/workbook.xml", "xl/styles.xml"]
    outcomes = []
    for seed in range(TRIALS):
        with zipfile.ZipFile(tmp_path / "table.xlsx", "w") as archive:
            for name in whole.namelist():
                hit = name == parts[seed % 8 if seed % 8 < 4 else 0]
                archive.writestr(name, damaged(whole.read(name), seed) if hit else whole.read(name))
        outcomes.append(survive(tmp_path / "table.xlsx"))
    assert n_read(outcomes) >= TRIALS // 10


@needs_shared
def test_a_damaged_xls(tmp_path):
    content = next((SHARED / "data/as_found").glob("*.xls")).read_bytes()
    options = {"sheet": 3, "spellings": "merge"}
    assert survive(saved(tmp_path, content), **options).whole == 145
    outcomes = [
        survive(saved(tmp_path, damaged(content, seed)), **options) for seed in range(TRIALS)
    ]
    assert n_read(outcomes) >= TRIALS // 20


def test_odd_cells(tmp_path):
    outcomes = []
    for seed in range(3 * TRIALS):
        draw = random.Random(seed)
        pools = [draw.sample(CELLS, draw.randint(1, 3)) for _ in range(draw.choice([1, 2, 4, 4]))]
        rows = [[draw.choice(pool) for pool in pools] for _ in range(draw.randint(1, 9))]
        header = [draw.sample(SCHEMA.names, len(pools))] * draw.randint(0, 1)
        content = text(header + rows, delimiter=draw.choice(",;\t "))
        outcomes.append(survive(saved(tmp_path, content)))
    assert n_read(outcomes) >= len(outcomes) // 4
