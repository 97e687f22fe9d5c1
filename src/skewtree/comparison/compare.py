"""`compare`: several methods on the same folds, ranked by cost."""

import dataclasses
import os
import pickle
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy.stats import t
from sklearn.base import clone, is_classifier
from sklearn.utils.validation import has_fit_parameter

from skewtree.comparison.fold_tasks import FoldOutcome, FoldTask, failed, run_fold_task
from skewtree.data.dataset import Dataset
from skewtree.data.encoding import ColumnKinds
from skewtree.estimators.trees import TreeRegressor
from skewtree.evaluation.adapters import innermost, named_risk
from skewtree.evaluation.executors import Executor, Recovery, client_for
from skewtree.evaluation.fold_runner import FoldRunner, SplitPlan, plan
from skewtree.evaluation.metrics import Predictions
from skewtree.evaluation.results import Evaluation
from skewtree.export.documents import picture_format, save_figure
from skewtree.fitting.baseline import Baseline
from skewtree.fitting.estimator import Classifier
from skewtree.io.write import write_table
from skewtree.methods import EVERY_METHOD, SHORT_LIST, built
from skewtree.runtime.arrays import Floats
from skewtree.runtime.errors import SkewtreeError, notify
from skewtree.runtime.options import is_word, seed
from skewtree.runtime.threads import thread_count
from skewtree.tree.wording import printable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

#: The confidence level of the intervals.
LEVEL = 0.95
COLUMNS = (
    *("method", "kind", "cost", "cost_spread", "above_best", "low", "high"),
    *("auc", "kappa", "size", "unit", "seconds", "error"),
)


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """What `compare` found. Printing it gives the table in words.

    Attributes
    ----------
    table : DataFrame
        One row per method, cheapest first and failures last. `above_best` is its cost less the
        first row's, and `low` and `high` are the 95% interval of that. `size`, in its `unit`, is
        the mean over folds, and `seconds` the median time to fit and test one.
    evaluations : dict
        By method, all its metrics, as `cross_validate` gives them.
    failures : dict
        By method, what went wrong.
    notes : tuple of str
        What a reader must know to judge the table fairly.

    Examples
    --------
    >>> comparison = st.compare(["tree", "one_r"], X, y, cv=3, n_jobs=1)
    >>> sorted(comparison.evaluations), comparison.failures
    (['one_r', 'tree'], {})
    """

    table: pd.DataFrame
    evaluations: dict[str, Evaluation]
    failures: dict[str, str]
    notes: tuple[str, ...]

    @property
    def best(self) -> str:
        """The name of the cheapest method."""
        return str(self.table["method"].iloc[0])

    def __repr__(self) -> str:
        return self.summary()

    def summary(self) -> str:
        """The ranking as text, and whether the best tree is within chance of the best method.

        Returns
        -------
        str

        Examples
        --------
        >>> comparison = st.compare(["tree", "one_r"], X, y, cv=3, n_jobs=1)
        >>> comparison.summary().splitlines()[0]
        'Stratified 3-fold cross-validation, cheapest first'
        """
        from skewtree.comparison.views import comparison_text

        return comparison_text(self)

    def plot(self) -> "Figure":
        """Draw each method's cost, and the interval of its difference from the best.

        Returns
        -------
        matplotlib.figure.Figure

        Examples
        --------
        >>> comparison = st.compare(["tree", "one_r"], X, y, cv=3, n_jobs=1)
        >>> len(comparison.plot().axes)
        2
        """
        from skewtree.comparison.views import comparison_figure

        return comparison_figure(self)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the plot as PNG, SVG or PDF, or the table as CSV, TSV, xlsx or Parquet.

        Parameters
        ----------
        path : str or path
            Its extension chooses what is written.

        Examples
        --------
        >>> comparison = st.compare(["tree", "one_r"], X, y, cv=3, n_jobs=1)
        >>> comparison.save("comparison.csv")
        """
        if picture_format(path):
            save_figure(self.plot(), path)
        else:
            write_table(self.table, path)


def compare(
    estimators: Any = None,
    X: Any = None,
    y: Any = None,
    *,
    cv: Any = 5,
    groups: Any = None,
    times: Any = None,
    sample_weight: Any = None,
    row_costs: Any = None,
    counts: Any = None,
    cost: Any = None,
    decision: Any = "min_cost",
    risk: Any = None,
    column_kinds: ColumnKinds | None = None,
    random_state: Any = 0,
    n_jobs: int | None = None,
    progress: bool | None = None,
    client: Any = None,
) -> Comparison:
    """Cross-validate several classifiers on the same folds, and rank them by cost.

    A method that fails is listed with its cause, and the others go on.

    Parameters
    ----------
    estimators : list or mapping of names and classifiers, optional
        Names are as for `--method`. By default a short list, so `compare(X, y)` is enough.
    X, y : the table
    cost : as in `TreeClassifier`, optional
        All are ranked by it. It is also given to the named methods, and to our estimators that
        have "balanced". By default it is the estimators' own, or "balanced".
    decision, risk, column_kinds : as in `TreeClassifier`
        For the named methods.
    n_jobs : int, optional
        Processes; all cores by default. With 1, everything runs in this one.
    progress : bool or None, default=None
        None shows a bar in a terminal or a notebook.
    cv, groups, times, sample_weight, row_costs, counts, random_state, client
        As in `cross_validate`.

    Returns
    -------
    Comparison

    Examples
    --------
    >>> comparison = st.compare(["tree", "naive_bayes"], X, y, cv=3, n_jobs=1)
    >>> comparison.best
    'naive_bayes'
    """
    if y is None and (hasattr(estimators, "shape") or hasattr(estimators, "columns")):
        estimators, X, y = None, estimators, X
    if X is None or y is None:
        raise SkewtreeError("compare needs a table and its labels: compare(estimators, X, y).")
    given, number, processes = named(estimators), seed(random_state), thread_count(n_jobs)
    cost = common_cost(given) if cost is None else cost
    settings = {
        "decision": decision,
        "risk": risk,
        "column_kinds": column_kinds,
        "random_state": number,
    }
    classifiers = {name: as_classifier(each, cost, settings) for name, each in given.items()}
    first = next(iter(classifiers.values()))
    client = client_for(client, X)
    split_plan = plan(
        first, Dataset(X, y, sample_weight, row_costs, groups, times, counts), cv, cost, number
    )
    if len(split_plan.targets.classes) < 2:
        raise SkewtreeError("Every row has the same class, so there is nothing to compare.")
    if len(split_plan.targets.classes) > 2 and "scorecard" not in _asked_for(estimators):
        classifiers.pop("scorecard", None)  # which is for two classes
    named_risk(None, split_plan.targets.classes, risk)  # a mistyped label is no method's failure
    tasks = [FoldTask(*entry, fold) for fold in split_plan.splits for entry in classifiers.items()]
    executor = Executor("processes", min(processes, len(tasks)), client, progress)
    recovery = Recovery(failed, key=lambda task: task.method)
    results = executor.run("Comparing", run_fold_task, FoldRunner(split_plan), tasks, recovery)
    outcomes = {name: results[place :: len(classifiers)] for place, name in enumerate(classifiers)}
    for notice in dict.fromkeys(n for own in outcomes.values() for o in own for n in o.notices):
        notify(printable(notice))
    return _ranked(split_plan, classifiers, outcomes, risk)


def _asked_for(estimators: Any) -> list[Any]:
    """The methods that the user listed, which a default or "all" adds to."""
    listed = estimators if isinstance(estimators, list | tuple | Mapping) else [estimators]
    return [each for each in listed if isinstance(each, str)]


def named(estimators: Any) -> dict[str, Any]:
    """The methods to compare, as names or estimators, keyed by their name in the table."""
    given = SHORT_LIST if estimators is None else estimators
    if isinstance(given, Mapping):
        found = {str(name): each for name, each in given.items()}
    else:
        listed = given if isinstance(given, list | tuple) else [given]
        seen, found = Counter[str](), {}
        for each in (m for e in listed for m in (EVERY_METHOD if is_word(e, "all") else [e])):
            name = each if isinstance(each, str) else type(innermost(each)[0]).__name__
            seen[name] += 1
            found[name if seen[name] == 1 else f"{name} {seen[name]}"] = each
    if not found:
        raise SkewtreeError("There is nothing to compare. Give None for the usual short list.")
    return found


def common_cost(estimators: Mapping[str, Any]) -> Any:
    """The cost to rank by: our estimators' own matrix, "equal" if all have it, or "balanced"."""
    inner = [innermost(each)[0] for each in estimators.values()]
    costs = [each.cost for each in inner if isinstance(each, Classifier)]
    priced = [cost for cost in costs if not isinstance(cost, str)]
    if any(not _are_alike(cost, priced[0]) for cost in priced):
        raise SkewtreeError("The estimators have different costs. Give cost, to rank them by one.")
    if priced:
        return priced[0]
    return "equal" if costs and all(cost == "equal" for cost in costs) else "balanced"


def _are_alike(first: Any, second: Any) -> bool:
    if isinstance(first, dict) and isinstance(second, dict):
        return first == second
    return first is second or pickle.dumps(first) == pickle.dumps(second)


def as_classifier(given: Any, cost: Any, settings: dict[str, Any]) -> Any:
    """An unfitted classifier with one thread, since the fits run in parallel.

    A name is built with `settings`. An estimator of ours with "balanced" costs is given `cost`.
    """
    if isinstance(given, type):
        raise SkewtreeError(f"Pass an estimator and not its class: {given.__name__}().")
    is_name = isinstance(given, str)
    given = TreeRegressor() if is_word(given, "regression") else given  # which is refused below
    given = (
        built(given, settings | {"cost": cost}, "The method") if isinstance(given, str) else given
    )
    if not (hasattr(given, "__sklearn_tags__") and is_classifier(given)):
        raise SkewtreeError(f"compare takes classifiers, and {type(given).__name__} is not one.")
    given = clone(given)
    if isinstance(inner := innermost(given)[0], Classifier):
        inner.set_params(n_jobs=1, **({"progress": False} if hasattr(inner, "progress") else {}))
        if not is_name and is_word(inner.cost, "balanced"):
            inner.cost = cost
    return given


def half_width(gaps: Sequence[Floats], split_plan: SplitPlan) -> float:
    """Half the width of the interval on a mean cost difference, from each test row's `gaps`.

    Splits share training rows, so their means vary less than independent ones would. Nadeau and
    Bengio's correction adds `test rows / training rows` to the usual `1 / splits`. A single split
    has only its test rows to go by.
    """
    splits, tested = (
        split_plan.splits,
        [split_plan.targets.cases(*fold.test) for fold in split_plan.splits],
    )
    means = [np.average(own, weights=n * each) for own, (n, each) in zip(gaps, tested, strict=True)]
    if len(splits) > 1:
        n_train, n_test = np.sum(
            [list(map(split_plan.rows.count, fold)) for fold in splits], axis=0
        )
        count, variance = len(splits), (1 / len(splits) + n_test / n_train) * np.var(means, ddof=1)
    elif (count := tested[0][0].sum()) > 1:
        cases, weights = tested[0]
        parts = weights / (cases @ weights) * (gaps[0] - means[0])
        variance = cases @ parts**2 * count / (count - 1)
    else:
        return np.nan
    return float(t.ppf((1 + LEVEL) / 2, count - 1) * np.sqrt(variance))


def _ranked(
    split_plan: SplitPlan,
    classifiers: Mapping[str, Any],
    outcomes: Mapping[str, list[FoldOutcome]],
    risk: Any,
) -> Comparison:
    errors = {
        name: [o.error for o in own if o.predictions is None] for name, own in outcomes.items()
    }
    failures = {name: own[0] for name, own in errors.items() if own}
    if len(failures) == len(classifiers):
        causes = "\n  ".join(printable(f"{name}: {cause}") for name, cause in failures.items())
        raise SkewtreeError(f"Every method failed.\n  {causes}")
    parts = {
        name: [o.predictions for o in own if o.predictions is not None]
        for name, own in outcomes.items()
        if name not in failures
    }
    method, targets = split_plan.scheme.words(), split_plan.targets
    risks = {name: named_risk(classifiers[name], targets.classes, risk) for name in parts}
    found = {
        name: Evaluation(
            targets, own, method, None, split_plan.seed, risks[name], split_plan.labels
        )
        for name, own in parts.items()
    }
    found = dict(sorted(found.items(), key=lambda item: item[1]["cost"]))
    best = next(iter(found))

    def paid(name: str, part: Predictions) -> Floats:
        mistakes = split_plan.targets.prices(part.rows)[np.arange(len(part.rows)), part.predicted]
        return mistakes + (part.test_costs if "test_cost" in found[name].overall.index else 0)

    rows = []
    for name, result in found.items():
        gaps = [
            paid(name, a) - paid(best, b) for a, b in zip(parts[name], parts[best], strict=True)
        ]
        gap, reach = (
            result["cost"] - found[best]["cost"],
            half_width(gaps, split_plan),
        )
        sizes, own = [o.size for o in outcomes[name]], outcomes[name]
        rows.append(
            {
                "method": name,
                "kind": _kind(classifiers[name], sizes[0].unit),
                "cost": result["cost"],
                "cost_spread": result.overall["spread"]["cost"],
                **{"above_best": gap, "low": gap - reach, "high": gap + reach},
                **{"auc": result["auc"], "kappa": result["kappa"]},
                **{"size": np.mean([size.amount for size in sizes]), "unit": sizes[0].unit},
                "seconds": np.median([o.seconds for o in own]),
            }
        )
    rows += [{"method": name, "error": cause} for name, cause in failures.items()]
    table = pd.DataFrame(rows, columns=list(COLUMNS))
    table = table.astype(dict.fromkeys(("method", "kind", "unit", "error"), "string"))
    return Comparison(table, found, failures, _notes(split_plan, classifiers, outcomes, found))


def _is_ours(estimator: Any) -> bool:
    return isinstance(innermost(estimator)[0], Classifier)


def _kind(estimator: Any, unit: str) -> str:
    if not _is_ours(estimator) or isinstance(innermost(estimator)[0], Baseline):
        return "other"
    return {"rules": "rules", "questions": "scorecard"}.get(unit, "tree")


def _notes(
    split_plan: SplitPlan,
    classifiers: Mapping[str, Any],
    outcomes: Mapping[str, list[FoldOutcome]],
    found: Mapping[str, Evaluation],
) -> tuple[str, ...]:
    inner, targets = {name: innermost(classifiers[name])[0] for name in found}, split_plan.targets
    paying = [name for name in found if "test_cost" in found[name].overall.index]

    def is_unpriced(name: str) -> bool:
        if not _is_ours(inner[name]):
            return targets.costs.kind != "equal"
        return targets.costs.kind in ("balanced", "matrix") and is_word(inner[name].cost, "equal")

    concerning: dict[str, Callable[[str], object]] = {
        "Deciding without the costs": is_unpriced,
        "Given the columns as numbers, after refusing them as they are": lambda name: any(
            outcome.encoded for outcome in outcomes[name]
        ),
        "Fitted without the weights, which count only in the figures": lambda name: (
            split_plan.data.sample_weight is not None
            and not has_fit_parameter(inner[name], "sample_weight")
        ),
        "Paying for tests, which the others get free": lambda name: (
            name in paying and len(paying) < len(found)
        ),
        "With an AUC that one row a fold understates": lambda name: found[name].pools_scores,
    }
    listed = {words: ", ".join(filter(applies, found)) for words, applies in concerning.items()}
    return tuple(f"{words}: {names}." for words, names in listed.items() if names)
