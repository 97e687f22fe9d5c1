"""The options that a tree cannot have when its rows stay on the workers."""

from skewtree.criteria import Impurity
from skewtree.data.dataset import Dataset
from skewtree.growth.settings import Settings
from skewtree.pruning import ErrorBased
from skewtree.runtime.errors import SkewtreeError

_IN_ONE_PLACE = "every value of a column in one place"


def check_for_cluster(settings: Settings, n_classes: int = 2) -> None:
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
    for rule in settings.pruning:
        if isinstance(rule, ErrorBased) and rule.raising == "raise":
            raise _refusal(
                f"pruning='{rule}'",
                "raising subtrees routes the rows again for one node at a time",
                f"Use pruning='error_based:{rule.cf:g},keep'",
            )


def check_roles(data: Dataset) -> None:
    """A group, a period or a row's cases could not be held out without moving rows."""
    for role, option in (("groups", "--group"), ("times", "--time"), ("counts", "--count")):
        if role in data.roles:
            raise _refusal(
                f"{role} ({option})",
                "it needs all the rows in one place",
                "Compute the table, or a sample of it, first",
            )


def _refusal(option: str, reason: str, cure: str) -> SkewtreeError:
    return SkewtreeError(f"{option} cannot be used on a Dask table: {reason}. {cure}.")
