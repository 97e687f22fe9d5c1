"""How much less evidence rows hold when they come in groups, or close together in time.

Sixteen visits of one patient are not sixteen independent rows. The *design effect* of a comparison
is the number of rows that are worth one independent row, and a test statistic is divided by it. It
is Moulton's factor, `1 + correlation * (clumping - 1)`:

- `correlation` is how alike the outcomes within a unit are, where a unit is a group or a period;
- `clumping` is how far the comparison puts whole units on one side. It is 1 if it pays no heed to
  them, and the size of a unit if it never divides one.
"""

import dataclasses
from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from skewtree.runtime.arrays import Array, Flags, Floats, Integers
from skewtree.training.folds import short_periods
from skewtree.tree.structure import Tree


@dataclasses.dataclass(frozen=True)
class Dependence:
    """The units of a table's rows, and the intraclass correlation of their outcomes."""

    #: Each row's unit, numbered from 0, and its number of cases.
    units: Integers
    counts: Integers
    correlation: float

    @classmethod
    def estimate(
        cls, groups: Integers | None, times: Integers | None, outcomes: Array, counts: Integers
    ) -> Dependence | None:
        """`outcomes` are class codes or floats. None if those of a unit are no more alike.

        Without groups, the units are short periods.
        """
        if groups is None:
            assert times is not None
            groups = short_periods(times)
        units = pd.factorize(groups)[0]
        correlation = _intraclass_correlation(units, outcomes, counts)
        return cls(units, counts, correlation) if correlation > 0 else None

    def _effect(self, clumping: float) -> float:
        return 1 + self.correlation * max(clumping - 1, 0)

    def of_mean(self, positions: Array, parts: Floats | float = 1.0) -> float:
        """The design effect of an average over these rows, or over `parts` of them."""
        sizes = np.bincount(pd.factorize(self.units[positions])[0], self.counts[positions] * parts)
        return self._effect(float(sizes @ sizes / sizes.sum())) if sizes.any() else 1.0

    def of_split(self, children: Sequence[Array]) -> float:
        """The design effect of comparing these children, given as the positions of their rows."""
        positions = np.concatenate(children)
        units, counts = pd.factorize(self.units[positions])[0], self.counts[positions]
        sizes, ends = np.bincount(units, counts), np.cumsum([len(rows) for rows in children])
        by_unit = by_row = 0.0
        for own, cases in zip(np.split(units, ends[:-1]), np.split(counts, ends[:-1]), strict=True):
            share = cases.sum() / (sizes.sum() or 1)
            excess = np.bincount(own, cases, len(sizes)) - share * sizes
            by_unit, by_row = by_unit + excess @ excess, by_row + cases.sum() * (1 - share)
        return self._effect(by_unit / by_row) if by_row > 0 else 1.0

    def of_scores(self, scores: Floats) -> float:
        """The design effect of relating the outcome to a number that every row has."""
        centred = scores - np.average(scores, weights=self.counts)
        by_unit, by_row = np.bincount(self.units, self.counts * centred), self.counts @ centred**2
        return self._effect(by_unit @ by_unit / by_row) if by_row > 0 else 1.0

    def of_columns(self, columns: Iterable[Floats], nominal: Flags) -> Floats:
        """Each column's design effect, for a split at its median or on its commonest level."""
        effects = []
        for values, is_nominal in zip(columns, nominal.tolist(), strict=True):
            known = values[~np.isnan(values)]
            if not len(known):
                side = np.isnan(values)
            elif is_nominal:
                side = values == np.bincount(known.astype(np.int64)).argmax()
            else:
                middle = np.quantile(known, 0.5, method="lower")
                side = values > middle if middle < known.max() else values < middle
            effects.append(self.of_scores(1.0 * side))
        return np.array(effects)

    def by_node(self, tree: Tree, leaves: Integers) -> tuple[Floats, Floats]:
        """For each node, `of_mean` and `of_split`. `leaves` holds each row's leaf."""
        order = np.argsort(leaves, kind="stable")
        members = np.split(order, np.searchsorted(leaves[order], np.arange(1, len(tree))))
        of_splits = np.ones(len(tree))
        for node in tree.bottom_up():
            children = [members[child] for child in tree.children(node)]
            members[node], of_splits[node] = np.concatenate(children), self.of_split(children)
        return np.array([self.of_mean(rows) for rows in members]), of_splits

    def rests_on_one_unit(self, positions: Array) -> bool:
        """Whether two or more cases are so alike as to be worth fewer than two."""
        if len(positions) >= 2 * self._largest_effect:
            return False
        cases = self.counts[positions].sum()
        return bool(cases >= 2 > cases / self.of_mean(positions))

    @cached_property
    def _largest_effect(self) -> float:
        return self._effect(np.bincount(self.units, self.counts).max())


def _intraclass_correlation(units: Integers, outcomes: Array, counts: Integers) -> float:
    """By the analysis of variance. Every class counts the same, however rare it is."""
    sizes, total = np.bincount(units, counts), float(counts.sum())
    if not 1 < len(sizes) < total:
        return 0.0
    if outcomes.dtype.kind == "f":
        variables: Iterable[Floats] = [outcomes]
    else:
        variables = (1.0 * (outcomes == label) for label in np.unique(outcomes))
    explained = []
    for values in variables:
        centred = values - np.average(values, weights=counts)
        if (squares := counts @ centred**2) > 0:
            explained.append((np.bincount(units, counts * centred) ** 2 / sizes).sum() / squares)
    if not explained:
        return 0.0
    between = np.mean(explained) / (len(sizes) - 1)
    within = max(1 - np.mean(explained), 0) / (total - len(sizes))
    usual_size = (total - sizes @ sizes / total) / (len(sizes) - 1)
    return float((between - within) / (between + (usual_size - 1) * within))
