"""Using up a capacity that whole leaves cannot fill, by splitting off the best part of a leaf."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from skewtree.data.table import Table
from skewtree.growth.node_splits import ordered_split
from skewtree.policy.leaves import used_shares, with_decisions
from skewtree.policy.plan import Plan
from skewtree.runtime.arrays import Array, Floats
from skewtree.training.training_set import TrainingSet
from skewtree.tree.card import Scorecard
from skewtree.tree.routing import Router
from skewtree.tree.structure import Levels, Split, Tree, breadth_first

#: A capacity is full enough with this share of it left, half of which a round threshold may leave.
_SPARE = 0.06
_MOST_SPLITS, _LEAVES_TRIED, _CUTS_TRIED, _MOST_LEVELS = 4, 3, 6, 8
#: Counts a tree's splits again on the training rows, from its splits, gains and heaviest branches.
Recount = Callable[[list[Split | None], Floats, list[int]], Tree]


class Evidence(NamedTuple):
    """Rows from which to judge a cut: real ones, and perhaps a teacher's."""

    table: Table
    #: Each row's weight in each class.
    joint: Floats
    #: With per-row costs, how much dearer than their class's average its mistakes are.
    dearness: Floats | float = 1.0


class _Part(NamedTuple):
    """Some of a leaf's rows: those at one end of a column, or with some of its levels."""

    gain: float
    leaf: int
    column: int
    #: The column's values or levels in the order in which rows join, and -1 if that is downward.
    values: Floats
    step: int


def filled(
    tree: Tree,
    plan: Plan,
    evidence: Evidence,
    training: TrainingSet,
    recount: Recount,
    least_rows: int,
) -> Iterator[Tree]:
    """The tree with its decisions, and then with each further split that makes it cheaper."""
    tree, regrets = with_decisions(tree, plan, training)
    yield tree
    for _ in range(_MOST_SPLITS):
        best = tree, regrets
        for leaf, split, _, action in filling_splits(tree, regrets, plan, evidence, training):
            larger = recount(*_with_split(tree, leaf, split))
            if larger.counts.sum(axis=1).min() < least_rows:
                continue
            larger, own = with_decisions(larger, plan, training)
            before, after = (used_shares(t, len(plan.capacity))[action] for t in (tree, larger))
            if after > before and _cost(larger, own) < _cost(*best):
                best = larger, own
                if after - before > plan.capacity[action] - after:
                    break  # else the wrong side may have come out likelier, so try further cuts
        if best[0] is tree:
            return
        tree, regrets = best
        yield tree


def filling_splits(
    tree: Tree, regrets: Floats, plan: Plan, evidence: Evidence, training: TrainingSet
) -> Iterator[tuple[int, Split, int, int]]:
    """The best ways to use spare capacity: a leaf, its split, a branch, and its action."""
    spare = plan.capacity - used_shares(tree, len(plan.capacity))
    wanting = np.flatnonzero((spare > _SPARE * plan.capacity) & (plan.capacity < 1)).tolist()
    reached = Router(tree).descend(evidence.table) if wanting else np.empty(0)
    options = [
        (part, action)
        for action in wanting
        for part in _parts(tree, regrets, action, spare[action], plan, evidence, reached, training)
    ]
    for part, action in sorted(options, key=lambda option: -option[0].gain)[:_CUTS_TRIED]:
        slack = _SPARE / 2 * plan.capacity[action]
        # What stays behind must be more than a sliver, which would only inherit its probability.
        whole = tree.weights[part.leaf].sum() / tree.weights[0].sum()
        room = min(spare[action], max(whole - _SPARE * plan.capacity[action], whole / 2))
        if split := _split(tree, part, room, slack, training):
            yield part.leaf, split, int(part.step < 0), action


def _cost(tree: Tree, regrets: Floats) -> float:
    return float(regrets[tree.leaves, tree.labels[tree.leaves]].sum())


def _parts(
    tree: Tree, regrets: Floats, action: int, room: float, plan: Plan, evidence: Evidence,
    reached: Array, training: TrainingSet,
) -> Iterator[_Part]:  # fmt: skip
    """For the leaves that most want the action, each column's best part within the `room`."""
    leaves, weights = tree.leaves, tree.weights.sum(axis=1)
    wants = (regrets[leaves, tree.labels[leaves]] - regrets[leaves, action]) / (
        weights[leaves] + 1e-300
    )
    for place in np.argsort(-wants, kind="stable")[:_LEAVES_TRIED].tolist():
        leaf = int(leaves[place])
        if wants[place] <= 0 or not len(rows := np.flatnonzero(reached == leaf)):
            continue
        joint = evidence.joint[rows]
        dear = (
            evidence.dearness if isinstance(evidence.dearness, float) else evidence.dearness[rows]
        )
        gains = (joint * dear) @ (plan.regret[:, tree.labels[leaf]] - plan.regret[:, action])
        shares = joint.sum(axis=1) * (weights[leaf] / weights[0] / joint.sum())
        gains *= weights[leaf] / joint.sum()
        for column in _free_columns(tree, leaf, training):
            values = evidence.table.columns[column][rows]
            distinct, at = np.unique(values[known := values == values], return_inverse=True)
            sums = [np.bincount(at, each[known], len(distinct)) for each in (gains, shares)]
            orders = [(np.arange(len(distinct))[::step], step) for step in (1, -1)]
            if training.schema.columns[column].kind == "nominal":
                order = np.argsort(-sums[0] / (sums[1] + 1e-300), kind="stable")
                orders = [(order[sums[1][order] <= room][:_MOST_LEVELS], 0)]
            for order, step in orders:
                gained, taken = (each[order].cumsum() for each in sums)
                if count := int(np.searchsorted(taken, room, side="right")):
                    yield _Part(float(gained[count - 1]), leaf, column, distinct[order], step)


def _free_columns(tree: Tree, leaf: int, training: TrainingSet) -> list[int]:
    """Those that a row of the leaf need not pay for, and that no constraint orders."""
    paid, node = set(tree.used_columns if isinstance(tree, Scorecard) else ()), leaf
    while (node := int(tree.parent[node])) >= 0:
        paid.update(split.columns if (split := tree.splits[node]) else ())
    prices, signs = training.feature_costs, training.monotone_signs
    own = None if prices is None else prices.after(paid)
    usable = (c for c in training.schema.usable if own is None or not own[c])
    return [c for c in usable if signs is None or not signs[c]]


def _split(
    tree: Tree, part: _Part, room: float, slack: float, training: TrainingSet
) -> Split | None:
    """The split that takes as much of the part as fits, by all the training rows."""
    column, values = part.column, part.values
    *by_value, beyond, lacking = training.summed(_weigh, tree, part) / tree.weights[0].sum()
    taken = np.cumsum(by_value)
    count = int(np.searchsorted(taken, room * (1 + 1e-12), side="right"))
    if not count or not taken[count - 1] or taken[count - 1] == taken[-1] + beyond:
        return None
    if not part.step:
        listed = sorted(values[:count][np.array(by_value[:count]) > 0].astype(int).tolist())
        rest = sorted(training.summed(_levels_in, tree, part, combine=_union) - set(listed))
        return Split(Levels(column, (tuple(listed), tuple(rest))), 1 if lacking else None)
    if count == len(values):
        return None
    # The threshold may fall anywhere that leaves less than the slack, so that it can be round.
    first = min(int(np.searchsorted(taken, max(room - slack, taken[count - 1] / 2))), count - 1)
    first = count - 1 if training.schema.columns[column].kind != "numeric" else first
    low, high = sorted(values[[first, count if first == count - 1 else count - 1]].tolist())
    return ordered_split(
        column, low, high, int(part.step > 0) if lacking else None, training.schema
    )


def _own_values(rows: TrainingSet, tree: Tree, part: _Part) -> tuple[Floats, Floats]:
    is_in = Router(tree).descend(rows.table, rows=rows.rows) == part.leaf
    return rows.table.columns[part.column][rows.rows[is_in]], rows.row_weights[is_in]


def _weigh(rows: TrainingSet, tree: Tree, part: _Part) -> Floats:
    """The weight that joins the part at each of its values, then the rest, then the missing."""
    (values, weights), n = _own_values(rows, tree, part), len(part.values)
    if part.step:
        at = np.searchsorted(part.step * part.values, part.step * values)
    else:
        matches = values[:, None] == part.values
        at = np.where(matches.any(axis=1), matches.argmax(axis=1), n)
    return np.bincount(np.where(values == values, at, n + 1), weights, n + 2)


def _levels_in(rows: TrainingSet, tree: Tree, part: _Part) -> set[int]:
    values = _own_values(rows, tree, part)[0]
    return set(np.unique(values[values == values]).astype(int).tolist())


def _union(parts: list[set[int]]) -> set[int]:
    return set().union(*parts)


def _with_split(
    tree: Tree, leaf: int, split: Split
) -> tuple[list[Split | None], Floats, list[int]]:
    splits, first_child = [*tree.splits, None, None], [*tree.first_child.tolist(), 0, 0]
    splits[leaf], first_child[leaf] = split, len(tree)
    order = breadth_first(splits, first_child)
    gains, heaviest = (
        np.append(each, [0, 0])[order] for each in (tree.gains, tree.heaviest_branch)
    )
    return [splits[node] for node in order], gains, heaviest.tolist()
