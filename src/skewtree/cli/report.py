"""`skewtree report`."""

from pathlib import Path
from typing import Any

import skewtree
from skewtree.cli.folds import FoldOptions
from skewtree.cli.tables import Rows, TableOptions, check_output, read_rows
from skewtree.runtime.errors import SkewtreeError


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
        The table that it was fitted on.
    out
        An .html file.
    test
        A table that it has not seen. Without one, the held-out figures are cross-validated.
    title
        The page's heading.
    refits
        The number of bootstrap refits, with every fold fitted too. By default there are as many of
        both as take about five seconds.
    """
    check_output(out, model, data, test)
    if out.suffix.lower() not in ("", ".html", ".htm"):
        raise SkewtreeError(f"The report is HTML, so --out must end in .html, not {out.suffix}.")
    loaded, table, folds = skewtree.load(model), table or TableOptions(), folds or FoldOptions()
    train = read_rows(data, table, model=loaded, aside=folds.columns, refit=True) if data else None
    held = read_rows(test, table, model=loaded) if test else None
    splitting = folds.arguments(train) if train else {}
    options = {name: splitting[name] for name in ("cv", "groups", "times") if train}
    loaded.report(_given(train), _given(held), title=title, refits=refits, **options).save(out)


def _given(rows: Rows | None) -> Any:
    return rows and (rows.X, rows.y, rows.extras["sample_weight"], rows.extras["row_costs"])
