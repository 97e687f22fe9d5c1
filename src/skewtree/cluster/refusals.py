"""The options that a tree cannot have when its rows stay on the workers."""

from skewtree.criteria import Impurity
from skewtree.growth.settings import Settings
from skewtree.pruning import ErrorBased
from skewtree.runtime.errors import SkewtreeError
from skewtree.search.ledger import DIVISIBLE

#: The parts of more rows than this could overflow a node's sum.
_MOST_DIVISIBLE = 2**62 // DIVISIBLE
_IN_ONE_PLACE = "every value of a column in one place"


def check_for_cluster(settings: Settings, n_classes: int = 2, n_rows: int = 0) -> None:
    """Ask again once the table is read: some impurities are concave for two classes only."""
    criterion = settings.criterion
    if isinstance(criterion, Impurity) and not criterion.is_concave(max(n_classes, 2)):
        many = f" for {n_classes} classes" if n_classes > 2 else ""
        raise _refusal(
            f"criterion='{criterion}'",
            f"it is not concave{many}, so no bound rules out a bin, and it needs {_IN_ONE_PLACE}",
            "Choose a concave one, such as entropy",
        )
    if settings.gain_ratio == "quinlan":
        raise _refusal(
            "gain_ratio='quinlan'",
            f"to count a node's cuts it needs {_IN_ONE_PLACE}",
            "Use gain_ratio=True",
        )
    if settings.missing == "most_common":
        raise _refusal(
            "missing='most_common'",
            f"to find the most common value it needs {_IN_ONE_PLACE}",
            "Use missing='learn', or fill the gaps first",
        )
    if settings.missing == "fractional" and n_rows > _MOST_DIVISIBLE:
        raise SkewtreeError(
            f"missing='fractional' takes at most {_MOST_DIVISIBLE:,} rows, not {n_rows:,}."
        )
    for rule in settings.pruning:
        if isinstance(rule, ErrorBased) and rule.raising == "raise":
            raise _refusal(
                f"pruning='{rule}'",
                "raising subtrees routes the rows again for one node at a time",
                f"Use pruning='error_based:{rule.cf:g},keep'",
            )


def _refusal(option: str, reason: str, cure: str) -> SkewtreeError:
    return SkewtreeError(f"{option} cannot be used on a Dask table: {reason}. {cure}.")
