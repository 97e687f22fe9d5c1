"""The search for the best questions of each number: logistic regression on yes-or-no tests.

One histogram of the rows gives, for every cut, its Newton gain given all the questions so far, and
also its gain in place of each of them. So a step is to add the best cut, or to make the best swap.
"""

import math
from collections.abc import Callable, Iterator
from itertools import pairwise

import numpy as np

from skewtree.auto.binning import N_CODES
from skewtree.auto.features import Cut
from skewtree.auto.kernels import divided, histogram_of
from skewtree.auto.split_graph import SplitGraph
from skewtree.runtime.arrays import Array, Floats, Integers
from skewtree.runtime.threads import Threads, give_up_if_abandoned
from skewtree.scorecard.candidates import CURVATURE, GRADIENT, Candidates, CutLister, row_lines
from skewtree.scorecard.regression import Model, Question, Regression

#: A question on two columns is harder to read, so its gain counts for less, and it takes
#: the place of another only if it lowers the loss by this much more.
_PAIR_DISCOUNT, _PAIR_PRICE = 0.7, 0.002
#: At most this share of the questions are on two columns.
_MOST_PAIRS = 0.3
#: Pairs build on so many of the strongest questions.
_PARENTS = 5
_SWAPS, _LAST_SWAPS = 2, 8
#: Only so many columns, those with the best cuts, are looked at in full at each step.
_MOST_COLUMNS = 24
#: A histogram adds up so many numbers in the time of one simple step.
_ADDS_A_STEP = 8


def _charged(model: Model) -> float:
    return model.loss + _PAIR_PRICE * sum(bool(each.within) for each in model.questions)


class Search:
    def __init__(self, graph: SplitGraph, regression: Regression, threads: Threads) -> None:
        self._graph, self._regression, self._features = graph, regression, graph.features
        self._rows, self._threads = graph.root.rows, threads
        self._prices = graph.objective.feature_costs
        self._lister = CutLister(graph, regression.ridge)
        self._sides: dict[Cut, tuple[Array, Array]] = {}

    def _sides_of(self, cut: Cut) -> tuple[Array, Array]:
        """The rows that answer no, and those that answer yes."""
        if cut not in self._sides:
            self._sides[cut] = no, yes = divided(
                self._features.codes[cut.feature], self._rows, cut.mask
            )
            self._sides[cut.opposite] = yes, no
        return self._sides[cut]

    def _answers(self, question: Question) -> Floats:
        cut, within = question
        yes = cut.sides().astype(np.float32).take(self._features.codes[cut.feature])
        return yes * self._answers(Question(within)) if within else yes

    def models(self, most: int) -> Iterator[Model]:
        """The best model with no question, with one, and so on while a question gains anything."""
        ones = np.ones((1, len(self._rows)), dtype=np.float32)
        model, swaps = self._regression.fitted((), ones, np.zeros(1)), 0
        for _ in range((most + 1) * (_SWAPS + 1) + _LAST_SWAPS):
            give_up_if_abandoned()
            is_full = len(model.questions) == most
            added, swap = self._steps(model, most)
            swapped = swap() if swaps < (_LAST_SWAPS if is_full else _SWAPS) else None
            if swapped:
                model, swaps = swapped, swaps + 1
                continue
            yield model
            if is_full or not (larger := next(added, None)):
                return
            model, swaps = larger, 0

    def _steps(self, model: Model, most: int) -> tuple[Iterator[Model], Callable[[], Model | None]]:
        """Models with one more question, the best first, and a way to a better one of this size."""
        regression, count = self._regression, len(model.questions)
        lines, bills = row_lines(model, self._graph.n_real, count + 1), self._bills(model)
        columns = self._columns(model, bills)
        codes, effects = self._features.codes[columns], np.zeros((len(self._features), N_CODES))
        for (cut, within), coefficient in zip(model.questions, model.coefficients[1:], strict=True):
            if within is None and self._features.nominal[cut.feature]:
                effects[cut.feature] += coefficient * cut.sides()
        histogram = self._histogram(codes, lines)
        found = self._lister.cuts(histogram, columns, effects[columns])
        found = found._replace(features=columns[found.features])
        questions: list[Question] = []
        if sum(bool(each.within) for each in model.questions) < _MOST_PAIRS * most:
            may_pair = (self._features.monotone_signs[columns] == 0) & (bills[columns] == 0)
            questions = self._pairs(model, histogram[may_pair], columns[may_pair])
        if questions:
            features, masks = np.array([each.cut for each in questions]).T
            sums = np.concatenate([self._sums(each, lines) for each in questions[::2]])
            pairs = Candidates(features, masks, sums, np.zeros(len(masks)))
            found = Candidates(*map(np.concatenate, zip(found, pairs, strict=True)))
        first_pair = len(found.sums) - len(questions)

        def question(place: int) -> Question:
            cut = Cut(int(found.features[place]), int(found.masks[place]))
            return questions[place - first_pair] if place >= first_pair else Question(cut)

        own_slopes, hessian = regression.derivatives(model)
        inverse, shared = np.linalg.inv(hessian), found.sums[:, CURVATURE : CURVATURE + count + 1]
        through = shared @ inverse
        unexplained = np.maximum(shared[:, 0] - np.einsum("ij,ij->i", through, shared), 0)
        # A cut that the questions already make would only share out their ridge.
        is_new = unexplained > 1.5 * regression.ridge + 1e-4 * shared[:, 0]
        unexplained += regression.ridge
        slope = found.sums[:, GRADIENT] - through @ own_slopes
        signs = self._features.monotone_signs[found.features]
        pairs_among = np.arange(len(slope)) >= first_pair
        bills = bills[found.features]

        def added() -> Iterator[Model]:
            gains = slope**2 / unexplained / 2 * ((slope * signs >= 0) & is_new)
            gains = gains * np.where(pairs_among, _PAIR_DISCOUNT, 1) - found.charges
            merits = np.maximum(gains, 0) ** 2 / (np.maximum(gains, 0) + bills / 2 + 1e-12)
            for place in np.argsort(-merits, kind="stable")[:4].tolist():
                if merits[place] > 1e-6 and (new := self._with(model, question(place), None)):
                    yield new

        def swapped() -> Model | None:
            # Without question j, a candidate has to do what it did, and has less explained already.
            spread, own = inverse.diagonal()[1:], model.coefficients[1:]
            instead = slope[:, None] + through[:, 1:] * (own / spread)
            gains = instead**2 / (unexplained[:, None] + through[:, 1:] ** 2 / spread) / 2
            gains -= found.charges[:, None] + own**2 / spread / 2
            is_pair = np.array([bool(each.within) for each in model.questions], dtype=int)
            gains -= _PAIR_PRICE * (pairs_among[:, None] - is_pair)
            is_open = (instead * signs[:, None] >= 0) & (is_new & (bills == 0))[:, None]
            is_open[:, self._parents(model.questions)] = False
            for place, pair in enumerate(questions, first_pair):
                is_open[place, self._parents((*model.questions, pair))] = False
            if not (gains := np.where(is_open, gains, 0)).max(initial=0) > 5e-5:
                return None
            place, old = divmod(int(gains.argmax()), count)
            new = self._with(model, question(place), old)
            return new if new and _charged(new) < _charged(model) - 2e-5 else None

        return added(), swapped

    def _parents(self, questions: tuple[Question, ...]) -> list[int]:
        """The questions that a pair builds on, and so need not ask again."""
        cuts = {
            cut for each in questions if each.within for cut in (each.within, each.within.opposite)
        }
        return [
            place for place, each in enumerate(questions) if each.cut in cuts and not each.within
        ]

    def _bills(self, model: Model) -> Floats:
        """For each column, the loss of making every row pay for it."""
        if self._prices is None:
            return np.zeros(len(self._features))
        prices = self._prices.after({each.cut.feature for each in model.questions})
        objective = self._graph.objective
        return prices * float(self._graph.root.sums[:2] @ objective.weight) / objective.cost

    def _with(self, model: Model, question: Question, old: int | None) -> Model | None:
        """The model refitted with a question, last or for an `old` one; None if out of order."""
        kept = [place for place in range(len(model.answers)) if place - 1 != old]
        questions = (*(model.questions[place - 1] for place in kept[1:]), question)
        if question in questions[:-1]:
            return None
        start = 0.0
        if old is not None and model.questions[old].cut.feature == question.cut.feature:
            start = model.coefficients[old + 1] * (not self._features.nominal[question.cut.feature])
        answers = np.array([*(model.answers[place] for place in kept), self._answers(question)])
        new = self._regression.fitted(
            questions, answers, np.append(model.coefficients[kept], start)
        )
        signs = self._features.monotone_signs[[each.cut.feature for each in questions]]
        return new if (new.coefficients[1:] * signs >= 0).all() else None

    def _histogram(self, codes: Array, lines: Floats) -> Floats:
        """Of all the rows."""
        parts: dict[int, Floats] = {}

        def task(_: int, start: int, stop: int) -> None:
            parts[start] = histogram_of(codes[start:stop], self._rows, lines)

        self._threads.share(task, len(codes), len(codes) * lines.size / _ADDS_A_STEP)
        return np.concatenate([parts[start] for start in sorted(parts)])

    def _columns(self, model: Model, bills: Floats) -> Integers:
        """Those worth a full look: the card's own, and the others with the best cuts."""
        columns = np.arange(len(self._features))
        if len(columns) <= _MOST_COLUMNS:
            return columns
        rough = self._histogram(self._features.codes, row_lines(model, self._graph.n_real, 1))
        found, best = self._lister.cuts(rough, columns, None), np.zeros(len(columns))
        np.maximum.at(best, found.features, self._own_gains(found, rough[0].sum(axis=0)))
        best /= 1 + bills / (2 * best + 1e-12)
        best[[each.cut.feature for each in model.questions]] = np.inf
        return np.sort(
            np.argsort(-best, kind="stable")[: max(_MOST_COLUMNS, len(model.answers) + 8)]
        )

    def _own_gains(self, found: Candidates, total: Floats) -> Floats:
        """Newton's gains, as if there were no other question."""
        slope, curvature = found.sums[:, GRADIENT], found.sums[:, CURVATURE]
        share = curvature / total[CURVATURE]
        spread = curvature * np.maximum(1 - share, 0) + self._regression.ridge
        return (slope - share * total[GRADIENT]) ** 2 / spread / 2

    def _pairs(self, model: Model, whole: Floats, columns: Integers) -> list[Question]:
        """For each side of each question, the best cut of another column within it.

        `whole` is the histogram of these columns. Each pair is followed by its opposite.
        """
        parents = [
            (each.cut, coefficient**2 * math.prod(map(len, self._sides_of(each.cut))))
            for each, coefficient in zip(
                model.questions, model.coefficients[1:].tolist(), strict=True
            )
            if not each.within and not self._features.monotone_signs[each.cut.feature]
        ]
        if not (len(columns) and parents):
            return []
        lines, codes = row_lines(model, self._graph.n_real, 1), self._features.codes[columns]
        whole, best = whole[:, :, : lines.shape[1]], []
        sides, histograms = [], []
        for cut, _ in sorted(parents, key=lambda parent: -parent[1])[:_PARENTS]:
            no, yes = self._sides_of(cut)
            few = histogram_of(codes, yes if len(yes) < len(no) else no, lines)
            sides += [cut, cut.opposite][:: 1 if len(yes) < len(no) else -1]
            histograms += [few, whole - few]
        # All sides at once: a candidate's place says both its side and its column.
        stacked, every = np.concatenate(histograms), np.tile(columns, len(sides))
        found = self._lister.cuts(stacked, every, None)
        side, feature = found.features // len(columns), every[found.features]
        totals = stacked[:: len(columns)].sum(axis=1).T
        gains = self._own_gains(found, totals.take(side, axis=1)) - found.charges
        gains *= feature != np.array([each.feature for each in sides])[side]
        for start, stop in pairwise(side.searchsorted(np.arange(len(sides) + 1)).tolist()):
            best += [start + int(gains[start:stop].argmax())] if stop > start else []
        pairs = []
        for place in sorted(best, key=lambda place: -gains[place])[:4]:
            cut = Cut(int(feature[place]), int(found.masks[place]))
            ways = (cut, cut.opposite) if gains[place] > 0 else ()
            pairs += [Question(each, sides[side[place]]) for each in ways]
        return pairs

    def _sums(self, pair: Question, lines: Floats) -> Floats:
        """The lines of sums of a pair and of its opposite."""
        assert pair.within is not None
        codes, yes = self._features.codes[pair.cut.feature, None], pair.cut.sides()
        return np.array([yes, ~yes]) @ histogram_of(codes, self._sides_of(pair.within)[1], lines)[0]
