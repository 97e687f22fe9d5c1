"""The automatic method from end to end: the best tree of each size, and the choice among them."""

from collections.abc import Callable, Iterator
from functools import cache
from typing import NamedTuple

import numpy as np

from skewtree.auto.exact_rules import exact_rule
from skewtree.auto.features import Features
from skewtree.auto.finish import CountedTree, Finisher, SoftLabels
from skewtree.auto.objective import Objective
from skewtree.auto.sample import TeacherSample, class_shares, draw_sample, relative_costs
from skewtree.auto.sizes import chosen_size, leaf_price, sizes_to_keep, tradeoff_line
from skewtree.auto.split_graph import Limits, Shape, SplitGraph, shape_of
from skewtree.auto.splits import splits_of
from skewtree.auto.student import ROUNDS, Search, best_ranking
from skewtree.auto.teacher import TeacherFolds, TeacherOutput, blocks_of, teach
from skewtree.costs.decisions import FittedDecision, MinCost
from skewtree.data.table import Table
from skewtree.growth.fit import FitResult, fit_decision
from skewtree.growth.oblique import combinable_columns
from skewtree.growth.settings import Settings
from skewtree.runtime.arrays import Floats
from skewtree.runtime.progress import Shown, tracked
from skewtree.runtime.threads import Threads, one_blas_thread
from skewtree.search.binning import NOMINAL
from skewtree.training.training_set import TrainingSet
from skewtree.tree.structure import DecisionRule, Split, Tree

MOST_LEAVES = 256
MOST_COLUMNS = 2000
#: The steps of search for 16 leaves and up to 4,000 rows.
_EFFORT = 1.3e8
_LEAST_ROWS = 8
#: Where rows are alike within groups, a leaf needs the worth of about so many independent ones.
_LEAST_INDEPENDENT = 2
#: The share of entropy in the loss, for ranking and at the start of a search for decisions. Tests
#: are paid for in money, so with them it counts for less.
_RANKING_ENTROPY, _DECISION_ENTROPY, _ENTROPY_WITH_TESTS = 0.85, 0.3, 0.1
#: As shares of a leaf's price: that of listing a level, and the most that rounding a cut may cost.
_LEVEL_PRICE, _ROUNDING_PRICE = 0.25, 0.5


class Teaching(NamedTuple):
    """What the teacher said about a table's rows. Any number of searches can start from it."""

    output: TeacherOutput
    sample: TeacherSample
    folds: TeacherFolds | None
    #: Each real and synthetic row's share of each of the sample's classes.
    shares: Floats

    @property
    def effect(self) -> float:
        return self.folds.effect if self.folds else 1.0

    def soft_labels(self, n_classes: int) -> SoftLabels:
        shares = np.zeros((len(self.shares), n_classes))
        shares[:, self.sample.classes] = self.shares
        return SoftLabels(Table(self.output.values, len(shares)), shares)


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
    """With `every_size`, the best trees of the other sizes come along."""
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
    sizes = [by_leaves[count] for count in sorted(by_leaves)] if every_size else []
    lines = [tradeoff_line(each, training) | {"chosen": each is tree} for each, _ in sizes]
    return FitResult(
        tree,
        rule,
        training.costs,
        {reason: len(tree.leaves)},
        {"tradeoff": lines} if lines else {},
        np.empty(0),
        tuple(each for each in sizes if each[0] is not tree),
        found.teaching if every_size else None,
    )


def _trees(training: TrainingSet, settings: Settings, threads: Threads, progress: Shown) -> _Trees:
    sample = draw_sample(training, settings.seed)
    plain = Finisher(training, settings, None, threads)
    if (
        exact := exact_rule(training, settings, threads)
        if _can_split(sample, training, settings)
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
            effort = _EFFORT * max(1, len(sample.labels) / 4000) * max(1, graph.limits.leaves / 16)
            search = Search(graph, effort * (1.5 if graph.features.oblique else 1))
            yield from (
                search.for_decisions(price) if _seeks_decisions(settings) else search.for_ranking()
            )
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
    ranks = not _seeks_decisions(settings) and training.feature_costs is None

    def counted(size: int) -> CountedTree:
        top = (
            best_ranking(graph, size)
            if ranks and size == chosen > 2
            else shape_of(graph.root, size)
        )
        for most_loss in (_ROUNDING_PRICE * price, None):
            splits, shapes = splits_of(top, graph, training.schema, most_loss)
            own = finisher.counted(splits, *_gains_and_heaviest(splits, shapes, graph))
            if own.tree.counts.sum(axis=1).min() >= graph.limits.rows:
                break  # or else rounding has taken too many rows from a leaf
        return own

    reason = "max_leaves" if chosen == settings.max_leaves else "enough_leaves"
    return _Trees(finisher, sizes_to_keep(graph, chosen), chosen, cache(counted), reason, teaching)


def _gains_and_heaviest(
    splits: list[Split | None], shapes: list[Shape], graph: SplitGraph
) -> tuple[Floats, list[int]]:
    gains, heaviest, first = np.zeros(len(splits)), [0] * len(splits), 1
    for node in (node for node, split in enumerate(splits) if split):
        own, *below = (
            each.node.sums[: graph.k] for each in (shapes[node], *shapes[first : first + 2])
        )
        gains[node] = max(graph.objective.information(own, below), 0)
        heaviest[node] = int(np.argmax([masses @ graph.objective.weight for masses in below]))
        first += 2
    return gains, heaviest


def _seeks_decisions(settings: Settings) -> bool:
    """A rule that is set afterwards may fall anywhere, so it needs leaves that rank the rows."""
    return settings.goal == "decisions" and settings.decision == MinCost()


def _can_split(sample: TeacherSample, training: TrainingSet, settings: Settings) -> bool:
    assert settings.max_leaves is not None
    return bool(
        min(settings.max_leaves, len(sample.classes), settings.max_depth + 1) >= 2
        and len(sample.labels) >= _LEAST_ROWS
        and (training.class_weights * training.costs.class_costs).any()
    )


def taught(
    training: TrainingSet, settings: Settings, threads: Threads, sample: TeacherSample
) -> Teaching | None:
    """None if there is nothing to learn."""
    if not _can_split(sample, training, settings):
        return None
    n_levels = np.maximum(np.diff(training.bins.first_level) - 1, training.bins.kinds == NOMINAL)
    stepped = np.array([column.has_levels for column in training.schema.columns])
    values, labels, seed = sample.values, sample.labels, settings.seed
    folds = blocks_of(values, labels, n_levels > 0, sample.groups, sample.times, seed)
    output = teach(values, labels, sample.weights, n_levels, stepped, seed, threads, folds)
    return output and Teaching(output, sample, folds, class_shares(output, sample))


def price_of_a_leaf(teaching: Teaching, training: TrainingSet, settings: Settings) -> float:
    has_tests = training.feature_costs is not None
    return leaf_price(teaching.sample, teaching.effect, _seeks_decisions(settings), has_tests)


def graph_for(
    teaching: Teaching, training: TrainingSet, settings: Settings, price: float
) -> SplitGraph:
    """A search that has tried nothing yet."""
    (output, sample, folds, shares), costs = teaching, training.costs
    classes = sample.classes
    class_costs = np.maximum(costs.class_costs[classes], 1e-6 * costs.class_costs.max())
    totals = training.class_weights[classes] * class_costs
    masses = shares * (len(shares) * totals / totals.sum())
    if training.row_costs is not None:
        masses *= relative_costs(output, sample)
    entropy = _DECISION_ENTROPY if _seeks_decisions(settings) else _RANKING_ENTROPY
    objective = Objective(
        masses.sum(axis=0),
        costs.regret[classes] / class_costs[:, None],
        1 / class_costs,
        training.feature_costs,
        entropy if training.feature_costs is None else _ENTROPY_WITH_TESTS,
    )
    signs = training.monotone_signs
    signs = np.zeros(len(output.codes), dtype=np.int64) if signs is None else signs
    features = Features(output, signs, combinable_columns(training), settings.max_split_columns)
    limits = Limits(
        settings.max_leaves or MOST_LEAVES,
        min(settings.max_depth, 100),
        settings.min_samples_leaf,
        level_price=_LEVEL_PRICE * price,
    )
    if folds and folds.dependence:
        least = max(limits.rows, round(_LEAST_INDEPENDENT * (folds.effect - 1)))
        limits = limits._replace(rows=least, dependence=folds.dependence)
    return SplitGraph(features, masses, len(sample.labels), objective, limits)
