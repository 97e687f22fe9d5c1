"""The student's cuts as ordinary splits, with round thresholds and the real rows' levels."""

import itertools
import math
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from msgspec.structs import replace

from skewtree.auto.entropy import entropy_mass
from skewtree.auto.features import Cut
from skewtree.auto.split_graph import SearchNode, Shape, SplitGraph
from skewtree.auto.student import preferences
from skewtree.data.schema import Column, Schema
from skewtree.data.units import TIMES
from skewtree.growth.node_splits import ordered_split
from skewtree.runtime.arrays import Array, Floats
from skewtree.tree.structure import IsMissing, Levels, Linear, Split, Threshold
from skewtree.tree.thresholds import DAY, short_decimal
from skewtree.tree.wording import SHORT_LIST

#: Rounding a threshold may cost this share of the standard error of what it changes.
_NOISE = 0.25
#: A cut is sharp if so many real rows that lie nearest to it are all on their right side.
_SHARP_ROWS = 12
#: A threshold moves by at most this many bins.
_REACH = 4
#: In seconds, from the roundest: a week, a day, 6 hours, an hour, and so on.
_TIME_STEPS = (604_800, 86_400, 21_600, 3600, 900, 300, 60, 10, 1)
#: A side with this share of the teacher's sample has more weight than the other in the table too.
_SURELY_HEAVIER = 0.6


class SplitMaker:
    """Turns a graph's cuts into splits. Rounding may cost each split `most_loss`.

    A node's cut is turned once, so it has the same threshold in the tree of every size.
    """

    def __init__(self, graph: SplitGraph, schema: Schema, most_loss: float | None) -> None:
        self._graph, self._schema, self._most_loss = graph, schema, most_loss
        self._made: dict[tuple[SearchNode, Cut | None], tuple[Split | None, int]] = {}

    def splits(self, top: Shape) -> tuple[list[Split | None], list[Shape]]:
        """Each node's split and shape, breadth first."""
        shapes, splits = [top], []
        for shape in shapes:
            if (key := (shape.node, shape.cut)) not in self._made:
                self._made[key] = self._split(shape) if shape.cut else (None, 1)
            split, direction = self._made[key]
            shapes += shape.children[::direction] if split else ()
            splits.append(split)
        return splits, shapes

    def _split(self, shape: Shape) -> tuple[Split | None, int]:
        graph, schema, most_loss = self._graph, self._schema, self._most_loss
        split, children = as_split(shape, graph, schema) or (None, shape.children)
        if split and most_loss is not None and isinstance(split.condition, Threshold | Linear):
            extra = partial(preferences, graph, shape)
            value = rounded(shape, extra, graph, schema, split.condition.value, most_loss)
            split = replace(split, condition=replace(split.condition, value=value))
        return split, 1 if children[0] is shape.children[0] else -1


def rounded(
    shape: Shape,
    extra_loss: Callable[[Array], Floats],
    graph: SplitGraph,
    schema: Schema,
    at: float,
    most_loss: float,
) -> float:
    """The roundest threshold that neither the teacher nor the real rows can tell from `at`.

    `extra_loss` gives how much more some rows would lose above the threshold than below it.
    """
    assert shape.cut is not None
    features, direction = graph.features, graph.features.sums[shape.cut.feature]
    # A sharpened cut has a feature of its own, with a single edge. Its column has the bins.
    binned = direction.columns[0] if len(direction.columns) == 1 else shape.cut.feature
    edges = features.tables[binned]
    place = int(np.searchsorted(edges, at))
    low, high = (
        float(edges[i]) if 0 <= i < len(edges) else side * math.inf
        for i, side in ((place - _REACH, -1), (place + _REACH - 1, 1))
    )
    values = features.line(direction, shape.node.rows)
    near = (values >= low) & (values <= high) & np.isfinite(values)
    if not near.any() or not math.isfinite(at):
        return at
    rows, values = shape.node.rows.compress(near), values.compress(near)
    extra, is_real = extra_loss(rows), rows < graph.n_real
    # The real rows hold only a part of the masses. By themselves they would hold all.
    own = extra * is_real / graph.real_share
    is_above = values > at
    nearest = np.argsort(np.where(own != 0, abs(values - at), np.inf)[: np.count_nonzero(is_real)])[
        :_SHARP_ROWS
    ]
    is_sharp = not (np.where(is_above[nearest], -1, 1) * own[nearest] < 0).any()

    def loss(value: float) -> float:
        moved, sign = (values > value) != is_above, 1 if value < at else -1
        of_real, on_all = own.compress(moved), sign * float(extra.compress(moved).sum())
        noise = math.sqrt(np.square(of_real).sum())
        allowed = max(min(_NOISE * noise, most_loss), most_loss / 10)
        is_told = (is_sharp and noise) or sign * of_real.sum() > 2 * noise or on_all > allowed
        return math.inf if is_told else on_all

    column = (
        schema.columns[direction.columns[0]]
        if len(direction.columns) == 1
        else Column("", "numeric")
    )
    low, high = max(low, float(values.min())), min(high, float(values.max()))
    for pair in _round_neighbours(at, column, max(abs(low), abs(high))):
        if at in pair:
            break
        losses = [(loss(value), abs(value - at), value) for value in pair if low <= value < high]
        if losses and min(losses)[0] < math.inf:
            return min(losses)[2]
    return at


def _round_neighbours(at: float, column: Column, scale: float) -> Iterator[tuple[float, float]]:
    """The round values on either side of one, from the roundest pair on."""
    if column.kind == "date":
        day = np.datetime64(int(at // DAY), "D")
        for unit in "YMD":  # the last day of a period, so that the next starts afresh
            starts = day.astype(f"M8[{unit}]") + np.array([0, 1], dtype=f"m8[{unit}]")
            ends = starts.astype("M8[D]").astype(np.int64) - 1
            first, second = (float(end * DAY) for end in ends)
            yield (first, second) if unit != "D" else (second, second + DAY)
    elif column.unit in TIMES:
        yield from ((at // step * step, (at // step + 1) * step) for step in _TIME_STEPS)
    elif column.kind == "numeric" and 1e-290 < scale < 1e290:
        top = math.ceil(math.log10(scale))
        for power, digit in itertools.product(range(top, top - 8, -1), (5, 1)):
            below = math.floor(at / (digit * 10.0**power))
            first, second = (float(f"{digit * each}e{power}") + 0.0 for each in (below, below + 1))
            yield first, second


def as_split(
    shape: Shape, graph: SplitGraph, schema: Schema
) -> tuple[Split, tuple[Shape, ...]] | None:
    """A split that parts the node's real rows as the cut does, and the children in its order.

    None if the cut asks only whether a sum of columns is missing, which no condition can.
    """
    assert shape.cut is not None
    features, n_real = graph.features, graph.n_real
    feature, sides, rows = shape.cut.feature, shape.cut.sides(), shape.node.rows
    direction, codes = features.sums[feature], features.codes[feature].take(rows)
    values, second, known = features.line(direction, rows), sides.take(codes), codes > 0
    column, missing = direction.columns[0], None if known.all() else int(sides[0])
    if not (known & ~second).any() or not (known & second).any():
        children = shape.children if sides[0] else shape.children[::-1]
        return (Split(IsMissing(column)), children) if len(direction.columns) == 1 else None
    if features.nominal[feature]:
        real = known & (rows < n_real)
        groups = [
            np.unique(values.compress(real & side)).astype(int).tolist()
            for side in (~second, second)
        ]
        if not all(groups):
            return Split(IsMissing(column)), shape.children[:: 1 if sides[0] else -1]
        short, long = sorted(groups, key=len)
        # A long list is printed as "not in" the short one, so it must take every other level. The
        # heavier branch does that without naming them.
        if len(long) > max(len(short), SHORT_LIST):
            weights = graph.masses[rows[real], : graph.k] @ graph.objective.weight
            if weights[second[real] == (long is groups[1])].sum() < _SURELY_HEAVIER * weights.sum():
                long[:] = sorted(set(range(len(schema.columns[column].levels))) - set(short))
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
        reach.append((step * values.compress(real)).min())
    if (
        0 <= edge + step < len(edges)
        and step * edges[edge + step] / 2 + step * edges[edge] / 2 > step * edges[edge]
    ):
        reach.append(step * (edges[edge] / 2 + edges[edge + step] / 2))
    return float(step * min(reach or [(step * values[side]).min()]))


def gains_and_heaviest(
    splits: list[Split | None], shapes: list[Shape], graph: SplitGraph
) -> tuple[Floats, list[int]]:
    """For the result of `SplitMaker.splits`: each split's gain and heaviest branch."""
    masses = np.array([shape.node.sums[: graph.k] for shape in shapes])
    parents = [node for node, split in enumerate(splits) if split]
    gains, heaviest = np.zeros(len(splits)), np.zeros(len(splits), dtype=np.int64)
    entropies = entropy_mass(masses)
    saved = entropies[parents] - entropies[1:].reshape(-1, 2).sum(axis=1)
    gains[parents] = np.maximum(saved / graph.objective.entropy, 0)
    heaviest[parents] = (masses[1:] @ graph.objective.weight).reshape(-1, 2).argmax(axis=1)
    return gains, heaviest.tolist()
