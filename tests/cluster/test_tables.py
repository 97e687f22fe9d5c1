"""A table's columns mean the same, and its faults are named, however it is cut."""

from decimal import Decimal

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest

import skewtree as st
from skewtree import AutoTreeClassifier, DataNotice, SkewtreeError, TreeClassifier, presets
from skewtree.cluster import schema
from skewtree.model.file import model_json
from tests.cluster.frames import cut, from_pieces, same_model
from tests.tables import awkward_table, credit

pytestmark = pytest.mark.usefixtures("client")
HALVES = [0, 100, 200]


def simple(n_rows=200):
    X = pd.DataFrame({"x": np.random.default_rng(0).normal(size=n_rows)})
    return X, (X.x > 0).astype(int).rename("y")


def test_ids_are_found_across_partitions(monkeypatch):
    monkeypatch.setattr(schema, "_SLICE", 64)
    X, y = simple(400)
    shuffled = np.random.default_rng(1).permutation(400)
    X = X.assign(
        row=np.arange(400), customer_id=shuffled * 1000, name=[f"n{i}" for i in shuffled],
        twice=np.arange(400) % 200, one_repeat=np.append(shuffled[:-1], shuffled[0]),
        words=[f"w{i % 200}" for i in range(400)],
    )  # fmt: skip
    with pytest.warns(DataNotice, match="looks like a row number"):
        tree = same_model(TreeClassifier(), X, y, [0, 10, 200, 400])
    ignored = [column.name for column in tree.model_.schema.columns if column.kind == "ignore"]
    assert ignored == ["row", "customer_id", "name", "one_repeat"]


def test_text_with_more_levels_than_a_tree_takes():
    X, y = simple(220_000)
    ends, numbers = [0, 70_000, 220_000], np.arange(220_000)
    with pytest.warns(DataNotice, match="'key' looks like"):
        TreeClassifier().fit(cut(X.assign(key=numbers.astype(str)), ends), cut(y, ends))
    with pytest.raises(SkewtreeError, match="'key' has 110,000 levels"):
        TreeClassifier().fit(cut(X.assign(key=(numbers // 2).astype(str)), ends), cut(y, ends))


def test_partitions_whose_types_differ_only_by_their_gaps():
    X, y = simple()
    X["when"] = pd.Timestamp("2020", tz="UTC") + pd.to_timedelta(X.x.round(3), unit="D")
    first = X[:100].assign(count=np.arange(100) % 7, word=None, grade=np.arange(100) % 3)
    second = X[100:].assign(count=[np.nan, 3.0] * 50, word=["a", "b"] * 50, grade=[2.0, 7.0] * 50)
    tree = TreeClassifier(column_kinds={"x": "ignore", "grade": "nominal"})
    there = model_json(tree.fit(from_pieces([first, second]), cut(y, HALVES)).model_)
    assert there == model_json(tree.fit(pd.concat([first, second]), y).model_)
    assert [column.levels for column in tree.model_.schema.columns[3:]] == [
        ("a", "b"),
        (0, 1, 2, 7),
    ]


def test_parquet_through_dask_is_read_once(tmp_path):
    X, y = credit()
    dd.from_pandas(X.assign(y=y), npartitions=3).to_parquet(tmp_path / "table")

    def noted(partition):
        with (tmp_path / "reads").open("a") as log:
            log.write("read\n" * bool(len(partition) > 10))
        return partition

    frame = dd.read_parquet(tmp_path / "table").map_partitions(noted)
    tree = TreeClassifier().fit(frame.drop(columns="y"), frame["y"])
    assert tree.describe() == TreeClassifier().fit(X, y.rename("y")).describe()
    assert (tmp_path / "reads").read_text().count("read") == 3
    # Separate reads of different widths, which Dask would merge differently.
    wide, narrow = (dd.read_parquet(tmp_path / "table", columns=c) for c in (list(X), ["y"]))
    assert TreeClassifier().fit(wide, narrow).to_text() == tree.to_text()


def test_dask_arrays():
    X = np.random.default_rng(0).normal(size=(900, 4))
    y = (X[:, 1] + X[:, 2] > 1).astype(int)
    tree = TreeClassifier().fit(da.from_array(X, (400, 3)), da.from_array(y, 400))
    assert model_json(tree.model_) == model_json(TreeClassifier().fit(X, y).model_)


def unreadable(partition):
    raise OSError("the disk is on fire")


@pytest.mark.parametrize(
    ("estimator", "named"),
    [
        (TreeClassifier("kapur:2,2"), "criterion='kapur:2,2'"),
        (presets.c45(), "gain_ratio='quinlan'"),
        (TreeClassifier(missing="most_common"), "missing='most_common'"),
        (TreeClassifier(pruning="error_based"), "pruning='error_based'"),
        (TreeClassifier(column_kinds={"z": "ignore"}), "column_kinds names the column 'z'"),
        (TreeClassifier(monotone={"z": 1}), "monotone names the column 'z'"),
        (AutoTreeClassifier(max_leaves=300), "at most 256 leaves"),
        (TreeClassifier(), "could not compute a partition: OSError: the disk is on fire"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_options_are_refused_before_any_data_is_read(estimator, named):
    X, y = (cut(each, HALVES) for each in simple())
    with pytest.raises(SkewtreeError, match=named):
        estimator.fit(X.map_partitions(unreadable, meta=X._meta), y)


def test_a_criterion_that_is_concave_only_for_two_classes():
    X, y = awkward_table(0, 200, 3)
    with pytest.raises(SkewtreeError, match=r"renyi:2.*not concave for 3 classes"):
        TreeClassifier("renyi:2").fit(cut(X, HALVES), cut(y, HALVES))


def halves(first, second, name="z"):
    X = simple()[0]
    return from_pieces([X[:100].assign(**{name: first}), X[100:].assign(**{name: second})])


def test_faults_are_named():
    X, y = simple()
    lazy, labels = cut(X, HALVES), cut(y, HALVES)
    low, high = (pd.Categorical([level] * 100, [level], ordered=True) for level in "ab")
    cases = [
        ((lazy, cut(y.where(y.index != 105), HALVES)), "In partition 1: .*'y' is missing.*row 5"),
        ((lazy, y), "y must be one too"),
        ((X, labels), "y is a Dask collection, but X is not"),
        ((lazy, None), "requires y"),
        ((lazy, cut(y, [0, 200])), "2 partitions, but y has 1"),
        ((lazy, cut(y, [0, 90, 200])), "The table has 100 rows, but y has (90|110)"),
        ((lazy, from_pieces([y[:100], y[100:].astype(str)])), "text in some partitions"),
        ((lazy, cut(X.x, HALVES)), "looks continuous"),
        ((lazy, labels, cut(y * 0, HALVES)), "Every weight is zero"),
        ((lazy, labels, cut(-y, HALVES)), "cannot be negative"),
        ((cut(X, [0, 0, 0]), cut(y, [0, 0, 0])), "0 rows"),
        ((lazy["x"], labels), "not a single Dask column"),
        ((halves(1.5, "a"), labels), "'z' holds text in some partitions and numbers in others"),
        ((halves(low, high), labels), "do not list the same levels"),
        ((halves(2**60, 2**60 + 1), labels), "differ by less than a 64-bit float"),
        ((from_pieces([X[:100].assign(z=1), X[100:]]), labels), "In partition 0: The columns are"),
    ]
    for arguments, message in cases:
        with pytest.raises(SkewtreeError, match=message):
            TreeClassifier().fit(*arguments)


@pytest.mark.filterwarnings("ignore::skewtree.DataNotice")
def test_decimals_dates_as_text_and_flawed_ids_are_read_as_in_memory(tmp_path):
    random = np.random.default_rng(0)
    amounts, days = random.integers(0, 10**6, 600), random.integers(0, 5000, 600)
    table = pa.table(
        {
            "amount": [Decimal(int(each)) / 100 for each in amounts],
            "opened": (np.datetime64("2010-01-01") + days).astype(str),
            "number": [None, *range(598), 5],
            "y": (amounts > 500_000) & (days > 2000),
        }
    )
    pyarrow.parquet.write_table(table, path := tmp_path / "t.parquet", row_group_size=200)
    read = st.read_table(path)
    tables = read, dd.read_parquet(path, split_row_groups=True), dd.from_pandas(read, npartitions=3)
    models = [TreeClassifier().fit(t.drop(columns="y"), t["y"]).model_ for t in tables]
    assert [column.kind for column in models[0].schema.columns] == ["numeric", "date", "ignore"]
    assert len(set(map(model_json, models))) == 1


def test_a_files_notation_reaches_the_workers_model(tmp_path):
    (path := tmp_path / "t.csv").write_text("x;y\n" + "950,25 €;a\n4.500,50 €;b\n" * 20, "utf-8")
    table = st.read_table(path)
    tables = table, dd.from_pandas(table, npartitions=3)
    here, there = (TreeClassifier().fit(t[["x"]], t["y"]).model_ for t in tables)
    assert here.schema == there.schema and there.schema.columns[0].unit == "€"
