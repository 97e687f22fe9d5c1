"""Edits of an automatic tree: regrowth and probabilities from the teacher that made it."""

from collections.abc import Collection
from functools import cached_property

from skewtree.auto.exact_rules import exact_rule, may_be_exact
from skewtree.auto.finish import Finisher
from skewtree.auto.regrow import Subtree, regrown
from skewtree.auto.sample import draw_sample
from skewtree.auto.teaching import Teaching, taught
from skewtree.editing.outline import Mark, Outline, Path
from skewtree.estimators.model import Model
from skewtree.growth.settings import Settings
from skewtree.runtime.blas import one_blas_thread
from skewtree.runtime.threads import Threads
from skewtree.training.training_set import TrainingSet
from skewtree.tree.structure import Tree


class AutomaticGrowth:
    """`known` is the teaching of the fit, if it is still in memory. Otherwise it is made again."""

    def __init__(
        self,
        training: TrainingSet,
        settings: Settings,
        n_jobs: int | None,
        known: Teaching | None,
        is_card: bool,
    ) -> None:
        self._training, self._settings, self._n_jobs, self._known = (
            training,
            settings,
            n_jobs,
            known,
        )
        self._is_card = is_card
        #: The model as it was fitted, if that was on these rows.
        self.fitted: Model | None = None

    @cached_property
    def teaching(self) -> Teaching | None:
        """None where a fit does without one: if the rows follow an exact rule, or are noise."""
        training, settings = self._training, self._settings
        sample = draw_sample(training, settings.seed)
        if self._known and self._known.sample.equals(sample):
            return self._known
        with Threads(self._n_jobs) as threads, one_blas_thread():
            teaching = taught(training, settings, threads, sample)
            if teaching and not self._is_card and may_be_exact(teaching, settings):
                return None if exact_rule(training, settings, threads) else teaching
            return teaching

    def finisher(self, threads: Threads) -> Finisher:
        assert self.teaching is not None
        soft = self.teaching.soft_labels(len(self._training.classes))
        return Finisher(self._training, self._settings, soft, threads)

    def grown(
        self, outline: Outline, tree: Tree, frontier: Collection[Path], most_leaves: int | None
    ) -> Outline:
        """The outline, which `tree` has counted, with a subtree at each leaf of the `frontier`."""
        settings, fitted = self._settings, self.fitted
        if len(tree) == 1 and fitted and fitted.other_sizes:  # the fit's longer search stands
            if most_leaves is not None and most_leaves < fitted.get_n_leaves():
                fitted = fitted.with_leaves(most_leaves)
            return Outline.of(fitted)
        assert self.teaching is not None
        budget = most_leaves or settings.leaves or settings.max_leaves or 1
        leaves = [outline.numbers[path] for path in frontier]
        with one_blas_thread():
            subtrees = regrown(tree, leaves, budget, self.teaching, self._training, settings)
        marks = dict(outline.marks)
        for path, subtree in zip(frontier, subtrees, strict=True):
            marks |= _marks(path, subtree) if subtree.splits[0] else {}
        return Outline(marks)


def _marks(top: Path, subtree: Subtree) -> dict[Path, Mark]:
    paths, marks = [top], {}
    for place, split in enumerate(subtree.splits):
        marks[paths[place]] = Mark(split, subtree.heaviest[place], float(subtree.gains[place]))
        paths += [(*paths[place], branch) for branch in range(split.n_branches if split else 0)]
    return marks
