"""The options that choose and set up an estimator."""

import dataclasses
from pathlib import Path
from typing import Any

from cyclopts import Group, Parameter

import skewtree
from skewtree.runtime.errors import SkewtreeError
from skewtree.runtime.words import typed

GROUP = Group("Tree", sort_key=3)
_RENAMED = {"jobs": "n_jobs", "seed": "random_state"}


@Parameter(name="*", group=GROUP)
@dataclasses.dataclass(kw_only=True)
class MethodOptions:
    """
    Parameters
    ----------
    method
        `auto`, `tree`, `regression`, or a published method: imbtree_entropy, imbtree_auc, id3, c45,
        cart, hddt or cc45. A rule set: one_r, prism, tree_rules or rx. A tree on resampled rows:
        oversampled, undersampled or smote. A baseline, which cannot be saved: naive_bayes, knn,
        centroid, medoid, boundary, membership, logistic, network, forest or boosting. The options
        below change its settings, and others follow its name, as in `rx:hidden_units=5`. The
        default is `auto`, or `tree` if an option is given that only it has, such as `--criterion`.
    criterion
        entropy, gini, error, dkm, renyi:q, tsallis:q, sharma_mittal:q,r, sharma_taneja:a,b,
        kapur:a,b, symmetric_gini, hellinger, twoing, auc_local, auc_semi_global or auc_global.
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
        leafcut, avoid, pessimistic:cf, error_based:cf, cost_complexity, cost_complexity:alpha,
        reduced_error, chi_square:alpha, mdl, total_cost or `none`. Repeat it to apply several.
    smoothing
        A strength in rows, or `auto`; 0 gives plain leaf frequencies.
    nominal
        ordered, subset or multiway.
    missing
        learn, surrogate, fractional, most_common or drop.
    max_split_columns
        More than 1 allows oblique splits on that many numeric columns.
    rising
        A column with which the prediction, or the second class's probability, may only rise.
    falling
        A column with which it may only fall.
    test_costs
        A table of what each column costs to measure, with the columns feature and cost, and
        perhaps group and discounted_cost.
    exponent
        The power of the test cost that multiplies a split's score: -1 by default. Repeat it to
        grow a tree for each and keep the cheapest.
    unseen
        `error` makes the model refuse levels that training never saw.
    jobs
        Threads; all cores by default.
    seed
        Seeds the folds.
    """

    method: str | None = None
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
    nominal: str | None = None
    missing: str | None = None
    max_split_columns: int | None = None
    rising: list[str] | None = None
    falling: list[str] | None = None
    test_costs: Path | None = None
    exponent: list[float] | None = None
    unseen: str | None = None
    jobs: int | None = None
    seed: int = 0

    def estimator(self, cost: Any, kinds: dict[str, Any] | None, usual: str = "auto") -> Any:
        from skewtree.baselines import catalogue

        own = {"method", "rising", "falling", "exponent", "test_costs"}
        given = {
            _RENAMED.get(key, key): value for key, value in vars(self).items() if key not in own
        }
        given |= {
            "cost": cost,
            "column_kinds": kinds,
            "monotone": self._monotone(),
            "test_costs": self._tests(),
        }
        given = {key: typed(value) for key, value in given.items() if value is not None}

        is_foreign = given.keys() - catalogue.parameters_of(catalogue.METHODS[usual])
        name = self.method or ("tree" if is_foreign or self.exponent else usual)
        method = catalogue.method_named(name, "--method")
        given = catalogue.routed(method, given)
        for key in sorted(given.keys() - catalogue.parameters_of(method)):
            raise SkewtreeError(f"--{key.replace('_', '-')} cannot be used with --method {name}.")
        return catalogue.built(name, given, "--method")

    def _monotone(self) -> dict[str, int] | None:
        for column in set(self.rising or ()) & set(self.falling or ()):
            raise SkewtreeError(f"Column {column!r} cannot be both --rising and --falling.")
        return dict.fromkeys(self.rising or (), 1) | dict.fromkeys(self.falling or (), -1) or None

    def _tests(self) -> Any:
        if self.test_costs is not None:
            return skewtree.TestCosts.from_table(
                skewtree.read_table(self.test_costs), self.exponent
            )
        if self.exponent:
            raise SkewtreeError("--exponent needs --test-costs.")
        return None
