"""`skewtree fit`."""

import dataclasses
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import skewtree
from skewtree.cli.cluster import ClusterOptions, cluster_for
from skewtree.cli.folds import FoldOptions
from skewtree.cli.guiding import GuideOptions, guided
from skewtree.cli.methods import MethodOptions
from skewtree.cli.prices import CostOptions
from skewtree.cli.tables import ColumnOptions, TableOptions, check_output, read_rows
from skewtree.runtime.errors import SkewtreeError
from skewtree.runtime.extras import dask_backend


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
            fitted = with_folds(fitted, folds.cv) if out else fitted
            if out and lazily:  # a long fit is kept even if the folds are then interrupted
                fitted.save(out)
            held_out = skewtree.cross_validate(
                fitted,
                rows.X,
                rows.y,
                cv=folds.scheme,
                **rows.roles,
                random_state=estimator.random_state,
                n_jobs=method.jobs,
                progress=None,
            )
            parts.append(held_out.summary(brief=True))
    if out:
        fitted.save(out)
    print("\n\n".join(parts))


def _suits_dask(estimator: Any, table: TableOptions, folds: FoldOptions) -> bool:
    return estimator._fits_on_cluster and not (table.count or folds.group or folds.time)


def with_folds(model: "skewtree.Model", cv: str | None) -> "skewtree.Model":
    """The model, recording the folds of its estimate so that a report uses the same."""
    from msgspec.structs import replace

    return dataclasses.replace(model, recipe=replace(model.recipe, cv=cv))


def check_can_be_saved(estimator: object) -> None:
    if not hasattr(estimator, "save"):
        raise SkewtreeError(
            f"{type(estimator).__name__} is a baseline to compare against. It has no tree or rules "
            "to save, so leave out --out."
        )
