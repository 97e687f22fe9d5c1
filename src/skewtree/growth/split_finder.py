"""Finding each node's best split, and deciding whether it is good enough to make."""

import dataclasses
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from skewtree.criteria import Entropy
from skewtree.criteria.auc import WholeTreeAUC
from skewtree.growth.column_selection import ColumnSelector
from skewtree.growth.node_splits import (
    NodeSplit,
    first_best,
    linear_split_at,
    split_at,
)
from skewtree.growth.oblique import combinable_columns, search_directions
from skewtree.growth.settings import Settings
from skewtree.growth.tasks import ClassificationTask, Task
from skewtree.runtime.arrays import Floats, Integers
from skewtree.runtime.jit import compiled_formula
from skewtree.search.categorical import Multiway
from skewtree.search.row_store import Store
from skewtree.search.row_sums import ROWS
from skewtree.search.scoring import SCORE_TIE, SplitParams, entropy_table_for
from skewtree.search.splitter import BestCuts, SearchRequest
from skewtree.training.training_set import TrainingSet
from skewtree.tree.structure import TIE, Split

#: C4.5 asks a numeric cut's children for this share of an even class, up to this many rows.
_QUINLAN_SHARE, _QUINLAN_ROWS = 0.1, 25


class SplitCandidate(NamedTuple):
    split: Split
    #: The score after the guard and the test costs, by which candidates are compared.
    merit: float
    score: float
    gain: float
    children: Integers


class SplitResult(NamedTuple):
    """The outcome of one node's search: its split, or why it has none."""

    node: int
    #: The best score of any cut, or the node's floor if no cut reached that.
    best_score: float
    node_split: NodeSplit | None
    #: Why there is no split: the name of a parameter or rule, or "no_gain". "" if below the floor.
    reason: str = ""


@dataclasses.dataclass
class PathConstraints:
    """What each node inherits from the splits above it, where that is needed."""

    #: The columns already paid for.
    paid: dict[int, frozenset[int]] = dataclasses.field(default_factory=lambda: {0: frozenset()})
    #: The range that monotone constraints leave to the node's means.
    limits: dict[int, tuple[float, float]] = dataclasses.field(
        default_factory=lambda: {0: (-np.inf, np.inf)}
    )


class SplitFinder:
    def __init__(self, training: TrainingSet, settings: Settings, task: Task, store: Store) -> None:
        self._training, self._settings, self._task, self._store = training, settings, task, store
        self._selector, self.paths = (
            ColumnSelector(training, settings, task, store),
            PathConstraints(),
        )
        self.root_mass = float(task.mass(store.sums[0])) or 1.0
        scorer, multiway = task.scorer, isinstance(settings.nominal, Multiway)
        row = task.layout.row * (1 - 1e-7 * (task.layout.row > 1))  # parts of rows are rounded
        split_params = SplitParams(
            scorer.formula.address,
            scorer.parameters.ctypes.data,
            scorer.direct,
            scorer.convex,
            scorer.noise,
            scorer.bound.address if scorer.bound else 0,
            compiled_formula(scorer.multiway).address if multiway and scorer.direct else 0,
            task.scored.units,
            int(settings.min_samples_leaf * row),
            task.labelling,
            regression=training.targets is not None,
            ratio=settings.gain_ratio is True,
            known_only=settings.missing in ("surrogate", "fractional"),
            avoid=settings.avoids,
        )
        if settings.gain_ratio == "quinlan":
            share = _QUINLAN_SHARE / len(training.classes)
            split_params = split_params._replace(
                least_share=share * (1 - 1e-7), least_cap=int(_QUINLAN_ROWS * row), counts_cuts=True
            )
        if settings.criterion == Entropy() and not len(task.layout.totals):  # plain counts
            split_params = split_params._replace(entropy_table=entropy_table_for(task.scored.units))
        if training.monotone_signs is not None:
            split_params = split_params._replace(monotone_signs=training.monotone_signs)
        self.least_rows = split_params.least_rows
        self._request = SearchRequest(
            split_params, self._selector.groups, settings.nominal, settings.max_leaves or 2**31
        )
        self._oblique = settings.max_split_columns > 1 and len(combinable_columns(training)) > 1
        self._weighs_children = bool(
            settings.cp or settings.stopping_rules or split_params.known_only
        )

    def find_splits(
        self, nodes: Sequence[int], parameters: Floats | None = None, floors: Floats | None = None
    ) -> list[SplitResult]:
        """A result for each node. `parameters` replace the criterion's.

        Cuts that score below a node's floor are not looked for, so a high floor makes a search
        cheap.
        """
        request = self._request_for(nodes, parameters, floors)
        results: list[SplitResult] = []
        for found in self._store.search(nodes, request):
            listed, sums = found.nodes.tolist(), self._store.sums.take(found.nodes, axis=0)
            scores = self._selector.scores(found, sums)
            highest = scores.max(axis=1)
            candidates = self._best_columns(found, sums, scores, highest)
            if self._oblique:
                self._try_directions(
                    listed, sums, candidates, self._request_for(listed, parameters, None)
                )
            fields = zip(
                listed,
                highest.tolist(),
                candidates,
                self._task.mass(sums).tolist(),
                strict=True,
            )
            for node, best, candidate, mass in fields:
                best = max(best, candidate.score) if candidate else best
                floor = 0.0 if floors is None else floors[len(results)]
                if floor == 0 or (candidate and candidate.merit >= floor):
                    results.append(self._result(node, best, candidate, mass))
                elif best < floor:
                    results.append(SplitResult(node, floor, None))
                else:  # the guard or the test costs might prefer a cut that the floor hid
                    results += self.find_splits([node], parameters)
        return results

    def _request_for(
        self, nodes: Sequence[int], parameters: Floats | None, floors: Floats | None
    ) -> SearchRequest:
        split_params, store = self._request.split_params, self._store
        if (
            parameters is None
            and floors is None
            and not split_params.avoid
            and not len(split_params.monotone_signs)
        ):
            return self._request
        if parameters is not None:
            split_params = split_params._replace(parameters=parameters.ctypes.data)
        if split_params.avoid:
            assert isinstance(self._task, ClassificationTask)
            split_params = split_params._replace(
                priors=self._task.label(store.sums, np.array(store.parents), self._settings).priors[
                    nodes
                ]
            )
        if len(split_params.monotone_signs):
            split_params = split_params._replace(
                limits=np.array([self.paths.limits[node] for node in nodes])
            )
        return self._request._replace(split_params=split_params, floors=floors)

    def _best_columns(
        self, found: BestCuts, sums: Integers, scores: Floats, highest: Floats
    ) -> list[SplitCandidate | None]:
        merits, feature_costs = (
            self._selector.merits(found, sums, scores),
            self._training.feature_costs,
        )
        if feature_costs is not None:
            prices = np.array(
                [feature_costs.after(self.paths.paid[node]) for node in found.nodes.tolist()]
            )
            merits = merits * feature_costs.factors(prices, self._settings.exponent)
        columns = first_best(merits, highest if merits is scores else merits.max(axis=1))
        schema, bins, gains = self._training.schema, self._training.bins, found.cuts["gain"]
        candidates: list[SplitCandidate | None] = [None] * len(columns)
        for own, column in enumerate(columns.tolist()):
            if merit := merits.item(own, column):
                candidates[own] = SplitCandidate(
                    split_at(found, own, column, schema, bins),
                    merit,
                    scores.item(own, column),
                    gains.item(own, column),
                    self._selector.children(found, own, column) if self._weighs_children else sums,
                )
        return candidates

    def _try_directions(
        self,
        nodes: list[int],
        sums: Integers,
        candidates: list[SplitCandidate | None],
        request: SearchRequest,
    ) -> None:
        """Replace each candidate by an oblique one that is better."""
        training, guard = self._training, self._selector.guard
        directions, found = search_directions(
            nodes, self._store, training, self._task, request, self._settings.max_split_columns
        )
        for own, place in np.argwhere(found.cuts["score"] > 0).tolist():
            cut, linear, children = (
                found.cuts[own, place],
                directions[own][place],
                found.children[own, place],
            )
            if (split := linear_split_at(cut, linear)) is None:
                continue
            merit = float(cut["score"]) * self._price_factor(nodes[own], linear.columns)
            if guard:
                charge = guard.oblique_charge(sums[own], len(linear.columns))
                merit *= self._selector.credit(nodes[own], split, children, sums[own], charge)
            rival = candidates[own]
            if merit > (rival.merit if rival else 0) * (1 + SCORE_TIE):
                candidates[own] = SplitCandidate(
                    split, merit, float(cut["score"]), float(cut["gain"]), children
                )

    def _price_factor(self, node: int, columns: Sequence[int]) -> float:
        feature_costs = self._training.feature_costs
        if feature_costs is None:
            return 1.0
        return float(
            feature_costs.factors(
                np.array(feature_costs.added(self.paths.paid[node], columns)),
                self._settings.exponent,
            )
        )

    def _result(
        self, node: int, best_score: float, candidate: SplitCandidate | None, mass: float
    ) -> SplitResult:
        settings = self._settings
        if candidate is None:
            barred = "avoid" if settings.avoids else "no_gain"
            return SplitResult(node, best_score, None, "guard" if best_score else barred)
        if candidate.score <= settings.min_gain:
            return SplitResult(node, best_score, None, "min_gain")
        if self._weighs_children and (reason := self._objection(node, candidate)):
            return SplitResult(node, best_score, None, reason)
        share = 1 if isinstance(settings.criterion, WholeTreeAUC) else mass / self.root_mass
        gain = share * candidate.gain**settings.criterion.priority_power
        lacks_values = self._request.split_params.known_only and bool(
            candidate.children[:, ROWS].sum() < self._store.sums[node, ROWS]
        )
        priced = self._training.feature_costs is not None
        priority = gain * self._price_factor(node, candidate.split.columns) if priced else gain
        return SplitResult(
            node, best_score, NodeSplit(candidate.split, gain, priority, True, lacks_values)
        )

    def _objection(self, node: int, candidate: SplitCandidate) -> str:
        """The name of the stopping rule that refuses the split, or ""."""
        task, children, sums = self._task, candidate.children, self._store.sums
        if self._settings.cp:
            removed = task.error(children.sum(axis=0)) - task.error(children).sum()
            if removed <= self._settings.cp * task.error(sums[0]) * (1 + TIE):
                return "cp"
        for rule in self._settings.stopping_rules:
            effect = self._selector.design_effect(node, candidate.split)
            statistics = task.statistics(children).divided(effect)
            if not rule.keeps(statistics, candidate.split, self._training.schema):
                return rule.name
        return ""
