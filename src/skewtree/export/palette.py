"""A colour for each class, safe for colour-blind readers. Words always say what a colour does."""

from typing import TYPE_CHECKING

import numpy as np

from skewtree.model.fitted import risk_position

if TYPE_CHECKING:
    from skewtree.model.fitted import FittedModel

BLUE, VERMILION, GREY = "#0072B2", "#D55E00", "#9AA3AD"
#: From Okabe and Ito's palette and Paul Tol's muted one.
_COLOURS = (
    *(BLUE, "#E69F00", "#009E73", "#CC79A7", "#56B4E9", VERMILION, "#DDCC77", "#222222"),
    *("#332288", "#999933", "#882255", "#44AA99"),
)


def class_colours(model: "FittedModel") -> list[str]:
    """Of two classes the risky one is warm. Of very many, the smallest share grey."""
    if len(model.classes) == 2:
        return [VERMILION if j == risk_position(model) else BLUE for j in range(2)]
    ranks = np.argsort(np.argsort(-model.tree.weights[0], kind="stable"))
    return [_COLOURS[rank] if rank < len(_COLOURS) else GREY for rank in ranks]


def tint(colour: str, strength: float) -> str:
    """The colour mixed with white, since transparency prints badly."""
    channels = (round(255 - strength * (255 - value)) for value in bytes.fromhex(colour[1:]))
    return f"#{bytes(channels).hex()}"
