"""From the search's questions to a card's items: round cuts, whole points, and bands."""

import itertools
import math
from functools import reduce
from typing import NamedTuple

import numpy as np

from skewtree.auto.features import Cut
from skewtree.auto.split_graph import Shape, SplitGraph
from skewtree.auto.splits import as_split, rounded
from skewtree.data.schema import Schema
from skewtree.data.table import Table
from skewtree.runtime.arrays import Array, Flags, Floats, Integers
from skewtree.scorecard.regression import Model, Question, Regression
from skewtree.tree.card import Band, Item
from skewtree.tree.regions import Clause, Region, condition_regions, everything, nothing
from skewtree.tree.structure import IsMissing, Levels, Split, Threshold
from skewtree.tree.wording import SHORT_LIST


class Scale(NamedTuple):
    """How log-odds become points. See `ScorecardClassifier`."""

    points_to_double: float
    base_score: int | None
    base_odds: float
    max_points: int | None


class Sides(NamedTuple):
    """A cut as exact conditions: the clause for no, and that for yes."""

    no: Clause
    yes: Clause


#: A question's one or two tests, and the points for a yes to them all.
Scored = tuple[tuple[Sides, ...], int]


class ItemMaker:
    """A cut is rounded once, so that it is the same on the card of every size."""

    def __init__(
        self, graph: SplitGraph, regression: Regression, schema: Schema, most_loss: float
    ) -> None:
        self._graph, self._regression, self._schema = graph, regression, schema
        self._most_loss, self._sides = most_loss, dict[Cut, Sides]()
        self._table = Table(graph.features.values, len(graph.masses))
        self._holds: dict[Clause, Floats] = {}
        weights = graph.masses[:, :2] @ graph.objective.weight
        self._weights = (weights / weights.sum()).astype(np.float32)

    def scored(self, model: Model, scale: Scale, sign: int) -> list[Scored]:
        """The questions that have any points, as exact conditions.

        Points rise with the log-odds of the second class, or fall if `sign` is -1.
        """
        questions = list(dict.fromkeys(self._exact(model, each) for each in model.questions))
        answers = np.array([model.answers[0], *map(self._answers, questions)])
        start = model.coefficients if len(answers) == len(model.answers) else np.zeros(len(answers))
        refitted = self._regression.fitted(model.questions, answers, start)
        columns = [_column_of((question[-1], 0)) for question in questions]
        signs = self._graph.features.monotone_signs[columns]
        odds = refitted.coefficients[1:] * (refitted.coefficients[1:] * signs >= 0)

        def with_points(points: Integers) -> list[Scored]:
            return [(q, sign * p) for q, p in zip(questions, points.tolist(), strict=True) if p]

        points = np.rint(odds * scale.points_to_double / math.log(2)).astype(np.int64)
        if scale.max_points is not None and len(odds):
            # Of all the scales that keep every item within the limit, that which rounding hurts
            # least.
            hessian = self._regression.derivatives(refitted)[1]
            hessian = hessian[1:, 1:] - np.outer(hessian[0, 1:], hessian[0, 1:]) / hessian[0, 0]
            steps = np.linspace(0.51, scale.max_points + 0.49, 16 * min(scale.max_points, 10))
            tried = np.unique(np.rint(np.outer(steps / (abs(odds).max() or 1), odds)), axis=0)
            merits = (tried @ hessian @ odds) ** 2 / (((tried @ hessian) * tried).sum(1) + 1e-12)
            options = (tried[place].astype(np.int64) for place in np.argsort(-merits))
            fitting = (
                p for p in options if _widest(self.items(with_points(p))) <= scale.max_points
            )
            points = next(
                fitting, (np.sign(odds) * (abs(odds) == abs(odds).max())).astype(np.int64)
            )
        return with_points(points)

    def _exact(self, model: Model, question: Question) -> tuple[Sides, ...]:
        """The sides of its one or two cuts."""
        found = []
        for cut in filter(None, (question.within, question.cut)):
            # A cut and its opposite are one test, which is made as the one that says yes to code
            # 63.
            upward = cut if cut.mask < 0 else cut.opposite
            if upward not in self._sides:
                self._sides[upward] = self._made(model, upward)
            found.append(Sides(*self._sides[upward][:: 1 if cut == upward else -1]))
        return tuple(found)

    def _made(self, model: Model, cut: Cut) -> Sides:
        graph, schema = self._graph, self._schema
        made = as_split(
            Shape(graph.root, cut, (no := Shape(graph.root), Shape(graph.root))), graph, schema
        )
        assert made is not None
        (split, children), column = made, cut.feature
        if isinstance(condition := split.condition, Threshold):
            split = Split(
                Threshold(column, self._rounded(model, cut, condition.value)), split.missing
            )
        answers = cut.sides().take(graph.features.codes[column])
        rest = int(self._share(answers) > 0.5)
        if isinstance(condition, Levels) and schema.columns[column].kind == "nominal":
            first, second = map(len, condition.groups)
            rest = rest if max(first, second) <= SHORT_LIST else int(second > first)
        return sides_of(split, int(children[0] is no), rest, schema)

    def _share(self, yes: Flags | Floats) -> float:
        return float(self._weights @ yes)

    def _rounded(self, model: Model, cut: Cut, at: float) -> float:
        codes, shape = self._graph.features.codes, Shape(self._graph.root, cut)

        def losses(rows: Array, is_above: bool) -> Floats:
            """Of some rows, if they were on one side of the cut in every question that has it."""

            def answer(own: Cut) -> Flags | bool:
                is_it = own in (cut, cut.opposite)
                return (
                    (own == cut) == is_above
                    if is_it
                    else own.sides().take(codes[own.feature].take(rows))
                )

            scores = model.scores.take(rows).astype(np.float64)
            for place, question in enumerate(model.questions, 1):
                if {cut, cut.opposite} & set(question):
                    yes = answer(question.cut) & (
                        answer(question.within) if question.within else True
                    )
                    scores += model.coefficients[place] * (yes - model.answers[place].take(rows))
            return self._regression.losses(scores, rows)

        def extra_loss(rows: Array) -> Floats:
            return losses(rows, True) - losses(rows, False)

        return rounded(shape, extra_loss, self._graph, self._schema, at, self._most_loss)

    def _answers(self, question: tuple[Sides, ...]) -> Floats:
        for _, yes in question:
            if yes not in self._holds:
                self._holds[yes] = yes.holds(self._table).astype(np.float32)
        return reduce(np.multiply, (self._holds[yes] for _, yes in question))

    def items(self, scored: list[Scored]) -> tuple[Item, ...]:
        """Not yet counted: the columns in the order of the table, and then the pairs."""
        singles = sorted(((q[0], p) for q, p in scored if len(q) == 1), key=_column_of)
        items = [
            self._bands(column, list(own)) for column, own in itertools.groupby(singles, _column_of)
        ]
        for question, points in scored:
            if len(question) > 1:
                items.append([Band({yes.region.subject: yes for _, yes in question}, points)])
        return tuple(Item(tuple(bands), np.empty(0), np.empty(0)) for bands in items)

    def _bands(self, column: int, questions: list[tuple[Sides, int]]) -> list[Band]:
        """One column's bands in their own order, with 0 for the lowest, and last missing values."""
        cells = [(everything(column, self._schema), 0)]
        for sides, points in questions:
            parts = (
                (region.within(clause.region), own + points * side)
                for region, own in cells
                for side, clause in enumerate(sides)
            )
            cells = [(region, own) for region, own in parts if not region.is_empty]
        bands: list[tuple[Region, int]] = []
        is_nominal = self._schema.columns[column].kind == "nominal"
        for region, points in sorted(
            cells, key=lambda cell: cell[1] if is_nominal else _start(cell[0])
        ):
            if bands and bands[-1][1] == points and (union := bands[-1][0].joined(region)):
                bands[-1] = union, points
            else:
                bands.append((region, points))
        if any(side.missing for sides, _ in questions for side in sides):
            missing = sum(points for sides, points in questions if sides.yes.missing)
        else:  # training had none, so they get the points of an average row
            shares = [self._share(self._answers((sides,))) for sides, _ in questions]
            missing = round(np.dot(shares, [p for _, p in questions]))
        least = min(missing, *(points for _, points in bands))
        clauses = [(Clause(region, False), points) for region, points in bands]
        clauses.append((Clause(nothing(column, self._schema), True), missing))
        return [Band({column: clause}, points - least) for clause, points in clauses]


def _column_of(scored: tuple[Sides, int]) -> int:
    column = scored[0].yes.region.subject
    assert isinstance(column, int)
    return column


def _start(region: Region) -> float:
    if region.levels is not None:
        return min((level for level in region.levels if level >= 0), default=math.inf)
    return -math.inf if region.low is None else region.low


def _widest(items: tuple[Item, ...]) -> int:
    return max((int(abs(item.points).max()) for item in items), default=0)


def n_questions(scored: list[Scored]) -> int:
    """A pair counts once if its first test is on the card anyway."""
    tests = {frozenset(question[0]) for question, _ in scored}
    return len(tests) + sum(len(question) > 1 for question, _ in scored)


def sides_of(split: Split, yes: int, rest: int, schema: Schema) -> Sides:
    """With yes for that branch. The branch `rest` also takes the levels that no branch names."""
    regions, [column] = condition_regions(split.condition, schema), split.columns
    if isinstance(split.condition, Levels):
        others = (everything(column, schema).levels or frozenset()) - set(
            split.condition.groups[1 - rest]
        )
        regions[rest] = Region(column, levels=others)
    missing = 1 if isinstance(split.condition, IsMissing) else split.missing
    clauses = [Clause(region, missing == side) for side, region in enumerate(regions)]
    return Sides(clauses[1 - yes], clauses[yes])
