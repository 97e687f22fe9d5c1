"""`skewtree predict`."""

from pathlib import Path

import skewtree
from skewtree.cli.cluster import ClusterOptions, cluster_for
from skewtree.cli.scoring import write_scored
from skewtree.cli.tables import FileOptions, check_output


def predict(
    model: Path,
    data: Path,
    /,
    *,
    out: Path | None = None,
    keep: list[str] | None = None,
    file: FileOptions | None = None,
    cluster: ClusterOptions | None = None,
) -> None:
    """Write each row's decision, leaf and probabilities, in the order of the table.

    Parameters
    ----------
    model
        A file that `fit --out` wrote.
    data
        A table with the columns that the tree uses, a folder of Parquet files, or `-` for standard
        input.
    out
        A .csv, .tsv, .xlsx or .parquet file; CSV on standard output by default.
    keep
        A column to copy to the output, such as an ID.
    """
    check_output(out, model, data)
    loaded = skewtree.load(model)
    with cluster_for(data, cluster) as client:
        write_scored(loaded, loaded.predict_frame, data, file, keep, out, client)
