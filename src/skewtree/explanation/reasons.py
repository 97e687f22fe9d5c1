"""`explain`: the reasons for each row's prediction.

Text is built once for each leaf or band, and only looked up for each row.
"""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from skewtree.data.schema import spelling
from skewtree.data.table import Table
from skewtree.explanation.alternatives import nearest_leaves, other_bands
from skewtree.explanation.card import item_names
from skewtree.explanation.reason_lists import Reason, ReasonLists
from skewtree.model.fitted_model import FittedModel, encode_table, prediction_columns, route
from skewtree.runtime.arrays import Floats, Integers
from skewtree.runtime.errors import SkewtreeError, suggestion
from skewtree.tree.card import Scorecard
from skewtree.tree.prediction import Reach
from skewtree.tree.regions import paths
from skewtree.tree.scoring import Scorer
from skewtree.tree.wording import path_words


def reason_frame(lists: ReasonLists, X: Any, fixed: Any = ()) -> pd.DataFrame:
    model, tree, unchangeable = lists.model, lists.model.tree, _positions(lists.model, fixed)
    table = encode_table(model, X)
    reached, found = route(model, table), paths(tree, model.schema)
    columns, leaves = prediction_columns(model, reached), reached.leaves
    is_reached = np.bincount(leaves, minlength=len(tree)).tolist()
    words = [
        path_words(path, model.schema, model.is_rule_set) if count else None
        for path, count in zip(found, is_reached, strict=True)
    ]
    columns["rule"] = _text(words, leaves)
    if tree.spreads:
        columns["leaf_share"] = _leaf_shares(reached)
    if isinstance(tree, Scorecard):
        bands = Scorer(tree.base, tree.items).bands(table)
        for name, item, own in zip(item_names(tree, model.schema), tree.items, bands, strict=True):
            columns[f"points_{name}"] = item.points.take(own)
    if not model.is_regression:
        expected = reached.mean_of(tree.values @ model.costs.matrix).T
        names = (f"cost_{spelling(each)}" for each in model.decisions.tolist())
        columns |= dict(zip(names, expected, strict=True))
        columns["risk_of"] = model.classes[lists.watched].take(leaves)
    columns |= reason_columns(lists, table, leaves)
    if not model.is_regression:
        if reached.totals is not None:
            other = other_bands(model, bands, reached.totals, unchangeable)
        else:
            labels = reached.labels(tree, model.rule)
            other = nearest_leaves(model, table, leaves, labels, unchangeable)
        decided = np.where(other.leaves < 0, -1, tree.labels[other.leaves])
        columns |= {
            "other_prediction": pd.array(model.decisions.tolist()).take(decided, allow_fill=True),
            "other_leaf": pd.arrays.IntegerArray(other.leaves, other.leaves < 0),
            "other_if": _text(other.texts, other.at),
        }
    index = X.index if isinstance(X, pd.DataFrame) else None
    return pd.DataFrame(columns, index=index, copy=False)


def _positions(model: FittedModel, fixed: Any) -> set[int]:
    names, given = model.schema.names, [fixed] if isinstance(fixed, str) else list(map(str, fixed))
    for name in set(given) - set(names):
        raise SkewtreeError(f"fixed names {name!r}, which is no column.{suggestion(name, names)}")
    return set(map(names.index, given))


def _text(texts: Sequence[str | None], at: Integers) -> pd.Categorical:
    is_used = np.bincount(at, minlength=len(texts)).tolist()
    used = [text if count else None for text, count in zip(texts, is_used, strict=True)]
    return pd.Categorical(pd.array(used, dtype="string")).take(at)


def _leaf_shares(reached: Reach) -> Floats:
    rows, _, shares = reached.parts()
    largest = np.zeros(len(reached.leaves))
    np.maximum.at(largest, rows, shares)
    return largest


def reason_columns(lists: ReasonLists, table: Table, leaves: Integers) -> dict[str, Any]:
    """The `reason_`, `effect_` and any `code_` columns."""
    counts, width = np.bincount(leaves), lists.width
    order = np.argsort(leaves.astype(np.min_scalar_type(len(counts))), kind="stable")
    by_leaf, holds = np.split(order, counts.cumsum()[:-1]), cache(lambda test: test.holds(table))
    reasons, places = [Reason((), "", np.nan)], np.zeros((width, table.n_rows), dtype=np.int32)
    can_hold = cache(lambda test: holds(test).any())
    for group, listed in lists.groups(np.flatnonzero(counts).tolist()):
        rows = np.concatenate([by_leaf[leaf] for leaf in group])
        given, rank = np.zeros(len(rows), dtype=np.int64), 0
        is_alike = True  # whether every reason so far has been for all of these rows
        for reason in (each for each in listed if all(map(can_hold, each.tests))):
            meets = np.ones(len(rows), dtype=bool)
            for test in reason.tests:
                meets &= holds(test).take(rows)
            if is_alike := is_alike and bool(meets.all()):
                places[rank : rank + 1, rows] = len(reasons)
                given, rank = given + 1, rank + 1
            else:
                own = np.flatnonzero(meets & (given < width))
                places[given[own], rows[own]] = len(reasons)
                given += meets
            reasons.append(reason)
    words, effects = [None, *(r.words for r in reasons[1:])], np.array([r.effect for r in reasons])
    columns: dict[str, Any] = {}
    for rank, at in enumerate(places, 1):
        columns |= {f"code_{rank}": _text([r.code for r in reasons], at)} if lists.codes else {}
        columns |= {f"reason_{rank}": _text(words, at), f"effect_{rank}": effects.take(at)}
    return columns
