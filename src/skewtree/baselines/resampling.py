"""A tree grown on rows that imbalanced-learn has resampled."""

import dataclasses
from typing import Any

import numpy as np
from sklearn.metrics import pairwise_distances_argmin

from skewtree.baselines.base import OnATree
from skewtree.costs.matrix import Costs
from skewtree.data.encoding import ColumnKinds
from skewtree.data.table import Table
from skewtree.growth.fit import FitResult, fit_decision
from skewtree.growth.grower import Grower
from skewtree.growth.settings import Settings
from skewtree.runtime.arrays import Floats, Integers
from skewtree.runtime.extras import optional
from skewtree.runtime.threads import Threads
from skewtree.search.binning import bin_table
from skewtree.training.training_set import TrainingSet
from skewtree.tree.structure import DecisionRule, Tree

_NEIGHBOURS = 5


class ResampledTree(OnATree, method="resampled"):
    """A tree whose splits are chosen on resampled rows, in which the classes are of one size.

    The resampling stands in for the costs during growth. The tree is then counted on the real
    rows, which give its probabilities and decisions. `fit` resamples, so each fold does it anew.

    Parameters
    ----------
    sampler : "smote", "over" or "under", default="smote"
    tree : TreeClassifier, AutoTreeClassifier, mapping or None, default=None
        How to grow the tree; its own costs and decision are not used. None is the default
        `TreeClassifier`, and a mapping changes its parameters.
    cost, decision, risk, column_kinds, unseen, n_jobs, random_state
        As in `TreeClassifier`.

    Examples
    --------
    >>> st.baselines.ResampledTree("under", {"max_leaves": 2}).fit(X, y).get_n_leaves()
    2
    """

    def __init__(
        self,
        sampler: str = "smote",
        tree: Any = None,
        *,
        cost: Any = "balanced",
        decision: Any = "min_cost",
        risk: Any = None,
        column_kinds: ColumnKinds | None = None,
        unseen: str = "default",
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        super().__init__(cost, decision, risk, column_kinds, unseen, n_jobs, random_state)
        self.sampler = sampler
        self.tree = tree

    def _learn(self, training: TrainingSet, settings: Settings, threads: Threads) -> FitResult:
        sampler, inner = self._parameters()["sampler"], self._inner(settings.seed)
        growing = inner._settings(training)
        counting = dataclasses.replace(growing, decision=settings.decision)

        def grown(part: TrainingSet) -> FitResult:
            even = _resampled(part.expanded(), sampler, settings.seed, threads)
            findings: Any = {"resampling": [{"resampled_rows": len(even.rows)}]}
            return inner._learn(even, growing, threads)._replace(findings=findings)

        def counted(tree: Tree, part: TrainingSet, rule: DecisionRule | None = None) -> Tree:
            shape = tree.splits, tree.gains, tree.heaviest_branch
            grower = Grower.from_splits(*shape, part, counting, threads)
            return grower.unpruned_tree(grower.children, counting, rule).tree

        learned = grown(training)
        tree = counted(learned.tree, training)
        if rule := fit_decision(training, settings, tree, lambda p: counted(grown(p).tree, p)):
            tree = counted(learned.tree, training, rule)
        rule = rule or settings.decision.rule(training.costs)
        return learned._replace(tree=tree, rule=rule, costs=training.costs)

    def _work(self, training: TrainingSet, settings: Settings) -> float:
        inner = self._inner(settings.seed)
        return 5 * settings.n_trees * inner._work(training, inner._settings(training))


def _resampled(training: TrainingSet, sampler: str, seed: int, threads: Threads) -> TrainingSet:
    """A class-balanced training set with equal costs. Weights keep their ratios within a class."""
    over = optional("imblearn.over_sampling", "resampling")
    under = optional("imblearn.under_sampling", "resampling")
    values, labels = training.table.by_row(training.rows), training.labels.astype(np.int64)
    sizes, k = np.bincount(labels), len(training.classes)
    weights = training.row_weights * sizes[labels] / training.class_weights[labels]
    sources = np.arange(len(labels))  # the real row that each stands for, in its group and time
    if np.count_nonzero(sizes) > 1:
        if sampler == "smote":
            values, labels, sources = _with_synthetic_rows(training, values, labels, over, seed)
            weights = np.pad(weights, (0, len(labels) - len(weights)), constant_values=1)
        # After SMOTE, this copies the rows of those classes that had no neighbour.
        kind = under.RandomUnderSampler if sampler == "under" else over.RandomOverSampler
        drawn, labels = kind(random_state=seed).fit_resample(
            np.arange(len(labels))[:, None], labels
        )
        values, weights, sources = (each[drawn[:, 0]] for each in (values, weights, sources))
    table = Table(np.ascontiguousarray(values.T), len(values))
    return dataclasses.replace(
        training,
        table=table,
        bins=bin_table(table, training.schema, threads),
        prices=Costs("equal", 1 - np.eye(k)),
        rows=np.arange(len(values), dtype=np.uint32),
        labels=labels.astype(np.uint16),
        weights=None if training.weights is None else weights,
        row_costs=None,
        groups=None if training.groups is None else training.groups[sources],
        times=None if training.times is None else training.times[sources],
    )


def _with_synthetic_rows(
    training: TrainingSet, values: Floats, labels: Integers, over: Any, seed: int
) -> tuple[Floats, Integers, Integers]:
    """SMOTE on standardised numbers. Levels, and whether a number is missing, go by majority vote.

    Returns the values, the labels, and each row's nearest real row if groups or times need that.
    """
    sources = np.arange(len(labels))
    columns, sizes = training.schema.columns, np.bincount(labels)
    wanted = {int(j): int(sizes.max()) for j in np.flatnonzero((sizes > 1) & (sizes < sizes.max()))}
    used = [i for i in training.schema.usable if np.isfinite(values[:, i]).any()]
    if not (wanted and used):
        return values, labels, sources
    numbers = [i for i in used if columns[i].kind in ("numeric", "date")]
    levels = [i for i in used if i not in numbers]
    known = np.isfinite(values[:, numbers])
    gappy = np.flatnonzero(~known.all(axis=0))
    size = np.maximum(np.abs(np.where(known, values[:, numbers], 0)).max(axis=0), 1e-300)
    shrunk = np.where(known, values[:, numbers], np.nan) / size
    centre, scale = np.nanmean(shrunk, axis=0), np.maximum(np.nanstd(shrunk, axis=0), 1e-300)
    parts = np.nan_to_num((shrunk - centre) / scale), np.nan_to_num(values[:, levels], nan=-1)
    matrix = np.column_stack([*parts, known[:, gappy]])

    options = {
        "sampling_strategy": wanted,
        "k_neighbors": min(_NEIGHBOURS, int(sizes[list(wanted)].min()) - 1),
        "random_state": seed,
    }
    if voted := list(range(len(numbers), matrix.shape[1])):
        smote = over.SMOTENC(voted, **options) if numbers else over.SMOTEN(**options)
    else:
        smote = over.SMOTE(**options)
    matrix, labels = smote.fit_resample(matrix, labels)
    between, votes, has_value = np.split(
        matrix[len(values) :].astype(np.float64), [len(numbers), len(used)], axis=1
    )
    between[:, gappy] = np.where(has_value > 0, between[:, gappy], np.nan)
    made = np.full((len(between), values.shape[1]), np.nan)
    made[:, numbers], made[:, levels] = (
        (between * scale + centre) * size,
        np.where(votes < 0, np.nan, votes),
    )
    dates = [i for i in numbers if columns[i].kind == "date"]
    made[:, dates] = made[:, dates].round()
    sources = np.pad(sources, (0, len(made)))
    for label in wanted if training.groups is not None or training.times is not None else ():
        real, new = np.split(np.flatnonzero(labels == label), [sizes[label]])
        sources[new] = real[pairwise_distances_argmin(matrix[new], matrix[real])]
    return np.vstack([values, made]), labels, sources
