"""The options that say what a table's columns are for, and reading a table by them."""

import dataclasses
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

from cyclopts import Group, Parameter

import skewtree
from skewtree.runtime.errors import SkewtreeError, listing, suggestion

if TYPE_CHECKING:
    import pandas as pd

    from skewtree import Model

GROUP = Group("Table", sort_key=1)


@Parameter(name="*", group=GROUP)
@dataclasses.dataclass(kw_only=True)
class TableOptions:
    """
    Parameters
    ----------
    target
        The column to predict.
    weight
        A column of row weights.
    row_cost
        `PREDICTION COLUMN`: the column that holds each row's cost of that prediction. Give one for
        every class.
    """

    target: str | None = None
    weight: str | None = None
    row_cost: Annotated[list[tuple[str, str]] | None, Parameter(allow_leading_hyphen=True)] = None


@Parameter(name="*", group=GROUP)
@dataclasses.dataclass(kw_only=True)
class ColumnOptions:
    """
    Parameters
    ----------
    kind
        `COLUMN KIND`: numeric, nominal, ordinal, boolean, date or ignore.
    drop
        A column that the tree must not use.
    """

    kind: list[tuple[str, str]] | None = None
    drop: list[str] | None = None


class Rows(NamedTuple):
    X: "pd.DataFrame"
    y: "pd.Series"
    #: `sample_weight` and `row_costs`.
    extras: dict[str, Any]
    #: For the estimator's `column_kinds`.
    kinds: dict[str, Any] | None
    #: The columns asked for in `aside`, by option.
    aside: dict[str, Any]


def read_rows(
    path: Path,
    options: TableOptions,
    columns: ColumnOptions | None = None,
    model: "Model | None" = None,
    aside: dict[str, str | None] | None = None,
) -> Rows:
    """A labelled table. Columns with another job, and those in `aside`, are kept out of `X`."""
    table = skewtree.read_table(path, schema=model.schema if model else None)
    taken: list[str] = []

    def name_of(name: str, option: str) -> str:
        if name not in table.columns:
            raise SkewtreeError(
                f"{option} names the column {name!r}, which {path} lacks."
                f"{suggestion(name, table.columns)} Its columns are {listing(table.columns, 30)}."
            )
        return name

    def take(name: str | None, option: str) -> Any:
        if name is None:
            return None
        taken.append(name_of(name, option))
        return table[taken[-1]]

    target = options.target or (model.target if model else None)
    if target is None:
        raise SkewtreeError(
            f"Name the column to predict with --target. {path} has {listing(table.columns, 30)}."
        )
    y = take(target, "--target")
    row_costs = {label: take(name, "--row-cost") for label, name in options.row_cost or ()}
    extras = {"sample_weight": take(options.weight, "--weight"), "row_costs": row_costs or None}
    others = {option: take(name, option) for option, name in (aside or {}).items()}
    columns = columns or ColumnOptions()
    taken += [name_of(name, "--drop") for name in columns.drop or ()]
    kinds = {name_of(name, "--kind"): kind for name, kind in columns.kind or ()}
    kinds = {name: kind for name, kind in kinds.items() if name not in taken}
    return Rows(table if model else table.drop(columns=taken), y, extras, kinds or None, others)


def check_output(output: Path | None, *inputs: Path | None) -> None:
    """Refuse, before any work, an output that cannot be written or that would replace an input."""
    if output is None:
        return
    if output.is_dir() or not output.parent.is_dir():
        cause = "it is a folder" if output.is_dir() else "its folder does not exist"
        raise SkewtreeError(f"Cannot write {output}: {cause}.")
    if output.is_file() and any(
        path and path.exists() and output.samefile(path) for path in inputs
    ):
        raise SkewtreeError(f"{output} is an input of this command. Choose another output file.")
