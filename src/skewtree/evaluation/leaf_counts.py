"""A model's answers for any number of rows, as counts by leaf and class that can be added up.

A tally is a frame with a line for each kind of row. Columns whose names start with `+` are sums,
and the others say what the rows have in common. Weights, prices and errors count as alike within a
factor of two. Every figure is a sum, and so is exact; the bootstrap keeps nearly all its spread.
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

_MOST_LINES = 2_000_000
_PRICE, _SCORE = "+price ", "score "


def tally(truth: Targets, answers: Predictions) -> pd.DataFrame:
    """`answers` are for all the rows of `truth`, in order."""
    weights = truth.weights
    columns = {"predicted": answers.predicted, "weight": _magnitude(weights)}
    columns |= {"+rows": np.ones(len(weights)), "+weight": weights}
    if truth.targets is None:
        columns["truth"] = truth.labels
    else:
        gaps = truth.targets - answers.predicted
        columns |= {"gap": _magnitude(gaps), "+gap": weights * gaps, "+square": weights * gaps**2}
    if answers.scores is not None:
        columns |= {f"{_SCORE}{i}": scores for i, scores in enumerate(answers.scores.T)}
    if answers.test_costs is not None:
        columns["tests"] = answers.test_costs
    if truth.row_costs is not None:
        columns["price"] = _magnitude(np.abs(truth.row_costs).sum(axis=1))
        prices = zip(truth.classes, truth.row_costs.T, strict=True)
        columns |= {f"{_PRICE}{label}": weights * own for label, own in prices}
    lines = added([pd.DataFrame(columns, copy=False)])
    lines = lines[lines["+weight"] > 0].assign(calibrated=answers.calibrated, leaves=answers.leaves)
    if truth.targets is None:
        lines["truth"] = pd.Series(truth.classes).to_numpy()[lines["truth"]]
    return lines


def _magnitude(values: Floats) -> Floats:
    """The same for values of one sign between two powers of two."""
    return np.ldexp(np.sign(values) / 2, np.frexp(values)[1])


def added(tallies: Sequence[pd.DataFrame]) -> pd.DataFrame:
    lines = pd.concat([own for own in tallies if len(own)] or tallies[:1], ignore_index=True)
    sums = [name for name in lines if name.startswith("+")]
    cell, example = cells_of([lines[name].to_numpy() for name in lines if name not in sums])
    if len(example) > _MOST_LINES:
        raise SkewtreeError(
            f"The model gives more than {_MOST_LINES:,} different answers, which cannot be counted "
            "by leaf. Evaluate it on a sample, in memory."
        )
    totals = {name: summed_by_cell(cell, lines[name].to_numpy()) for name in sums}
    return lines.iloc[example].assign(**totals)


def as_rows(
    tallies: Sequence[pd.DataFrame], classes: list[Any], costs: Costs
) -> tuple[Targets, list[Predictions]]:
    """The truth of all the tallies' lines, and the answers of each tally's model."""
    if not (tallies := [own for own in tallies if len(own)]):
        raise SkewtreeError("There are no rows to score, or none with a weight above zero.")
    lines = pd.concat(tallies, ignore_index=True)
    weights, sizes = lines["+weight"].to_numpy(), lines["+rows"].to_numpy(dtype=np.int64)
    prices = {name.removeprefix(_PRICE): lines[name] / weights for name in _named(lines, _PRICE)}
    scatter = None
    if classes:
        y: Any = joined_labels([lines["truth"].to_numpy()], None, sizes.sum())
    else:
        gaps = lines["+gap"].to_numpy() / weights
        y, scatter = lines["predicted"] + gaps, lines["+square"].to_numpy() / weights - gaps**2
    truth = read_targets(Dataset(None, y, weights, prices or None), len(lines), classes, costs)
    ends = np.cumsum([len(own) for own in tallies])
    parts = [
        _answers(own, np.arange(end - len(own), end), len(truth.classes))
        for own, end in zip(tallies, ends, strict=True)
    ]
    return truth._replace(sizes=sizes, scatter=scatter), parts


def _named(lines: pd.DataFrame, prefix: str) -> list[str]:
    return [name for name in lines if name.startswith(prefix)]


def _answers(lines: pd.DataFrame, rows: Any, n_classes: int) -> Predictions:
    calibrated, scores = bool(lines["calibrated"].iloc[0]), None
    if (given := lines[_named(lines, _SCORE)].to_numpy()).size:
        lowest = 0.0 if calibrated else given.min() - 1  # for classes that the model never saw
        scores = np.pad(given, ((0, 0), (0, n_classes - given.shape[1])), constant_values=lowest)
    tests = lines["tests"].to_numpy() if "tests" in lines else None
    predicted, leaves = lines["predicted"].to_numpy(), float(lines["leaves"].iloc[0])
    return Predictions(rows, predicted, scores, calibrated, leaves, tests)
