"""`ScorecardClassifier`: a few questions, whose points add up to a decision."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any, Self

from sklearn.utils import Tags

from skewtree.auto.sizes import tradeoff_lines
from skewtree.costs.matrix import class_position, risk_class
from skewtree.data.dataset import Dataset
from skewtree.data.encoding import ColumnKinds
from skewtree.estimators.taught import TaughtClassifier
from skewtree.fitting.prepare import Prepared
from skewtree.growth.fit import FitResult
from skewtree.growth.settings import Settings
from skewtree.runtime.errors import SkewtreeError, listing
from skewtree.runtime.threads import Threads
from skewtree.scorecard.fit import learn_card
from skewtree.scorecard.points import Scale
from skewtree.training.training_set import TrainingSet


class ScorecardClassifier(TaughtClassifier, method="scorecard"):
    """A scorecard for two classes: each column's bands have whole points, and the total decides.

    It is fitted to the same ensemble as `AutoTreeClassifier`. A tree must ask a question again in
    every branch and a card need not, so for the same number of questions a card usually does
    better. By default more points mean more risk, and each column's safest band has none.

    Parameters
    ----------
    max_questions : int, default=15
        A question is one yes-or-no test, such as the cut between two bands. Fewer are used where
        more do not help.
    questions : int or None, default=None
        Take the best card with at most so many questions from that search, in place of the size
        that it would choose. `with_questions` sets this, so that a refit gives the same card.
    points_to_double : float, default=20
        About how many points double the odds.
    base_score : int or None, default=None
        Gives a credit score, in which more points are safer: the total at which the odds against
        the `risk` class are `base_odds` to 1.
    base_odds : float, default=50
    max_points : int or None, default=None
        Gives small numbers, for adding up by head: the most points of any line. It replaces
        `points_to_double`.
    column_kinds, unseen, n_jobs, random_state
        As in `TreeClassifier`.
    cost, decision, risk, actions, capacity, test_costs, monotone
        As in `TreeClassifier`. Every row pays for all the columns on the card.

    Attributes
    ----------
    model_, classes_, feature_importances_, n_features_in_, feature_names_in_
        As in `TreeClassifier`.

    Examples
    --------
    >>> card = st.ScorecardClassifier(5, cost={"bad": {"good": 5}}, max_points=5).fit(X, y)
    >>> int(card.points()["points"].max()) <= 5
    True
    >>> card.model_.predict_frame(X.head(1)).columns.tolist()
    ['prediction', 'leaf', 'p_bad', 'p_good', 'total']
    """

    def __init__(
        self,
        max_questions: int = 15,
        *,
        questions: int | None = None,
        points_to_double: float = 20,
        base_score: int | None = None,
        base_odds: float = 50,
        max_points: int | None = None,
        cost: Any = "balanced",
        decision: Any = "min_cost",
        risk: Any = None,
        actions: Sequence[str] | None = None,
        capacity: Mapping[Any, float] | None = None,
        test_costs: Any = None,
        monotone: Mapping[Any, int] | None = None,
        column_kinds: ColumnKinds | None = None,
        unseen: str = "default",
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        super().__init__(cost, decision, risk, column_kinds, unseen, n_jobs, random_state)
        self.max_questions = max_questions
        self.questions = questions
        self.points_to_double = points_to_double
        self.base_score = base_score
        self.base_odds = base_odds
        self.max_points = max_points
        self.actions = actions
        self.capacity = capacity
        self.test_costs = test_costs
        self.monotone = monotone

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def _parsed(self, given: Mapping[str, Any], has_row_costs: bool) -> Settings:
        if given["max_points"] is not None and given["base_score"] is not None:
            raise SkewtreeError(
                "max_points cannot be used with base_score: they are two different scales."
            )
        size = {"max_leaves": given["max_questions"] + 1, "leaves": given["questions"]}
        return dataclasses.replace(super()._parsed(given, has_row_costs), **size)

    def _prepare(self, data: Dataset, threads: Threads) -> Prepared:
        prepared = super()._prepare(data, threads)
        self._check_classes(prepared.training)
        return prepared

    def _check_classes(self, training: TrainingSet) -> None:
        if len(classes := training.classes) == 1:
            raise SkewtreeError(
                f"A scorecard is for two classes, and the target has one class: {listing(classes)}."
            )
        if len(classes) > 2:
            raise SkewtreeError(
                "Only binary classification is supported. A scorecard is for two classes, and the "
                f"target has {len(classes)}: {listing(classes)}. "
                "Use the tree: AutoTreeClassifier, or --method auto."
            )

    def _scale(self, training: TrainingSet, settings: Settings) -> tuple[Scale, int]:
        """With 1 if points rise with the second class's probability, or else -1."""
        given, classes = self._parameters(), training.classes
        named = None if given["risk"] is None else class_position(given["risk"], classes, "risk")
        flagged = settings.decision.flagged(classes)
        risk = risk_class(training.costs, training.class_weights, named, flagged)
        scale = Scale(*(given[name] for name in Scale._fields))
        return scale, 1 if (risk == 1) == (scale.base_score is None) else -1

    def _learn(
        self, training: TrainingSet, settings: Settings, threads: Threads, every_size: bool = False
    ) -> FitResult:
        self._check_classes(training)
        return learn_card(training, settings, *self._scale(training, settings), threads, every_size)

    def _learn_every_size(
        self, training: TrainingSet, settings: Settings, threads: Threads
    ) -> FitResult:
        return self._learn(training, settings, threads, every_size=True)

    def _learn_whole(self, prepared: Prepared, threads: Threads) -> FitResult:
        fit = self._learn_every_size(prepared.training, prepared.settings, threads)
        return fit._replace(findings={"tradeoff": tradeoff_lines(fit, prepared.training)})

    def with_questions(self, questions: int) -> Self:
        """A copy whose card is the best with at most so many questions. Nothing is refitted.

        Parameters
        ----------
        questions : int

        Returns
        -------
        ScorecardClassifier

        Examples
        --------
        >>> st.ScorecardClassifier().fit(X, y).with_questions(3).model_.n_questions
        3
        """
        return self._resized(self._fitted.with_questions(questions), questions=questions)
