"""The search for the best questions of each number: logistic regression on yes-or-no tests.

One histogram of the rows gives, for every cut, its Newton gain given all the questions so far, and
also its gain in place of each of them. So a step is to add the best cut, or to make the best swap.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from skewtree.auto.binning import N_CODES
from skewtree.auto.entropy import entropy_mass
from skewtree.auto.features import BITS, Cut
from skewtree.auto.kernels import histogram_of, padded
from skewtree.auto.split_graph import FREE_LEVELS, MOST_LEVELS, SplitGraph
from skewtree.runtime.arrays import Array, Flags, Floats
from skewtree.runtime.threads import give_up_if_abandoned

#: A question on two columns is harder to read, so its gain counts for less, and it takes
#: the place of another only if it lowers the loss by this much more.
_PAIR_DISCOUNT, _PAIR_PRICE = 0.7, 0.002
#: At most this share of the questions are on two columns.
_MOST_PAIRS = 0.3
#: Pairs build on so many of the strongest questions.
_PARENTS = 5
_SWAPS, _LAST_SWAPS = 2, 8
#: The ridge on each question's log-odds, in real rows.
_RIDGE = 0.1
#: Only so many columns, those with the best cuts, are looked at in full at each step.
_MOST_COLUMNS = 24


class Question(NamedTuple):
    """Yes for the rows that `cut` sends to its second side, of those that `within` does."""

    cut: Cut
    within: Cut | None = None


class Model(NamedTuple):
    """Log-odds of the second class, among masses: `intercept + coefficients @ answers`."""

    questions: tuple[Question, ...]
    #: A line for the intercept, and then one for each question.
    answers: Floats
    coefficients: Floats
    scores: Floats
    loss: float


def _charged(model: Model) -> float:
    return model.loss + _PAIR_PRICE * sum(bool(each.within) for each in model.questions)


class Regression:
    """Ridge logistic regression on soft masses. Losses are shares of the entropy of them all.

    Costs make each row of a common class light, so a loss on masses hardly minds a few of them
    among the highest totals, where they ruin the stated probability. So half of the loss is on the
    rows' plain weights. The halves share their log-odds, but for the shift that costs make.
    """

    def __init__(self, graph: SplitGraph, real_rows: float) -> None:
        weight = graph.objective.weight
        views = np.array([graph.masses[:, :2], graph.masses[:, :2] * weight])
        views /= 2 * entropy_mass(views.sum(axis=1))[:, None, None]
        #: By half of the loss, and row.
        self.second, self.mass = np.array([views[:, :, 1], views.sum(axis=2)], dtype=np.float32)
        self._shifts = np.array([[0], [np.log(weight[1] / weight[0])]], dtype=np.float32)
        self.ridge = _RIDGE * 2 * float(views[0].sum()) / real_rows

    def losses(self, scores: Floats, rows: Array | slice = slice(None)) -> Floats:
        scores = scores + self._shifts
        softplus = np.log1p(np.exp(-abs(scores))) + np.maximum(scores, 0)
        return (self.mass[:, rows] * softplus - self.second[:, rows] * scores).sum(axis=0)

    def slopes(self, scores: Floats) -> tuple[Floats, Floats]:
        """Each row's gradient of the gain, and its curvature."""
        chances = np.tanh((scores + self._shifts) / 2) / 2 + 0.5
        curvature = self.mass * (chances * (1 - chances) + 1e-4)
        return (self.second - self.mass * chances).sum(axis=0), curvature.sum(axis=0)

    def hessian(self, answers: Floats, curvature: Floats) -> Floats:
        ridges = np.append(1e-9, np.full(len(answers) - 1, self.ridge))
        return (answers * curvature) @ answers.T + np.diag(ridges)

    def _at(self, questions: tuple[Question, ...], answers: Floats, own: Floats) -> Model:
        scores = own.astype(np.float32) @ answers
        loss = self.losses(scores).sum(dtype=np.float64) + self.ridge / 2 * own[1:] @ own[1:]
        return Model(questions, answers, own, scores, float(loss))

    def fitted(self, questions: tuple[Question, ...], answers: Floats, start: Floats) -> Model:
        """By Newton's method. A step that overshoots, as on clean data, is halved."""
        model = self._at(questions, answers, start)
        for _ in range(25):
            gradient, curvature = self.slopes(model.scores)
            slope = answers @ gradient - self.ridge * np.append(0, model.coefficients[1:])
            step = np.linalg.solve(self.hessian(answers, curvature), slope)
            for share in (1, 0.5, 0.2, 0.05):
                moved = self._at(questions, answers, model.coefficients + share * step)
                if moved.loss < model.loss:
                    break
            else:
                break
            model = moved
            if slope @ step < 2e-3:  # the next step would gain about its square
                break
        return model


class Candidates(NamedTuple):
    """Questions that could be asked, with the sums over the rows that answer yes."""

    features: Array
    masks: Array
    #: The gradient, the number of real rows, and the curvature times each line of answers.
    sums: Floats
    #: What each is charged for a long list of levels.
    charges: Floats


class Search:
    def __init__(self, graph: SplitGraph, regression: Regression) -> None:
        self._graph, self._regression, self._features = graph, regression, graph.features
        self._rows, self._is_real = graph.root.rows, graph.masses[:, 2]
        self._prices, features = graph.objective.feature_costs, graph.features
        #: By column and code, how many levels of a nominal column it stands for.
        self._levels = np.zeros((len(features), N_CODES))
        for feature in np.flatnonzero(features.nominal).tolist():
            self._levels[feature] = features.levels_by_code(feature)

    def answers(self, question: Question) -> Flags:
        yes = question.cut.sides().take(self._features.codes[question.cut.feature])
        return yes & self.answers(Question(question.within)) if question.within else yes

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
        gradient, curvature = regression.slopes(model.scores)
        lines = padded(gradient, self._is_real, (model.answers * curvature).T)
        found, plain = self._cuts(model, lines), padded(gradient, self._is_real, curvature)
        questions: list[Question] = []
        if sum(bool(each.within) for each in model.questions) < _MOST_PAIRS * most:
            questions = self._pairs(model, plain, np.unique(found.features))
        if questions:
            own = np.array([self.answers(each) for each in questions], dtype=np.float32)
            cuts = [np.array(each) for each in zip(*(q.cut for q in questions), strict=True)]
            pairs = Candidates(*cuts, own @ lines, np.zeros(len(own)))  # type: ignore[call-arg]
            found = Candidates(*map(np.concatenate, zip(found, pairs, strict=True)))
        first_pair = len(found.sums) - len(questions)

        def question(place: int) -> Question:
            cut = Cut(int(found.features[place]), int(found.masks[place]))
            return questions[place - first_pair] if place >= first_pair else Question(cut)

        inverse = np.linalg.inv(regression.hessian(model.answers, curvature))
        shared = found.sums[:, 2 : 3 + count]
        through = shared @ inverse
        unexplained = np.maximum(shared[:, 0] - (through * shared).sum(axis=1), 0)
        # A cut that the questions already make would only share out their ridge.
        is_new = unexplained > 1.5 * regression.ridge + 1e-4 * shared[:, 0]
        unexplained += regression.ridge
        ridged = regression.ridge * np.append(0, model.coefficients[1:])
        slope = found.sums[:, 0] - through @ (model.answers @ gradient - ridged)
        signs = self._features.monotone_signs[found.features]
        pairs_among = np.arange(len(slope)) >= first_pair
        bills = self._bills(model)[found.features]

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
        line = self.answers(question)[None].astype(np.float32)
        kept = [place for place in range(len(model.answers)) if place - 1 != old]
        questions = (*(model.questions[place - 1] for place in kept[1:]), question)
        if question in questions[:-1]:
            return None
        start = 0.0
        if old is not None and model.questions[old].cut.feature == question.cut.feature:
            start = model.coefficients[old + 1] * (not self._features.nominal[question.cut.feature])
        answers = np.vstack([model.answers[kept], line])
        new = self._regression.fitted(
            questions, answers, np.append(model.coefficients[kept], start)
        )
        signs = self._features.monotone_signs[[each.cut.feature for each in questions]]
        return new if (new.coefficients[1:] * signs >= 0).all() else None

    def _cuts(self, model: Model, lines: Floats) -> Candidates:
        """Every cut of one column. `lines` has each row's part of `Candidates.sums`."""
        features, columns = self._features, np.arange(len(self._features))
        if len(columns) > _MOST_COLUMNS:
            rough = histogram_of(features.codes, self._rows, padded(lines[:, :3]))
            found = self._candidates(rough, columns, None)
            best = np.zeros(len(columns))
            np.maximum.at(best, found.features, self._own_gains(found, rough[0].sum(axis=0)))
            best /= 1 + self._bills(model) / (2 * best + 1e-12)
            best[[each.cut.feature for each in model.questions]] = np.inf
            columns = np.sort(
                np.argsort(-best, kind="stable")[: max(_MOST_COLUMNS, len(model.answers) + 8)]
            )
        effects = np.zeros((len(features), N_CODES))
        for (cut, within), coefficient in zip(model.questions, model.coefficients[1:], strict=True):
            effects[cut.feature] += coefficient * cut.sides() * (within is None)
        histogram = histogram_of(features.codes[columns], self._rows, lines)
        return self._candidates(histogram, columns, effects[columns])

    def _own_gains(self, found: Candidates, total: Floats) -> Floats:
        """Newton's gains, as if there were no other question."""
        (slope, _, curvature), ridge = found.sums[:, :3].T, self._regression.ridge
        centred = slope - curvature * (total[0] / total[2])
        return centred**2 / (curvature * (1 - curvature / total[2]).clip(0) + ridge) / 2

    def _pairs(self, model: Model, lines: Floats, columns: Array) -> list[Question]:
        """For each side of each question, the best cut of another column within it."""
        features, signs = self._features, self._features.monotone_signs
        columns = columns[(signs[columns] == 0) & (self._bills(model)[columns] == 0)]
        strengths = abs(model.coefficients[1:]) * model.answers[1:].std(axis=1)
        parents = [
            place
            for place in np.argsort(-strengths, kind="stable").tolist()
            if not model.questions[place].within and not signs[model.questions[place].cut.feature]
        ][:_PARENTS]
        if not (len(columns) and parents):
            return []
        codes, sides, histograms = features.codes[columns], [], []
        whole = histogram_of(codes, self._rows, lines)
        for place in parents:
            cut, yes = model.questions[place].cut, model.answers[place + 1] > 0
            is_few = 2 * np.count_nonzero(yes) < len(yes)
            few = histogram_of(codes, self._rows[yes == is_few], lines)
            sides += [cut, cut.opposite][:: 1 if is_few else -1]
            histograms += [few, whole - few]
        # All sides at once: the candidates of each have its number in place of a feature.
        places = np.arange(len(sides) * len(columns))
        found = self._candidates(
            np.concatenate(histograms), np.tile(columns, len(sides)), None, places
        )
        side, feature = found.features // len(columns), columns[found.features % len(columns)]
        totals = np.array([each[0].sum(axis=0) for each in histograms])
        gains = self._own_gains(found, totals[side].T) - found.charges
        gains *= feature != np.array([each.feature for each in sides])[side]
        best = [np.argmax(gains * (side == each)) for each in np.unique(side[gains > 0])]
        pairs = []
        for place in sorted(best, key=lambda place: -gains[place])[:4]:
            cut = Cut(int(feature[place]), int(found.masks[place]))
            pairs += [Question(each, sides[side[place]]) for each in (cut, cut.opposite)]
        return pairs

    def _candidates(
        self, histogram: Floats, columns: Array, effects: Floats | None, names: Array | None = None
    ) -> Candidates:
        """The cuts of some columns with enough real rows on both sides.

        Each cut takes the codes from some place on, in an order of the column's codes: their own
        with missing values first or last, or for a nominal column that of their log-odds.
        """
        features, least = self._features, self._graph.limits.rows - 0.5
        names, nominal = columns if names is None else names, features.nominal[columns]
        orders = np.tile(BITS, (len(columns), 1))
        if nominal.any():
            own = histogram[nominal]
            odds = own[:, :, 0] / (own[:, :, 2] + self._regression.ridge * 10)
            odds += 0 if effects is None else effects[nominal]
            orders[nominal] = np.argsort(odds, axis=1, kind="stable")
        gaps = np.flatnonzero(~nominal & (histogram[:, 0, 1] > 0.5))
        lines = np.append(np.arange(len(columns)), gaps)
        orders = np.vstack([orders, np.tile(np.roll(BITS, -1), (len(gaps), 1))])
        ordered = histogram[lines[:, None], orders[:, ::-1]]
        sums, is_held = ordered.cumsum(axis=1), ordered[:, :, 2] > 1e-12
        rows = sums[:, :, 1]
        line, place = np.nonzero(is_held & (rows >= least) & (rows[:, -1:] - rows >= least))
        masks = (np.int64(1) << orders[:, ::-1]).cumsum(axis=1)[line, place]
        listed = np.zeros(len(line))
        if (of_levels := nominal[lines[line]]).any():
            levels = self._levels[columns[lines][:, None], orders[:, ::-1]] * (
                ordered[:, :, 1] > 0.5
            )
            levels = levels.cumsum(axis=1)
            listed = (
                np.minimum(levels[line, place], levels[line, -1] - levels[line, place]) * of_levels
            )
        kept = listed <= MOST_LEVELS
        charges = self._graph.limits.level_price * np.maximum(listed - FREE_LEVELS, 0)
        return Candidates(
            names[lines[line]][kept], masks[kept], sums[line[kept], place[kept]], charges[kept]
        )
