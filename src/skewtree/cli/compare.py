"""`skewtree compare`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import skewtree
from skewtree.cli.cluster import ClusterOptions, cluster_for
from skewtree.cli.folds import FoldOptions
from skewtree.cli.prices import CostOptions
from skewtree.cli.tables import ColumnOptions, TableOptions, check_output, read_rows
from skewtree.export.figures import picture_format
from skewtree.runtime.errors import SkewtreeError

_TABLES = (".csv", ".tsv", ".xlsx", ".parquet")


def compare(
    data: Path,
    /,
    *,
    method: Annotated[list[str] | None, Parameter(consume_multiple=True)] = None,
    out: Path | None = None,
    plot: Path | None = None,
    decision: str = "min_cost",
    risk: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None,
    jobs: int | None = None,
    seed: int = 0,
    table: TableOptions | None = None,
    columns: ColumnOptions | None = None,
    costs: CostOptions | None = None,
    folds: FoldOptions | None = None,
    cluster: ClusterOptions | None = None,
) -> None:
    """Rank trees, rule sets and other classifiers by cost, on the same folds.

    Parameters
    ----------
    data
        The table, or a folder of Parquet files. It must fit in memory.
    method
        The methods, named as for `fit`, or `all`. By default: auto, tree, tree_rules, one_r,
        naive_bayes, logistic, forest and boosting. A method may have settings, as in
        `tree:max_leaves=8` or `knn:k=5`. A scikit-learn classifier goes by its name, such as SVC.
    out
        Where to save the table: CSV, TSV, xlsx or Parquet.
    plot
        Where to draw the ranking: PNG, SVG or PDF.
    decision
        How every method decides, as for `fit`.
    risk
        The class that matters.
    jobs
        Processes; all cores by default.
    seed
        Seeds the folds and the methods.
    """
    folds = folds or FoldOptions()
    for output in (out, plot):
        check_output(output, data, costs.cost_file if costs else None)
    if out and out.suffix.lower() not in _TABLES:
        raise SkewtreeError(f"--out must end in one of {', '.join(_TABLES)}, not {out}.")
    if plot and not picture_format(plot):
        raise SkewtreeError(f"--plot must end in .png, .svg or .pdf, not {plot}.")
    with cluster_for(data, cluster, jobs) as client:
        rows = read_rows(
            data, table or TableOptions(), columns, folds=folds.columns, lazily=data.is_dir()
        )
        comparison = skewtree.compare(
            method,
            rows.X,
            rows.y,
            cv=folds.scheme,
            **rows.roles,
            cost=(costs or CostOptions()).given(),
            decision=decision,
            risk=risk,
            column_kinds=rows.kinds,
            random_state=seed,
            n_jobs=jobs,
            client=client,
        )
    print(comparison.summary())
    for output in filter(None, (out, plot)):
        comparison.save(output)
