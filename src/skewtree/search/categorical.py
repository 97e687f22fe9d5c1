"""Splits of nominal columns: ordered prefixes, every two-way partition, or a child for each level.

The last two start from the level sums that the column search leaves in `Batch.tables`.
"""

import dataclasses

from skewtree.runtime.arrays import Floats
from skewtree.runtime.jit import call_formula, inlined, kernel, step
from skewtree.runtime.options import Strategy
from skewtree.search.binning import NOMINAL, Bins
from skewtree.search.level_order import (
    order_levels,
)
from skewtree.search.row_sums import MASSES, ROWS
from skewtree.search.scoring import (
    SCORE_TIE,
    SplitParams,
    allowed,
    gain_of,
    impurity_mass,
    information,
    mass_of,
    node_impurity,
    read_cut,
)
from skewtree.search.workspace import NOTHING, PRESENT, Batch, Workspace

MOST_SUBSET_LEVELS = 20


@dataclasses.dataclass(frozen=True)
class Grouping(Strategy):
    """A value of the `nominal` parameter."""


@dataclasses.dataclass(frozen=True)
class Ordered(Grouping):
    """Sort a node's levels by their classes, and try every prefix."""

    name = "ordered"


@dataclasses.dataclass(frozen=True)
class Subset(Grouping):
    """Try every two-way partition where a node has at most `levels` levels; else as `ordered`."""

    name = "subset"
    levels: int = 12

    def __post_init__(self) -> None:
        self.require(
            2 <= self.levels <= MOST_SUBSET_LEVELS, f"levels must be 2 to {MOST_SUBSET_LEVELS}"
        )


@dataclasses.dataclass(frozen=True)
class Multiway(Grouping):
    """A child for each level. `min_samples_leaf` binds "all" children, or C4.5's "two"."""

    name = "multiway"
    filled: str = "all"

    def __post_init__(self) -> None:
        self.require(self.filled in ("all", "two"), "write multiway or multiway:two")


GROUPINGS: tuple[type[Grouping], ...] = (Ordered, Subset, Multiway)


@step
def _load_levels(batch: Batch, bins: Bins, node: int, column: int, work: Workspace) -> int:
    """Copy the levels that the node has to `work.levels`, and their sum to `held[PRESENT]`."""
    count, held = 0, work.held
    for channel in range(held.shape[1]):
        held[PRESENT, channel] = 0
    for place in range(bins.first_level[column], bins.first_level[column + 1]):
        if batch.tables[node, place, ROWS]:
            for channel in range(held.shape[1]):
                work.levels[count, channel] = batch.tables[node, place, channel]
                held[PRESENT, channel] += work.levels[count, channel]
            work.values[count] = place
            count += 1
    return count


@inlined
def _best_prefix(
    split_params: SplitParams, count: int, impurity: float, mass: float, work: Workspace
) -> float:
    """With two classes or a mean, no partition beats this, even if it ignores every constraint."""
    k, masses, left = len(split_params.mass_units), work.sweep.masses, work.sweep.children
    order_levels(
        work.levels,
        count,
        split_params.mass_units,
        split_params.regression,
        work.sorter,
        work.ordering,
    )
    for channel in range(left.shape[1]):
        left[0, channel] = 0
    best = 0.0
    for place in range(count - 1):
        for channel in range(left.shape[1]):
            left[0, channel] += work.levels[work.sorter.pairs[1, place], channel]
        read_cut(split_params, k, left, 0, work.held[NOTHING], work.held[PRESENT], masses, 0)
        best = max(best, gain_of(split_params, k, masses, impurity, mass))
    return best


@kernel
def try_subsets(
    split_params: SplitParams,
    batch: Batch,
    bins: Bins,
    first: int,
    stop: int,
    most_levels: int,
    work: Workspace,
) -> None:
    """Replace a column's cut by any partition that beats it."""
    k, masses, children, total = (
        len(split_params.mass_units),
        work.sweep.masses,
        work.sweep.children,
        work.held[PRESENT],
    )
    for node in range(len(batch.spans)):
        for column in range(first, stop):
            cut = batch.cuts[node, column]
            if bins.kinds[column] != NOMINAL or not 2 < cut.tried <= most_levels:
                continue
            count = _load_levels(batch, bins, node, column, work)
            worth = mass_of(split_params, total) / mass_of(split_params, batch.totals[node])
            impurity, mass = node_impurity(split_params, k, total, masses)
            if (
                split_params.convex
                and not split_params.ratio
                and (k == 2 or split_params.regression)
            ):
                enough = max(
                    cut.score, batch.floors[node, batch.groups[column]] * (1 - 4 * SCORE_TIE)
                )
                if worth * _best_prefix(split_params, count, impurity, mass, work) <= enough * (
                    1 + SCORE_TIE
                ):
                    continue
            members = 0
            for channel in range(len(total)):
                children[0, channel], children[1, channel] = 0, total[channel]
            for turn in range(
                1, 1 << (count - 1)
            ):  # a Gray code: one level changes sides each turn
                level = 0
                while not turn >> level & 1:
                    level += 1
                members ^= 1 << level
                sign = 1 if members >> level & 1 else -1
                for channel in range(len(total)):
                    children[0, channel] += sign * work.levels[level, channel]
                    children[1, channel] -= sign * work.levels[level, channel]
                if min(children[0, ROWS], children[1, ROWS]) < split_params.least_rows:
                    continue
                divisor = read_cut(
                    split_params, k, children, 0, work.held[NOTHING], total, masses, 0
                )
                gain = gain_of(split_params, k, masses, impurity, mass)
                score = gain * worth / divisor
                if not (gain > split_params.noise and score > cut.score * (1 + SCORE_TIE)):
                    continue
                if allowed(split_params, node, 0, children, work.sweep.labelling):
                    cut.score, cut.gain = score, gain * worth
                    for channel in range(len(total)):
                        batch.children[node, column, 0, channel] = children[0, channel]
                        batch.children[node, column, 1, channel] = children[1, channel]
                    for i in range(count):
                        batch.sides[node, int(work.values[i])] = 2 - (members >> i & 1)


@kernel
def try_multiway(
    split_params: SplitParams,
    batch: Batch,
    bins: Bins,
    first: int,
    stop: int,
    most_children: int,
    all_filled: bool,
    listed: Floats,
    work: Workspace,
) -> None:
    """Score each nominal column with a child for each level. `listed` is scratch for masses."""
    k, masses, total = len(split_params.mass_units), work.sweep.masses, work.held[PRESENT]
    for node in range(len(batch.spans)):
        for column in range(first, stop):
            cut = batch.cuts[node, column]
            if bins.kinds[column] != NOMINAL or not 2 <= cut.tried <= most_children:
                continue
            count = _load_levels(batch, bins, node, column, work)
            gain, mass = node_impurity(split_params, k, total, masses)
            filled, divisor, listed[0] = 0, 0.0, count
            for i in range(count):
                filled += work.levels[i, ROWS] >= split_params.least_rows
                divisor += information(mass_of(split_params, work.levels[i]), mass)
                for j in range(k):
                    masses[0, j] = listed[1 + i * k + j] = (
                        work.levels[i, MASSES + j] * split_params.mass_units[j]
                    )
                if not split_params.direct:
                    gain -= impurity_mass(split_params, k, masses, 0, 0)
            gain = (
                call_formula(split_params.multiway, listed.ctypes.data, k, split_params.parameters)
                if split_params.direct
                else gain / mass
            )
            if filled < (count if all_filled else 2):
                cut.tried = 0
            elif gain > split_params.noise and allowed(
                split_params, node, 0, work.levels[:count], work.sweep.labelling
            ):
                cut.gain = (
                    gain * mass_of(split_params, total) / mass_of(split_params, batch.totals[node])
                )
                cut.score = cut.gain / divisor if split_params.ratio else cut.gain
