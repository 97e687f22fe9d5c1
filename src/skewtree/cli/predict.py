"""`skewtree predict`."""

import sys
from pathlib import Path

import skewtree
from skewtree.cli.tables import check_output
from skewtree.runtime.writing import replacing


def predict(model: Path, data: Path, /, *, out: Path | None = None) -> None:
    """Write each row's decision, leaf and probabilities as CSV, in the order of the table.

    Parameters
    ----------
    model
        A file that `fit --out` wrote.
    data
        A table with the columns that the tree uses.
    out
        Where to write; standard output by default.
    """
    check_output(out, model, data)
    loaded = skewtree.load(model)
    scored = loaded.predict_frame(skewtree.read_table(data, schema=loaded.schema))
    if out is None:
        scored.to_csv(sys.stdout, index=False)
        return
    with replacing(out) as stream:
        scored.to_csv(stream, index=False)
