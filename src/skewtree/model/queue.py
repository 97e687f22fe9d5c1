"""A work queue: the rows on which an action is expected to save most."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from skewtree.costs.matrix import class_position, decision_position
from skewtree.data.conversion import convert
from skewtree.data.schema import Column, spelling
from skewtree.data.target import finite_numbers, open_rows
from skewtree.model.fitted_model import FittedModel, risk_position
from skewtree.runtime.arrays import Floats
from skewtree.runtime.errors import SkewtreeError, counted, listing, notify
from skewtree.runtime.options import whole
from skewtree.tree.card import Scorecard


def queued_action(model: FittedModel, action: Any) -> int:
    """The one named, or else the one with a capacity, or else the best for the risk class."""
    if model.is_regression:
        raise SkewtreeError("A queue is of decisions, and this model predicts a number.")
    limited = list(model.recipe.parameters.get("capacity") or ())
    if action is None and len(limited) > 1:
        raise SkewtreeError(f"Say which action the queue is for: {listing(limited)}.")
    if (action := next(iter(limited), None) if action is None else action) is not None:
        return decision_position(action, model.classes.tolist(), model.costs.actions, "action")
    risk = risk_position(model)
    return int(model.costs.regret[risk].argmin()) if model.costs.actions else risk


def with_savings(
    model: FittedModel, X: Any, action: int, amount: Any, prices: Any, n_jobs: int | None = None
) -> pd.DataFrame:
    """`predict_frame`, with what the action is expected to save over each row's next best."""
    frame, classes = model.predict_frame(X, n_jobs), model.classes.tolist()
    chances = frame[[f"p_{spelling(label)}" for label in classes]].to_numpy()
    cells: list[list[Any]] = model.costs.matrix.tolist()
    if amount is not None:
        stake, risk = _numbers(amount, "amount", len(frame)), risk_position(model)
        cells[risk] = [price * stake for price in cells[risk]]
    if not isinstance(prices or {}, Mapping) or not all(
        isinstance(own, Mapping) for own in (prices or {}).values()
    ):
        raise SkewtreeError(
            "prices must be a mapping, {truth: {decision: one price for each row}}."
        )
    for truth, own in (prices or {}).items():
        for decision, values in own.items():
            place = decision_position(decision, classes, model.costs.actions, "prices")
            name = f"prices[{truth!r}][{decision!r}]"
            cells[class_position(truth, classes, "prices")][place] = _numbers(
                values, name, len(frame)
            )
    expected = [
        sum(chance * own[place] for chance, own in zip(chances.T, cells, strict=True))
        for place in range(len(model.decisions))
    ]
    own = expected.pop(action)
    return frame.assign(saving=np.min(expected or [own], axis=0) - own)


def _numbers(values: Any, name: str, n_rows: int) -> Floats:
    raw = open_rows([values] * n_rows if np.isscalar(values) else values, name, n_rows)
    return finite_numbers(convert(raw, Column(name, "numeric")), name, n_rows)


def top_rows(model: FittedModel, frames: Iterable[pd.DataFrame], n: Any) -> pd.DataFrame:
    """The `n` rows with the greatest saving, from a table in parts. Only those are ever kept.

    Ties go to the row that is likelier to be of the class that matters, then to the one with the
    riskier total on a scorecard, and then to the earlier row. `row` is its place, from 1.
    """
    n, kept, seen = whole({"n": n}, "n", 1), list[pd.DataFrame](), 0
    for part in frames:
        rows = np.arange(seen + 1, (seen := seen + len(part)) + 1)
        is_near = part["saving"] >= (
            kept[0]["saving"].iloc[-1] if kept and len(kept[0]) == n else -np.inf
        )
        both = pd.concat([*kept, part.assign(row=rows)[is_near]])
        keys = [both["row"], -both[f"p_{spelling(model.risk)}"], -both["saving"]]
        if isinstance(model.tree, Scorecard):
            keys.insert(
                1, both["total"] * (-1 if model.tree.higher_class == risk_position(model) else 1)
            )
        kept = [both.iloc[np.lexsort(keys)[:n]]]
    if seen < n:
        notify(f"The table has only {counted(seen, 'row')}, so the queue has fewer than {n:,}.")
    return kept[0].assign(rank=np.arange(1, len(kept[0]) + 1))
