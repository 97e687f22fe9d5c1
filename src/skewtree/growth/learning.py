"""From training rows to a finished tree: grow, decide, prune."""

import dataclasses
from collections import Counter
from typing import NamedTuple

import numpy as np

from skewtree.costs.decisions import Evidence, FittedDecision, MinCost, Rule
from skewtree.criteria.auc import SemiGlobalAUC
from skewtree.growth.grower import Grower
from skewtree.growth.orders import grow
from skewtree.growth.settings import Settings
from skewtree.growth.training import Training
from skewtree.pruning import LeafCut
from skewtree.pruning.budget import cuts_for_budget
from skewtree.pruning.draft import Draft
from skewtree.runtime.arrays import Integers
from skewtree.runtime.threads import Threads
from skewtree.tree.routing import Router
from skewtree.tree.structure import Tree

#: With pruning, a tree grows to this many times its leaf budget before it is cut back.
OVERGROWTH = 8
DECISION_FOLDS = 5


class Learned(NamedTuple):
    tree: Tree
    rule: Rule
    #: How many leaves each limit or pruning rule is the reason for.
    stops: dict[str, int]
    #: Each node's number in the grower.
    origins: Integers


def learn(training: Training, settings: Settings, threads: Threads) -> Learned:
    return learn_with(Grower(training, settings, threads), settings)


def learn_with(grower: Grower, settings: Settings) -> Learned:
    """`settings` may differ from the grower's in all that `Settings.of_the_search` leaves out."""
    training, budget = grower.training, settings.max_leaves
    grown = grow(
        grower, budget * OVERGROWTH if budget and settings.prunes else budget, settings.max_depth
    )
    draft = grower.draft(grown, settings)

    decision = settings.decision
    rule = decision.rule(training.costs)
    if isinstance(decision, FittedDecision):
        provisional = _finished(draft, _provisional(settings), {}).tree
        evidence = _evidence(
            provisional, training, settings, grower.store.threads, decision.out_of_fold
        )
        rule = decision.fit(evidence, training.costs, training.classes, settings.seed)
        draft = grower.decided_by(draft, settings, rule)

    pruned_by: dict[int, str] = {}
    draft = _finished(draft, settings, pruned_by)
    leaves = draft.origins[draft.tree.leaves].tolist()
    stops = Counter(pruned_by.get(node) or _why_unsplit(grower, node, settings) for node in leaves)
    return Learned(draft.tree, rule, dict(stops.most_common()), draft.origins)


def _why_unsplit(grower: Grower, node: int, settings: Settings) -> str:
    reason = grower.stops.get(node, "max_leaves")
    if grower.depths[node] == settings.max_depth and reason not in ("pure", "min_samples_leaf"):
        return "max_depth"
    return "max_leaves" if node in grower.offers and grower.offers[node].convincing else reason


def _provisional(settings: Settings) -> Settings:
    """The settings of trees from which a decision is set.

    `leafcut` is left out: it never changes a decision, and its labels would be the wrong ones.
    """
    pruning = tuple(rule for rule in settings.pruning if rule != LeafCut())
    return dataclasses.replace(settings, decision=MinCost(), pruning=pruning)


def _finished(draft: Draft, settings: Settings, pruned_by: dict[int, str]) -> Draft:
    draft, budget = _pruned(draft, settings, pruned_by), settings.max_leaves
    if budget and len(draft.tree.leaves) > budget:
        draft = _pruned(_cut_back(draft, settings, budget), settings, pruned_by)
    return draft


def _pruned(draft: Draft, settings: Settings, pruned_by: dict[int, str]) -> Draft:
    for rule in settings.pruning:
        inner = set(draft.origins[draft.tree.n_children > 0].tolist())
        draft = rule.prune(draft)
        cut = inner.intersection(draft.origins[draft.tree.leaves].tolist())
        pruned_by.update(dict.fromkeys(cut, rule.name))
    return draft


def _cut_back(draft: Draft, settings: Settings, budget: int) -> Draft:
    """Keep the splits whose labels save the most cost, with the criterion's gain to settle ties.

    A semi-global AUC tree that is not pruned keeps those that raised its AUC most.
    """
    tree, costs = draft.tree, draft.label_costs
    merits = tree.gains / (tree.gains.sum() or 1)
    if settings.prunes or not isinstance(settings.criterion, SemiGlobalAUC):
        saved = costs - np.bincount(tree.parent[1:], costs[1:], len(tree))
        merits = saved / (costs[0] or 1) + 1e-6 * merits
    return draft.collapsed(cuts_for_budget(tree, merits, budget))


def _evidence(
    tree: Tree, training: Training, settings: Settings, threads: Threads, out_of_fold: bool
) -> Evidence:
    nodes = Router(tree).descend(training.table, rows=training.rows)
    fitted, supported = tree.values[nodes], tree.counts[nodes] > 0
    held_out, folds = fitted.copy(), np.zeros(len(nodes), dtype=np.int64)
    if out_of_fold and len(nodes) > 1:
        for fold, (kept, held) in enumerate(training.folds(DECISION_FOLDS, settings.seed)):
            tree = learn(training.subset(kept), _provisional(settings), threads).tree
            nodes = Router(tree).descend(training.table, rows=training.rows[held])
            held_out[held], supported[held], folds[held] = (
                tree.values[nodes],
                tree.counts[nodes] > 0,
                fold,
            )
    weights = np.ones(len(fitted)) if training.weights is None else training.weights
    costs = training.regrets() * weights[:, None]
    return Evidence(fitted, held_out, supported, folds, training.labels, weights, costs)
