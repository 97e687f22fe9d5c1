"""`skewtree next-test`."""

import sys
from pathlib import Path

import skewtree
from skewtree.cli.tables import FileOptions


def next_test(
    model: Path,
    data: Path,
    /,
    *,
    unavailable: list[str] | None = None,
    file: FileOptions | None = None,
) -> None:
    """Say, for each partly filled row, which test to order next and what it costs.

    Parameters
    ----------
    model
        A file that `fit --out` wrote.
    data
        A table in which a column that is absent, or an empty cell, has not been tested.
    unavailable
        A test that cannot be had. Rows go on as they would with a missing value.
    """
    from skewtree.data.writing import write_csv

    loaded = skewtree.load(model)
    table = skewtree.read_table(data, schema=loaded.schema, **(file or FileOptions()).given())
    write_csv([loaded.next_tests(table, unavailable or ())], sys.stdout)
