"""The commands that measure held-out performance: `evaluate`, `cross-validate` and `compare`."""

import dataclasses
import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Group, Parameter
from msgspec.structs import replace

import skewtree
from skewtree.cli.options import (
    Cells,
    ClusterOptions,
    CostOptions,
    FoldOptions,
    MethodOptions,
    cluster_for,
    nested,
)
from skewtree.cli.review_options import ReviewOptions
from skewtree.cli.tables import ColumnOptions, TableOptions, check_output, read_rows
from skewtree.export.documents import picture_format, save_figure
from skewtree.runtime.errors import SkewtreeError

if TYPE_CHECKING:
    from skewtree import Model
    from skewtree.evaluation.results import BaseEvaluation

_TABLES = (".csv", ".tsv", ".xlsx", ".parquet")


@Parameter(name="*", group=Group("Results", sort_key=5))
@dataclasses.dataclass(kw_only=True)
class ResultOptions:
    """
    Parameters
    ----------
    cell_weight
        `TRUTH PREDICTION WEIGHT`, for the cell-weighted accuracy. Unlisted cells weigh 1.
    curves
        Where to draw the cost, ROC, precision-recall and calibration curves: PNG, SVG or PDF.
    positive
        The class of the curves and the gains; by default the class that matters.
    gains
        Print the gains table as well.
    json
        Print the metrics as JSON.
    """

    cell_weight: Cells = None
    curves: Path | None = None
    positive: str | None = None
    gains: Annotated[bool, Parameter(negative=())] = False
    json: Annotated[bool, Parameter(negative=())] = False

    def check(self, *inputs: Path | None) -> None:
        check_output(self.curves, *inputs)
        if self.positive and not (self.curves or self.gains):
            raise SkewtreeError("--positive chooses a class, so it needs --curves or --gains.")
        if self.curves and not picture_format(self.curves):
            raise SkewtreeError(f"--curves must end in .png, .svg or .pdf, not {self.curves}.")

    def report(self, evaluation: "BaseEvaluation") -> None:
        from skewtree.evaluation.gains import gains_text
        from skewtree.evaluation.results import plain_table

        if self.curves:
            save_figure(evaluation.plot(self.positive), self.curves)
        gains = evaluation.gains(self.positive) if self.gains else None
        if self.json:
            more = (
                {}
                if gains is None
                else {"gains": plain_table(gains), "ks": gains.ks, "gini": gains.gini}
            )
            print(json.dumps(evaluation.to_dict() | more, indent=1))
        else:
            print(evaluation.summary() + ("" if gains is None else f"\n\n{gains_text(gains)}"))


def evaluate(
    model: Path,
    data: Path,
    /,
    *,
    table: TableOptions | None = None,
    costs: CostOptions | None = None,
    review: ReviewOptions | None = None,
    results: ResultOptions | None = None,
    cluster: ClusterOptions | None = None,
) -> None:
    """Score a saved model on a test table, without refitting it.

    Parameters
    ----------
    model
        A file that `fit --out` wrote. Its target and costs are used unless others are given, as
        are its columns of weights, counts and row costs, if the table has them.
    data
        The test table, or a folder of Parquet files.
    """
    results, review = results or ResultOptions(), review or ReviewOptions()
    results.check(model, data, review.model_file, costs.cost_file if costs else None)
    loaded = skewtree.load(model)
    cost, cell_weights = (
        (costs or CostOptions()).given(),
        nested(results.cell_weight, "--cell-weight"),
    )
    if cost is not None:
        loaded = _without_row_costs(loaded)
    with cluster_for(data, cluster) as client:
        grouped = {"groups": None} if client is None else {}
        rows, asked = review.read(
            data, table or TableOptions(), None, loaded, grouped, lazily=client is not None
        )
        evaluation = skewtree.evaluate(
            loaded, rows.X, rows.y, **rows.roles, **asked, cost=cost, cell_weights=cell_weights
        )
    results.report(evaluation)


def _without_row_costs(model: "Model") -> "Model":
    """The model without its recorded row costs, which would overrule the costs that were given."""

    roles = replace(model.recipe.roles, row_costs=None)
    return dataclasses.replace(model, recipe=replace(model.recipe, roles=roles))


def cross_validate(
    data: Path,
    /,
    *,
    table: TableOptions | None = None,
    columns: ColumnOptions | None = None,
    costs: CostOptions | None = None,
    method: MethodOptions | None = None,
    folds: FoldOptions | None = None,
    review: ReviewOptions | None = None,
    results: ResultOptions | None = None,
    cluster: ClusterOptions | None = None,
) -> None:
    """Estimate how a method does on new rows, with every metric and its spread.

    Parameters
    ----------
    data
        The table, or a folder of Parquet files.
    """
    method, folds, results = (
        method or MethodOptions(),
        folds or FoldOptions(),
        results or ResultOptions(),
    )
    review = review or ReviewOptions()
    results.check(data, review.model_file, method.test_costs, costs.cost_file if costs else None)
    with cluster_for(data, cluster, method.jobs) as client:
        rows, asked = review.read(
            data, table or TableOptions(), columns, folds=folds.columns, lazily=data.is_dir()
        )
        evaluation = skewtree.cross_validate(
            method.estimator((costs or CostOptions()).given(), rows.kinds),
            rows.X,
            rows.y,
            cv=folds.scheme,
            **rows.roles,
            **asked,
            cell_weights=nested(results.cell_weight, "--cell-weight"),
            random_state=method.seed,
            progress=None,
            client=client,
        )
    results.report(evaluation)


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
