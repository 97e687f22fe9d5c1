"""`skewtree draw`."""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

import skewtree
from skewtree.cli.scoring import rows_to_count
from skewtree.cli.tables import TableOptions, check_output
from skewtree.export.documents import Picture


def draw(
    model: Path,
    data: Path | None = None,
    /,
    *,
    out: Path | None = None,
    view: Literal["leaves", "decisions"] = "leaves",
    max_leaves: int = 32,
    root: int = 0,
    unlabelled: Annotated[bool, Parameter(negative=())] = False,
    table: TableOptions | None = None,
) -> None:
    """Draw a tree as SVG or PNG.

    Parameters
    ----------
    model
        A file that `fit --out` wrote.
    data
        A table whose counts are shown in place of the training rows'.
    out
        An .svg or .png file; SVG on standard output by default.
    view
        `decisions` folds each branch that has one decision throughout.
    max_leaves
        Beyond this many (32 by default), the branches with the fewest rows are folded.
    root
        The node to start from, such as one that was folded.
    unlabelled
        The table has no target, so count only its rows.
    """
    check_output(out, model, data)
    if out:
        Picture.checked_suffix(out)
    loaded = skewtree.load(model)
    X, y, _, counts = rows_to_count(loaded, data, table, not unlabelled)
    picture = loaded.to_svg(X, y, counts=counts, view=view, max_leaves=max_leaves, root=root)
    if out:
        picture.save(out)
    else:
        print(picture, end="")
