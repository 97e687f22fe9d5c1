"""A scorecard from end to end: the best card of each size, and the choice among them."""

import math
from functools import cache

import numpy as np

from skewtree.auto.every_size import Sizes, fit_of_sizes
from skewtree.auto.sample import draw_sample
from skewtree.auto.sizes import rows_worth
from skewtree.auto.split_graph import SplitGraph
from skewtree.auto.teaching import ENTROPY_WITH_TESTS, graph_for, priced_regret, taught
from skewtree.costs.decisions import MinCost
from skewtree.growth.fit import FitResult
from skewtree.growth.settings import Settings
from skewtree.policy.assignment import assigned
from skewtree.policy.filling import Evidence, filling_splits
from skewtree.policy.leaves import capacity_used, node_regrets, rule_of
from skewtree.policy.plan import Plan, plan_for
from skewtree.runtime.arrays import Floats, Integers
from skewtree.runtime.blas import one_blas_thread
from skewtree.runtime.threads import Threads
from skewtree.scorecard.counting import Counter
from skewtree.scorecard.points import ItemMaker, Scale, Scored, n_questions, sides_of
from skewtree.scorecard.regression import Model, Regression
from skewtree.scorecard.search import Search
from skewtree.scorecard.table import Decider, Totals
from skewtree.training.training_set import TrainingSet
from skewtree.tree.card import Scorecard
from skewtree.tree.prediction import decide
from skewtree.tree.structure import DecisionRule

#: A question must lower the log loss by this share of a constant's, and by so many rows' worth.
_PRICE, _PRICE_IN_ROWS = 0.0003, 0.05
#: Rounding a cut may raise the loss by so much.
_ROUNDING_PRICE = 0.0002
#: With priced tests, a question's price in rows.
_BET_ROWS = 1.0
#: Below this share of a capacity in use, up to so many questions are spent on filling it.
_ENOUGH_USED, _MOST_TIE_BREAKS = 0.92, 2


def learn_card(
    training: TrainingSet,
    settings: Settings,
    scale: Scale,
    sign: int,
    threads: Threads,
    every_size: bool = False,
) -> FitResult:
    """Points rise with the probability of the second class, or fall if `sign` is -1."""

    def search(part: TrainingSet) -> Sizes:
        return _cards(part, settings, scale, sign, threads)

    with one_blas_thread():
        return fit_of_sizes(search(training), search, training, settings, every_size)


def _cards(
    training: TrainingSet, settings: Settings, scale: Scale, sign: int, threads: Threads
) -> Sizes:
    assert settings.max_leaves is not None
    most, sample = settings.max_leaves - 1, draw_sample(training, settings.seed)
    teaching = taught(training, settings, threads, sample)
    soft, sizes, chosen, reason = None, [0], 0, "no_signal"
    if teaching is not None:
        rows, soft = rows_worth(sample, teaching.effect), teaching.soft_labels(2)
        price = _PRICE + _PRICE_IN_ROWS / rows
        regret = priced_regret(teaching, training, settings)
        graph = graph_for(teaching, training, settings, regret, price)
        regression = Regression(graph, rows)
        models = list(Search(graph, regression, threads).models(most))
        maker = ItemMaker(graph, regression, training.schema, _ROUNDING_PRICE)
        losses = np.array([_loss(model, graph) for model in models])
        price += _BET_ROWS / rows * (training.feature_costs is not None)
        sizes = list(range(len(models)))
        chosen = int(np.argmin(losses + price * np.arange(len(models))))
        reason = "max_questions" if chosen == most else "enough_questions"

    plan, counter = plan_for(training, settings), Counter(training, soft, sign)

    @cache
    def scored(size: int) -> list[Scored]:
        return maker.scored(models[size], scale, sign) if size else []

    def totals(own: list[Scored]) -> Totals:
        items = maker.items(own) if own else ()
        return with_base_score(counter.totals(0, items, n_questions(own)), scale)

    def finished(size: int, rule: DecisionRule | None) -> tuple[Scorecard, DecisionRule]:
        """Where tied totals leave a capacity unused, a question or two go to breaking the tie."""
        best = decided(totals(scored(size)), rule, training, settings)
        if not (plan and teaching and plan.is_limited and scale.max_points is None):
            return best
        for spent in range(1, min(size, _MOST_TIE_BREAKS + 1)):
            if not _is_underused(best[0], plan):
                break
            own = scored(size - spent)
            for _ in range(spent):
                own = own + _tie_break(totals(own), plan, teaching.evidence(training), training)
            other = decided(totals(own), rule, training, settings)
            best = other if capacity_used(other[0], plan) > capacity_used(best[0], plan) else best
        return best

    @cache
    def undecided(size: int) -> Scorecard:
        return provisional(totals(scored(size)), training)

    return Sizes(sizes, chosen, reason, undecided, finished, teaching)


def _is_underused(card: Scorecard, plan: Plan) -> bool:
    """Whether much capacity is left, though some rows would rather have it."""
    wanted = (card.values[card.leaves] @ plan.regret).argmin(axis=1)
    is_denied = (plan.capacity[wanted] < 1) & (wanted != card.labels[card.leaves])
    return bool(is_denied.any()) and capacity_used(card, plan) < _ENOUGH_USED


def _tie_break(
    totals: Totals, plan: Plan, evidence: Evidence, training: TrainingSet
) -> list[Scored]:
    """A question worth one point that moves the best of a tied total over the cut-off, if any."""
    card = totals.finest_card(_by_plan(plan))
    regrets = node_regrets(card, plan, training)
    for leaf, split, branch, action in filling_splits(card, regrets, plan, evidence, training):
        having = np.flatnonzero(card.labels[1:] == action) + 1
        towards = having[0] - leaf if len(having) else (leaf - len(card) / 2)
        return [((sides_of(split, branch, 1 - branch, training.schema),), 1 if towards > 0 else -1)]
    return []


def _loss(model: Model, graph: SplitGraph) -> float:
    """The log loss, or with priced tests mostly the cost, as a share of a constant's."""
    objective = graph.objective
    if (prices := objective.feature_costs) is None:
        return model.loss
    chances = np.tanh(model.scores / 2)[:, None] * [-0.5, 0.5] + 0.5
    regrets = graph.masses[:, :2] @ objective.regret
    mistakes = regrets[np.arange(len(regrets)), (chances @ objective.regret).argmin(axis=1)].sum()
    paid = prices.added((), sorted({each.cut.feature for each in model.questions}))
    cost = (mistakes + paid * graph.root.sums[:2] @ objective.weight) / objective.cost
    return float((1 - ENTROPY_WITH_TESTS) * cost + ENTROPY_WITH_TESTS * model.loss)


def with_base_score(totals: Totals, scale: Scale) -> Totals:
    """With the base that puts the base score at the base odds, if the scale has one."""
    if scale.base_score is None:
        return totals
    odds = np.log(totals.values[:, 1] / totals.values[:, 0]) * totals.sign
    places, target = np.arange(len(odds)), math.log(scale.base_odds)
    near = min(max(target, odds[0]), odds[-1])  # beyond the totals, the scale goes on
    at = np.interp(near, odds, places) + (target - near) * scale.points_to_double / math.log(2)
    base = scale.base_score - round(at) - totals.lowest
    return totals._replace(base=totals.base + base, lowest=totals.lowest + base)


def provisional(totals: Totals, training: TrainingSet) -> Scorecard:
    """The card with a leaf for every total, so that a threshold can fall between any two."""
    return totals.finest_card(_by_rule(MinCost().rule(training.costs)))


def decided(
    totals: Totals, rule: DecisionRule | None, training: TrainingSet, settings: Settings
) -> tuple[Scorecard, DecisionRule]:
    """The card under a rule that was set from predictions, or else under the settings' own."""
    plan, regret = plan_for(training, settings), training.costs.regret
    by_row_costs = training.row_costs is not None and settings.decision == MinCost()
    if plan is None and not by_row_costs:
        rule = rule or settings.decision.rule(training.costs)
        return totals.card(_by_rule(rule)), rule
    plan = plan or Plan(regret, np.ones(2), True)
    card = totals.card(_by_plan(plan))
    return card, rule_of(card, plan, training)


def _by_rule(rule: DecisionRule) -> Decider:
    return lambda values, *_: decide(values, rule)


def _by_plan(plan: Plan) -> Decider:
    def decider(values: Floats, weights: Floats, regrets: Floats) -> Integers:
        """A range that no row has counts a little, to get a sensible decision."""
        weights = weights.sum(axis=1)
        rows = weights * (not plan.by_row_costs) + 1e-9 * weights.sum()
        regrets = values @ plan.regret * rows[:, None] + regrets * plan.by_row_costs
        return assigned(plan, values, regrets, weights / weights.sum(), ordered=True)

    return decider
