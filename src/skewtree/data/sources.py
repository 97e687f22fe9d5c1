"""One view of NumPy arrays and of pandas, polars and Arrow tables, a column at a time."""

import sys
from collections import Counter
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, Literal, NamedTuple

import msgspec
import numpy as np

from skewtree.data.dask_tables import is_lazy
from skewtree.data.schema import DURATION, EXACT_INTEGERS, UNKNOWN_UNIT, Column, Notation
from skewtree.runtime.arrays import Array, Flags
from skewtree.runtime.errors import SkewtreeError, listing, rows_named

#: In the `attrs` of a frame that `read_table` gave: its columns' units and notations. They are JSON
#: text, which pandas can pass from frame to frame at no cost, and save with Parquet.
WRITTEN = "skewtree_written"
#: Copying so many numbers is quicker than asking pandas for a few columns.
_FEW_CELLS = 2**17
_FLOAT, _INTEGER = np.dtype(np.float64), np.dtype(np.int64)


class RawColumn(NamedTuple):
    """A column as its library holds it, before it is given a meaning."""

    form: Literal["numeric", "boolean", "date", "levels"]
    #: Numbers in their own type, `datetime64`, or positions in `levels` with -1 for missing.
    values: Array
    #: Marks the missing rows of integers, which have no NaN.
    missing: Flags | None = None
    levels: Sequence[Any] = ()
    ordered: bool = False
    zoned: bool = False
    #: Whether its type says that it has levels, as plain text does not.
    categorical: bool = False
    #: What its type, or the file that it was read from, says of it.
    unit: str = UNKNOWN_UNIT
    notation: Notation | None = None


class Source(NamedTuple):
    shape: tuple[int, int]
    names: list[str] | None
    column: Callable[[int], RawColumn]
    #: The whole table, when it is one array of floats and so needs no work per column.
    matrix: Array | None = None


def open_source(table: Any) -> Source:
    if type(table) is np.ndarray:
        return _array_source(table)
    if _is_from(table, "pandas", "DataFrame"):
        return _pandas_source(table)
    if hasattr(table, "toarray"):
        raise SkewtreeError("Sparse input is not supported. Pass X.toarray(), or a data frame.")
    if isinstance(table, dict):
        import pandas as pd

        try:  # a mapping of plain values is one row
            frame = pd.DataFrame(
                table if any(map(pd.api.types.is_list_like, table.values())) else [table]
            )
        except ValueError as error:
            raise SkewtreeError(f"The mapping is not a table: {error}.") from error
        return _pandas_source(frame)
    if not isinstance(table, list | tuple | np.ndarray):
        import narwhals.stable.v2 as nw

        if is_lazy(table):
            raise SkewtreeError("This needs a table in memory, not a Dask one. Compute it first.")
        frame = nw.from_native(table, pass_through=True)
        if isinstance(frame, nw.LazyFrame):
            raise SkewtreeError("X is a lazy frame. Collect it first.")
        if isinstance(frame, nw.DataFrame):
            names = _checked_names(frame.columns)
            return Source(frame.shape, names, lambda i: _narwhals_column(frame[names[i]]))
    return _array_source(as_array(table))


def open_vector(values: Any, name: str) -> RawColumn:
    """A single column, such as the target, from a series of any library or a sequence."""
    if _is_from(values, "pandas", "Series"):
        return _pandas_column(values, name)
    if not isinstance(values, list | tuple | np.ndarray):
        import narwhals.stable.v2 as nw

        series = nw.from_native(values, pass_through=True, allow_series=True)
        if isinstance(series, nw.Series):
            return _narwhals_column(series)
    array = as_array(values)
    if array.ndim != 1:
        raise SkewtreeError(f"{name} should be a 1d array, but its shape is {array.shape}.")
    return _array_column(array, name)


def as_array(values: Any) -> Array:
    """Like `np.asarray`, but masked cells are missing and numbers among text stay numbers."""
    if isinstance(values, np.ma.MaskedArray):
        return np.where(np.ma.getmaskarray(values), None, values.data)  # type: ignore[call-overload]
    try:
        array = np.asarray(values)
    except ValueError:
        raise SkewtreeError("The rows do not all have the same number of values.") from None
    if array.dtype.kind == "U" and isinstance(values, list | tuple):
        return np.asarray(values, dtype=object)
    return array


def _is_from(value: Any, library: str, kind: str) -> bool:
    return library in sys.modules and isinstance(value, getattr(sys.modules[library], kind))


def _checked_names(names: Sequence[Any]) -> list[str]:
    text = [str(name) for name in names]
    if len(set(text)) < len(text):
        repeated = [name for name, count in Counter(text).items() if count > 1]
        raise SkewtreeError(f"Column names must differ, but these repeat: {listing(repeated)}.")
    return text


def _array_source(array: Array) -> Source:
    if array.ndim != 2:
        raise SkewtreeError(
            f"X must be a table of rows and columns, but its shape is {array.shape}. Reshape your "
            "data with X.reshape(-1, 1) for one column, or X.reshape(1, -1) for one row."
        )
    matrix = array if array.dtype.kind == "f" else None
    return Source(array.shape, None, lambda i: _array_column(array[:, i], f"x{i}"), matrix)


def _pandas_source(frame: Any) -> Source:
    import pandas as pd

    names = _checked_names(labels := frame.columns.tolist())
    types, written = frame.dtypes.tolist(), _written(frame.attrs.get(WRITTEN))

    def column(i: int) -> RawColumn:
        series = frame[labels[i]]
        if isinstance(types[i], pd.StringDtype) and types[i].storage != "python":
            raw = _text_column(series.array.__arrow_array__())
        else:
            raw = _pandas_column(series, names[i])
        if (own := written.get(names[i])) is None:
            return raw
        is_number = raw.form == "numeric" == own.kind and raw.unit == UNKNOWN_UNIT
        return raw._replace(unit=own.unit if is_number else raw.unit, notation=own.notation)

    return Source(frame.shape, names, column, None if written else _as_matrix(frame, types))


def _as_matrix(frame: Any, types: list[Any]) -> Array | None:
    """A frame of plain numbers as floats, if that is exact and needs at most a small copy."""
    if not (len(frame) and len(types) > 1 and {_FLOAT, _INTEGER}.issuperset(types)):
        return None
    if frame.size <= _FEW_CELLS:
        matrix: Array = frame.to_numpy(np.float64)
        return None if _INTEGER in types and (abs(matrix) >= EXACT_INTEGERS).any() else matrix
    # `to_numpy` copies unless the columns are one block, which its first row shows at no cost.
    is_block = _INTEGER not in types and np.may_share_memory(
        frame[:1].to_numpy(), frame.iloc[:, 0].to_numpy()
    )
    return frame.to_numpy() if is_block else None


@lru_cache(8)
def _written(text: str | None) -> dict[str, Column]:
    return {each.name: each for each in msgspec.json.decode(text or "[]", type=list[Column])}


def _array_column(values: Array, name: str) -> RawColumn:
    match values.dtype.kind:
        case "f" | "i" | "u":
            return RawColumn("numeric", values)
        case "b":
            return RawColumn("boolean", values)
        case "M":
            return RawColumn("date", values)
        case "m":
            return RawColumn("numeric", values / np.timedelta64(1, "s"), unit=DURATION)
        case "c":
            raise SkewtreeError(f"Complex data not supported, as in {name!r}.")
    import pandas as pd

    text = values.astype(str) if values.dtype.kind == "S" else values
    return _object_column(pd.Series(text, dtype=object, copy=False), name)


def _pandas_column(series: Any, name: str) -> RawColumn:
    import pandas as pd

    dtype = series.dtype
    if isinstance(dtype, np.dtype):
        return _array_column(series.to_numpy(), name)
    if isinstance(dtype, pd.CategoricalDtype):
        levels = [_plain(level) for level in dtype.categories.tolist()]
        ordered = bool(dtype.ordered)
        return RawColumn("levels", series.array.codes, None, levels, ordered, categorical=True)
    if isinstance(dtype, pd.StringDtype):
        codes, levels = series.array.factorize()
        return RawColumn("levels", codes, levels=levels.tolist())
    if isinstance(dtype, pd.ArrowDtype):
        import pyarrow as pa

        return open_vector(pa.chunked_array(series.array.__arrow_array__()), name)
    if isinstance(dtype, pd.DatetimeTZDtype):
        return RawColumn("date", series.dt.tz_convert(None).to_numpy(), zoned=True)
    if isinstance(dtype, pd.PeriodDtype):
        return RawColumn("date", series.dt.to_timestamp().to_numpy())
    if dtype.kind in "iu" and hasattr(dtype, "numpy_dtype"):
        filled = series.to_numpy(dtype=dtype.numpy_dtype, na_value=0)
        return RawColumn("numeric", filled, missing=series.isna().to_numpy())
    if dtype.kind in "fb":
        floats = series.to_numpy(dtype=np.float64, na_value=np.nan)
        return RawColumn("boolean" if dtype.kind == "b" else "numeric", floats)
    return _object_column(series.astype(object), name)


def _text_column(text: Any) -> RawColumn:
    """From an Arrow array, which is encoded without holding Python's lock."""
    coded = text.dictionary_encode()
    coded = coded.combine_chunks() if hasattr(coded, "combine_chunks") else coded
    codes = coded.indices.fill_null(-1) if coded.null_count else coded.indices
    return RawColumn("levels", codes.to_numpy(), levels=coded.dictionary.to_pylist())


def _object_column(series: Any, name: str) -> RawColumn:
    """Python objects: find out what they all are."""
    import pandas as pd

    known = series.notna().to_numpy()
    found = pd.api.types.infer_dtype(series.to_numpy()[known])
    if found == "integer" and isinstance(
        (numbers := pd.array(series.tolist())).dtype, pd.Int64Dtype
    ):
        return _pandas_column(pd.Series(numbers), name)
    if found in ("floating", "mixed-integer-float", "decimal", "boolean", "empty"):
        floats = series.where(known, np.nan).to_numpy(dtype=np.float64)
        if found != "decimal" or not _are_long_codes(floats):
            return RawColumn("boolean" if found == "boolean" else "numeric", floats)
    if found in ("date", "datetime", "datetime64"):
        zoned = {getattr(value, "tzinfo", None) is not None for value in series[known]}
        if len(zoned) > 1:
            raise SkewtreeError(f"{name!r} mixes dates with and without a time zone.")
        return _pandas_column(pd.to_datetime(series, utc=zoned.pop()), name)
    if found in ("timedelta", "timedelta64"):
        return _pandas_column(pd.to_timedelta(series), name)
    try:
        codes, levels = pd.factorize(series.to_numpy())
    except TypeError:
        odd = [row for row, value in enumerate(series) if value.__hash__ is None]
        raise UnusableCells(
            f"{name!r} holds lists or mappings in {rows_named(odd)}. Each cell of the argument "
            "must be a string, a number, a boolean or a date."
        ) from None
    return RawColumn("levels", codes, levels=[_plain(level) for level in levels.tolist()])


def _are_long_codes(decimals: Array) -> bool:
    """Decimals past 2^53 are account numbers and the like, which floats would merge."""
    return bool((np.abs(decimals[np.isfinite(decimals)]) >= EXACT_INTEGERS).any())


class UnusableCells(SkewtreeError, TypeError):
    """Also a `TypeError`, which is what scikit-learn's users catch here."""


def _plain(level: Any) -> Any:
    value = level.item() if isinstance(level, np.number | np.bool_ | np.str_) else level
    return value if isinstance(value, str | int | float) else str(value)


def _narwhals_column(series: Any) -> RawColumn:
    import narwhals.stable.v2 as nw

    dtype, nulls = series.dtype, series.null_count()
    if not nulls and type(dtype) in (nw.Float64, nw.Int64):  # the usual, without more questions
        return RawColumn("numeric", series.to_numpy())
    if nulls == len(series) and dtype != nw.Enum:
        return RawColumn("numeric", np.full(len(series), np.nan))
    if dtype.is_integer() and nulls:
        return RawColumn(
            "numeric", series.fill_null(0).to_numpy(), missing=series.is_null().to_numpy()
        )
    if dtype.is_float() and nulls:  # ten times as quick as leaving it to `to_numpy`
        return RawColumn("numeric", series.fill_null(np.nan).to_numpy())
    if dtype.is_integer() or dtype.is_float():
        return RawColumn("numeric", series.to_numpy())
    if dtype.is_decimal():  # through text, because a direct cast is not correctly rounded
        floats = (text := series.cast(nw.String)).cast(nw.Float64).to_numpy()
        return (
            _text_column(text.to_arrow())
            if _are_long_codes(floats)
            else RawColumn("numeric", floats)
        )
    if dtype == nw.Time:
        return _object_column(series.to_arrow().to_pandas(), series.name)
    if dtype == nw.Boolean:
        return RawColumn("boolean", series.cast(nw.Float64).to_numpy())
    if dtype == nw.Duration:
        return _array_column(series.to_numpy(), series.name)
    if dtype == nw.Date:
        return RawColumn("date", series.cast(nw.Datetime("ms")).to_numpy())
    if dtype == nw.Datetime:
        if dtype.time_zone:
            series = series.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
        return RawColumn("date", series.to_numpy(), zoned=bool(dtype.time_zone))
    if dtype not in (nw.String, nw.Categorical, nw.Enum):
        raise SkewtreeError(f"Column {series.name!r} has type {dtype}, which a tree cannot split.")
    # polars' own Categorical has no order that a user chose; its Enum does.
    declared = dtype == nw.Enum or not series.implementation.is_polars()
    ordered = declared and nw.is_ordered_categorical(series)
    text = series if dtype == nw.String else series.cast(nw.String)
    if not ordered:
        return _text_column(text.to_arrow())
    levels = series.cat.get_categories().cast(nw.String).to_list()
    codes = text.replace_strict(levels, list(range(len(levels))), return_dtype=nw.Int64)
    return RawColumn("levels", codes.fill_null(-1).to_numpy(), levels=levels, ordered=True)
