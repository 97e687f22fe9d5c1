"""`skewtree tune`."""

from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

import skewtree
from skewtree.cli.cluster import ClusterOptions, cluster_for
from skewtree.cli.fit import check_can_be_saved, with_folds
from skewtree.cli.folds import FoldOptions
from skewtree.cli.methods import MethodOptions
from skewtree.cli.prices import CostOptions
from skewtree.cli.tables import ColumnOptions, TableOptions, check_output, read_rows
from skewtree.runtime.errors import SkewtreeError
from skewtree.runtime.words import typed

DEFAULT_GRID: dict[str, list[Any]] = {
    "criterion": ["entropy", "gini", "dkm", "auc_local"],
    "max_leaves": [4, 8, 16, 32],
    "min_samples_leaf": [5, 20],
}


def tune(
    data: Path,
    /,
    *,
    grid: Annotated[list[str] | None, Parameter(consume_multiple=True)] = None,
    by: str = "cost",
    outer: str = "5",
    out: Path | None = None,
    results: Path | None = None,
    table: TableOptions | None = None,
    columns: ColumnOptions | None = None,
    costs: CostOptions | None = None,
    method: MethodOptions | None = None,
    folds: FoldOptions | None = None,
    cluster: ClusterOptions | None = None,
) -> None:
    """Search settings by cross-validation, and estimate the winner's cost on other folds.

    Parameters
    ----------
    data
        The table, or a folder of Parquet files. It must fit in memory.
    grid
        `NAME=VALUE VALUE ...` for each parameter, as in `--grid max_depth=2 4 6 criterion=gini
        renyi:2`. By default, four leaf budgets, two leaf sizes and four criteria. A published
        method, --gain-ratio or --nominal keeps to one criterion.
    by
        The figure that chooses: cost, accuracy, balanced_accuracy, kappa, auc, average_precision
        or brier.
    outer
        The folds that estimate, written as for `--cv`; the search is repeated inside each. `none`
        skips the estimate.
    out
        Where to save the refitted winner.
    results
        Where to save the whole table of results: CSV, xlsx or Parquet.
    """
    method, folds = method or MethodOptions(), folds or FoldOptions()
    check_output(out, data, method.test_costs, costs.cost_file if costs else None)
    check_output(results, data, method.test_costs, costs.cost_file if costs else None)
    if out and results and out.resolve() == results.resolve():
        raise SkewtreeError("--out and --results must be different files.")
    with cluster_for(data, cluster, method.jobs) as client:
        rows = read_rows(
            data, table or TableOptions(), columns, folds=folds.columns, lazily=data.is_dir()
        )
        estimator = method.estimator((costs or CostOptions()).given(), rows.kinds, usual="tree")
        if out:
            check_can_be_saved(estimator)
        free = [
            name
            for name in DEFAULT_GRID
            if getattr(method, name) is None and hasattr(estimator, name)
        ]
        if method.method not in (None, "tree") or method.gain_ratio or method.nominal:
            # A published method is its criterion, and these options do not go with every criterion.
            free = [name for name in free if name != "criterion"]
        tuning = skewtree.tune(
            estimator,
            parse_grid(grid) if grid else {name: DEFAULT_GRID[name] for name in free},
            rows.X,
            rows.y,
            cv=folds.scheme,
            **rows.roles,
            outer=typed(outer),
            by=by,
            random_state=method.seed,
            client=client,
        )
    if results:
        from skewtree.data.writing import write_table

        settings = tuning.table.columns[:-3]
        write_table(tuning.table.astype(dict.fromkeys(settings, str)), results)
    if out:
        has_own_folds = typed(outer) not in (None, 5)
        with_folds(tuning.best_estimator.model_, outer if has_own_folds else None).save(out)
    print(f"{tuning.best_estimator.describe()}\n\n{tuning.summary()}")


def parse_grid(words: list[str]) -> dict[str, list[Any]]:
    grid: dict[str, list[Any]] = {}
    for word in words:
        name, equals, value = word.partition("=")
        if equals:
            values = grid.setdefault(name.replace("-", "_"), [])
        elif not grid:
            raise SkewtreeError(f"--grid must start with NAME=VALUE, not {word!r}.")
        values.append(typed(value if equals else word))
    return grid
