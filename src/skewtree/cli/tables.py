"""The options that describe a table, and reading and writing tables for the commands."""

import contextlib
import csv
import dataclasses
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

from cyclopts import Group, Parameter

import skewtree
from skewtree.data.schema import Column, Schema
from skewtree.io.companions import files_read
from skewtree.runtime.errors import SkewtreeError, listing, notify
from skewtree.runtime.extras import dask_backend

if TYPE_CHECKING:
    import pandas as pd

    from skewtree import Model


GROUP = Group("Table", sort_key=1)


_FILE = Parameter(group=Group("File (only where it is ambiguous)", sort_key=9))
_OPTION_OF = {
    "sample_weight": "--weight",
    "row_costs": "--row-cost",
    "counts": "--count",
    "groups": "--group",
    "times": "--time",
}


@Parameter(name="*", group=GROUP)
@dataclasses.dataclass(kw_only=True)
class FileOptions:
    """
    Parameters
    ----------
    sheet
        A sheet's name or number. Repeat it to join the rows of several.
    header
        The number of the row that holds the column names, or `none`.
    skip_row
        The number of a row to leave out, such as a row of units.
    skip_uneven
        Leave out rows that have too many or too few cells.
    keep_footer
        Read the last rows as data even if they look like totals or notes.
    delimiter
        One character, `tab` or `space`.
    encoding
        Such as utf-8, utf-16 or cp1250.
    decimal
        The decimal mark: `.` or `,`.
    date_order
        `dmy` or `mdy`.
    first_year
        A two-digit year is one of the hundred from this one.
    na
        A word or code that means missing, beyond the usual ones such as `?` and `NA`. With a
        column's name, as in `income=-999`, it does so only there.
    same_unit
        A column whose numbers are taken as they stand, whatever unit they or the model have.
    not_na
        One of the usual words for missing that is a level here.
    spellings
        `merge` or `keep` levels that differ only in spelling, such as `Very Low` and `very_low`.
    """

    sheet: Annotated[list[str] | None, _FILE] = None
    header: Annotated[str | None, _FILE] = None
    skip_row: Annotated[list[int] | None, _FILE] = None
    skip_uneven: Annotated[bool, _FILE, Parameter(negative=())] = False
    keep_footer: Annotated[bool, _FILE, Parameter(negative=())] = False
    delimiter: Annotated[str | None, _FILE] = None
    encoding: Annotated[str | None, _FILE] = None
    decimal: Annotated[str | None, _FILE] = None
    date_order: Annotated[str | None, _FILE] = None
    first_year: Annotated[int | None, _FILE] = None
    na: Annotated[list[str] | None, _FILE, Parameter(allow_leading_hyphen=True)] = None
    same_unit: Annotated[list[str] | None, _FILE] = None
    not_na: Annotated[list[str] | None, _FILE] = None
    spellings: Annotated[str | None, _FILE] = None

    def given(self) -> dict[str, Any]:
        """The keywords for `read_table`."""
        given = {field.name: getattr(self, field.name) for field in dataclasses.fields(FileOptions)}
        given["skip_rows"] = given.pop("skip_row")
        if self.header is not None and self.header.isdecimal():
            given["header"] = int(self.header)
        elif self.header is not None and self.header.lower() == "none":
            given["header"] = False
        return {name: value for name, value in given.items() if value is not None}


@Parameter(name="*", group=GROUP)
@dataclasses.dataclass(kw_only=True)
class TableOptions(FileOptions):
    """
    Parameters
    ----------
    target
        The column to predict.
    weight
        A column of row weights. Only their ratios matter.
    count
        A column with the number of identical cases that each row stands for.
    row_cost
        `PREDICTION COLUMN`: the column that holds each row's cost of that prediction. Give one for
        every class.
    """

    target: str | None = None
    weight: str | None = None
    count: str | None = None
    row_cost: Annotated[list[tuple[str, str]] | None, Parameter(allow_leading_hyphen=True)] = None


@Parameter(name="*", group=GROUP)
@dataclasses.dataclass(kw_only=True)
class ColumnOptions:
    """
    Parameters
    ----------
    kind
        `COLUMN KIND`: numeric, nominal, ordinal, boolean, date or ignore.
    order
        `COLUMN LOW,MIDDLE,HIGH`: the levels of an ordinal column, in order.
    keep
        A column that the tree may use; the others are then not read.
    drop
        A column that the tree must not use.
    """

    kind: list[tuple[str, str]] | None = None
    order: Annotated[list[tuple[str, str]] | None, Parameter(allow_leading_hyphen=True)] = None
    keep: list[str] | None = None
    drop: list[str] | None = None


class LabelledTable(NamedTuple):
    X: "pd.DataFrame"
    y: "pd.Series"
    #: The other arguments of `fit`, as keywords: those that are given.
    roles: dict[str, Any]
    #: For the estimator's `column_kinds`.
    kinds: dict[str, Any] | None
    #: Further columns that were asked for, by name.
    others: Mapping[str, Any] = {}


def _read(path: Path, lazily: bool, doubts: list[str] | None = None, **options: Any) -> Any:
    if doubts is not None:
        from skewtree.io.read import read_despite_doubts

        table, doubts[:] = read_despite_doubts(path, **options)
        return table
    if not lazily:
        return skewtree.read_table(path, **options)
    return dask_backend().read_lazily(path, **options)


def read_columns(
    path: Path,
    file: FileOptions,
    columns: ColumnOptions | None,
    needed: list[str],
    lazily: bool = False,
    doubts: list[str] | None = None,
) -> tuple["pd.DataFrame", dict[str, Any]]:
    """Read the chosen columns and those `needed` for roles. Returns the table and the given kinds.

    If `doubts` is a list, ambiguities are appended to it instead of raising an error.
    """
    from skewtree.data.words import find_name

    columns = columns or ColumnOptions()
    kinds: dict[str, Any] = dict(columns.kind or ())
    for name, levels in columns.order or ():
        kinds[name] = [level.strip() for level in next(csv.reader([levels], skipinitialspace=True))]
    table = _read(
        path,
        lazily,
        doubts,
        kinds=kinds,
        columns=columns.keep and [*columns.keep, *needed],
        drop=[name for name in columns.drop or () if find_name(name, needed) is None],
        **file.given(),
    )
    found = {find_name(name, list(table)): kind for name, kind in kinds.items()}

    def kind_of(name: str) -> Any:
        """Read from text, a column has the given order of levels in its type."""
        in_type = getattr(table[name].dtype, "ordered", False) and not lazily
        return "ordinal" if in_type and not isinstance(found[name], str) else found[name]

    return table, {name: kind_of(name) for name in found if name is not None}


def _read_for_model(
    path: Path,
    file: FileOptions,
    model: "Model",
    target: str | None,
    needed: list[str],
    recorded: list[str],
    refit: bool,
    lazily: bool,
) -> "pd.DataFrame":
    """Only the columns that matter, with the target's labels spelled as the model's are.

    The `recorded` ones are read if the file has them.
    """

    schema, labels = model.schema, tuple(model.classes.tolist())
    if not schema.named:
        return _read(path, lazily, **file.given())
    used = [schema.columns[i].name for i in (schema.usable if refit else model.tree.used_columns)]
    if target and labels and isinstance(labels[0], str):
        schema = Schema((*schema.columns, Column(target, "nominal", labels)))
    wanted = {"columns": [*used, *needed], "optional_columns": recorded}
    return _read(path, lazily, schema=schema, **wanted, **file.given())


def read_rows(
    path: Path,
    options: TableOptions,
    columns: ColumnOptions | None = None,
    model: "Model | None" = None,
    folds: Mapping[str, str | None] | None = None,
    refit: bool = False,
    lazily: bool = False,
    also: Sequence[str] = (),
) -> LabelledTable:
    """A labelled table. Columns with another role, such as those in `folds`, are kept out of `X`.

    With a model, `X` has the columns that its tree uses, or for a `refit` all that it could have. A
    role that no option gives goes to the column that had it in the model's fit, if that is there.
    Read `lazily`, the rows are Dask collections. The columns in `also` are read in any case.
    """
    from skewtree.data.words import column_named, find_name

    target = options.target or (model.target if model else None)
    named: dict[str, Any] = {
        "sample_weight": options.weight,
        "row_costs": dict(options.row_cost or ()) or None,
        "counts": options.count,
        **(folds or {}),
    }
    roles = model.recipe.roles.given if model else {}
    recorded = {role: roles[role] for role in named if roles.get(role) and named[role] is None}
    named = {role: name for role, name in named.items() if name is not None}
    needed = [*([] if target is None else [target]), *_names(named.values()), *also]
    kinds: dict[str, Any] = {}
    if model:
        optional = _names(recorded.values())
        table = _read_for_model(path, options, model, target, needed, optional, refit, lazily)
    else:
        table, kinds = read_columns(path, options, columns, needed, lazily)
    if not lazily and "weight" in table.attrs:
        named.setdefault("sample_weight", table.attrs["weight"])
    for role, name in recorded.items():
        if all(find_name(each, list(table)) for each in _names([name])):
            notify(f"{_OPTION_OF[role]} is taken from {listing(_names([name]))}, as in the fit.")
            named[role] = name
    taken: list[str] = []

    def take(name: Any, option: str) -> Any:
        if isinstance(name, dict):
            return {label: take(each, option) for label, each in name.items()}
        taken.append(column_named(name, list(table), option))
        return table[taken[-1]]

    if (target := target or (None if lazily else table.attrs.get("target"))) is None:
        raise SkewtreeError(
            f"Name the column to predict with --target. {path} has {listing(table.columns, 30)}."
        )
    y = take(target, "--target")
    roles = {role: take(name, _OPTION_OF[role]) for role, name in named.items()}
    kinds = {name: kind for name, kind in kinds.items() if name not in taken}
    X = table if model and model.schema.named else table.drop(columns=taken)
    others = {name: table[column_named(name, list(table), "An option")] for name in also}
    return LabelledTable(X, y, roles, kinds or None, others)


def _names(roles: Iterable[Any]) -> list[str]:
    """The columns of some roles. Row costs have one for each class."""
    return [name for own in roles for name in (own.values() if isinstance(own, dict) else [own])]


def check_output(output: Path | None, *inputs: Path | None) -> None:
    """Refuse, before any work, an output that cannot be written or that would replace an input."""
    if output is None:
        return
    if output.is_dir() or not output.parent.is_dir():
        cause = "it is a folder" if output.is_dir() else "its folder does not exist"
        raise SkewtreeError(f"Cannot write {output}: {cause}.")
    paths = [each for given in inputs if given for each in files_read(given)]
    for path in paths if output.is_file() else ():
        with contextlib.suppress(OSError):  # an input that is not there is reported when read
            read = os.fstat(sys.stdin.fileno()) if str(path) == "-" else path.stat()
            if os.path.samestat(read, output.stat()):
                raise SkewtreeError(
                    f"{output} is an input of this command. Choose another output file."
                )


def feature_chunks(
    model: "skewtree.Model",
    data: Path,
    file: FileOptions | None,
    keep: Iterable[str] = (),
    numbers: Sequence[str] = (),
) -> Iterator[Any]:
    """The columns that a model reads, and those to `keep` with any `numbers`, in parts."""
    from skewtree.data.schema import Column
    from skewtree.io.read import read_chunks

    schema, options = model.schema, (file or FileOptions()).given()
    used = list(model.tree.used_columns if schema.named else range(len(schema.columns)))
    known = {column.name: column for column in schema.columns if column.kind == "numeric"}
    others = [known.get(name, Column(name, "numeric")) for name in numbers]
    return read_chunks(data, schema, used, list(keep), others, numbers, **options)


def write_scored(
    model: "skewtree.Model",
    score: Callable[[Any], Any],
    data: Path,
    file: FileOptions | None,
    keep: list[str] | None,
    out: Path | None,
    client: Any = None,
) -> None:
    """With a Dask `client`, its workers read and score the rows."""
    from skewtree.data.changes import one_notice_of_changes

    scored = partial(_scored, model, score, file, keep or [])
    with one_notice_of_changes():
        if client is None:
            write_frames(scored(data), out)
        else:
            in_the_way = out is None and sys.stdout.isatty()
            write_frames(
                dask_backend().each_piece(client, data, scored, False if in_the_way else None), out
            )


def _scored(
    model: "skewtree.Model",
    score: Callable[[Any], Any],
    file: FileOptions | None,
    keep: list[str],
    data: Any,
) -> Iterator[Any]:
    for features, kept in feature_chunks(model, data, file, keep):
        results = score(features)
        if clashes := [name for name in kept if name in results]:
            raise SkewtreeError(
                f"--keep {listing(clashes)} would clash with the output's own columns. "
                "Rename it in the table."
            )
        yield kept.join(results) if keep else results


def write_frames(frames: Iterable[Any], out: Path | None) -> None:
    from skewtree.io.write import write_csv, write_table

    if out is None:
        write_csv(frames, sys.stdout)
    else:
        write_table(frames, out)


def features(model: "skewtree.Model", data: Path, file: FileOptions | None) -> Any:
    import pandas as pd

    return pd.concat([chunk for chunk, _ in feature_chunks(model, data, file)], ignore_index=True)


def rows_to_count(
    model: "skewtree.Model", data: Path | None, table: TableOptions | None, labelled: bool
) -> tuple[Any, Any, Any, Any]:
    """X, y, the weights and the counts, each None where there is none."""
    if data is None:
        return None, None, None, None
    if not labelled:
        return features(model, data, table), None, None, None
    rows = read_rows(data, table or TableOptions(), model=model)
    return rows.X, rows.y, rows.roles.get("sample_weight"), rows.roles.get("counts")
