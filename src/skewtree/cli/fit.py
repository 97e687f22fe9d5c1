"""`skewtree fit`."""

from pathlib import Path

import skewtree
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
    guide = (guide or GuideOptions()).checked(data)
    check_output(out, data, method.test_costs, costs.cost_file if costs else None)
    rows = read_rows(data, table or TableOptions(), columns, aside=folds.columns)
    usual = "tree" if guide.interactive else "auto"
    estimator = method.estimator((costs or CostOptions()).given(), rows.kinds, usual)
    if rows.extras["row_costs"] and isinstance(estimator, skewtree.TreeRegressor):
        raise SkewtreeError("--row-cost cannot be used with --method regression.")
    estimator.fit(
        rows.X, rows.y, **{name: given for name, given in rows.extras.items() if given is not None}
    )
    edited = guided(estimator, rows, guide) if guide.interactive else None
    parts = [(edited or estimator).describe()]
    if edited:
        parts.append(
            "Cross-validation cannot repeat your choices, so there is no held-out figure.\n"
            "Test the tree on other rows with `skewtree evaluate`."
        )
    elif folds.cv.lower() not in ("0", "none"):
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
        (edited or estimator).save(out)
    print("\n\n".join(parts))
