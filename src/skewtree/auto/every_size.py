"""From a search's models of each size to a fit: their decision rules, and the size to show."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from skewtree.auto.policies import least_costly
from skewtree.auto.teaching import Teaching
from skewtree.costs.decisions import AlertBudget, FittedDecision, RecallFloor
from skewtree.growth.fit import FitResult, fit_decision
from skewtree.growth.settings import Settings
from skewtree.training.training_set import TrainingSet
from skewtree.tree.structure import DecisionRule, Tree

#: In place of a size: the root, with only the splits that fill a capacity.
ONLY_FILLED = 0


class Sizes(NamedTuple):
    """The best model of each size. Each is finished when it is asked for."""

    sizes: list[int]
    chosen: int
    #: Why the chosen one is no larger.
    reason: str
    #: The model of a size from whose probabilities a threshold can be set.
    provisional: Callable[[int], Tree]
    #: The model of a size under such a rule, or else under the settings' own, with that rule.
    decided: Callable[[int, DecisionRule | None], tuple[Tree, DecisionRule]]
    teaching: Teaching | None = None


def fit_of_sizes(
    found: Sizes,
    search: Callable[[TrainingSet], Sizes],
    training: TrainingSet,
    settings: Settings,
    every_size: bool,
) -> FitResult:
    """`search` repeats on a fold what gave `found`.

    With `every_size`, the models of the other sizes come along, and the teaching.
    """
    by_fold, decision = list[Sizes](), settings.decision

    def finished(size: int) -> tuple[Tree, DecisionRule]:
        """A rule that is set from predictions holds for one size. All sizes share its folds."""
        turns, rule = iter(range(2**31)), None

        def refit(part: TrainingSet) -> Tree:
            if (turn := next(turns)) == len(by_fold):
                by_fold.append(search(part))
            fold = by_fold[turn]
            within = max(each for each in fold.sizes if each <= max(size, 1))
            return fold.provisional(fold.chosen if size == found.chosen else within)

        if isinstance(decision, FittedDecision) and not isinstance(decision, AlertBudget):
            rule = fit_decision(training, settings, found.provisional(size), refit)
        return found.decided(size, rule)

    (tree, rule), reason = finished(found.chosen), found.reason
    by_size = {tree.size: (tree, rule)}
    # A size was chosen by the search's loss, which knows only roughly what a floor or limit costs.
    is_floor, has_tests = isinstance(decision, RecallFloor), training.feature_costs is not None
    rivals = found.sizes if is_floor and has_tests else found.sizes[: is_floor or has_tests]
    rivals = [] if isinstance(decision, AlertBudget) else [s for s in rivals if s < found.chosen]
    others = found.sizes if every_size or settings.leaves is not None else ()

    def add(sizes: list[int]) -> None:
        """From the largest, since smaller trees are often part of it, and then need no counting."""
        for other in reversed([finished(size) for size in reversed(sizes)]):
            by_size.setdefault(other[0].size, other)  # finishing can bring several sizes to one

    if rivals:
        add(rivals)
        best = least_costly((by_size[each][0] for each in sorted(by_size)), training)
        reason = reason if best is tree else "no_saving" if best.used_columns else "constant"
        tree, rule = by_size[best.size]
    add([size for size in others if size not in (*rivals, found.chosen)])
    if settings.leaves is not None:
        small_enough = [size for size in by_size if size <= settings.leaves]
        (tree, rule), reason = by_size[max(small_enough)], "resized"
    rest = (by_size[size] for size in sorted(by_size) if size != tree.size)
    fit = FitResult(
        tree, rule, training.decision_costs, {reason: len(tree.leaves)}, {}, np.empty(0)
    )
    return fit._replace(other_sizes=tuple(rest), teaching=found.teaching) if every_size else fit
