"""`skewtree fit`."""

from pathlib import Path

import skewtree
from skewtree.cli.folds import FoldOptions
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
) -> None:
    """Fit a tree, print it, and estimate its cost on new rows.

    Parameters
    ----------
    data
        The table.
    out
        Where to save the model, as JSON.
    """
    method, folds = method or MethodOptions(), folds or FoldOptions()
    check_output(out, data, method.test_costs, costs.cost_file if costs else None)
    rows = read_rows(data, table or TableOptions(), columns, aside=folds.columns)
    estimator = method.estimator((costs or CostOptions()).given(), rows.kinds)
    if rows.extras["row_costs"] and isinstance(estimator, skewtree.TreeRegressor):
        raise SkewtreeError("--row-cost cannot be used with --method regression.")
    estimator.fit(
        rows.X, rows.y, **{name: given for name, given in rows.extras.items() if given is not None}
    )
    parts = [estimator.describe()]
    if folds.cv.lower() not in ("0", "none"):
        held_out = skewtree.cross_validate(
            estimator,
            rows.X,
            rows.y,
            **folds.arguments(rows),
            random_state=method.seed,
            progress=None,
        )
        parts.append(held_out.summary(brief=True))
    if out:
        estimator.save(out)
    print("\n\n".join(parts))
