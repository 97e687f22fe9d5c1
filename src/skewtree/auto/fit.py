"""The automatic method from end to end: the best tree of each size, and the choice among them."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from skewtree.auto.features import Features
from skewtree.auto.finish import Finisher
from skewtree.auto.objective import Objective, entropy_mass
from skewtree.auto.sample import TeacherSample, class_shares, draw_sample, relative_costs
from skewtree.auto.split_graph import Limits, Shape, SplitGraph, shape_of
from skewtree.auto.student import best_ranking, search
from skewtree.auto.teacher import TeacherFolds, TeacherOutput, blocks_of, teach
from skewtree.costs.decisions import FittedDecision
from skewtree.criteria.auc import GlobalAUC, positives_and_negatives
from skewtree.growth.fit import FitResult, fit_decision
from skewtree.growth.oblique import combinable_columns
from skewtree.growth.settings import Settings
from skewtree.runtime.arrays import Floats
from skewtree.runtime.progress import Shown, tracked
from skewtree.runtime.threads import Threads, one_blas_thread
from skewtree.search.binning import NOMINAL
from skewtree.training.training_set import TrainingSet
from skewtree.tree.prediction import reach
from skewtree.tree.routing import Router
from skewtree.tree.structure import DecisionRule, Tree

#: A leaf must lower the loss by this share of the root's.
_LEAF_PRICE = 0.0005
#: Where tests have prices, a leaf is a bet that a test pays. It must also win so many rows' loss.
_BET_ROWS = 2.0
#: What choosing a split can gain by luck, in nats for each class beyond the first.
_LUCK = 7.0
#: A log loss, in nats, that leaves nothing worth gaining, unless luck alone could gain the second.
_NEGLIGIBLE, _SUSPECT = 0.03, 0.2
#: Trees of every size up to this are kept, and beyond it sizes a quarter apart.
_EVERY_SIZE = 32


def _worthwhile(graph: SplitGraph) -> list[int]:
    """The sizes that beat every smaller one."""
    losses = graph.root.losses
    return (
        np.flatnonzero(losses < np.append(np.inf, np.minimum.accumulate(losses)[:-1])) + 1
    ).tolist()


def chosen_size(
    graph: SplitGraph, sample: TeacherSample, teachers_loss: float, blocks: TeacherFolds | None
) -> int:
    """The size beyond which leaves gain too little, or a smaller one that equals the teacher.

    Past that point further leaves could copy only the teacher's mistakes. A tree's log loss on the
    real rows flatters it, so each split is charged for its choice.
    """
    weights = sample.weights / np.bincount(sample.labels, sample.weights)[sample.labels] / graph.k
    per_row, losses = weights @ weights * (blocks.effect if blocks else 1), graph.root.losses
    price = _LEAF_PRICE + (0 if graph.objective.feature_costs is None else _BET_ROWS * per_row)
    most = int(np.argmin(losses + price * np.arange(len(losses)))) + 1
    for size in _worthwhile(graph):
        if size >= most:
            break
        leaves = (
            shape.node.rows for shape in shape_of(graph.root, size).walk() if shape.cut is None
        )
        real = (rows[: np.searchsorted(rows, len(weights))] for rows in leaves)
        masses = np.array(
            [np.bincount(sample.labels[rows], weights[rows], graph.k) for rows in real]
        )
        loss = entropy_mass(masses).sum()
        luck = _LUCK * (graph.k - 1) * (size - 1) * per_row
        if size > 1 and (
            loss + luck <= teachers_loss or (loss <= _NEGLIGIBLE and luck <= _SUSPECT)
        ):
            return size
    return most


def sizes_to_keep(graph: SplitGraph, chosen: int) -> list[int]:
    spaced = {round(graph.limits.leaves / 1.25**step) for step in range(12)}
    return [
        size
        for size in _worthwhile(graph)
        if size <= _EVERY_SIZE or size == chosen or size in spaced
    ]


def tradeoff_line(tree: Tree, training: TrainingSet) -> dict[str, float]:
    """Its cost per row and its AUC on the training rows, which flatter a larger tree the more."""
    leaves, costs = tree.leaves, training.costs
    weights = tree.weights[leaves]
    if training.row_costs is None:
        regret = (weights * costs.regret.T[tree.labels[leaves]]).sum()
    else:
        regret = training.summed(_regret, tree)
    tests = (
        0
        if training.feature_costs is None
        else weights.sum(axis=1) @ training.feature_costs.path_costs(tree)[leaves]
    )
    positives, negatives = positives_and_negatives(
        weights, GlobalAUC().rates(costs, weights.sum(axis=0))
    )
    wins = np.sign(tree.values[leaves, None] - tree.values[leaves]) / 2 + 0.5
    return {
        "leaves": len(leaves),
        "training_cost": float(training.average_right_cost + (regret + tests) / weights.sum()),
        "training_auc": float(np.einsum("aj,abj,bj->", positives, wins, negatives)),
    }


def _regret(part: TrainingSet, tree: Tree) -> float:
    nodes = reach(Router(tree), part.table, rows=part.rows).leaves
    return float(part.losses(tree, np.arange(len(nodes)), nodes).sum())


MOST_LEAVES = 256
MOST_COLUMNS = 2000
#: The steps of search for 16 leaves and up to 4,000 rows.
_EFFORT = 1.3e8
_LEAST_ROWS = 8
#: Where rows are alike within groups, a leaf needs the worth of about so many independent ones.
_LEAST_INDEPENDENT = 2


class _Search(NamedTuple):
    """A finished search, from which trees of any size are read."""

    graph: SplitGraph
    sample: TeacherSample
    shares: Floats
    #: The number of leaves to use.
    size: int

    def shape(self, leaves: int) -> Shape:
        ranks = leaves == self.size > 2 and self.graph.objective.feature_costs is None
        return best_ranking(self.graph, leaves) if ranks else shape_of(self.graph.root, leaves)


def learn_automatically(
    training: TrainingSet,
    settings: Settings,
    threads: Threads,
    every_size: bool = False,
    progress: Shown = False,
) -> FitResult:
    """With `every_size`, the best trees of the other sizes come along."""
    with one_blas_thread():
        found = _searched(training, settings, threads, progress)

    def trees(
        sizes: list[int], rule: DecisionRule | None, settings: Settings = settings
    ) -> list[Tree]:
        finisher = Finisher(training, settings, rule, threads)
        if found is None:
            return [finisher.leaf()]
        return [
            finisher.tree(found.shape(size), found.graph, found.sample, found.shares)
            for size in sizes
        ]

    size, decision, rule = found.size if found else 1, settings.decision, None
    sizes = sizes_to_keep(found.graph, size) if found else [size]
    if settings.leaves is not None:
        size = max(each for each in sizes if each <= settings.leaves)
    if isinstance(decision, FittedDecision):
        provisional = settings.before_deciding()
        rule = fit_decision(
            training,
            settings,
            trees([size], None, provisional)[0],
            lambda part: learn_automatically(part, provisional, threads).tree,
        )
    # A fitted rule holds only for the tree that it was set on.
    sizes = sizes if every_size and rule is None else [size]
    made = trees(sizes, rule)
    tree = made[sizes.index(size)]
    reason = (
        "no_signal"
        if found is None
        else "resized"
        if settings.leaves is not None
        else "max_leaves"
        if size == settings.max_leaves
        else "enough_leaves"
    )
    findings = (
        {"tradeoff": [tradeoff_line(each, training) | {"chosen": each is tree} for each in made]}
        if every_size
        else {}
    )
    return FitResult(
        tree,
        rule or decision.rule(training.costs),
        training.costs,
        {reason: len(tree.leaves)},
        findings,
        np.empty(0),
        tuple(each for each in made if each is not tree),
    )


def _searched(
    training: TrainingSet, settings: Settings, threads: Threads, progress: Shown
) -> _Search | None:
    assert settings.max_leaves is not None
    sample = draw_sample(training, settings.seed)
    masses = training.class_weights * training.costs.class_costs
    if (
        min(settings.max_leaves, len(sample.classes), settings.max_depth + 1) < 2
        or len(sample.labels) < _LEAST_ROWS
        or not masses.any()
    ):
        return None
    found: list[_Search] = []

    def steps() -> Iterator[None]:
        n_levels = np.maximum(
            np.diff(training.bins.first_level) - 1, training.bins.kinds == NOMINAL
        )
        stepped = np.array([column.has_levels for column in training.schema.columns])
        values, labels, seed = sample.values, sample.labels, settings.seed
        blocks = blocks_of(values, labels, n_levels > 0, sample.groups, sample.times, seed)
        taught = teach(values, labels, sample.weights, n_levels, stepped, seed, threads, blocks)
        yield from [None] * 12
        if taught is not None:
            shares = class_shares(taught, sample)
            graph = _graph(taught, sample, shares, training, settings, blocks)
            effort = _EFFORT * max(1, len(sample.labels) / 4000) * max(1, graph.limits.leaves / 16)
            yield from search(graph, effort * (1.5 if graph.features.oblique else 1))
            # Per-row costs may call for splits that say nothing about the class.
            to_match = taught.held_out_loss if training.row_costs is None else -np.inf
            found.append(
                _Search(graph, sample, shares, chosen_size(graph, sample, to_match, blocks))
            )

    long = len(sample.labels) * (len(training.schema.columns) + 5 * len(sample.classes)) > 1e5
    for _ in tracked(steps(), 24, "Fitting", progress if long or progress else False):
        pass
    return found[0] if found else None


def _graph(
    taught: TeacherOutput,
    sample: TeacherSample,
    shares: Floats,
    training: TrainingSet,
    settings: Settings,
    blocks: TeacherFolds | None,
) -> SplitGraph:
    costs, classes = training.costs, sample.classes
    class_costs = np.maximum(costs.class_costs[classes], 1e-6 * costs.class_costs.max())
    totals = training.class_weights[classes] * class_costs
    masses = shares * (len(shares) * totals / totals.sum())
    if training.row_costs is not None:
        masses *= relative_costs(taught, sample)
    objective = Objective(
        masses.sum(axis=0),
        costs.regret[classes] / class_costs[:, None],
        1 / class_costs,
        training.feature_costs,
    )
    monotone_signs = (
        np.zeros(len(taught.codes), dtype=np.int64)
        if training.monotone_signs is None
        else training.monotone_signs
    )
    features = Features(
        taught, monotone_signs, combinable_columns(training), settings.max_split_columns
    )
    limits = Limits(
        settings.max_leaves or MOST_LEAVES, min(settings.max_depth, 100), settings.min_samples_leaf
    )
    if blocks and blocks.dependence:
        least = max(limits.rows, round(_LEAST_INDEPENDENT * (blocks.effect - 1)))
        limits = limits._replace(rows=least, dependence=blocks.dependence)
    return SplitGraph(features, masses, len(sample.labels), objective, limits)
