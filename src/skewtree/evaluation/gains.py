"""The gains table: what flagging the riskiest leaves or bands of scores would find and save."""

from typing import Any

import numpy as np
import pandas as pd

from skewtree.costs.matrix import amount
from skewtree.data.segments import bands_of
from skewtree.evaluation.held_out import HeldOut, Parts, sure_decisions, whole_if_possible
from skewtree.evaluation.metrics import Predictions
from skewtree.explanation.card import total_words
from skewtree.explanation.text import percent, probability, row_count
from skewtree.fitting.targets import Targets
from skewtree.runtime.arrays import Floats, Integers
from skewtree.runtime.errors import SkewtreeError
from skewtree.runtime.output import aligned
from skewtree.tree.card import Scorecard
from skewtree.tree.structure import Tree
from skewtree.tree.wording import quoted

#: Up to this many different scores of one tree get a line each. Others go in `_BANDS` bands.
_MOST_LINES, _BANDS = 32, 10


class _Plot(pd.plotting.PlotAccessor):
    def __call__(self, *arguments: Any, **options: Any) -> Any:
        if arguments or options:
            return super().__call__(*arguments, **options)
        from skewtree.evaluation.plots import gains_figure

        return gains_figure(self._parent)


class Gains(pd.DataFrame):
    """A DataFrame with `ks` and `gini`, whose `plot()`, without arguments, gives a `Figure`."""

    @property
    def plot(self) -> _Plot:
        return _Plot(self)

    @property
    def ks(self) -> float:
        return float(self.attrs["ks"])

    @property
    def gini(self) -> float:
        return float(self.attrs["gini"])


def separation(ranks: Integers, events: Floats, others: Floats) -> tuple[float, float]:
    """KS and Gini, from the weights of the two kinds of row and their places from the riskiest."""
    if not (events.any() and others.any()):
        return np.nan, np.nan
    own, rest = (np.bincount(ranks, each) / each.sum() for each in (events, others))
    ks = np.abs(own.cumsum() - rest.cumsum()).max()
    return float(ks), float(2 * rest @ (own.cumsum() - own / 2) - 1)


def gains_table(
    targets: Targets,
    parts: list[Predictions],
    event: int,
    n_bands: int | None,
    tree: Tree | None,
    by_fold: bool,
) -> Gains:
    """See `Evaluation.gains`. `tree` is the one that made all the predictions, if one did."""
    held = HeldOut(targets, parts)
    if held.scores is None:
        raise SkewtreeError("Gains need scores, and the model has no predict_proba.")
    if (is_event := held.labels == event).all() or not is_event.any():
        raise SkewtreeError("Gains need rows both of their class and of others.")
    scores, ranks = np.unique(-held.scores[:, event], return_inverse=True)
    is_fine = by_fold or isinstance(tree, Scorecard)
    scores, bands = -scores, np.arange(len(scores))
    if n_bands is not None or len(scores) > _MOST_LINES or (is_fine and len(scores) > _BANDS):
        bands = bands_of(np.bincount(ranks, held.weights), n_bands or _BANDS)
    codes, count = bands[ranks], bands[-1] + 1
    lines, starts = Parts(held, codes, count), np.searchsorted(bands, np.arange(count + 1))
    weight, events, rate = lines.weight, lines.total(is_event), lines.rate(is_event)
    base, others = events.sum() / weight.sum(), lines.total(~is_event)

    columns: dict[str, Any] = {}
    if tree is not None and count == len(scores) and not tree.spreads:
        own = (tree.leaves[tree.values[tree.leaves, event] == score] for score in scores)
        columns["leaves"] = [", ".join(map(str, leaves)) for leaves in own]
    lowest, highest = scores[starts[1:] - 1], scores[starts[:-1]]
    if isinstance(tree, Scorecard):
        values = tree.values[tree.leaves, event]
        own = (
            tree.leaves[(a <= values) & (values <= b)] for a, b in zip(lowest, highest, strict=True)
        )
        columns["totals"] = [total_words(tree, leaves.min(), leaves.max()) for leaves in own]
    columns |= {"lowest": lowest, "highest": highest}
    columns["rows"] = whole_if_possible(np.bincount(codes, held.cases))
    columns["events"] = whole_if_possible(np.bincount(codes, held.cases * is_event))
    columns |= rate.columns("event_rate") | {"lift": rate.value / base}
    columns["cumulative_rows"] = columns["rows"].cumsum()
    columns["cumulative_share"] = weight.cumsum() / weight.sum()
    columns["capture"] = events.cumsum() / events.sum()
    columns["cumulative_lift"] = columns["capture"] / columns["cumulative_share"]
    columns["gap"] = columns["capture"] - others.cumsum() / others.sum()
    flag, let_by = sure_decisions(held, event)
    if targets.costs.kind != "balanced":
        columns["cost"], prices = lines.total(held.costs), held.prices
        columns["saving"] = lines.total(prices[:, let_by] - prices[:, flag])
        columns["cumulative_saving"] = columns["saving"].cumsum()

    ends: Any = np.cumsum([len(part.rows) for part in parts])[:-1] if by_fold else []
    arrays = (ranks, held.weights * is_event, held.weights * ~is_event)
    folds = zip(*(np.split(each, ends) for each in arrays), strict=True)
    ks, gini = pd.DataFrame([separation(*fold) for fold in folds]).mean()
    table = Gains(columns, pd.RangeIndex(1, count + 1, name="band"))
    table.attrs = {"ks": ks, "gini": gini, "event": targets.classes[event]}
    table.attrs |= {"flag": targets.decisions[flag], "otherwise": targets.decisions[let_by]}
    table.attrs["calibrated"] = held.calibrated
    return table


def gains_sentences(gains: Gains) -> list[str]:
    found = [f"KS is {gains.ks:.3f} and Gini is {gains.gini:.3f}."]
    if "saving" in gains:
        flag, otherwise = (quoted(gains.attrs[name]) for name in ("flag", "otherwise"))
        found.append(f"A saving is that of deciding {flag} in place of {otherwise}.")
    return found


def gains_lines(gains: Gains) -> list[list[str]]:
    """A header, and a line for each band."""
    event, calibrated = quoted(gains.attrs["event"]), gains.attrs["calibrated"]
    show = probability if calibrated else amount
    ranges = zip(gains["lowest"], gains["highest"], strict=True)
    columns = {"leaf": gains["leaves"]} if "leaves" in gains else {"band": map(str, gains.index)}
    columns = {"total": gains["totals"]} if "totals" in gains else columns
    columns |= {
        f"P({event})" if calibrated else "score": [
            " to ".join(dict.fromkeys(map(show, ends))) for ends in ranges
        ],
        "rows": map(row_count, gains["rows"]),
        f"rate of {event}": map(percent, gains["event_rate"]),
        "lift": map("{:.2f}".format, gains["lift"]),
        "rows so far": map(percent, gains["cumulative_share"]),
        "captured": map(percent, gains["capture"]),
    }
    if "saving" in gains:
        columns["saving"] = map(amount, gains["saving"])
        columns["saving so far"] = map(amount, gains["cumulative_saving"])
    return [list(columns), *map(list, zip(*columns.values(), strict=True))]


def gains_text(gains: Gains) -> str:
    table = aligned(gains_lines(gains))
    return f"Gains, from the riskiest rows down\n{table}\n  {' '.join(gains_sentences(gains))}"
