"""From training rows to a finished tree: grow, set the decision rule, prune."""

import dataclasses
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from skewtree.costs.decisions import FittedDecision, OutOfFoldPredictions, ScoredRows
from skewtree.costs.matrix import Costs
from skewtree.criteria.auc import SemiGlobalAUC
from skewtree.growth.expansion import grow
from skewtree.growth.grower import Grower
from skewtree.growth.missing import complete_rows
from skewtree.growth.settings import DECISION_FOLDS, Settings
from skewtree.pruning import LeafCut, Pruning, TotalCost
from skewtree.pruning.base import UnprunedTree
from skewtree.pruning.rules import cuts_for_budget, total_costs
from skewtree.runtime.arrays import Array, Floats, Integers, cells_of, summed_by_cell
from skewtree.runtime.threads import Threads
from skewtree.search.categorical import Multiway
from skewtree.training.folds import Selection
from skewtree.training.training_set import TrainingSet
from skewtree.tree.prediction import reach
from skewtree.tree.routing import Router
from skewtree.tree.structure import TIE, DecisionRule, Split, Tree

#: A tree, or a function from encoded values, of shape (n_rows, n_columns), to class probabilities.
Predictor = Tree | Callable[[Floats], Floats]
#: With pruning, a tree grows to this many times its leaf budget before it is cut back.
OVERGROWTH = 8


class RowPredictions(NamedTuple):
    """A fit's predictions for some rows."""

    #: Positions in the classes, or numbers.
    predicted: Array
    probabilities: Floats | None = None
    #: What each row pays for the tests on its path.
    test_costs: Floats | None = None


class FitResult(NamedTuple):
    """A fitted tree or rule list."""

    tree: Tree
    rule: DecisionRule
    costs: Costs
    #: How many leaves each limit or pruning rule is the reason for.
    stops: dict[str, int]
    #: Tables for the user, by name.
    findings: dict[str, list[dict[str, float]]]
    #: Each node's number in the grower.
    origins: Integers
    #: The best trees of other sizes, each with its decision rule.
    other_sizes: tuple[tuple[Tree, DecisionRule], ...] = ()
    #: The automatic method's `Teaching`, from which an edit can regrow the tree.
    teaching: Any = None

    def predict_rows(self, training: TrainingSet, rows: Array) -> RowPredictions:
        """For some rows of the table that it was grown from, whether or not it saw them."""
        tree, feature_costs = self.tree, training.feature_costs
        reached = reach(Router(tree), training.table, rows=rows)
        if training.targets is not None:
            return RowPredictions(reached.mean_of(tree.values[:, 0]))
        return RowPredictions(
            reached.labels(tree, self.rule),
            reached.mean_of(tree.values),
            None if feature_costs is None else reached.mean_of(feature_costs.path_costs(tree)),
        )


def learn(training: TrainingSet, settings: Settings, threads: Threads) -> FitResult:
    """Fit one tree. With several test-cost exponents, it is the cheapest of their trees."""
    if settings.missing == "drop":
        training = complete_rows(training)
    if training.feature_costs is None:
        return learn_with(Grower(training, settings, threads), settings)
    # CC-C4.5's competition: a tree for each exponent, and the cheapest on the training rows wins.
    each = [dataclasses.replace(settings, exponents=(exponent,)) for exponent in settings.exponents]
    entries = [learn_with(Grower(training, own, threads), own) for own in each]
    records = [entry.findings["competition"][0] for entry in entries]
    least = min(record["cost"] for record in records)
    tied = [i for i, record in enumerate(records) if record["cost"] <= least + TIE * abs(least)]
    winner = min(tied, key=lambda i: records[i]["leaves"])
    records[winner]["won"] = True
    return entries[winner]._replace(findings=entries[winner].findings | {"competition": records})


def learn_with(grower: Grower, settings: Settings) -> FitResult:
    """`settings` may differ from the grower's in all that `Settings.of_the_search` leaves out."""
    fit = _Fit(grower, settings, None)
    if isinstance(settings.decision, FittedDecision):
        provisional, threads = settings.before_deciding(), grower.store.threads
        fit.rule = fit_decision(
            grower.training,
            settings,
            learn_with(grower, provisional).tree,
            lambda part: learn(part, provisional, threads).tree,
        )
    return fit.finished()


class _Fit:
    """One tree's growth and pruning. It is the `PruningContext` of its pruning rules."""

    def __init__(self, grower: Grower, settings: Settings, rule: DecisionRule | None) -> None:
        self._grower, self._settings, self.rule = grower, settings, rule
        self.training, self.seed = grower.training, settings.seed
        self.multiway = isinstance(settings.nominal, Multiway)
        self.findings: dict[str, list[dict[str, float]]] = {}
        self._earlier: Sequence[Pruning] = ()

    def grown(self, only_a_stump: bool = False) -> UnprunedTree:
        settings, budget = self._settings, self._settings.max_leaves
        nodes = grow(
            self._grower,
            budget * OVERGROWTH if budget and settings.prunes else budget,
            min(settings.max_depth, 1) if only_a_stump else settings.max_depth,
        )
        return self._grower.unpruned_tree(nodes, settings, self.rule)

    def pruned(self, unpruned: UnprunedTree, rules: Sequence[Pruning]) -> UnprunedTree:
        for place, rule in enumerate(rules):
            self._earlier = rules[:place]
            unpruned = unpruned if rule.during_growth else rule.prune(unpruned, self)
        return unpruned

    def finished(self) -> FitResult:
        settings, costs = self._settings, self.training.costs
        replaced = bool(settings.pruning) and settings.pruning[0].regrows
        # A look-ahead split needs its children, and the competition the whole tree's cost.
        needed = settings.looks_ahead or self.training.feature_costs or self._grower.scaffold
        grown = self.grown(only_a_stump=replaced and not needed)
        unpruned = self.pruned(grown, settings.pruning)
        if settings.max_leaves and len(unpruned.tree.leaves) > settings.max_leaves:
            unpruned = self._cut_back(unpruned, settings.max_leaves)
            unpruned = self.pruned(
                unpruned, [rule for rule in settings.pruning if rule == LeafCut()]
            )
        if self.training.feature_costs is not None:
            before, after = self._average_total_cost(grown), self._average_total_cost(unpruned)
            self.findings["competition"] = [
                {
                    "exponent": settings.exponent,
                    "leaves": len(unpruned.tree.leaves),
                    "cost_unpruned": before,
                    "cost": after,
                    "reduction_ratio": (before - after) / (abs(before) or 1),
                    "won": False,
                }
            ]
        stops = Counter(unpruned.reasons[unpruned.tree.leaves].tolist())
        tree = _with_surrogates(unpruned, settings, everywhere=True)
        rule = self.rule or settings.decision.rule(costs)
        return FitResult(
            tree, rule, costs, dict(stops.most_common()), self.findings, unpruned.origins
        )

    def _average_total_cost(self, unpruned: UnprunedTree) -> float:
        paid = total_costs(unpruned, self)[unpruned.tree.leaves].sum()
        return float(self.training.average_right_cost + paid / unpruned.tree.weights[0].sum())

    def _cut_back(self, unpruned: UnprunedTree, budget: int) -> UnprunedTree:
        """Keep the splits that save the most cost, with the criterion's gain to settle ties.

        A semi-global AUC tree that is not pruned keeps those that raised its AUC most.
        """
        tree, settings = unpruned.tree, self._settings
        merits = tree.gains / (tree.gains.sum() or 1)
        if settings.prunes or not isinstance(settings.criterion, SemiGlobalAUC):
            costs = (
                total_costs(unpruned, self)
                if TotalCost() in settings.pruning
                else unpruned.label_costs
            )
            merits = tree.saved(costs) / (costs[0] or 1) + 1e-6 * merits
        merits = merits + unpruned.fixed * (1 + 2 * np.abs(merits).sum())
        return unpruned.collapsed(cuts_for_budget(tree, merits, budget), "max_leaves")

    def regrown(self, parts: Sequence[Selection]) -> list[UnprunedTree]:
        training, threads = self.training.with_fixed_costs(), self._grower.store.threads
        scaffold = self._grower.scaffold

        def regrow(part: Selection) -> UnprunedTree:
            fit = _Fit(
                Grower(training.subset(part), self._settings, Threads(), scaffold),
                self._settings,
                self.rule,
            )
            unpruned = fit.pruned(fit.grown(), self._earlier)
            unpruned = unpruned._replace(
                tree=_with_surrogates(unpruned, self._settings, everywhere=False)
            )
            return (
                unpruned if len(parts) == 1 else unpruned._replace(grower=None)
            )  # which frees its rows

        return list(threads.each(regrow, parts))

    def recounted(
        self, splits: Sequence[Split | None], gains: Floats, heaviest: Sequence[int], reasons: Array
    ) -> UnprunedTree:
        threads = self._grower.store.threads
        grower = Grower.from_splits(splits, gains, heaviest, self.training, self._settings, threads)
        return grower.unpruned_tree(grower.children, self._settings, self.rule)._replace(
            reasons=reasons
        )


def _with_surrogates(unpruned: UnprunedTree, settings: Settings, everywhere: bool) -> Tree:
    """The tree with surrogates: on every split, or only on columns that lack training values."""
    tree, grower = unpruned.tree, unpruned.grower
    if settings.missing != "surrogate":
        return tree
    lacking = set(tree.used_columns)
    if not everywhere:
        lacking = grower.training.summed(_lacking_values, lacking, combine=_union)
    pairs = list(zip(unpruned.origins.tolist(), tree.splits, strict=True))
    grower.find_surrogates(
        [node for node, split in pairs if split and lacking.intersection(split.columns)]
    )
    return dataclasses.replace(
        tree, splits=tuple(split and grower.node_splits[node].split for node, split in pairs)
    )


def _lacking_values(part: TrainingSet, columns: set[int]) -> set[int]:
    return {column for column in columns if np.isnan(part.table.columns[column]).any()}


def _union(parts: list[set[int]]) -> set[int]:
    return set().union(*parts)


def fit_decision(
    training: TrainingSet,
    settings: Settings,
    fitted: Predictor,
    refit: Callable[[TrainingSet], Predictor],
    refits_afresh: bool = True,
) -> DecisionRule | None:
    """The rule for a tuned threshold, recall floor or alert budget. None for other decisions.

    `refit` fits on a fold's training rows. If it keeps anything that was chosen on all the rows,
    `refits_afresh` must be False, and the rule's account then claims no held-out result.
    """
    if not isinstance(decision := settings.decision, FittedDecision):
        return None
    priced = training.with_fixed_costs()

    def scored(predictor: Predictor, rows: Selection | None) -> ScoredRows:
        return priced.summed(_scored, predictor, rows, combine=_pooled)

    held_out, by_fold = [], []
    for train, test in (
        training.folds(DECISION_FOLDS, settings.seed) if decision.out_of_fold else ()
    ):
        predictor = refit(training.subset(train))
        held_out.append(scored(predictor, test))
        if refits_afresh:
            by_fold.append(scored(predictor, train))
    own, squares = scored(fitted, None), training.summed(_squared_weights)
    class_rows = training.class_weights**2 / np.maximum(squares, 1e-300) / training.design_effect
    predictions = OutOfFoldPredictions(own, held_out or [own], by_fold, class_rows)
    return decision.fit(predictions, training.costs, training.classes, settings.seed)


def _squared_weights(part: TrainingSet) -> Floats:
    return np.bincount(part.labels, part.row_weights**2 / part.row_counts, len(part.classes))


def _scored(part: TrainingSet, predictor: Predictor, rows: Selection | None) -> ScoredRows:
    part = part if rows is None else part.subset(rows)

    def by_row(scores: Floats, supported: Array) -> ScoredRows:
        return ScoredRows(scores, supported, part.labels, part.row_weights, part.weighted_regrets())

    if not isinstance(predictor, Tree):
        scores = predictor(part.table.by_row(part.rows))
        return by_row(scores, np.ones(scores.shape, dtype=bool))
    reached, k = reach(Router(predictor), part.table, rows=part.rows), len(part.classes)
    if len(reached.spread) or part.row_costs is not None:
        return by_row(reached.mean_of(predictor.values), reached.mean_of(predictor.counts) > 0)
    # The rows of one leaf and class count as one.
    weights = np.bincount(reached.leaves * k + part.labels, part.row_weights)
    leaves, labels = np.divmod(filled := np.flatnonzero(weights), k)
    costs = part.costs.regret[labels] * weights[filled, None]
    supported = predictor.counts[leaves] > 0
    return ScoredRows(predictor.values[leaves], supported, labels, weights[filled], costs)


def _pooled(parts: list[ScoredRows]) -> ScoredRows:
    """Rows that differ only in their weights and costs become one."""
    scores, supported, labels, weights, costs = ScoredRows.joined(parts)
    cell, example = cells_of([labels, *supported.T, *scores.T])
    sums = summed_by_cell(cell, weights), summed_by_cell(cell, costs)
    return ScoredRows(scores[example], supported[example], labels[example], *sums)
