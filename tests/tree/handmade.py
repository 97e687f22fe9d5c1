"""A tree built by hand, with every kind of condition."""

import numpy as np
import pandas as pd

from skewtree import Model
from skewtree.costs.matrix import Costs
from skewtree.data.schema import Column, Schema
from skewtree.model.recipe import Recipe
from skewtree.tree.structure import (
    DecisionRule,
    IsMissing,
    Levels,
    Linear,
    Split,
    Surrogate,
    Threshold,
    Tree,
)


def model_of(columns, splits, counts, classes=("no", "yes"), matrix=None):
    """A model whose nodes, in breadth-first order, predict their most common class."""
    counts = np.array(counts, dtype=float)
    gains = np.array([float(split is not None) for split in splits])
    tree = Tree(
        tuple(splits),
        counts,
        counts.copy(),
        counts / counts.sum(axis=1)[:, None],
        counts.argmax(axis=1),
        gains,
    )
    costs = Costs("matrix", 1 - np.eye(len(classes)) if matrix is None else np.array(matrix, float))
    return Model(
        tree, Schema(tuple(columns)), np.array(classes, dtype=object), "y", costs,
        DecisionRule(-np.eye(len(classes))), False, Recipe("tree", {}), {}, (),
    )  # fmt: skip


def every_condition():
    columns = [
        Column("a", "numeric"),
        Column("b", "numeric"),
        Column("c", "nominal", tuple("pqrs")),
    ]
    stand_ins = (Surrogate(Threshold(1, 0.0), flipped=True), Surrogate(Levels(2, ((0,), (1,)))))
    splits = [
        Split(Levels(2, ((0,), (1,), (2,))), missing=2),
        Split(Threshold(0, 1.5), surrogates=stand_ins),
        Split(Linear((0, 1), (2.0, -0.5), 1.0)),
        Split(IsMissing(1)),
        *[None] * 6,
    ]
    counts = [[15, 15], [3, 4], [8, 6], [4, 5], [2, 0], [1, 4], [7, 1], [1, 5], [4, 1], [0, 4]]
    return model_of(columns, splits, counts)


#: Rows for `every_condition`, with the leaf that each must reach.
ROWS = pd.DataFrame(
    [
        (1.5, 0, "p", 4), (1.6, 0, "p", 5), (None, 1, "p", 4), (None, 0, "p", 5),
        (None, None, "p", 4), (1, 2, "q", 6), (1, 1.9, "q", 7), (None, 1, "q", 6), (9, 1, "s", 7),
        (0, 0, "r", 8), (0, None, None, 9),
    ],
    columns=["a", "b", "c", "leaf"],
)  # fmt: skip
