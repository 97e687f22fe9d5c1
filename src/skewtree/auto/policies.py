"""A fitted tree under actions, a capacity, a budget or a recall floor."""

import dataclasses
from collections.abc import Iterable

import numpy as np

from skewtree.auto.finish import merged
from skewtree.auto.sample import draw_sample
from skewtree.costs.decisions import RecallFloor
from skewtree.data.table import Table
from skewtree.growth.fit import FitResult
from skewtree.growth.grower import Grower
from skewtree.growth.settings import Settings
from skewtree.policy.filling import Evidence, Recount, filled
from skewtree.policy.leaves import capacity_used, node_regrets, rule_of, with_decisions
from skewtree.policy.plan import Plan, plan_for
from skewtree.runtime.arrays import Floats
from skewtree.runtime.threads import Threads
from skewtree.training.training_set import TrainingSet
from skewtree.tree.structure import DecisionRule, Split, Tree

#: A tree that uses less of a capacity or an alert budget than this share is split further.
ENOUGH_USED = 0.9


def under_plan(
    tree: Tree,
    plan: Plan,
    evidence: Evidence,
    recount: Recount,
    training: TrainingSet,
    settings: Settings,
    merge: bool,
) -> tuple[Tree, DecisionRule]:
    """The tree decided, and split further to fill a capacity, as far as its limits allow.

    Branches of one decision become leaves if it is to `merge`, or if that makes room.
    """
    most, keep_order = settings.max_leaves or np.inf, training.monotone_signs is not None
    for whole in filled(tree, plan, evidence, training, recount, settings.min_samples_leaf):
        is_merged = merge or len(whole.leaves) > most
        each = merged(whole, keep_order or plan.is_limited)[0] if is_merged else whole
        if len(each.leaves) > most or each.depth[-1] > settings.max_depth:
            break
        tree = each
    return tree, rule_of(tree, plan, training)


def real_evidence(training: TrainingSet, seed: int) -> Evidence:
    sample = draw_sample(training, seed)
    joint = np.eye(len(training.classes))[sample.classes[sample.labels]] * sample.weights[:, None]
    table = Table(sample.values, len(joint))
    if training.row_costs is None:
        return Evidence(table, joint)
    usual = np.maximum(training.costs.class_costs, 1e-300)
    return Evidence(table, joint, sample.costs[:, None] / usual)


def with_policy(
    fit: FitResult, training: TrainingSet, settings: Settings, threads: Threads
) -> FitResult:
    """A greedy tree, under whatever its settings ask of its decisions together."""
    tree, plan = fit.tree, plan_for(training, settings) if settings.classifies else None
    can_split = settings.missing == "learn" and training.monotone_signs is None
    if isinstance(settings.decision, RecallFloor) and len(tree) > 1:
        leaf = tree.collapsed(np.arange(len(tree)) == 0)[0]
        leaf = dataclasses.replace(leaf, labels=np.array([fit.rule.flagged]))
        if least_costly([leaf, tree], training) is leaf:
            account = (f"{settings.decision.promise()}: flagging every row is the cheapest way.",)
            rule = fit.rule._replace(threshold=0.0, account=account)
            return fit._replace(tree=leaf, rule=rule, stops={"constant": 1})
    if plan is None:
        return fit
    if plan.sought >= 0 and (capacity_used(tree, plan) >= ENOUGH_USED or not can_split):
        return fit

    def recount(splits: list[Split | None], gains: Floats, heaviest: list[int]) -> Tree:
        plain = dataclasses.replace(settings.before_deciding(), max_split_columns=1)
        grower = Grower.from_splits(splits, gains, heaviest, training, plain, threads)
        return grower.unpruned_tree(grower.children, plain).tree

    if can_split and plan.is_limited:
        evidence = real_evidence(training, settings.seed)
        tree, rule = under_plan(tree, plan, evidence, recount, training, settings, False)
    else:
        tree = with_decisions(tree, plan, training)[0]
        rule = rule_of(tree, plan, training)
    stops = fit.stops if len(tree) == len(fit.tree) else {"capacity": len(tree.leaves)}
    return fit._replace(tree=tree, rule=rule, costs=training.decision_costs, stops=stops)


def least_costly(trees: Iterable[Tree], training: TrainingSet) -> Tree:
    """By `expected_cost`. Of those that cost the same, the first."""
    return min(trees, key=lambda tree: float(f"{expected_cost(tree, training):.9e}"))


def expected_cost(tree: Tree, training: TrainingSet) -> float:
    """The regret and the tests of an average row, by the leaves' probabilities."""
    regret, leaves = training.decision_costs.regret, tree.leaves
    plan = Plan(regret, np.ones(regret.shape[1]), training.row_costs is not None)
    total = node_regrets(tree, plan, training)[leaves, tree.labels[leaves]].sum()
    if (prices := training.feature_costs) is not None:
        total += tree.weights[leaves].sum(axis=1) @ prices.path_costs(tree)[leaves]
    return float(total / tree.weights[0].sum())
