"""Where a stated split sends rows that lack its value: as the tree's own splits do."""

from collections.abc import Callable

import msgspec

from skewtree.growth.grower import Grower
from skewtree.growth.surrogates import with_surrogates
from skewtree.runtime.errors import SkewtreeError
from skewtree.tree.conditions import Linear, Split
from skewtree.tree.routing import SPREAD, Step


def with_missing_routed(
    split: Split, grower: Grower, node: int, gain: Callable[[Split], float]
) -> Split:
    """`node` is a leaf of the grower, and `gain` scores a split of it."""
    training, way, rows = grower.training, grower.settings.missing, grower.store.rows_of(node)
    if split.missing is not None or not split.orders_values:
        if way != "learn":
            raise SkewtreeError(
                f"This tree has missing={way!r}, which settles where missing values go."
            )
        return split
    if isinstance(split.condition, Linear) and way in ("fractional", "most_common"):
        raise SkewtreeError(f"A tree with missing={way!r} cannot split on a weighted sum.")
    if split.n_branches > 2 and way == "surrogate":
        raise SkewtreeError("A tree with missing='surrogate' takes only two-way splits.")
    spread = Split(split.condition, spread=True)
    branches = Step(spread).branches(training.table, rows)
    if way != "learn" and len(set(branches[branches != SPREAD].tolist())) < split.n_branches:
        raise no_rows()
    if way == "fractional":
        return spread
    if way == "surrogate":
        return with_surrogates([split], [rows], training, grower.store.threads)[0]
    if way != "learn" or not (branches == SPREAD).any():
        return split
    sides = (msgspec.structs.replace(split, missing=side) for side in range(split.n_branches))
    return max(sides, key=gain)


def no_rows() -> SkewtreeError:
    return SkewtreeError("That split leaves a branch without rows. Move it, or regroup the levels.")
