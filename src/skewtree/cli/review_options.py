"""The options `--against` and `--by`, and reading a table with the columns that they name."""

import dataclasses
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Group, Parameter

import skewtree
from skewtree.cli.tables import ColumnOptions, LabelledTable, TableOptions, features, read_rows
from skewtree.data.schema import spelling
from skewtree.runtime.errors import SkewtreeError

if TYPE_CHECKING:
    from skewtree import Model

_Pairs = Annotated[list[tuple[str, str]] | None, Parameter(allow_leading_hyphen=True)]


@Parameter(name="*", group=Group("Review", sort_key=6))
@dataclasses.dataclass(kw_only=True)
class ReviewOptions:
    """
    Parameters
    ----------
    against
        The present policy: a column with its decisions, or a model's .json file. Gives the saving
        over it, and the swap sets.
    against_as
        `VALUE DECISION`: which of the model's decisions a value of that column means.
    by
        A column that divides the rows into segments. The model need not use it. Repeat it for
        several.
    reference
        `COLUMN SEGMENT`: the segment that the others are compared with; the largest by default.
    """

    against: str | None = None
    against_as: _Pairs = None
    by: list[str] | None = None
    reference: _Pairs = None

    @property
    def model_file(self) -> Path | None:
        """The file that `against` names, unless it names a column."""
        path = Path(self.against or "")
        return path if path.suffix.lower() == ".json" or path.is_file() else None

    def read(
        self,
        path: Path,
        table: TableOptions,
        columns: ColumnOptions | None = None,
        model: "Model | None" = None,
        folds: Mapping[str, str | None] | None = None,
        refit: bool = False,
        lazily: bool = False,
    ) -> tuple[LabelledTable, dict[str, Any]]:
        """`read_rows`, and the keywords `against`, `by` and `reference` for those rows."""
        from skewtree.data.words import find_name

        file, by = self.model_file, self.by or []
        column = None if file else self.against
        if self.against_as and not column:
            raise SkewtreeError("--against-as needs --against with a column.")
        also = [*by, *([column] if column else [])]
        rows = read_rows(path, table, columns, model, folds, refit, lazily, also)
        asked: dict[str, Any] = {"by": {name: rows.others[name] for name in by} or None}
        asked["reference"] = dict(self.reference or ()) or None
        if column:
            meanings, given = dict(self.against_as or ()), rows.others[column]
            if meanings and not lazily:
                given = given.astype(object).map(
                    lambda v: meanings.get(spelling(v), spelling(v)), "ignore"
                )
            asked["against"] = given
        elif file:
            asked["against"] = present = skewtree.load(file)
            if not lazily:  # it reads its columns in its own way, and may use others
                from skewtree.evaluation.review import Applied

                asked["against"] = Applied(present, features(present, path, table))
        if model is not None and model.schema.named:
            return rows, asked

        def is_unwanted(name: str) -> bool:
            if model is not None:
                return name not in model.schema.names
            keep, drop = (columns.keep, columns.drop or []) if columns else (None, [])
            is_left_out = keep is not None and find_name(name, keep) is None
            return is_left_out or find_name(name, [*drop, *also[len(by) :]]) is not None

        unwanted = {own.name for own in rows.others.values() if is_unwanted(own.name)}
        if not (unwanted := unwanted & set(rows.X.columns)):
            return rows, asked
        kinds = {name: kind for name, kind in (rows.kinds or {}).items() if name not in unwanted}
        return rows._replace(X=rows.X.drop(columns=list(unwanted)), kinds=kinds or None), asked
