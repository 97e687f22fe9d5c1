"""The rows that an export is checked on, as the export's user would hold them."""

import datetime
import os
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from skewtree.data.read_options import ReadOptions
from skewtree.data.schema import CLOCK, DURATION, spelling
from skewtree.data.sources import RawColumn, open_source
from skewtree.data.words import find_name
from skewtree.io.excel import is_workbook
from skewtree.io.formats import TextTable
from skewtree.io.parquet import is_parquet
from skewtree.io.read import read_chunks
from skewtree.io.streams import open_bytes
from skewtree.model.fitted_model import FittedModel
from skewtree.runtime.errors import SkewtreeError, listing

Form = Literal["number", "integer", "boolean", "text", "date", "zoned", "duration", "clock"]


class SampleColumn(NamedTuple):
    """One column as plain values, with None for missing. Dates are ISO text."""

    name: str
    form: Form
    values: list[Any]


class Delimited(NamedTuple):
    """A delimited file, such as a CSV, as unparsed text."""

    #: The used columns, by their place in the schema.
    cells: dict[int, SampleColumn]
    #: All the columns' names, if the file does not give those that the model knows.
    names: list[str] | None
    has_header: bool


class CheckSample(NamedTuple):
    #: What `predict` is given.
    X: Any
    #: The used columns of that, by their place in the schema.
    cells: dict[int, SampleColumn]
    path: Path | None
    options: dict[str, Any]
    delimited: Delimited | None = None
    is_parquet: bool = False

    @property
    def name(self) -> str:
        return str(self.path) if self.path and str(self.path) != "-" else "the table"

    @property
    def n_rows(self) -> int:
        return open_source(self.X).shape[0]


def sample_of(model: FittedModel, X: Any, options: dict[str, Any]) -> CheckSample:
    """From a table in memory, or from a path and the `options` to read it with."""
    if not isinstance(X, str | os.PathLike):
        if options:
            raise SkewtreeError(f"{listing(options)} can be given only with the path of a file.")
        return CheckSample(X, _used_cells(model, X), None, options)
    path, schema = Path(X), model.schema
    used = list(model.tree.used_columns if schema.named else range(len(schema.columns)))
    chunks = [chunk.features for chunk in read_chunks(path, schema, used, **options)]
    frame = pd.concat(chunks, ignore_index=True)
    sample = CheckSample(frame, _used_cells(model, frame), path, options)
    if str(path) == "-" or not path.is_file():  # a pipe cannot be read again
        return sample._replace(is_parquet=path.is_dir())
    with open_bytes(path) as stream:
        if is_parquet(stream) or is_workbook(stream):
            return sample._replace(is_parquet=is_parquet(stream))
        text_table = TextTable(stream, path, ReadOptions(**options), schema.names)
        return (
            sample
            if text_table.grid.declared
            else sample._replace(delimited=_text(model, text_table))
        )


def _text(model: FittedModel, text_table: TextTable) -> Delimited:
    schema, tables = model.schema, [part.table for part in text_table.cells()]
    by_place = not schema.named and set(text_table.names) != set(schema.names)
    names, cells = schema.names if by_place else text_table.names, {}
    for i in model.tree.used_columns:
        at = names.index(find_name(schema.names[i], names) or schema.names[i])
        texts = [text or None for table in tables for text in table.column(at).to_pylist()]
        cells[i] = SampleColumn(names[at], "text", texts)
    has_header = bool(text_table.bounds.header)
    return Delimited(cells, names if by_place or not has_header else None, has_header)


def _used_cells(model: FittedModel, X: Any) -> dict[int, SampleColumn]:
    source, cells = open_source(X), {}
    for i in model.tree.used_columns:
        name = model.schema.names[i]
        by_name = source.names is not None and model.schema.named and name in source.names
        at = (source.names or []).index(name) if by_name else i
        if at < source.shape[1]:  # or else `predict` says what is lacking
            cells[i] = SampleColumn(name, *_plain(source.column(at)))
    return cells


def _plain(raw: RawColumn) -> tuple[Form, list[Any]]:
    form: Form
    if raw.form == "levels":
        types = set(map(type, raw.levels))
        form = "boolean" if types == {bool} else "integer" if types == {int} else "number"
        form = "text" if str in types or not types else form
        levels = map(spelling, raw.levels) if form == "text" else raw.levels
        return form, np.array([*levels, None], dtype=object)[raw.values].tolist()
    lacking = pd.isna(raw.values) if raw.missing is None else raw.missing
    values = raw.values.tolist()
    if raw.form == "date":
        form, texts = "zoned" if raw.zoned else "date", raw.values.astype(str)
        values = [
            f"{text if 'T' in text else f'{text}T00:00'}{'+00:00' * raw.zoned}".replace("T", " ")
            for text in texts
        ]
    elif raw.form == "boolean":
        form, values = "boolean", [*map(bool, values)]
    elif raw.unit in (DURATION, CLOCK):
        form = "clock" if raw.unit == CLOCK else "duration"
        values = [datetime.timedelta(seconds=value if value == value else 0) for value in values]
    else:
        form = "number" if raw.values.dtype.kind == "f" else "integer"
    return form, [None if gone else value for value, gone in zip(values, lacking, strict=True)]
