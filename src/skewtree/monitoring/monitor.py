"""`monitor`, and the `Monitoring` that it gives."""

import os
from collections.abc import Iterable
from functools import partial
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING, Any

from skewtree.data.dask_tables import is_frame, is_lazy, only_used
from skewtree.data.dataset import Dataset
from skewtree.data.segments import check_order, check_period
from skewtree.export.documents import Page
from skewtree.io.write import write_table
from skewtree.model.fitted_model import FittedModel
from skewtree.model.recorded_columns import with_recorded_roles
from skewtree.monitoring.findings import Findings, counts_all_rows
from skewtree.monitoring.tally import Tally, added, tallied
from skewtree.monitoring.text import monitoring_text, sentences
from skewtree.runtime.errors import SkewtreeError, notify
from skewtree.runtime.extras import dask_backend

if TYPE_CHECKING:
    from matplotlib.figure import Figure

#: The usual mark of a moderate shift.
PSI_LIMIT = 0.1


def monitor(
    model: Any,
    X: Any,
    y: Any = None,
    by: Any = None,
    *,
    period: str = "month",
    psi_limit: float = PSI_LIMIT,
    sample_weight: Any = None,
    row_costs: Any = None,
    counts: Any = None,
    n_jobs: int | None = None,
) -> Monitoring:
    """Compare new rows with those that a model was fitted on. The training table is not needed.

    An alarm needs a change that is both large enough to matter and beyond chance. If nothing has
    changed, the chance of any alarm in a run is at most 5%, however many rows and periods it has.

    Parameters
    ----------
    model : a `Model`, or a fitted estimator that has one
    X : table
        It needs only the columns that the model uses. A Dask table stays on the workers.
    y : one outcome per row, optional
        It may be missing where it is not known yet.
    by : one value per row, or the name of a column of `X`, optional
        Dates are cut into periods. Each value of any other column is a period.
    period : "day", "week", "month", "quarter" or "year", default="month"
    psi_limit : float, default=0.1
        The least population stability index that can raise an alarm.
    sample_weight, row_costs, counts : as in `evaluate`
    n_jobs : int, optional
        Threads; all cores by default.

    Returns
    -------
    Monitoring

    Examples
    --------
    >>> tree = st.TreeClassifier(max_leaves=4).fit(X[:500], y[:500])
    >>> st.monitor(tree, X[500:], y[500:]).alarm
    False
    >>> st.monitor(tree, X[500:].assign(duration=X["duration"] * 2)).alarm
    True
    """
    own = model if isinstance(model, FittedModel) else getattr(model, "model_", None)
    if not isinstance(own, FittedModel):
        raise SkewtreeError(
            f"monitor needs a fitted skewtree model, and {type(model).__name__} is not one."
        )
    check_options(period, psi_limit)
    data = Dataset(X, y, sample_weight, row_costs, counts=counts)
    if not is_lazy(X):
        data = with_recorded_roles(own, data.aligned())[0]._replace(groups=None, times=None)
        check_order(X, "by", by)
        return monitored(own, [tallied(own, data, by, period, n_jobs)], psi_limit)
    names = list(X.columns) if is_frame(X) else []
    if isinstance(by, str) and by not in names:
        raise SkewtreeError(f"by names the column {by!r}, which the table lacks.")
    roles = {"y": y, "by": X[by] if isinstance(by, str) else by} | data.roles
    for role in ("sample_weight", "counts"):
        if role not in roles and (name := getattr(own.recipe.roles, role)) in names:
            roles[role] = X[name]
    used, work = only_used(X, own.schema, own.tree.used_columns), partial(_tallied, own, period)
    return monitored(own, dask_backend().each_partition(work, used, roles), psi_limit)


def check_options(period: str, psi_limit: Any) -> None:
    check_period(period)
    if not (isinstance(psi_limit, Real) and float(psi_limit) >= 0):
        raise SkewtreeError(f"psi_limit must be a number of at least 0, not {psi_limit!r}.")


def _tallied(model: FittedModel, period: str, part: Any) -> Tally | None:
    data = Dataset(part.X, part.y, part.sample_weight, part.row_costs, counts=part.counts)
    return tallied(model, data, part.by, period, 1)


def monitored(model: FittedModel, tallies: Iterable[Tally | None], limit: float) -> Monitoring:
    """The result for a table that comes in pieces."""
    tally, roles, notices = added(tallies), model.recipe.roles, []
    if model.reference is None:
        notices.append(
            "The model's file does not record how its columns were distributed, so only its "
            "leaves are compared with training. Fit it again to have each column's PSI."
        )
    if roles.sample_weight is not None and "sample_weight" not in tally.given:
        notices.append(
            "The model was fitted with weights, and these rows have none. They are compared with "
            "the training rows as weighted, which is right if the weights undid a sampling."
        )
    if model.costs.kind == "rows" and "y" in tally.given and "row_costs" not in tally.given:
        notices.append(
            "The model was fitted on per-row costs. Without them, class averages are used."
        )
    if not counts_all_rows(model):
        notices.append(
            "The fit left out rows with missing values, so its leaves' counts are not those of "
            "the population. Only the columns can raise an alarm."
        )
    for notice in notices:
        notify(notice)
    return Monitoring(Findings(model, tally, limit), limit, notices)


class Monitoring:
    """How new rows compare with a model's training rows. Printing it says what moved most.

    Attributes
    ----------
    table : DataFrame
        A row for each period: its `rows`, the `psi` over the leaves, whether there is an `alarm`,
        each decision's `share_`, and each used column's `psi_`, `missing_` and `unseen_`. With
        outcomes it has their number, the `expected` and `actual` events, the `cost`, the
        `constant_cost` and the `auc`.
    columns : DataFrame
        A row for each period and used column, with its `psi`, `missing`, `unseen` and `alarm`.
    leaves : DataFrame
        A row for each period and leaf, with its `rows`, `share` and `training_share`, and with
        outcomes the `expected` and `actual` events.
    alarm : bool
        Whether any period has one.
    findings : list of str
        What moved, in sentences, from the most.

    Examples
    --------
    >>> tree = st.TreeClassifier(max_leaves=4).fit(X[:500], y[:500])
    >>> st.monitor(tree, X[500:], by="housing").table["rows"].to_dict()
    {'for free': 56, 'own': 351, 'rent': 93}
    """

    def __init__(self, found: Findings, limit: float, notices: list[str]) -> None:
        self._found, self._limit, self._notices = found, limit, notices
        self.table, self.columns, self.leaves = found.table(), found.columns(), found.leaves()
        self.alarm, self.findings = bool(self.table["alarm"].any()), sentences(found, self.table)

    def __repr__(self) -> str:
        return self.summary()

    def summary(self) -> str:
        """What moved most, and the main figures of each period.

        Returns
        -------
        str

        Examples
        --------
        >>> tree = st.TreeClassifier(max_leaves=4).fit(X[:500], y[:500])
        >>> st.monitor(tree, X[500:]).summary().splitlines()[0]
        'No alarm, on 500 rows.'
        """
        return monitoring_text(self._found, self.table, self.findings)

    def plot(self) -> "Figure":
        """Draw the stability, the decisions and any outcomes, period by period.

        Returns
        -------
        matplotlib.figure.Figure

        Examples
        --------
        >>> tree = st.TreeClassifier(max_leaves=4).fit(X[:500], y[:500])
        >>> st.monitor(tree, X[500:], by="housing").plot().savefig("monitor.png")
        """
        from skewtree.monitoring.plots import monitoring_figure

        return monitoring_figure(self._found, self.table, self._limit)

    def to_html(self, title: str | None = None) -> Page:
        """One self-contained HTML page, with the findings, plots and tables.

        Parameters
        ----------
        title : str, optional

        Returns
        -------
        Page
            A `str` with a `save` method.

        Examples
        --------
        >>> tree = st.TreeClassifier(max_leaves=4).fit(X[:500], y[:500])
        >>> "No alarm" in st.monitor(tree, X[500:]).to_html()
        True
        """
        from skewtree.monitoring.page import monitoring_page

        return monitoring_page(self, title)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the page if the name ends in .html, and otherwise `table`, as `write_table` does.

        Parameters
        ----------
        path : str or path

        Examples
        --------
        >>> tree = st.TreeClassifier(max_leaves=4).fit(X[:500], y[:500])
        >>> st.monitor(tree, X[500:]).save("monitor.csv")
        """
        if Path(path).suffix.lower() in Page.suffixes:
            self.to_html().save(path)
        else:
            write_table(self.table.rename(index=str).reset_index(), path)
