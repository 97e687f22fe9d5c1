"""The `monitor` command."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Parameter

import skewtree
from skewtree.cli.options import ClusterOptions, cluster_for
from skewtree.cli.tables import TableOptions, check_output
from skewtree.data.schema import Column
from skewtree.runtime.errors import SkewtreeError, counted
from skewtree.runtime.extras import dask_backend

if TYPE_CHECKING:
    from skewtree import Model
    from skewtree.monitoring.tally import Tally

#: Other failures have the statuses 1 and 2.
ALARM = 3
_ENDINGS = (".html", ".htm", ".csv", ".tsv", ".xlsx", ".parquet")


def monitor(
    model: Path,
    data: Path,
    /,
    *,
    by: str | None = None,
    period: Literal["day", "week", "month", "quarter", "year"] = "month",
    out: Path | None = None,
    psi_limit: float = 0.1,
    latest: Annotated[bool, Parameter(negative=())] = False,
    table: TableOptions | None = None,
    cluster: ClusterOptions | None = None,
) -> int:
    """Say whether new rows have drifted from a model's training rows. An alarm exits with 3.

    Parameters
    ----------
    model
        A file that `fit --out` wrote.
    data
        A table with the columns that the model uses, a folder of Parquet files, or `-` for standard
        input. If it has the model's target, the outcomes that are filled in are judged too.
    by
        A column of dates, which are cut into periods, or any other, whose values are the periods.
    period
        The length of a period of dates; a month by default.
    out
        An .html page with plots, or a .csv, .tsv, .xlsx or .parquet table with a row for each
        period.
    psi_limit
        The least population stability index that can raise an alarm; 0.1 by default.
    latest
        Only the last period sets the exit status.
    """
    from skewtree.monitoring.findings import NO_PERIOD
    from skewtree.monitoring.monitor import check_options, monitored

    check_output(out, model, data)
    check_options(period, psi_limit)
    if out and out.suffix.lower() not in _ENDINGS:
        raise SkewtreeError(f"--out must end in one of {', '.join(_ENDINGS)}, not {out}.")
    loaded = skewtree.load(model)
    tallies = partial(_tallies, loaded, table or TableOptions(), by, period)
    with cluster_for(data, cluster) as client:
        each = dask_backend().each_piece(client, data, tallies, None) if client else tallies(data)
        result = monitored(loaded, each, psi_limit)
    if out:
        result.save(out)
    print(result.summary())
    alarms = result.table["alarm"]
    if latest and len(alarms) > 1:
        alarms = alarms[alarms.index != NO_PERIOD].tail(1)
    return ALARM if alarms.any() else 0


def _tallies(
    model: "Model", options: TableOptions, by: str | None, period: str, data: Any
) -> Iterator["Tally | None"]:
    """One for each chunk. A role that no option gives goes to the column that had it in the fit."""
    from skewtree.data.dataset import Dataset
    from skewtree.io.read import read_chunks
    from skewtree.monitoring.tally import tallied

    schema, roles, labels = model.schema, model.recipe.roles, tuple(model.classes.tolist())
    target = options.target or model.target
    weight, count = options.weight or roles.sample_weight, options.count or roles.counts
    prices = dict(options.row_cost or ()) or roles.row_costs or {}
    others = [Column(name, "numeric") for name in (weight, count, *prices.values()) if name]
    if target:
        others.append(Column(target, "nominal" if labels else "numeric", labels))
    if by:
        dates = (each for each in schema.columns if each.name == by and each.kind == "date")
        others.append(next(dates, Column(by, "ignore")))
    asked = [options.target, options.weight, options.count, *dict(options.row_cost or ()).values()]
    needed = [name for name in (*asked, by) if name]
    used = list(model.tree.used_columns if schema.named else range(len(schema.columns)))
    for X, rest in read_chunks(data, schema, used, (), others, needed, **options.given()):
        costs = {label: rest[name] for label, name in prices.items() if name in rest}
        if costs and len(costs) < len(prices):
            raise SkewtreeError(
                f"The table lacks some of the {counted(len(prices), 'column')} of row costs."
            )
        rows = Dataset(X, rest.get(target), rest.get(weight), costs or None, counts=rest.get(count))
        yield tallied(model, rows, rest.get(by), period)
