"""A tree's or a card's decisions under a plan, and an account of them in words."""

import dataclasses

import numpy as np

from skewtree.policy.assignment import assigned
from skewtree.policy.plan import Plan
from skewtree.runtime.arrays import Floats, Integers
from skewtree.training.training_set import TrainingSet
from skewtree.tree.routing import Router
from skewtree.tree.structure import DecisionRule, Tree
from skewtree.tree.thresholds import short_decimal
from skewtree.tree.wording import number, quoted

#: A threshold that no probability reaches.
_NOBODY = 2.0


def node_regrets(tree: Tree, plan: Plan, training: TrainingSet) -> Floats:
    """By node and decision: expected from the probabilities, or the sum of the rows' own."""
    if plan.by_row_costs:
        return tree.summed_up(training.summed(_summed_regrets, tree))
    return tree.values @ plan.regret * tree.weights.sum(axis=1, keepdims=True)


def _summed_regrets(part: TrainingSet, tree: Tree) -> Floats:
    leaves = Router(tree).descend(part.table, rows=part.rows)
    return np.column_stack(
        [np.bincount(leaves, each, len(tree)) for each in part.decision_regrets().T]
    )


def with_decisions(tree: Tree, plan: Plan, training: TrainingSet) -> tuple[Tree, Floats]:
    """The tree with its leaves decided together, and its `node_regrets`."""
    regrets, leaves, weights = node_regrets(tree, plan, training), tree.leaves, tree.weights.sum(1)
    labels = np.where(plan.capacity < weights[:, None] / weights[0], np.inf, regrets).argmin(axis=1)
    shares, ordered = weights[leaves] / weights[0], training.monotone_signs is not None
    labels[leaves] = assigned(plan, tree.values[leaves], regrets[leaves], shares, ordered)
    return dataclasses.replace(tree, labels=labels), regrets


def used_shares(tree: Tree, n_decisions: int) -> Floats:
    weights = tree.weights[tree.leaves].sum(axis=1)
    return np.bincount(tree.labels[tree.leaves], weights / weights.sum(), n_decisions)


def capacity_used(tree: Tree, plan: Plan) -> float:
    """The share of all the limited capacities that is used, or 1 if there are none."""
    limited = plan.capacity < 1
    most = plan.capacity[limited].sum()
    return float(used_shares(tree, len(limited))[limited].sum() / most) if most else 1.0


def rule_of(tree: Tree, plan: Plan, training: TrainingSet) -> DecisionRule:
    """The rule that a model keeps for decisions that were made under a plan."""
    costs, used = training.decision_costs, used_shares(tree, len(plan.capacity))
    names = [quoted(each) for each in costs.actions or training.classes]
    if (sought := plan.sought) < 0:
        account = tuple(
            f"{name} may take {100 * most:.4g}% of the rows, and takes {share:.1%} of the "
            f"training rows."
            for name, most, share in zip(names, plan.capacity, used, strict=True)
            if most < 1
        )
        return DecisionRule(costs.regret, account=account)
    leaves: Integers = tree.leaves
    is_flagged, scores, name = (
        tree.labels[leaves] == sought,
        tree.values[leaves, sought],
        names[sought],
    )
    threshold, words = _NOBODY, "no leaf is small enough, so no row is flagged."
    if is_flagged.any():
        threshold = short_decimal(
            float(scores[~is_flagged].max(initial=0)), float(scores[is_flagged].min())
        )
        words = f"{name} where P({name}) >= {number(threshold)}."
    found = tree.weights[leaves[is_flagged], sought].sum() / (tree.weights[0, sought] or 1)
    account = (
        f"An alert budget of {100 * plan.capacity[sought]:.4g}% of rows: {words}",
        f"On the training rows that flags {used[sought]:.1%} of all rows and finds {found:.1%} of "
        f"{name}.",
    )
    return DecisionRule(costs.regret, sought, threshold, account)
