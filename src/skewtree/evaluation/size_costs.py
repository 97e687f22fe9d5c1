"""The held-out cost and AUC of each size of an automatic tree, from the folds of its estimate.

Each fold reports sums, which add up over folds and over the parts of a Dask table.
"""

import dataclasses
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from skewtree.costs.feature_costs import FeatureCosts
from skewtree.data.table import Table
from skewtree.fitting.targets import Targets
from skewtree.growth.fit import FitResult
from skewtree.model.fitted_model import FittedModel
from skewtree.runtime.arrays import Array, Floats, cells_of
from skewtree.training.folds import Selection
from skewtree.tree.prediction import reach
from skewtree.tree.routing import Router
from skewtree.tree.structure import Tree


class SizeSums(NamedTuple):
    """One tree on some held-out rows."""

    #: By leaf and class.
    weights: Floats
    #: By stratum, over independent units with weight `w` and cost `c`: w, c, w w, w c and c c.
    moments: Floats


def trees_by_size(fit: FitResult, model: FittedModel) -> list[Tree]:
    """The fold's tree for each line of the model's trade-off.

    For the model's own line it is the tree that the fold chose for itself. Giving it the model's
    size, which the held-out rows helped to choose, would flatter that size.
    """
    trees = sorted([fit.tree, *(tree for tree, _ in fit.other_sizes)], key=lambda tree: tree.size)
    return [
        fit.tree
        if line["chosen"]
        else [tree for tree in trees if tree.size <= line[tree.SIZE_NAME]][-1]
        for line in model.findings["tradeoff"]
    ]


def size_sums(
    trees: Sequence[Tree],
    table: Table,
    rows: Array,
    targets: Targets,
    held: Selection,
    feature_costs: FeatureCosts | None,
) -> list[SizeSums]:
    """`held` are places in `targets`, and `rows` the same rows in the table."""
    at, k = held.positions, len(targets.classes)
    labels, (cases, each) = targets.labels[at].astype(np.int64), targets.cases(*held)
    weights, is_balanced = cases * each, targets.costs.kind == "balanced"
    strata, n_strata = (labels, k) if is_balanced else (np.zeros_like(labels), 1)
    # The cases of a row are independent of each other, and the rows of a group are not.
    unit, copies = None, cases
    if targets.groups is not None:
        unit, example = cells_of([targets.groups[at], strata])
        strata, copies = strata[example], np.ones(len(example))
    w = weights if unit is None else np.bincount(unit, weights)
    found = {}
    for tree in dict.fromkeys(trees):
        leaves = reach(Router(tree), table, rows=rows).leaves
        decided = tree.labels[leaves]
        if is_balanced:
            c = 1.0 * (decided != labels)
        elif targets.row_costs is None:
            c = targets.costs.matrix[labels, decided]
        else:
            c = targets.row_costs[at, decided]
        if feature_costs is not None and targets.costs.kind not in ("balanced", "equal"):
            c = c + feature_costs.path_costs(tree)[leaves]
        c = c * weights if unit is None else np.bincount(unit, c * weights)
        terms = (w, c, w * w / copies, w * c / copies, c * c / copies)
        found[tree] = SizeSums(
            np.bincount(leaves.astype(np.int64) * k + labels, weights, len(tree) * k).reshape(
                -1, k
            ),
            np.array([np.bincount(strata, term, n_strata) for term in terms]),
        )
    return [found[tree] for tree in trees]


def added_sums(parts: list[list[SizeSums]]) -> list[SizeSums]:
    """Of the same trees on several sets of rows."""
    return [SizeSums(*map(sum, zip(*own, strict=True))) for own in zip(*parts, strict=True)]  # type: ignore[arg-type]


class FoldSizes(NamedTuple):
    """What one fold says about each size."""

    moments: Floats
    aucs: Floats

    @classmethod
    def of(cls, trees: Sequence[Tree], sums: list[SizeSums]) -> FoldSizes:
        aucs = [_auc(tree, own.weights) for tree, own in zip(trees, sums, strict=True)]
        return cls(np.array([own.moments for own in sums]), np.array(aucs))


def _auc(tree: Tree, weights: Floats) -> float:
    """Hand and Till's, over the classes that are present."""
    present = weights.any(axis=0)
    if (k := int(present.sum())) < 2:
        return np.nan
    shares, values = (each[tree.leaves][:, present] for each in (weights, tree.values))
    shares = shares / shares.sum(axis=0)
    rest = (shares.sum(axis=1, keepdims=True) - shares) / (k - 1)
    wins = np.sign(values[:, None] - values) / 2 + 0.5
    return float(np.einsum("aj,abj,bj->", shares, wins, rest) / k)


def held_out_lines(folds: list[FoldSizes], repeats: float) -> list[dict[str, float]]:
    """Each size's figures. `repeats` is how often a case was held out, which adds no evidence."""
    lines, aucs = [], np.array([fold.aucs for fold in folds])
    aucs = aucs[~np.isnan(aucs).any(axis=1)]
    for place, moments in enumerate(np.sum([fold.moments for fold in folds], axis=0)):
        w, c, ww, wc, cc = moments[:, moments[0] > 0]
        mean = c / w
        variance = np.maximum(cc - 2 * mean * wc + mean**2 * ww, 0) / w**2 * max(repeats, 1)
        error = np.sqrt(variance.sum()) / len(w)
        line = {"held_out_cost": float(mean.mean()), "standard_error": float(error)}
        lines.append(line | ({"held_out_auc": float(aucs[:, place].mean())} if len(aucs) else {}))
    return lines


def with_held_out_sizes[AnyModel: FittedModel](
    model: AnyModel, lines: list[dict[str, float]]
) -> AnyModel:
    """The model, with these figures in its trade-off. Without any, it is unchanged."""
    if not lines:
        return model
    size = model.tree.SIZE_NAME
    joined = [
        {size: own[size]} | new | {name: own[name] for name in own if name not in new}
        for own, new in zip(model.findings["tradeoff"], lines, strict=True)
    ]
    return dataclasses.replace(model, findings=model.findings | {"tradeoff": joined})
