"""`skewtree report`."""

from pathlib import Path
from typing import Any

import skewtree
from skewtree.cli.folds import FoldOptions
from skewtree.cli.tables import LabelledTable, TableOptions, check_output, read_rows
from skewtree.export.documents import Page


def report(
    model: Path,
    data: Path | None = None,
    /,
    *,
    out: Path,
    test: Path | None = None,
    title: str | None = None,
    refits: int | None = None,
    table: TableOptions | None = None,
    folds: FoldOptions | None = None,
) -> None:
    """Write one HTML page on a model: its saving, tree, rules, errors and stability.

    Parameters
    ----------
    model
        A file that `fit --out` wrote.
    data
        The table that it was fitted on. Its weights, counts, row costs, groups, times and folds are
        those of the fit, unless options give others.
    out
        An .html file.
    test
        A table that it has not seen. Without one, the held-out figures are cross-validated.
    title
        The page's heading.
    refits
        The number of bootstrap refits. By default it is 3 to 100, by the table's size.
    """
    check_output(out, model, data, test)
    Page.checked_suffix(out)
    loaded, table, folds = skewtree.load(model), table or TableOptions(), folds or FoldOptions()
    train = read_rows(data, table, None, loaded, folds.columns, refit=True) if data else None
    held = read_rows(test, table, None, loaded, {"groups": None}) if test else None
    loaded.report(_given(train), _given(held), title=title, refits=refits, cv=folds.cv).save(out)


def _given(rows: LabelledTable | None) -> Any:
    from skewtree.data.dataset import Dataset

    return rows and Dataset(rows.X, rows.y, **rows.roles)
