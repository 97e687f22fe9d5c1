"""`skewtree fit`."""

from contextlib import nullcontext
from pathlib import Path

import skewtree
from skewtree.cli.cluster import ClusterOptions, cluster_for
from skewtree.cli.folds import FoldOptions
from skewtree.cli.guiding import GuideOptions, guided
from skewtree.cli.methods import MethodOptions
from skewtree.cli.prices import CostOptions
from skewtree.cli.tables import ColumnOptions, TableOptions, check_output, read_rows
from skewtree.runtime.errors import SkewtreeError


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
    estimates = folds.cv.lower() not in ("0", "none")
    cost, usual = (costs or CostOptions()).given(), "tree" if guide.interactive else "auto"
    scheduler = cluster.scheduler if cluster else None
    if guide.interactive and scheduler:
        raise SkewtreeError(
            "--interactive cannot be used with --scheduler: it needs the rows here."
        )
    here = guide.interactive or (
        data.is_dir() and not scheduler and not method.estimator(cost, None)._fits_on_cluster
    )
    with nullcontext() if here else cluster_for(data, cluster, method.jobs) as client:
        lazily = client is not None
        rows = read_rows(data, table or TableOptions(), columns, aside=folds.columns, lazily=lazily)
        estimator = method.estimator(cost, rows.kinds, usual)
        if rows.extras["row_costs"] and isinstance(estimator, skewtree.TreeRegressor):
            raise SkewtreeError("--row-cost cannot be used with --method regression.")
        if out:
            _check_can_be_saved(estimator)
        if lazily and estimates:  # what the folds would refuse is refused before the fit
            from skewtree.cluster.validation import scheme_for_cluster

            scheme_for_cluster(folds.cv, folds.group, folds.time)
        extras = {name: given for name, given in rows.extras.items() if given is not None}
        estimator.fit(rows.X, rows.y, **extras)
        edited = guided(estimator, rows, guide) if guide.interactive else None
        parts = [(edited or estimator).describe()]
        if edited:
            parts.append(
                "Cross-validation cannot repeat your choices, so there is no held-out figure.\n"
                "Test the tree on other rows with `skewtree evaluate`."
            )
        if out and lazily:  # a long fit is kept even if the folds are then interrupted
            estimator.save(out)
        if estimates and not edited:
            held_out = skewtree.cross_validate(
                estimator,
                rows.X,
                rows.y,
                **folds.arguments(rows),
                random_state=method.seed,
                progress=None,
            )
            parts.append(held_out.summary(brief=True))
    if out and not lazily:
        (edited or estimator).save(out)
    print("\n\n".join(parts))


def _check_can_be_saved(estimator: object) -> None:
    from skewtree.baselines.scoring import Baseline

    if isinstance(estimator, Baseline):
        raise SkewtreeError(
            f"{type(estimator).__name__} is a baseline to compare against. It has no tree or rules "
            "to save, so leave out --out."
        )
