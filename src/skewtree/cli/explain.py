"""`skewtree explain`."""

from pathlib import Path
from typing import Any

import skewtree
from skewtree.cli.scoring import write_scored
from skewtree.cli.tables import FileOptions, check_output


def explain(
    model: Path,
    data: Path,
    /,
    *,
    out: Path | None = None,
    keep: list[str] | None = None,
    top: int | None = None,
    risk: str | None = None,
    file: FileOptions | None = None,
) -> None:
    """Write each row's rule, expected costs, ranked reasons, and what would change its decision.

    Parameters
    ----------
    model
        A file that `fit --out` wrote.
    data
        A table with the columns that the tree uses, or `-` for standard input.
    out
        A .csv, .tsv, .xlsx or .parquet file; CSV on standard output by default.
    keep
        A column to copy to the output, such as an ID.
    top
        The most reasons to give for a row; all by default.
    risk
        The class whose probability the effects measure.
    """
    check_output(out, model, data)
    loaded = skewtree.load(model)

    def reasons(rows: Any) -> Any:
        """As plain text, since each part of a long table has its own categories."""
        frame = loaded.explain(rows, top=top, risk=risk)
        return frame.astype(dict.fromkeys(frame.select_dtypes("category"), "string"))

    write_scored(loaded, reasons, data, file, keep, out)
