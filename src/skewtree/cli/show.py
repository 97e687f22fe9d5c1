"""`skewtree show`."""

from pathlib import Path

import skewtree
from skewtree.runtime.errors import notify
from skewtree.tree.wording import printable


def show(model: Path, /) -> None:
    """Print a saved model: its costs, its tree or rules, and why a tree is no larger.

    Parameters
    ----------
    model
        A file that `fit --out` wrote.
    """
    loaded = skewtree.load(model)
    for notice in loaded.notices:
        notify(printable(notice))
    print(loaded.describe())
