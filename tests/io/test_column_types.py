"""What cells mean: numbers, dates, missing values and levels."""

import numpy as np
import pandas as pd
import pytest

import skewtree as st
from skewtree.data.schema import Column, Schema
from tests.io.samples import assert_same, cells, read, text


def column(folder, values, delimiter=",", **options):
    rows = [["x", "y"], *([value, "a"] for value in values)]
    return read(folder, text(rows, delimiter=delimiter), **options)[0].x


def marked(marks):
    return lambda value: f"{value:,}".translate(str.maketrans(",.", marks))


@pytest.mark.parametrize("delimiter", ",;\t")
@pytest.mark.parametrize("marks", [",.", ".,", " ,", "\xa0,", "\u202f,", "'."])
def test_thousands_and_decimal_marks(tmp_path, delimiter, marks):
    content = text(cells(amount=marked(marks), visits=marked(marks)), delimiter=delimiter)
    options = {"decimal": ","} if delimiter + marks == ",.," else {}
    assert_same(read(tmp_path, content, **options)[0])


@pytest.mark.parametrize(
    ("written", "values"),
    [
        (["$1,200.50", "-$3", "($4.00)", "$-5", "7"], [1200.5, -3, -4, -5, 7]),
        (["1,5 €", "−2 €", "3-"], [1.5, -2, -3]),
        (["12.3%", "7 %", "-0.7%"], [0.123, 0.07, -0.007]),
        (["12,34,567.5", "+1", "1E3", "１２", ".5", "inf"], [1234567.5, 1, 1e3, 12, 0.5, np.inf]),
        (["1", "?", "NA", " n/a", "-", "#DIV/0!", "", "NaN"], [1] + [np.nan] * 7),
        (["1.234", "5.678"], [1.234, 5.678]),
        (["", ""], [np.nan] * 2),
    ],
)
def test_numbers(tmp_path, written, values):
    np.testing.assert_array_equal(column(tmp_path, written), values)


@pytest.mark.parametrize("mark", ".,")
def test_numbers_are_correctly_rounded(tmp_path, mark):
    random = np.random.default_rng(0)
    written = [
        f"{x:.22e}" for x in random.normal(size=3000) * 10.0 ** random.integers(-99, 99, 3000)
    ]
    written += ["9007199254740993.0", "1.00000000000000011102230246251565404236316680908203126"]
    found = column(tmp_path, [cell.replace(".", mark) for cell in written], ";")
    assert found.tolist() == [float(cell) for cell in written]


def test_codes_and_long_integers_lose_nothing(tmp_path):
    assert column(tmp_path, ["007", "12", "7"]).tolist() == ["007", "12", "7"]
    assert column(tmp_path, ["007", "12"], kinds={"x": "numeric"}).tolist() == [7, 12]
    assert column(tmp_path, [2**53 + 1, "", 2**53]).dropna().tolist() == [2**53 + 1, 2**53]
    assert column(tmp_path, [10**20 + 1, 10**20]).nunique() == 2


@pytest.mark.parametrize(
    "form",
    ["%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d.%m.%y", "%Y/%m/%d", "%d %b %Y", "%d-%b-%y",
     "%B %d, %Y", "%d%b%Y", "%Y-%m-%dT%H:%M:%S", "%m/%d/%Y %I:%M %p", "%d/%m/%Y %H:%M:%S.%f"],
)  # fmt: skip
def test_dates(tmp_path, form):
    assert_same(read(tmp_path, text(cells(opened=lambda day: day.strftime(form))))[0])


def test_zones_and_nanoseconds(tmp_path):
    zoned = column(tmp_path, ["2024-01-01T12:00+02:00", "2024-01-01 10:00:00 UTC", ""])
    assert zoned.dropna().tolist() == [pd.Timestamp("2024-01-01 10:00", tz="UTC")] * 2
    assert column(tmp_path, [f"2024-01-01 00:00:00.00000000{i}" for i in (1, 2)]).nunique() == 2
    assert column(tmp_path, ["31/12/9999", "01/01/2000"]).dt.year.tolist() == [9999, 2000]


@pytest.mark.parametrize(
    ("written", "delimiter", "named", "option", "first"),
    [
        (["1,234", "12"], ",", "--decimal", {"decimal": "."}, 1234),
        (["1,234", "12"], ";", "--decimal", {"decimal": ","}, 1.234),
        (["1.234", "12"], ";", "--decimal", {"decimal": ","}, 1234),
        (["1/2/2024"], ",", "--date-order", {"date_order": "dmy"}, pd.Timestamp("2024-02-01")),
        (["1/2/2024"], ",", "--date-order", {"date_order": "mdy"}, pd.Timestamp("2024-01-02")),
        (["NA", "DE", "FR"], ",", "--not-na NA", {"not_na": "NA"}, "NA"),
        (["NA", "DE", "FR"], ",", "--na NA", {"na": "NA"}, None),
        (["m", "M", "M"], ",", "--spellings", {"spellings": "merge"}, "M"),
        (["7.670 €", "950 €"], "\t", "--decimal", {"decimal": ","}, 7670),
        (["7.670", "950"], "\t", "--decimal", {"decimal": "."}, 7.67),
        (["a", "A"], ",", "--spellings", {"spellings": "keep"}, "a"),
        (["oops", *range(999)], ",", "row 2 has 'oops'.*--na oops", {"na": "oops"}, None),
        (["oops", *[0, 1] * 50], ",", "--kind x nominal", {"kinds": {"x": "nominal"}}, "oops"),
        (["unknown"] * 90 + [*range(30)], ",", "--na unknown", {"na": "unknown"}, None),
    ],
)  # fmt: skip
def test_the_message_names_the_option_that_settles_it(
    tmp_path, written, delimiter, named, option, first
):
    with pytest.raises(st.SkewtreeError, match=f"Column 'x'.*{named}"):
        column(tmp_path, written, delimiter)
    found = column(tmp_path, written, delimiter, **option)[0]
    assert pd.isna(found) if first is None else found == first


@pytest.mark.parametrize(
    "written",
    [
        ["1.5", "2,5", "3.5"],
        ["5%", "6"],
        ["$5", "€6"],
        ["13/01/2024", "01/13/2024"],
        ["2024-01-02", "2024-03-02", "13/02/2024"],
        ["2024-01-02", "2024-01-03", "2024-02-31"],
        ["2024-01-01T10:00Z", "2024-01-01T10:00"],
    ],
)
def test_a_column_keeps_to_one_notation(tmp_path, written):
    with pytest.raises(st.SkewtreeError, match="Column 'x'"):
        column(tmp_path, written)


@pytest.mark.parametrize(
    "levels",
    [
        ["2", "3", "4", "5more"],
        ["A", "A-", "A+", "-"],
        ["none", "some"],
        ["1-5", "6-10"],
        ["$", "$$"],
    ],
)
def test_levels_stay_as_written(tmp_path, levels):
    assert column(tmp_path, levels * 10).tolist() == levels * 10


def test_na_among_words_is_missing(tmp_path):
    assert column(tmp_path, ["YES", "NO", "NA", "?"]).isna().tolist() == [False, False, True, True]


@pytest.mark.parametrize(
    ("written", "first"),
    [
        (["$67,349", "$1,200", "$950"], 67349),
        (["1.125", "2.375", "4"], 1.125),
        (["4.500", "4,5"], 4500),
        ([f"{n}.5 kg" for n in range(20)], 0.5),
        (["008.5", "012.3"], 8.5),
        (["Dec-2011", "Jan-2012"], pd.Timestamp("2011-12-01")),
    ],
)
def test_what_can_be_read_in_one_way_needs_no_option(tmp_path, written, first):
    assert column(tmp_path, written)[0] == first


@pytest.mark.filterwarnings("ignore::skewtree.DataNotice")
@pytest.mark.parametrize(
    "codes",
    [
        ["008.5", "250.1", "250.10", "250", "414"],
        [*map(str, range(250, 450)), "V57", "V57", "E885.1"],
        [*map(str, range(536000, 536200)), "C536379", "C536383", "C536391"],
    ],
)
def test_codes_stay_apart_whatever_digits_they_hold(tmp_path, codes):
    assert column(tmp_path, codes * 2).tolist() == codes * 2


@pytest.mark.parametrize(
    ("written", "levels"),
    [
        (["so_so", "So so", "So so"], {"So so"}),
        (["yes", "yes", "no", "Y", "FALSE", "1"], {"yes", "no"}),
    ],
)
def test_spellings_of_a_word_are_one_level(tmp_path, written, levels):
    table, notices = read(tmp_path, text([["x", "n"], *([cell, 1] for cell in written)]))
    assert set(table["x"]) == levels and "They are read as one" in notices
    assert column(tmp_path, written, spellings="keep").tolist() == written


@pytest.mark.parametrize(
    ("years", "expected"),
    [
        (range(40, 80), (1940, 1979)),
        (range(40, 60), (1940, 1959)),
        (range(20, 100), (1920, 1999)),
        ([*range(55, 100), *range(6)], (1955, 2005)),
        (range(10, 25), (2010, 2024)),
        (range(25, 56), (2025, 2055)),
        ([70, 25], (1970, 2025)),
    ],
)
def test_two_digit_years_stay_together(tmp_path, years, expected):
    written = [f"16-Mar-{year:02}" for year in years]
    found = column(tmp_path, written).dt.year
    assert (found.min(), found.max()) == expected
    assert column(tmp_path, written, first_year=1800).dt.year.max() < 1900


def test_kinds_are_carried_by_the_type(tmp_path):
    ordered = column(tmp_path, ["high", "Low"], kinds={"X": ["low", "mid", "high"]})
    assert ordered.cat.ordered and ordered.cat.codes.tolist() == [2, 0]
    assert column(tmp_path, ["3.0", "1.0"], kinds={"x": "nominal"}).cat.categories.tolist() == [
        1,
        3,
    ]
    with pytest.raises(st.SkewtreeError, match="'top' in row 3"):
        column(tmp_path, ["low", "top"], kinds={"x": ["low", "high"]})


def test_a_dropped_column_is_not_interpreted(tmp_path):
    assert list(read(tmp_path, 'a,b\n"1,234",1\n', drop="A")[0]) == ["b"]


@pytest.mark.parametrize(
    ("known", "written", "expected"),
    [
        (Column("x", "nominal", ("007", "A1")), "007", "007"),
        (Column("x", "nominal", ("12", "A1")), "12.0", "12"),
        (Column("x", "nominal", ("DE", "NA")), "NA", "NA"),
        (Column("x", "nominal", ("Köln",)), "KÖLN", "Köln"),
        (Column("x", "nominal", ("a", "A")), "A", "A"),
        (Column("x", "numeric"), "007", 7),
        (Column("x", "boolean"), "Yes", True),
        (Column("x", "date"), "31.01.2024", pd.Timestamp("2024-01-31")),
    ],
)
def test_the_schema_rules_a_single_row(tmp_path, known, written, expected):
    assert column(tmp_path, [written], schema=Schema((known,))).tolist() == [expected]
    assert column(tmp_path, ["?"], schema=Schema((known,))).isna().tolist() == [True]
