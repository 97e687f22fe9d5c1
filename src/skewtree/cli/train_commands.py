"""The commands that start from a table: `fit`, `tune` and `inspect`."""

import dataclasses
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter
from msgspec.structs import replace

import skewtree
from skewtree.cli.guide import GuideOptions, guided
from skewtree.cli.options import (
    ClusterOptions,
    CostOptions,
    FoldOptions,
    MethodOptions,
    cluster_for,
)
from skewtree.cli.tables import (
    ColumnOptions,
    FileOptions,
    TableOptions,
    check_output,
    read_columns,
    read_rows,
)
from skewtree.runtime.errors import SkewtreeError
from skewtree.runtime.extras import dask_backend
from skewtree.runtime.options import typed

DEFAULT_GRID: dict[str, list[Any]] = {
    "criterion": ["entropy", "gini", "dkm", "auc_local"],
    "max_leaves": [4, 8, 16, 32],
    "min_samples_leaf": [5, 20],
}
#: From so many rows, and so many of every class, the estimate comes from one holdout.
_MANY_ROWS, _MANY_OF_EACH = 50_000, 2500
_WHY_ONE_HOLDOUT = (
    "With so many rows of every class, one holdout is sure enough. --cv 5 gives five folds."
)


def fit(
    data: Path,
    /,
    *,
    out: Path | None = None,
    table: TableOptions | None = None,
    columns: ColumnOptions | None = None,
    costs: CostOptions | None = None,
    method: MethodOptions | None = None,
    folds: FoldOptions | None = None,
    guide: GuideOptions | None = None,
    cluster: ClusterOptions | None = None,
) -> None:
    """Fit a tree, print it, and estimate its cost on new rows.

    Parameters
    ----------
    data
        The table, or a folder of Parquet files, which may be larger than memory.
    out
        Where to save the model, as JSON.
    """
    method, folds = method or MethodOptions(), folds or FoldOptions()
    guide = (guide or GuideOptions()).checked(data)
    check_output(out, data, method.test_costs, costs.cost_file if costs else None)
    estimates = folds.scheme.lower() not in ("0", "none")
    cost, usual = (costs or CostOptions()).given(), "tree" if guide.interactive else "auto"
    scheduler, table = cluster.scheduler if cluster else None, table or TableOptions()
    if guide.interactive and scheduler:
        raise SkewtreeError(
            "--interactive cannot be used with --scheduler: it needs the rows here."
        )
    here = guide.interactive or (
        data.is_dir()
        and not scheduler
        and not _suits_dask(method.estimator(cost, None), table, folds)
    )
    with nullcontext() if here else cluster_for(data, cluster, method.jobs) as client:
        lazily = client is not None
        rows = read_rows(data, table, columns, folds=folds.columns, lazily=lazily)
        estimator = method.estimator(cost, rows.kinds, usual)
        if "row_costs" in rows.roles and isinstance(estimator, skewtree.TreeRegressor):
            raise SkewtreeError("--row-cost cannot be used with --method regression.")
        if out:
            check_can_be_saved(estimator)
        if lazily and estimates:  # what the folds would refuse is refused before the fit
            dask_backend().scheme_for_cluster(folds.scheme)
        estimator.fit(rows.X, rows.y, **rows.roles)
        edited = guided(estimator, rows, guide) if guide.interactive else None
        fitted = edited or getattr(estimator, "model_", estimator)  # a baseline has no model
        parts = [fitted.describe()]
        if edited:
            parts.append(
                "Cross-validation cannot repeat your choices, so there is no held-out figure.\n"
                "Test the tree on other rows with `skewtree evaluate`."
            )
        elif estimates:
            from skewtree.evaluation.size_costs import with_held_out_sizes

            by_size = None if folds.cv or folds.group or folds.time else _holdout_for(fitted)
            fitted = with_folds(fitted, by_size or folds.cv) if out else fitted
            if out and lazily:  # a long fit is kept even if the folds are then interrupted
                fitted.save(out)
            held_out = skewtree.cross_validate(
                fitted,
                rows.X,
                rows.y,
                cv=by_size or folds.scheme,
                **rows.roles,
                random_state=estimator.random_state,
                n_jobs=method.jobs,
                progress=None,
            )
            fitted = with_held_out_sizes(fitted, held_out._sizes)
            parts = [fitted.describe(), held_out.summary(brief=True)]
            parts += [_WHY_ONE_HOLDOUT] * bool(by_size)
    if out:
        fitted.save(out)
    print("\n\n".join(parts))


def _holdout_for(fitted: Any) -> str | None:
    """One holdout in place of five folds, for a method that is slow and a table that is large."""
    if not isinstance(fitted, skewtree.Model) or "tradeoff" not in fitted.findings:
        return None
    counts = fitted.tree.counts[0]
    return "holdout:0.2" if counts.sum() >= _MANY_ROWS and counts.min() >= _MANY_OF_EACH else None


def _suits_dask(estimator: Any, table: TableOptions, folds: FoldOptions) -> bool:
    """Whether this fit can leave its rows on Dask workers."""
    return estimator._fits_on_cluster and not (table.count or folds.group or folds.time)


def with_folds(model: "skewtree.Model", cv: str | None) -> "skewtree.Model":
    """The model, recording the folds of its estimate so that a report uses the same."""

    return dataclasses.replace(model, recipe=replace(model.recipe, cv=cv))


def check_can_be_saved(estimator: object) -> None:
    if not hasattr(estimator, "save"):
        raise SkewtreeError(
            f"{type(estimator).__name__} is a baseline to compare against. It has no tree or rules "
            "to save, so leave out --out."
        )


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
        The metric that chooses: cost, accuracy, balanced_accuracy, kappa, auc, average_precision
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
        from skewtree.io.write import write_table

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


def inspect(
    data: Path,
    /,
    *,
    target: str | None = None,
    file: FileOptions | None = None,
    columns: ColumnOptions | None = None,
) -> None:
    """Show how a table was understood: kinds, missing values, classes, IDs and likely leaks.

    Parameters
    ----------
    data
        The table, or `-` for standard input.
    target
        The column to predict, to see its classes and the columns that give it away.
    """
    doubts: list[str] = []
    needed = [target] if target else []
    table, kinds = read_columns(data, file or FileOptions(), columns, needed, doubts=doubts)
    found = skewtree.inspect_table(table, target or table.attrs.get("target"), kinds)
    print(dataclasses.replace(found, doubts=(*doubts, *found.doubts)).summary())
