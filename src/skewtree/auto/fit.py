"""The automatic method from end to end: the best tree of each size, and the choice among them."""

from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

import numpy as np

from skewtree.auto.every_size import ONLY_FILLED, Sizes, fit_of_sizes
from skewtree.auto.exact_rules import exact_rule, may_be_exact
from skewtree.auto.finish import CountedTree, Finisher
from skewtree.auto.policies import ENOUGH_USED, real_evidence, under_plan
from skewtree.auto.sample import draw_sample
from skewtree.auto.sizes import chosen_size, sizes_to_keep
from skewtree.auto.split_graph import Shape, SplitGraph, shape_of
from skewtree.auto.splits import SplitMaker, gains_and_heaviest
from skewtree.auto.student import ROUNDS, best_ranking
from skewtree.auto.teaching import (
    ROUNDING_PRICE,
    Teaching,
    can_split,
    search_rounds,
    seeks_decisions,
    taught,
    tree_graph,
)
from skewtree.growth.fit import FitResult
from skewtree.growth.settings import Settings
from skewtree.policy.filling import Evidence
from skewtree.policy.leaves import capacity_used, rule_of, with_decisions
from skewtree.policy.plan import plan_for
from skewtree.runtime.blas import one_blas_thread
from skewtree.runtime.progress import Shown, tracked
from skewtree.runtime.threads import Threads
from skewtree.training.training_set import TrainingSet
from skewtree.tree.structure import DecisionRule, Tree

MOST_COLUMNS = 2000
#: The steps of search for 16 leaves, for each real and synthetic row.
_EFFORT = 4500
_SMALLER_TRIED = 4


def learn_automatically(
    training: TrainingSet,
    settings: Settings,
    threads: Threads,
    every_size: bool = False,
    progress: Shown = False,
) -> FitResult:
    def search(part: TrainingSet, progress: Shown = False) -> Sizes:
        return _trees(part, settings, threads, progress)

    return fit_of_sizes(search(training, progress), search, training, settings, every_size)


def _sizes(
    finisher: Finisher,
    sizes: list[int],
    chosen: int,
    counted: Callable[[int], CountedTree],
    reason: str,
    teaching: Teaching | None = None,
) -> Sizes:
    training, settings, counted = finisher.training, finisher.settings, cache(counted)
    merge, plan = settings.goal == "decisions", plan_for(training, settings)
    if chosen == 1 and teaching and plan and plan.is_limited:
        chosen = ONLY_FILLED

    def provisional(size: int) -> Tree:
        return finisher.provisional(counted(max(size, 1)))

    @cache
    def evidence() -> Evidence:
        return teaching.evidence(training) if teaching else real_evidence(training, settings.seed)

    def decided(size: int, rule: DecisionRule | None) -> tuple[Tree, DecisionRule]:
        if plan is None:
            tree = finisher.decided(counted(size), rule, merge)
            return tree, rule or settings.decision.rule(training.costs)
        if size == 1:  # which must stay a single leaf
            tree = with_decisions(provisional(size), plan, training)[0]
            return tree, rule_of(tree, plan, training)
        # If no leaf is left with which to fill a capacity, a smaller tree has some.
        smaller = [each for each in reversed(sizes) if each < size == chosen][:_SMALLER_TRIED]
        tried = []
        for each in (size, *smaller):
            tree, own = under_plan(
                provisional(each), plan, evidence(), recount, training, settings, merge
            )
            tried.append((tree, own))
            if len(tree.leaves) != settings.max_leaves or capacity_used(tree, plan) >= ENOUGH_USED:
                break
        return max(tried, key=lambda pair: capacity_used(pair[0], plan))

    def recount(*shape: Any) -> Tree:
        return finisher.provisional(finisher.counted(*shape))

    return Sizes(sizes, chosen, reason, provisional, decided, teaching)


def _trees(training: TrainingSet, settings: Settings, threads: Threads, progress: Shown) -> Sizes:
    sample = draw_sample(training, settings.seed)
    plain = Finisher(training, settings, None, threads)
    found: list[Sizes] = []

    def steps() -> Iterator[None]:
        teaching = taught(training, settings, threads, sample)
        yield from [None] * ROUNDS
        may_be = can_split(sample, training, settings) and may_be_exact(teaching, settings)
        if may_be and (exact := exact_rule(training, settings, threads)):
            found.append(_exact(exact, plain))
        elif teaching is not None:
            graph, price = tree_graph(teaching, training, settings)
            effort = _EFFORT * len(graph.masses) * max(1, graph.limits.leaves / 16)
            yield from search_rounds(graph, settings, price, effort)
            found.append(_searched(graph, teaching, price, training, settings, threads))

    long = len(sample.labels) * (len(training.schema.columns) + 5 * len(sample.classes)) > 1e5
    with one_blas_thread():
        for _ in tracked(steps(), 2 * ROUNDS, "Fitting", progress if long or progress else False):
            pass
    leaf = _sizes(plain, [1], 1, lambda _: plain.counted([None], np.zeros(1), [0]), "no_signal")
    return found[0] if found else leaf


def _exact(trees: list[Tree], plain: Finisher) -> Sizes:
    sizes = [len(tree.leaves) for tree in trees]

    def recounted(size: int) -> CountedTree:
        tree = trees[sizes.index(size)]
        return plain.counted(tree.splits, tree.gains, tree.heaviest_branch)

    return _sizes(plain, sizes, sizes[-1], recounted, "pure")


def _searched(
    graph: SplitGraph,
    teaching: Teaching,
    price: float,
    training: TrainingSet,
    settings: Settings,
    threads: Threads,
) -> Sizes:
    # Per-row costs may call for splits that say nothing about the class.
    to_match = teaching.output.held_out_loss if training.row_costs is None else -np.inf
    chosen = chosen_size(graph, teaching.sample, price, to_match, teaching.effect)
    finisher = Finisher(training, settings, teaching.soft_labels(len(training.classes)), threads)
    ranks = not seeks_decisions(settings) and training.feature_costs is None
    makers = [SplitMaker(graph, training.schema, most) for most in (ROUNDING_PRICE * price, None)]
    known: list[tuple[list[Shape], CountedTree]] = []

    def counted(size: int) -> CountedTree:
        top = (
            best_ranking(graph, size)
            if ranks and size == chosen > 2
            else shape_of(graph.root, size)
        )
        for shapes, larger in known:  # which saves counting the rows again
            if top.is_pruning_of(shapes[0]):
                leaves = {each.node for each in top.walk() if each.cut is None}
                return larger.collapsed(np.array([each.node in leaves for each in shapes]))
        for maker in makers:
            splits, shapes = maker.splits(top)
            with np.errstate(invalid="ignore"):  # rounding may empty a leaf
                own = finisher.counted(splits, *gains_and_heaviest(splits, shapes, graph))
            if own.tree.counts.sum(axis=1).min() >= graph.limits.rows:
                break  # or else rounding has taken too many rows from a leaf
        if maker is makers[0]:
            known.append((shapes, own))
        return own

    reason = "no_saving" if seeks_decisions(settings) else "enough_leaves"
    if chosen == settings.max_leaves:
        reason = "max_leaves"
    return _sizes(finisher, sizes_to_keep(graph, chosen), chosen, counted, reason, teaching)
