"""The scores that pick splits. A new one is a formula, a class and an entry in `CRITERIA`."""

from skewtree.criteria.auc import GlobalAUC, LocalAUC, SemiGlobalAUC
from skewtree.criteria.base import Criterion, Custom, Impurity
from skewtree.criteria.impurities import (
    DKM,
    Entropy,
    Error,
    Gini,
    Kapur,
    Renyi,
    SharmaMittal,
    SharmaTaneja,
    SymmetricGini,
    Tsallis,
)
from skewtree.criteria.separations import Hellinger, Twoing
from skewtree.runtime.options import parse

__all__ = [
    "DKM",
    "Criterion",
    "Custom",
    "Entropy",
    "Error",
    "Gini",
    "GlobalAUC",
    "Hellinger",
    "Impurity",
    "Kapur",
    "LocalAUC",
    "Renyi",
    "SemiGlobalAUC",
    "SharmaMittal",
    "SharmaTaneja",
    "SymmetricGini",
    "Tsallis",
    "Twoing",
    "parse_criterion",
]

CRITERIA: tuple[type[Criterion], ...] = (
    Entropy,
    Gini,
    Error,
    DKM,
    Renyi,
    Tsallis,
    SharmaMittal,
    SharmaTaneja,
    Kapur,
    SymmetricGini,
    Hellinger,
    Twoing,
    LocalAUC,
    SemiGlobalAUC,
    GlobalAUC,
)


def parse_criterion(spec: object) -> Criterion:
    """The criterion that a value of the `criterion` parameter means.

    Parameters
    ----------
    spec : str, Criterion or callable
        A short form such as "renyi:2", a criterion, or a function for `Custom`.

    Returns
    -------
    Criterion

    Examples
    --------
    >>> st.criteria.parse_criterion("renyi:2")
    Renyi(q=2.0)
    """
    if isinstance(spec, Criterion):
        return spec
    if callable(spec) and not isinstance(spec, type):
        return Custom(spec)
    return parse(spec, CRITERIA, "criterion")
