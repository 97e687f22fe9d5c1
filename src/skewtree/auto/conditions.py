"""The student's cuts as ordinary splits, with short thresholds and real levels."""

import numpy as np

from skewtree.auto.features import Features
from skewtree.auto.graph import Shape
from skewtree.data.schema import Schema
from skewtree.growth.offers import ordered_split
from skewtree.runtime.arrays import Floats
from skewtree.tree.conditions import IsMissing, Levels, Linear, Split
from skewtree.tree.thresholds import short_decimal


def as_split(
    shape: Shape, features: Features, n_real: int, schema: Schema
) -> tuple[Split, tuple[Shape, ...]] | None:
    """A split that parts the node's real rows as the cut does, and the children in its order.

    None if the cut asks only whether a sum of columns is missing, which no condition can.
    """
    assert shape.cut is not None
    feature, sides, rows = shape.cut.feature, shape.cut.sides(), shape.node.rows
    direction, codes = features.sums[feature], features.codes[feature, rows]
    values, second, known = features.line(direction, rows), sides[codes], codes > 0
    column, missing = direction.columns[0], None if known.all() else int(sides[0])
    if second[known].all() or not second[known].any():
        children = shape.children if sides[0] else shape.children[::-1]
        return (Split(IsMissing(column)), children) if len(direction.columns) == 1 else None
    if features.nominal[feature]:
        groups = (
            np.unique(values[known & (second == side)]).astype(int).tolist() for side in (0, 1)
        )
        return Split(Levels(column, tuple(map(tuple, groups))), missing), shape.children

    # The threshold stays within half a bin of the edge, in the gap that the real rows leave there.
    real, edges, edge = (
        known & (rows < n_real),
        features.tables[feature],
        int((~sides[1:]).sum()) - 1,
    )
    low, high = (
        _nearest(values, side & known, side & real, edges, edge, step)
        for side, step in ((~second, -1), (second, 1))
    )
    # A range centred on the edge gives the same cut the same number at every node.
    at = float(edges[edge])
    half = min(at - low, high - at)
    if at - half < at < at + half:
        low, high = max(low, at - half), min(high, at + half)
    if len(direction.columns) > 1:
        return Split(Linear(*direction, short_decimal(low, high)), missing), shape.children
    return ordered_split(column, low, high, missing, schema), shape.children


def _nearest(
    values: Floats, side: Floats, real: Floats, edges: Floats, edge: int, step: int
) -> float:
    """How far a threshold may move from an edge, towards one side."""
    reach = []
    if real.any():
        reach.append((step * values[real]).min())
    if (
        0 <= edge + step < len(edges)
        and step * edges[edge + step] / 2 + step * edges[edge] / 2 > step * edges[edge]
    ):
        reach.append(step * (edges[edge] / 2 + edges[edge + step] / 2))
    return float(step * min(reach or [(step * values[side]).min()]))
