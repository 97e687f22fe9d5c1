"""`skewtree resize`."""

from pathlib import Path

import skewtree
from skewtree.cli.tables import check_output


def resize(model: Path, /, *, leaves: int, out: Path | None = None) -> None:
    """Pick another size from an automatic model's trade-off, without refitting.

    Parameters
    ----------
    model
        A file that `fit --out` wrote.
    leaves
        The most leaves that the tree may have.
    out
        Where to save the resized model.
    """
    check_output(out, model)
    resized = skewtree.load(model).with_leaves(leaves)
    if out:
        resized.save(out)
    print(resized.describe())
