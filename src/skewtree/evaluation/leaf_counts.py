"""Additive summaries of predictions, so that a Dask table is scored without collecting its rows.

The summary is a frame with one row for each group of alike rows, such as a leaf and a true class.
Columns whose names start with `+` are sums, and the others are the group's keys. Weights, costs and
errors count as alike within a factor of two. Every metric is a sum, and so is exact; the bootstrap
keeps nearly all its spread.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from skewtree.costs.matrix import Costs
from skewtree.data.dataset import Dataset
from skewtree.data.target import joined_labels
from skewtree.evaluation.metrics import Predictions
from skewtree.fitting.targets import Targets, read_targets
from skewtree.runtime.arrays import Floats, cells_of, summed_by_cell
from skewtree.runtime.errors import SkewtreeError

_MOST_GROUPS = 2_000_000
_PRICE, _SCORE = "+price ", "score "


def grouped_counts(targets: Targets, predictions: Predictions) -> pd.DataFrame:
    """Summarise `predictions`, which are for all the rows of `targets`, in order."""
    weights = targets.weights
    columns = {"predicted": predictions.predicted, "weight": _magnitude(weights)}
    columns |= {"+rows": np.ones(len(weights)), "+weight": weights}
    if targets.values is None:
        columns["truth"] = targets.labels
    else:
        gaps = targets.values - predictions.predicted
        columns |= {"gap": _magnitude(gaps), "+gap": weights * gaps, "+square": weights * gaps**2}
    if predictions.scores is not None:
        columns |= {f"{_SCORE}{i}": scores for i, scores in enumerate(predictions.scores.T)}
    if predictions.test_costs is not None:
        columns["tests"] = predictions.test_costs
    if targets.row_costs is not None:
        columns["price"] = _magnitude(np.abs(targets.row_costs).sum(axis=1))
        prices = zip(targets.decisions, targets.row_costs.T, strict=True)
        columns |= {f"{_PRICE}{label}": weights * own for label, own in prices}
    groups = merged_counts([pd.DataFrame(columns, copy=False)])
    groups = groups[groups["+weight"] > 0].assign(
        calibrated=predictions.calibrated, leaves=predictions.leaves
    )
    if targets.values is None:
        groups["truth"] = pd.Series(targets.classes).to_numpy()[groups["truth"]]
    return groups


def _magnitude(values: Floats) -> Floats:
    """The same for values of one sign between two powers of two."""
    return np.ldexp(np.sign(values) / 2, np.frexp(values)[1])


def merged_counts(summaries: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Merge summaries, adding up the groups that have the same keys."""
    groups = pd.concat([own for own in summaries if len(own)] or summaries[:1], ignore_index=True)
    sums = [name for name in groups if name.startswith("+")]
    cell, example = cells_of([groups[name].to_numpy() for name in groups if name not in sums])
    if len(example) > _MOST_GROUPS:
        raise SkewtreeError(
            f"The model gives more than {_MOST_GROUPS:,} different answers, which cannot be "
            "counted by leaf. Evaluate it on a sample, in memory."
        )
    totals = {name: summed_by_cell(cell, groups[name].to_numpy()) for name in sums}
    return groups.iloc[example].assign(**totals)


def counts_as_predictions(
    summaries: Sequence[pd.DataFrame], classes: list[Any], costs: Costs
) -> tuple[Targets, list[Predictions]]:
    """The summaries as `Targets` with one row per group, and the `Predictions` of each summary."""
    if not (summaries := [own for own in summaries if len(own)]):
        raise SkewtreeError("There are no rows to score, or none with a weight above zero.")
    groups = pd.concat(summaries, ignore_index=True)
    weights, sizes = groups["+weight"].to_numpy(), groups["+rows"].to_numpy(dtype=np.int64)
    prices = {name.removeprefix(_PRICE): groups[name] / weights for name in _named(groups, _PRICE)}
    scatter = None
    if classes:
        y: Any = joined_labels([groups["truth"].to_numpy()], None, sizes.sum())
    else:
        gaps = groups["+gap"].to_numpy() / weights
        y, scatter = groups["predicted"] + gaps, groups["+square"].to_numpy() / weights - gaps**2
    targets = read_targets(Dataset(None, y, weights, prices or None), len(groups), classes, costs)
    ends = np.cumsum([len(own) for own in summaries])
    parts = [
        _predictions(own, np.arange(end - len(own), end), len(targets.classes))
        for own, end in zip(summaries, ends, strict=True)
    ]
    return targets._replace(sizes=sizes, scatter=scatter), parts


def _named(groups: pd.DataFrame, prefix: str) -> list[str]:
    return [name for name in groups if name.startswith(prefix)]


def _predictions(groups: pd.DataFrame, rows: Any, n_classes: int) -> Predictions:
    calibrated, scores = bool(groups["calibrated"].iloc[0]), None
    if (given := groups[_named(groups, _SCORE)].to_numpy()).size:
        lowest = 0.0 if calibrated else given.min() - 1  # for classes that the model never saw
        scores = np.pad(given, ((0, 0), (0, n_classes - given.shape[1])), constant_values=lowest)
    tests = groups["tests"].to_numpy() if "tests" in groups else None
    predicted, leaves = groups["predicted"].to_numpy(), float(groups["leaves"].iloc[0])
    return Predictions(rows, predicted, scores, calibrated, leaves, tests)
