"""`Candidate`: a split that the editor proposes, with a preview of the resulting tree."""

import dataclasses
from collections.abc import Callable
from functools import cached_property
from typing import Any

from skewtree.estimators.model import Model
from skewtree.runtime.arrays import Floats


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Candidate:
    """A split of one node, for `Editor.apply`.

    Attributes
    ----------
    node : int
    branches : list of str
        Each branch's condition in words.
    gain : float
        The criterion's gain on the node's rows. For a whole-tree AUC, the rise in that.
    by_chance : bool
        Whether the guard holds that chance could explain it.
    current : bool
        Whether the node has this split now.
    arguments : dict
        The keywords with which `Editor.split` makes it.
    preview : Model
        The finished tree that it leads to, which is grown when first asked for.
    """

    node: int
    branches: list[str]
    gain: float
    by_chance: bool
    current: bool
    arguments: dict[str, Any]
    #: The tree that it would change, and the functions behind `preview` and `weights`.
    _base: Model
    _preview: Callable[[], Model]
    _weights: Callable[[], Floats]

    @cached_property
    def preview(self) -> Model:
        return self._preview()

    @cached_property
    def weights(self) -> Floats:
        """The training weight of each class in each branch, of shape (n_branches, n_classes)."""
        return self._weights()

    def __repr__(self) -> str:
        notes = ", current" * self.current + ", could be chance" * self.by_chance
        return f"<Candidate {self.branches[0]}: gain {self.gain:.4g}{notes}>"
