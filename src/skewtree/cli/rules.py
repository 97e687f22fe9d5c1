"""`skewtree rules`."""

import sys
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

import skewtree
from skewtree.cli.scoring import rows_to_count, write_frames
from skewtree.cli.tables import TableOptions, check_output


def rules(
    model: Path,
    data: Path | None = None,
    /,
    *,
    out: Path | None = None,
    view: Literal["leaves", "decisions"] = "leaves",
    unlabelled: Annotated[bool, Parameter(negative=())] = False,
    table: TableOptions | None = None,
) -> None:
    """List a tree's or a rule set's rules, with their counts and measures.

    Parameters
    ----------
    model
        A file that `fit --out` wrote.
    data
        A table to measure the rules on, in place of the training rows.
    out
        A .csv, .tsv, .xlsx or .parquet file with every measure. Without it, a terminal shows the
        rules in words, and a pipe gets CSV.
    view
        `decisions` merges leaves that lead to the same action.
    unlabelled
        The table has no target, so count only its rows.
    """
    from skewtree.explanation.rules import rule_text

    check_output(out, model, data)
    loaded = skewtree.load(model)
    X, y, weights, counts = rows_to_count(loaded, data, table, not unlabelled)
    frame = loaded.rules(X, y, weights, counts=counts, view=view)
    if out is None and sys.stdout.isatty():
        print(rule_text(frame, loaded))
    else:
        write_frames([frame], out)
