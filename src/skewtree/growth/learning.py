"""From training rows to a finished tree: grow, decide, prune."""

import dataclasses
from collections import Counter
from typing import NamedTuple

import numpy as np

from skewtree.costs.decisions import Evidence, FittedDecision, MinCost
from skewtree.data.table import Table
from skewtree.growth.grower import Grower
from skewtree.growth.settings import Settings
from skewtree.growth.training import Training
from skewtree.pruning.budget import cuts_for_budget
from skewtree.pruning.draft import Draft
from skewtree.runtime.arrays import Array, Floats
from skewtree.runtime.threads import Threads
from skewtree.tree.routing import Router
from skewtree.tree.structure import Tree

#: With pruning, a tree grows to this many times its leaf budget before it is cut back.
OVERGROWTH = 8
DECISION_FOLDS = 5


class Learned(NamedTuple):
    tree: Tree
    #: The decision rule, as `skewtree.costs.decisions` describes it.
    loss: Floats
    #: How many leaves each limit or pruning rule is the reason for.
    stops: dict[str, int]


def learn(training: Training, settings: Settings, threads: Threads) -> Learned:
    grower, budget = Grower(training, settings, threads), settings.max_leaves
    draft = grower.grow(budget * OVERGROWTH if budget and settings.prunes else budget)

    loss = settings.decision.loss(training.costs)
    if isinstance(settings.decision, FittedDecision):
        evidence = _evidence(draft.tree, training, settings, threads, settings.decision.out_of_fold)
        loss = settings.decision.fit(evidence, training.costs, training.classes, settings.seed)
        draft = grower.decided_by(draft, loss)

    draft = _pruned(draft, settings, grower.stops)
    if budget and len(draft.tree.leaves) > budget:
        draft = _pruned(_cut_back(draft, budget), settings, grower.stops)
    leaves = draft.origins[draft.tree.leaves].tolist()
    stops = Counter(grower.stops.get(node, "max_leaves") for node in leaves)
    return Learned(draft.tree, loss, dict(stops.most_common()))


def _pruned(draft: Draft, settings: Settings, stops: dict[int, str]) -> Draft:
    for rule in settings.pruning:
        inner = set(draft.origins[draft.tree.n_children > 0].tolist())
        draft = rule.prune(draft)
        cut = inner.intersection(draft.origins[draft.tree.leaves].tolist())
        stops.update(dict.fromkeys(cut, rule.name))
    return draft


def _cut_back(draft: Draft, budget: int) -> Draft:
    """Keep the splits whose labels save the most cost; the criterion's gain settles ties."""
    tree, costs = draft.tree, draft.label_costs
    saved = costs - np.bincount(tree.parent[1:], costs[1:], len(tree))
    merits = saved / (costs[0] or 1) + 1e-6 * tree.gains / (tree.gains.sum() or 1)
    return draft.collapsed(cuts_for_budget(tree, merits, budget))


def _evidence(
    tree: Tree, training: Training, settings: Settings, threads: Threads, out_of_fold: bool
) -> Evidence:
    if out_of_fold and len(training.rows) > 1:
        # Pruning that goes by labels would depend on the thresholds that are being sought.
        provisional = dataclasses.replace(settings, decision=MinCost())
        probabilities = np.empty((len(training.rows), len(training.classes)))
        for kept, held in training.folds(DECISION_FOLDS, settings.seed):
            fold_tree = learn(training.subset(kept), provisional, threads).tree
            probabilities[held] = _probabilities(fold_tree, training.table, training.rows[held])
    else:
        probabilities = _probabilities(tree, training.table, training.rows)
    weights = np.ones(len(training.rows)) if training.weights is None else training.weights
    return Evidence(probabilities, training.labels, weights, training.regrets() * weights[:, None])


def _probabilities(tree: Tree, table: Table, rows: Array) -> Floats:
    return tree.values[Router(tree).descend(table)[rows]]
