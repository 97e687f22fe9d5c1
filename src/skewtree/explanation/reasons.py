"""`explain`: the reasons for each row's prediction.

Text is built once for each leaf, and only looked up for each row.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from skewtree.costs.matrix import class_position
from skewtree.data.schema import UNSEEN, Schema, spelling
from skewtree.data.table import Table
from skewtree.model.fitted_model import (
    FittedModel,
    encode_table,
    prediction_columns,
    risk_position,
    route,
    shown_risk,
)
from skewtree.runtime.arrays import Floats, Integers
from skewtree.runtime.options import limit
from skewtree.tree.prediction import Reach
from skewtree.tree.regions import (
    Conjunction,
    RuleList,
    Subject,
    are_disjoint,
    everything,
    fork,
    paths,
    values_of,
)
from skewtree.tree.structure import Tree
from skewtree.tree.wording import path_words, subject_words, value_words

#: The subject of a rule list's extra reason: that no earlier rule took the row.
_EARLIER: Subject = ()
_NONE_EARLIER = "no earlier rule applies"


def reason_frame(model: FittedModel, X: Any, top: int | None, risk: Any) -> pd.DataFrame:
    tree, classes, top = model.tree, model.classes.tolist(), limit({"top": top}, "top", 0)
    table = encode_table(model, X)
    reached, found = route(model, table), paths(tree, model.schema)
    columns = prediction_columns(model, reached)
    leaves, at = np.unique(reached.leaves, return_inverse=True)
    words = [path_words(found[leaf], model.schema, model.is_rule_set) for leaf in leaves]
    columns["rule"] = _text(words, at)
    if tree.spreads:
        columns["leaf_share"] = _leaf_shares(reached)
    watched = np.full(table.n_rows, risk_position(model))
    if classes:
        labels = reached.labels(tree, model.rule)
        expected = reached.mean_of(tree.values) @ model.costs.matrix
        columns |= {
            f"cost_{spelling(c)}": cost for c, cost in zip(classes, expected.T, strict=True)
        }
        if risk is not None:
            watched[:] = class_position(risk, classes, "risk")
        elif shown_risk(model) is None:
            watched = labels
        columns["risk_of"] = model.classes[watched]
    columns |= _ranked(model, found, table, reached.leaves, watched, top)
    if classes:
        columns |= _alternatives(model, found, table, reached.leaves, labels)
    return pd.DataFrame(columns, index=X.index if isinstance(X, pd.DataFrame) else None)


def _text(texts: Sequence[str | None], at: Integers) -> pd.Categorical:
    return pd.Categorical(pd.array(texts, dtype="string")).take(at).remove_unused_categories()


def _leaf_shares(reached: Reach) -> Floats:
    rows, _, shares = reached.parts()
    largest = np.zeros(len(reached.leaves))
    np.maximum.at(largest, rows, shares)
    return largest


def _effects(model: FittedModel) -> list[dict[Subject, Floats]]:
    """For each node, the change in values from the root, divided among the subjects on its path.

    A subject is a column or a weighted sum. Each split's change goes to its own, so they add up.
    """
    tree = model.tree
    if isinstance(tree, RuleList):
        return [{}, *(_rule_effects(tree, rule) for rule in tree.leaves.tolist())]
    effects: list[dict[Subject, Floats]] = [{}]
    for node in np.flatnonzero(tree.n_children).tolist():
        subject, above = fork(tree, node, model.schema).regions[0].subject, effects[node]
        for child in tree.children(node):
            step = tree.values[child] - tree.values[node]
            effects.append(above | {subject: above.get(subject, 0) + step})
    return effects


def _rule_effects(rules: RuleList, rule: int) -> dict[Subject, Floats]:
    """The effect of each clause of a rule in turn, and then of losing rows to earlier rules."""
    subjects, shares = list(rules.conditions[rule]), [rules.values[0]]
    for weights in rules.narrowing[rule]:
        shares.append(weights / weights.sum() if weights.any() else shares[-1])
    if rules.is_overlapped(rule) or not subjects:
        subjects.append(_EARLIER)
    steps = np.diff([*shares[: len(subjects)], rules.values[rule]], axis=0)
    return dict(zip(subjects, steps, strict=True))


def _ranked(
    model: FittedModel,
    found: list[Conjunction],
    table: Table,
    leaves: Integers,
    watched: Integers,
    top: int | None,
) -> dict[str, Any]:
    """The `reason_` and `effect_` columns, largest effect first.

    A reason gives only the part of its clause that is true of the row.
    """
    effects, schema = _effects(model), model.schema
    pairs, at = np.unique(watched * len(found) + leaves, return_inverse=True)
    subjects = {s: i for i, s in enumerate({s for moved in effects for s in moved})}
    states = np.array([_states(subject, table, schema) for subject in subjects])
    most = len(range(max(map(len, effects)))[:top])
    words = np.full((most, len(pairs), 3), None)
    moves, places = (
        np.full((most, len(pairs)), np.nan),
        np.zeros((most, len(pairs)), dtype=np.int64),
    )
    for pair, (label, leaf) in enumerate(zip(*np.divmod(pairs, len(found)), strict=True)):
        moved = {subject: effect[label] for subject, effect in effects[leaf].items()}
        for rank, (subject, move) in enumerate(
            sorted(moved.items(), key=lambda m: -abs(m[1]))[:top]
        ):
            name, clause = subject_words(subject, schema), found[leaf].get(subject)
            plain = value_words(clause, schema) if clause else _NONE_EARLIER
            words[rank, pair] = plain, f"{name} is missing", f"{name} is unseen"
            moves[rank, pair], places[rank, pair] = move, subjects[subject]
    columns: dict[str, Any] = {}
    for rank in range(most):
        state = states[places[rank, at], np.arange(len(at))]
        columns[f"reason_{rank + 1}"] = _text(words[rank].ravel().tolist(), 3 * at + state)
        columns[f"effect_{rank + 1}"] = moves[rank, at]
    return columns


def _states(subject: Subject, table: Table, schema: Schema) -> Integers:
    """For each row: 0 for an ordinary value, 1 for a missing one, and 2 for an unseen level."""
    if subject == _EARLIER:
        return np.zeros(table.n_rows, dtype=np.int8)
    values, has_levels = values_of(subject, table), everything(subject, schema).levels is not None
    return (np.isnan(values) + 2 * (has_levels & (values == UNSEEN))).astype(np.int8)


def _alternatives(
    model: FittedModel, found: list[Conjunction], table: Table, leaves: Integers, labels: Integers
) -> dict[str, Any]:
    """The `other_` columns: for each row, the nearest leaf with another decision.

    That is the one of whose clauses the row fails fewest, and of those the closest in the tree.
    """
    tree, lineage = model.tree, _lineage(model.tree)
    fails = lru_cache(256)(lambda clause: ~clause.holds(table))
    nearest, least = np.full(table.n_rows, -1), np.full(table.n_rows, np.inf)
    for leaf in sorted(tree.leaves.tolist(), key=lambda leaf: -tree.counts[leaf].sum()):
        shared = (lineage[:, : tree.depth[leaf] + 1] == lineage[leaf, : tree.depth[leaf] + 1]).sum(
            1
        )
        if model.is_rule_set:
            shared = len(tree) - np.abs(np.arange(len(tree)) - leaf)
        failed = np.zeros(table.n_rows, dtype=np.int16)
        for clause in found[leaf].values():
            failed += fails(clause)
        # A row that meets a later rule must still escape its own. The fraction only settles ties.
        distance = np.maximum(failed, model.is_rule_set) + (1 / (1 + shared))[leaves]
        better = (distance < least) & (labels != tree.labels[leaf])
        nearest[better], least[better] = leaf, distance[better]

    texts: list[str | None] = [None]
    at = np.zeros(table.n_rows, dtype=np.int64)
    for leaf in np.unique(nearest[nearest >= 0]).tolist():
        rows = np.flatnonzero(nearest == leaf)
        pattern = pd.factorize(leaves[rows] * model.is_rule_set)[0]
        for clause in found[leaf].values():
            pattern = pd.factorize(2 * pattern + fails(clause)[rows])[0]
        at[rows] = len(texts) + pattern
        for row in rows[np.unique(pattern, return_index=True)[1]]:
            unmet = (clause for clause in found[leaf].values() if fails(clause)[row])
            words, own = [value_words(clause, model.schema) for clause in unmet], leaves[row]
            if model.is_rule_set and own < leaf and not are_disjoint(found[own], found[leaf]):
                words.append(_NONE_EARLIER)
            texts.append(" and ".join(words))
    other = np.where(nearest < 0, -1, tree.labels[nearest])
    return {
        "other_prediction": pd.array(model.classes.tolist()).take(other, allow_fill=True),
        "other_leaf": pd.arrays.IntegerArray(nearest, nearest < 0),
        "other_if": _text(texts, at),
    }


def _lineage(tree: Tree) -> Integers:
    """One row per node: its ancestor at each depth, then itself, padded with -1."""
    lineage = np.full((len(tree), tree.depth[-1] + 1), -1)
    for node, (parent, depth) in enumerate(zip(tree.parent, tree.depth, strict=True)):
        lineage[node, :depth], lineage[node, depth] = lineage[parent, :depth], node
    return lineage
