"""Every kind of column from every library, with no encoding by the user."""

import datetime as dt
import warnings
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from skewtree import DataNotice, SkewtreeError, TreeClassifier
from skewtree.data.target import encode_labels
from skewtree.model.file import model_json
from tests.tables import awkward_table, column, credit, plain


def every_kind():
    X, y = awkward_table(0, 500, 3)
    random = np.random.default_rng(0)
    days = pd.Series(pd.to_timedelta(random.integers(0, 40, 500) + 9 * y, "D")).where(
        y + X.index % 9 > 0
    )
    X["day"] = pd.Timestamp("2024-01-01") + days
    X["instant"] = (X.day + pd.to_timedelta(random.integers(0, 9999, 500), "m")).dt.tz_localize(
        "Asia/Tokyo"
    )
    X["wait"] = pd.to_timedelta(random.integers(0, 50, 500) * (1 + y), "s")
    X["count"] = pd.Series(random.integers(0, 5, 500) + y, dtype="Int64").where(X.index % 7 > 0)
    return X, y


def as_polars(X):
    return pl.from_pandas(X).with_columns(
        pl.col("size").cast(pl.String).cast(pl.Enum(X["size"].cat.categories))
    )


FORMS = {
    "polars": as_polars,
    "polars categorical": lambda X: as_polars(X).with_columns(
        pl.col("colour").cast(pl.Categorical)
    ),
    "arrow": lambda X: pa.Table.from_pandas(X),
    "arrow chunks": lambda X: pa.concat_tables([(t := pa.Table.from_pandas(X))[:90], t[90:]]),
    "pandas on arrow": lambda X: pa.Table.from_pandas(X).to_pandas(types_mapper=pd.ArrowDtype),
    "objects": lambda X: X.astype({name: object for name in X if name != "size"}),
    "categories": lambda X: X.astype({"colour": pd.CategoricalDtype(list("zgfedcba"))}),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_library_gives_the_same_model(form):
    X, y = every_kind()
    expected = plain(max_leaves=None).fit(X, y)
    assert set(expected.model_.tree.used_columns) == set(range(X.shape[1]))
    assert [each.kind for each in expected.model_.schema.columns[3:8]] == [
        "nominal", "ordinal", "boolean", "date", "date",
    ]  # fmt: skip
    assert model_json(plain(max_leaves=None).fit(FORMS[form](X), y).model_) == model_json(
        expected.model_
    )
    assert np.array_equal(expected.apply(FORMS[form](X)), expected.apply(X))


@pytest.mark.parametrize("as_series", [pl.Series, pa.array, lambda y: pa.chunked_array([y]), tuple])
def test_targets_from_every_library(as_series):
    labels = ["no", "yes", "yes", "no"]
    assert plain().fit(column([1, 2, 3, 4]), as_series(labels)).predict(column([2])) == ["yes"]


def test_array_layouts_and_types():
    values = np.random.default_rng(0).integers(0, 50, (300, 4))
    y = values[:, 1] + values[:, 3] > 50
    expected = plain().fit(values.astype(float), y).to_text()
    frozen = values.astype(float)
    frozen.flags.writeable = False
    backwards = values[::-1, ::-1].astype(float)[::-1, ::-1]
    others = [values.astype(kind) for kind in ("f4", "u1", ">f8", object)]
    for X in (values, values.tolist(), np.asfortranarray(frozen), frozen, backwards, *others):
        tree = plain().fit(X, y)
        assert tree.to_text() == expected
        assert np.array_equal(tree.predict(X), tree.predict(frozen))


def test_masked_cells_are_missing():
    X = np.ma.masked_array([[1.0], [2.0], [1.0], [2.0]], [[0], [0], [1], [1]])
    assert "is missing" in plain().fit(X, [0, 0, 1, 1]).to_text()


@pytest.mark.parametrize("mirror", [1, -1])
def test_missing_values_go_where_training_sent_them(mirror):
    tree = plain().fit(column(mirror * np.array([1, 2, 8, 9, np.nan, np.nan])), [1, 1, 0, 0, 1, 1])
    assert tree.predict_proba(column([np.nan])).tolist() == [[0, 1]]
    assert tree.predict(column([None])).tolist() == [1]


def test_being_missing_can_be_the_split():
    tree = plain().fit(column([np.nan] * 4 + [1, 2, 3, 4]), [0] * 4 + [1] * 4)
    assert tree.model_.tree.gains.tolist() == [1, 0, 0]
    assert tree.model_.tree.counts.tolist() == [[4, 4], [0, 4], [4, 0]]
    assert tree.predict(column([np.nan, -1e300, np.inf])).tolist() == [0, 1, 1]


def test_a_value_never_missing_in_training_follows_the_most_weight():
    tree = plain().fit(column([1, 2, 3, 4]), [0, 0, 0, 1], sample_weight=[1, 1, 1, 5])
    assert tree.predict(column([np.nan])).tolist() == [1]


def test_levels_are_grouped_by_name():
    tree = plain().fit(column(list("abcd")), [1, 0, 1, 0])
    assert tree.get_n_leaves() == 2
    assert "x in {a, c}" in tree.to_text()
    assert "x in {b, d}" in tree.to_text()


def test_unseen_levels():
    X, y, new = column(list("abb")), [0, 1, 1], column(list("zazy"))
    with pytest.warns(DataNotice, match="3 rows in column 'x' .'y', 'z'") as notices:
        assert plain().fit(X, y).predict(new).tolist() == [1, 0, 1, 1]
    assert len(notices) == 1
    with pytest.raises(SkewtreeError, match="unseen='error'"):
        plain(unseen="error").fit(X, y).predict(new)


def test_an_unseen_level_of_an_ordinal_column_is_not_the_lowest():
    tree = plain(column_kinds={"x": ["low", "mid", "high"]}).fit(
        column(["low", "high", "high"]), [0, 1, 1]
    )
    with pytest.warns(DataNotice):
        assert tree.predict(column(["huge"])).tolist() == [1]


def test_numbers_as_levels_match_however_they_are_typed():
    tree = plain(column_kinds={"x": "nominal"}).fit(column([10, 2, 7, 2]), [1, 1, 0, 1])
    for values in ([7, 10], [7.0, 10.0], ["7", "10.0"], pd.Categorical([7, 10])):
        assert tree.predict(column(values)).tolist() == [0, 1]


@pytest.mark.parametrize(
    "pair",
    [
        [2**24, 2**24 + 1],
        [2**53 - 1, 2**53],
        [1, 1e308],
        [-1.7e308, 1.7e308],
        [1.0, np.nextafter(1.0, 2)],
        [0.0, 5e-324],
        [-np.inf, 3],
        [3, np.inf],
        [Decimal("0.1"), Decimal("0.3")],
        pd.to_datetime(["2024-05-01 12:00:00", "2024-05-01 12:00:30"]),
        pd.to_datetime(["2024-05-01 12:00:00.000001", "2024-05-01 12:00:00.000002"]),
        [dt.date(1600, 1, 1), dt.date(9999, 12, 31)],
    ],
)
def test_values_that_differ_are_separated(pair):
    assert plain().fit(column(pair), [0, 1]).predict(column(pair)).tolist() == [0, 1]


@pytest.mark.parametrize("kind", ["int64", "M8[ns]"])
def test_values_too_close_for_a_float_are_refused(kind):
    with pytest.raises(SkewtreeError, match="Column 'x' has values that differ by less"):
        plain().fit(column(np.array([2**60, 2**60 + 1]).astype(kind)), [0, 1])


def test_date_units_and_column_order_do_not_matter():
    X, y = every_kind()
    tree = plain().fit(X.astype({"day": "M8[ns]"}), y)
    other = X.astype({"day": "M8[s]"}).assign(extra=1, instant=X.instant.dt.tz_convert("UTC"))
    assert np.array_equal(tree.apply(other.iloc[:, ::-1]), tree.apply(X))


def test_prediction_names_what_it_cannot_use():
    dated = plain().fit(column(pd.to_datetime(["2020-01-01", "2021-01-01"])), [0, 1])
    assert dated.predict(column(["2020-02-01", "2020-12-01T10:00"])).tolist() == [0, 1]
    for values, message in [
        (pd.to_datetime(["2020-01-01"], utc=True), "without a time zone"),
        (["2020-01-01T00:00+02:00"], "without a time zone"),
        ([3.5], "must hold dates"),
    ]:
        with pytest.raises(SkewtreeError, match=message):
            dated.predict(column(values))
    numeric = plain().fit(column([1, 2]), [0, 1])
    with pytest.raises(SkewtreeError, match="such as 'two', in row 1"):
        numeric.predict(column(["1", "two"]))
    with pytest.raises(
        SkewtreeError, match=r"lacks columns that the tree uses: 'x'. Did you mean 'X'"
    ):
        numeric.predict(pd.DataFrame({"X": [1]}))
    assert numeric.predict(column([])).shape == (0,)


@pytest.mark.parametrize(
    ("name", "make"),
    [
        ("n", lambda rows: rows + 1),
        ("n", lambda rows: rows.astype(float)),
        ("customer_id", lambda rows: rows * 1000 + 17),
        ("code", lambda rows: [f"C{row:05}" for row in rows]),
    ],
)
def test_identifiers_do_not_shape_the_default_tree(name, make):
    X, y = credit()
    X, y = X.iloc[y.argsort()], y.sort_values()  # so that the row number gives the class away
    numbered = X.assign(**{name: make(np.arange(len(y)))})
    with pytest.warns(DataNotice, match=f"'{name}' looks like a row number or an ID"):
        tree = TreeClassifier().fit(numbered, y)
    assert tree.to_text() == TreeClassifier().fit(X, y).to_text()
    assert b"C00001" not in model_json(tree.model_)


def test_a_kind_or_real_measurements_keep_a_distinct_column():
    X = pd.DataFrame({"n": np.arange(100), "price": np.arange(100) ** 2, "other": 0})
    tree = TreeClassifier(column_kinds={"n": "numeric"}).fit(X, X.n > 50)
    assert [each.kind for each in tree.model_.schema.columns] == ["numeric"] * 3
    assert tree.score(X, X.n > 50) == 1


@pytest.mark.parametrize("guard", [True, False])
def test_a_small_frame_of_numbers_is_read_as_one_with_text_is(guard):
    random = np.random.default_rng(0)
    X = pd.DataFrame({"id": np.arange(200), "n": random.integers(9, size=200)})
    X["x"] = np.where(random.random(200) < 0.1, np.nan, random.normal(size=200))
    y = (X["n"] > 3) ^ (X["x"] > 0.5)
    with warnings.catch_warnings(action="ignore"):
        alone, mixed = (TreeClassifier(guard=guard).fit(t, y) for t in (X, X.assign(text="a")))
        assert alone.model_.schema.columns == mixed.model_.schema.columns[:3]
        assert (alone.predict_proba(X) == mixed.predict_proba(X.assign(text="a"))).all()
        with pytest.raises(SkewtreeError, match="64-bit"):
            TreeClassifier(guard=guard).fit(X.assign(n=X["n"] + 2**60), y)


@pytest.mark.parametrize("labels", [[0, 1], [3, 17, 9], [-1, 1], [7, 49, 64], [5]])
@pytest.mark.parametrize("kind", [np.int8, np.int64])
def test_whole_numbers_as_labels_keep_their_order_and_type(labels, kind):
    y = np.array(labels * 3, dtype=kind)
    classes, codes = encode_labels(y, len(y))
    assert classes.tolist() == sorted(labels)
    assert (classes.dtype, codes.dtype) == (kind, np.uint16)
    assert (classes[codes] == y).all()
