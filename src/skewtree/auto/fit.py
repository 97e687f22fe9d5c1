"""The automatic method from end to end: the best tree of each size, and the choice among them."""

from collections.abc import Callable, Iterator
from functools import cache
from typing import NamedTuple

import numpy as np

from skewtree.auto.exact_rules import exact_rule
from skewtree.auto.finish import CountedTree, Finisher
from skewtree.auto.sample import draw_sample
from skewtree.auto.sizes import chosen_size, sizes_to_keep
from skewtree.auto.split_graph import SplitGraph, shape_of
from skewtree.auto.splits import SplitMaker, gains_and_heaviest
from skewtree.auto.student import ROUNDS, best_ranking
from skewtree.auto.teaching import (
    ROUNDING_PRICE,
    Teaching,
    can_split,
    graph_for,
    price_of_a_leaf,
    search_rounds,
    seeks_decisions,
    taught,
)
from skewtree.costs.decisions import FittedDecision
from skewtree.growth.fit import FitResult, fit_decision
from skewtree.growth.settings import Settings
from skewtree.runtime.progress import Shown, tracked
from skewtree.runtime.threads import Threads, one_blas_thread
from skewtree.training.training_set import TrainingSet
from skewtree.tree.structure import DecisionRule, Tree

MOST_COLUMNS = 2000
#: The steps of search for 16 leaves, for each real and synthetic row.
_EFFORT = 4500


class _Trees(NamedTuple):
    """The best tree of each size, each finished when it is first asked for."""

    finisher: Finisher
    sizes: list[int]
    chosen: int
    counted: Callable[[int], CountedTree]
    #: Why the chosen one is no larger.
    reason: str
    teaching: Teaching | None = None

    def within(self, size: int) -> CountedTree:
        return self.counted(max(each for each in self.sizes if each <= size))


def learn_automatically(
    training: TrainingSet,
    settings: Settings,
    threads: Threads,
    every_size: bool = False,
    progress: Shown = False,
) -> FitResult:
    """With `every_size`, the best trees of the other sizes come along, and the teaching."""
    found, by_fold = _trees(training, settings, threads, progress), list[_Trees]()

    def finished(size: int) -> tuple[Tree, DecisionRule]:
        """A rule that is set from predictions holds for one size. All sizes share its folds."""
        turns = iter(range(2**31))

        def refit(part: TrainingSet) -> Tree:
            if (turn := next(turns)) == len(by_fold):
                by_fold.append(_trees(part, settings, threads, False))
            fold = by_fold[turn]
            own = fold.counted(fold.chosen) if size == found.chosen else fold.within(size)
            return fold.finisher.provisional(own)

        counted, rule = found.counted(size), None
        if isinstance(settings.decision, FittedDecision):
            rule = fit_decision(training, settings, found.finisher.provisional(counted), refit)
        tree = found.finisher.decided(counted, rule, merge=settings.goal == "decisions")
        return tree, rule or settings.decision.rule(training.costs)

    (tree, rule), reason = finished(found.chosen), found.reason
    by_leaves = {len(tree.leaves): (tree, rule)}
    for size in found.sizes if every_size or settings.leaves else ():
        if size != found.chosen:  # merging can give several sizes one number of leaves
            other = finished(size)
            by_leaves.setdefault(len(other[0].leaves), other)
    if settings.leaves is not None:
        small_enough = [count for count in by_leaves if count <= settings.leaves]
        (tree, rule), reason = by_leaves[max(small_enough)], "resized"
    others = (by_leaves[count] for count in sorted(by_leaves) if count != len(tree.leaves))
    fit = FitResult(tree, rule, training.costs, {reason: len(tree.leaves)}, {}, np.empty(0))
    return fit._replace(other_sizes=tuple(others), teaching=found.teaching) if every_size else fit


def _trees(training: TrainingSet, settings: Settings, threads: Threads, progress: Shown) -> _Trees:
    sample = draw_sample(training, settings.seed)
    plain = Finisher(training, settings, None, threads)
    if (
        exact := exact_rule(training, settings, threads)
        if can_split(sample, training, settings)
        else []
    ):
        sizes = [len(tree.leaves) for tree in exact]

        def recounted(size: int) -> CountedTree:
            tree = exact[sizes.index(size)]
            return plain.counted(tree.splits, tree.gains, tree.heaviest_branch)

        return _Trees(plain, sizes, sizes[-1], cache(recounted), "pure")
    found: list[_Trees] = []

    def steps() -> Iterator[None]:
        teaching = taught(training, settings, threads, sample)
        yield from [None] * ROUNDS
        if teaching is not None:
            price = price_of_a_leaf(teaching, training, settings)
            graph = graph_for(teaching, training, settings, price)
            effort = _EFFORT * len(graph.masses) * max(1, graph.limits.leaves / 16)
            yield from search_rounds(graph, settings, price, effort)
            found.append(_searched(graph, teaching, price, training, settings, threads))

    long = len(sample.labels) * (len(training.schema.columns) + 5 * len(sample.classes)) > 1e5
    with one_blas_thread():
        for _ in tracked(steps(), 2 * ROUNDS, "Fitting", progress if long or progress else False):
            pass
    leaf = _Trees(plain, [1], 1, lambda _: plain.counted([None], np.zeros(1), [0]), "no_signal")
    return found[0] if found else leaf


def _searched(
    graph: SplitGraph,
    teaching: Teaching,
    price: float,
    training: TrainingSet,
    settings: Settings,
    threads: Threads,
) -> _Trees:
    # Per-row costs may call for splits that say nothing about the class.
    to_match = teaching.output.held_out_loss if training.row_costs is None else -np.inf
    chosen = chosen_size(graph, teaching.sample, price, to_match, teaching.effect)
    finisher = Finisher(training, settings, teaching.soft_labels(len(training.classes)), threads)
    ranks = not seeks_decisions(settings) and training.feature_costs is None
    makers = [SplitMaker(graph, training.schema, most) for most in (ROUNDING_PRICE * price, None)]

    def counted(size: int) -> CountedTree:
        top = (
            best_ranking(graph, size)
            if ranks and size == chosen > 2
            else shape_of(graph.root, size)
        )
        for maker in makers:
            splits, shapes = maker.splits(top)
            own = finisher.counted(splits, *gains_and_heaviest(splits, shapes, graph))
            if own.tree.counts.sum(axis=1).min() >= graph.limits.rows:
                break  # or else rounding has taken too many rows from a leaf
        return own

    reason = "no_saving" if seeks_decisions(settings) else "enough_leaves"
    if chosen == settings.max_leaves:
        reason = "max_leaves"
    return _Trees(finisher, sizes_to_keep(graph, chosen), chosen, cache(counted), reason, teaching)
