"""The options that choose and set up an estimator."""

import dataclasses
from typing import Any

from cyclopts import Group, Parameter

import skewtree
from skewtree.runtime.errors import SkewtreeError, listing, suggestion

GROUP = Group("Tree", sort_key=3)


@Parameter(name="*", group=GROUP)
@dataclasses.dataclass(kw_only=True)
class MethodOptions:
    """
    Parameters
    ----------
    method
        `tree` (the default), or a published method: imbtree_entropy or imbtree_auc. The options
        below change its settings.
    criterion
        entropy, gini, error, dkm, renyi:q, tsallis:q, sharma_mittal:q,r, sharma_taneja:a,b,
        kapur:a,b, auc_local, auc_semi_global or auc_global.
    gain_ratio
        Rank cuts by gain ratio.
    decision
        min_cost, most_likely, theoretical, tuned, recall:LABEL,FLOOR or budget:LABEL,ROWS.
    max_leaves
        A number, `auto` (16, or one per class if more) or `none`.
    max_depth
        A number or `none`.
    min_samples_leaf
        The fewest rows in a leaf.
    guard
        Keep out splits that chance explains, and columns that look like IDs.
    cp
        The share of the root's error that a split must remove.
    min_gain
        The score that a split must exceed.
    pruning
        leafcut, avoid, pessimistic:cf or `none`. Repeat it to apply several in turn.
    smoothing
        A strength in rows, or `auto`; 0 gives plain leaf frequencies.
    unseen
        `error` makes the model refuse levels that training never saw.
    jobs
        Threads; all cores by default.
    seed
        Seeds the folds.
    """

    method: str = "tree"
    criterion: str | None = None
    gain_ratio: bool | None = None
    decision: str | None = None
    max_leaves: str | None = None
    max_depth: str | None = None
    min_samples_leaf: int | None = None
    guard: bool | None = None
    cp: float | None = None
    min_gain: float | None = None
    pruning: list[str] | None = None
    smoothing: str | None = None
    unseen: str | None = None
    jobs: int | None = None
    seed: int = 0

    def estimator(self, cost: Any, kinds: dict[str, Any] | None) -> Any:
        given = vars(self) | {"cost": cost, "column_kinds": kinds}
        methods = {"tree": skewtree.TreeClassifier} | skewtree.presets.PRESETS
        del given["method"]
        name = self.method.lower().replace("-", "_")
        if name not in methods:
            raise SkewtreeError(
                f"--method {self.method!r} is not known.{suggestion(name, methods)} "
                f"Choose from {listing(methods)}."
            )
        renamed = {"jobs": "n_jobs", "seed": "random_state"}
        return methods[name](
            **{
                renamed.get(key, key): typed(value)
                for key, value in given.items()
                if value is not None
            }
        )


def typed(value: Any) -> Any:
    """A word from the command line as the number, truth value or None that it spells."""
    if isinstance(value, list):
        return [word for word in map(typed, value) if word is not None]
    if not isinstance(value, str):
        return value
    for kind in (int, float):
        try:
            return kind(value)
        except ValueError:
            continue
    return {"none": None, "true": True, "false": False}.get(value.lower(), value)
