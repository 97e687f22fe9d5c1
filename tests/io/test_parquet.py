"""A folder of Parquet files is one table."""

import numpy as np
import pandas as pd
import pytest

from skewtree import SkewtreeError, load, read_table
from skewtree.io.parquet import Folder


def write(folder, **tables):
    for name, columns in tables.items():
        pd.DataFrame(columns).to_parquet(folder / f"{name}.parquet")


def test_files_come_in_natural_order_and_share_their_types(tmp_path):
    write(
        tmp_path,
        part10={"word": pd.Categorical(["c"]), "x": [2.5]},
        part2={"x": [1], "word": [None]},
        part9={"x": [2], "word": ["b"]},
    )
    for name in ("_SUCCESS", ".hidden.parquet", "notes.txt"):
        (tmp_path / name).write_text("no table")
    table = read_table(tmp_path)
    assert table["x"].tolist() == [1, 2, 2.5]
    assert table["word"].fillna("").tolist() == ["", "b", "c"]


def test_columns_in_the_names_of_folders(tmp_path):
    table = pd.DataFrame({"x": [1, 2, 3], "year": [9, 10, 10], "shop": ["7", "a b", None]})
    table.to_parquet(tmp_path, partition_cols=["year", "shop"])
    found = read_table(tmp_path).sort_values("x", ignore_index=True)
    pd.testing.assert_frame_equal(found, table)
    assert read_table(tmp_path, columns="year")["year"].tolist() == [9, 10, 10]


def test_pieces_cover_the_table_in_order(tmp_path):
    for part in range(2):
        table = pd.DataFrame({"x": np.arange(500) + 500 * part})
        table.to_parquet(tmp_path / f"{part}.parquet", row_group_size=10)
    pieces = Folder.found(tmp_path).pieces()
    assert pd.concat(map(read_table, pieces))["x"].tolist() == list(range(1000))
    assert pieces[1].origin == "the rows from 30 on of 0.parquet"


@pytest.mark.parametrize(
    ("second", "message"),
    [
        ({"x": [1], "z": [1]}, "only one of a.parquet and b.parquet has 'z'"),
        ({"x": ["one"]}, "'x' is int64 in a.parquet and .*string in b.parquet"),
        (None, "b.parquet: The Parquet file is damaged"),
    ],
)
def test_files_that_do_not_belong_together(tmp_path, second, message):
    write(tmp_path, a={"x": [1]}, b=second)
    if second is None:
        (tmp_path / "b.parquet").write_text("cut short")
    with pytest.raises(SkewtreeError, match=message):
        read_table(tmp_path)


def test_an_order_can_be_given_for_parquet_text(command, tmp_path):
    write(tmp_path, table={"size": ["s", "m", "l"] * 20, "y": [0, 0, 1] * 20})
    words = "--target", "y", "--method", "tree", "--order", "size", "s,m,l", "--out", "model.json"
    assert command("fit", "table.parquet", *words).status == 0
    assert load("model.json").schema.columns[0].levels == ("s", "m", "l")
